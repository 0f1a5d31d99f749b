package callbacks

import (
	"google.golang.org/protobuf/proto"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// outbox collects the events of one commit. They are stored as one row, which the relay copies to the event stream.
type outbox struct{ events []*wire.Event }

func (o *outbox) addTaskEvent(t *model.Task) {
	o.events = append(o.events, &wire.Event{
		Kind: getTaskEventKind(t), Name: t.Function, State: t.State.String(), TaskId: int64(t.ID), BatchId: int64(t.Batch),
		ScheduledAt: int64(t.ScheduledAt), Reason: model.SummarizeError(t.LastAttempt.Error),
		AttemptCount: int64(t.LastAttempt.Number), IdempotentId: t.IdempotentID, BizNo: t.BizNo,
	})
}

func (o *outbox) addBatchEvent(b *model.Batch, state string) {
	o.events = append(o.events, &wire.Event{
		Kind: getBatchEventKind(b), Name: b.Job.Name, State: state, BatchId: int64(b.ID),
		ScheduledAt: int64(b.ScheduledAt), Reason: b.Reason, IdempotentId: b.IdempotentID, BizNo: b.BizNo,
		TaskCount: int32(b.Tasks), SucceededCount: int32(b.Succeeded), DeadCount: int32(b.Dead),
		CancelledCount: int32(b.Cancelled),
	})
}

// takePage empties the outbox and returns its events, numbered from lastID+1. It returns nil if there are none.
func (o *outbox) takePage(lastID model.EventID, now model.Time) *model.EventPage {
	events := o.events
	if o.events = nil; len(events) == 0 {
		return nil
	}
	data, _ := proto.Marshal(&wire.EventPage{Events: events}) // it fails only on invalid UTF-8, which the service rejects
	return &model.EventPage{First: lastID + 1, Last: lastID + model.EventID(len(events)), At: now, Data: data}
}
