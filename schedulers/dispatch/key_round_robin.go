package dispatch

import (
	"math"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/dispatch/internal/fairqueue"
)

// keyRoundRobin orders the routed tasks of a keyed queue by priority and key, so that a task that is routed later can
// still overtake. It applies no limits: a task has passed those of its key when it is routed.
type keyRoundRobin struct{ queue *fairqueue.Queue }

const (
	// unlimitedBytes makes the fair queue cache every task.
	unlimitedBytes = math.MaxInt
	// keyRoundRobinEntryBytes is the estimated overhead of a task whose key no other task has.
	keyRoundRobinEntryBytes = 350
)

func newKeyRoundRobin() *keyRoundRobin { return &keyRoundRobin{fairqueue.New(0)} }

func (r *keyRoundRobin) addTask(t *model.Task) { r.queue.Add(t, unlimitedBytes) }

// removeTask removes t. A key with limits has few routed tasks, so its key queue would often become empty, and the
// key would then be served first as a new one. With hasKeyLimits, a stale reference keeps its position in the round.
func (r *keyRoundRobin) removeTask(t *model.Task, hasKeyLimits bool) {
	if hasKeyLimits {
		r.addTask(t)
	}
	r.queue.Remove(t)
}

func (r *keyRoundRobin) peekTask(now model.Time) *model.Task {
	for {
		r.queue.RefreshKeys(now)
		if t := r.queue.Peek(now); t != nil || r.queue.Len() == 0 {
			return t
		}
		// Every waiting task is cached, so each cache miss is a stale reference.
		stalePositions, _ := r.queue.PlanTaskReads(unlimitedBytes, unlimitedBytes)
		for _, position := range stalePositions {
			r.queue.CacheTask(position, nil)
		}
	}
}
