package controlplane_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/testkit/must"
)

// These tests measure the heap, so they must not call t.Parallel.

func measureLiveHeapMiB() int { return measureLiveHeapBytes() >> 20 }

// disconnectLog is a client's log writer. It closes disconnected when the client logs the loss of its connection.
type disconnectLog struct {
	disconnected chan struct{}
	once         sync.Once
}

func (l *disconnectLog) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "lost the connection") {
		l.once.Do(func() { close(l.disconnected) })
	}
	return len(line), nil
}

// newDisconnectableClient returns a client that is connected through a tcpProxy. disconnect closes the connection and
// waits until the client has detected that; any goroutine may call it. reconnect makes the proxy accept connections
// again.
func (f *fixture) newDisconnectableClient() (client *functions.Client, disconnect, reconnect func()) {
	log := &disconnectLog{disconnected: make(chan struct{})}
	client, proxy := f.newProxiedClient(functions.Patience(time.Hour), functions.Logger(slog.New(slog.NewTextHandler(log, nil))))
	return client, func() {
		proxy.disconnectClients()
		select {
		case <-log.disconnected:
		case <-time.After(waitTimeout):
			f.t.Errorf("timed out after %s waiting for the client to log the lost connection", waitTimeout)
		}
	}, func() { proxy.connectTo(f) }
}

func TestDisconnectedClientBoundsBufferedSubmits(t *testing.T) {
	f := startNode(t, newConfig(t))
	client, disconnect, reconnect := f.newDisconnectableClient()
	disconnect()
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	const callCount, maxBufferedCalls = 1500, 1024 // each call has a payload of 256 KiB
	payload, initialHeapMiB, errs := strings.Repeat("p", 256<<10-2), measureLiveHeapMiB(), make(chan error, callCount)
	scene := functions.DefineScene("scene", returnInput)
	for i := range callCount {
		go func() {
			submit := echo.Submit
			if i%2 == 1 {
				submit = scene.Report
			}
			errs <- getError(submit(ctx, client, payload))
		}()
	}
	for range callCount - maxBufferedCalls {
		if err := receiveValue(t, "a call to be rejected", errs); !errors.Is(err, functions.ErrUnavailable) || !strings.Contains(err.Error(), "nothing was submitted (256 MiB") {
			t.Fatalf("a call above the memory limit returned %v, expected ErrUnavailable", err)
		}
	}
	if retainedMiB := measureLiveHeapMiB() - initialHeapMiB; retainedMiB > 290 {
		t.Errorf("the client retains %d MiB, expected at most 290", retainedMiB)
	}
	cancel()
	for range maxBufferedCalls {
		if err := receiveValue(t, "a cancelled call to return", errs); err == nil || !strings.Contains(err.Error(), "nothing was submitted") {
			t.Fatalf("a cancelled call returned %v, expected an error with \"nothing was submitted\"", err)
		}
	}
	if retainedMiB := measureLiveHeapMiB() - initialHeapMiB; retainedMiB > 20 {
		t.Errorf("the client retains %d MiB after the cancellation, expected at most 20", retainedMiB)
	}
	reconnect()
	must.For(t).Get(echo.Submit(f.ctx, client, "after"))
	assert.Equal(t, 1, len(f.listTasks()), "stored tasks")
}

func TestDisconnectedWorkerBoundsBufferedUpdates(t *testing.T) {
	f := startNode(t, newConfig(t))
	client, disconnect, reconnect := f.newDisconnectableClient()
	parent, child := functions.Define[functions.Nothing, int]("parent"), functions.Define[string, functions.Nothing]("child")
	worker, heapGrowthMiB, text := functions.NewWorker(client), make(chan int, 1), strings.Repeat("t", 4000)
	parent.Handle(worker, func(ctx context.Context, _ functions.Nothing) (int, error) {
		disconnect()
		initialHeapMiB := measureLiveHeapMiB()
		cancelledCtx, cancel := context.WithCancel(ctx)
		cancel()
		for i := range 25_000 { // 100 MB each of log lines, progress notes and child payloads
			functions.Log(ctx).Info(text)
			functions.Progress(ctx, 50, fmt.Sprint(i, text))
			if child.Emit(cancelledCtx, text) == nil {
				t.Error("Emit succeeded with a cancelled context while the node is disconnected")
				break
			}
		}
		if err := functions.SaveCheckpoint(cancelledCtx, text); !errors.Is(err, context.Canceled) {
			t.Errorf("SaveCheckpoint returned %v, expected context.Canceled", err)
		}
		heapGrowthMiB <- measureLiveHeapMiB() - initialHeapMiB
		return 7, nil
	})
	functionstest.Run(t, worker)
	require.NoError(t, f.sendAdminRequest("POST", "apply", "jobs: [{name: j, function: parent, mode: map}]"))
	require.NoError(t, f.sendAdminRequest("POST", "jobs/j/trigger", ""))
	if retainedMiB := receiveValue(t, "the handler to return", heapGrowthMiB); retainedMiB > 10 {
		t.Errorf("the worker retains %d MiB, expected at most 10", retainedMiB)
	}
	reconnect()
	if task := must.For(t).Get(f.api.WaitForTask(f.ctx, f.listTasks()[0].ID)); string(task.Result) != "7" || task.Attempt != 1 {
		t.Errorf("the task is %.300v, expected the result 7 from attempt 1", task)
	}
}
