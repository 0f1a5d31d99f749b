package retry

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// Policy configures the retries of [Do].
type Policy struct {
	// Attempts is the maximum number of calls, including the first.
	Attempts int
	// Budget is the time limit for all calls and delays together; 0 means no limit.
	Budget  time.Duration
	Backoff Backoff
	// Judge, if set, classifies the error of each failed call. isRetryable is false if the error must not be retried.
	// A non-nil delay replaces that of Backoff.
	Judge func(error) (isRetryable bool, delay *time.Duration)
}

// Validate returns an error for the first invalid field of p.
func (p Policy) Validate() error {
	switch {
	case p.Attempts < 1:
		return fmt.Errorf("the number of attempts is %d, but must be at least one", p.Attempts)
	case p.Budget < 0:
		return fmt.Errorf("the time budget is %s, but must not be negative", p.Budget)
	case p.Backoff.Cron != "":
		return errors.New("a cron backoff works only on a node")
	}
	return p.Backoff.Validate()
}

// Do calls operation until it succeeds or p allows no further attempt, and returns the last error. It does not start a
// delay that would end after p.Budget or the deadline of ctx.
//
// The context passed to operation is marked; see [Mark]. Do retries even if ctx is already marked: to avoid nested
// retries, the caller must check [Marked].
func Do(ctx context.Context, p Policy, operation func(context.Context) error) error {
	if err := p.Validate(); err != nil {
		return err
	}
	ctx = Mark(ctx)
	if p.Budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.Budget)
		defer cancel()
	}
	for failureCount := 1; ; failureCount++ {
		err := operation(ctx)
		if err == nil || failureCount == p.Attempts {
			return err
		}
		delay, isRetryable := p.getRetryDelay(failureCount, err)
		deadline, hasDeadline := ctx.Deadline()
		if !isRetryable || ctx.Err() != nil || hasDeadline && time.Until(deadline) <= delay {
			return err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return err
		}
	}
}

func (p Policy) getRetryDelay(failureCount int, err error) (delay time.Duration, isRetryable bool) {
	if p.Judge != nil {
		if isRetryable, customDelay := p.Judge(err); !isRetryable {
			return 0, false
		} else if customDelay != nil {
			return *customDelay, true
		}
	}
	return p.Backoff.Delay(failureCount, rand.Float64()), true
}

// Is returns a predicate that reports whether an error matches target, as defined by [errors.Is].
func Is(target error) func(error) bool { return func(err error) bool { return errors.Is(err, target) } }

// As returns a predicate that reports whether an error has the type E, as defined by [errors.As].
func As[E error]() func(error) bool {
	return func(err error) bool {
		_, hasType := errors.AsType[E](err)
		return hasType
	}
}
