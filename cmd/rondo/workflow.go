package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func newWorkflowCommand(g *globalOptions) *cobra.Command {
	describeWith := func(text string) func(api.Workflow) string {
		return func(w api.Workflow) string { return fmt.Sprintf("Workflow %s %s.", w.Name, text) }
	}
	describeResumed := func(w api.Workflow) string {
		return describeWith("is resumed; next firing: " + formatNextFiring(w.Paused, w.NextAt))(w)
	}
	trigger := newTriggerCommand(g, "workflow", "context", "`JSON` that replaces the workflow's context for this run",
		(*api.Client).TriggerWorkflow, func(r api.Run) (string, bool) { return r.ID, r.Duplicate }, runWaiter)
	trigger.Example = `  rondo workflow trigger payout --context '{"amount": 1200}' --wait`
	return newParentCommand("workflow", "Inspect, copy, trigger, pause, resume and delete workflows",
		newScheduleListCommand(g, "workflow", api.SearchClient.ListWorkflows,
			[]string{"NAME", "STEPS", "TRIGGER", "NEXT", "LAST RUN", "LABELS", "DESCRIPTION"}, func(w api.Workflow) []string {
				return []string{
					w.Name, strconv.Itoa(len(w.Definition.Steps)), formatCell(new(w.Definition.ToJobSpec()).DescribeTrigger()),
					formatNextFiring(w.Paused, w.NextAt), formatLastRun(w),
					formatCell(w.Definition.Labels.String()), formatCell(w.Definition.GetDescription()),
				}
			}),
		newRequestCommand(g, "get NAME", "Show a workflow and its effective definition", (*api.Client).GetWorkflow,
			describeWorkflow),
		newRequestCommand(g, "pause NAME", "Pause a workflow's schedule; started runs continue",
			newPauseRequest[api.Workflow]("workflow", true), describeWith("is paused")),
		newRequestCommand(g, "resume NAME",
			"Resume the schedule of a paused workflow (for a failed run, see `rondo run resume`)",
			newPauseRequest[api.Workflow]("workflow", false), describeResumed),
		newForcibleDeleteCommand(g, "workflow", "Delete a workflow", "; its unfinished runs are cancelled"),
		trigger,
		newCopyCommand(g, true, func(w api.Workflow) string { return w.Warning }),
		newPreviewCommand(g, true, func(client *api.Client, ctx context.Context, name string) (model.JobSpec, error) {
			w, err := client.GetWorkflow(ctx, name)
			return w.Definition.ToJobSpec(), err
		}),
		newCheckStepsCommand(g),
		newFailuresCommand(g, "workflow"),
	)
}

func formatLastRun(w api.Workflow) string {
	if w.LastRun == nil {
		return ""
	}
	return w.LastRun.ID + " " + w.LastRun.State
}

func describeWorkflow(w api.Workflow) string {
	return formatFields([][2]string{
		{"name", w.Name}, {"defined by", formatDefinitionSources(w.Declared != nil, w.Override != nil)},
		{"schedule", w.Schedule},
		{"next firing", formatNextFiring(w.Paused, w.NextAt)}, {"last run", formatLastRun(w)},
		{"definition", formatYAML(w.Definition)},
	})
}
