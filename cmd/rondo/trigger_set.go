package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// triggerFlag is a flag of `rondo trigger set`. setValue applies its text, which is empty to remove the override.
type triggerFlag struct {
	name, usage string
	setValue    func(t *model.MessageTrigger, text string) error
}

func newTriggerTextFlag(name, usage string, getField func(*model.MessageTrigger) *string) triggerFlag {
	return triggerFlag{name, usage, func(t *model.MessageTrigger, text string) error {
		*getField(t) = text
		return nil
	}}
}

// newTriggerBatchFlag returns a flag for one limit of a batch. Removing the last limit removes the batch.
func newTriggerBatchFlag[T any](
	name, usage string, getField func(*model.MessageBatch) **T, parse func(text string) (T, error),
) triggerFlag {
	return triggerFlag{name, usage, func(t *model.MessageTrigger, text string) error {
		batch := model.OrZero(t.Batch)
		if *getField(&batch) = nil; text != "" {
			limit, err := parse(text)
			if err != nil {
				return err
			}
			*getField(&batch) = &limit
		}
		if t.Batch = &batch; batch == (model.MessageBatch{}) {
			t.Batch = nil
		}
		return nil
	}}
}

var triggerFlags = []triggerFlag{
	newTriggerTextFlag("function", "the `name` of the function that the messages run",
		func(t *model.MessageTrigger) *string { return &t.Function }),
	newTriggerTextFlag("signal", "send each message as the signal with this `name` to the task with --idempotent-id",
		func(t *model.MessageTrigger) *string { return &t.Signal }),
	newTriggerTextFlag("subject", "the `subject`, which may have wildcards; with --stream, an optional filter",
		func(t *model.MessageTrigger) *string { return &t.Subject }),
	newTriggerTextFlag("connection", "the `name` of the connection that has --stream",
		func(t *model.MessageTrigger) *string { return &t.Connection }),
	newTriggerTextFlag("stream", "the `name` of a JetStream stream of --connection",
		func(t *model.MessageTrigger) *string { return &t.Stream }),
	newTriggerTextFlag("start", "the first `message` of --stream: all (default), new, a sequence or an RFC 3339 time",
		func(t *model.MessageTrigger) *string { return &t.Start }),
	newTriggerTextFlag("when", "a CEL `expression` that selects messages, such as 'args.total > 100'",
		func(t *model.MessageTrigger) *string { return &t.When }),
	newTriggerTextFlag("idempotent-id", "a CEL `expression` for the task's idempotent id",
		func(t *model.MessageTrigger) *string { return &t.IdempotentID }),
	newTriggerTextFlag("key", "a CEL `expression` for the task's flow-control key",
		func(t *model.MessageTrigger) *string { return &t.Key }),
	newTriggerTextFlag("biz-no", "a CEL `expression` for the task's business number",
		func(t *model.MessageTrigger) *string { return &t.BizNo }),
	newTriggerBatchFlag("batch-size", "give up to this `number` of messages to one task",
		func(b *model.MessageBatch) **int { return &b.Size },
		func(text string) (size int, err error) {
			if size, err = strconv.Atoi(text); err != nil {
				err = errors.New("expected an integer")
			}
			return size, err
		}),
	newTriggerBatchFlag("batch-wait", "collect the messages of one task for at most this `duration`",
		func(b *model.MessageBatch) **model.Duration { return &b.Wait },
		func(text string) (wait model.Duration, err error) {
			err = wait.UnmarshalText([]byte(text))
			return wait, err
		}),
	{"description", "free `text` that the console shows", func(t *model.MessageTrigger, text string) error {
		if t.Description = &text; text == "" {
			t.Description = nil
		}
		return nil
	}},
}

func newTriggerSetCommand(g *globalOptions) *cobra.Command {
	textByFlag := map[string]string{}
	cmd := newRequestCommand(g, "set NAME", "Create a trigger, or change some of its settings",
		func(client *api.Client, ctx context.Context, name string) (api.TriggerDetails, error) {
			return setTrigger(ctx, api.NewTriggerClient(client), name, textByFlag)
		},
		func(t api.TriggerDetails) string {
			text := fmt.Sprintf("Trigger %s %s for messages from %s.",
				t.Name, t.Definition.DescribeAction(), t.Definition.DescribeSource())
			return appendWarning(text, t.Warning)
		})
	cmd.Long = cmd.Short + ".\n\nEach flag sets one override and leaves the others unchanged. " +
		"An empty value removes the override."
	cmd.Example = `  rondo trigger set review --subject 'orders.*.created' --function review --when 'args.total > 100'
  rondo trigger set index --connection production --stream ORDERS --function index --batch-size 500
  rondo trigger set paid --subject payments.done --function order --signal payment --idempotent-id args.orderId`
	for _, flag := range triggerFlags {
		cmd.Flags().Func(flag.name, flag.usage, func(text string) error {
			textByFlag[flag.name] = text
			return flag.setValue(new(model.MessageTrigger), text)
		})
	}
	return cmd
}

// setTrigger applies the flags to the trigger's current overrides. It fails if those change in between.
func setTrigger(
	ctx context.Context, client api.TriggerClient, name string, textByFlag map[string]string,
) (api.TriggerDetails, error) {
	if len(textByFlag) == 0 {
		return api.TriggerDetails{}, errors.New("no setting to change: pass at least one, such as --subject or --function")
	}
	current, err := client.GetTrigger(ctx, name)
	if err != nil && !errors.Is(err, model.NotFound) {
		return current, err
	}
	override := api.TriggerOverride{
		MessageTrigger: model.OrZero(current.Override), Revision: new(cmp.Or(current.Revision, model.NoRevision)),
	}
	for _, flag := range triggerFlags {
		if text, isSet := textByFlag[flag.name]; isSet {
			_ = flag.setValue(&override.MessageTrigger, text) // text was validated when the flag was parsed
		}
	}
	return client.PutTrigger(ctx, name, override)
}
