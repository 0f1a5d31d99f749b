package functions

import (
	"cmp"
	"strconv"
	"time"

	"github.com/rondo/rondo/internal/model"
)

// MessageOption configures a [MessageTrigger]. [IdempotentIDFrom], [BizNoFrom], [KeyFrom], [Description] and [Label]
// are MessageOptions too. Any other [Setting] belongs to the function, and makes [Client.Declare] return [ErrInvalid].
//
// The CEL expressions of a trigger can use args (the body), subject, tokens (the parts of the subject) and headers.
type MessageOption interface {
	applyToMessageTrigger(*model.MessageTrigger) error
}

type messageOption func(*model.MessageTrigger)

func (apply messageOption) applyToMessageTrigger(t *model.MessageTrigger) error {
	apply(t)
	return nil
}

func (s Setting) applyToMessageTrigger(t *model.MessageTrigger) error {
	settings := model.Settings{Metadata: t.Metadata}
	s.apply(&settings)
	t.Metadata, t.Key = settings.Metadata, *cmp.Or(settings.Key, &t.Key)
	t.IdempotentID, t.BizNo = *cmp.Or(settings.IdempotentID, &t.IdempotentID), *cmp.Or(settings.BizNo, &t.BizNo)
	settings.Metadata, settings.Key, settings.IdempotentID, settings.BizNo = model.Metadata{}, nil, nil, nil
	if !settings.IsEmpty() {
		return model.Invalid.Errorf("a trigger accepts only the settings KeyFrom, Description and Label: " +
			"pass any other to the function")
	}
	return nil
}

// ExpressionOption is a CEL expression of a [Scene] or a [MessageTrigger].
type ExpressionOption interface {
	SceneOption
	MessageOption
}

// Filter creates a task only for the messages for which a CEL expression, such as args.total > 100, is true. It is
// the key when of a manifest.
func Filter(expression string) MessageOption {
	return messageOption(func(t *model.MessageTrigger) { t.When = expression })
}

// InBatches gives one task up to size messages, collected for at most wait. The function's input must be a slice, with
// one element for each message. size must be from 1 to 5,000, and wait positive and at most 10 minutes.
func InBatches(size int, wait time.Duration) MessageOption {
	return messageOption(func(t *model.MessageTrigger) {
		t.Batch = &model.MessageBatch{Size: &size, Wait: new(model.Duration(wait))}
	})
}

// AsSignal makes the trigger create no task. It sends each message as the signal name to the function's task whose
// [IdempotentID] is the value of a CEL expression, such as args.orderId. See [WaitForSignal].
//
// If no live task has that id, a publisher that waits for a reply gets an error. Any other such message becomes a dead
// task, whose retry sends the signal again. AsSignal cannot be combined with [InBatches], [KeyFrom] or [BizNoFrom].
func AsSignal(name, idempotentIDExpression string) MessageOption {
	return signalOption{model.NormalizeName(name), idempotentIDExpression}
}

type signalOption struct{ name, idempotentIDExpression string }

func (o signalOption) applyToMessageTrigger(t *model.MessageTrigger) error {
	t.Signal, t.IdempotentID = o.name, o.idempotentIDExpression
	return model.ValidateName("signal", o.name) // an empty name would make the trigger create tasks
}

// StreamSubject limits [Function.OnStream] to the messages whose subject matches subject, which may have wildcards.
func StreamSubject(subject string) MessageOption {
	return messageOption(func(t *model.MessageTrigger) { t.Subject = subject })
}

// StartAtNew makes a new [Function.OnStream] trigger skip the messages that its stream already has. By default, it
// reads all of them.
func StartAtNew() MessageOption { return newStartOption(model.StartNew) }

// StartAtSequence makes a new [Function.OnStream] trigger start at the message with the given stream sequence.
func StartAtSequence(sequence uint64) MessageOption {
	return newStartOption(strconv.FormatUint(sequence, 10))
}

// StartAtTime makes a new [Function.OnStream] trigger start at the first message stored at or after t.
func StartAtTime(t time.Time) MessageOption { return newStartOption(t.UTC().Format(time.RFC3339Nano)) }

func newStartOption(start string) MessageOption {
	return messageOption(func(t *model.MessageTrigger) { t.Start = start })
}
