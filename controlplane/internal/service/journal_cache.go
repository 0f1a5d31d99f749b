package service

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/rondo/rondo/internal/model"
)

// A journal of at least minCachedEntries stays in memory for journalCacheDuration after its last use.
const minCachedEntries, journalCacheDuration = 1000, 10 * time.Second

// journalCache has the long journal that was read last, so that the next page or refresh reads only the new entries.
// A journal is append-only, so it never becomes stale. One caller uses the cache at a time, which limits a group to one
// long journal in memory.
type journalCache struct {
	// lock guards the other fields. Unlike that of a mutex, the wait for it can be cancelled.
	lock          *semaphore.Weighted
	taskID        model.TaskID
	state         *taskJournal
	evictionTimer *time.Timer
}

func newJournalCache() *journalCache { return &journalCache{lock: semaphore.NewWeighted(1)} }

// acquireState returns the cached journal of the task with id, or else caches and returns empty. Unless it returns an
// error, the caller must call releaseState.
func (c *journalCache) acquireState(ctx context.Context, id model.TaskID, empty *taskJournal) (*taskJournal, error) {
	if err := c.lock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if c.taskID != id {
		c.taskID, c.state = id, empty
	}
	return c.state, nil
}

func (c *journalCache) releaseState() {
	if c.evictionTimer == nil {
		c.evictionTimer = time.AfterFunc(journalCacheDuration, c.evictState)
	}
	c.evictionTimer.Reset(journalCacheDuration)
	c.lock.Release(1)
}

func (c *journalCache) evictState() {
	if c.lock.TryAcquire(1) { // otherwise releaseState restarts the timer
		c.taskID, c.state = 0, nil
		c.lock.Release(1)
	}
}
