package functions_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/testkit/must"
)

func waitForApproval(ctx context.Context, _ int) (string, error) {
	return functions.WaitForSignal[string](ctx, "approval", 0)
}

func TestSleepOutlivesTheTimeoutAndUsesNoAttempt(t *testing.T) {
	t.Parallel()
	const timeout, duration = 2 * time.Second, 2100 * time.Millisecond // each attempt commits steps within timeout
	var log effectLog
	startedAt := time.Now()
	task := submitHandler(t, func(ctx context.Context) error {
		if err := log.runStep(ctx, "before", 0); err != nil {
			return err
		}
		_ = functions.Sleep(ctx, "pause", duration) // an ignored error must not end the sleep
		return functions.RunStepNoResult(ctx, "after", func(context.Context) error {
			assert.GreaterOrEqual(t, time.Since(startedAt), duration)
			return nil
		})
	}, functions.MaxAttempts(1), functions.Timeout(timeout))
	waitForResult(t, task)
	assert.Equal(t, []string{"before"}, log.listEffects())
}

func TestManyShortSleepsRunEachStepOnce(t *testing.T) {
	t.Parallel()
	const roundCount = 60
	var log effectLog
	task := submitHandler(t, func(ctx context.Context) (err error) {
		for i := 0; i < roundCount && err == nil; i++ {
			err = errors.Join(log.runStep(ctx, fmt.Sprint("poll-", i), 0),
				functions.SleepUntil(ctx, fmt.Sprint("pause-", i), time.Now().Add(4*time.Millisecond)))
		}
		return err
	}, functions.MaxAttempts(1))
	waitForResult(t, task)
	assert.Len(t, log.listEffects(), roundCount)
}

func TestWaitingTaskFreesItsSlotAndKeepsItsIdempotentID(t *testing.T) {
	t.Parallel()
	function := functions.Define[int, string]("order", functions.MaxConcurrent(1))
	client := startNodeWithWorker(t, function, waitForApproval, functions.Concurrency(1))
	first := must.For(t).Get(function.Submit(t.Context(), client, 1, functions.IdempotentID("order-1")))
	second := must.For(t).Get(function.Submit(t.Context(), client, 2))
	waitForState(t, first, functions.Waiting)
	waitForState(t, second, functions.Waiting)
	assert.True(t, must.For(t).Get(function.Submit(t.Context(), client, 1, functions.IdempotentID("order-1"))).Duplicate)

	require.NoError(t, second.Signal(t.Context(), "approval", "finance"))
	assert.Equal(t, "finance", waitForResult(t, second))
	signalled := must.For(t).Get(function.Signal(t.Context(), client, "order-1", "approval", "sales"))
	assert.Equal(t, first.ID, signalled.ID)
	assert.Equal(t, "sales", waitForResult(t, first))

	require.ErrorIs(t, first.Signal(t.Context(), "approval", "late"), functions.ErrConflict)
	require.ErrorIs(t, first.Signal(t.Context(), "no spaces", ""), functions.ErrInvalid)
	require.ErrorIs(t, functions.Define[int, int]("other").Task(client, first.ID).Signal(t.Context(), "a", 1), functions.ErrNotFound)
	_, err := function.Signal(t.Context(), client, "order-2", "approval", "")
	require.ErrorIs(t, err, functions.ErrNotFound)
}

func TestWaitingTaskBlocksItsOrderedKey(t *testing.T) {
	t.Parallel()
	function := functions.Define[int, string]("order", functions.Ordered())
	client := startNodeWithWorker(t, function, waitForApproval)
	var tasks []*functions.Task[string]
	for _, key := range []string{"a", "a", "b"} {
		tasks = append(tasks, must.For(t).Get(function.Submit(t.Context(), client, 0, functions.Key(key))))
	}
	require.NoError(t, tasks[1].Signal(t.Context(), "approval", "second"))
	waitForState(t, tasks[2], functions.Waiting)
	assert.Zero(t, getStatus(t, tasks[1]).Attempt, "the second task of the key must not start")
	require.NoError(t, tasks[0].Signal(t.Context(), "approval", "first"))
	assert.Equal(t, "second", waitForResult(t, tasks[1]))
	assert.Equal(t, functions.Succeeded, getStatus(t, tasks[0]).State)
}

func TestEarlySignalsAreReadInOrderWithoutDuplicates(t *testing.T) {
	t.Parallel()
	function, client := functions.Define[int, []int]("collect"), functionstest.Connect(t)
	task := must.For(t).Get(function.Submit(t.Context(), client, 0, functions.IdempotentID("cart")))
	for _, item := range []int{1, 2, 1, 3} {
		require.NoError(t, task.Signal(t.Context(), "item", item, functions.DedupID(fmt.Sprint(item))))
	}
	startWorker(t, client, function, func(ctx context.Context, _ int) (items []int, _ error) {
		for {
			item, err := functions.WaitForSignal[int](ctx, "item", 10*time.Millisecond)
			if errors.Is(err, functions.ErrSignalTimeout) {
				return items, nil
			} else if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
	})
	assert.Equal(t, []int{1, 2, 3}, waitForResult(t, task))
	_, err := function.Signal(t.Context(), client, "cart", "item", 3, functions.DedupID("3"))
	require.NoError(t, err, "a resend succeeds after the task has ended, by either address")
}

func TestSignalReachesAGoroutineWhileAnotherRunsAStep(t *testing.T) {
	t.Parallel()
	started, approved := make(chan bool, 1), make(chan bool)
	task := submitHandler(t, func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error {
			_, err := functions.WaitForSignal[string](ctx, "approval", 0)
			close(approved)
			return err
		})
		group.Go(func() error {
			return functions.RunStepNoResult(ctx, "long", func(context.Context) error {
				started <- true
				<-approved
				return nil
			})
		})
		return group.Wait()
	})
	requireReceive(t, started, "the step to start")
	require.NoError(t, task.Signal(t.Context(), "approval", "ok"))
	waitForResult(t, task)
	assert.Equal(t, 1, getStatus(t, task).Attempt)
}

func TestParallelBranchContinuesWhileAnotherWaits(t *testing.T) {
	t.Parallel()
	reminded := make(chan bool, 1)
	task := submitHandler(t, func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error {
			_, err := functions.WaitForSignal[string](ctx, "approval", 0)
			return err
		})
		group.Go(func() error {
			if err := functions.Sleep(ctx, "pause", 300*time.Millisecond); err != nil {
				return err
			}
			return functions.RunStepNoResult(ctx, "remind", func(context.Context) error {
				reminded <- true
				return nil
			})
		})
		return group.Wait()
	}, functions.MaxAttempts(1))
	requireReceive(t, reminded, "the reminder")
	waitForState(t, task, functions.Waiting)
	require.NoError(t, task.Signal(t.Context(), "approval", "ok"))
	waitForResult(t, task)
}

func TestGoroutineBetweenStepsIsNotLeftBehindByAWait(t *testing.T) {
	t.Parallel()
	waitForReply := func(ctx context.Context) error {
		_, err := functions.WaitForSignal[string](ctx, "reply", 0)
		return err
	}
	for name, runBoth := range map[string]func(ctx context.Context, sendRequest func() error) error{
		"both in goroutines": func(ctx context.Context, sendRequest func() error) error {
			var group errgroup.Group
			group.Go(sendRequest)
			group.Go(func() error { return waitForReply(ctx) })
			return group.Wait()
		},
		"the handler waits, and returns first": func(ctx context.Context, sendRequest func() error) error {
			go sendRequest() //nolint:errcheck // it fails only with the wait
			return waitForReply(ctx)
		},
		"the handler sends": func(ctx context.Context, sendRequest func() error) error {
			replied := make(chan error, 1)
			go func() { replied <- waitForReply(ctx) }()
			return cmp.Or(sendRequest(), <-replied)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sent := make(chan bool, 1)
			task := submitHandler(t, func(ctx context.Context) error {
				return runBoth(ctx, func() error {
					time.Sleep(200 * time.Millisecond)
					return functions.RunStepNoResult(ctx, "request", func(context.Context) error {
						sent <- true
						return nil
					})
				})
			}, functions.MaxAttempts(1))
			requireReceive(t, sent, "the request")
			require.NoError(t, task.Signal(t.Context(), "reply", "ok"))
			waitForResult(t, task)
		})
	}
}

func TestWaitForAnySignalKeepsItsChoice(t *testing.T) {
	t.Parallel()
	function := functions.Define[int, []string]("review")
	client := startNodeWithWorker(t, function, func(ctx context.Context, _ int) (decisions []string, _ error) {
		for range 2 {
			name, reviewer, err := functions.WaitForAnySignal[string](ctx, []string{"approve", "reject"}, 0)
			if err != nil {
				return nil, err
			}
			decisions = append(decisions, name+" by "+reviewer)
		}
		return decisions, nil
	})
	task := must.For(t).Get(function.Submit(t.Context(), client, 0))
	for _, signal := range [][2]string{{"reject", "legal"}, {"approve", "sales"}} {
		waitForState(t, task, functions.Waiting)
		require.NoError(t, task.Signal(t.Context(), signal[0], signal[1]))
	}
	assert.Equal(t, []string{"reject by legal", "approve by sales"}, waitForResult(t, task))
}

func TestAbandonedWaitLeavesItsSignalToTheNextWait(t *testing.T) {
	t.Parallel()
	abandoned := make(chan struct{})
	markAbandoned := sync.OnceFunc(func() { close(abandoned) })
	task := submitHandler(t, func(ctx context.Context) error {
		group, groupCtx := errgroup.WithContext(ctx)
		group.Go(func() error {
			_, err := functions.WaitForSignal[int](groupCtx, "reply", 0)
			return err
		})
		group.Go(func() error { return cmp.Or(functions.Sleep(groupCtx, "deadline", 20*time.Millisecond), errOutage) })
		if err := group.Wait(); !errors.Is(err, errOutage) {
			return err
		}
		markAbandoned()
		_, err := functions.WaitForSignal[int](ctx, "reply", 0)
		return err
	}, functions.MaxAttempts(1))
	requireReceive(t, abandoned, "the first wait to be abandoned") // the task can also be waiting before that
	waitForState(t, task, functions.Waiting)
	require.NoError(t, task.Signal(t.Context(), "reply", 1))
	waitForResult(t, task)
}

func TestRetryAfterAnUndecodableSignalWaitsForANewOne(t *testing.T) {
	t.Parallel()
	function := functions.Define[int, string]("order")
	task := must.For(t).Get(function.Submit(t.Context(), startNodeWithWorker(t, function, waitForApproval), 0))
	require.NoError(t, task.Signal(t.Context(), "approval", 17))
	assert.Contains(t, waitForTaskError(t, task, functions.Dead), `step "approval": the signal's payload does not decode`)
	require.NoError(t, task.Retry(t.Context()))
	require.NoError(t, task.Signal(t.Context(), "approval", "finance"))
	assert.Equal(t, "finance", waitForResult(t, task))
}
