package simulation

import (
	"slices"

	"github.com/rondo/rondo/internal/model"
)

func (ic invariantChecker) checkRuns(c *commit) {
	for _, change := range c.runs {
		for n := range change.row.steps {
			var before model.RunStep
			if n < len(change.before) {
				before = change.before[n]
			}
			ic.checkStep(c, change.row, &change.row.steps[n], &before)
			ic.checkStepTimers(c, &change.row.steps[n], &before)
		}
	}
	ic.checkRunSignals(c)
	// Each task or batch created for a step must be referenced by exactly one step, which detects duplicates.
	countChangedSteps := func(matches func(model.RunStep) bool) (n int) {
		for _, change := range c.runs {
			n += countMatching(change.row.steps, matches)
		}
		return n
	}
	for _, t := range c.Changes.Tasks.Created {
		if string(t.Payload) == stepArgs && t.Batch == 0 &&
			countChangedSteps(func(s model.RunStep) bool { return s.Task == t.ID }) != 1 {
			ic.failf("steps: task %d was created for a step but is not referenced by exactly one step", t.ID)
		}
	}
	for _, b := range c.Changes.Batches.Created {
		if b.Run != 0 && countChangedSteps(func(s model.RunStep) bool { return s.Batch == b.ID }) != 1 {
			ic.failf("steps: batch %d was created for a step but is not referenced by exactly one step", b.ID)
		}
	}
	for _, run := range ic.history.batches {
		// A resumed run reads the state of its steps' tasks and batches in the next cycle, so it is skipped here.
		for n := 0; n < len(run.steps) && !c.reopened[run.ID]; n++ {
			ic.checkStepProgress(run, &run.steps[n])
		}
	}
}

func (ic invariantChecker) checkStep(c *commit, run *batch, s, before *model.RunStep) {
	hasSameWork := s.Task == before.Task && s.Batch == before.Batch
	if hasSameWork && s.State == before.State {
		return
	}
	ic.coverage["step "+s.State.String()]++
	switch runBefore := c.getBatchBefore(run); {
	case before.State == model.StepSucceeded && !before.IsAfterRunFailure,
		!c.reopened[run.ID] && (before.State.IsTerminal() || before.State == model.StepRunning && !hasSameWork):
		ic.failf("steps: step %s of run %d was %s and has been restarted", s.Name, run.ID, before.State)
	case before.State == model.StepPending && runBefore.Stopping && !c.reopened[run.ID] && !s.IsAfterRunFailure:
		ic.failf("steps: step %s started although run %d is stopping", s.Name, run.ID)
	case s.State == model.StepPending, s.State == model.StepSkipped && c.reopened[run.ID]:
	case s.IsAfterRunFailure && !run.IsHandlingFailure, s.State != model.StepSkipped && !run.isFailureConditionMet(s):
		ic.failf("steps: failure step %s of run %d is %s without its failure", s.Name, run.ID, s.State)
	case before.State == model.StepPending && !run.areDependenciesTerminal(s):
		ic.failf("steps: step %s of run %d is %s before all of its dependencies are terminal", s.Name, run.ID, s.State)
	case s.State != model.StepSucceeded:
	case s.Task != 0 && ic.history.getTask(s.Task).State != model.Succeeded,
		s.Batch != 0 && ic.history.getBatch(s.Batch).State != model.BatchSucceeded:
		ic.failf("steps: step %s of run %d succeeded, but its task or batch did not", s.Name, run.ID)
	case len(s.Decide) > 0:
		ic.coverage["decision evaluated"]++
		if branch := map[string]int{"true": 0, "false": 1}[string(run.Args)]; s.ChosenStep != s.Decide[branch].Then {
			ic.failf("steps: with context %s, step %s of run %d chose the wrong branch %s",
				run.Args, s.Name, run.ID, s.ChosenStep)
		}
	}
}

// areDependenciesTerminal reports whether every step that s names and every decision that can choose s is terminal.
// After the failure of a run, a pending step may never start.
func (b *batch) areDependenciesTerminal(s *model.RunStep) bool {
	dependencies := slices.Concat(s.After, s.IfFailed, s.IfTimedOut)
	return !slices.ContainsFunc(b.steps, func(other model.RunStep) bool {
		isDecisionFor := slices.ContainsFunc(other.Decide, func(branch model.Branch) bool { return branch.Then == s.Name })
		isUnfinished := other.State.IsActive() || other.State == model.StepPending && !s.IsAfterRunFailure
		return isUnfinished && (isDecisionFor || slices.Contains(dependencies, other.Name))
	})
}

// isFailureConditionMet reports whether s has no failure condition, or the failure that it names has occurred.
func (b *batch) isFailureConditionMet(s *model.RunStep) bool {
	return !s.HasFailureCondition() || b.RedefinedAt != 0 ||
		b.IsHandlingFailure && (s.IfRun == model.RunFailed || s.IfRun == model.RunTimedOut && b.IsTimedOut) ||
		slices.ContainsFunc(b.steps, func(other model.RunStep) bool {
			return other.State.IsFailure() && slices.Contains(s.IfFailed, other.Name) ||
				other.State == model.StepTimedOut && slices.Contains(s.IfTimedOut, other.Name)
		})
}

// checkStepProgress verifies that the commit that makes a step's task terminal also finishes the step and starts its
// successors, or wakes the step's parked run.
func (ic invariantChecker) checkStepProgress(run *batch, s *model.RunStep) {
	switch {
	case run.parked != nil && run.parked.WakeAt == model.WakeNow:
	case s.State == model.StepRunning && s.Task != 0:
		if t := ic.history.getTask(s.Task); !t.isLive() && t.grant == nil {
			ic.failf("consequences: task %d is terminal, but step %s of run %d is still running", t.ID, s.Name, run.ID)
		}
	case s.State != model.StepPending:
	case run.State == model.BatchSucceeded,
		run.State == model.BatchRunning && !run.Failing && !run.Stopping && s.IfRun == "" &&
			len(s.Decide)+len(run.unreadSignals) == 0 && run.areDependenciesTerminal(s): // no read can delay it
		ic.failf("consequences: step %s of run %d is still pending although it can start", s.Name, run.ID)
	}
}
