package dispatch

import (
	"cmp"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/schedulers/dispatch/internal/prefetch"
)

// queueLoader reads from the ledger what the queues with an expired timer lack.
type queueLoader struct {
	queues *queueSet
	tasks  Tasks

	// refills has the buffer that requested each element of ReadSet.Queues.
	refills    []*prefetch.Buffer
	keyedReads []keyedRead
	// totalBytes is the read budget of the current cycle, and remainingBytes what is left of it.
	totalBytes, remainingBytes int
}

// keyedRead is what one cycle reads for the fair queue of a keyed queue.
type keyedRead struct {
	queue           *queue
	positions       []model.QueuePosition
	rateLimitKeys   []string
	readsPriorities bool
}

func (l *queueLoader) planReads(reads *ledger.ReadSet) {
	// An idle group starts with a small budget, because the node has not given it a share of its memory yet.
	l.totalBytes = min(cycle.MaxReadBytes, max(cycle.MaxReadBytes/16, 4*l.queues.memory.sumUsedBytes()))
	for l.remainingBytes = l.totalBytes; l.remainingBytes > 0; {
		q, ok := l.queues.timers.PopExpired(l.queues.cycle.Now)
		if !ok {
			return
		}
		q.markDirty()
		if !q.isKeyed() {
			stored := ledger.Queue{Function: q.function.Name}
			if q.batch != nil {
				stored.Batch = q.batch.ID
			}
			l.planRefill(reads, q, stored, q.buffer, q.computeBudget())
			continue
		}
		fairQueueBytes := l.planFairQueueReads(reads, q)
		for priority, buffer := range q.priorityBuffers.All() {
			stored := ledger.NewKeyedQueue(q.function.Name, priority)
			l.planRefill(reads, q, stored, buffer, q.priorityBuffers.DivideBudget(q.computeBudget()))
		}
		l.remainingBytes -= fairQueueBytes
	}
}

// planRefill requests the next tasks of the ledger queue stored, if buffer needs them.
func (l *queueLoader) planRefill(
	reads *ledger.ReadSet, q *queue, stored ledger.Queue, buffer *prefetch.Buffer, budgetBytes int,
) {
	from, freeBytes := buffer.NextRefillRange(q.cycle.Now, budgetBytes)
	if freeBytes == 0 || l.remainingBytes <= 0 {
		return
	}
	if buffer.IsUnread() {
		// Most unread queues are empty, and workers stay reserved until all have been read, so they share the cycle.
		freeBytes = min(freeBytes, max(l.totalBytes/max(1, q.share.busyCount), cycle.MinQueryBytes))
	}
	maxBytes := min(freeBytes, max(l.remainingBytes, cycle.MinQueryBytes))
	reads.Queues = append(reads.Queues, ledger.QueueRange{
		Queue: stored, From: from, Until: q.cycle.Now.Add(prefetch.Horizon), MaxBytes: maxBytes,
	})
	l.refills = append(l.refills, buffer)
	l.remainingBytes -= max(maxBytes, cycle.MinQueryBytes)
}

// planFairQueueReads requests the tasks, rate limit states and priorities that the keyed queue q lacks,
// and returns their estimated size.
func (l *queueLoader) planFairQueueReads(reads *ledger.ReadSet, q *queue) (readBytes int) {
	read := keyedRead{queue: q, readsPriorities: q.priorityBuffers.NeedsPriorities()}
	read.positions, readBytes = q.fairQueue.PlanTaskReads(q.computeBudget(), l.remainingBytes)
	for _, position := range read.positions {
		reads.KeyedTasks = append(reads.KeyedTasks, position.ID)
	}
	read.rateLimitKeys = q.fairQueue.PlanRateLimitReads(1 + l.remainingBytes/model.MaxKeyBytes)
	for _, key := range read.rateLimitKeys {
		reads.RateLimitStates = append(reads.RateLimitStates, model.FlowKey{Function: q.function.Name, Key: key})
	}
	if read.readsPriorities {
		reads.Priorities, readBytes = append(reads.Priorities, q.function.Name), readBytes+cycle.MinQueryBytes
	}
	l.keyedReads = append(l.keyedReads, read)
	return readBytes + len(read.rateLimitKeys)*model.MaxKeyBytes
}

func (l *queueLoader) applyReads(rows *ledger.ReadResult) {
	for i, page := range rows.Queues {
		l.refills[i].Refill(slices.DeleteFunc(page.Tasks, l.isAssignedOrRouted), page.Next, l.queues.cycle.Now)
	}
	slices.SortFunc(rows.KeyedTasks, func(a, b *model.Task) int { return cmp.Compare(a.ID, b.ID) })
	priorities := rows.Priorities
	for _, read := range l.keyedReads {
		q := read.queue
		if read.readsPriorities {
			q.priorityBuffers.SetPriorities(priorities[0])
			priorities = priorities[1:]
		}
		for _, position := range read.positions {
			q.fairQueue.CacheTask(position, l.findWaitingTask(rows.KeyedTasks, position))
		}
		for _, key := range read.rateLimitKeys {
			q.fairQueue.SetRateLimitState(key, rows.RateLimitStates[model.FlowKey{Function: q.function.Name, Key: key}])
		}
	}
	l.refills, l.keyedReads = nil, nil
}

// findWaitingTask returns the element of tasksByID that still waits at position, or nil.
func (l *queueLoader) findWaitingTask(tasksByID []*model.Task, position model.QueuePosition) *model.Task {
	index, found := slices.BinarySearchFunc(tasksByID, position.ID, func(t *model.Task, id model.TaskID) int {
		return cmp.Compare(t.ID, id)
	})
	if !found {
		return nil
	}
	if t := tasksByID[index]; t.State.IsQueued() && t.QueuePosition() == position && !l.isAssignedOrRouted(t) {
		return t
	}
	return nil
}

// isAssignedOrRouted reports whether t, although queued in the ledger, must not enter a buffer again.
func (l *queueLoader) isAssignedOrRouted(t *model.Task) bool {
	return l.tasks.IsInFlight(t.ID) || l.queues.routedTasks[t.ID] != nil
}
