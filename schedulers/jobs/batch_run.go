package jobs

import (
	"strings"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
)

// A run is a batch of a workflow, and Tasks counts its steps. This file has the changes to its row.
// Package workflows executes the steps, and reports back through the exported methods.

// startRun starts b with the current steps of its workflow.
func (bs *Batches) startRun(b *batch) {
	steps := b.job.spec.Steps
	for i := range steps {
		bs.cycle.ConsumeRowBudgetFor(steps[i].Args)
	}
	b.Tasks, b.Reason = len(steps), ""
	b.job.addStartedRun(b)
	bs.startRunTimeout(b)
	bs.cycle.Publish(cycle.RunStarted{Run: b.Batch, Steps: steps})
}

func (j *job) addStartedRun(b *batch) {
	if j.startedRuns == nil {
		j.startedRuns = map[model.BatchID]*batch{}
	}
	j.startedRuns[b.ID] = b
}

// startRunTimeout marks a new or resumed run as started, with its full timeout.
func (bs *Batches) startRunTimeout(b *batch) {
	b.Deadline = 0
	if timeout := toDuration(b.job.spec.Timeout); timeout > 0 {
		b.Deadline = bs.cycle.Now.Add(timeout)
	}
	bs.markStarted(b)
}

// FailRun stops the unfinished run with id, which then ends as failed. It does nothing if the run is already stopping.
// If the run is handling an earlier failure, it only records reason.
func (bs *Batches) FailRun(id model.BatchID, reason string) {
	switch b := bs.unfinished[id]; {
	case b.Stopping:
	case b.IsHandlingFailure:
		b.Reason = b.extendReason(reason)
		b.saveRow()
	default:
		b.Failing = true
		bs.stopBatch(b, model.SanitizeText(reason))
	}
}

const laterEventSeparator = "; afterwards, "

// extendReason returns the reason of the run's failure, followed by a later event.
func (b *batch) extendReason(event string) string {
	return model.SanitizeText(b.Reason + laterEventSeparator + event)
}

// TimeOutRun is [Batches.FailRun] for a run whose deadline has passed.
func (bs *Batches) TimeOutRun(id model.BatchID) {
	if b := bs.unfinished[id]; !b.Stopping {
		b.IsTimedOut = true
		bs.FailRun(id, "it timed out at "+b.Deadline.FormatRFC3339())
	}
}

// StartFailureHandling lets the failing run with id, whose steps have stopped, start its failure steps.
// The run's timeout does not apply to those.
func (bs *Batches) StartFailureHandling(id model.BatchID) {
	b := bs.unfinished[id]
	b.Stopping, b.IsHandlingFailure, b.Deadline = false, true, 0
	b.saveRow()
}

// FinishRun ends the unfinished run with id, none of whose steps is running or will start.
func (bs *Batches) FinishRun(id model.BatchID, stepCounts map[model.StepState]int) {
	b := bs.unfinished[id]
	b.Succeeded, b.Dead = stepCounts[model.StepSucceeded], stepCounts[model.StepFailed]+stepCounts[model.StepTimedOut]
	b.Cancelled = stepCounts[model.StepCancelled]
	bs.finishRun(b)
}

func (bs *Batches) finishRun(b *batch) {
	switch {
	case b.Failing:
		b.State = model.BatchFailed
	case b.Stopping:
		b.State = model.BatchCancelled
	default:
		b.State = model.BatchSucceeded
	}
	b.Failing = false
	bs.finishBatch(b)
}

// ReopenRun makes the ended run with id unfinished again. [Batches.CheckReopen] must have accepted it.
// A run that was cancelled before it had steps starts like a new one. If keepsFailure is set, the run continues with
// its failure steps.
func (bs *Batches) ReopenRun(id model.BatchID, keepsFailure bool) {
	reason := bs.FindBatch(id).Reason
	b := bs.reopenBatch(id)
	b.Succeeded, b.Dead, b.Cancelled = 0, 0, 0
	switch {
	case !b.IsPopulated():
		bs.startWaitingBatches(b.job)
	case keepsFailure:
		b.Failing = true
		b.Reason, _, _ = strings.Cut(reason, laterEventSeparator)
		bs.markStarted(b)
	default:
		b.IsTimedOut, b.IsHandlingFailure = false, false
		bs.startRunTimeout(b)
	}
}

// MarkRunRedefined records that the unfinished run with id has taken its workflow's current steps, and now has
// stepCount steps.
func (bs *Batches) MarkRunRedefined(id model.BatchID, stepCount int) {
	b := bs.unfinished[id]
	b.Tasks, b.RedefinedAt = stepCount, bs.cycle.Now
	b.saveRow()
}

// GetCurrentSteps returns the steps with which a new run of the workflow of row would start, or nil if that workflow
// was deleted.
func (bs *Batches) GetCurrentSteps(row *model.Batch) []model.Step {
	if j := bs.findJobOfBatch(row); j != nil {
		return j.spec.Steps
	}
	return nil
}

// ParkRun removes the started run with id from memory, and reports whether it could. The run still counts as
// unfinished. Under the other blocking strategies a workflow has only one started run, which stays in memory.
func (bs *Batches) ParkRun(id model.BatchID) (isParked bool) {
	b := bs.unfinished[id]
	j := b.job
	if b.Stopping || j.isDeleted || j.spec.Blocking != model.BlockingParallel {
		return false
	}
	delete(bs.unfinished, id)
	delete(j.startedRuns, id)
	j.parkedRunCount, j.areParkedRunsStopping = j.parkedRunCount+1, false
	return true
}

// UnparkRun reverts [Batches.ParkRun] for a run whose row this cycle has read. It returns that row, or nil if the row
// was deleted outside Rondo.
func (bs *Batches) UnparkRun(id model.BatchID) *model.Batch {
	row := bs.loaded[id]
	if row == nil {
		return nil
	}
	j := bs.findJobOrPlaceholder(row)
	if !j.isDeleted {
		j.parkedRunCount--
	}
	return bs.trackBatch(j, row).Batch
}

// findJobOrPlaceholder returns the job of row or, if that was deleted, a job that exists only for row.
func (bs *Batches) findJobOrPlaceholder(row *model.Batch) *job {
	if j := bs.findJobOfBatch(row); j != nil {
		return j
	}
	deleted := &model.Job{ID: row.JobID, Ref: row.Job}
	return &job{Job: deleted, cycle: bs.cycle, spec: deleted.EffectiveSpec(), isDeleted: true}
}
