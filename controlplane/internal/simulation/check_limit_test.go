package simulation

import (
	"slices"

	"github.com/rondo/rondo/internal/model"
)

// startLog records the grant times of one flow since its rate limit was set or the wall clock last stepped.
type startLog struct {
	clockStepCount int
	times          []model.Time
}

// checkLimits verifies g against the settings in force after c, because dispatch is the last phase of a cycle.
func (ic invariantChecker) checkLimits(c *commit, g *grant) {
	h, t := &ic.history, g.task
	policy := h.getPolicy(t.Function)
	if h.functions[t.Function].Paused || h.groupState.Disabled {
		ic.failf("limits: task %d was granted while its function is paused or its group is disabled", t.ID)
	}
	ic.checkKey(t)
	ic.checkLimit(c, model.FlowKey{Function: t.Function}, policy.Limits)
	if t.FlowKey != "" {
		ic.checkLimit(c, t.QualifiedFlowKey(), policy.KeyRules.FlowLimits)
	}
	if slices.Contains([]string{orderedFunction, debouncedFunction, messageFunction}, t.Function) && t.hasSubmitOrder() {
		for _, predecessor := range h.tasks[:t.ID-1] {
			if predecessor.QualifiedFlowKey() == t.QualifiedFlowKey() && predecessor.isLive() && predecessor.hasSubmitOrder() {
				ic.failf("order: task %d was granted while the earlier task %d with the same key is %s",
					t.ID, predecessor.ID, predecessor.State)
			}
		}
	}
	// The parallelism is deleted with its job, whose tasks then run only their compensations.
	if t.Batch != 0 && !h.getJob(h.getBatch(t.Batch).JobID).deleted {
		parallelism := model.OrZero(h.getJob(h.getBatch(t.Batch).JobID).spec.Parallelism)
		n := countMatching(h.grants, func(other *grant) bool { return other.task.Batch == t.Batch })
		if parallelism > 0 && n > parallelism {
			ic.failf("limits: batch %d has %d tasks in flight, over its parallelism of %d", t.Batch, n, parallelism)
		}
	}
}

// checkLimit verifies the concurrency and rate limits of one key, or of the whole function if flow.Key is empty.
func (ic invariantChecker) checkLimit(c *commit, flow model.FlowKey, limits model.FlowLimits) {
	h := &ic.history
	inFlightCount := countMatching(h.grants, func(g *grant) bool {
		return g.task.Function == flow.Function && (flow.Key == "" || g.task.FlowKey == flow.Key)
	})
	if limits.Concurrency > 0 && inFlightCount > limits.Concurrency {
		ic.failf("limits: %v has %d tasks in flight, over its concurrency of %d", flow, inFlightCount, limits.Concurrency)
	}
	log := h.startLogs[flow]
	if log == nil || log.clockStepCount != c.clockStepCount {
		log = &startLog{clockStepCount: c.clockStepCount}
		h.startLogs[flow] = log
	}
	rate := limits.Rate
	log.times = append(log.times, c.now)
	if n := len(log.times) - 1 - rate.Count; rate.Count > 0 && n >= 0 && c.now.Sub(log.times[n]) < rate.Period {
		ic.failf("limits: %v started %d tasks in %s, over its rate of %s", flow, rate.Count+1, c.now.Sub(log.times[n]), rate)
	}
}
