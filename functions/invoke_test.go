package functions_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/testkit/must"
)

// startParentAndChild runs both handlers on one worker with a single slot, and submits the parent.
func startParentAndChild(
	t *testing.T, child *functions.Function[int, int], handleChild func(context.Context, int) (int, error),
	handleParent func(context.Context, int) (int, error),
) (*functions.Client, *functions.Task[int]) {
	t.Helper()
	parent, client := functions.Define[int, int]("parent", noBackoff), functionstest.Connect(t)
	worker := functions.NewWorker(client, functions.Concurrency(1))
	parent.Handle(worker, handleParent)
	child.Handle(worker, handleChild)
	functionstest.Run(t, worker)
	return client, must.For(t).Get(parent.Submit(t.Context(), client, 0, functions.BizNo("order-1")))
}

func TestInvokeAllCreatesEachChildOnceAndResumesTheParentOnce(t *testing.T) {
	t.Parallel()
	const childCount = 1000
	var log effectLog
	double := functions.Define[int, int]("double")
	_, task := startParentAndChild(t, double, func(ctx context.Context, in int) (int, error) {
		log.addEffect(functions.TaskInfo(ctx).BizNo)
		return 2 * in, nil
	}, func(ctx context.Context, _ int) (sum int, err error) {
		inputs := make([]int, childCount)
		for i := range inputs {
			inputs[i] = i
		}
		results, err := double.InvokeAll(ctx, "double", inputs)
		for i, result := range results {
			assert.Equal(t, 2*i, result)
			sum += result
		}
		if err == nil && functions.TaskInfo(ctx).Attempt == 2 {
			err = errOutage
		}
		return sum, err
	})
	assert.Equal(t, childCount*(childCount-1), waitForResult(t, task))
	assert.Equal(t, 3, getStatus(t, task).Attempt, "one attempt waits, one fails and one succeeds")
	assert.Equal(t, childCount+1, log.addEffect("order-1"))
}

func TestRetryOfAParentRetriesItsDeadChild(t *testing.T) {
	t.Parallel()
	var log effectLog
	ship := functions.Define[int, int]("ship", functions.MaxAttempts(1))
	_, task := startParentAndChild(t, ship, func(ctx context.Context, _ int) (int, error) {
		if log.addEffect(functions.TaskInfo(ctx).TaskID) == 1 {
			return 0, errOutage
		}
		return 7, nil
	}, func(ctx context.Context, in int) (int, error) {
		result, err := ship.Invoke(ctx, "ship", in)
		if taskErr, ok := errors.AsType[*functions.TaskError](err); ok {
			assert.Equal(t, functions.Dead, taskErr.State)
		}
		return result, err
	})
	assert.Regexp(t, `^step "ship": task \d+ is dead: outage$`, waitForTaskError(t, task, functions.Dead))
	require.NoError(t, task.Retry(t.Context()))
	assert.Equal(t, 7, waitForResult(t, task))
	require.Len(t, log.listEffects(), 2)
	assert.Equal(t, log.listEffects()[0], log.listEffects()[1], "the same child task runs again")
}

func TestCancelReachesDescendantsAndCompensatesThemFirst(t *testing.T) {
	t.Parallel()
	var log effectLog
	node, leafIDs := functions.Define[int, int]("node"), make(chan string, 8)
	handle := func(ctx context.Context, depth int) (int, error) {
		if err := log.runStep(ctx, fmt.Sprint("level-", depth), 0, log.compensate("undo")); err != nil {
			return 0, err
		}
		if depth < 2 {
			return node.Invoke(ctx, "descend", depth+1)
		}
		leafIDs <- functions.TaskInfo(ctx).TaskID
		return 0, functions.Sleep(ctx, "pause", time.Hour)
	}
	client, task := startParentAndChild(t, node, handle, handle)
	leaf := node.Task(client, requireReceive(t, leafIDs, "the grandchild"))
	require.NoError(t, task.Cancel(t.Context()))
	waitForTaskError(t, task, functions.Cancelled)
	assert.Equal(t, functions.Cancelled, getStatus(t, leaf).State)
	assert.Equal(t, []string{"level-0", "level-1", "level-2", "undo level-2", "undo level-1", "undo level-0"},
		log.listEffects())
}

func TestWaitForChildrenReportsEachFailedChild(t *testing.T) {
	t.Parallel()
	check := functions.Define[int, int]("check", functions.MaxAttempts(1))
	_, task := startParentAndChild(t, check, func(_ context.Context, in int) (int, error) {
		return in, map[int]error{2: errOutage}[in]
	}, func(ctx context.Context, _ int) (int, error) {
		first, firstErr := check.StartChild(ctx, "first", 1)
		second, secondErr := check.StartChild(ctx, "second", 2, functions.Delay(20*time.Millisecond))
		if err := errors.Join(firstErr, secondErr); err != nil {
			return 0, err
		}
		if err := functions.WaitForChildren(ctx, first, second); errors.Is(err, functions.ErrWaiting) {
			return 0, err
		} else if stepErr, ok := errors.AsType[*functions.StepError](err); !ok || stepErr.Step != "second" {
			return 0, functions.Permanent(fmt.Errorf("expected the failure of the second child, got %w", err))
		}
		_, err := check.StartChild(ctx, "third", 3, functions.IdempotentID("x"))
		assert.ErrorIs(t, err, functions.ErrInvalid)
		return first.Wait(ctx)
	})
	assert.Equal(t, 1, waitForResult(t, task))
}

func TestCancelledBatchRunsTheCompensationsOfItsTasks(t *testing.T) {
	t.Parallel()
	var log effectLog
	function, client := functions.Define[int, int]("shard"), functionstest.Connect(t)
	charged := make(chan bool, 16)
	startWorker(t, client, function, func(ctx context.Context, _ int) (int, error) {
		err := log.runStep(ctx, "charge", 0, log.compensate("refund"))
		charged <- true
		return 0, errors.Join(err, functions.Sleep(ctx, "pause", time.Hour))
	})
	job := function.Job("nightly", functions.Shards(2))
	require.NoError(t, client.Declare(t.Context(), job))
	batch := must.For(t).Get(job.Trigger(t.Context(), client))
	requireReceive(t, charged, "the first shard")
	requireReceive(t, charged, "the second shard")
	require.NoError(t, batch.Cancel(t.Context()))
	_, err := batch.Wait(newTestContext(t))
	require.ErrorContains(t, err, "cancelled")
	assert.Equal(t, []string{"charge", "charge", "undo charge", "undo charge"}, log.listEffects())
}

func TestRetryOfAParentRetriesAllChildrenOfAFanOut(t *testing.T) {
	t.Parallel()
	const childCount = 200 // their errors exceed the limit of a task's error text
	var log effectLog
	upload := functions.Define[int, int]("upload", functions.MaxAttempts(1))
	for name, wrapError := range map[string]func(error) error{
		"their errors":  func(err error) error { return err },
		"its own error": func(error) error { return functions.Permanent(errOutage) },
	} {
		_, task := startParentAndChild(t, upload, func(ctx context.Context, _ int) (int, error) {
			return 0, map[int]error{1: errOutage}[functions.TaskInfo(ctx).Attempt]
		}, func(ctx context.Context, _ int) (int, error) {
			if _, err := upload.InvokeAll(ctx, "upload", make([]int, childCount)); err != nil {
				return 0, cmp.Or(log.runStep(ctx, "alert", 0), wrapError(err))
			}
			return childCount, nil
		})
		waitForTaskError(t, task, functions.Dead)
		require.NoError(t, task.Retry(t.Context()))
		assert.Equal(t, childCount, waitForResult(t, task), name)
	}
}

func TestChildWithTheOrderedKeyOfItsParentIsRejected(t *testing.T) {
	t.Parallel()
	function := functions.Define[int, int]("account", functions.Ordered())
	client := startNodeWithWorker(t, function, func(ctx context.Context, in int) (int, error) {
		return function.Invoke(ctx, "next", in, functions.Key("a"))
	})
	task := must.For(t).Get(function.Submit(t.Context(), client, 0, functions.Key("a")))
	assert.Contains(t, waitForTaskError(t, task, functions.Dead), "the child would wait for its parent")
}
