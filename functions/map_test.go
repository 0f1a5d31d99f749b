package functions_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/retry"
)

var (
	splitFunction  = functions.DefineNoResult[[2]int]("split", functions.MaxAttempts(2), functions.Backoff(retry.Fixed(time.Millisecond)))
	doubleFunction = functions.Define[int, int]("double")
	sumFunction    = functions.DefineNoInput[int]("total")
)

// splitRange emits both halves of a range of more than 6,000 numbers, and otherwise one task for each number.
func splitRange(ctx context.Context, bounds [2]int) (err error) {
	start, end := bounds[0], bounds[1]
	if middle := (start + end) / 2; end-start > 6000 {
		return errors.Join(splitFunction.Emit(ctx, [2]int{start, middle}), splitFunction.Emit(ctx, [2]int{middle, end}))
	}
	for n := start; n < end && err == nil; n++ {
		err = doubleFunction.Emit(ctx, n)
	}
	return err
}

func sumResults(ctx context.Context) (sum int, _ error) {
	for n, err := range doubleFunction.Results(ctx) {
		if err != nil {
			return 0, err
		}
		sum += n
	}
	return sum, nil
}

func TestMapReduceRunsEachChildOnceWhenParentsRetry(t *testing.T) {
	t.Parallel()
	const leafCount = 10_000
	ctx, client := newTestContext(t), functionstest.Connect(t)
	var leafCallCount atomic.Int64
	worker := functions.NewWorker(client)
	splitFunction.Handle(worker, func(ctx context.Context, bounds [2]int) error {
		if err := splitRange(ctx, bounds); err != nil || functions.TaskInfo(ctx).Attempt > 1 {
			return err
		}
		return errors.New("injected failure after emitting children")
	})
	doubleFunction.Handle(worker, func(_ context.Context, n int) (int, error) {
		leafCallCount.Add(1)
		return 2 * n, nil
	})
	sumFunction.Handle(worker, sumResults)
	functionstest.Run(t, worker)

	job := functions.MapReduce(splitFunction.Job("sum").WithArgs([2]int{0, leafCount}), sumFunction)
	require.NoError(t, client.Declare(ctx, job))
	batch := must.For(t).Get(job.Trigger(ctx, client))
	assert.Equal(t, []int{leafCount * (leafCount - 1)}, must.For(t).Get(batch.Wait(ctx)))
	assert.EqualValues(t, leafCount, leafCallCount.Load())
	assert.Equal(t, leafCount+4, must.For(t).Get(batch.Status(ctx)).Tasks, "the leaves, 3 split tasks and the reducer")

	_, err := must.For(t).Get(splitFunction.Submit(ctx, client, [2]int{0, 1})).Wait(ctx)
	assert.ErrorContains(t, err, "only a task of a job in mode map", "Emit in a task without a job")
}

func TestMapHandlersRunWithFakeAttempt(t *testing.T) {
	attempt := functionstest.NewAttempt(t, functions.Info{Emits: true})
	require.NoError(t, splitRange(attempt.Context(), [2]int{3, 5}))
	assert.Equal(t, []int{3, 4}, attempt.Children(doubleFunction))

	attempt.GiveResults(doubleFunction, 6, 8)
	assert.Equal(t, 14, must.For(t).Get(sumResults(attempt.Context())))
}
