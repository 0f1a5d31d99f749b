package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/api"
)

type deadLettersInput struct {
	GroupInput
	api.TaskFilter
	Incremental bool   `query:"incremental" doc:"Respond after about 30 ms with the counts so far, and with next if tasks remain."`
	Cursor      string `query:"cursor" doc:"Continue the counts of an incremental response with the same filter. After 5 minutes they start again."`
}

func (s *server) registerStatusOperations() {
	s.registerGroupOperation(huma.Operation{
		OperationID: "get-status", Method: http.MethodGet, Path: "/status",
		Summary: "Get the group's task counts and the last 15 minutes of its history",
	}, func(ctx context.Context, g *service.Group, _ *GroupInput) (api.GroupStatus, error) {
		return s.service.NewHealth(g).GetStatus(ctx)
	})

	for _, kind := range []string{"function", "scene"} {
		s.registerGroupOperation(huma.Operation{
			OperationID: "get-" + kind + "-backlog", Method: http.MethodGet, Path: "/" + kind + "s/{name}/backlog",
			Summary: "Count the due, running and scheduled tasks of a " + kind + ", which need not exist yet",
		}, func(ctx context.Context, g *service.Group, in *ResourceInput) (api.Backlog, error) {
			return service.MeasureBacklog(ctx, g, in.Name)
		})
	}

	s.registerList("worker", func(ctx context.Context, g *service.Group) ([]api.Worker, error) {
		return g.ListWorkers(ctx)
	})

	// A scan uses memory for each distinct cause, so each group runs one scan at a time.
	var scanLocks groupLocks
	s.registerGroupOperation(huma.Operation{
		OperationID: "list-dead-letters", Method: http.MethodGet, Path: "/dead-letters",
		Summary: "Count the dead tasks that match a filter, by function and cause",
	}, func(ctx context.Context, g *service.Group, in *deadLettersInput) (api.DeadLetters, error) {
		unlock, err := scanLocks.lockGroup(ctx, in.Group)
		if err != nil {
			return api.DeadLetters{}, err
		}
		defer unlock()
		return g.SummarizeDeadLetters(ctx,
			service.DeadLetterQuery{Filter: in.TaskFilter, IsIncremental: in.Incremental, Cursor: in.Cursor})
	})
}
