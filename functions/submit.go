package functions

import (
	"cmp"
	"context"
	"time"

	"github.com/rondo/rondo/functions/internal/tracing"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// SubmitOption configures a submitted task, for example its start time or its deduplication.
type SubmitOption interface {
	applyToSubmit(*model.SubmitOptions)
	TriggerOption
	ChildOption
}

type submitOption func(*model.SubmitOptions)

func (o submitOption) applyToSubmit(options *model.SubmitOptions) { o(options) }

// Delay prevents the task from starting until d has elapsed on the node's clock. A negative d is treated as 0.
// Combining Delay with [RunAt] returns [ErrInvalid].
func Delay(d time.Duration) SubmitOption {
	return submitOption(func(o *model.SubmitOptions) { o.Delay = max(0, d) })
}

// RunAt prevents the task from starting before t. By default, a task is due immediately.
func RunAt(t time.Time) SubmitOption {
	return submitOption(func(o *model.SubmitOptions) { o.RunAt = model.FromTime(t) })
}

// ExpiresIn makes the task [Expired] if it has not started within d of the submit. By default, a task never expires.
func ExpiresIn(d time.Duration) SubmitOption {
	return submitOption(func(o *model.SubmitOptions) { o.ExpiresIn = d })
}

// ExpiresAt makes the task [Expired] if it has not started by t. By default, a task never expires.
func ExpiresAt(t time.Time) SubmitOption {
	return submitOption(func(o *model.SubmitOptions) { o.ExpiresAt = model.FromTime(t) })
}

// IdempotentID deduplicates submits. While a live task of the function has the same id, a submit creates no task and
// returns the existing one with [Task.Duplicate] set. An empty id disables deduplication.
func IdempotentID(id string) SubmitOption {
	return submitOption(func(o *model.SubmitOptions) { o.IdempotentID = id })
}

// DedupFor extends deduplication by [IdempotentID] for d after the task reaches any terminal state. By default, the ID
// is released as soon as the task is terminal. DedupFor without an IdempotentID returns [ErrInvalid].
func DedupFor(d time.Duration) SubmitOption {
	return submitOption(func(o *model.SubmitOptions) { o.DedupFor = d })
}

// BizNo sets the task's business number, such as an order number, by which operators can search for the task.
func BizNo(number string) SubmitOption {
	return submitOption(func(o *model.SubmitOptions) { o.BizNo = number })
}

// Submit creates a task and returns after it is on disk. While the node is unavailable, Submit resends the request for
// up to the [Patience] timeout, and never creates a second task. It fails immediately instead if 256 MiB of submits are
// already queued in the client.
//
// It returns [ErrInvalid] for an invalid name, input or option, [ErrTooLarge] if the input exceeds [Client.MaxPayload],
// [ErrNoSpace] if the ledger's disk is nearly full, and [ErrUnavailable] if the node did not respond.
func (f *Function[In, Out]) Submit(ctx context.Context, c *Client, in In, options ...SubmitOption) (*Task[Out], error) {
	ctx, span := c.tracer.Start(ctx, f.getSubmitOperation(), f.Name())
	tasks, failed := f.submitInputs(ctx, c, 1, nil, func(int) (In, []SubmitOption) { return in, options })
	endTaskSpan(span, tasks[0], failed[0])
	return tasks[0], failed[0]
}

// SubmitMany creates one task for each of inputs, in order and with the same options. It is the fastest way to submit.
// To set an [IdempotentID] for each input, use [Function.SubmitEach].
//
// A rejected input does not affect the others: its element in the returned slice is nil, and the error is a
// [*SubmitError].
func (f *Function[In, Out]) SubmitMany(
	ctx context.Context, c *Client, inputs []In, options ...SubmitOption,
) ([]*Task[Out], error) {
	if len(inputs) > 1 && mergeSubmitOptions(options).IdempotentID != "" {
		return make([]*Task[Out], len(inputs)),
			model.Invalid.Errorf("one IdempotentID would make all inputs but the first duplicates: use SubmitEach")
	}
	getInput := func(i int) (In, []SubmitOption) { return inputs[i], options }
	return f.submitBulk(ctx, c, len(inputs), getInput)
}

// SubmitEach is like [Function.SubmitMany], but calls options for each input to get the options of its task.
func (f *Function[In, Out]) SubmitEach(
	ctx context.Context, c *Client, inputs []In, options func(In) []SubmitOption,
) ([]*Task[Out], error) {
	getInput := func(i int) (In, []SubmitOption) { return inputs[i], options(inputs[i]) }
	return f.submitBulk(ctx, c, len(inputs), getInput)
}

func (f *Function[In, Out]) submitBulk(
	ctx context.Context, c *Client, count int, getInput func(int) (In, []SubmitOption),
) ([]*Task[Out], error) {
	var spans *bulkSubmitSpans
	if c.tracer.IsEnabled() {
		spans = &bulkSubmitSpans{tracer: c.tracer, operation: f.getSubmitOperation(), function: f.Name()}
	}
	tasks, failed := f.submitInputs(ctx, c, count, spans, getInput)
	if len(failed) > 0 {
		return tasks, &SubmitError{Failed: failed}
	}
	return tasks, nil
}

// submitInputs submits count inputs, split into calls that each fit in one frame. For every index, either tasks or
// failed has an entry. spans may be nil.
func (f *Function[In, Out]) submitInputs(
	ctx context.Context, c *Client, count int, spans *bulkSubmitSpans, getInput func(int) (In, []SubmitOption),
) (tasks []*Task[Out], failed map[int]error) {
	tasks = make([]*Task[Out], count)
	recordFailure := func(i int, err error) {
		if failed == nil {
			failed = map[int]error{}
		}
		failed[i] = err
	}
	// abortErr, if not nil, is the error for all inputs from nextIndex on.
	abortErr := model.ValidateName("function", f.Name())
	nextIndex, traceContext := 0, tracing.EncodeContext(ctx)
	for nextIndex < count && abortErr == nil {
		call := &submitCall{function: f.Name()}
		var indexes []int
		for ; nextIndex < count && !call.isFull(); nextIndex++ {
			in, options := getInput(nextIndex)
			if s, err := buildSubmission(in, options, f.isScene, c.MaxPayload()); err != nil {
				recordFailure(nextIndex, err)
			} else {
				s.TraceContext = traceContext
				call.submissions, indexes = append(call.submissions, s), append(indexes, nextIndex)
				call.byteCount += s.EstimateSize()
			}
		}
		if len(indexes) == 0 {
			break
		}
		spans.startCall(ctx, call)
		err := c.submitter.submitAndWait(ctx, call, c.requestTimeout)
		if spans.endCall(call, err); err != nil {
			for _, i := range indexes {
				recordFailure(i, err)
			}
			abortErr = &abandonedCallError{reason: errNotSubmitted, cause: cmp.Or(ctx.Err(), error(model.Unavailable))}
			break
		}
		warning := call.frame.reply.Warnings[f.Name()]
		if warning != "" {
			c.logWarningOnce(f.Name(), warning)
		}
		for n, i := range indexes {
			if receipt, err := call.getReceipt(n); err != nil {
				recordFailure(i, err)
			} else {
				tasks[i] = &Task[Out]{
					ID: receipt.ID.String(), Duplicate: receipt.Duplicate, Warning: warning, client: c, function: f.Name(),
				}
			}
		}
	}
	for ; nextIndex < count; nextIndex++ {
		recordFailure(nextIndex, abortErr)
	}
	return tasks, failed
}

func mergeSubmitOptions(options []SubmitOption) model.SubmitOptions {
	if len(options) == 0 {
		return model.SubmitOptions{} // avoids the heap allocation below
	}
	o := new(model.SubmitOptions)
	for _, option := range options {
		option.applyToSubmit(o)
	}
	return *o
}

func buildSubmission[In any](in In, options []SubmitOption, isReport bool, maxPayload int) (*wire.Submission, error) {
	payload, err := encodeJSON("payload", in)
	o := mergeSubmitOptions(options)
	o.Report = isReport
	if err := cmp.Or(err, model.ValidateSize("payload", len(payload), maxPayload), o.ValidateOptions()); err != nil {
		return nil, err
	}
	return wire.NewSubmission(payload, &o), nil
}

// logWarningOnce logs the first warning for each function, because most callers do not read [Task.Warning].
func (c *Client) logWarningOnce(function, warning string) {
	if _, logged := c.warnedFunctions.LoadOrStore(function, true); !logged {
		c.logger.Warn(warning)
	}
}
