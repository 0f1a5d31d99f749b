package functionstest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/internal/durable"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/invocation/scope"
)

// taskRunner makes the state transitions of a [Task], as a node and a worker would.
type taskRunner struct {
	t             testing.TB
	handler       func(context.Context) error
	childHandlers map[string]functions.Handler
	maxAttempts   int
	journal       *memoryJournal
	// attempt is the one that runs next.
	attempt *Attempt

	state functions.State
	// wakeAt is when a waiting task is resumed, or 0.
	wakeAt       model.Time
	failureCount int
	errorText    string
	// endState is the state in which the task ends after its compensations. It is empty until they begin.
	endState functions.State
}

func newTaskRunner(t testing.TB, handler func(context.Context) error) *taskRunner {
	attempt := NewAttempt(t, functions.Info{})
	return &taskRunner{
		t: t, handler: handler, childHandlers: map[string]functions.Handler{}, attempt: attempt,
		maxAttempts: *new(model.Function).EffectiveSettings().MaxAttempts, journal: attempt.steps.journal,
		state: functions.Waiting,
	}
}

func (r *taskRunner) checkLive() error {
	if r.state != functions.Waiting {
		return fmt.Errorf("the task has already ended as %s", r.state)
	}
	return nil
}

// runUntilBlocked runs attempts and children until the task waits for a time or a signal, or has ended.
func (r *taskRunner) runUntilBlocked() {
	r.t.Helper()
	for r.state == functions.Waiting {
		mustContinue := r.runAttempt()
		if hasRunChild := r.runChildren(); !mustContinue && !hasRunChild {
			return
		}
	}
}

// runAttempt reports whether the next attempt is due at once.
func (r *taskRunner) runAttempt() (mustContinue bool) {
	a := r.attempt
	a.info.LastAttempt, a.steps.isCompensating = r.failureCount+1 >= r.maxAttempts, r.endState != ""
	execution, ctx := a.steps.getExecution(), a.Context()
	var err error
	durable.CallHandler(func() {
		if a.steps.isCompensating {
			execution.Compensate(ctx, func() error { return r.callHandler(ctx) })
			err = execution.GetCompensationOutcome()
		} else {
			err = r.callHandler(ctx)
		}
		execution.Finish(err)
	})
	condition, _ := execution.Close()
	hasCrashed := a.steps.hasCrashed()
	a.steps.cancel(nil)
	r.attempt, r.wakeAt = a.createNext(), 0
	r.attempt.steps.idleTimeout = max(a.steps.idleTimeout, time.Duration(a.steps.requestedIdleTimeout.Load()))

	switch outcome, delay := scope.ClassifyError(err); {
	case hasCrashed, outcome == model.OutcomeInterrupted, r.attempt.steps.idleTimeout > a.steps.idleTimeout:
		return true
	case condition != nil:
		r.wakeAt = model.Time(condition.WakeAt)
	case outcome == model.OutcomeSnoozed:
		r.journal.appendEntry(
			&model.JournalEntry{Kind: model.EntryAttemptFailed, Attempt: a.info.Attempt, Error: err.Error()},
		)
		r.wakeAt = r.journal.getTime().Add(*delay)
	case outcome == model.OutcomeSucceeded:
		r.state = functions.Succeeded
	case outcome == model.OutcomeCompensated:
		r.state = r.endState
	default:
		r.recordFailure(a.info, err.Error(), outcome == model.OutcomePermanent)
		return true
	}
	return false
}

func (r *taskRunner) callHandler(ctx context.Context) (err error) {
	defer scope.RecoverPanic(&err)
	return r.handler(ctx)
}

func (r *taskRunner) recordFailure(info functions.Info, errorText string, isPermanent bool) {
	if r.failureCount++; r.endState == "" {
		r.journal.appendEntry(&model.JournalEntry{Kind: model.EntryAttemptFailed, Attempt: info.Attempt, Error: errorText})
	}
	if isPermanent || info.LastAttempt {
		r.endOrCompensate(functions.Dead, errorText)
	}
}

func (r *taskRunner) endOrCompensate(state functions.State, errorText string) {
	if r.errorText, r.failureCount = errorText, 0; r.journal.hasCompensations && r.endState == "" {
		r.endState = state
	} else {
		r.state = state
	}
}

// runChildren ends each open child, and reports whether there was one.
func (r *taskRunner) runChildren() bool {
	r.t.Helper()
	children := r.journal.takeOpenChildren()
	for _, child := range children {
		handler := r.childHandlers[child.function]
		if handler == nil {
			r.t.Fatalf("the task has started a child of function %q: pass a FakeChild for it to Start", child.function)
		}
		info := functions.Info{TaskID: child.id.String(), Function: child.function}
		result, err := handler(NewAttempt(r.t, info).Context(), child.payload)
		entry := &model.JournalEntry{Kind: model.EntryChildEnded, Child: child.id, State: model.Succeeded, Result: result}
		if err != nil {
			entry.State, entry.Error = model.Dead, err.Error()
		}
		r.journal.appendEntry(entry)
	}
	return len(children) > 0
}
