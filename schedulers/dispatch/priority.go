package dispatch

import (
	"github.com/rondo/rondo/internal/model"
)

// rankCandidatePools moves the pool and the pool queue that are served next to the front, and sets f.nextPriority.
func (f *function) rankCandidatePools() {
	pools := f.candidatePools
	best, bestPriority := 0, f.promoteMostUrgentQueue(pools[0])
	// Under a limit of the function its pools compete for a start, even if they share no worker.
	if f.getPolicy().Limits != (model.FlowLimits{}) && f.hasKeyedTasks() {
		for i, p := range pools[1:] {
			if priority := f.promoteMostUrgentQueue(p); priority > bestPriority {
				best, bestPriority = i+1, priority
			}
		}
	}
	pools[0], pools[best] = pools[best], pools[0]
	f.nextPriority = f.getPolicy().Priority + bestPriority
}

func (f *function) hasKeyedTasks() bool { return f.keyedQueue != nil && f.keyedQueue.isBusy }

// promoteMostUrgentQueue moves the pool queue whose next task has the highest priority to the front of p.queues,
// and returns that task's own priority.
func (f *function) promoteMostUrgentQueue(p *pool) int {
	if !f.hasKeyedTasks() {
		return 0
	}
	best, bestPriority := 0, 0
	for i, pq := range p.queues {
		priority := 0 // only the keyed queue has tasks with another priority
		if pq.queue == f.keyedQueue {
			if t := pq.peekTask(); t != nil {
				priority = t.Priority
			}
		}
		if i == 0 || priority > bestPriority {
			best, bestPriority = i, priority
		}
	}
	if best > 0 {
		mostUrgent := p.queues[best]
		copy(p.queues[1:], p.queues[:best])
		p.queues[0] = mostUrgent
	}
	return bestPriority
}

// reserveWorkers prevents priority inversion while the next task of q is not loaded. Until this cycle ends, the
// workers in the pool of q accept no task whose priority is below the function's priority plus maxTaskPriority.
func (q *queue) reserveWorkers(maxTaskPriority int) {
	f, state := q.function, q.cycle
	if state.IsHalted() || f.computeNextStartTime() > state.Now || q.isAtParallelismLimit() {
		return
	}
	priority := f.getPolicy().Priority + maxTaskPriority
	for _, w := range q.resolvePool(poolKey{}).workers {
		if w.reservedInCycle != state.Number || w.reservedPriority < priority {
			w.reservedInCycle, w.reservedPriority, q.set.hasReservations = state.Number, priority, true
		}
	}
	q.set.timers.SetIfEarlier(&q.timer, state.Now)
}

// renewReservations reserves workers for the queues that this cycle's read budget did not reach.
// They are not dirty, so the dispatch pass would not visit them.
func (s *queueSet) renewReservations() {
	s.hasReservations = false
	if s.timers.NextExpiry() > s.cycle.Now {
		return
	}
	for q := range s.timers.Expired(s.cycle.Now) {
		if !q.isDirty {
			q.peekUnroutedTask() // it reserves workers if the task is not loaded
		}
	}
}

func (w *Worker) isReservedAbove(priority int) bool {
	return w.reservedInCycle == w.cycle.Number && priority < w.reservedPriority
}
