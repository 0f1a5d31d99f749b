package service

import (
	"context"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/jobs"
)

// GetWorkflow returns a workflow.
func (g *Group) GetWorkflow(ctx context.Context, name string) (api.Workflow, error) {
	j, err := g.findJob(ctx, model.JobRef{Workflow: true, Name: name})
	if err != nil {
		return api.Workflow{}, err
	}
	return buildWorkflowDocument(j), nil
}

func buildWorkflowDocument(j ledger.JobView) api.Workflow {
	return api.NewWorkflow(j.Job, j.LatestBatch, jobs.DescribeSchedule)
}

// GetRun returns a run with its steps. If the run is unfinished, GetRun first waits up to wait for it to end.
func (g *Group) GetRun(ctx context.Context, id model.BatchID, wait time.Duration) (api.Run, error) {
	return waitForCompletion(ctx, g, g.driver.Batches, id, wait, nil, func(ctx context.Context) (api.Run, bool, error) {
		run, err := g.reader.GetRun(ctx, g.stored, id, model.MaxMessageBytes)
		if err == nil {
			err = GetCaller(ctx).CheckBatchRead(run.Batch)
		}
		if err != nil {
			return api.Run{}, false, err
		}
		document := api.NewRun(run.Batch, run.Steps)
		document.Reason = GetCaller(ctx).RedactCanceller(document.Reason)
		for i := range document.Steps {
			document.Steps[i].Error = GetCaller(ctx).RedactCanceller(document.Steps[i].Error)
		}
		for _, s := range run.Signals {
			document.Signals = append(document.Signals,
				api.UnreadSignal{Name: s.Name, PayloadBytes: s.PayloadBytes, ReceivedAt: s.ReceivedAt.ToTime()})
		}
		return document, run.State.IsTerminal(), nil
	})
}

// CancelRun cancels a run's running steps. The run ends once their handlers have stopped.
func (g *Group) CancelRun(ctx context.Context, id model.BatchID) (api.Run, error) {
	command := &engine.CancelBatch{ID: id, IsRun: true}
	if err := g.executeOnBatch(ctx, "cancel", command, &command.BatchTarget, model.BatchCancelled); err != nil {
		return api.Run{}, err
	}
	return g.GetRun(ctx, id, actionEffectTimeout)
}
