package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/freeport"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/subprocess"
)

// waitTimeout bounds every wait in these tests. It exceeds the longest outage that a test injects.
const waitTimeout = 3 * time.Minute

// newWaitContext returns a context that expires after waitTimeout, or when the test ends.
func newWaitContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	t.Cleanup(cancel)
	return ctx
}

// waitUntil polls condition until it is true, and fails the test after waitTimeout.
func waitUntil(t *testing.T, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); !condition(); time.Sleep(10 * time.Millisecond) {
		require.False(t, time.Now().After(deadline), "timed out waiting until %s", description)
	}
}

// waitForClose waits until channel is closed, and fails the test after waitTimeout.
func waitForClose(t *testing.T, description string, channel <-chan struct{}) {
	t.Helper()
	select {
	case <-channel:
	case <-time.After(waitTimeout):
		t.Fatal("timed out waiting until", description)
	}
}

func isExistingPath(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// findFreeAddress returns an unused loopback address, for a server that must keep its port across restarts.
func findFreeAddress(t *testing.T) string {
	t.Helper()
	return fmt.Sprint("127.0.0.1:", must.For(t).Get(freeport.Find(t.Context())))
}

// runRondo runs rondo with args until it exits, and returns its combined stdout and stderr.
func runRondo(t *testing.T, args ...string) (output string, err error) {
	data, err := exec.CommandContext(newWaitContext(t), "rondo", args...).CombinedOutput()
	return string(data), err
}

// testProcess is a child process that is killed when its test ends.
type testProcess struct {
	*subprocess.Child
	// readyLine is the first line of its standard output.
	readyLine string
}

// startProcess starts a command with env added to the environment, and waits for its first line of output.
func startProcess(t *testing.T, env []string, name string, args ...string) *testProcess {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), t.Output()
	child, line, err := subprocess.StartAndWaitReady(newWaitContext(t), cmd)
	require.NoError(t, err, "start %s %s", name, args)
	t.Cleanup(func() { _ = child.Wait() })
	return &testProcess{child, line}
}

// waitForExit waits until the process exits, and returns its exit error.
func (p *testProcess) waitForExit(t *testing.T) error {
	t.Helper()
	waitForClose(t, fmt.Sprintf("process %s exits", p.Args), p.Done())
	return p.Wait()
}

// stopGracefully sends SIGTERM and requires exit status 0.
func (p *testProcess) stopGracefully(t *testing.T) {
	t.Helper()
	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	require.NoError(t, p.waitForExit(t))
}

// killAndWait sends SIGKILL and waits until the process exits.
func (p *testProcess) killAndWait(t *testing.T) {
	t.Helper()
	require.NoError(t, p.Process.Kill())
	_ = p.waitForExit(t) // the error only reports the signal
}

// testNode is a running `rondo serve` process and an API client for it.
type testNode struct {
	*testProcess
	target api.Target
	api    *api.Client
}

// startNode starts a node with an empty data directory on an ephemeral port.
func startNode(t *testing.T, flags ...string) *testNode {
	t.Helper()
	return startNodeAt(t, t.TempDir(), "127.0.0.1:0", flags...)
}

func startNodeAt(t *testing.T, dataDirectory, httpAddress string, flags ...string) *testNode {
	t.Helper()
	args := append([]string{"serve", "--json", "--data", dataDirectory, "--http", httpAddress}, flags...)
	if !slices.Contains(flags, "--nats") {
		args = append(args, "--nats", "127.0.0.1:0")
	}
	n := &testNode{testProcess: startProcess(t, nil, "rondo", args...)}
	var banner struct{ URL, TokenFile string }
	require.NoError(t, json.Unmarshal([]byte(n.readyLine), &banner))
	token := must.For(t).Get(os.ReadFile(banner.TokenFile))
	n.target = api.Target{URL: banner.URL, Token: strings.TrimSpace(string(token)), Group: "default"}
	n.api = must.For(t).Get(api.NewClient(n.target))
	return n
}

// getClientEnv returns the environment variables that direct a client command to the node.
func (n *testNode) getClientEnv() []string {
	return []string{"RONDO_URL=" + n.target.URL, "RONDO_TOKEN=" + n.target.Token, "RONDO_GROUP=default"}
}

// newCommand returns a client command for the node, which is killed after waitTimeout.
func (n *testNode) newCommand(t *testing.T, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(newWaitContext(t), name, args...)
	cmd.Env = append(os.Environ(), n.getClientEnv()...)
	return cmd
}

// connectSDK returns an SDK client that is closed when the test ends.
func (n *testNode) connectSDK(t *testing.T, options ...functions.ClientOption) *functions.Client {
	t.Helper()
	options = append(options, functions.URL(n.target.URL), functions.Token(n.target.Token), functions.Group("default"))
	client := must.For(t).Get(functions.Connect(t.Context(), options...))
	t.Cleanup(client.Close)
	return client
}

// connectNATS returns a connection to the node's broker, which the caller must close.
func (n *testNode) connectNATS(t *testing.T) *nats.Conn {
	t.Helper()
	connection := must.For(t).Get(n.api.GetConnection(t.Context()))
	return must.For(t).Get(nats.Connect(connection.Broker, nats.Token(n.target.Token)))
}

// startWorker starts `rondo worker` for function, with args as the rest of its command line.
func (n *testNode) startWorker(t *testing.T, function string, args ...string) *testProcess {
	t.Helper()
	return startProcess(t, n.getClientEnv(), "rondo", append([]string{"worker", "--function", function}, args...)...)
}

// startServiceWorker starts an HTTP server with handler, and a worker that sends it the tasks of function.
func (n *testNode) startServiceWorker(t *testing.T, function string, handler http.HandlerFunc) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	n.startWorker(t, function, "--url", server.URL)
}

func (n *testNode) applyManifest(t *testing.T, text string) api.ApplyResult {
	t.Helper()
	return must.For(t).Get(n.api.ApplyManifest(t.Context(), "-", []byte(text), false))
}

func (n *testNode) submitTask(t *testing.T, function string, submission api.Submission) api.Receipt {
	t.Helper()
	return must.For(t).Get(n.api.SubmitTasks(newWaitContext(t), "function", function, []api.Submission{submission}))[0]
}

func (n *testNode) submitPayload(t *testing.T, function, payload string) (taskID string) {
	t.Helper()
	return n.submitTask(t, function, api.Submission{Payload: []byte(payload)}).ID
}

func (n *testNode) cancelTask(t *testing.T, taskID string) {
	t.Helper()
	must.For(t).Get(n.api.ApplyTaskAction(t.Context(), model.ActionCancel, taskID))
}

// waitForTask returns the task after it has reached a terminal state.
func (n *testNode) waitForTask(t *testing.T, taskID string) api.Task {
	t.Helper()
	task, err := n.api.WaitForTask(newWaitContext(t), taskID)
	require.NoError(t, err, "wait for task %s to end", taskID)
	return task
}

// waitForFirstAttempt returns the task after its first attempt has ended.
func (n *testNode) waitForFirstAttempt(t *testing.T, taskID string) (task api.Task) {
	t.Helper()
	waitUntil(t, "the first attempt of task "+taskID+" has ended", func() bool {
		task = must.For(t).Get(n.api.GetTask(t.Context(), taskID, 0))
		return len(task.Attempts) > 0 && task.Attempts[0].Outcome != ""
	})
	return task
}

// readLog returns the text of all log lines of a task.
func (n *testNode) readLog(t *testing.T, taskID string) string {
	t.Helper()
	var text strings.Builder
	for lastLine := (api.LogLine{}); ; {
		lines := must.For(t).Get(api.NewTaskClient(n.api).GetLogPage(t.Context(), taskID, api.LogQuery{}.WithStartAfter(lastLine))).Lines
		if len(lines) == 0 {
			return text.String()
		}
		for _, lastLine = range lines {
			text.WriteString(lastLine.Text + "\n")
		}
	}
}

// listTasks returns all tasks that match filter, oldest first.
func listTasks(t *testing.T, client *api.Client, filter api.TaskFilter) (tasks []api.Task) {
	t.Helper()
	ctx := newWaitContext(t)
	for task, err := range api.IterateItems(func(cursor string) (api.Page[api.Task], error) {
		return client.ListTasks(ctx, filter, cursor, api.MaxPageSize)
	}) {
		require.NoError(t, err)
		tasks = append(tasks, task)
	}
	slices.Reverse(tasks)
	return tasks
}
