package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// findResumeCondition returns the condition with which a worker has suspended the last attempt of t in c, or nil.
func (c *commit) findResumeCondition(t *task) *wire.ResumeCondition {
	index := slices.IndexFunc(c.released, func(g *grant) bool { return g.task == t && g.attempt == t.LastAttempt.Number })
	for _, command := range c.commands {
		if report, isReport := command.(*engine.ReportWorkerStatus); isReport && index >= 0 {
			for _, result := range report.Status.Results {
				if result.TaskId == int64(t.ID) && result.ClaimId == int64(c.released[index].claim) {
					return wire.MergeResumeConditions(result.ResumeConditions)
				}
			}
		}
	}
	return nil
}

// checkWait verifies that a wait uses no attempt, and that t waits exactly until the condition of its last attempt.
func (ic invariantChecker) checkWait(c *commit, t *task, before *model.Task) {
	if t.LastAttempt.Outcome == model.OutcomeWaiting && t.LastAttempt.Number > before.LastAttempt.Number {
		if t.resumeCondition = c.findResumeCondition(t); t.Failures > before.Failures || t.Losses > before.Losses {
			ic.failf("waits: a wait of task %d has used one of its attempts", t.ID)
		}
	}
	condition := t.resumeCondition
	if condition == nil {
		return
	}
	if t.State != model.Waiting {
		t.resumeCondition = nil
	}
	unseen := t.entries[condition.JournalLength:]
	isOver := condition.EndedChildCount > 0 && t.GetJournal().EndedChildCount >= int(condition.EndedChildCount) ||
		slices.ContainsFunc(unseen, func(e *model.JournalEntry) bool {
			return e.Kind == model.EntrySignalReceived && slices.Contains(condition.Signals, e.Name)
		})
	wakeAt := cmp.Or(model.Time(condition.WakeAt), model.NoDeadline)
	switch {
	case t.GetJournal().IdleTimeout != before.GetJournal().IdleTimeout:
		if ic.coverage["resume request"]++; t.State == model.Waiting || before.GetJournal().IdleTimeout != 0 {
			ic.failf("waits: task %d is %s after a resume request, or has accepted the same one twice", t.ID, t.State)
		}
	case t.State == model.Waiting && isOver:
		ic.failf("lost wake-up: task %d still waits for %v, which its journal satisfies", t.ID, condition)
	case t.State == model.Waiting && t.NextStartTime() < wakeAt,
		t.State == model.Ready && !isOver && wakeAt > c.now && len(unseen) == 0 && c.actions[t.ID] == nil &&
			!t.IsCompensating():
		ic.failf("never early: task %d waits for %v, and is %s at %d", t.ID, condition, t.State, t.NextStartTime())
	case t.State == model.Waiting && t.NextStartTime() > max(wakeAt, before.DueAt).Add(2*time.Millisecond):
		ic.failf("lost wake-up: task %d waits for %v, and is due only at %d", t.ID, condition, t.NextStartTime())
	}
}

// checkWakeTime verifies, when a handler ends the sleep or the wait step, that its time has been reached. A backward
// clock step does not extend a sleep that the worker measures.
func (ic invariantChecker) checkWakeTime(t *task, step *journal.Step) {
	if step.WakeAt > ic.getWallTime().Add(time.Duration(ic.countBackwardSteps())*maxBackwardClockStep) {
		ic.failf("never early: step %s of task %d ends %s early", step.Name, t.ID, step.WakeAt.Sub(ic.getWallTime()))
	}
}
