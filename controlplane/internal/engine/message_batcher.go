package engine

import (
	"cmp"
	"container/list"
	"maps"
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
)

// maxStagedBytes bounds the memory of a group's open batches. Beyond it, the oldest ones are closed early.
const maxStagedBytes = 16 << 20

// messageBatcher collects the messages of triggers with a batch setting, and creates one task for each batch. A message
// gets a row only if its batch is still open at the end of the cycle. It implements [cycle.Component].
type messageBatcher struct {
	cycle.BaseComponent
	cycle    *cycle.State
	triggers *triggerStates
	tasks    *taskStore

	// queues has, by trigger name, the queues that have an open batch.
	queues map[string]*batchQueue
	// stagedKeys has the keys of the aliases of all messages in open batches, and memoryBytes is their size.
	stagedKeys  map[model.IdempotencyKey]bool
	memoryBytes int
	// unstored lists the batches to which this cycle has added a message.
	unstored []*messageBatch
	lastID   int64
}

// batchSettings is the part of a trigger's definition to which its open batches belong.
type batchSettings struct {
	size                            int
	wait                            time.Duration
	function, stream, keyExpression string
}

// batchQueue has the open batches of one trigger, at most one for each key.
type batchQueue struct {
	trigger  string
	settings batchSettings
	byKey    map[string]*messageBatch
	// byAge has the batches in the order in which they were opened.
	byAge                     list.List
	messageCount, memoryBytes int
}

func (q *batchQueue) getOldest() *messageBatch { return q.byAge.Front().Value.(*messageBatch) }

// getDeadline returns when the oldest batch must be closed.
func (q *batchQueue) getDeadline() model.Time {
	return q.getOldest().messages[0].StoredAt.Add(q.settings.wait)
}

func newMessageBatcher(tasks *taskStore, triggers *triggerStates, staged []*model.TriggerMessage) *messageBatcher {
	b := &messageBatcher{
		cycle: tasks.cycle, triggers: triggers, tasks: tasks,
		queues: map[string]*batchQueue{}, stagedKeys: map[model.IdempotencyKey]bool{},
	}
	for _, m := range staged {
		_, batch := b.stageMessage(m)
		batch.storedCount, b.lastID = len(batch.messages), m.ID
	}
	return b
}

// getSettings returns the current settings of the trigger with name. They are zero unless it collects batches.
func (b *messageBatcher) getSettings(name string) batchSettings {
	if d := b.triggers.findDefinition(name); d != nil && d.Batch != nil {
		return batchSettings{*d.Batch.Size, time.Duration(*d.Batch.Wait), d.Function, d.Stream, d.Key}
	}
	return batchSettings{}
}

func (b *messageBatcher) isKeyStaged(key model.IdempotencyKey) bool { return b.stagedKeys[key] }

// addMessage adds a copy of message to the batch of its key. It returns the batch's task if that is complete now.
func (b *messageBatcher) addMessage(message *model.TriggerMessage) model.TaskID {
	m := new(*message)
	m.StoredAt = b.cycle.Now
	if settings := b.getSettings(m.Trigger); settings.function != m.Function { // m predates a change of its trigger
		return b.createTask(&messageBatch{messages: []*model.TriggerMessage{m}}, settings.stream)
	}
	if q := b.queues[m.Trigger]; q != nil {
		if open := q.byKey[m.Key]; open != nil && !open.hasCapacityFor(m, b.cycle.Config.MaxPayload) {
			b.closeBatch(q, open)
		}
	}
	q, batch := b.stageMessage(m)
	b.triggers.setStagedCount(q.trigger, q.messageCount)
	if len(batch.messages) >= q.settings.size {
		return b.closeBatch(q, batch)
	}
	if len(batch.messages) == batch.storedCount+1 {
		b.unstored = append(b.unstored, batch)
	}
	for b.memoryBytes > maxStagedBytes {
		largest := slices.MaxFunc(b.listQueues(), func(x, y *batchQueue) int { return x.memoryBytes - y.memoryBytes })
		b.closeBatch(largest, largest.getOldest())
	}
	return batch.task
}

// stageMessage appends m to the batch of its key, which it opens if necessary.
func (b *messageBatcher) stageMessage(m *model.TriggerMessage) (*batchQueue, *messageBatch) {
	q := b.queues[m.Trigger]
	if q == nil {
		q = &batchQueue{trigger: m.Trigger, settings: b.getSettings(m.Trigger), byKey: map[string]*messageBatch{}}
		b.queues[m.Trigger] = q
	}
	batch := q.byKey[m.Key]
	if batch == nil {
		batch = new(messageBatch)
		q.byKey[m.Key], batch.element = batch, q.byAge.PushBack(batch)
	}
	batch.appendMessage(m)
	q.messageCount++
	q.memoryBytes += m.EstimateSize()
	b.memoryBytes += m.EstimateSize()
	for _, alias := range m.ListAliases() {
		b.stagedKeys[alias.Key] = true
	}
	return q, batch
}

// closeBatch replaces the open batch of q with its task.
func (b *messageBatcher) closeBatch(q *batchQueue, batch *messageBatch) model.TaskID {
	delete(q.byKey, batch.messages[0].Key)
	if q.byAge.Remove(batch.element); q.byAge.Len() == 0 {
		delete(b.queues, q.trigger)
	}
	for _, m := range batch.messages {
		q.memoryBytes -= m.EstimateSize()
		b.memoryBytes -= m.EstimateSize()
		for _, alias := range m.ListAliases() {
			delete(b.stagedKeys, alias.Key)
		}
	}
	q.messageCount -= len(batch.messages)
	b.triggers.setStagedCount(q.trigger, q.messageCount)
	rows := &b.cycle.Changes.Messages.Staged
	rows.Deleted = append(rows.Deleted, batch.messages[:batch.storedCount]...)
	return b.createTask(batch, q.settings.stream)
}

// createTask creates the task of batch. It is never debounced, because that would discard another batch.
func (b *messageBatcher) createTask(batch *messageBatch, stream string) model.TaskID {
	t := batch.buildTask(stream)
	t.ScheduledAt = b.cycle.Now
	b.tasks.CreateGenerated(t)
	for _, m := range batch.messages {
		b.tasks.idempotency.addMessageAliases(m, t.ID)
	}
	b.triggers.countTask(batch.messages[0].Trigger)
	batch.task = t.ID
	return t.ID
}

// listQueues returns the queues in order of trigger name.
func (b *messageBatcher) listQueues() []*batchQueue {
	compareNames := func(x, y *batchQueue) int { return cmp.Compare(x.trigger, y.trigger) }
	return slices.SortedFunc(maps.Values(b.queues), compareNames)
}

// HandleEvent implements [cycle.Component]. It closes the batches of a trigger that was changed or deleted.
func (b *messageBatcher) HandleEvent(event cycle.Event) {
	if _, isCatalogChange := event.(cycle.CatalogChanged); !isCatalogChange {
		return
	}
	for _, q := range b.listQueues() {
		for q.byAge.Len() > 0 && q.settings != b.getSettings(q.trigger) {
			b.closeBatch(q, q.getOldest())
		}
	}
}

// RunTimers implements [cycle.Component].
func (b *messageBatcher) RunTimers() {
	if b.NextWakeTime() > b.cycle.Now {
		return
	}
	for _, q := range b.listQueues() {
		for q.byAge.Len() > 0 && q.getDeadline() <= b.cycle.Now {
			b.closeBatch(q, q.getOldest())
		}
	}
}

// Flush implements [cycle.Component].
func (b *messageBatcher) Flush() {
	rows := &b.cycle.Changes.Messages.Staged
	for _, batch := range b.unstored {
		for ; batch.task == 0 && batch.storedCount < len(batch.messages); batch.storedCount++ {
			b.lastID++
			batch.messages[batch.storedCount].ID = b.lastID
			rows.Created = append(rows.Created, batch.messages[batch.storedCount])
		}
	}
	b.unstored = nil
}

// NextWakeTime implements [cycle.Component].
func (b *messageBatcher) NextWakeTime() model.Time {
	wakeTime := model.Never
	if len(b.queues) > 0 && !b.cycle.IsHalted() {
		for _, q := range b.queues {
			wakeTime = min(wakeTime, q.getDeadline())
		}
	}
	return wakeTime
}
