package main

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
)

// newTestContext returns a context with a deadline, so that a test fails instead of hanging.
func newTestContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func TestHandlerWithFakeAttempt(t *testing.T) {
	attempt := functionstest.NewAttempt(t, functions.Info{Attempt: 2})
	result, err := handleSendInvoice(attempt.Context(), invoice{No: "A-1"})
	require.NoError(t, err)
	assert.Equal(t, "mail-A-1", result.MessageID)
	assert.Len(t, attempt.Logs(), 1)
}

func TestHandlerIsRetriedOnRealNode(t *testing.T) {
	ctx, client := newTestContext(t), functionstest.Connect(t)
	worker := functions.NewWorker(client)
	sendInvoice.Handle(worker, handleSendInvoice)
	functionstest.Run(t, worker)

	task, err := sendInvoice.Submit(ctx, client, invoice{No: "A-1"})
	require.NoError(t, err)
	result, err := task.Wait(ctx)
	require.NoError(t, err)
	assert.Equal(t, 2, result.Attempt)
}

func TestRunFailsIfTokenLacksWorkerRole(t *testing.T) {
	ctx := newTestContext(t)
	node, err := controlplane.Start(ctx, controlplane.Config{Data: t.TempDir(), HTTP: "127.0.0.1:0", NATS: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(func() { _ = node.Close() })
	admin, err := api.NewClient(api.Target{URL: node.URL(), Token: node.Token(), Group: "default"})
	require.NoError(t, err)
	defer admin.Close()
	submitter, err := admin.CreateToken(ctx, "shop", "submitter")
	require.NoError(t, err)
	t.Setenv("RONDO_URL", node.URL())
	t.Setenv("RONDO_TOKEN", submitter.Token)
	t.Setenv("RONDO_GROUP", "default")

	assert.ErrorIs(t, run(ctx), functions.ErrForbidden)
	assert.NoError(t, ctx.Err(), "expected run to return when its worker fails")
}
