package controlplane_test

import (
	"context"
	"testing"
	"time"
)

const (
	// testTimeout bounds all blocking calls of one test, and waitTimeout bounds a single wait. Both only convert a hang
	// into a failure, so they are far above the expected durations.
	testTimeout = 5 * time.Minute
	waitTimeout = 2 * time.Minute
)

// newTestContext returns a context that is cancelled when the test ends or after testTimeout.
// A parallel test must call t.Parallel first.
func newTestContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	return ctx
}

// waitUntil polls isDone, and fails the test with description if it is still false after waitTimeout.
func waitUntil(t *testing.T, description string, isDone func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); !isDone(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %s waiting until %s", waitTimeout, description)
		}
	}
}

// receiveValue returns the next value of channel, and fails the test with description if none arrives within
// waitTimeout.
func receiveValue[T any](t *testing.T, description string, channel <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-channel:
	case <-time.After(waitTimeout):
		t.Fatalf("timed out after %s waiting for %s", waitTimeout, description)
	}
	return value
}

// blockUntilClosed blocks a task handler until channel is closed or f.ctx is cancelled, so that the worker can stop
// after a test has failed. Any goroutine may call it.
func (f *fixture) blockUntilClosed(channel <-chan struct{}) {
	select {
	case <-channel:
	case <-f.ctx.Done():
	}
}

// newPollContext returns the context for one JetStream request in a waitUntil loop. A request is lost if the stream
// has no leader, and the client applies its default timeout only to a context without a deadline.
func (f *fixture) newPollContext(timeout time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(f.ctx, timeout)
	f.t.Cleanup(cancel)
	return ctx
}
