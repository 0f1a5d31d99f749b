package workflows

import (
	"fmt"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// mustRepeat reports whether resuming its run executes s again. A failed step after which the run continued is kept.
func mustRepeat(s *model.RunStep) bool { return s.Fatal || s.State == model.StepCancelled }

// PlanResumeReads adds the rows that [Runner.ResumeRun] needs to reads.
// seenSteps are the steps of the run with id as the caller has read them.
func PlanResumeReads(reads *ledger.ReadSet, id model.BatchID, seenSteps []model.RunStep) {
	if !slices.Contains(reads.RunSteps, id) {
		reads.RunSteps = append(reads.RunSteps, id)
	}
	for i := range seenSteps {
		if s := &seenSteps[i]; mustRepeat(s) {
			reads.Tasks, reads.Batches = append(reads.Tasks, s.Task), append(reads.Batches, s.Batch)
		}
	}
}

// ResumeRun continues the failed or cancelled run with row from the steps at which it stopped.
// It retries the existing tasks of those steps, so shards that have succeeded do not run again.
func (r *Runner) ResumeRun(
	row *model.Batch, seenSteps []model.RunStep, options model.ResumeOptions,
) (outcome model.ResumeOutcome, err error) {
	stored := r.rows.RunSteps[row.ID]
	if err := r.checkResume(row, stored, seenSteps); err != nil {
		return outcome, err
	}
	plan, err := r.planResume(row, stored, options)
	if err != nil {
		return outcome, err
	}
	r.signals.loadSignals(row.ID, r.rows.RunSignals[row.ID])
	r.batches.ReopenRun(row.ID, plan.IsHandlingFailure)
	if len(stored) == 0 {
		// It was cancelled before it started, and starts like a new run.
		return model.ResumeOutcome{UsesCurrentDefinition: true}, nil
	}
	if options.UseCurrentDefinition {
		r.batches.MarkRunRedefined(row.ID, len(plan.steps))
	}
	r.applyResumePlan(plan, stored)
	r.trackRun(row, plan.steps, r.requestPoll)
	return plan.ResumeOutcome, nil
}

// applyResumePlan repeats steps, and stores the differences between plan and the stored steps.
func (r *Runner) applyResumePlan(plan *resumePlan, stored []model.RunStep) {
	changes := &r.cycle.Changes.Steps
	changes.Created = append(changes.Created, plan.steps[len(stored):]...)
	for number := range stored {
		s := &plan.steps[number]
		if plan.isRepeated(s) {
			r.repeatStep(s)
		} else if s.State != stored[number].State {
			r.saveStep(s)
		}
		if !isSameDefinition(&s.Step, &stored[number].Step) {
			changes.Redefined = append(changes.Redefined, *s)
		}
	}
}

func (r *Runner) checkResume(row *model.Batch, steps, seenSteps []model.RunStep) error {
	isUnchanged := func(a, b model.RunStep) bool { return a.State == b.State && a.EndedAt == b.EndedAt }
	switch {
	case row.State != model.BatchFailed && row.State != model.BatchCancelled:
		return model.Conflict.Errorf("run %d is %s: only one that has failed or was cancelled can be resumed",
			row.ID, row.State)
	case row.EndedAt == r.cycle.Now || !slices.EqualFunc(steps, seenSteps, isUnchanged): // the reads are outdated
		return model.Conflict.Errorf("run %d has only just ended: try again", row.ID)
	}
	return r.batches.CheckReopen(row.ID)
}

// checkRepeat rejects a step whose work may have succeeded in a manual retry of which no complete record remains.
func (r *Runner) checkRepeat(s *model.RunStep) error {
	newConflict := func(format string, id int64) error {
		return model.Conflict.Errorf("run %d cannot be resumed at step %s: %s. Trigger the workflow for a new run",
			s.Run, s.Name, fmt.Sprintf(format, id))
	}
	const outcomeUnknown = " %d has been cleaned or deleted, so it is not known whether a retry of it succeeded"
	switch b := r.batches.FindBatch(s.Batch); {
	case s.Task != 0 && r.tasks.FindTask(s.Task) == nil:
		return newConflict("its task"+outcomeUnknown, int64(s.Task))
	case s.Batch != 0 && b == nil:
		return newConflict("its batch"+outcomeUnknown, int64(s.Batch))
	case isUnfinishedOrSucceeded(b) && r.cycle.IsPastRetention(b.CreatedAt):
		return newConflict("its batch %d is older than the retention, so some results may have been cleaned", int64(b.ID))
	case r.batches.IsUnfinished(s.Batch):
		return r.batches.CheckReopen(s.Batch)
	}
	return nil
}

func isUnfinishedOrSucceeded(b *model.Batch) bool {
	return b != nil && (!b.State.IsTerminal() || b.State == model.BatchSucceeded)
}

// repeatStep makes s running again with its existing task or batch, which an operator may have retried already.
// A sleep keeps its end. Any other step, and one whose work cannot be reused, becomes pending.
func (r *Runner) repeatStep(s *model.RunStep) {
	repeated := newPendingStep(s)
	repeated.State, repeated.StartedAt, repeated.IsAfterRunFailure = model.StepRunning, s.StartedAt, s.IsAfterRunFailure
	startTimeout(&repeated, r.cycle.Now)
	switch t := r.tasks.FindTask(s.Task); {
	case t != nil:
		repeated.Task = t.ID
		_ = r.tasks.Retry(t) // it fails only if t is live or has succeeded
	case s.WakeAt != 0:
		repeated.State, repeated.WakeAt = model.StepWaiting, s.WakeAt
	case r.reuseBatch(s.Batch):
		repeated.Batch = s.Batch
	default:
		repeated = newPendingStep(s)
	}
	*s = repeated
	r.saveStep(s)
}

// reuseBatch retries the batch with id if it needs and allows that, and reports whether a step can wait for it.
func (r *Runner) reuseBatch(id model.BatchID) bool {
	isRetried := r.batches.RetryForStep(id)
	return isRetried || isUnfinishedOrSucceeded(r.batches.FindBatch(id))
}
