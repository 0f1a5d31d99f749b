package dispatch

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/schedulers/dispatch/internal/fairqueue"
	"github.com/rondo/rondo/schedulers/dispatch/internal/prefetch"
)

// keyedState is the part of a queue that only a function's keyed queue uses. Tasks with a key or a priority wait in
// this separate queue, so other tasks pay nothing for those features.
//
// A task waits in priorityBuffers until it is due, and then moves to fairQueue. The queue is never closed,
// because refilling fairQueue would read all of its due tasks.
type keyedState struct {
	fairQueue       *fairqueue.Queue
	priorityBuffers prefetch.PriorityBuffers
	// accountedIndexBytes is what memoryBudget.indexBytes currently includes for fairQueue.
	accountedIndexBytes int
	// maxNextPriority is an upper bound on the priority of the task that leaves fairQueue next.
	maxNextPriority int
}

func (q *queue) isKeyed() bool { return q.fairQueue != nil }

func (q *queue) hasKeyLimits() bool { return q.policy.KeyRules.FlowLimits != model.FlowLimits{} }

// openKeyedQueue returns f.keyedQueue, and creates it if necessary.
func (f *function) openKeyedQueue() *queue {
	if f.keyedQueue == nil {
		f.keyedQueue = &queue{fairQueue: fairqueue.New(f.cycle.StartedAt)}
		f.plainQueue.set.initQueue(f.keyedQueue, f, nil)
		f.keyedQueue.markDirty()
	}
	return f.keyedQueue
}

// fillFairQueue moves due tasks from the buffers to the fair queue, as far as the memory for its index allows.
func (q *queue) fillFairQueue() {
	for t := q.findAdmissibleTask(); t != nil; t = q.findAdmissibleTask() {
		q.priorityBuffers.Remove(t)
		q.raiseMaxNextPriority(t)
		q.fairQueue.Add(t, q.computeBudget())
	}
	q.fairQueue.RefreshKeys(q.cycle.Now)
}

// findAdmissibleTask returns the next buffered task that can move to the fair queue, or nil.
func (q *queue) findAdmissibleTask() *model.Task {
	if !q.policy.KeyRules.Ordered {
		return q.priorityBuffers.FindMostUrgent(q.cycle.Now, q.hasIndexCapacity)
	}
	if t := q.priorityBuffers.FindEarliest(q.cycle.Now); t != nil && q.hasIndexCapacity(t.Priority) {
		return t
	}
	return nil
}

// hasIndexCapacity reports whether the fair queue accepts another task of priority. One priority of one function may
// use three quarters of the index memory that all others leave, so no backlog keeps out another function or a higher
// priority.
func (q *queue) hasIndexCapacity(priority int) bool {
	const guaranteedShareCount = 1024
	q.updateIndexAccounting()
	memory := &q.set.memory
	totalBytes, ownBytes := 2*memory.limitBytes, q.fairQueue.GetLevelBytes(priority)
	otherBytes := memory.indexBytes - ownBytes
	return ownBytes < max(q.priorityBuffers.DivideBudget(totalBytes/guaranteedShareCount), (totalBytes-otherBytes)/4*3)
}

// findPendingPriority returns the highest priority that may have a due task which is about to enter the fair queue.
func (q *queue) findPendingPriority() (priority int, found bool) {
	priority, found = q.priorityBuffers.FindUnderrunPriority(q.cycle.Now, q.hasIndexCapacity)
	if t := q.findAdmissibleTask(); t != nil && (!found || t.Priority > priority) {
		return t.Priority, true
	}
	return priority, found
}

// raiseMaxNextPriority must be called before t enters the fair queue.
func (q *queue) raiseMaxNextPriority(t *model.Task) {
	if q.fairQueue.Len() == 0 || t.Priority > q.maxNextPriority {
		q.maxNextPriority = t.Priority
	}
}

// peekKeyedTask is peekUnroutedTask for a keyed queue. It also removes the tasks at the head that are in a backoff
// although their function is no longer ordered, and publishes [cycle.TaskOrderDisabled] for each.
func (q *queue) peekKeyedTask() *model.Task {
	now := q.cycle.Now
	for {
		t := q.fairQueue.Peek(now)
		if t == nil {
			q.fairQueue.RefreshKeys(now) // after this, a wake time of now means that a read is needed
			t = q.fairQueue.Peek(now)
		}
		pendingPriority, isPending := q.findPendingPriority()
		if isPending && (t == nil || pendingPriority > t.Priority && !q.policy.KeyRules.Ordered) {
			q.reserveWorkers(pendingPriority)
			t = nil
		}
		if t == nil {
			if q.fairQueue.Len() > 0 && q.fairQueue.NextWakeTime(now) <= now {
				q.reserveWorkers(q.maxNextPriority) // the next task must be read first
			}
			return nil
		}
		if !q.hasKeyLimits() {
			q.maxNextPriority = t.Priority // no limit can be blocking a task of a higher priority
		}
		if t.NotBefore <= now {
			return t
		}
		q.removeTask(t)
		q.cycle.Publish(cycle.TaskOrderDisabled{Task: t})
	}
}

// putBackTask is addTask for a task that was already due and has kept its queue position.
func (q *queue) putBackTask(t *model.Task) {
	// An ordered task must not enter the fair queue before an earlier task that has not been read yet.
	if !q.isKeyed() || q.policy.KeyRules.Ordered && !q.fairQueue.HasReached(t.QueuePosition()) {
		q.addTask(t)
		return
	}
	q.raiseMaxNextPriority(t)
	q.fairQueue.PutBack(t)
	q.markDirty()
}
