package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

type putWorkflowInput struct {
	ResourceInput
	RevisionInput
	Body api.WorkflowOverride
}

func (s *server) registerWorkflowOperations() {
	s.registerScheduleOperations(true, (*service.Group).GetWorkflow,
		func(ctx context.Context, g *service.Group, triggered service.TriggerResult) (api.Run, error) {
			run, err := g.GetRun(ctx, triggered.Batch, 0)
			run.ID, run.Duplicate = triggered.Batch.String(), triggered.Duplicate
			return run, err
		})
	s.registerGroupOperation(huma.Operation{
		OperationID: "put-workflow", Method: http.MethodPut, Path: "/workflows/{name}",
		Summary: "Create a workflow, or replace its overrides",
	}, func(ctx context.Context, g *service.Group, in *putWorkflowInput) (api.Workflow, error) {
		revision, err := in.resolveRevision(in.Body.Revision)
		if err != nil {
			return api.Workflow{}, err
		}
		entry := model.WorkflowEntry{Name: in.Name, WorkflowSpec: in.Body.WorkflowSpec, Paused: in.Body.Paused}
		m := &model.Manifest{Workflows: []model.WorkflowEntry{entry}}
		applied, err := g.ApplyManifest(ctx, m, revision, false)
		if err != nil {
			return api.Workflow{}, err
		}
		workflow, err := g.GetWorkflow(ctx, in.Name)
		workflow.Warning = applied.Changes[0].Warning
		return workflow, err
	})
}
