package functions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rondo/rondo/functions/internal/tracing"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
	"github.com/rondo/rondo/streams/invocation/scope"
)

// The errors that indicate whether a failed call will be retried. Any other error from [Scene.Call] is a permanent
// failure.
var (
	// ErrHandedOver indicates that the failed call is on disk as a task, which a worker will retry. The returned error is
	// a [*HandedOver].
	ErrHandedOver = errors.New("scheduled for retry")
	// ErrNotHandedOver indicates that reporting the failed call failed too, so a retry is not guaranteed. The returned
	// error also wraps the handler's error and the report's error, such as [ErrUnavailable].
	ErrNotHandedOver = errors.New("not scheduled for retry")
)

// HandedOver is the error of a call that failed in this process and was stored as a task for a worker to retry.
type HandedOver struct {
	// TaskID identifies the task; pass it to [Scene.Task]. Duplicate is true if the task already existed.
	TaskID    string
	Duplicate bool
	// Err is the error of the last in-process attempt.
	Err error
}

func (e *HandedOver) Error() string {
	return fmt.Sprintf("%v (%v as task %s)", e.Err, ErrHandedOver, e.TaskID)
}

// Unwrap returns [ErrHandedOver] and the handler's error.
func (e *HandedOver) Unwrap() []error { return []error{ErrHandedOver, e.Err} }

// reportGracePeriod is how long a report may continue after the caller's context is done. The end of that context is
// often the cause of the failure that is being reported.
const reportGracePeriod = 5 * time.Second

// Call runs the handler and retries it according to the scene's [Strategy]. options apply to the task that is reported
// after a failure. c may be nil if the strategy is [Local]. The error is:
//
//   - nil if an attempt succeeded;
//   - [ErrHandedOver] if the call failed and a worker will retry it;
//   - [ErrNotHandedOver] if the call failed and could not be reported;
//   - [ErrInvalid] if the strategy or the local retry policy is invalid;
//   - otherwise the handler's error, and the call is not retried.
//
// Inside another scene's handler, or a request that [retry.Middleware] has marked, the handler runs only once, because
// the outer call retries. To disable this, see [Independent].
func (s *Scene[In, Out]) Call(ctx context.Context, c *Client, in In, options ...SubmitOption) (out Out, err error) {
	tracer := tracing.FromContext(ctx, "")
	if c != nil {
		tracer = c.tracer
	}
	ctx, span := tracer.Start(ctx, tracing.Call, s.Name())
	defer func() { span.End(err) }()
	if retry.Marked(ctx) && !s.isIndependent {
		return s.runHandlerOnce(ctx, in)
	}
	policy := s.localPolicy
	attemptCount, contextEnded := 0, false
	policy.Judge = func(err error) (bool, *time.Duration) { return s.classifyError(err, contextEnded) }
	if s.strategy == Remote {
		policy.Attempts = 1
	}
	if err := cmp.Or(policy.Validate(), model.ValidateChoice(string(s.strategy), strategyNames)); err != nil {
		return out, model.Invalid.Errorf("scene %q: %v", s.Name(), err)
	}
	err = retry.Do(ctx, policy, func(ctx context.Context) (err error) {
		ctx, attemptSpan := tracer.Start(ctx, tracing.Attempt, s.Name())
		defer func() { attemptSpan.End(err) }()
		attemptCount++
		attemptSpan.SetAttemptNumber(attemptCount)
		out, err = s.handler(ctx, in)
		contextEnded = ctx.Err() != nil
		return maskNestedOutcome(err)
	})
	if err == nil || s.strategy == Local {
		return out, err
	}
	if isRetryable, delay := s.classifyError(err, contextEnded); isRetryable {
		err = s.reportFailure(ctx, c, in, err, append(slices.Clip(options), withFailure(err, delay)))
	}
	return out, err
}

// runHandlerOnce runs one attempt of the handler, and marks an error that is not retryable as [Permanent].
func (s *Scene[In, Out]) runHandlerOnce(ctx context.Context, in In) (Out, error) {
	out, err := s.handler(ctx, in)
	if err != nil {
		if isRetryable, _ := s.classifyError(err, ctx.Err() != nil); !isRetryable {
			err = Permanent(err)
		}
	}
	return out, err
}

// nestedSceneError is the error of a nested [Independent] scene as the outer scene returns it. It has the same message,
// but matches neither [ErrHandedOver] nor [ErrNotHandedOver].
type nestedSceneError struct {
	message string
	cause   error
}

func (e *nestedSceneError) Error() string { return e.message }
func (e *nestedSceneError) Unwrap() error { return e.cause }

// maskNestedOutcome hides [ErrHandedOver] and [ErrNotHandedOver] in a handler's error. They describe a nested scene's
// call, and the caller would mistake them for the outcome of the outer call.
func maskNestedOutcome(err error) error {
	if handedOver, ok := errors.AsType[*HandedOver](err); ok {
		return &nestedSceneError{err.Error(), handedOver.Err}
	}
	if errors.Is(err, ErrNotHandedOver) {
		return &nestedSceneError{message: err.Error()}
	}
	return err
}

// classifyError reports whether a handler's error is retryable, and returns the delay that the error specifies, or nil.
// If contextEnded is true, retryOn is ignored: the error then results from the end of the attempt's context and does
// not describe the call itself.
func (c *sceneConfig) classifyError(err error, contextEnded bool) (isRetryable bool, delay *time.Duration) {
	outcome, delay := scope.ClassifyError(err)
	matches := func(predicate func(error) bool) bool { return predicate(err) }
	isIncluded := c.retryOn == nil || contextEnded || delay != nil || slices.ContainsFunc(c.retryOn, matches)
	return outcome != model.OutcomePermanent && isIncluded && !slices.ContainsFunc(c.neverRetryOn, matches), delay
}

// withFailure returns an option that attaches err to a report, which delays the task's first attempt by the backoff, or
// by delay if that is not nil.
func withFailure(err error, delay *time.Duration) SubmitOption {
	return submitOption(func(o *model.SubmitOptions) {
		o.Failure = cmp.Or(model.SanitizeText(fmt.Sprint(err)), "failed")
		if delay != nil && o.RunAt == 0 {
			o.Delay = max(o.Delay, min(*delay, model.MaxDelay))
		}
	})
}

func (s *Scene[In, Out]) reportFailure(
	ctx context.Context, c *Client, in In, failure error, options []SubmitOption,
) error {
	if c == nil {
		return fmt.Errorf("%w (%w: the client is nil)", failure, ErrNotHandedOver)
	}
	reportCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(reportGracePeriod, cancel) })()
	task, err := s.Report(reportCtx, c, in, options...)
	if err != nil {
		return fmt.Errorf("%w (%w: %w)", failure, ErrNotHandedOver, err)
	}
	return &HandedOver{TaskID: task.ID, Duplicate: task.Duplicate, Err: failure}
}
