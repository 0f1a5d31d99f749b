package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// TaskInput holds the path parameters that identify a task. It is exported for huma's reflection.
type TaskInput struct {
	GroupInput
	ID model.TaskID `path:"id"`
}

type getTaskInput struct {
	TaskInput
	WaitInput
}

type listTasksInput struct {
	PageInput
	api.TaskFilter
	Cursor      model.TaskID `query:"cursor"`
	OldestFirst bool         `query:"oldestFirst" doc:"List in ascending order. The cursor is then the lowest id to include."`
}

type getLogsInput struct {
	TaskInput
	api.LogQuery
}

func (s *server) registerTaskOperations() {
	s.registerGroupOperation(huma.Operation{OperationID: "list-tasks", Method: http.MethodGet, Path: "/tasks"}, readTasks)
	s.registerGroupOperation(huma.Operation{
		OperationID: "get-task", Method: http.MethodGet, Path: "/tasks/{id}",
	}, readTask)
	s.registerGroupOperation(huma.Operation{
		OperationID: "get-task-logs", Method: http.MethodGet, Path: "/tasks/{id}/logs",
	}, readLogs)
	s.registerGroupOperation(huma.Operation{OperationID: "explain-task", Method: http.MethodGet, Path: "/tasks/{id}/why"},
		func(ctx context.Context, g *service.Group, in *TaskInput) (api.Explanation, error) {
			return g.ExplainTask(ctx, in.ID)
		})
	s.registerTaskActions()
}

func readTask(ctx context.Context, g *service.Group, in *getTaskInput) (api.Task, error) {
	wait, err := in.parseWaitTimeout()
	if err != nil {
		return api.Task{}, err
	}
	return g.GetTask(ctx, in.ID, wait)
}

func readTasks(ctx context.Context, g *service.Group, in *listTasksInput) (api.Page[api.Task], error) {
	return g.ListTasks(ctx, in.TaskFilter, in.Cursor, in.Limit, in.OldestFirst)
}

func readLogs(ctx context.Context, g *service.Group, in *getLogsInput) (api.LogPage, error) {
	return g.ListLogLines(ctx, in.ID, in.LogQuery)
}
