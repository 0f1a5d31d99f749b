package functions_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/retry"
)

func TestWaitReturnsErrNoResultForOmittedResult(t *testing.T) {
	t.Parallel()
	function := functions.Define[int, int]("f", functions.MaxAttempts(1))
	client := startNodeWithWorker(t, function, func(context.Context, int) (int, error) {
		return 0, functions.OmitResult(errors.New("too large"))
	})
	task := must.For(t).Get(function.Submit(t.Context(), client, 1))
	_, err := task.Wait(newTestContext(t))
	require.ErrorIs(t, err, functions.ErrNoResult)
	assert.Regexp(t, ": too large$", err.Error())
	assert.Equal(t, functions.Succeeded, getStatus(t, task).State)
}

func TestThrottledAndInterruptedDoNotCountAsFailures(t *testing.T) {
	t.Parallel()
	function := functions.Define[int, int]("f", functions.MaxAttempts(1))
	client := startNodeWithWorker(t, function, func(ctx context.Context, _ int) (int, error) {
		switch attempt := functions.TaskInfo(ctx).Attempt; attempt {
		case 1:
			return 0, functions.Throttled(ctx, time.Millisecond, errors.New("429"))
		case 2:
			return 0, functions.Interrupted(errors.New("SIGTERM"))
		default:
			return attempt, nil
		}
	})
	assert.Equal(t, 3, submitAndWait(t, client, function, 1), "number of the successful attempt")
}

func TestRetryAfterReplacesBackoffAndSnoozeDoesNotCountAsFailure(t *testing.T) {
	t.Parallel()
	function := functions.Define[int, functions.Info]("f", functions.MaxAttempts(2), functions.Backoff(retry.Fixed(time.Hour)))
	client := startNodeWithWorker(t, function, func(ctx context.Context, _ int) (functions.Info, error) {
		switch info := functions.TaskInfo(ctx); {
		case info.Attempt == 1:
			return info, functions.RetryAfter(10*time.Millisecond, errors.New("busy"))
		case info.Attempt < 5:
			return info, functions.Snooze(time.Millisecond)
		default:
			return info, nil
		}
	})
	task := must.For(t).Get(function.Submit(t.Context(), client, 0, functions.IdempotentID("k")))
	info := waitForResult(t, task)
	assert.Equal(t, 5, info.Attempt)
	assert.True(t, info.LastAttempt)
	assert.Equal(t, task.ID, info.TaskID)
	assert.Equal(t, "k", info.IdempotentID)
}
