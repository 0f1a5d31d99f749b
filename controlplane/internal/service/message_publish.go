package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/triggers"
)

// ErrNoTrigger is the result for a message whose subject matches no trigger.
var ErrNoTrigger = errors.New("no trigger matches the subject")

// PublishResult is the result for a message on the embedded broker.
type PublishResult struct {
	// Receipts has an element for each trigger of the subject, in the order of [triggers.Set.Match].
	Receipts []model.MessageReceipt
	// Warning is the error of a dead task that the message has become, if any.
	Warning string
}

// publishOptions is how the messages of one publisher are evaluated.
type publishOptions struct {
	caller model.Caller
	// canReject is set if the publisher receives errors. Otherwise a message that cannot run becomes a dead task.
	canReject       bool
	messageIDWindow time.Duration
}

// evaluateTriggers returns message as each trigger of its subject receives it, or the first trigger's rejection.
func (in *MessageIngester) evaluateTriggers(
	ctx context.Context, message *model.Message, options publishOptions,
) ([]model.TriggerMessage, error) {
	matches := in.getTriggers().Match(message.Subject)
	for _, t := range matches {
		if err := options.caller.CheckScope(t.Function); err != nil {
			return nil, in.rejectMessage(ctx, t, err)
		}
	}
	if len(matches) == 0 {
		return nil, nil
	}
	input, evaluated := triggers.NewInput(message), make([]model.TriggerMessage, len(matches))
	for i, t := range matches {
		m := &evaluated[i]
		switch err := in.evaluateMessage(t, input, m); {
		case err != nil && options.canReject && !input.IsLooping(): // an error would make a loop's publisher retry
			return nil, in.rejectMessage(ctx, t, err)
		case err != nil:
			t.MarkDead(m, err)
		}
		m.Owner, m.MessageIDWindow = options.caller.Owner(), options.messageIDWindow
	}
	return evaluated, nil
}

// rejectMessage counts a message that t rejects with cause, and returns the error for its publisher.
func (in *MessageIngester) rejectMessage(ctx context.Context, t *triggers.Trigger, cause error) error {
	err := t.DescribeError(cause)
	// An overloaded group does not count a request, whose publisher receives err in any case.
	in.group.enqueueCommand(ctx, &engine.CountRejectedMessage{Trigger: t.Name, Error: err.Error()}, func(error) {})
	return err
}

// Publish passes message to all triggers of its subject in one commit, and then calls done, which must not block. If
// one trigger rejects it, none receives it. The functions of all of them must be in the caller's scope.
//
// If the publisher cannot receive a reply, a message that cannot run becomes a dead task instead of an error.
func (in *MessageIngester) Publish(
	ctx context.Context, message *model.Message, canReply bool, done func(PublishResult, error),
) {
	evaluated, err := in.evaluateTriggers(ctx, message, publishOptions{GetCaller(ctx), canReply, model.MessageIDWindow})
	if err == nil && len(evaluated) == 0 {
		err = ErrNoTrigger
	}
	if err != nil {
		done(PublishResult{}, err)
		return
	}
	command := &engine.IngestMessages{Messages: evaluated, IsUnanswered: !canReply, CanReject: canReply}
	in.group.enqueueCommand(ctx, command, func(err error) {
		if err != nil {
			done(PublishResult{}, err)
			return
		}
		result := PublishResult{Receipts: command.Receipts}
		for i, receipt := range command.Receipts {
			result.Warning = cmp.Or(result.Warning, evaluated[i].Error)
			if result.Warning == "" && receipt.Outcome == model.MessageDead {
				result.Warning = fmt.Sprintf("trigger %q could not deliver its signal: see task %d", receipt.Trigger, receipt.Task)
			}
		}
		done(result, command.Err)
	})
}

// IngestInternal passes messages that the node itself publishes to their triggers, if any, in order and in one commit.
// A message that cannot run becomes a dead task. A Nats-Msg-Id stays reserved for dedupFor after its task has ended.
func (in *MessageIngester) IngestInternal(ctx context.Context, messages []model.Message, dedupFor time.Duration) error {
	command := new(engine.IngestMessages)
	for i := range messages {
		evaluated, err := in.evaluateTriggers(ctx, &messages[i], publishOptions{messageIDWindow: dedupFor})
		if err != nil {
			return err
		}
		command.Messages = append(command.Messages, evaluated...)
	}
	if len(command.Messages) == 0 {
		return nil
	}
	return in.group.executeCommand(ctx, command, &command.Err)
}
