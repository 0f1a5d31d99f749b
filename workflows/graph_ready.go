package workflows

import (
	"iter"
	"slices"

	"github.com/rondo/rondo/internal/model"
)

// iterateReadySteps yields each pending step of run whose predecessors have all ended, with true if it must run and
// false if it must be skipped. If the caller ends a step at once, the steps that this unblocks are yielded too.
func (g *Graph) iterateReadySteps(run *model.Batch, steps []model.RunStep) iter.Seq2[*model.RunStep, bool] {
	return func(yield func(*model.RunStep, bool) bool) {
		// An ordinary step that is pending when its run fails never starts, so no failure step waits for it.
		isUnfinished := func(number int) bool {
			return !steps[number].State.IsTerminal() && g.isInPhase(number, run.IsHandlingFailure)
		}
		for _, number := range g.topologicalOrder {
			if steps[number].State != model.StepPending || !g.isInPhase(number, run.IsHandlingFailure) ||
				slices.ContainsFunc(g.predecessors[number], isUnfinished) {
				continue
			}
			if !yield(&steps[number], g.mustRun(run, steps, number)) {
				return
			}
		}
	}
}

// mustRun reports whether the step with number, which is ready, runs instead of being skipped.
func (g *Graph) mustRun(run *model.Batch, steps []model.RunStep, number int) bool {
	if steps[number].HasFailureCondition() {
		return g.isConditionMet(run, steps, number) && g.havePrerequisitesSucceeded(steps, number)
	}
	blocksSuccessors := func(predecessor int) bool { return mustRepeat(&steps[predecessor]) }
	return !slices.ContainsFunc(g.predecessors[number], blocksSuccessors) && g.isOnTakenPath(steps, number)
}

// isOnTakenPath reports whether the run's decisions lead to the step with number, whose predecessors have all ended.
func (g *Graph) isOnTakenPath(steps []model.RunStep, number int) bool {
	name := steps[number].Name
	leadsToStep := func(predecessor int) bool {
		isDecision := slices.Contains(g.decisions[number], predecessor)
		return steps[predecessor].State != model.StepSkipped && (!isDecision || steps[predecessor].ChosenStep == name)
	}
	// If a decision has chosen another branch, an ordinary predecessor cannot make the step run,
	// unless it lies on the chosen branch: an optional review still leads to the payment.
	for _, decision := range g.decisions[number] {
		// Another decision that has chosen this step takes precedence, unless it is an ancestor of this decision.
		takesPrecedence := func(other int) bool { return steps[other].ChosenStep == name && !g.findAncestors(decision)[other] }
		if steps[decision].State == model.StepSkipped || slices.ContainsFunc(g.decisions[number], takesPrecedence) {
			continue
		}
		chosen := g.numberByName[steps[decision].ChosenStep]
		if !slices.ContainsFunc(g.predecessors[number], func(predecessor int) bool {
			return leadsToStep(predecessor) && (predecessor == chosen || g.findAncestors(predecessor)[chosen])
		}) {
			return false
		}
	}
	return len(g.predecessors[number]) == 0 || slices.ContainsFunc(g.predecessors[number], leadsToStep)
}
