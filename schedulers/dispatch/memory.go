package dispatch

// minPrefetchBytes keeps a small memory limit from reducing a worker's throughput.
const minPrefetchBytes = 128 << 10

// memoryBudget is the memory that a group's tasks may use, and the estimate of what they use.
type memoryBudget struct {
	// limitBytes is [Config.BufferBytes]. trimmedForBytes is the highest limit since all buffers were last trimmed.
	limitBytes, trimmedForBytes int
	// The following fields are the sizes of the tasks in queues, of the indexes of fair queues, and of the in-flight
	// tasks.
	waitingBytes, indexBytes, inFlightBytes int
	// Batches have a share of their own, so that many batches do not shrink the buffers of functions.
	functionShare, batchShare memoryShare
}

// memoryShare is a memory limit that the busy queues of one kind divide equally.
type memoryShare struct {
	// trimmedForCount is about the busyCount for which all buffers have been trimmed.
	busyCount, trimmedForCount int
}

func (m *memoryBudget) sumUsedBytes() int { return m.waitingBytes + m.indexBytes + m.inFlightBytes }

// setLimit changes limitBytes, and reports whether it has fallen so far that all buffers must be trimmed.
func (m *memoryBudget) setLimit(limitBytes int) (mustTrim bool) {
	m.limitBytes, m.trimmedForBytes = limitBytes, max(m.trimmedForBytes, limitBytes)
	if mustTrim = limitBytes < m.trimmedForBytes/4*3; mustTrim {
		m.trimmedForBytes = limitBytes
	}
	return mustTrim
}

// beginRebalance reports whether the caller must trim all buffers, because the budget of each queue has halved.
// That bounds their total at twice the limit. Trimming visits every function, and budgets halve often under a light
// load, so it is skipped while the total is within the limit.
func (m *memoryBudget) beginRebalance() (mustTrim bool) {
	if m.waitingBytes <= m.limitBytes {
		return false
	}
	for _, share := range []*memoryShare{&m.functionShare, &m.batchShare} {
		if share.busyCount > 2*max(1, share.trimmedForCount) {
			share.trimmedForCount, mustTrim = share.busyCount, true
		}
	}
	return mustTrim
}

// allowsPrefetch reports whether workers may be assigned tasks beyond their idle slots.
func (m *memoryBudget) allowsPrefetch() bool {
	return m.inFlightBytes < max(m.limitBytes/2, minPrefetchBytes)
}

// computeBudget returns the bytes that the buffer of q may use.
func (q *queue) computeBudget() int { return max(1, q.set.memory.limitBytes/max(1, q.share.busyCount)) }

func (q *queue) setBusy(isBusy bool) {
	switch {
	case isBusy && !q.isBusy:
		q.share.busyCount++
	case !isBusy && q.isBusy:
		q.share.busyCount--
		q.share.trimmedForCount = min(q.share.trimmedForCount, q.share.busyCount)
	}
	q.isBusy = isBusy
}

// updateMemoryAccounting updates the group's totals with the memory that q currently uses.
func (q *queue) updateMemoryAccounting() {
	usedBytes := q.routedBytes
	if buffer := q.getBuffer(); buffer != nil {
		usedBytes += buffer.Bytes()
	}
	if q.isKeyed() {
		q.updateIndexAccounting()
		usedBytes += q.fairQueue.CachedBytes()
	}
	q.set.memory.waitingBytes += usedBytes - q.accountedBytes
	q.accountedBytes = usedBytes
}

func (q *queue) updateIndexAccounting() {
	q.set.memory.indexBytes += q.fairQueue.IndexBytes() - q.accountedIndexBytes
	q.accountedIndexBytes = q.fairQueue.IndexBytes()
}
