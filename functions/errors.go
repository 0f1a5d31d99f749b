package functions

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/invocation"
	"github.com/rondo/rondo/streams/invocation/scope"
)

// The error classes that the SDK returns. Test for them with [errors.Is].
var (
	// ErrInvalid indicates an invalid name, payload or option.
	ErrInvalid error = model.Invalid
	// ErrTooLarge indicates that an input exceeds a size limit.
	ErrTooLarge error = model.TooLarge
	// ErrNotFound indicates that a task, job, batch or group does not exist.
	ErrNotFound error = model.NotFound
	// ErrConflict indicates that the state of a task or batch does not allow the request, or that the group of a submit is
	// disabled.
	ErrConflict error = model.Conflict
	// ErrUnauthorized indicates a missing or invalid token.
	ErrUnauthorized error = model.Unauthorized
	// ErrForbidden indicates that the token belongs to another group, or that its roles do not allow the request.
	ErrForbidden error = model.Forbidden
	// ErrOverloaded indicates that a trigger exceeds a limit. Nothing was stored, so it is safe to retry later.
	ErrOverloaded error = model.Overloaded
	// ErrNoSpace indicates that the node rejected a submit because the ledger's disk is nearly full.
	ErrNoSpace error = model.NoSpace
	// ErrUnavailable indicates that the node did not respond before the timeout (see [Patience]). The error message states
	// whether the request may have been applied.
	ErrUnavailable error = model.Unavailable
)

// ErrNoResult is returned when reading the result of a task that succeeded without one. See [OmitResult].
var ErrNoResult = errors.New("succeeded without a result")

// The causes for which a handler's context is cancelled. Read the cause with [context.Cause].
var (
	// ErrTimedOut indicates that the attempt exceeded the function's [Timeout]. The attempt fails regardless of what the
	// handler returns.
	ErrTimedOut = errors.New("the attempt timed out")
	// ErrSuperseded indicates that the task was cancelled or reassigned to another worker. The handler's result is
	// ignored.
	ErrSuperseded = errors.New("the task was cancelled or reassigned to another worker")
	// ErrLeaseLost indicates that the worker could not renew the attempt's [Lease], so the node may reassign the task to
	// another worker.
	ErrLeaseLost = errors.New("the worker could not reach the node before the attempt's lease expired")
	// ErrShutdown indicates that the worker is stopping. If the handler then returns an error, the task is requeued and
	// the attempt does not count towards [MaxAttempts].
	ErrShutdown = errors.New("the worker is shutting down")
)

// TaskError is the error that [Task.Wait] returns for a task that is dead, cancelled or expired.
type TaskError struct {
	ID    string
	State State
	// Message is the error of the last attempt, or empty if there is none.
	Message string
}

func (e *TaskError) Error() string {
	if e.Message == "" {
		return fmt.Sprintf("task %s is %s", e.ID, e.State)
	}
	return fmt.Sprintf("task %s is %s: %s", e.ID, e.State, e.Message)
}

// SubmitError is the error of a bulk submit in which some inputs failed. Failed maps the index of each such input to
// its error. Every other input has a task.
type SubmitError struct {
	Failed map[int]error
}

func (e *SubmitError) Error() string {
	firstIndex := -1
	for i := range e.Failed {
		if firstIndex < 0 || i < firstIndex {
			firstIndex = i
		}
	}
	return fmt.Sprintf("%d of the inputs failed; the first, at index %d: %v",
		len(e.Failed), firstIndex, e.Failed[firstIndex])
}

// Unwrap returns the errors in Failed, in no particular order.
func (e *SubmitError) Unwrap() (errs []error) {
	for _, err := range e.Failed {
		errs = append(errs, err)
	}
	return errs
}

// Permanent marks a handler's error as not retryable: the task becomes dead immediately, regardless of [MaxAttempts].
// It returns nil if err is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &scope.OutcomeError{Outcome: model.OutcomePermanent, Err: err}
}

// RetryAfter wraps a handler's error so that the next attempt is due after delay instead of the [Backoff]. The attempt
// counts towards [MaxAttempts]. It returns nil if err is nil.
func RetryAfter(delay time.Duration, err error) error {
	if err == nil {
		return nil
	}
	return &scope.OutcomeError{Outcome: model.OutcomeFailed, Delay: &delay, Err: err}
}

// Snooze returns an error that a handler returns to have its task run again after delay. The attempt does not count
// towards [MaxAttempts], so a task can snooze indefinitely.
func Snooze(delay time.Duration) error {
	err := fmt.Errorf("%w for %s", errSnoozed, delay)
	return &scope.OutcomeError{Outcome: model.OutcomeSnoozed, Delay: &delay, Err: err}
}

// errSnoozed marks the errors of Snooze, which are not stored as the attempt's error.
var errSnoozed = errors.New("snoozed")

// Throttled marks a handler's error as backpressure, such as an HTTP 429 response. It acts like [Snooze], but stores
// err with the attempt. If delay is not positive, the delay doubles with each attempt, from 1 s to 1 min. It returns
// nil if err is nil.
func Throttled(ctx context.Context, delay time.Duration, err error) error {
	if err == nil {
		return nil
	}
	return invocation.NewThrottledError(TaskInfo(ctx).Attempt, delay, err)
}

// Interrupted marks a handler's error as caused by the worker's shutdown. Use it if the handler detects the shutdown
// before its context is cancelled. The task is requeued immediately, and the attempt does not count towards
// [MaxAttempts]. It returns nil if err is nil.
func Interrupted(err error) error {
	if err == nil {
		return nil
	}
	return &scope.OutcomeError{Outcome: model.OutcomeInterrupted, Err: err}
}

// OmitResult returns an error that a handler returns to succeed without a result. Reading the result then returns
// [ErrNoResult] with the text of reason. It returns nil if reason is nil.
func OmitResult(reason error) error {
	if reason == nil {
		return nil
	}
	return &scope.OutcomeError{Outcome: model.OutcomeSucceeded, Err: reason}
}

// abandonedCallError is the error of a call that stopped waiting for the node's reply. reason describes the state of
// the request, and cause why the wait ended. It matches both [ErrUnavailable] and cause.
type abandonedCallError struct {
	reason, cause error
}

func (e *abandonedCallError) Error() string { return e.reason.Error() + " (" + e.cause.Error() + ")" }

func (e *abandonedCallError) Unwrap() []error { return []error{model.Unavailable, e.cause} }
