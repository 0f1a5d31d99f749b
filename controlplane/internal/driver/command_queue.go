package driver

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/controlplane/internal/fairshare"
	"github.com/rondo/rondo/internal/model"
)

const (
	// A cycle dequeues from each priority class until it reaches maxCycleRows or maxCycleBytes.
	maxCycleRows  = 8192
	maxCycleBytes = 8 << 20
	// maxQueuedBytes limits the memory of the commands queued in one priority class. Each row of a command counts as
	// rowOverheadBytes in addition to its payload.
	maxQueuedBytes   = 3 * maxCycleBytes
	rowOverheadBytes = 256
)

var (
	errStopping   = model.Unavailable.Errorf("the node is stopping")
	errOverloaded = model.Overloaded.Errorf(
		"this group is over its share of the node's capacity for commands that wait for the ledger: slow down")
)

type request struct {
	command engine.Command
	cost    engine.Cost
	done    func(error)
}

func (r *request) estimateBytes() int { return r.cost.Bytes + r.cost.Rows*rowOverheadBytes }

type priorityClass struct {
	requests []request
	bytes    int
	isClosed bool
}

// commandQueue holds the commands that arrive during a cycle, in an urgent and a normal priority class. There is no
// batching timer: each cycle starts with the commands that are queued at that moment.
type commandQueue struct {
	mu             sync.Mutex
	capacityFreed  sync.Cond
	urgent, normal priorityClass
	wakeCh         chan struct{}
	// nodeBytes is the size of the normal-class commands that all groups of the node have accepted and not yet replied to.
	// groupBytes is this group's part of it.
	nodeBytes  *atomic.Int64
	groupBytes int64
}

func newCommandQueue(nodeBytes *atomic.Int64) *commandQueue {
	q := &commandQueue{nodeBytes: nodeBytes, wakeCh: make(chan struct{}, 1)}
	q.capacityFreed.L = &q.mu
	return q
}

// Enqueue queues command. done is called exactly once: with nil after the commit, when command holds its result, or
// with a [model.Overloaded] or [model.Unavailable] error. done must not block.
func (q *commandQueue) Enqueue(command engine.Command, done func(error)) {
	if err := q.tryAppendRequest(request{command, command.Cost(), done}); err != nil {
		done(err)
	}
}

// EnqueueWithoutReply queues a command whose result is not needed. It returns an error if the queue rejects it.
func (q *commandQueue) EnqueueWithoutReply(command engine.Command) error {
	return q.tryAppendRequest(request{command, command.Cost(), func(error) {}})
}

// Execute queues command and waits for its commit. If ctx is cancelled first, the command may still be applied.
func (q *commandQueue) Execute(ctx context.Context, command engine.Command) error {
	result := make(chan error, 1)
	q.Enqueue(command, func(err error) { result <- err })
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// EnqueueBlocking is Enqueue for a caller that cannot handle an overload error. It blocks until the queue is at most
// half full.
func (q *commandQueue) EnqueueBlocking(command engine.Command, done func(error)) {
	r := request{command, command.Cost(), done}
	q.mu.Lock()
	for q.exceedsLimit(r.estimateBytes(), 2) && !q.normal.isClosed {
		q.capacityFreed.Wait()
	}
	err := q.appendRequest(r)
	if q.mu.Unlock(); err != nil {
		done(err)
	}
}

// CheckCapacity returns a [model.Overloaded] error if the normal class is over its limit.
func (q *commandQueue) CheckCapacity() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.exceedsLimit(0, 1) {
		return errOverloaded
	}
	return nil
}

// exceedsLimit reports whether a command of size bytes is beyond 1/divisor of either limit: maxQueuedBytes, or the
// group's share of maxNodeQueuedBytes. A group with at most guaranteedBytes outstanding may always add a command. So
// only a group with outstanding commands blocks, and the replies to those wake [commandQueue.EnqueueBlocking].
func (q *commandQueue) exceedsLimit(size, divisor int) bool {
	const guaranteedBytes = maxNodeQueuedBytes / model.MaxGroups
	if q.groupBytes <= guaranteedBytes {
		return false
	}
	share := fairshare.ComputeShare(maxNodeQueuedBytes, q.nodeBytes.Load()-q.groupBytes)
	return q.normal.bytes > maxQueuedBytes/divisor || q.groupBytes+int64(size) > share/int64(divisor)
}

// tryAppendRequest queues r, unless its priority class is over its limit.
func (q *commandQueue) tryAppendRequest(r request) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if r.cost.Urgent && q.urgent.bytes > maxQueuedBytes || !r.cost.Urgent && q.exceedsLimit(r.estimateBytes(), 1) {
		return errOverloaded
	}
	return q.appendRequest(r)
}

// appendRequest queues r without checking any limit. The caller holds mu.
func (q *commandQueue) appendRequest(r request) error {
	class := &q.normal
	if r.cost.Urgent {
		class = &q.urgent
	}
	if class.isClosed {
		return errStopping
	}
	if !r.cost.Urgent {
		q.groupBytes += int64(r.estimateBytes())
		q.nodeBytes.Add(int64(r.estimateBytes()))
	}
	class.requests, class.bytes = append(class.requests, r), class.bytes+r.estimateBytes()
	q.wakeDriver()
	return nil
}

// releaseCapacity removes requests, whose cycle has finished, from groupBytes and nodeBytes.
func (q *commandQueue) releaseCapacity(requests []request) {
	bytes := 0
	for i := range requests {
		if !requests[i].cost.Urgent {
			bytes += requests[i].estimateBytes()
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.groupBytes -= int64(bytes)
	q.nodeBytes.Add(-int64(bytes))
	q.capacityFreed.Broadcast()
}

func (q *commandQueue) wakeDriver() {
	select {
	case q.wakeCh <- struct{}{}:
	default:
	}
}

// dequeueCycleRequests removes and returns the requests of the next cycle, urgent ones first.
func (q *commandQueue) dequeueCycleRequests() (dequeued []request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	select {
	case <-q.wakeCh:
	default:
	}
	for _, class := range []*priorityClass{&q.urgent, &q.normal} {
		var count, rows, bytes int
		for ; count < len(class.requests) && rows < maxCycleRows && bytes < maxCycleBytes; count++ {
			r := &class.requests[count]
			rows, bytes, class.bytes = rows+r.cost.Rows, bytes+r.cost.Bytes, class.bytes-r.estimateBytes()
		}
		dequeued = append(dequeued, class.requests[:count]...)
		if class.requests = slices.Delete(class.requests, 0, count); len(class.requests) > 0 {
			q.wakeDriver()
		}
	}
	q.capacityFreed.Broadcast()
	return dequeued
}

func (q *commandQueue) isEmpty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.urgent.requests)+len(q.normal.requests) == 0
}

// closeNormalClass makes the queue reject all further commands except urgent ones.
func (q *commandQueue) closeNormalClass() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.normal.isClosed = true
	q.capacityFreed.Broadcast()
}

// closeAndDrain makes the queue reject all further commands, and returns the requests that were still queued.
func (q *commandQueue) closeAndDrain() []request {
	q.mu.Lock()
	defer q.mu.Unlock()
	remaining := slices.Concat(q.urgent.requests, q.normal.requests)
	q.urgent, q.normal = priorityClass{isClosed: true}, priorityClass{isClosed: true}
	q.capacityFreed.Broadcast()
	return remaining
}
