package simulation

import (
	"maps"
	"slices"

	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
)

// isUndone reports whether the compensation of step has succeeded.
func (t *task) isUndone(step *stepHistory) bool {
	compensation := t.steps[step.first.Compensation]
	return compensation != nil && compensation.hasSucceeded
}

// listStepsToUndo returns the steps of t that have succeeded and whose compensation has not, sorted by name.
func (t *task) listStepsToUndo() (steps []*stepHistory) {
	for _, name := range slices.Sorted(maps.Keys(t.steps)) {
		if step := t.steps[name]; step.hasSucceeded && step.first.Compensation != "" && !t.isUndone(step) {
			steps = append(steps, step)
		}
	}
	return steps
}

// checkCompensations verifies that t ends without success only after its compensations, and in the state that caused
// them.
func (ic invariantChecker) checkCompensations(c *commit, t *task, before *model.Task) {
	hasCompensated := t.LastAttempt.Outcome == model.OutcomeCompensated && t.LastAttempt.Number > before.LastAttempt.Number
	switch stepsToUndo := t.listStepsToUndo(); {
	case c.hasAction(t, model.ActionRetry, model.ActionMarkDone, model.ActionDelete):
	case hasCompensated && t.State != before.GetJournal().EndState && !c.reopened[t.Batch]:
		ic.failf("compensations: task %d is %s after them, expected %s", t.ID, t.State, before.GetJournal().EndState)
	case before.IsCompensating() && t.State == model.Succeeded && before.State != model.Succeeded:
		ic.failf("compensations: task %d has succeeded after they had begun", t.ID)
	case hasCompensated && len(stepsToUndo) == 0:
		ic.coverage["compensated and "+t.State.String()]++
	// A task is dead without them if they have failed, or if the only worker that may run it has left.
	case t.State == model.Dead && !hasCompensated && (t.IsCompensating() || t.TargetWorker != ""):
	case (t.State == model.Dead || t.State == model.Cancelled) && len(stepsToUndo) > 0 && !t.deleted:
		ic.failf("compensations: task %d is %s, but its step %s has not been undone",
			t.ID, t.State, stepsToUndo[0].first.Name)
	}
}

// checkCompensationStart verifies, when x calls the function of compensation, that its step has succeeded and that the
// compensations of all later steps have ended.
func (ic invariantChecker) checkCompensationStart(x *execution, compensation *programStep) {
	t := x.task
	if t.LastAttempt.Number >= int(x.Attempt) {
		return // the stop request for the superseded attempt is in transit
	}
	undone := t.steps[compensation.undoneStep]
	if !t.IsCompensating() || undone == nil || !undone.hasSucceeded {
		ic.failf("compensations: task %d runs %s without cause", t.ID, compensation.name)
	}
	for _, step := range t.listStepsToUndo() {
		if other := t.steps[step.first.Compensation]; step.last.Number > undone.last.Number &&
			(other == nil || !other.last.IsFinal) {
			ic.failf("compensations: task %d runs %s before %s", t.ID, compensation.name, step.first.Compensation)
		}
	}
}

// checkUnreachedStep is called if the replay in the compensating attempt x has not reached the succeeded step name, and
// so lacks its compensation. That is permitted only if a backward clock step has reopened a concurrent sleep.
func (ic invariantChecker) checkUnreachedStep(x *execution, name string) {
	isOpenSleep := func(s *journal.Step) bool { return s.Kind == journal.SleepStep && s.WakeAt > x.getNodeTime() }
	if ic.countBackwardSteps() > 0 && x.state.HasConcurrentSteps && slices.ContainsFunc(x.state.Steps, isOpenSleep) {
		return
	}
	if x.task.LastAttempt.Number < int(x.Attempt) {
		ic.failf("compensations: attempt %d of task %d does not reach step %s, and cannot undo it",
			x.Attempt, x.task.ID, name)
	}
}
