package functions

import (
	"errors"

	"github.com/rondo/rondo/functions/internal/durable"
	"github.com/rondo/rondo/internal/journal"
)

// The errors with which a step ends its handler early. The handler must return them. It need not test for them: the
// worker ignores what it returns, and no further step starts.
var (
	// ErrWaiting indicates that the task now waits without a worker. The handler is called again when the wait is over.
	// It is also the cause for which the handler's context is cancelled.
	ErrWaiting = durable.ErrWaiting
	// ErrCompensating indicates that the task has failed or was cancelled, and that the handler was called only to find
	// its compensations. See [Compensate].
	ErrCompensating = durable.ErrCompensating
)

// ErrSignalTimeout matches the [*StepError] of a [WaitForSignal] whose timeout has expired.
var ErrSignalTimeout = errors.New("the signal did not arrive before the timeout")

// StepError is the recorded failure of a step.
//
// With [errors.Is], it matches [ErrSignalTimeout], or the sentinel errors that the step's function returned. Those are
// stored and compared as texts, so the answer is the same in every attempt. [errors.As] finds a child's [*TaskError].
// It finds the function's own error only in the attempt in which the step has failed, so a handler that continues after
// a failure must not depend on it.
type StepError struct {
	Step, Message string

	recorded journal.Step
	cause    error
}

func (e *StepError) Error() string { return journal.FormatStepTitle(e.Step) + ": " + e.Message }

// Is implements [errors.Is].
func (e *StepError) Is(target error) bool {
	return e.recorded.Kind == journal.SignalStep && target == ErrSignalTimeout ||
		durable.IsInErrorChain(&e.recorded, target)
}

// As implements [errors.As].
func (e *StepError) As(target any) bool { return e.cause != nil && errors.As(e.cause, target) }

// convertStepFailure returns any error other than the failure of a step unchanged.
func convertStepFailure(err error) error {
	failure, ok := err.(*durable.FailureError) //nolint:errorlint // a step's own error may wrap that of another task
	if !ok {
		return err
	}
	step := failure.Step
	stepErr := &StepError{Step: step.Name, Message: step.Error, recorded: step, cause: failure.Cause}
	if step.Kind == journal.ChildStep {
		stepErr.cause = &TaskError{ID: step.Child.String(), State: State(step.ChildState.String()), Message: step.Error}
		stepErr.Message = stepErr.cause.Error()
	}
	if step.IsFinal {
		return Permanent(stepErr)
	}
	return stepErr
}
