package wire

import (
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// ToDocument returns the JSON document for e. id is the id of the event, and committedAt the time of its page.
func (e *Event) ToDocument(id model.EventID, committedAt model.Time) api.Event {
	event := api.Event{
		ID:          api.FormatID(id),
		Time:        committedAt.ToTime(),
		Kind:        e.Kind,
		Name:        e.Name,
		State:       e.State,
		BatchID:     api.FormatID(e.BatchId),
		TaskID:      api.FormatID(e.TaskId),
		ScheduledAt: model.Time(e.ScheduledAt).ToTime(),
		Reason:      e.Reason,
		Tasks: model.BatchCounts{
			Total: int(e.TaskCount), Succeeded: int(e.SucceededCount), Dead: int(e.DeadCount), Cancelled: int(e.CancelledCount),
		},
		Attempts:     int(e.AttemptCount),
		IdempotentID: e.IdempotentId,
		BizNo:        e.BizNo,
	}
	if e.Kind == "workflow" {
		event.RunID, event.BatchID = event.BatchID, ""
	}
	return event
}
