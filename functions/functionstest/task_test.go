package functionstest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
)

var ship = functions.Define[string, string]("ship")

// orderFixture has a handler, and the side effects of its steps.
type orderFixture struct{ effects []string }

func (f *orderFixture) handleOrder(ctx context.Context, order string) (string, error) {
	_, err := functions.RunStep(ctx, "charge", func(context.Context) (int, error) {
		f.effects = append(f.effects, "charge")
		return 42, nil
	}, functions.Compensate("refund", func(_ context.Context, receipt int) error {
		f.effects = append(f.effects, fmt.Sprint("refund ", receipt))
		return nil
	}))
	if err != nil {
		return "", err
	}
	if err := functions.Sleep(ctx, "cool-off", 24*time.Hour); err != nil {
		return "", err
	}
	approver, err := functions.WaitForSignal[string](ctx, "approval", 72*time.Hour)
	if err != nil {
		return "", err
	}
	return ship.Invoke(ctx, "ship", order+" by "+approver)
}

func TestTaskRunsAHandlerWithWaits(t *testing.T) {
	fakeShip := functionstest.FakeChild(ship, func(_ context.Context, in string) (string, error) {
		if in == "order by nobody" {
			return "", errors.New("no address")
		}
		return "shipped " + in, nil
	})
	for name, options := range map[string][]functionstest.TaskOption{
		"without crashes": {fakeShip}, "with crashes": {fakeShip, functionstest.CrashAfterEachStep()},
	} {
		start := func(t *testing.T) (*orderFixture, *functionstest.Task[string]) {
			f := new(orderFixture)
			return f, functionstest.Start(t, f.handleOrder, "order", options...)
		}
		t.Run("approval "+name, func(t *testing.T) {
			f, task := start(t)
			task.Signal("approval", "finance")
			task.AdvanceClock(24*time.Hour - time.Microsecond)
			assert.Equal(t, []string{"cool-off"}, task.WaitingSteps())
			task.AdvanceClock(time.Microsecond)
			result, err := task.Result()
			require.NoError(t, err)
			assert.Equal(t, "shipped order by finance", result)
			assert.Equal(t, []string{"charge", "cool-off", "approval", "ship"}, task.SucceededSteps())
			assert.Equal(t, []string{"charge"}, f.effects)
		})
		t.Run("timeout "+name, func(t *testing.T) {
			f, task := start(t)
			task.AdvanceClock(95 * time.Hour)
			assert.Equal(t, functions.Waiting, task.State())
			task.AdvanceClock(time.Hour)
			_, err := task.Result()
			require.EqualError(t, err, `task 1 is dead: step "approval": the signal did not arrive before the timeout`)
			assert.Equal(t, []string{"charge", "refund 42"}, f.effects)
		})
		t.Run("dead child "+name, func(t *testing.T) {
			f, task := start(t)
			task.AdvanceClock(25 * time.Hour)
			task.Signal("approval", "nobody")
			_, err := task.Result()
			require.ErrorContains(t, err, "no address")
			assert.Equal(t, []string{"charge", "refund 42"}, f.effects)
		})
		t.Run("cancel "+name, func(t *testing.T) {
			f, task := start(t)
			task.Cancel()
			assert.Equal(t, functions.Cancelled, task.State())
			assert.Equal(t, []string{"charge", "refund 42"}, f.effects)
		})
	}
}

func TestCrashAfterEachStepRepeatsCodeOutsideSteps(t *testing.T) {
	callCount := 0
	task := functionstest.Start(t, func(ctx context.Context, stepCount int) (_ int, err error) {
		callCount++
		for i := 0; i < stepCount && err == nil; i++ {
			err = functions.RunStepNoResult(ctx, fmt.Sprint(i), func(context.Context) error { return nil })
		}
		return callCount, err
	}, 3, functionstest.CrashAfterEachStep())
	result, err := task.Result()
	require.NoError(t, err)
	assert.Equal(t, 4, result)
}

func TestTaskFailsAfterMaxAttempts(t *testing.T) {
	callCount := 0
	task := functionstest.Start(t, func(ctx context.Context, _ int) (int, error) {
		return functions.RunStep(ctx, "call", func(context.Context) (int, error) {
			callCount++
			return 0, errors.New("outage")
		})
	}, 0, functionstest.MaxAttempts(3))
	assert.Equal(t, functions.Dead, task.State())
	assert.Equal(t, 3, callCount)
}

func TestNextAttemptKeepsSucceededSteps(t *testing.T) {
	callCount := 0
	count := func(context.Context) (int, error) {
		callCount++
		return callCount, nil
	}
	first := functionstest.NewAttempt(t, functions.Info{})
	for _, attempt := range []func() *functionstest.Attempt{func() *functionstest.Attempt { return first }, first.Next} {
		result, err := functions.RunStep(attempt().Context(), "count", count)
		require.NoError(t, err)
		assert.Equal(t, 1, result)
	}
}

func TestCompensationRunsForStepAfterHandledFailure(t *testing.T) {
	var refundCount int
	handleOrder := func(ctx context.Context, _ string) (string, error) {
		err := functions.RunStepNoResult(ctx, "redeem voucher", func(context.Context) error { return errors.New("expired") })
		if _, hasFailed := errors.AsType[*functions.StepError](err); !hasFailed {
			return "", err
		}
		_, err = functions.RunStep(ctx, "charge", func(context.Context) (int, error) { return 42, nil },
			functions.Compensate("refund", func(context.Context, int) error {
				refundCount++
				return nil
			}))
		return "", errors.Join(err, errors.New("out of stock"))
	}
	task := functionstest.Start(t, handleOrder, "order", functionstest.MaxAttempts(1))
	_, err := task.Result()
	require.EqualError(t, err, "task 1 is dead: out of stock")
	assert.Equal(t, 1, refundCount)
}
