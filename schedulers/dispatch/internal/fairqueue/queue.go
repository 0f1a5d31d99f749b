// Package fairqueue orders the due tasks of a function that have a key or a priority.
package fairqueue

import (
	"cmp"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/timers"
)

// Queue selects the task that starts next: the highest priority first, and within a priority the keys in round-robin
// order, each within its concurrency and rate limits.
//
// It holds a reference of a few bytes for every task, and complete tasks only as a cache.
// So the long backlog of one key neither hides another key nor exhausts the memory.
type Queue struct {
	keyLimiter
	taskCache
	// levels is in descending order of priority.
	levels   []*priorityLevel
	refCount int
	// lastAdded is the latest position passed to Add since the last Clear.
	lastAdded model.QueuePosition
}

// The estimated memory of a taskRef, a keyQueue and a keyState.
const taskRefBytes, keyQueueBytes, keyStateBytes = 6, 160, 192

// New returns an empty queue. Rate limits that are not stored count as exhausted at startedAt.
func New(startedAt model.Time) *Queue {
	return &Queue{
		keys: map[string]*keyState{}, timers: timers.NewQueue[*keyState](), startedAt: startedAt,
		tasks: map[model.QueuePosition]*model.Task{},
	}
}

// SetRules replaces the key rules. If that changes the order of the tasks, it clears the queue and returns true:
// the caller must add all tasks again.
func (q *Queue) SetRules(rules model.KeyRules) (cleared bool) {
	if rules == q.rules {
		return false
	}
	cleared = rules.Ordered != q.rules.Ordered && q.refCount > 0
	q.rules = rules
	for _, key := range q.listKeys() {
		q.markKeyDirty(key)
	}
	if cleared {
		q.Clear()
	}
	return cleared
}

// Clear removes all tasks. The keys keep their rate limit states and their counts of in-flight tasks.
func (q *Queue) Clear() {
	for _, key := range q.listKeys() {
		for len(key.queues) > 0 {
			q.deleteKeyQueue(key.queues[0])
		}
	}
	q.levels, q.lastAdded = nil, model.QueuePosition{}
	q.evictAll()
}

// Len returns the number of task references, including stale ones.
func (q *Queue) Len() int { return q.refCount }

// IsEmpty reports whether the queue has no task and no key state.
func (q *Queue) IsEmpty() bool { return len(q.keys) == 0 }

// IndexBytes returns the estimated memory of the task references and their keys.
func (q *Queue) IndexBytes() int { return q.indexBytes }

// GetLevelBytes returns the part of [Queue.IndexBytes] that belongs to the level which tasks of priority enter.
func (q *Queue) GetLevelBytes(priority int) int {
	if q.rules.Ordered {
		priority = 0
	}
	if index, found := q.searchLevel(priority); found {
		return min(q.levels[index].bytes, q.indexBytes)
	}
	return 0
}

func (q *Queue) searchLevel(priority int) (index int, found bool) {
	return slices.BinarySearchFunc(q.levels, priority, func(level *priorityLevel, priority int) int {
		return cmp.Compare(priority, level.priority)
	})
}

// Add appends a due task, which may lack its documents, to its key queue. cacheBudgetBytes bounds the task cache.
func (q *Queue) Add(t *model.Task, cacheBudgetBytes int) {
	position := t.QueuePosition()
	if q.lastAdded.Before(position) {
		q.lastAdded = position
	}
	queue, taskBytes := q.reserveRef(t), t.EstimateSize()+t.UnloadedBytes
	queue.pushBack(taskRef{position, taskBytes})
	// A task far back in its key queue would take cache capacity from tasks that start sooner.
	startsSoon := q.cachedBytes < cacheBudgetBytes/2 && queue.length*taskBytes < cacheBudgetBytes/2 ||
		queue.length == 1 && q.cachedBytes < cacheBudgetBytes
	if startsSoon && t.UnloadedBytes == 0 {
		q.CacheTask(position, t)
	} else {
		q.evictTask(position)
	}
}

// HasReached reports whether a task at position, or at a later one, has been added.
func (q *Queue) HasReached(position model.QueuePosition) bool { return !q.lastAdded.Before(position) }

// PutBack returns a removed task to its position in its key queue.
func (q *Queue) PutBack(t *model.Task) {
	q.reserveRef(t).insertInOrder(taskRef{t.QueuePosition(), t.EstimateSize()})
	q.CacheTask(t.QueuePosition(), t)
}

// reserveRef counts a new reference to t, and returns the key queue into which the caller must insert it.
func (q *Queue) reserveRef(t *model.Task) *keyQueue {
	key, priority := q.findOrCreateKey(t.FlowKey), t.Priority
	if q.rules.Ordered && t.FlowKey != "" {
		priority = 0 // submit order takes precedence over priority
	}
	q.refCount++
	q.indexBytes += taskRefBytes
	for _, queue := range key.queues {
		if queue.level.priority == priority {
			queue.level.bytes += taskRefBytes
			return queue
		}
	}
	index, found := q.searchLevel(priority)
	if !found {
		q.levels = slices.Insert(q.levels, index, &priorityLevel{priority: priority})
	}
	queue := &keyQueue{key: key, level: q.levels[index]}
	key.queues = append(key.queues, queue)
	queue.level.scheduleQueue(queue, newKeys)
	q.indexBytes += keyQueueBytes
	queue.level.bytes += keyQueueBytes + keyStateBytes + len(key.name) + taskRefBytes
	return queue
}

// Peek returns the task that starts next. It returns nil if no task may start, or if the next one is not cached.
func (q *Queue) Peek(now model.Time) *model.Task {
	for _, level := range q.levels {
		for queue := level.peekQueue(); queue != nil; queue = level.peekQueue() {
			position := queue.head[0].position
			t, isCached := q.tasks[position]
			startTime := q.computeNextStartTime(queue.key, now)
			if t != nil && q.rules.Ordered {
				startTime = max(startTime, t.NotBefore)
			}
			switch {
			case startTime > now:
				level.popQueue()
				q.timers.Set(&queue.key.timer, startTime)
			case !isCached:
				q.hasCacheMiss = true
				return nil
			case t == nil: // the reference is stale
				q.evictTask(position)
				q.popRef(queue)
			default:
				return t
			}
		}
	}
	return nil
}

// Remove records that t has left the queue. If t is next in its level, its key moves to the end of the round.
// Otherwise its reference becomes stale.
func (q *Queue) Remove(t *model.Task) {
	q.evictTask(t.QueuePosition())
	for _, level := range q.levels {
		if queue := level.peekQueue(); queue != nil && queue.head[0].position == t.QueuePosition() {
			q.popRef(queue)
			if queue.length > 0 {
				level.popQueue()
				level.scheduleQueue(queue, activeKeys)
			}
			return
		}
	}
	if key := q.keys[t.FlowKey]; key != nil {
		q.markKeyDirty(key) // the key may have been waiting for t.NotBefore
	}
}

// Replace makes t the cached copy of the task at its position, if there is one.
func (q *Queue) Replace(t *model.Task) {
	if q.tasks[t.QueuePosition()] != nil {
		q.CacheTask(t.QueuePosition(), t)
	}
	if key := q.keys[t.FlowKey]; key != nil {
		q.markKeyDirty(key) // the key may have been waiting for t.NotBefore
	}
}

// popRef removes the first reference of queue, which must be the next key queue of its level.
func (q *Queue) popRef(queue *keyQueue) {
	q.refCount--
	q.indexBytes -= taskRefBytes
	queue.level.bytes -= taskRefBytes
	queue.popFront()
	if queue.length == 0 {
		queue.level.popQueue()
		q.deleteKeyQueue(queue)
	}
}

func (q *Queue) deleteKeyQueue(queue *keyQueue) {
	key, queueBytes := queue.key, keyQueueBytes+queue.length*taskRefBytes
	key.queues = slices.DeleteFunc(key.queues, func(other *keyQueue) bool { return other == queue })
	q.refCount -= queue.length
	q.indexBytes -= queueBytes
	queue.level.bytes -= queueBytes + keyStateBytes + len(key.name)
	q.markKeyDirty(key)
}

// NextWakeTime returns now if the queue needs a read or a call to [Queue.RefreshKeys],
// and otherwise when the next blocked key may start a task.
func (q *Queue) NextWakeTime(now model.Time) model.Time {
	if q.hasCacheMiss || len(q.keysToLoad)+len(q.dirtyKeys) > 0 {
		return now
	}
	return q.timers.NextExpiry()
}
