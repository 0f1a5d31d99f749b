package functions_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestHandlerFailureKindDeterminesAttemptsAndMessage(t *testing.T) {
	t.Parallel()
	function := functions.Define[string, string]("f", functions.MaxAttempts(3), noBackoff)
	client := startNodeWithWorker(t, function, func(_ context.Context, failureKind string) (string, error) {
		switch failureKind {
		case "panic":
			panic("injected panic")
		case "exit":
			runtime.Goexit()
		case "permanent":
			return "", fmt.Errorf("wrapped: %w", functions.Permanent(errors.New("no such card")))
		case "nil pointer":
			return "", (*fs.PathError)(nil)
		case "oversized result":
			return strings.Repeat("x", 256<<10), nil
		}
		return "", errors.New("plain \xff\x00" + strings.Repeat("!", 10_000))
	}, functions.Concurrency(1))

	untypedFunction := functions.Define[any, string]("f")
	for _, testCase := range []struct {
		payload          any
		expectedAttempts int
		expectedMessage  string
	}{
		{"plain", 3, "plain \uFFFD\uFFFD!!"},
		{"panic", 3, "worker_test.go"},
		{"exit", 3, "Goexit"},
		{"nil pointer", 3, "<nil>"},
		{"permanent", 1, "wrapped: no such card"},
		{"oversized result", 1, "the result is 262146 bytes, over the limit of 262144"},
		{7, 1, "the payload does not decode as string"},
	} {
		t.Run(fmt.Sprint(testCase.payload), func(t *testing.T) {
			task := must.For(t).Get(untypedFunction.Submit(t.Context(), client, testCase.payload))
			assert.Contains(t, waitForTaskError(t, task, functions.Dead), testCase.expectedMessage)
			assert.Equal(t, testCase.expectedAttempts, getStatus(t, task).Attempt)
		})
	}
}

func TestCheckpointIsPassedToNextAttempt(t *testing.T) {
	t.Parallel()
	function := functions.Define[int, []int]("f", noBackoff)
	client := startNodeWithWorker(t, function, func(ctx context.Context, _ int) ([]int, error) {
		attemptNumbers, err := functions.Checkpoint[[]int](ctx)
		assert.NoError(t, err)
		attemptNumbers = append(attemptNumbers, functions.TaskInfo(ctx).Attempt)
		assert.ErrorIs(t, functions.SaveCheckpoint(ctx, strings.Repeat("x", 256<<10)), functions.ErrTooLarge)
		if err := functions.SaveCheckpoint(ctx, attemptNumbers); err != nil || len(attemptNumbers) < 3 {
			return nil, errors.Join(err, errors.New("injected failure"))
		}
		return attemptNumbers, nil
	})
	assert.Equal(t, []int{1, 2, 3}, submitAndWait(t, client, function, 0))
}

func TestCancelStopsHandlerAndIgnoresItsResult(t *testing.T) {
	t.Parallel()
	type handlerErrors struct{ cause, checkpointErr error }
	function, started, stopped := functions.Define[bool, bool]("f"), make(chan struct{}), make(chan handlerErrors, 1)
	client := startNodeWithWorker(t, function, func(ctx context.Context, shouldBlock bool) (bool, error) {
		if shouldBlock {
			functions.Progress(ctx, 40, "almost half")
			assert.NoError(t, functions.SaveCheckpoint(ctx, 1))
			close(started)
			<-ctx.Done()
			stopped <- handlerErrors{context.Cause(ctx), functions.SaveCheckpoint(context.WithoutCancel(ctx), 2)}
		}
		return shouldBlock, nil
	}, functions.Concurrency(1))
	task := must.For(t).Get(function.Submit(t.Context(), client, true))
	requireReceive(t, started, "the handler to start")
	assert.Equal(t, functions.Status{State: functions.Running, Attempt: 1, Percent: 40, Note: "almost half"}, getStatus(t, task))

	require.NoError(t, task.Cancel(t.Context()))
	errs := requireReceive(t, stopped, "the handler's context to be cancelled")
	assert.ErrorIs(t, errs.cause, functions.ErrSuperseded)
	assert.ErrorIs(t, errs.checkpointErr, functions.ErrSuperseded)

	// The second task can use the only slot after the first handler's result has been reported.
	submitAndWait(t, client, function, false)
	waitForTaskError(t, task, functions.Cancelled)
}

func TestTimedOutHandlerHoldsSlotUntilGracePeriodEnds(t *testing.T) {
	t.Parallel()
	const timeout, gracePeriod = 50 * time.Millisecond, 200 * time.Millisecond
	function, startTimes := functions.Define[int, int]("f", functions.Timeout(timeout), functions.MaxAttempts(1)), make(chan time.Time, 2)
	client := startNodeWithWorker(t, function, func(ctx context.Context, in int) (int, error) {
		deadline, _ := ctx.Deadline()
		startTimes <- deadline.Add(-timeout)
		<-t.Context().Done() // ignores ctx until the test finishes
		return in, nil
	}, functions.Concurrency(1), functions.Grace(gracePeriod))
	for _, task := range must.For(t).Get(function.SubmitMany(t.Context(), client, []int{0, 1})) {
		assert.Equal(t, "timed out after 50ms", waitForTaskError(t, task, functions.Dead))
	}
	first := requireReceive(t, startTimes, "the first handler to start")
	second := requireReceive(t, startTimes, "the second handler to start")
	assert.GreaterOrEqual(t, second.Sub(first), timeout+gracePeriod, "time until the slot was reused")
}

func TestShutdownDrainsHandlersAndRequeuesUnfinishedTasks(t *testing.T) {
	t.Parallel()
	// With MaxAttempts(1), the requeued task would be dead if the interrupted attempt counted as a failure.
	client, function := functionstest.Connect(t), functions.Define[string, string]("f", functions.MaxAttempts(1), functions.LostReruns(1))
	started, draining := make(chan struct{}, 2), make(chan struct{})
	stop := startWorker(t, client, function, func(ctx context.Context, kind string) (string, error) {
		started <- struct{}{}
		<-draining
		if kind == "blocking" {
			<-ctx.Done()
		}
		return "first worker", context.Cause(ctx)
	}, functions.Concurrency(2), functions.DrainFor(time.Second))
	tasks := must.For(t).Get(function.SubmitMany(t.Context(), client, []string{"short", "blocking"}))
	requireReceive(t, started, "the first handler to start")
	requireReceive(t, started, "the second handler to start")
	time.AfterFunc(50*time.Millisecond, func() { close(draining) })
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		stop()
	}()
	requireReceive(t, stopped, "the worker to stop")

	status := getStatus(t, tasks[1])
	assert.Equal(t, functions.Ready, status.State)
	assert.Equal(t, functions.ErrShutdown.Error(), status.Error)
	startWorker(t, client, function, func(context.Context, string) (string, error) { return "second worker", nil })
	assert.Equal(t, "first worker", waitForResult(t, tasks[0]))
	assert.Equal(t, "second worker", waitForResult(t, tasks[1]))
}

// Each slow task blocks until all have started, which requires every worker to run exactly one of them.
func TestQueuedTasksMoveFromBusyWorkerToIdleWorker(t *testing.T) {
	const workerCount = 8
	for name, initialWorkerCount := range map[string]int{"all workers joined": workerCount, "most workers join later": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, function := functionstest.Connect(t), functions.Define[bool, bool]("f")
			started, release := make(chan struct{}, workerCount), make(chan struct{})
			addWorkers := func(count int) {
				for range count {
					startWorker(t, client, function, func(ctx context.Context, isSlow bool) (bool, error) {
						if isSlow {
							started <- struct{}{}
							select {
							case <-release:
							case <-ctx.Done():
							}
						}
						return isSlow, nil
					}, functions.Concurrency(1))
				}
			}
			addWorkers(initialWorkerCount)
			// Fast tasks lower the estimated handler duration, so the node prefetches the slow tasks to busy workers.
			fastTasks := must.For(t).Get(function.SubmitMany(t.Context(), client, make([]bool, 3000)))
			waitForResult(t, fastTasks[len(fastTasks)-1])
			slowTasks := must.For(t).Get(function.SubmitMany(t.Context(), client, slices.Repeat([]bool{true}, workerCount)))
			addWorkers(workerCount - initialWorkerCount)
			for range slowTasks {
				requireReceive(t, started, "each slow task to start on its own worker")
			}
			close(release)
			for _, task := range slowTasks {
				waitForResult(t, task)
				assert.Equal(t, 1, getStatus(t, task).Attempt, "releasing an unstarted task must not count as an attempt")
			}
		})
	}
}

func TestMiddlewareRunsInOrderAndReceivesPanicAsError(t *testing.T) {
	t.Parallel()
	var calls []string
	newRecordingMiddleware := func(name string) functions.Middleware {
		return func(next functions.Handler) functions.Handler {
			return func(ctx context.Context, payload []byte) ([]byte, error) {
				calls = append(calls, name+" "+functions.TaskInfo(ctx).Function+" "+string(payload))
				result, err := next(ctx, payload)
				firstLine, _, _ := strings.Cut(fmt.Sprint(err), "\n")
				calls = append(calls, name+" "+firstLine)
				return result, functions.Permanent(err)
			}
		}
	}
	function := functions.Define[int, int]("f")
	client := startNodeWithWorker(t, function, func(context.Context, int) (int, error) { panic("injected") },
		functions.Use(newRecordingMiddleware("outer"), newRecordingMiddleware("inner")))
	waitForTaskError(t, must.For(t).Get(function.Submit(t.Context(), client, 1)), functions.Dead)
	assert.Equal(t, []string{"outer f 1", "inner f 1", "inner panic: injected", "outer panic: injected"}, calls)
}

func TestWorkerRunRejectsInvalidConfiguration(t *testing.T) {
	t.Parallel()
	client := functionstest.Connect(t)
	for expectedMessage, testCase := range map[string]struct {
		definitions []functions.Bare
		concurrency int
	}{
		"no functions":     {nil, 1},
		"already":          {[]functions.Bare{functions.DefineBare("f"), functions.DefineBare("f")}, 1},
		"maxAttempts":      {[]functions.Bare{functions.DefineBare("f", functions.MaxAttempts(0))}, 1},
		"has ' '":          {[]functions.Bare{functions.DefineBare("a b")}, 1},
		"concurrency is 0": {[]functions.Bare{functions.DefineBare("f")}, 0},
	} {
		worker := functions.NewWorker(client, functions.Concurrency(testCase.concurrency))
		for _, function := range testCase.definitions {
			function.Handle(worker, func(context.Context) error { return nil })
		}
		err := worker.Run(newTestContext(t))
		assert.ErrorIs(t, err, functions.ErrInvalid)
		assert.ErrorContains(t, err, expectedMessage)
	}
}
