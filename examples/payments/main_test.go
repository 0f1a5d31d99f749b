package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
)

func TestRunRetriesNotificationAndInvokesCallback(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	node, err := controlplane.Start(ctx, controlplane.Config{Data: t.TempDir(), HTTP: "127.0.0.1:0", NATS: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(func() { _ = node.Close() })
	t.Setenv("RONDO_URL", node.URL())
	t.Setenv("RONDO_TOKEN", node.Token())
	t.Setenv("RONDO_GROUP", "default")

	var output strings.Builder
	require.NoError(t, run(ctx, &output))
	const expected = "after 3 calls: the shop returned 503 Service Unavailable (scheduled for retry as task 1)\n" +
		"callback: order 7310948205716482913 succeeded after 2 more attempts\n"
	assert.Equal(t, expected, output.String())
	assert.NoError(t, ctx.Err(), "expected the callback to stop the worker")
}
