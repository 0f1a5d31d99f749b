package fairqueue

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/timers"
	"github.com/rondo/rondo/schedulers/dispatch/internal/ratelimit"
)

// keyState exists for a key that has queued or in-flight tasks, or a rate limit state that is not stored.
// The empty key stands for the tasks that have only a priority, and has no limits.
type keyState struct {
	name   string
	queues []*keyQueue
	// routedCount counts the tasks that have left the Queue and wait for a particular pool of workers.
	inFlightCount, routedCount int

	rateLimitState model.RateLimitState
	// hasRateLimitState is set once rateLimitState is known, and isLoadRequested once the key has been in keysToLoad.
	hasRateLimitState, isLoadRequested bool

	timer   timers.Timer[*keyState]
	isDirty bool
}

// keyLimiter is the part of a [Queue] that keeps each key within its limits.
type keyLimiter struct {
	rules       model.KeyRules
	keys        map[string]*keyState
	lastTimerID int64
	startedAt   model.Time

	// The queues of a blocked key are in no ring. RefreshKeys schedules them again once the key's timer has expired
	// or the key is in dirtyKeys.
	timers    timers.Queue[*keyState]
	dirtyKeys []*keyState
	// keysToLoad lists the keys whose rate limit state must be read from the ledger.
	keysToLoad []*keyState

	// indexBytes is the estimated memory of all keys, key queues and task references.
	indexBytes int
}

func (l *keyLimiter) findOrCreateKey(name string) *keyState {
	key := l.keys[name]
	if key == nil {
		l.lastTimerID++
		key = &keyState{name: name}
		key.timer.ID, key.timer.Owner, l.keys[name] = l.lastTimerID, key, key
		l.indexBytes += keyStateBytes + len(name)
	}
	return key
}

// listKeys returns the keys in order of creation, because map order is not deterministic.
func (l *keyLimiter) listKeys() []*keyState {
	return slices.SortedFunc(maps.Values(l.keys), func(a, b *keyState) int { return cmp.Compare(a.timer.ID, b.timer.ID) })
}

func (l *keyLimiter) markKeyDirty(key *keyState) {
	if !key.isDirty {
		key.isDirty, l.dirtyKeys = true, append(l.dirtyKeys, key)
	}
}

func (l *keyLimiter) getLimits(key *keyState) model.FlowLimits {
	if key.name == "" {
		return model.FlowLimits{}
	}
	return l.rules.FlowLimits
}

// computeNextStartTime returns when key may start a task, or [model.Never] if it waits for something other than time.
func (l *keyLimiter) computeNextStartTime(key *keyState, now model.Time) model.Time {
	limits := l.getLimits(key)
	switch {
	case limits.Concurrency > 0 && key.inFlightCount+key.routedCount >= limits.Concurrency:
		return model.Never
	case limits.Rate.Count == 0:
		return 0
	case key.routedCount > 0: // a routed task consumes the rate only when it starts
		return model.Never
	case key.hasRateLimitState:
	case !ratelimit.NeedsPersistence(limits.Rate):
		key.rateLimitState, key.hasRateLimitState = ratelimit.NewExhaustedState(limits.Rate, l.startedAt), true
	default:
		if !key.isLoadRequested {
			key.isLoadRequested, l.keysToLoad = true, append(l.keysToLoad, key)
		}
		return model.Never
	}
	return ratelimit.NextStartTime(&key.rateLimitState, limits.Rate, now)
}

// AdjustRoutedCount adds delta to the number of tasks with t's key that wait for a particular pool of workers.
func (l *keyLimiter) AdjustRoutedCount(t *model.Task, delta int) {
	key := l.findOrCreateKey(t.FlowKey)
	key.routedCount += delta
	l.markKeyDirty(key)
}

// AdjustInFlightCount adds delta to the number of in-flight tasks with t's key.
func (l *keyLimiter) AdjustInFlightCount(t *model.Task, delta int) {
	key := l.findOrCreateKey(t.FlowKey)
	key.inFlightCount += delta
	if delta < 0 {
		l.markKeyDirty(key)
	}
}

// ConsumeRate counts the start of t against the rate limit of its key, and returns the key's new state.
func (l *keyLimiter) ConsumeRate(t *model.Task, now model.Time) (state model.RateLimitState, mustStore bool) {
	if l.rules.Rate.Count == 0 || t.FlowKey == "" {
		return 0, false
	}
	key := l.findOrCreateKey(t.FlowKey)
	ratelimit.Consume(&key.rateLimitState, l.rules.Rate, now)
	return key.rateLimitState, ratelimit.NeedsPersistence(l.rules.Rate)
}

// PlanRateLimitReads returns up to maxCount keys whose rate limit state must be read.
// The caller must pass each to [Queue.SetRateLimitState].
func (l *keyLimiter) PlanRateLimitReads(maxCount int) (names []string) {
	for ; len(l.keysToLoad) > 0 && len(names) < maxCount; l.keysToLoad = l.keysToLoad[1:] {
		names = append(names, l.keysToLoad[0].name)
	}
	return names
}

// SetRateLimitState provides the stored state of a key, which is 0 if the ledger has none.
func (l *keyLimiter) SetRateLimitState(name string, stored model.RateLimitState) {
	if key := l.keys[name]; key != nil {
		key.rateLimitState, key.hasRateLimitState = max(key.rateLimitState, stored), true
		l.markKeyDirty(key)
	}
}

// RefreshKeys schedules the queues of the keys that may no longer be blocked, and deletes unused key states.
func (l *keyLimiter) RefreshKeys(now model.Time) {
	for key, ok := l.timers.PopExpired(now); ok; key, ok = l.timers.PopExpired(now) {
		l.markKeyDirty(key)
	}
	for _, key := range l.dirtyKeys {
		key.isDirty = false
		for _, queue := range key.queues {
			queue.level.scheduleQueue(queue, activeKeys)
		}
		if len(key.queues)+key.inFlightCount+key.routedCount == 0 {
			l.deleteKeyOnceRefilled(key, now)
		}
	}
	clear(l.dirtyKeys)
	l.dirtyKeys = l.dirtyKeys[:0]
}

// deleteKeyOnceRefilled deletes a key without tasks. If its rate limit state exists only in memory and still affects
// starts, it sets the key's timer instead.
func (l *keyLimiter) deleteKeyOnceRefilled(key *keyState, now model.Time) {
	if rate := l.getLimits(key).Rate; rate.Count > 0 && !ratelimit.NeedsPersistence(rate) {
		if refilledAt := ratelimit.ComputeRefillTime(key.rateLimitState, rate, now); refilledAt > now {
			l.timers.Set(&key.timer, refilledAt)
			return
		}
	}
	l.timers.Set(&key.timer, model.Never)
	delete(l.keys, key.name)
	l.indexBytes -= keyStateBytes + len(key.name)
}

// KeyStatus describes what may keep a key from starting a task.
type KeyStatus struct {
	// ActiveCount counts the tasks that occupy the key's concurrency.
	ActiveCount int
	// NextStartTime is when the key's rate limit next allows a start.
	NextStartTime model.Time
	// FirstTask is the head of the key's queue, or 0. The reference may be stale.
	FirstTask model.TaskID
}

// GetKeyStatus returns the status of the key with name.
func (l *keyLimiter) GetKeyStatus(name string, now model.Time) (status KeyStatus) {
	key := l.keys[name]
	if key == nil {
		return status
	}
	status.ActiveCount = key.inFlightCount + key.routedCount
	status.NextStartTime = ratelimit.NextStartTime(&key.rateLimitState, l.getLimits(key).Rate, now)
	if len(key.queues) > 0 {
		status.FirstTask = key.queues[0].head[0].position.ID
	}
	return status
}
