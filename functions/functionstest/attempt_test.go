package functionstest_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
)

// pollOrder is a handler that snoozes in its first attempt and fails permanently in its second.
func pollOrder(ctx context.Context, orderID string) error {
	pollCount, err := functions.Checkpoint[int](ctx)
	if err != nil {
		return err
	}
	logger := functions.Log(ctx).With("order", orderID).WithGroup("poll")
	logger.Debug("below level Info")
	logger.Warn("not shipped", "n", pollCount, "msg", "two words", slog.Int("attempt", functions.TaskInfo(ctx).Attempt))
	functions.Progress(ctx, 150, "waiting")
	if pollCount == 1 {
		return functions.Permanent(errors.New("poll limit reached"))
	}
	return errors.Join(functions.SaveCheckpoint(ctx, pollCount+1), functions.Snooze(time.Minute))
}

func TestAttemptRecordsProgressCheckpointAndLogs(t *testing.T) {
	first := functionstest.NewAttempt(t, functions.Info{})
	assert.Equal(t, functionstest.Verdict{Snoozed: true, Delay: time.Minute}, functionstest.Judge(pollOrder(first.Context(), "A-1")))
	percent, note := first.Progress()
	assert.Equal(t, 100, percent)
	assert.Equal(t, "waiting", note)
	assert.Equal(t, "1", string(first.Checkpoint()))

	second := first.Next()
	assert.True(t, functionstest.Judge(pollOrder(second.Context(), "A-1")).Permanent)
	assert.Equal(t, []string{`not shipped order=A-1 poll.n=1 poll.msg="two words" poll.attempt=2`}, second.Logs())
}

func TestAttemptRejectsOversizedChild(t *testing.T) {
	attempt, child := functionstest.NewAttempt(t, functions.Info{Emits: true}), functions.Define[string, int]("child")
	err := child.Emit(attempt.Context(), strings.Repeat("x", 256<<10))
	assert.ErrorIs(t, err, functions.ErrTooLarge)
	assert.True(t, functionstest.Judge(err).Permanent)
	assert.Empty(t, attempt.Children(child))
}
