package functions_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/retry"
)

func TestCompensationsRunInReverseAfterAPermanentFailure(t *testing.T) {
	t.Parallel()
	var log effectLog
	task := submitHandler(t, func(ctx context.Context) error {
		for _, name := range []string{"reserve", "charge"} {
			if err := log.runStep(ctx, name, 0, log.compensate("undo-"+name)); err != nil {
				return err
			}
		}
		return log.runStep(ctx, "ship", 2, log.compensate("undo-ship"))
	}, functions.MaxAttempts(2))
	assert.Equal(t, `step "ship": outage`, waitForTaskError(t, task, functions.Dead))
	firstRun := []string{"reserve", "charge", "ship", "ship", "undo charge", "undo reserve"}
	assert.Equal(t, firstRun, log.listEffects())

	require.NoError(t, task.Retry(t.Context()))
	waitForResult(t, task)
	assert.Equal(t, append(firstRun, "reserve", "charge", "ship"), log.listEffects(), "undone steps run again")
}

func TestCancelDuringAStepStillCompensatesIt(t *testing.T) {
	t.Parallel()
	var log effectLog
	started := make(chan bool, 1)
	task := submitHandler(t, func(ctx context.Context) error {
		_, err := functions.RunStep(ctx, "charge", func(ctx context.Context) (string, error) {
			started <- true
			<-ctx.Done() // the payment has gone through, and the cancellation comes too late
			return "charge", nil
		}, log.compensate("refund"))
		return errors.Join(err, log.runStep(ctx, "ship", 0))
	})
	requireReceive(t, started, "the step to start")
	require.NoError(t, task.Cancel(t.Context()))
	waitForTaskError(t, task, functions.Cancelled)
	assert.Equal(t, []string{"undo charge"}, log.listEffects())
}

func TestFailedCompensationMakesTheTaskDeadAndIsRetriedAlone(t *testing.T) {
	t.Parallel()
	var log effectLog
	refund := functions.Compensate("refund", func(context.Context, string) error {
		if log.addEffect("refund") <= 2 {
			return errOutage
		}
		return nil
	}, functions.StepRetry(2, retry.Fixed(time.Millisecond)))
	task := submitHandler(t, func(ctx context.Context) error {
		err := errors.Join(log.runStep(ctx, "reserve", 0, log.compensate("release")), log.runStep(ctx, "charge", 0, refund))
		return errors.Join(err, functions.Sleep(ctx, "pause", time.Hour))
	})
	waitForState(t, task, functions.Waiting)
	require.NoError(t, task.Cancel(t.Context()))
	assert.Equal(t, `its compensations have failed: step "refund": outage; the task was cancelled`,
		waitForTaskError(t, task, functions.Dead))

	require.NoError(t, task.Retry(t.Context()))
	waitForTaskError(t, task, functions.Cancelled)
	assert.Equal(t, []string{"reserve", "charge", "refund", "refund", "undo reserve", "refund"}, log.listEffects())
}

func TestCompensationsRunAfterADeployHasAddedEarlierSteps(t *testing.T) {
	t.Parallel()
	var log effectLog
	task := submitHandler(t, func(ctx context.Context) error {
		if functions.TaskInfo(ctx).Attempt > 1 {
			err := functions.RunStepNoResult(ctx, "fraud-check", func(context.Context) error {
				log.addEffect("fraud-check")
				return nil
			})
			if err = cmp.Or(err, functions.Sleep(ctx, "cool-off", time.Hour)); err != nil {
				return err
			}
		}
		if err := log.runStep(ctx, "charge", 0, log.compensate("refund")); err != nil {
			return err
		}
		return cmp.Or(functions.Sleep(ctx, "pause", time.Hour), log.runStep(ctx, "ship", 0))
	}, functions.MaxAttempts(1))
	waitForState(t, task, functions.Waiting)
	require.NoError(t, task.Cancel(t.Context()))
	waitForTaskError(t, task, functions.Cancelled)
	assert.Equal(t, []string{"charge", "undo charge"}, log.listEffects())
}

func TestStepThatOutlivesItsHandlerIsCompensated(t *testing.T) {
	t.Parallel()
	var log effectLog
	task := submitHandler(t, func(ctx context.Context) error {
		ended := make(chan error, 2)
		go func() {
			_, err := functions.RunStep(ctx, "hotel", func(ctx context.Context) (string, error) {
				ended <- functions.Permanent(errOutage) // as if a concurrent step had failed
				<-ctx.Done()
				time.Sleep(20 * time.Millisecond)
				return "hotel", nil
			}, log.compensate("cancel-hotel"))
			ended <- err
		}()
		return <-ended
	})
	assert.Equal(t, "outage", waitForTaskError(t, task, functions.Dead))
	assert.Equal(t, []string{"undo hotel"}, log.listEffects())
}

func TestStepWhoseResultCannotBeStoredIsCompensated(t *testing.T) {
	t.Parallel()
	var log effectLog
	task := submitHandler(t, func(ctx context.Context) error {
		_, err := functions.RunStep(ctx, "charge", func(context.Context) (float64, error) {
			log.addEffect("charge")
			return math.NaN(), nil
		}, functions.Compensate("refund", func(context.Context, functions.Nothing) error {
			log.addEffect("refund")
			return nil
		}))
		return err
	})
	assert.Contains(t, waitForTaskError(t, task, functions.Dead), `step "charge": the result cannot be encoded`)
	assert.Equal(t, []string{"charge", "refund"}, log.listEffects())
}

func TestCompensationRunsInsideMiddlewareWithTheValuesOfItsStep(t *testing.T) {
	t.Parallel()
	type contextKey string
	var log effectLog
	middleware := functions.Use(func(next functions.Handler) functions.Handler {
		return func(ctx context.Context, payload []byte) ([]byte, error) {
			defer log.addEffect("leave")
			_, err := next(context.WithValue(ctx, contextKey("tenant"), "acme"), payload)
			return nil, functions.Permanent(errors.New(err.Error()))
		}
	})
	refund := functions.Compensate("refund", func(ctx context.Context, _ string) error {
		log.addEffect(fmt.Sprint(ctx.Value(contextKey("tenant")), " ", ctx.Value(contextKey("order")), " ", ctx.Err()))
		return nil
	})
	function := functions.Define[int, int]("order")
	client := startNodeWithWorker(t, function, func(ctx context.Context, _ int) (int, error) {
		ctx, cancel := context.WithCancel(context.WithValue(ctx, contextKey("order"), 17))
		defer cancel()
		return 0, cmp.Or(log.runStep(ctx, "charge", 0, refund), errOutage)
	}, middleware)
	task := must.For(t).Get(function.Submit(t.Context(), client, 0))
	assert.Equal(t, "outage", waitForTaskError(t, task, functions.Dead))
	assert.Equal(t, []string{"charge", "leave", "acme 17 <nil>", "leave"}, log.listEffects())
}
