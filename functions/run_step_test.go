package functions_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/retry"
)

// effectLog records the calls of the functions of steps.
type effectLog struct {
	mu    sync.Mutex
	names []string
}

func (l *effectLog) addEffect(name string) (callCount int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.names = append(l.names, name)
	for _, other := range l.names {
		if other == name {
			callCount++
		}
	}
	return callCount
}

func (l *effectLog) listEffects() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.names)
}

var errOutage = errors.New("outage")

// runStep runs the step name, whose first failureCount calls fail. Its result is name.
func (l *effectLog) runStep(ctx context.Context, name string, failureCount int, options ...functions.StepOption) error {
	result, err := functions.RunStep(ctx, name, func(context.Context) (string, error) {
		if l.addEffect(name) <= failureCount {
			return "", errOutage
		}
		return name, nil
	}, options...)
	if err == nil && result != name {
		return fmt.Errorf("the result is %q, expected %q", result, name)
	}
	return err
}

// compensate returns a compensation that records "undo " and the result of its step.
func (l *effectLog) compensate(name string) functions.Compensation {
	return functions.Compensate(name, func(_ context.Context, result string) error {
		l.addEffect("undo " + result)
		return nil
	})
}

// submitHandler starts a node with a worker for handler, and submits one task.
func submitHandler(t *testing.T, handler func(context.Context) error, settings ...functions.Setting) *functions.Task[int] {
	t.Helper()
	function := functions.Define[int, int]("durable", append([]functions.Setting{noBackoff}, settings...)...)
	client := startNodeWithWorker(t, function, func(ctx context.Context, in int) (int, error) { return in, handler(ctx) })
	return must.For(t).Get(function.Submit(t.Context(), client, 1))
}

func waitForState[Out any](t *testing.T, task *functions.Task[Out], expected functions.State) {
	t.Helper()
	require.Eventually(t, func() bool {
		status, err := task.Status(t.Context())
		return err == nil && status.State == expected
	}, testTimeout, time.Millisecond, "expected task %s to be %s", task.ID, expected)
}

func TestRunStepSkipsRecordedStepsInLaterAttempts(t *testing.T) {
	t.Parallel()
	var log effectLog
	task := submitHandler(t, func(ctx context.Context) error {
		if functions.TaskInfo(ctx).Attempt > 1 { // as if a deploy had added it
			if err := log.runStep(ctx, "added", 0); err != nil {
				return err
			}
		}
		if err := log.runStep(ctx, "reserve / 订单 1", 0); err != nil {
			return err
		}
		return log.runStep(ctx, "charge", 2)
	})
	waitForResult(t, task)
	assert.Equal(t, []string{"reserve / 订单 1", "charge", "added", "charge", "charge"}, log.listEffects())
}

func TestRunStepFromParallelGoroutinesRetriesAllFailuresTogether(t *testing.T) {
	t.Parallel()
	const stepCount = 200
	var log effectLog
	task := submitHandler(t, func(ctx context.Context) error {
		var group errgroup.Group
		group.SetLimit(16)
		for i := range stepCount {
			group.Go(func() error { return log.runStep(ctx, fmt.Sprint("item-", i), i%2) })
		}
		return group.Wait()
	}, functions.MaxAttempts(2))
	waitForResult(t, task)
	assert.Len(t, log.listEffects(), stepCount+stepCount/2)
}

func TestRunStepKeepsAHandledFailure(t *testing.T) {
	t.Parallel()
	var log effectLog
	task := submitHandler(t, func(ctx context.Context) error {
		if err := log.runStep(ctx, "card", 1); !errors.Is(err, errOutage) {
			return functions.Permanent(fmt.Errorf("expected the outage, got %w", err))
		}
		if err := log.runStep(ctx, "invoice", 0); err != nil {
			return err
		}
		return log.runStep(ctx, "ship", 1)
	})
	waitForResult(t, task)
	assert.Equal(t, []string{"card", "invoice", "ship", "ship"}, log.listEffects())
}

func TestStepRetryUsesNoAttemptOfTheTask(t *testing.T) {
	t.Parallel()
	var log effectLog
	policy := functions.StepRetry(3, retry.Fixed(5*time.Millisecond))
	task := submitHandler(t, func(ctx context.Context) error {
		if err := log.runStep(ctx, "flaky", 2, policy); err != nil {
			return err
		}
		return log.runStep(ctx, "broken", 100, policy)
	}, functions.MaxAttempts(1))
	assert.Equal(t, `step "broken": outage`, waitForTaskError(t, task, functions.Dead))
	assert.Equal(t, []string{"flaky", "flaky", "flaky", "broken", "broken", "broken"}, log.listEffects())

	require.NoError(t, task.Retry(t.Context()))
	waitForTaskError(t, task, functions.Dead)
	assert.Len(t, log.listEffects(), 9, "a retry gives only the failed step a new set of calls")
}

func TestRunStepReportsMistakes(t *testing.T) {
	t.Parallel()
	var log effectLog
	returnText := func(text string) func(context.Context) (string, error) {
		return func(context.Context) (string, error) { return text, nil }
	}
	// afterDeploy records the step "a" in the first attempt, and calls changed in the second.
	afterDeploy := func(changed func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) error {
			if functions.TaskInfo(ctx).Attempt > 1 {
				return changed(ctx)
			}
			return errors.Join(log.runStep(ctx, "a", 0), errOutage)
		}
	}
	handlers := map[string]func(context.Context) error{
		`step "a": the name is used twice`: func(ctx context.Context) error {
			return errors.Join(log.runStep(ctx, "a", 0), log.runStep(ctx, "a", 0))
		},
		`step "a": the stored result does not decode as int`: afterDeploy(func(ctx context.Context) error {
			_, err := functions.RunStep(ctx, "a", func(context.Context) (int, error) { return 1, nil })
			return err
		}),
		`step "a": it is recorded as a step of the kind run, and is now called as sleep`: afterDeploy(
			func(ctx context.Context) error { return functions.Sleep(ctx, "a", time.Hour) }),
		`step "": the name of a step is empty`: func(ctx context.Context) error { return log.runStep(ctx, "", 0) },
		`its function calls another step`: func(ctx context.Context) error {
			return functions.RunStepNoResult(ctx, "a", func(ctx context.Context) error { return functions.Sleep(ctx, "b", 1) })
		},
		`step "a": the result is 300002 bytes`: func(ctx context.Context) error {
			_, err := functions.RunStep(ctx, "a", returnText(strings.Repeat("x", 300_000)))
			return err
		},
		`step "a": timed out after 1ms`: func(ctx context.Context) error {
			return functions.RunStepNoResult(ctx, "a", func(ctx context.Context) error {
				<-ctx.Done()
				return ctx.Err()
			}, functions.StepTimeout(time.Millisecond))
		},
		`step "a": panic: boom`: func(ctx context.Context) error {
			return functions.RunStepNoResult(ctx, "a", func(context.Context) error { panic("boom") })
		},
		`step "a": its result has the type string, but its compensation "undo" takes int`: func(ctx context.Context) error {
			return log.runStep(ctx, "a", 0, functions.Compensate("undo", func(context.Context, int) error { return nil }))
		},
		`step "a": maxAttempts is 0`: func(ctx context.Context) error {
			return log.runStep(ctx, "a", 0, functions.StepRetry(0, retry.Fixed(0)))
		},
		`the task's steps and signals would exceed the limit of 64000000 bytes`: func(ctx context.Context) (err error) {
			for i := 0; err == nil; i++ {
				_, err = functions.RunStep(ctx, fmt.Sprint(i), returnText(strings.Repeat("x", 250_000)))
			}
			return err
		},
	}
	function := functions.Define[string, int]("mistaken", noBackoff, functions.MaxAttempts(2))
	client := startNodeWithWorker(t, function, func(ctx context.Context, key string) (int, error) {
		return 0, handlers[key](ctx)
	})
	for expected := range handlers {
		task := must.For(t).Get(function.Submit(t.Context(), client, expected))
		assert.Contains(t, waitForTaskError(t, task, functions.Dead), expected)
	}
	require.ErrorIs(t, log.runStep(t.Context(), "outside", 0), functions.ErrInvalid)
}

func TestRunStepRecordsAFailureCausedByADerivedDeadline(t *testing.T) {
	t.Parallel()
	var log effectLog
	task := submitHandler(t, func(ctx context.Context) error {
		stepCtx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		err := functions.RunStepNoResult(stepCtx, "primary", func(ctx context.Context) error {
			log.addEffect("primary")
			<-ctx.Done()
			return functions.Permanent(&fs.PathError{Op: "open", Path: "receipt", Err: syscall.ENOENT})
		})
		assert.ErrorIs(t, err, fs.ErrNotExist, "in every attempt")
		assert.NotErrorIs(t, err, fs.ErrPermission)
		return cmp.Or(log.runStep(ctx, "fallback", 0), functions.Sleep(ctx, "pause", 50*time.Millisecond))
	})
	waitForResult(t, task)
	assert.Equal(t, []string{"primary", "fallback"}, log.listEffects())
}

func TestFailedStepRunsAgainAfterASnooze(t *testing.T) {
	t.Parallel()
	var log effectLog
	task := submitHandler(t, func(ctx context.Context) error {
		if err := log.runStep(ctx, "poll", 2); !errors.Is(err, errOutage) {
			return err
		}
		return functions.Snooze(time.Millisecond)
	}, functions.MaxAttempts(1))
	waitForResult(t, task)
	assert.Len(t, log.listEffects(), 3)
}
