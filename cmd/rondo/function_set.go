package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func newSetPausedCommand(g *globalOptions, kind string, paused bool) *cobra.Command {
	use, short, pastTense := "resume NAME", "Resume starting the tasks of a paused "+kind, "Resumed"
	if paused {
		use, short, pastTense = "pause NAME", "Stop starting the tasks of a "+kind+"; submits are still accepted", "Paused"
	}
	return newRequestCommand(g, use, short,
		func(client *api.Client, ctx context.Context, name string) (api.Function, error) {
			return client.PatchFunction(ctx, name, api.FunctionPatch{Paused: &paused})
		},
		func(f api.Function) string { return fmt.Sprintf("%s %s %s.", pastTense, kind, f.Name) })
}

func newSetOverridesCommand(g *globalOptions, kind string) *cobra.Command {
	var settings model.Settings
	flow := &settings.FlowControl
	var revision *string
	var service serviceFlags
	cmd := newRequestCommand(g, "set NAME",
		"Change the priority, limits, executor or publishing of a "+kind+", with immediate effect",
		func(client *api.Client, ctx context.Context, name string) (api.Function, error) {
			if err := service.applyTo(&settings); err != nil {
				return api.Function{}, err
			}
			if settings.IsEmpty() {
				return api.Function{}, errors.New("no setting to change: pass at least one, such as --concurrency 5")
			}
			return client.PatchFunction(ctx, name, api.FunctionPatch{Settings: settings, Revision: revision})
		},
		func(f api.Function) string {
			text := fmt.Sprintf("The %s %s has %s.", kind, f.Name, cmp.Or(describeFlowControl(f), "no limits"))
			if settings.Publish != nil {
				text += " It publishes " + cmp.Or(settings.Publish.String(), "nothing") + "."
			}
			if settings.Executor != nil || settings.Subject != nil || settings.Secret != nil || settings.Headers != nil {
				text += " Its executor is " + cmp.Or(describeExecutor(&f.Settings), "worker") + "."
			}
			return text
		})
	cmd.Long = cmd.Short + ".\n\nEach flag sets one override and leaves the others unchanged.\n" +
		"Applying a manifest that lists the " + kind + " replaces all of its overrides."
	cmd.Example = "  rondo " + kind + " set " + exampleNames[kind] + " --concurrency 20 --rate-limit 100/s"
	addIntFlag := func(name, usage string, target **int) {
		cmd.Flags().Func(name, usage, func(text string) error {
			n, err := strconv.Atoi(text)
			if *target = &n; err != nil {
				return errors.New("expected an integer")
			}
			return nil
		})
	}
	addRateFlag := func(name, usage string, target **model.Rate) {
		cmd.Flags().Func(name, usage, func(text string) error {
			*target = new(model.Rate)
			return (*target).UnmarshalText([]byte(text))
		})
	}
	addIntFlag("priority", "a `number` from -100 to 100; tasks with a higher priority start first", &flow.Priority)
	addIntFlag("concurrency", "the maximum `number` of concurrent tasks; 0 for unlimited", &flow.Concurrency)
	addRateFlag("rate-limit", "the maximum `rate` of task starts, such as 100/s; none for unlimited", &flow.RateLimit)
	addIntFlag("key-concurrency", "the maximum `number` of concurrent tasks per key", &flow.KeyConcurrency)
	addRateFlag("key-rate-limit", "the maximum `rate` of task starts per key", &flow.KeyRateLimit)
	cmd.Flags().Func("publish", "the `destination` of results and failures, such as "+
		"subject=orders.reviewed,failureSubject=orders.failed,connection=production; none to stop",
		func(text string) (err error) {
			settings.Publish, err = parsePublish(text)
			return err
		})
	cmd.Flags().
		Func("executor", "how attempts reach the code: `name` is worker, jetstream, nats or http", func(text string) error {
			settings.Executor = new(model.Executor(text))
			return nil
		})
	cmd.Flags().Func("subject", "with the executor nats, the `subject` of an existing service; empty for the default",
		func(text string) error {
			settings.Subject = &text
			return nil
		})
	service.register(cmd.Flags())
	cmd.Flags().Func("revision", "fail unless the "+kind+" still has this `revision`, as printed by list --json",
		func(text string) error {
			revision = &text
			return nil
		})
	return cmd
}

// parsePublish parses the value of the flag --publish.
func parsePublish(text string) (*model.Publish, error) {
	p := new(model.Publish)
	if text == "none" {
		return p, nil
	}
	fields := map[string]*string{"subject": &p.Subject, "failureSubject": &p.FailureSubject, "connection": &p.Connection}
	for pair := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(pair, "=")
		if fields[name] == nil || value == "" || *fields[name] != "" {
			return nil, errors.New("expected none, or subject=, failureSubject= and connection=, each at most once")
		}
		*fields[name] = value
	}
	return p, nil
}

// describeFlowControl returns the effective flow control settings of f as a comma-separated list.
func describeFlowControl(f api.Function) string {
	s, o := &f.Settings, &f.Override
	var parts []string
	addPart := func(name, text string) {
		switch text {
		case "", "*":
		case "true", "true*": // an enabled boolean setting is shown by its name alone
			parts = append(parts, name+strings.TrimPrefix(text, "true"))
		default:
			parts = append(parts, name+" "+text)
		}
	}
	addPart("paused", formatSetting(&f.Paused, nil, ""))
	addPart("priority", formatSetting(s.Priority, o.Priority, ""))
	addPart("concurrency", formatSetting(s.Concurrency, o.Concurrency, ""))
	addPart("rateLimit", formatSetting(s.RateLimit, o.RateLimit, ""))
	addPart("key", formatSetting(s.Key, o.Key, ""))
	addPart("keyConcurrency", formatSetting(s.KeyConcurrency, o.KeyConcurrency, ""))
	addPart("keyRateLimit", formatSetting(s.KeyRateLimit, o.KeyRateLimit, ""))
	addPart("ordered", formatSetting(s.Ordered, o.Ordered, ""))
	addPart("debounce", formatSetting(s.Debounce, o.Debounce, ""))
	addPart("debounceMax", formatSetting(s.DebounceMax, o.DebounceMax, ""))
	return strings.Join(parts, ", ")
}
