package main

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestNodeAndWorkerCrashesLoseAndDuplicateNoTask(t *testing.T) {
	directory, address := t.TempDir(), findFreeAddress(t)
	startLogPath := filepath.Join(directory, "starts")
	n := startNodeAt(t, directory, address)
	firstWorker := startProcess(t, n.getClientEnv(), "load-worker", startLogPath)
	client := n.connectSDK(t)
	startBlockedTask := func(releaseFile string) *functions.Task[int] {
		task := must.For(t).Get(loadFunction.Submit(t.Context(), client, filepath.Join(directory, releaseFile)))
		waitUntil(t, "the blocked task has started", func() bool { return readStartCounts(t, startLogPath)[task.ID] > 0 })
		return task
	}

	taskDuringNodeCrash := startBlockedTask("first")
	load := startLoadGenerator(t, client, 0)
	load.waitForProgress(t)
	n.killAndWait(t)
	n = startNodeAt(t, directory, address)
	load.waitForProgress(t)
	require.NoError(t, os.WriteFile(filepath.Join(directory, "first"), nil, 0o600))
	assert.Equal(t, 1, must.For(t).Get(taskDuringNodeCrash.Wait(newWaitContext(t))), "an attempt must survive a node restart")
	assertNoTaskStartedTwice(t, startLogPath)

	n.applyManifest(t, "functions: [{name: load, lease: 3s}]")
	taskDuringWorkerCrash := startBlockedTask("second")
	startProcess(t, n.getClientEnv(), "load-worker", startLogPath)
	load.waitForProgress(t)
	firstWorker.killAndWait(t)
	require.NoError(t, os.WriteFile(filepath.Join(directory, "second"), nil, 0o600))
	load.waitForProgress(t)
	load.stopSubmitters()
	assert.Equal(t, 2, must.For(t).Get(taskDuringWorkerCrash.Wait(newWaitContext(t))), "the killed worker's task must run again")

	load.recordTask(taskDuringNodeCrash.ID, 1)
	load.recordTask(taskDuringWorkerCrash.ID, 2)
	load.assertLedgerMatches(t, n.api, startLogPath)
}

func TestWorkerKillsProgramProcessGroup(t *testing.T) {
	for _, c := range []struct {
		name, timeout string
		stopProgram   func(t *testing.T, n *testNode, worker *testProcess, taskID string)
	}{
		{"timeout", "2s", func(*testing.T, *testNode, *testProcess, string) {}},
		{"cancel", "1h", func(t *testing.T, n *testNode, _ *testProcess, taskID string) { n.cancelTask(t, taskID) }},
		{"worker killed", "1h", func(t *testing.T, _ *testNode, worker *testProcess, _ string) { worker.killAndWait(t) }},
		{"drain expired", "1h", func(t *testing.T, _ *testNode, worker *testProcess, _ string) { worker.stopGracefully(t) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			// The grandchild ignores SIGTERM and holds a FIFO open, so EOF on the FIFO proves that it was killed.
			fifoPath := filepath.Join(t.TempDir(), "fifo")
			require.NoError(t, syscall.Mkfifo(fifoPath, 0o600))
			n := startNode(t)
			worker := n.startWorker(t, "f", "--timeout", c.timeout, "--max-attempts", "1", "--drain", "0",
				"--", "sh", "-c", `(trap '' TERM; exec sleep 120 >"$0") & wait`, fifoPath)
			taskID := n.submitTask(t, "f", api.Submission{}).ID

			var fifo *os.File
			var openErr error
			opened := make(chan struct{})
			go func() {
				defer close(opened)
				fifo, openErr = os.Open(fifoPath) // blocks until a writer opens the FIFO
			}()
			waitForClose(t, "the grandchild has opened the FIFO", opened)
			require.NoError(t, openErr)
			defer fifo.Close()

			c.stopProgram(t, n, worker, taskID)
			require.NoError(t, fifo.SetReadDeadline(time.Now().Add(time.Minute))) // less than the grandchild's sleep
			_, err := fifo.Read(make([]byte, 1))
			require.ErrorIs(t, err, io.EOF, "the grandchild is still running")
		})
	}
}
