package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func newWhyCommand(g *globalOptions) *cobra.Command {
	explain := func(client *api.Client, ctx context.Context, name string) (api.Explanation, error) {
		explanation, err := client.ExplainJob(ctx, name)
		if errors.Is(err, model.NotFound) {
			explanation, err = client.ExplainWorkflow(ctx, name)
		}
		if errors.Is(err, model.NotFound) {
			explanation, err = api.NewTriggerClient(client).ExplainTrigger(ctx, name)
		}
		if !errors.Is(err, model.NotFound) {
			return explanation, err
		}
		if _, parseErr := model.ParseTaskID(name); parseErr == nil {
			return explainTaskOrRun(ctx, client, name)
		}
		return explanation, fmt.Errorf("no job, workflow or trigger is named %.100q in this group: "+
			"see `rondo job list`, `rondo workflow list` and `rondo trigger list`", name)
	}
	cmd := newRequestCommand(g, "why JOB|WORKFLOW|TRIGGER|TASK_ID",
		"Explain why a job, workflow, trigger or task has not run", explain, describeExplanation)
	cmd.Long = cmd.Short + ".\n\nAn id that matches no task is taken as a run's. `rondo run why ID` always explains a run."
	cmd.Example = "  rondo why settle\n  rondo why 42"
	return cmd
}

// explainTaskOrRun explains the task with id or, if there is none, the run with id.
func explainTaskOrRun(ctx context.Context, client *api.Client, id string) (api.Explanation, error) {
	explanation, err := client.ExplainTask(ctx, id)
	if errors.Is(err, model.NotFound) {
		if ofRun, runErr := api.NewRunClient(client).ExplainRun(ctx, id); runErr == nil {
			return ofRun, nil
		}
	}
	return explanation, err
}

func describeExplanation(explanation api.Explanation) string {
	return explanation.Kind + " " + explanation.Name + ":\n  - " + strings.Join(explanation.Reasons, "\n  - ")
}
