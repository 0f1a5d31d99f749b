package callbacks

import (
	"github.com/rondo/rondo/internal/model"
)

// getTaskEventKind returns the kind under which events and subscription patterns refer to t.
func getTaskEventKind(t *model.Task) string {
	if t.Kind == model.RetryTask || t.Kind == model.CallbackTask {
		return t.Kind.String()
	}
	return model.PlainTask.String()
}

// getBatchEventKind returns the kind under which events and subscription patterns refer to b.
func getBatchEventKind(b *model.Batch) string {
	if b.IsRun() {
		return "workflow"
	}
	return "batch"
}

func newTaskCompletion(t *model.Task, lastError string) *model.Completion {
	completion := &model.Completion{
		Kind: getTaskEventKind(t), Name: t.Function, Outcome: t.State.String(), Time: t.EndedAt.ToTime(),
		TaskID: t.ID.String(), BizNo: t.BizNo, IdempotentID: t.IdempotentID, Attempts: t.LastAttempt.Number,
		Error: lastError, Args: t.Payload, Result: t.Result, ResultError: t.ResultError(),
	}
	if model.IsInternalFunction(t.Function) {
		completion.Args = nil // a subscriber is a worker, and no worker may read the node's outgoing messages
	}
	if t.Batch != 0 {
		completion.BatchID = t.Batch.String()
	}
	return completion
}

func newBatchCompletion(b *model.Batch, spec *model.JobSpec) *model.Completion {
	completion := &model.Completion{
		Kind: getBatchEventKind(b), Name: b.Job.Name, Outcome: b.State.String(), Time: b.EndedAt.ToTime(),
		ScheduledAt: b.ScheduledAt.ToTime(), Error: b.Reason, Tasks: b.Counts(), Args: spec.Args,
		BizNo: b.BizNo, IdempotentID: b.IdempotentID,
	}
	if b.IsRun() {
		completion.RunID = b.ID.String()
	} else {
		completion.BatchID = b.ID.String()
	}
	if b.Args != nil {
		completion.Args = b.Args
	}
	return completion
}

// encodePayload cannot fail: the service accepts only valid JSON that stays within the depth limit when it is nested in
// a completion.
func encodePayload[T any](document *T) []byte {
	payload, _ := model.EncodeJSON(document)
	return payload
}
