package functionstest

import (
	"context"
	"log/slog"
	"testing"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
)

// Connect starts a real node in a temporary directory and returns a client connected to it. Both are closed when the
// test finishes. It fails t if the node cannot start.
func Connect(t testing.TB) *functions.Client {
	t.Helper()
	node, err := controlplane.Start(t.Context(), controlplane.Config{
		Data: t.TempDir(), HTTP: "127.0.0.1:0", NATS: "127.0.0.1:0",
		Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	if err != nil {
		t.Fatalf("start a Rondo node: %v", err)
	}
	t.Cleanup(func() {
		if err := node.Close(); err != nil {
			t.Errorf("stop the Rondo node: %v", err)
		}
	})
	client, err := node.Client(t.Context())
	if err != nil {
		t.Fatalf("connect to the Rondo node: %v", err)
	}
	t.Cleanup(client.Close)
	return client
}

// Run runs worker in the background until stop is called or the test finishes. It returns after the worker has joined
// the node, and fails t if [functions.Worker.Run] returns an error. stop blocks until the worker has drained.
func Run(t testing.TB, worker *functions.Worker) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := worker.Run(ctx); err != nil {
			t.Errorf("the worker failed: %v", err)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	select {
	case <-worker.Joined():
	case <-done:
		t.FailNow()
	}
	return stop
}
