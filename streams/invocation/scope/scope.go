// Package scope defines the values that a handler's context and errors carry. The SDK's worker and package
// functionstest implement [Attempt]. It is not a public API.
package scope

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// Attempt is the interface through which a handler accesses its running attempt.
type Attempt interface {
	// GetAssignment returns the task's function name and the assignment that started the attempt.
	GetAssignment() (function string, assignment *wire.TaskAssignment)
	AppendLog(at time.Time, level int, text string)
	SetProgress(percent int, note string)
	// SaveCheckpoint stores state and returns after it is durable.
	SaveCheckpoint(ctx context.Context, state []byte) error
	EmitChild(ctx context.Context, function string, payload []byte) error
	// ListResults iterates over the results of the tasks of function in the attempt's batch.
	ListResults(ctx context.Context, function string) iter.Seq2[[]byte, error]
}

type attemptKey struct{}

// NewContext returns a child of ctx that carries attempt.
func NewContext(ctx context.Context, attempt Attempt) context.Context {
	return context.WithValue(ctx, attemptKey{}, attempt)
}

// FromContext returns the attempt in ctx, or nil if ctx is not a handler's context.
func FromContext(ctx context.Context) Attempt {
	attempt, _ := ctx.Value(attemptKey{}).(Attempt)
	return attempt
}

// OutcomeError wraps a handler's error with the attempt's outcome. Delay, if not nil, replaces the backoff before the
// next attempt.
type OutcomeError struct {
	Outcome model.Outcome
	Delay   *time.Duration
	Err     error
}

func (outcomeErr *OutcomeError) Error() string { return outcomeErr.Err.Error() }

func (outcomeErr *OutcomeError) Unwrap() error { return outcomeErr.Err }

// ClassifyError returns the outcome and the optional retry delay for a handler's error. A nil error is a success, and
// an error without an [OutcomeError] is an ordinary failure.
func ClassifyError(err error) (outcome model.Outcome, delay *time.Duration) {
	if err == nil {
		return model.OutcomeSucceeded, nil
	}
	// errors.AsType can panic when it calls Unwrap on a typed nil pointer.
	defer func() {
		if recover() != nil {
			outcome = model.OutcomeFailed
		}
	}()
	if outcomeErr, ok := errors.AsType[*OutcomeError](err); ok {
		return outcomeErr.Outcome, outcomeErr.Delay
	}
	return model.OutcomeFailed, nil
}

// RecoverPanic must be deferred. It replaces *err by an error that has the value and the stack trace of a panic.
func RecoverPanic(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("panic: %.1000s\n\n%s", fmt.Sprint(r), debug.Stack())
	}
}
