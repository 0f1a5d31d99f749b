package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

type listJournalInput struct {
	PageInput
	api.JournalFilter
	ID     model.TaskID `path:"id"`
	Cursor int          `query:"cursor" minimum:"0"`
}

type signalTaskInput struct {
	TaskInput
	SignalInput
}

type signalFunctionInput struct {
	ResourceInput
	SignalInput
	IdempotentID string `query:"idempotentId" required:"true" doc:"The idempotentId with which the task was submitted."`
}

func (s *server) registerJournalOperations() {
	s.registerGroupOperation(huma.Operation{
		OperationID: "list-task-journal", Method: http.MethodGet, Path: "/tasks/{id}/journal",
		Summary: "List the steps and signals of a task, starting with the page of the most recent ones",
	}, func(ctx context.Context, g *service.Group, in *listJournalInput) (api.Journal, error) {
		return g.Journals.GetJournal(ctx, in.ID, in.JournalFilter, in.Cursor, in.Limit)
	})
	s.registerGroupOperation(newSignalOperation("task", "/tasks/{id}", "a task"),
		func(ctx context.Context, g *service.Group, in *signalTaskInput) (api.SignalReceipt, error) {
			if in.ID == 0 {
				return api.SignalReceipt{}, model.NewTaskNotFoundError(0)
			}
			return in.sendToTask(ctx, g, model.TaskAddress{ID: in.ID})
		})
	s.registerGroupOperation(newSignalOperation("function", "/functions/{name}", "the task that has an idempotentId"),
		func(ctx context.Context, g *service.Group, in *signalFunctionInput) (api.SignalReceipt, error) {
			key := model.IdempotencyKey{Function: in.Name, IdempotentID: in.IdempotentID}
			return in.sendToTask(ctx, g, model.TaskAddress{Key: key})
		})
}

func (in *SignalInput) sendToTask(
	ctx context.Context, g *service.Group, address model.TaskAddress,
) (api.SignalReceipt, error) {
	signal, err := in.parseSignal(ctx)
	if err != nil {
		return api.SignalReceipt{}, err
	}
	receipt, err := g.Journals.SendSignalAndWait(ctx, address, signal)
	return api.NewSignalReceipt(receipt), err
}
