package functions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rondo/rondo/functions/internal/durable"
	"github.com/rondo/rondo/functions/internal/tracing"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
	"github.com/rondo/rondo/streams/invocation/scope"
	"github.com/rondo/rondo/streams/wire"
)

type attemptPhase uint8

const (
	phaseQueued attemptPhase = iota
	phaseRunning
	phaseFinished
)

// attempt is the worker's state for one assigned task. Worker.mu guards its mutable fields.
type attempt struct {
	worker     *Worker
	claim      *claim
	assignment *wire.TaskAssignment
	phase      attemptPhase

	// start sets startedAt, ctx and cancel.
	startedAt time.Time
	ctx       context.Context
	cancel    context.CancelCauseFunc
	// cancellationSeenAt is the time at which checkAttempts first observed that ctx was done. It starts the grace period.
	cancellationSeenAt time.Time

	logLineCount, logByteCount int
	// logTail is nil until the log exceeds model.MaxLogLines or model.MaxLogBytes.
	logTail *logTail
	// pendingProgress is the progress update that is still in the outbox and can be overwritten, or nil.
	pendingProgress *wire.AttemptUpdate
	// children is nil until the first Emit call.
	children *childBuffer
	// journal is nil until the first step. noticedJournalLength is that of the last [wire.JournalNotice].
	journal              atomic.Pointer[attemptJournal]
	noticedJournalLength int
	// span is nil if tracing is disabled, and after buildResult has ended it.
	span atomic.Pointer[tracing.Span]
}

func (a *attempt) start(ctx context.Context, now time.Time) {
	a.phase, a.startedAt = phaseRunning, now
	if a.claim.timeout > 0 {
		ctx = a.claim.deadlines.withDeadline(ctx, now.Add(a.claim.timeout))
	}
	if a.assignment.IsReport {
		ctx = retry.Mark(ctx)
	}
	if a.assignment.TraceContext != "" {
		ctx = tracing.WithRemoteParent(ctx, a.assignment.TraceContext)
	}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
}

// callHandler runs handler, and waits for the steps that it has left running.
func (a *attempt) callHandler(handler Handler) (result []byte, err error) {
	ctx, span := a.worker.client.tracer.StartProcess(a.ctx, a.worker.id, a.claim.function, a.assignment)
	if span != nil {
		a.span.Store(span)
	}
	durable.CallHandler(func() {
		result, err = handler(scope.NewContext(ctx, a), a.assignment.Payload)
		if j := a.journal.Load(); j != nil {
			err = cmp.Or(j.execution.GetCompensationOutcome(), err) // middleware cannot change this outcome
			j.execution.Finish(err)
		}
	})
	return result, err
}

// withCompensations wraps handler so that a compensating attempt runs the compensations inside all middleware.
func withCompensations(handler Handler) Handler {
	return func(ctx context.Context, payload []byte) ([]byte, error) {
		a, ok := scope.FromContext(ctx).(*attempt)
		if !ok || !a.assignment.IsCompensating {
			return handler(ctx, payload)
		}
		a.GetExecution().Compensate(ctx, func() error {
			_, err := handler(ctx, payload)
			return err
		})
		return nil, ErrCompensating
	}
}

// buildResult cancels the attempt's context and returns the attempt's result, based on the handler's return values and
// on the cause of any earlier cancellation.
func (a *attempt) buildResult(result []byte, err error) *wire.AttemptResult {
	resumeConditions := a.closeJournal(err)
	cause := context.Cause(a.ctx)
	if a.cancel(nil); errors.Is(cause, durable.ErrHandlerReturned) {
		cause = nil
	}
	if err == nil {
		err = Permanent(model.ValidateSize("result", len(result), a.worker.client.MaxPayload()))
	}
	outcome, delay := scope.ClassifyError(err)
	switch {
	case resumeConditions != nil:
		outcome, delay, result, err = model.OutcomeWaiting, nil, nil, nil
	case errors.Is(cause, ErrTimedOut):
		outcome, delay, err = model.OutcomeTimedOut, nil, fmt.Errorf("timed out after %s", a.claim.timeout)
	case outcome != model.OutcomeSucceeded && cause != nil:
		outcome, delay, err = model.OutcomeInterrupted, nil, cause
	case outcome == model.OutcomePermanent && isUndecodable(err):
		outcome = model.OutcomeUndecodable
	}
	a.span.Swap(nil).EndWithOutcome(outcome, err)
	attemptResult := &wire.AttemptResult{
		Outcome:             wire.Outcome(outcome),
		RetryDelayMicros:    wire.ToOptionalMicros(delay),
		ResumeConditions:    resumeConditions,
		QueueDurationMicros: wire.ToMicros(a.startedAt.Sub(a.claim.receivedAt)),
		RunDurationMicros:   wire.ToMicros(time.Since(a.startedAt)),
	}
	if err == nil {
		attemptResult.Result = result
	} else if outcome != model.OutcomeSnoozed || !errors.Is(err, errSnoozed) {
		attemptResult.Error = model.SanitizeText(fmt.Sprint(err)) // unlike err.Error, Sprint handles a typed nil pointer
	}
	return attemptResult
}

// GetAssignment implements [scope.Attempt].
func (a *attempt) GetAssignment() (string, *wire.TaskAssignment) {
	return a.claim.function, a.assignment
}

// SetProgress implements [scope.Attempt].
func (a *attempt) SetProgress(percent int, note string) {
	w := a.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	if a.phase != phaseRunning {
		return
	}
	if a.pendingProgress == nil {
		a.pendingProgress = new(wire.AttemptUpdate)
		w.enqueueUpdate(a, a.pendingProgress, nil)
	}
	a.pendingProgress.Progress = &wire.Progress{Percent: int32(percent), Note: note}
}

// SaveCheckpoint implements [scope.Attempt].
func (a *attempt) SaveCheckpoint(ctx context.Context, state []byte) error {
	if err := model.ValidateJSON("checkpoint", state, a.worker.client.MaxPayload()); err != nil {
		return err
	}
	return a.storeUpdates(ctx, &wire.AttemptUpdate{Checkpoint: state})
}

// storeUpdates sends at least one update to the node, and returns once all are on disk. It waits for up to one more
// second after ctx is done, because handlers typically save their state in response to a timeout or a shutdown.
func (a *attempt) storeUpdates(ctx context.Context, updates ...*wire.AttemptUpdate) error {
	w, storedCh := a.worker, make(chan error, 1)
	w.mu.Lock()
	if a.phase == phaseRunning {
		for _, update := range updates[:len(updates)-1] {
			w.enqueueUpdate(a, update, nil)
		}
		w.enqueueUpdate(a, updates[len(updates)-1], storedCh)
		sendWakeup(w.wakeCh)
	} else {
		storedCh <- ErrSuperseded
	}
	w.mu.Unlock()
	select {
	case err := <-storedCh:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-storedCh:
		return err
	case <-time.After(time.Second):
		return context.Cause(ctx)
	}
}
