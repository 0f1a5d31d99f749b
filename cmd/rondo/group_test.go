package main

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func TestGroupDeletionIsConfirmedOnlyByGroupName(t *testing.T) {
	for answer, isConfirmed := range map[string]bool{"shop\n": true, "y\n": false, "\n": false, "": false} {
		cmd := new(cobra.Command)
		cmd.SetIn(strings.NewReader(answer))
		cmd.SetErr(io.Discard)
		assert.Equal(t, isConfirmed, confirmGroupDeletion(t.Context(), cmd, "shop") == nil, "the answer is %q", answer)
	}
}
