package dispatch

import (
	"cmp"
	"time"

	"github.com/rondo/rondo/internal/model"
)

// Assignment is a task that occupies a slot of a worker, and counts against the limits of its function, key and
// batch, until [Assignment.Release].
type Assignment struct {
	Task   *model.Task
	Worker *Worker

	policyQueue *queue
	// keyedQueue is the queue that counts the task's key, or nil.
	keyedQueue *queue
	// functionLoad is nil if only the load of the whole worker counts the assignment.
	functionLoad      *workerLoad
	cost              taskCost
	bytes             int
	isPoisonCandidate bool
}

// assignTask removes t from q and assigns it to w.
func (q *queue) assignTask(t *model.Task, w *Worker) Assignment {
	q.removeTask(t)
	q.function.consumeRate()
	if q.isKeyed() {
		if state, mustStore := q.fairQueue.ConsumeRate(t, q.cycle.Now); mustStore {
			q.cycle.Changes.RateLimitStates.Set(t.QualifiedFlowKey(), state)
		}
	}
	a := q.newAssignment(t, w, w.hasFunctionSlots)
	w.inTransitBytes += a.bytes
	return a
}

// RestoreAssignment counts a task that an earlier engine assigned to w.
func (d *Dispatcher) RestoreAssignment(t *model.Task, w *Worker) Assignment {
	f := d.resolveFunction(t.Function)
	return cmp.Or(d.findQueue(t), &f.plainQueue).newAssignment(t, w, true)
}

func (q *queue) newAssignment(t *model.Task, w *Worker, countsByFunction bool) Assignment {
	policyQueue := q.findPolicyQueue(t)
	a := Assignment{
		Task: t, Worker: w, policyQueue: policyQueue, cost: q.function.durations.estimateCost(t),
		bytes: t.EstimateSize(), isPoisonCandidate: isPoisonCandidate(t, &policyQueue.policy),
	}
	if countsByFunction {
		a.functionLoad = w.resolveFunctionLoad(t.Function)
	}
	a.adjustCounts(+1)
	a.acquireKey(q)
	return a
}

// adjustCounts adds the assignment to the in-flight totals if delta is +1, or subtracts it if delta is -1.
func (a *Assignment) adjustCounts(delta int) {
	q := a.policyQueue
	q.set.memory.inFlightBytes += delta * a.bytes
	q.function.inFlightCount += delta
	q.function.inFlightCost += taskCost(delta) * a.cost
	if a.Worker.load.adjust(delta, a.cost); a.functionLoad != nil {
		a.functionLoad.adjust(delta, a.cost)
	}
	if q.batch != nil {
		q.batch.inFlightCount += delta
	}
	if a.isPoisonCandidate {
		a.Worker.poisonCount += delta
	}
}

// acquireKey counts the assignment against the limits of its key, if q is a keyed queue. q may be nil.
func (a *Assignment) acquireKey(q *queue) {
	if q != nil && q.isKeyed() {
		a.keyedQueue = q
		q.fairQueue.AdjustInFlightCount(a.Task, +1)
	}
}

func (a *Assignment) releaseKey() {
	if q := a.keyedQueue; q != nil {
		a.keyedQueue = nil
		q.fairQueue.AdjustInFlightCount(a.Task, -1)
		q.markDirty()
	}
}

// ChangeKey calls setKey, which changes the key of a.Task, and moves a from the limits of the old key to the new one's.
func (d *Dispatcher) ChangeKey(a *Assignment, setKey func()) {
	a.releaseKey()
	setKey()
	a.acquireKey(d.findQueue(a.Task))
}

// Policy returns the current settings that apply to the task.
func (a *Assignment) Policy() *model.Policy { return &a.policyQueue.policy }

// RecordRun records that the task's handler ran for duration.
func (a *Assignment) RecordRun(duration time.Duration) {
	f := a.policyQueue.function
	a.Worker.getLoad(f).isStalled = false
	f.durations.observeDuration(duration)
	f.throughput.recordAttempt(f.cycle.Uptime)
}

// RecordUnstarted records that the worker released the task because its slots were busy for too long.
func (a *Assignment) RecordUnstarted() {
	f := a.policyQueue.function
	a.Worker.getLoad(f).isStalled = true
	f.throughput = throughputMeter{} // so that the released tasks spread over the idle workers
}

// Release frees the slot and the limits that the assignment occupies. It must be called exactly once.
func (a *Assignment) Release() {
	a.adjustCounts(-1)
	a.releaseKey()
	if b := a.policyQueue.batch; b != nil {
		for _, q := range b.queues {
			q.markDirty() // the batch's parallelism may allow another task
			if keyed := q.function.keyedQueue; keyed != nil && len(keyed.routed) > 0 {
				keyed.markDirty()
			}
		}
	}
}
