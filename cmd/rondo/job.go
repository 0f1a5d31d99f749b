package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func newJobCommand(g *globalOptions) *cobra.Command {
	describeWith := func(text string) func(api.Job) string {
		return func(j api.Job) string { return fmt.Sprintf("Job %s %s.", j.Name, text) }
	}
	describeResumed := func(j api.Job) string {
		return describeWith("is resumed; next firing: " + formatNextFiring(j.Paused, j.NextAt))(j)
	}
	trigger := newTriggerCommand(g, "job", "args",
		"`JSON` that replaces the job's arguments or its shard list for this firing",
		(*api.Client).TriggerJob, func(b api.Batch) (string, bool) { return b.ID, b.Duplicate }, batchWaiter)
	trigger.Example = `  rondo job trigger settle --wait
  rondo job trigger settle --for 2030-01-31 --args '["north", "south"]'`
	return newParentCommand("job", "Inspect, copy, trigger, pause, resume and delete jobs",
		newScheduleListCommand(g, "job", api.SearchClient.ListJobs,
			[]string{"NAME", "FUNCTION", "TRIGGER", "MODE", "NEXT", "LAST BATCH", "LABELS", "DESCRIPTION"}, formatJobRow),
		newRequestCommand(g, "get NAME", "Show a job and its effective definition", (*api.Client).GetJob, describeJob),
		newRequestCommand(g, "pause NAME", "Pause a job's schedule; started batches continue",
			newPauseRequest[api.Job]("job", true), describeWith("is paused")),
		newRequestCommand(g, "resume NAME", "Resume the schedule of a paused job",
			newPauseRequest[api.Job]("job", false), describeResumed),
		newForcibleDeleteCommand(g, "job", "Delete a job", "; its unfinished batches are cancelled"),
		trigger,
		newCopyCommand(g, false, func(j api.Job) string { return j.Warning }),
		newPreviewCommand(g, false, func(client *api.Client, ctx context.Context, name string) (model.JobSpec, error) {
			j, err := client.GetJob(ctx, name)
			return j.Definition, err
		}),
		newFailuresCommand(g, "job"),
	)
}

func formatJobRow(j api.Job) []string {
	d := &j.Definition
	return []string{
		j.Name, d.Function, formatCell(d.DescribeTrigger()), d.DescribeMode(), formatNextFiring(j.Paused, j.NextAt),
		formatLastBatch(j),
		formatCell(d.Labels.String()), formatCell(d.GetDescription()),
	}
}

func formatLastBatch(j api.Job) string {
	if j.LastBatch == nil {
		return ""
	}
	return j.LastBatch.ID + " " + j.LastBatch.State
}

func describeJob(j api.Job) string {
	return formatFields([][2]string{
		{"name", j.Name}, {"defined by", formatDefinitionSources(j.Declared != nil, j.Override != nil)},
		{"schedule", j.Schedule},
		{"next firing", formatNextFiring(j.Paused, j.NextAt)}, {"last batch", formatLastBatch(j)},
		{"definition", formatYAML(j.Definition)},
	})
}
