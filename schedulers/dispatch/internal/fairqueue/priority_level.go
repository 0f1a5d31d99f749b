package fairqueue

// priorityLevel serves the key queues of one priority in round-robin order, one task each.
//
// The newest keys that have not been served yet go first, so that a new key does not wait for a whole round.
// If new keys keep arriving, they alternate with the active ones.
type priorityLevel struct {
	priority int
	// rings is indexed by newKeys and activeKeys. It has only the queues that may have a task to start.
	rings [2][]*keyQueue
	// bytes is the estimated memory of all key queues of this priority, in a ring or not, with their keys.
	bytes int
	// newKeyLead is how many more tasks the new keys have recently started than the active keys.
	newKeyLead int
}

const (
	newKeys, activeKeys = 0, 1
	// maxNewKeys bounds both the ring of new keys and newKeyLead.
	maxNewKeys = 32
)

func (l *priorityLevel) countScheduled() int { return len(l.rings[newKeys]) + len(l.rings[activeKeys]) }

// scheduleQueue appends q to the ring with ringIndex, unless q is in a ring already.
func (l *priorityLevel) scheduleQueue(q *keyQueue, ringIndex int) {
	if !q.isScheduled {
		q.isScheduled, l.rings[ringIndex] = true, append(l.rings[ringIndex], q)
	}
	if ring := l.rings[newKeys]; len(ring) > maxNewKeys {
		l.rings[newKeys], l.rings[activeKeys] = ring[1:], append(l.rings[activeKeys], ring[0])
	}
}

// selectRing returns the index of the ring that is served next.
func (l *priorityLevel) selectRing() int {
	if len(l.rings[newKeys]) > 0 && (l.newKeyLead < maxNewKeys || len(l.rings[activeKeys]) == 0) {
		return newKeys
	}
	return activeKeys
}

// peekQueue returns the key queue that is served next, or nil.
func (l *priorityLevel) peekQueue() *keyQueue {
	if ring := l.rings[l.selectRing()]; len(ring) > 0 {
		return ring[0]
	}
	return nil
}

// popQueue removes the key queue that peekQueue returns from its ring.
func (l *priorityLevel) popQueue() {
	ringIndex := l.selectRing()
	ring := l.rings[ringIndex]
	ring[0].isScheduled, ring[0] = false, nil
	l.rings[ringIndex] = ring[1:]
	if ringIndex == newKeys {
		l.newKeyLead = min(l.newKeyLead+1, maxNewKeys)
	} else {
		l.newKeyLead = max(l.newKeyLead-1, 0)
	}
}

// allQueues yields the scheduled key queues in approximately the order of service, starting with peekQueue.
func (l *priorityLevel) allQueues(yield func(*keyQueue) bool) {
	for i := range max(len(l.rings[newKeys]), len(l.rings[activeKeys])) {
		for _, ring := range [...][]*keyQueue{l.rings[l.selectRing()], l.rings[1-l.selectRing()]} {
			if i < len(ring) && !yield(ring[i]) {
				return
			}
		}
	}
}
