package jobs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
)

// createBatch stores row as a new batch of j, and starts it if possible. decision is admit or admitReplacing.
func (bs *Batches) createBatch(j *job, row *model.Batch, decision admission) {
	if row.Args == nil && j.Ref.Workflow {
		row.Args = j.spec.Args // a run keeps the context with which it was created
	}
	j.insertBatchRow(row, model.BatchWaiting)
	if decision == admitReplacing {
		bs.stopAllBatches(j, "overwritten by "+row.Title())
	}
	bs.trackBatch(j, row).savedInCycle = bs.cycle.Number
	bs.startWaitingBatches(j)
}

// startWaitingBatches starts the batches of j that its blocking strategy no longer holds back.
func (bs *Batches) startWaitingBatches(j *job) {
	startedRunCount := j.countStartedRuns()
	defer func() {
		if j.countStartedRuns() > startedRunCount {
			j.unfinished = slices.DeleteFunc(j.unfinished, func(b *batch) bool { return b.IsPopulated() })
		}
	}()
	for index, b := range j.unfinished {
		switch {
		case b.isRetryBlocked:
			bs.scheduleRetry(b)
		case b.IsPopulated() || b.Stopping || b.isCheckPending: // it has started, or is about to end
		case !j.mayStartBatch(startedRunCount + index):
			j.explainWait(index)
		case bs.cycle.IsRowBudgetExhausted(),
			j.spec.Mode == model.ModeBroadcast && bs.dispatcher.IsAwaitingWorkers(j.spec.Function):
			bs.deferJob(j)
			return
		case b.IsRun():
			bs.startRun(b)
		default:
			bs.createTasks(b)
		}
	}
}

// explainWait sets the Reason of the batch at index of j.unfinished, which waits for the one before it.
func (j *job) explainWait(index int) {
	b, previous := j.unfinished[index], (*model.Batch)(nil)
	if index > 0 {
		previous = j.unfinished[index-1].Batch
	}
	switch {
	case previous != nil && previous != b.blockedBy:
		b.Reason = "it waits for " + previous.Title() + " to end"
	case previous == nil && (b.blockedBy != nil || b.Reason == ""):
		b.Reason = "it waits for " + j.describeBlocker() + " to end"
	default:
		return
	}
	b.blockedBy = previous
	b.saveRow()
}

// deferJob leaves the waiting batches of j to a later cycle.
func (bs *Batches) deferJob(j *job) {
	if !j.isDeferred {
		j.isDeferred, bs.deferredJobs = true, append(bs.deferredJobs, j)
	}
	bs.resumesInNextCycle = bs.resumesInNextCycle || bs.cycle.IsRowBudgetExhausted()
}

// resumeIfRequested is called by the scheduler, whose timers run first, so that deferred batches precede new firings.
func (bs *Batches) resumeIfRequested() {
	if bs.resumesInNextCycle {
		bs.resumeDeferredJobs()
	}
}

func (bs *Batches) resumeDeferredJobs() {
	deferred := bs.deferredJobs
	bs.deferredJobs, bs.resumesInNextCycle = nil, false
	for _, j := range deferred {
		j.isDeferred = false
		bs.startWaitingBatches(j)
	}
}

// markStarted changes the state of b from waiting to running.
func (bs *Batches) markStarted(b *batch) {
	if b.State == model.BatchWaiting {
		b.State, b.StartedAt = model.BatchRunning, cmp.Or(b.StartedAt, bs.cycle.Now)
		b.saveRow()
		bs.cycle.Publish(cycle.BatchStarted{Batch: *b.Batch})
	}
}

// applyNewSpec applies a changed definition of j to its unfinished batches.
func (bs *Batches) applyNewSpec(j *job) {
	bs.startWaitingBatches(j)
	for _, b := range j.unfinished {
		bs.dispatcher.UpdateBatchSpec(b.ID, j.spec)
		// The old function name may have been a mistake, and the batch would then block the job forever.
		if b.hasQueues && b.Function != j.spec.Function && bs.isWithoutWorkers(b) {
			bs.stopBatch(b, fmt.Sprintf("its function %s had no worker when the job was given another", b.Function))
		}
	}
}

// isWithoutWorkers reports whether the function of b has no worker, and no task of b is in flight.
func (bs *Batches) isWithoutWorkers(b *batch) bool {
	return bs.dispatcher.CountBatchInFlight(b.ID) == 0 && bs.dispatcher.ExplainMissingWorkers(b.Function, nil) != ""
}
