package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
)

var (
	durableFunction = functions.Define[input, output]("durable", buildSettings()...)
	// invokedFunction runs the child of each task of durableFunction.
	invokedFunction = functions.Define[input, output]("invoked", buildSettings()...)
)

// The steps of durableFunction, in order, and then its compensations.
const (
	reserveStep, approvalSignal, shipStep, pauseStep, chargeStep = "reserve", "approval", "ship", "pause", "charge"
	refundStep, releaseStep                                      = "refund", "release"

	// signalsPerTask is the number of signals that each task of durableFunction receives and waits for.
	signalsPerTask = 2
	pauseDuration  = 50 * time.Millisecond
)

// setDurableOptions gives s a unique idempotent id, and makes a quarter of the tasks fail after their last step.
func setDurableOptions(_ *client, s *submission) {
	if s.idempotentID = fmt.Sprint("durable-", rand.Uint64()); rand.IntN(4) == 0 {
		s.FailedAttempts = failAlways
	}
}

// formatSignalPayload returns the value of the signal with index for the task with in.
func formatSignalPayload(in input, index int) string { return fmt.Sprint(in.Nonce, "/", index) }

// submitAndSignal is submitViaSDK, followed by the signals of each task. The first is addressed by the task's id and
// usually precedes its wait. The second is addressed by its idempotent id and usually resumes it.
func submitAndSignal(ctx context.Context, c *client, submissions []*submission) ([]api.Receipt, error) {
	receipts, err := submitViaSDK(ctx, c, submissions)
	for i := 0; i < len(receipts) && err == nil; i++ {
		payload := formatSignalPayload(submissions[i].input, 0)
		err = durableFunction.Task(c.sdk, receipts[i].ID).Signal(ctx, approvalSignal, payload)
	}
	sleepContext(ctx, rand.N(100*time.Millisecond))
	for i := 0; i < len(receipts) && err == nil; i++ {
		s := submissions[i]
		_, err = durableFunction.Signal(ctx, c.sdk, s.idempotentID, approvalSignal, formatSignalPayload(s.input, 1))
	}
	return receipts, err
}

// handleDurableTask uses each kind of step. It fails the attempt if a signal or the child belongs to another task.
func (h handler) handleDurableTask(ctx context.Context, in input) (output, error) {
	childInput := input{Serial: in.Serial, Nonce: in.Nonce}
	out, err := h.handleTask(ctx, childInput)
	if err == nil {
		err = h.runStep(ctx, reserveStep, releaseStep)
	}
	for index := 0; index < signalsPerTask && err == nil; index++ {
		var payload string
		payload, err = functions.WaitForSignal[string](ctx, approvalSignal, 0)
		if err == nil && payload != formatSignalPayload(in, index) {
			err = fmt.Errorf("the signal with index %d has the payload %q", index, payload)
		}
	}
	if err != nil {
		return out, err
	}
	if childOutput, err := invokedFunction.Invoke(ctx, shipStep, childInput); err != nil {
		return out, err
	} else if childOutput.Nonce != in.Nonce {
		return out, fmt.Errorf("the child has returned %+v", childOutput)
	}
	if err = functions.Sleep(ctx, pauseStep, pauseDuration); err == nil {
		err = h.runStep(ctx, chargeStep, refundStep)
	}
	if err == nil && in.FailedAttempts == failAlways {
		err = functions.Permanent(errors.New("intentional failure requested by the input"))
	}
	out.EndedAt = wallclock.Now()
	return out, err
}

// runStep runs the step name, whose result is its start time, and records the result that the handler receives.
func (h handler) runStep(ctx context.Context, name, compensationName string) error {
	startedAt, err := functions.RunStep(ctx, name, func(ctx context.Context) (int64, error) {
		now := wallclock.Now()
		defer time.Sleep(rand.N(200 * time.Millisecond)) // so that faults also occur during steps
		return int64(now), h.recordStepEvent(ctx, stepEvent{Name: name, StartedAt: now})
	}, functions.Compensate(compensationName, func(ctx context.Context, _ int64) error {
		return h.recordStepEvent(ctx, stepEvent{Name: compensationName, StartedAt: wallclock.Now()})
	}))
	if err != nil {
		return err
	}
	return h.recordStepEvent(ctx, stepEvent{Name: name, StartedAt: model.Time(startedAt), IsReturn: true})
}

func (h handler) recordStepEvent(ctx context.Context, event stepEvent) error {
	info := functions.TaskInfo(ctx)
	id, err := model.ParseTaskID(info.TaskID)
	event.Attempt = info.Attempt
	return errors.Join(err, h.journal.appendEntry(journalEntry{Task: id, Step: &event}))
}
