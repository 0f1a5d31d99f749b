package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// newPreviewCommand returns the command that previews a job or a workflow. getSpec returns its effective definition.
func newPreviewCommand(g *globalOptions, isWorkflow bool, getSpec requestFunc[model.JobSpec]) *cobra.Command {
	request := api.PreviewRequest{Workflow: isWorkflow}
	kind := model.JobRef{Workflow: isWorkflow}.Kind()
	cmd := &cobra.Command{
		Use: "preview NAME", Short: "Print the next firings of a " + kind + "; flags show the effect of a change",
		Example: "  rondo " + kind + " preview settle --cron '0 3 * * 1-5' --end 2030-01-31T00:00:00Z",
		Args:    acceptArgsUpTo(1),
	}
	flags := addScheduleFlags(cmd.Flags())
	flags.valueByKey["cron"] = cmd.Flags().String("cron", "", "fire at the times that match this `expression`")
	flags.valueByKey["fixedDelay"] = cmd.Flags().
		String("fixed-delay", "", "fire this `duration` after each firing has ended")
	flags.valueByKey["jitter"] = cmd.Flags().String("jitter", "", "delay each firing by up to this `duration`")
	cmd.Flags().IntVarP(&request.Count, "count", "n", api.DefaultPreviewCount, "the number of firings to print")
	cmd.RunE = g.withClient(func(ctx context.Context, client *api.Client, args []string) error {
		spec, err := getSpec(client, ctx, args[0])
		if request.Name = args[0]; err == nil {
			request.Schedule, err = flags.applyTo(api.NewSchedule(&spec))
		}
		if err != nil {
			return err
		}
		preview, err := api.NewDefinitionClient(client).PreviewSchedule(ctx, request)
		if err != nil {
			return err
		}
		return g.printResult(preview, describePreview(preview))
	})
	return cmd
}

func describePreview(preview api.SchedulePreview) string {
	lines := []string{preview.Description}
	if preview.Paused {
		lines = append(lines, "It is paused. If it is resumed now, it fires at:")
	}
	for _, firing := range preview.Firings {
		lines = append(lines, firing.FiresAt.Format(time.RFC3339Nano))
	}
	return appendWarning(strings.Join(lines, "\n"), preview.Warning)
}

func appendWarning(text, warning string) string {
	if warning == "" {
		return text
	}
	return text + "\nwarning: " + warning
}

// newCopyCommand returns the command that copies a job or a workflow, whose document is T.
func newCopyCommand[T any](g *globalOptions, isWorkflow bool, getWarning func(T) string) *cobra.Command {
	kind := model.JobRef{Workflow: isWorkflow}.Kind()
	return &cobra.Command{
		Use: "copy NAME NEW_NAME", Short: "Create a paused copy of a " + kind + ", including what code declares",
		Example: "  rondo " + kind + " copy nightly weekly",
		Args:    acceptArgs(2, 2),
		RunE: g.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			source := model.JobRef{Workflow: isWorkflow, Name: args[0]}
			created, err := api.NewDefinitionClient(client).CopyJob[T](ctx, source, args[1])
			if err != nil {
				return err
			}
			text := fmt.Sprintf("Created %[1]s %[2]s. It is paused: `rondo %[1]s resume %[2]s` starts its schedule.",
				kind, args[1])
			return g.printResult(created, appendWarning(text, getWarning(created)))
		}),
	}
}

func newConvertCommand(g *globalOptions) *cobra.Command {
	cmd := newRequestCommand(g, "convert FUNCTION", "Make a function a scene, and keep its workers, tasks and settings",
		func(client *api.Client, ctx context.Context, name string) (api.Function, error) {
			return api.NewDefinitionClient(client).ConvertToScene(ctx, name)
		}, func(f api.Function) string {
			return appendWarning(fmt.Sprintf("%s is a scene, with timeout %s, maxAttempts %d and backoff %s.",
				f.Name, f.Settings.Timeout, *f.Settings.MaxAttempts, f.Settings.Backoff), f.Warning)
		})
	cmd.Example = "  rondo scene convert notify"
	return cmd
}

func newCheckStepsCommand(g *globalOptions) *cobra.Command {
	return &cobra.Command{
		Use: "check FILE", Short: "List all problems of a YAML list of steps; - is standard input", Args: acceptArgsUpTo(1),
		Example: "  rondo workflow check steps.yaml",
		RunE: g.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			text, err := readInput(ctx, args[0], model.MaxPayloadBytes)
			if err != nil {
				return err
			}
			check, err := api.NewDefinitionClient(client).CheckSteps(ctx, text)
			if err != nil {
				return err
			} else if len(check.Problems) == 0 {
				return g.printResult(check, "The steps are valid.")
			}
			var lines []string
			for _, problem := range check.Problems {
				lines = append(lines, fmt.Sprintf("%s:%d: %s", args[0], problem.Line, problem.Describe()))
			}
			return errors.Join(g.printResult(check, strings.Join(lines, "\n")), errors.New("the steps are invalid"))
		}),
	}
}
