package jobs

import (
	"fmt"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
)

// CheckReopen returns an error if tasks or steps of the batch with id cannot run again now.
func (bs *Batches) CheckReopen(id model.BatchID) error {
	row := bs.FindBatch(id)
	if row == nil {
		return model.NewBatchNotFoundError(id)
	}
	newConflict := func(format string, args ...any) error {
		return model.Conflict.Errorf("%s cannot be run again%s", row.Title(), fmt.Sprintf(format, args...))
	}
	switch b, j := bs.unfinished[id], bs.findJobOfBatch(row); {
	case row.Stopping:
		return newConflict(" until it has stopped")
	case b != nil && !b.isRetryBlocked:
	case j == nil:
		return newConflict(": its %s has been deleted", row.Job.Kind())
	case row.ReduceFunction != "" && bs.cycle.IsPastRetention(row.CreatedAt):
		return newConflict(": the cleaner may have removed results that its reducer needs")
	case !j.mayStartBatch(j.countUnfinished()):
		return newConflict(" while %s is unfinished (blocking: %s)", j.describeBlocker(), j.spec.Blocking)
	}
	return nil
}

// findJobOfBatch returns nil if the job was deleted, even if a newer one has its name.
func (bs *Batches) findJobOfBatch(row *model.Batch) *job {
	if j := bs.jobs[row.Job]; j != nil && j.ID == row.JobID {
		return j
	}
	return nil
}

// reopenBatch returns the batch with id as an unfinished one. It must be loaded, and its job must exist.
func (bs *Batches) reopenBatch(id model.BatchID) *batch {
	if b := bs.unfinished[id]; b != nil {
		return b
	}
	row := bs.loaded[id]
	row.State, row.Reason, row.EndedAt = model.BatchWaiting, "", 0
	b := bs.trackBatch(bs.jobs[row.Job], row)
	if !b.IsRun() {
		bs.openQueues(b, false)
	}
	b.saveRow()
	return b
}

// RevertTaskOutcome makes the batch of the ended task t, if it has one, wait for t again.
// The caller must then queue t or end it again.
func (bs *Batches) RevertTaskOutcome(t *model.Task) error {
	if t.Batch == 0 {
		return nil
	}
	if err := bs.CheckReopen(t.Batch); err != nil {
		return err
	}
	bs.countTaskOutcome(bs.reopenBatch(t.Batch), t, -1)
	return nil
}

// RetryBatch retries the dead and cancelled tasks of the loaded batch with id, one page in each cycle.
func (bs *Batches) RetryBatch(id model.BatchID) error {
	if !bs.FindBatch(id).IsRetriable() {
		return model.Conflict.Errorf("batch %d has no dead or cancelled task: trigger its job to do the work again", id)
	}
	if err := bs.CheckReopen(id); err != nil {
		return err
	}
	bs.startRetry(bs.reopenBatch(id))
	return nil
}

// RetryForStep retries the batch with id for a resumed run, and reports whether it could. Unlike [Batches.RetryBatch]
// it waits behind the job's unfinished batches. A broadcast is not retried, because its workers may have left.
func (bs *Batches) RetryForStep(id model.BatchID) (isRetried bool) {
	row := bs.FindBatch(id)
	if row == nil || !row.IsRetriable() || row.Mode == model.ModeBroadcast || bs.findJobOfBatch(row) == nil ||
		bs.cycle.IsPastRetention(row.CreatedAt) {
		return false
	}
	bs.startRetry(bs.reopenBatch(id))
	return true
}

// startRetry starts the retry of b from its first task, also if one is in progress.
func (bs *Batches) startRetry(b *batch) {
	isScheduled := b.RetriedAt != 0
	b.RetriedAt, b.retryFrom = bs.cycle.Now, 0
	b.saveRow()
	if !isScheduled {
		bs.scheduleRetry(b)
	}
}

// scheduleRetry adds b to bs.retrying, or marks it as blocked if it must wait for an earlier batch.
func (bs *Batches) scheduleRetry(b *batch) {
	mayStart := b.job.mayStartBatch(slices.Index(b.job.unfinished, b))
	if b.isRetryBlocked = b.State == model.BatchWaiting && !b.Stopping && !mayStart; !b.isRetryBlocked {
		bs.retrying = append(bs.retrying, b)
	}
}

func (bs *Batches) planRetryReads(reads *ledger.ReadSet) {
	if len(bs.retrying) > 0 {
		b := bs.retrying[0]
		reads.Retriable = append(reads.Retriable, ledger.NewBatchRange(b.Batch, b.retryFrom, cycle.MaxReadBytes/2))
	}
}

func (bs *Batches) applyRetryPages(pages []ledger.RangePage) {
	for _, page := range pages {
		b := bs.retrying[0]
		bs.retrying = bs.retrying[1:]
		for _, loaded := range page.Tasks {
			// After a restart the retry begins at the first task again, and some tasks may have failed again by then.
			t := bs.tasks.ResolveLoaded(loaded)
			if t.RetriedAt < b.RetriedAt && t.EndedAt <= b.RetriedAt && bs.RevertTaskOutcome(t) == nil {
				_ = bs.tasks.Retry(t) // t is dead or cancelled, and has no idempotent id that could conflict
			}
		}
		b.retryFrom = page.Next
		if page.Next != 0 && !b.Stopping {
			bs.retrying = append(bs.retrying, b)
			continue
		}
		b.RetriedAt = 0
		b.saveRow()
		bs.cycle.Publish(cycle.BatchRetryQueued{Batch: b.Batch})
		bs.scheduleCompletionCheck(b)
	}
}
