package functions

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/rondo/rondo/functions/internal/durable"
	"github.com/rondo/rondo/functions/internal/tracing"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/wire"
)

// WaitForSignal is a step that returns the payload of the task's oldest unread signal with name. If there is none, the
// task waits for one as in [Sleep]. Each call reads one signal. The first call's step is named after the signal, and
// the later ones name#2, name#3 and so on.
//
// If timeout elapses first, the error matches [ErrSignalTimeout], and is permanent if the handler returns it. A timeout
// of 0 means no limit. A signal without a payload gives the zero value. A payload that does not decode as T is a
// [Permanent] error that matches [ErrInvalid].
func WaitForSignal[T any](ctx context.Context, name string, timeout time.Duration) (value T, err error) {
	_, value, err = WaitForAnySignal[T](ctx, []string{name}, timeout)
	return value, err
}

// WaitForAnySignal is like [WaitForSignal] for the oldest unread signal with any of names, and also returns its name.
// The choice is recorded, whereas a select over several waits could choose differently in a later attempt. For payloads
// of different types, T can be [encoding/json.RawMessage]. The step is named like approve|reject.
func WaitForAnySignal[T any](
	ctx context.Context,
	names []string,
	timeout time.Duration,
) (name string, value T, err error) {
	execution, err := durable.FromContext(ctx)
	if err != nil {
		return "", value, err
	}
	normalized := make([]string, len(names))
	for i, name := range names {
		normalized[i] = model.NormalizeName(name)
	}
	step, err := execution.WaitForSignal(ctx, normalized, timeout)
	value, err = decodeStepResult[T](step.Name, "signal's payload", step.Result, err)
	return step.SignalName, value, err
}

// SignalOption configures a signal.
type SignalOption func(*model.Signal)

// DedupID makes a further signal with the same name and id to the same target a duplicate, which succeeds and is not
// stored. The id stays reserved until a day after the target has ended.
func DedupID(id string) SignalOption { return func(s *model.Signal) { s.DedupID = id } }

// buildSignal returns the validated signal. Unless options set a DedupID, a random one makes it safe to resend.
func buildSignal[T any](c *Client, name string, value T, options []SignalOption) (*model.Signal, error) {
	payload, err := encodeJSON("payload", value)
	signal := &model.Signal{Name: model.NormalizeName(name), Payload: payload}
	for _, option := range options {
		option(signal)
	}
	signal.DedupID = cmp.Or(signal.DedupID, rand.Text())
	return signal, cmp.Or(err, signal.Validate(c.MaxPayload()))
}

// Signal sends value to the task, whose handler reads it with [WaitForSignal]. It returns after the signal is on disk.
// A signal that arrives before its wait is kept. While the node is unavailable, Signal resends the request for up to
// the [Patience] timeout, and never stores it twice.
//
// It returns [ErrConflict] if the task has ended, [ErrNotFound] if it does not exist, [ErrForbidden] if the token may
// not signal it, and [ErrTooLarge] if value or the task's journal exceeds its limit.
func (t *Task[Out]) Signal[T any](ctx context.Context, name string, value T, options ...SignalOption) error {
	ctx, span := t.client.startSignalSpan(ctx, t.function, name)
	id, idErr := model.ParseTaskID(t.ID)
	signal, err := buildSignal(t.client, name, value, options)
	if err = cmp.Or(idErr, err); err == nil {
		_, err = sendSignal(ctx, t.client, &wire.SignalRequest{TaskId: int64(id), Function: t.expectedFunction}, signal)
	}
	span.SetText(tracing.TaskIDKey, t.ID)
	span.End(err)
	return err
}

// Signal is like [Task.Signal] for the function's task that has the [IdempotentID] idempotentID, and returns that task.
// It returns [ErrNotFound] if no task has the id.
func (f *Function[In, Out]) Signal[T any](
	ctx context.Context, c *Client, idempotentID, name string, value T, options ...SignalOption,
) (task *Task[Out], err error) {
	ctx, span := c.startSignalSpan(ctx, f.Name(), name)
	span.SetText(tracing.IdempotentIDKey, idempotentID)
	defer func() { endTaskSpan(span, task, err) }()
	signal, err := buildSignal(c, name, value, options)
	if err != nil {
		return nil, err
	}
	id, err := sendSignal(ctx, c, &wire.SignalRequest{Function: f.Name(), IdempotentId: idempotentID}, signal)
	if err != nil {
		return nil, err
	}
	return &Task[Out]{ID: id.String(), client: c, function: f.Name()}, nil
}

// startSignalSpan starts the span of the signal name to a task or a run of target.
func (c *Client) startSignalSpan(ctx context.Context, target, name string) (context.Context, *tracing.Span) {
	ctx, span := c.tracer.Start(ctx, tracing.Signal, target)
	span.SetText(tracing.SignalKey, name)
	return ctx, span
}

// sendSignal sends signal to the task that request addresses, and returns the id of that task.
func sendSignal(
	ctx context.Context,
	c *Client,
	request *wire.SignalRequest,
	signal *model.Signal,
) (model.TaskID, error) {
	ctx, cancel := context.WithTimeout(ctx, c.requestTimeout)
	defer cancel()
	request.Name, request.Payload, request.DedupId = signal.Name, signal.Payload, signal.DedupID
	reply := new(wire.SignalReply)
	err := c.sendWithRetry(ctx, &roundTrip{operation: streams.OpSignal, request: request, reply: reply})
	return model.TaskID(reply.TaskId), err
}
