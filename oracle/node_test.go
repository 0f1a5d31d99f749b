package oracle

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/retry"
)

// nodeFixture is a node whose ledger is the Oracle dialect on H2, with an SDK client and an HTTP API client.
type nodeFixture struct {
	t *testing.T
	// ctx bounds every blocking call of the test.
	ctx           context.Context
	server        *h2Connector
	dataDirectory string

	node   *controlplane.Node
	client *functions.Client
	api    *api.Client
	// errorCount counts the node's log records of level ERROR. A failed background statement has no other symptom.
	errorCount atomic.Int32
}

// startNodeOnH2 marks the test as parallel, and starts a node on an empty database.
func startNodeOnH2(t *testing.T) *nodeFixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	f := &nodeFixture{t: t, ctx: ctx, server: startH2(t), dataDirectory: t.TempDir()}
	f.startNode()
	t.Cleanup(f.stopNode)
	return f
}

func (f *nodeFixture) startNode() {
	countErrors := func(_ []string, attribute slog.Attr) slog.Attr {
		if attribute.Key == slog.LevelKey && attribute.Value.Any() == slog.LevelError {
			f.errorCount.Add(1)
		}
		return attribute
	}
	f.node = must.For(f.t).Get(controlplane.Start(f.ctx, controlplane.Config{
		Ledger: must.For(f.t).Get(openPool(f.ctx, f.server.newPool(), "")),
		Data:   f.dataDirectory, HTTP: "127.0.0.1:0", NATS: "127.0.0.1:0",
		Logger: slog.New(slog.NewTextHandler(f.t.Output(), &slog.HandlerOptions{ReplaceAttr: countErrors})),
	}))
	f.client = must.For(f.t).Get(f.node.Client(f.ctx))
	f.api = must.For(f.t).Get(api.NewClient(api.Target{URL: f.node.URL(), Token: f.node.Token(), Group: "default"}))
}

func (f *nodeFixture) stopNode() {
	f.api.Close()
	f.client.Close()
	require.NoError(f.t, f.node.Close())
	require.Zero(f.t, f.errorCount.Load(), "the number of errors in the node's log")
}

// startWorker runs a worker with the handlers that register adds, until stop is called or the test ends.
func (f *nodeFixture) startWorker(register func(*functions.Worker)) (stop func()) {
	worker := functions.NewWorker(f.client)
	register(worker)
	return functionstest.Run(f.t, worker)
}

// openApplicationPool returns connections to the ledger's database that the node does not use.
func (f *nodeFixture) openApplicationPool() *sql.DB {
	pool := f.server.newPool()
	f.t.Cleanup(func() { require.NoError(f.t, pool.Close()) })
	return pool
}

// waitForTasks returns the tasks that match filter, newest first, once there are at least count.
func (f *nodeFixture) waitForTasks(filter api.TaskFilter, count int) []api.Task {
	f.t.Helper()
	for ; ; time.Sleep(20 * time.Millisecond) {
		if tasks := must.For(f.t).Get(f.api.ListTasks(f.ctx, filter, "", 1000)).Items; len(tasks) >= count {
			return tasks
		}
	}
}

func (f *nodeFixture) receiveValue[T any](channel <-chan T) (value T) {
	f.t.Helper()
	select {
	case value = <-channel:
	case <-f.ctx.Done():
		f.t.Fatalf("timed out waiting for a %T", value)
	}
	return value
}

var upper = functions.Define[string, string]("upper")

func handleUpper(w *functions.Worker) {
	upper.Handle(w, func(_ context.Context, text string) (string, error) { return strings.ToUpper(text), nil })
}

func TestNodeRunsRetriesAndExpiresTasks(t *testing.T) {
	f := startNodeOnH2(t)
	resumable := functions.Define[int, int]("resumable", functions.Backoff(retry.Fixed(time.Millisecond)),
		functions.MaxAttempts(2))
	f.startWorker(func(w *functions.Worker) {
		handleUpper(w)
		resumable.Handle(w, func(ctx context.Context, n int) (int, error) {
			if functions.TaskInfo(ctx).Attempt > 1 {
				return functions.Checkpoint[int](ctx)
			}
			functions.Log(ctx).Info("saving")
			return 0, errors.Join(functions.SaveCheckpoint(ctx, 2*n), errors.New("first attempt"))
		})
	})

	inputs := []string{"", "é", strings.Repeat("x", 4001), strings.Repeat("y", 200_000)}
	for i, task := range must.For(t).Get(upper.SubmitMany(f.ctx, f.client, inputs)) {
		require.Equal(t, strings.ToUpper(inputs[i]), must.For(t).Get(task.Wait(f.ctx)))
	}
	retried := must.For(t).Get(resumable.Submit(f.ctx, f.client, 21, functions.BizNo("7")))
	require.Equal(t, 42, must.For(t).Get(retried.Wait(f.ctx)))
	require.Equal(t, retried.ID, f.waitForTasks(api.TaskFilter{BizNo: "7", State: "succeeded"}, 1)[0].ID)

	unhandled := functions.Define[int, int]("unhandled")
	expired := must.For(t).Get(unhandled.Submit(f.ctx, f.client, 1, functions.ExpiresIn(100*time.Millisecond)))
	require.Equal(t, expired.ID, f.waitForTasks(api.TaskFilter{State: "expired"}, 1)[0].ID)
}

func TestNodeFiresJobsAndRunsWorkflows(t *testing.T) {
	f := startNodeOnH2(t)
	f.startWorker(handleUpper)
	periodic := upper.Job("periodic", functions.Every(time.Second)).WithArgs("tick")
	sharded := upper.Job("sharded").WithShards("a", "b", "c")
	workflow := functions.DefineWorkflow[string]("chain", []functions.Step{
		upper.Step("first").FixedInput("one"), upper.Step("second").FixedInput("two").After("first"),
	})
	require.NoError(t, f.client.Declare(f.ctx, periodic, sharded, workflow))

	scheduledTasks := f.waitForTasks(api.TaskFilter{State: "succeeded"}, 2)
	require.NoError(t, periodic.Pause(f.ctx, f.client))
	require.JSONEq(t, `"tick"`, string(scheduledTasks[0].Payload))
	require.NotEqual(t, scheduledTasks[0].BatchID, scheduledTasks[1].BatchID)

	batch := must.For(t).Get(sharded.Trigger(f.ctx, f.client))
	require.Equal(t, []string{"A", "B", "C"}, must.For(t).Get(batch.Wait(f.ctx)))

	run := must.For(t).Get(f.api.WaitForRun(f.ctx, must.For(t).Get(workflow.Trigger(f.ctx, f.client, "")).ID))
	require.Equal(t, "succeeded", run.State)
	require.JSONEq(t, `"TWO"`, string(run.Steps[1].Result))
}

func TestNodeDeduplicatesReportsAndCreatesCallbacks(t *testing.T) {
	f := startNodeOnH2(t)
	notify := functions.DefineNoResultScene("notify", func(_ context.Context, order int) error {
		if order == 2 {
			return errors.New("connection refused")
		}
		return nil
	}, functions.IdempotentIDFrom("string(args)"), functions.Callback("notify-ended"), functions.MaxAttempts(2),
		functions.Backoff(retry.Fixed(time.Millisecond)))
	reportOrder := func(order int) *functions.Task[functions.Nothing] {
		return must.For(t).Get(notify.Report(f.ctx, f.client, order))
	}
	succeeding, failing, duplicate := reportOrder(1), reportOrder(2), reportOrder(1)
	require.True(t, duplicate.Duplicate)
	require.Equal(t, succeeding.ID, duplicate.ID)

	callbacks := make(chan functions.Ended[int], 10)
	f.startWorker(func(w *functions.Worker) {
		notify.Handle(w)
		functions.DefineCallback[int]("notify-ended").Handle(w, func(_ context.Context, ended functions.Ended[int]) error {
			callbacks <- ended
			return nil
		})
	})
	outcomes := map[string]string{}
	for range 2 {
		ended := f.receiveValue(callbacks)
		outcomes[ended.TaskID] = ended.IdempotentID + " " + string(ended.Outcome)
	}
	require.Equal(t, map[string]string{succeeding.ID: "1 succeeded", failing.ID: "2 dead"}, outcomes)
	require.Equal(t, failing.ID, f.waitForTasks(api.TaskFilter{Scene: "notify", State: "dead"}, 1)[0].ID)
	require.False(t, reportOrder(1).Duplicate, "the idempotent id of an ended task is released")
}

func TestNodeCreatesTasksFromCommittedEnqueues(t *testing.T) {
	f := startNodeOnH2(t)
	pool, runAt := f.openApplicationPool(), time.Date(2099, 1, 31, 9, 0, 0, 1000, time.UTC)
	enqueue := func(tx *sql.Tx, text string, options ...functions.SubmitOption) {
		require.NoError(t, upper.Enqueue(f.ctx, functions.SQL(tx, functions.Oracle).In("default"), text, options...))
	}
	rolledBack := must.For(t).Get(pool.BeginTx(f.ctx, nil))
	enqueue(rolledBack, "rolled back")
	require.NoError(t, rolledBack.Rollback())
	committed, longText := must.For(t).Get(pool.BeginTx(f.ctx, nil)), strings.Repeat("é", 40_000)
	enqueue(committed, "later", functions.IdempotentID("k"), functions.RunAt(runAt))
	enqueue(committed, "duplicate", functions.IdempotentID("k"))
	enqueue(committed, longText)
	require.NoError(t, committed.Commit())

	f.startWorker(handleUpper)
	succeeded := f.waitForTasks(api.TaskFilter{State: "succeeded"}, 1)[0]
	require.Equal(t, strings.ToUpper(longText), must.For(t).Get(upper.Task(f.client, succeeded.ID).Wait(f.ctx)))
	tasks := f.waitForTasks(api.TaskFilter{}, 2)
	require.Len(t, tasks, 2)
	require.JSONEq(t, `"later"`, string(tasks[1].Payload))
	require.Equal(t, runAt, tasks[1].DueAt.UTC())
}

func TestNodeKeepsItsStateAcrossRestart(t *testing.T) {
	f := startNodeOnH2(t)
	stopWorker := f.startWorker(handleUpper)
	finished := must.For(t).Get(upper.Submit(f.ctx, f.client, "finished"))
	must.For(t).Get(finished.Wait(f.ctx))
	stopWorker()
	queued := must.For(t).Get(upper.Submit(f.ctx, f.client, "queued", functions.IdempotentID("k")))
	job := upper.Job("sharded").WithShards("a", "b")
	require.NoError(t, f.client.Declare(f.ctx, job))
	batch := must.For(t).Get(job.Trigger(f.ctx, f.client))

	f.stopNode()
	f.startNode()

	duplicate := must.For(t).Get(upper.Submit(f.ctx, f.client, "queued", functions.IdempotentID("k")))
	require.Equal(t, queued.ID, duplicate.ID)
	f.startWorker(handleUpper)
	require.Equal(t, "FINISHED", must.For(t).Get(upper.Task(f.client, finished.ID).Wait(f.ctx)))
	require.Equal(t, "QUEUED", must.For(t).Get(duplicate.Wait(f.ctx)))
	require.Equal(t, []string{"A", "B"}, must.For(t).Get(job.Batch(f.client, batch.ID).Wait(f.ctx)))
	require.NotEqual(t, batch.ID, must.For(t).Get(job.Trigger(f.ctx, f.client)).ID)
}
