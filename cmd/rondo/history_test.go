package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestHistoryCommand(t *testing.T) {
	t.Parallel()
	dataDirectory := t.TempDir()
	n := startNodeAt(t, dataDirectory, "127.0.0.1:0")
	n.submitPayload(t, "f", "1")
	n.cancelTask(t, n.submitPayload(t, "f", "2"))
	n.stopGracefully(t)
	n = startNodeAt(t, dataDirectory, "127.0.0.1:0")
	runHistory := func(flags ...string) string {
		command := n.newCommand(t, "rondo", append([]string{"history", "--function", "f"}, flags...)...)
		return string(must.For(t).Get(command.Output()))
	}
	assert.Regexp(t, `(?m)^TIME +SUBMITTED +SUCCEEDED +DEAD +CANCELLED.*(\n\d.*){1,2}\ntotal +2 +0 +0 +1 `, runHistory())

	var last api.HistoryInterval
	lines := strings.Split(strings.TrimSpace(runHistory("--since", "3h", "--resolution", "1h", "--json")), "\n")
	require.Len(t, lines, 4)
	require.NoError(t, json.Unmarshal([]byte(lines[3]), &last))
	assert.EqualValues(t, 1, last.Waiting)
}
