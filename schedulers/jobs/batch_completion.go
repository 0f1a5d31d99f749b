package jobs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
)

// completionCheckDue defers the check whether a batch has ended until the outcomes published before it are counted.
type completionCheckDue struct {
	cycle.BaseEvent
	batch *batch
}

func (bs *Batches) scheduleCompletionCheck(b *batch) {
	if !b.isCheckPending {
		b.isCheckPending = true
		bs.cycle.Publish(completionCheckDue{batch: b})
	}
}

// countTaskOutcome adds delta to the count of b that matches the terminal state of t.
func (bs *Batches) countTaskOutcome(b *batch, t *model.Task, delta int) {
	switch t.State {
	case model.Succeeded:
		b.Succeeded += delta
	case model.Dead:
		b.Dead += delta
		if delta > 0 && !b.Stopping {
			b.Reason = fmt.Sprintf("task %d is dead: %s", t.ID, model.SummarizeError(t.LastAttempt.Error))
		}
	default:
		b.Cancelled += delta
	}
	b.saveRow()
	bs.scheduleCompletionCheck(b)
}

// checkCompletion ends b, or creates its reducer, if none of its tasks is live or in flight.
func (bs *Batches) checkCompletion(b *batch) {
	b.isCheckPending = false
	switch {
	case bs.unfinished[b.ID] != b:
	case b.IsRun() && b.IsPopulated(): // FinishRun ends a run that has steps
	case b.IsRun():
		bs.finishRun(b)
	case b.CountLiveTasks()+bs.dispatcher.CountBatchInFlight(b.ID) > 0 || b.RetriedAt != 0:
	case !bs.createReducerIfDue(b):
		b.deriveTerminalState()
		bs.finishBatch(b)
	}
}

// deriveTerminalState sets State and Reason from the outcomes of the tasks.
func (b *batch) deriveTerminalState() {
	switch {
	case b.Stopping:
		b.State = model.BatchCancelled
	case b.Dead > 0 || b.Tasks == 0:
		b.State = model.BatchFailed
		if b.Tasks > 1 || b.Reason == "" {
			b.Reason = strings.TrimSuffix(fmt.Sprintf("%d of %d tasks failed; %s", b.Dead, b.Tasks, b.Reason), "; ")
		}
	case b.Cancelled > 0:
		b.State, b.Reason = model.BatchCancelled, fmt.Sprintf("%d of %d tasks were cancelled", b.Cancelled, b.Tasks)
	default:
		b.State = model.BatchSucceeded
	}
}

// finishBatch stores b, whose State is terminal, and starts the batches that have waited for it.
func (bs *Batches) finishBatch(b *batch) {
	j := b.job
	if b.State == model.BatchSucceeded {
		b.Reason, j.SucceededAt = "", bs.cycle.Now
		j.saveCursor()
	}
	b.Stopping, b.EndedAt = false, bs.cycle.Now
	b.saveRow()
	bs.cycle.Publish(cycle.BatchEnded{Batch: b.Batch, Spec: j.spec})

	delete(bs.unfinished, b.ID)
	bs.loaded[b.ID] = b.Batch
	bs.dispatcher.DeleteBatch(b.ID)
	if j.startedRuns[b.ID] != nil {
		delete(j.startedRuns, b.ID)
	} else {
		j.unfinished = slices.DeleteFunc(j.unfinished, func(other *batch) bool { return other == b })
	}
	bs.startWaitingBatches(j)
	j.restartFixedDelay()
}

// StopBatch cancels the batch with id if it is unfinished. It ends once its handlers have stopped.
func (bs *Batches) StopBatch(id model.BatchID, reason string) {
	if b := bs.unfinished[id]; b != nil {
		bs.stopBatch(b, reason)
	}
}

// stopAllBatches cancels the unfinished batches of j. Its parked runs stop when they are loaded.
func (bs *Batches) stopAllBatches(j *job, reason string) {
	for _, b := range j.listResidentBatches() {
		bs.stopBatch(b, reason)
	}
	if j.parkedRunCount > 0 && !j.areParkedRunsStopping {
		j.areParkedRunsStopping = true
		bs.cycle.Publish(cycle.ParkedRunsStopping{JobID: j.ID, Reason: reason})
	}
}

func (bs *Batches) stopBatch(b *batch, reason string) {
	if b.Stopping {
		return
	}
	if b.IsHandlingFailure {
		reason = b.extendReason("its failure steps were stopped: " + reason)
	}
	b.Stopping, b.Reason = true, reason
	if b.isRetryBlocked {
		b.isRetryBlocked, b.RetriedAt = false, 0
	}
	b.saveRow()
	bs.scheduleCompletionCheck(b)
	bs.dispatcher.CloseBatchQueues(b.ID)
	bs.startScan(b)
	if b.IsRun() && b.IsPopulated() {
		bs.cycle.Publish(cycle.RunStopping{RunID: b.ID})
	}
}
