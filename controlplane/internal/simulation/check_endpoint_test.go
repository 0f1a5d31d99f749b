package simulation

import (
	"maps"
	"slices"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

// endpointReport is the last report of an endpoint that an engine has applied.
type endpointReport struct {
	offer *model.Endpoint
	slots int
	// maxSequence is the highest sequence of all its reports.
	maxSequence int64
	// The engine must count the endpoint as active until activeUntil, and may do so for longer.
	activeUntil time.Duration
}

// recordEndpointReports adds the reports in c to n.endpointReports, and gives c the state after them.
func (n *node) recordEndpointReports(c *cycle) {
	sim := n.sim
	for _, command := range c.commands {
		if command, ok := command.(*engine.ReportEndpointStatus); ok {
			id, sequence := command.Status.WorkerId, command.Status.Sequence
			report := endpointReport{command.Endpoint, command.Slots, max(sequence, n.endpointReports[id].maxSequence), 0}
			// An executor that changes in this cycle may do so before or after the report.
			if offer := command.Endpoint; offer != nil && sequence == report.maxSequence &&
				offer.Executor == sim.history.getPolicy(offer.Function).Executor && c.Changes.Functions[offer.Function] == nil {
				report.activeUntil = sim.elapsed + model.MinLease
			}
			n.endpointReports[id] = report
		}
	}
	c.endpointReports = maps.Clone(n.endpointReports)
}

// checkExecutor verifies that the worker of g has the executor of its function and, if it is an endpoint, that it has
// asked for the task.
func (ic invariantChecker) checkExecutor(c *commit, g *grant) {
	t, executor := g.task, model.ExecutorWorker
	if endpoint := ic.getWorker(g.worker).endpoint; endpoint != nil {
		executor = endpoint.Executor
	}
	if expected := ic.history.getPolicy(t.Function).Executor; executor != expected {
		ic.failf("executor: task %d was granted to %s, but its function has the executor %s", t.ID, g.worker, expected)
	}
	if executor == model.ExecutorWorker {
		return
	}
	ic.coverage["executor "+string(executor)]++
	report := c.endpointReports[g.worker]
	inFlightCount := countMatching(ic.history.grants, func(other *grant) bool { return other.worker == g.worker })
	switch {
	case report.offer == nil || report.offer.Function != t.Function:
		ic.failf("endpoint: task %d was granted to %s, which has no subscriber for it", t.ID, g.worker)
	case inFlightCount > report.slots:
		ic.failf("endpoint: %s has %d tasks in flight, over its %d slots", g.worker, inFlightCount, report.slots)
	case report.offer.IsBroadcast != (t.TargetWorker == g.worker):
		ic.failf("broadcast: task %d with the target %q was granted to %s, whose offer is %+v",
			t.ID, t.TargetWorker, g.worker, *report.offer)
	case report.offer.IsBroadcast:
		ic.coverage["endpoint broadcast"]++
	default:
		ic.checkPartition(c, g, report.offer)
	}
}

// checkPartition verifies that offer, the endpoint of g, pins the task's partition, or that no active endpoint does.
func (ic invariantChecker) checkPartition(c *commit, g *grant, offer *model.Endpoint) {
	t, partition := g.task, 0
	if t.Batch != 0 && ic.history.getBatch(t.Batch).Mode == model.ModeShard {
		partition = t.Shard
	}
	if slices.Contains(offer.Partitions, partition) {
		ic.coverage["endpoint partition pinned"]++
		return
	}
	if len(offer.Partitions) > 0 {
		ic.failf("partition: task %d of partition %d was granted to %s, which pins %v",
			t.ID, partition, g.worker, offer.Partitions)
	}
	for _, id := range slices.Sorted(maps.Keys(c.endpointReports)) {
		if other := c.endpointReports[id]; ic.elapsed < other.activeUntil && other.offer.Executor == offer.Executor &&
			slices.Contains(other.offer.Partitions, partition) {
			ic.failf("partition: task %d was granted to %s, although %s pins its partition %d", t.ID, g.worker, id, partition)
		}
	}
}

// recordExecutorChange counts a change of the executor of function while it has queued tasks.
func (ic invariantChecker) recordExecutorChange(function string) {
	if slices.ContainsFunc(ic.history.tasks, func(t *task) bool {
		return t.Function == function && t.isLive() && t.grant == nil
	}) {
		ic.recordEvent("executor changed with queued tasks")
	}
}
