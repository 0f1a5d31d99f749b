package simulation

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/rondo/rondo/internal/model"
)

func (ic invariantChecker) checkBatches(c *commit) {
	h := &ic.history
	for _, change := range c.batches {
		ic.checkBatch(c, change.row, &change.before)
	}
	for _, change := range c.tasks {
		if t := change.row; t.Batch != 0 {
			ic.checkBatchCounts(h.getBatch(t.Batch))
		}
	}
	for _, child := range c.Changes.Tasks.Created {
		if child.Parent == 0 || child.IsInvoked() {
			continue
		}
		parent := h.getTask(child.Parent)
		ic.coverage["child created"]++
		if parent.createdChildCount >= parent.expectedChildCount ||
			string(child.Payload) != formatChildPayload(parent.ID, parent.LastAttempt.Number, parent.createdChildCount) {
			ic.failf("children: payload %s is not the next child emitted by the successful attempt of task %d",
				child.Payload, parent.ID)
		}
		parent.createdChildCount++
	}
}

func (ic invariantChecker) checkBatch(c *commit, b *batch, before *model.Batch) {
	reopened := c.reopened[b.ID]
	switch {
	case before.State.IsTerminal() && b.State != before.State && !reopened:
		ic.failf("terminal: %s changed from %s to %s without an operator action", b.Title(), before.State, b.State)
	case b.RetriedAt != 0 && b.RetriedAt != before.RetriedAt && !reopened:
		ic.failf("terminal: %s was retried without an operator action", b.Title())
	case before.Stopping && !reopened && before.IsHandlingFailure == b.IsHandlingFailure &&
		(!b.Stopping && !b.State.IsTerminal() || b.State == model.BatchSucceeded):
		ic.failf("terminal: %s was stopping and changed to %s without an operator action", b.Title(), b.State)
	case b.deleted && (!b.State.IsTerminal() || c.now.Sub(b.EndedAt) <= ic.retention):
		ic.failf("acknowledged: the cleaner deleted %s in state %s before its retention expired", b.Title(), b.State)
	case b.State == model.BatchSkipped && (b.Reason == "" || b.Skipped == 0):
		ic.failf("firings: skipped batch %d has no reason or no count of skipped firings", b.ID)
	}
	if b.State != before.State {
		ic.coverage["batch "+b.State.String()]++
		ic.coverage["mode "+string(b.Mode)]++
	}
	if before.ID == 0 && b.Trigger.IsScheduled() {
		ic.coverage["trigger "+string(b.Trigger)]++
		conflictCount := countMatching(ic.history.batches, func(other *batch) bool {
			return other.JobID == b.JobID && other.Trigger.IsScheduled() &&
				(other.ScheduledAt == b.ScheduledAt ||
					other.ID < b.ID && max(other.ScheduledAt, other.SkippedUntil) >= b.ScheduledAt)
		})
		if conflictCount > 1 {
			ic.failf("one batch: job %s already has a batch or skip record for scheduled time %s",
				b.Job.Name, b.ScheduledAt.FormatRFC3339())
		}
	}
	if b.Trigger.IsScheduled() && (before.ID == 0 || b.Skipped > before.Skipped) &&
		max(b.ScheduledAt, b.SkippedUntil) > c.now {
		ic.failf("never early: %s was recorded before its scheduled time %s", b.Title(), b.ScheduledAt.FormatRFC3339())
	}
	ic.checkBatchCounts(b)
	if ic.blocking[b.Job.Name] != model.BlockingParallel && countMatching(ic.history.batches, func(other *batch) bool {
		return other.JobID == b.JobID && other.isActive()
	}) > 1 {
		ic.failf("no overlap: job %s has more than one active batch", b.Job.Name)
	}
}

// isActive reports whether b has a live task, a granted task or a running step.
func (b *batch) isActive() bool {
	return slices.ContainsFunc(b.tasks, func(t *task) bool { return t.isLive() || t.grant != nil }) ||
		slices.ContainsFunc(b.steps, func(s model.RunStep) bool { return s.State.IsActive() })
}

func (ic invariantChecker) checkBatchCounts(b *batch) {
	if b.State.IsTerminal() && (b.isActive() || b.PendingChildCount > 0) {
		ic.failf("batches: %s is %s but has active work or pending children", b.Title(), b.State)
	}
	if b.IsRun() {
		return
	}
	countInState := func(state model.State) int {
		return countMatching(b.tasks, func(t *task) bool { return t.State == state })
	}
	expected := model.BatchCounts{
		Total: len(b.tasks) + b.PendingChildCount, Succeeded: countInState(model.Succeeded), Dead: countInState(model.Dead),
		Cancelled: countInState(model.Cancelled),
	}
	if expected != b.Counts() || b.State == model.BatchSucceeded && expected.Succeeded != expected.Total {
		ic.failf("counts: %s is %s with counts %+v, but its task rows sum to %+v", b.Title(), b.State, b.Counts(), expected)
	}
	if b.State == model.BatchSucceeded && b.Mode == model.ModeMapReduce && b.ReducerTask != b.tasks[len(b.tasks)-1].ID {
		ic.failf("batches: %s succeeded, but its last task is not its reducer", b.Title())
	}
}

func (ic invariantChecker) checkJobs(c *commit) {
	for _, change := range c.jobs {
		j, before := change.row, &change.before
		if !j.deleted && !before.deleted && j.spec.FixedDelay == nil && !c.isRedefined(j) {
			ic.checkFirings(c, j, before.NextAt)
		}
	}
	for _, j := range ic.history.jobs {
		if j.deleted || j.NextAt != model.Never || j.spec.Kind() == model.TriggerManual || j.spec.Kind() == model.TriggerAt {
			continue
		}
		isUnfinishedBatch := func(b *batch) bool { return b.JobID == j.ID && !b.State.IsTerminal() }
		if j.spec.FixedDelay == nil || !slices.ContainsFunc(ic.history.batches, isUnfinishedBatch) {
			ic.failf("firings: job %s has a recurring schedule but will never fire again", j.Ref.Name)
		}
	}
}

// isRedefined reports whether c may have changed the schedule of j, including a change that c also reverted.
func (c *commit) isRedefined(j *job) bool {
	before := getValueBefore(c.jobs, j, *j)
	updateCount := countMatching(c.Changes.Jobs.Updated, func(other *model.Job) bool { return other.ID == j.ID })
	return updateCount > 1 || !reflect.DeepEqual(before.spec, j.spec)
}

// checkFirings verifies that each scheduled time from previousCursor up to j.NextAt has a batch or is counted as
// skipped.
func (ic invariantChecker) checkFirings(c *commit, j *job, previousCursor model.Time) {
	passedCount := countMatching(j.spec.At, func(at model.Time) bool { return previousCursor <= at && at < j.NextAt })
	if j.spec.Every != nil {
		passedCount = int(j.NextAt.Sub(previousCursor) / time.Duration(*j.spec.Every))
	} else if j.spec.Cron != "" {
		passedCount = int(j.NextAt.Sub(previousCursor) / cronPeriod)
	}
	recordedCount, isCountExact := 0, true
	for _, change := range c.batches {
		if b := change.row; b.JobID == j.ID && b.Trigger.IsScheduled() {
			recordedCount += b.Skipped - change.before.Skipped
			if change.before.ID == 0 && b.State != model.BatchSkipped {
				recordedCount++
			}
			isCountExact = isCountExact && !strings.Contains(b.Reason, "too many to count")
		}
	}
	if recordedCount > passedCount || isCountExact && recordedCount < passedCount {
		ic.failf("firings: the cursor of job %s advanced over %d scheduled times, but %d are recorded",
			j.Ref.Name, passedCount, recordedCount)
	}
}
