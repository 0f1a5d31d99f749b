package fairqueue

import (
	"github.com/rondo/rondo/internal/model"
)

// taskCache holds some of the tasks that the references stand for.
type taskCache struct {
	// tasks has a nil value for a stale reference.
	tasks       map[model.QueuePosition]*model.Task
	cachedBytes int
	// hasCacheMiss is set if the task that starts next is not in tasks.
	hasCacheMiss bool
}

const (
	// maxTasksPerRead is about the number of tasks that the workers can accept in one cycle.
	maxTasksPerRead = 2048
	staleEntryBytes = 64
)

// estimateEntryBytes counts only the parts of t whose size cannot change while t is cached.
func estimateEntryBytes(t *model.Task) int {
	if t == nil {
		return staleEntryBytes
	}
	return new(model.Task).EstimateSize() + len(t.Payload)
}

// CacheTask stores the task that waits at position. A nil t marks the reference to position as stale.
func (c *taskCache) CacheTask(position model.QueuePosition, t *model.Task) {
	c.evictTask(position)
	c.tasks[position] = t
	c.cachedBytes += estimateEntryBytes(t)
}

func (c *taskCache) evictTask(position model.QueuePosition) {
	if t, isCached := c.tasks[position]; isCached {
		delete(c.tasks, position)
		c.cachedBytes -= estimateEntryBytes(t)
	}
}

func (c *taskCache) evictAll() { c.tasks, c.cachedBytes = map[model.QueuePosition]*model.Task{}, 0 }

// CachedBytes returns the estimated memory of the cached tasks.
func (c *taskCache) CachedBytes() int { return c.cachedBytes }

// TrimCache empties the cache if it is more than twice budgetBytes. A single task is kept whatever its size.
func (c *taskCache) TrimCache(budgetBytes int) {
	if c.cachedBytes > 2*budgetBytes && len(c.tasks) > 1 {
		c.evictAll()
	}
}

// PlanTaskReads returns, after a cache miss, the positions of the uncached tasks that start next and their total size.
// The caller must pass each position to [Queue.CacheTask].
func (q *Queue) PlanTaskReads(cacheBudgetBytes, maxReadBytes int) (positions []model.QueuePosition, readBytes int) {
	if !q.hasCacheMiss {
		return nil, 0
	}
	q.hasCacheMiss = false
	if q.cachedBytes > cacheBudgetBytes {
		q.evictAll()
	}
	remainingBytes, remainingTasks := min(cacheBudgetBytes/2, maxReadBytes), maxTasksPerRead
	for _, level := range q.levels {
		// Each key queue gets an equal part of what the preceding ones have left.
		remainingQueues := level.countScheduled()
		for queue := range level.allQueues {
			taskQuota, byteQuota := remainingTasks/remainingQueues, remainingBytes/remainingQueues
			remainingQueues--
			for ref := range queue.allRefs {
				if remainingBytes -= ref.taskBytes; len(positions) > 0 && (remainingBytes < 0 || remainingTasks <= 0) {
					return positions, readBytes
				}
				if _, isCached := q.tasks[ref.position]; !isCached {
					positions, readBytes = append(positions, ref.position), readBytes+ref.taskBytes
				}
				remainingTasks, taskQuota, byteQuota = remainingTasks-1, taskQuota-1, byteQuota-ref.taskBytes
				if taskQuota <= 0 || byteQuota < ref.taskBytes {
					break
				}
			}
		}
	}
	return positions, readBytes
}
