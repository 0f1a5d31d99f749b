package console

import (
	"cmp"
	"strings"
	"time"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func newNextFiringCell(paused bool, at time.Time) cell {
	if paused {
		return newStateCell("paused")
	}
	return newTimeCell(at)
}

// newScheduleCell returns the trigger of spec in words, with its cron expression below them.
func newScheduleCell(schedule string, spec *model.JobSpec) cell {
	return newWrappedCell(cmp.Or(schedule, spec.DescribeTrigger())).withMetadata(model.Metadata{Description: &spec.Cron})
}

func readScheduleQuery(r *request) api.DefinitionQuery {
	query := readDefinitionQuery(r)
	query.Function, query.LastState = strings.TrimSpace(r.Form.Get("function")), r.Form.Get("lastState")
	return query
}

func listScheduleFilters(r *request, lastStateLabel string) []field {
	return []field{
		newChoiceFilter("lastState", lastStateLabel, append(model.ListBatchStateNames(), "none")...),
		newNameFilter(r, "function"),
	}
}

func showJobList(r *request) (*page, error) {
	jobs, err := api.NewSearchClient(r.api).ListJobs(r.ctx, readScheduleQuery(r))
	p := &page{
		Title:       "Jobs",
		Section:     "jobs",
		AutoRefresh: true,
		Summary:     "A job is a function with a trigger. Each firing creates a batch of tasks.",
		Buttons:     []button{newLinkButton("New job", r.buildPath("new", "job")).withPrimaryStyle(), newFailuresButton(r)},
	}
	strips, stripErr := loadOutcomeStrips(r, "job", listNames(jobs, func(j api.Job) string { return j.Name }))
	buildRow := func(j api.Job) []cell {
		var last cell
		if j.LastBatch != nil {
			last = newStateCell(j.LastBatch.State).withLink(r.buildPath("batches", j.LastBatch.ID))
		}
		d := &j.Definition
		return []cell{
			newLinkCell(j.Name, r.buildPath("jobs", j.Name)).withMetadata(d.Metadata),
			newTextCell(d.Function),
			newScheduleCell(j.Schedule, d),
			newTextCell(d.DescribeMode()),
			newNextFiringCell(j.Paused, j.NextAt),
			last,
			strips[j.Name],
		}
	}
	placeholder := emptyState{
		"No jobs yet", "Select New job, or apply a manifest:",
		`echo 'jobs: [{name: wake, function: shout, cron: "0 7 * * *"}]' | ` + r.formatCommands("apply -f -"),
	}
	header := []string{"Name", "Function", "Trigger", "Mode", "Next", "Last batch", "Recent"}
	tableBlock := newTableBlock(jobs.Items, header, buildRow, placeholder).
		withSortLinks(r, map[string]string{"Name": "name", "Next": "next", "Last batch": "lastState"})
	return p.addDefinitionList(r, jobs, cmp.Or(err, stripErr), tableBlock, listScheduleFilters(r, "Last batch")...), nil
}

func showWorkflowList(r *request) (*page, error) {
	list, err := api.NewSearchClient(r.api).ListWorkflows(r.ctx, readScheduleQuery(r))
	p := &page{
		Title:       "Workflows",
		Section:     "workflows",
		AutoRefresh: true,
		Summary:     "Graphs of jobs, functions and decisions.",
		Buttons: []button{
			newLinkButton("New workflow", r.buildPath("new", "workflow")).withPrimaryStyle(), newFailuresButton(r),
		},
	}
	names := listNames(list, func(w api.Workflow) string { return w.Name })
	strips, stripErr := loadOutcomeStrips(r, "workflow", names)
	buildRow := func(w api.Workflow) []cell {
		var last cell
		if w.LastRun != nil {
			last = newStateCell(w.LastRun.State).withLink(r.buildPath("runs", w.LastRun.ID))
		}
		return []cell{
			newLinkCell(w.Name, r.buildPath("workflows", w.Name)).withMetadata(w.Definition.Metadata),
			newNumberCell(len(w.Definition.Steps)),
			newScheduleCell(w.Schedule, new(w.Definition.ToJobSpec())),
			newNextFiringCell(w.Paused, w.NextAt),
			last,
			strips[w.Name],
		}
	}
	placeholder := emptyState{
		"No workflows yet", "Select New workflow, and enter steps such as:",
		"- {name: settle, job: settle}\n- {name: notify, function: notify, after: [settle]}",
	}
	header := []string{"Name", "Steps", "Trigger", "Next", "Last run", "Recent"}
	tableBlock := newTableBlock(list.Items, header, buildRow, placeholder).
		withSortLinks(r, map[string]string{"Name": "name", "Next": "next", "Last run": "lastState"})
	return p.addDefinitionList(r, list, cmp.Or(err, stripErr), tableBlock, listScheduleFilters(r, "Last run")...), nil
}
