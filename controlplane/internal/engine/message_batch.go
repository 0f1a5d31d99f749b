package engine

import (
	"cmp"
	"container/list"

	"github.com/rondo/rondo/internal/model"
)

// messageBatch is the messages of one task, in the order in which they arrived.
type messageBatch struct {
	messages []*model.TriggerMessage
	// The first storedCount messages have rows.
	storedCount int
	// payloadBytes and originBytes are the sizes of the messages' elements in the task's documents, each with a comma.
	payloadBytes, originBytes int
	// element is the entry in [batchQueue.byAge].
	element *list.Element
	// task is 0 while the batch is open.
	task model.TaskID
}

// hasCapacityFor reports whether, with m added, neither the payload nor the subjects and headers would exceed maxBytes.
func (b *messageBatch) hasCapacityFor(m *model.TriggerMessage, maxBytes int) bool {
	return max(b.payloadBytes+len(m.Payload), b.originBytes+len(m.Origin))+len("[]") <= maxBytes
}

func (b *messageBatch) appendMessage(m *model.TriggerMessage) {
	b.messages = append(b.messages, m)
	b.payloadBytes += len(m.Payload) + len(",")
	b.originBytes += len(m.Origin) + len(",")
}

// buildTask returns the task of b, with the highest depth and the first trace context of its messages. The node owns
// it, so that no publisher can read the messages of another.
func (b *messageBatch) buildTask(stream string) *model.Task {
	first := b.messages[0]
	t := &model.Task{Function: first.Function, FlowKey: first.Key}
	payload, infos := append(make([]byte, 0, b.payloadBytes+1), '['), make([]byte, 0, b.originBytes)
	for i, m := range b.messages {
		if i > 0 {
			payload, infos = append(payload, ','), append(infos, ',')
		}
		payload, infos = append(payload, m.Payload...), append(infos, m.Origin...)
		t.Depth, t.Trace = max(t.Depth, m.Depth), cmp.Or(t.Trace, m.Trace)
	}
	payload = append(payload, ']')
	t.Payload = payload
	t.Origin = model.MessageOrigin{Trigger: first.Trigger, Stream: stream, Batch: true}.EncodePrefix().Complete(infos)
	return t
}
