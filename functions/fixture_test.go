package functions_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/retry"
)

// testTimeout limits every wait in the tests. It is far longer than any test needs, and only turns a hang into a failure.
const testTimeout = 2 * time.Minute

// noBackoff makes each retry due immediately.
var noBackoff = functions.Backoff(retry.Fixed(0))

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newTestContext returns a context that is cancelled after testTimeout or when the test finishes.
func newTestContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	return ctx
}

// requireReceive returns the next value from values, or fails the test after testTimeout.
func requireReceive[T any](t *testing.T, values <-chan T, expected string) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(testTimeout):
		t.Fatalf("timed out waiting for %s", expected)
	}
	return value
}

// startNode starts a node for tests that need more than the client of functionstest.Connect.
func startNode(t *testing.T) *controlplane.Node { return startNodeIn(t, t.TempDir()) }

func startNodeIn(t *testing.T, dataDirectory string) *controlplane.Node {
	t.Helper()
	node, err := controlplane.Start(t.Context(), controlplane.Config{
		Data: dataDirectory, HTTP: "127.0.0.1:0", NATS: "127.0.0.1:0", Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, node.Close()) })
	return node
}

// startNodeWithWorker starts a node and one worker that runs handler for function, and returns the node's client.
func startNodeWithWorker[In, Out any](t *testing.T, function *functions.Function[In, Out],
	handler func(context.Context, In) (Out, error), options ...functions.WorkerOption,
) *functions.Client {
	t.Helper()
	client := functionstest.Connect(t)
	startWorker(t, client, function, handler, options...)
	return client
}

// startWorker starts a worker that runs handler for function until stop is called or the test finishes.
func startWorker[In, Out any](t *testing.T, client *functions.Client, function *functions.Function[In, Out],
	handler func(context.Context, In) (Out, error), options ...functions.WorkerOption,
) (stop func()) {
	t.Helper()
	worker := functions.NewWorker(client, options...)
	function.Handle(worker, handler)
	return functionstest.Run(t, worker)
}

func echoInput[T any](_ context.Context, in T) (T, error) { return in, nil }

// waitForResult returns the result of task, and fails the test unless the task succeeds.
func waitForResult[Out any](t *testing.T, task *functions.Task[Out]) Out {
	t.Helper()
	result, err := task.Wait(newTestContext(t))
	require.NoError(t, err, "expected task %s to succeed", task.ID)
	return result
}

// submitAndWait submits one task and returns its result.
func submitAndWait[In, Out any](t *testing.T, client *functions.Client, function *functions.Function[In, Out], in In,
	options ...functions.SubmitOption,
) Out {
	t.Helper()
	return waitForResult(t, must.For(t).Get(function.Submit(t.Context(), client, in, options...)))
}

// waitForTaskError returns the error message of task, and fails the test unless the task finishes in expectedState.
func waitForTaskError[Out any](t *testing.T, task *functions.Task[Out], expectedState functions.State) string {
	t.Helper()
	_, err := task.Wait(newTestContext(t))
	var taskErr *functions.TaskError
	require.ErrorAs(t, err, &taskErr, "expected task %s to be %s", task.ID, expectedState)
	require.Equal(t, expectedState, taskErr.State)
	return taskErr.Message
}

func getStatus[Out any](t *testing.T, task *functions.Task[Out]) functions.Status {
	t.Helper()
	return must.For(t).Get(task.Status(t.Context()))
}

// deployment is a node with an HTTP API client, which reads the state that the SDK does not expose.
type deployment struct {
	t     *testing.T
	node  *controlplane.Node
	admin *api.Client
}

func newDeployment(t *testing.T) *deployment {
	node := startNode(t)
	admin := must.For(t).Get(api.NewClient(api.Target{URL: node.URL(), Token: node.Token(), Group: model.DefaultGroup}))
	t.Cleanup(admin.Close)
	return &deployment{t, node, admin}
}

func (d *deployment) connectClient(options ...functions.ClientOption) *functions.Client {
	client := must.For(d.t).Get(d.node.Client(d.t.Context(), options...))
	d.t.Cleanup(client.Close)
	return client
}
