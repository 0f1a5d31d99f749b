package workflows

import (
	"fmt"
	"slices"

	"github.com/rondo/rondo/internal/model"
)

// markFailureSteps fills g.isFailureStep and g.needsRunFailure.
func (g *Graph) markFailureSteps() {
	g.isFailureStep, g.needsRunFailure = make([]bool, len(g.steps)), make([]bool, len(g.steps))
	for number, predecessors := range g.Steps() {
		s := &g.steps[number]
		g.isFailureStep[number] = s.HasFailureCondition() ||
			len(predecessors) > 0 && !slices.ContainsFunc(predecessors, g.isOrdinaryStep)
		g.needsRunFailure[number] = s.IfRun != "" || slices.ContainsFunc(predecessors, g.isAfterRunFailure)
	}
}

func (g *Graph) isOrdinaryStep(number int) bool { return !g.isFailureStep[number] }

func (g *Graph) isAfterRunFailure(number int) bool { return g.needsRunFailure[number] }

// isInPhase reports whether the step with number may start in a run that is, or is not, handling its failure.
func (g *Graph) isInPhase(number int, isHandlingFailure bool) bool {
	if isHandlingFailure {
		return g.isFailureStep[number]
	}
	return !g.needsRunFailure[number]
}

// validateFailureStep rejects a step whose position in the graph contradicts a failure condition.
func (g *Graph) validateFailureStep(number int) error {
	predecessors := g.predecessors[number]
	switch {
	case g.steps[number].HasFailureCondition() && len(g.decisions[number]) > 0:
		return fmt.Errorf("it has a failure condition, so decision %s cannot select it: give the condition to the decision",
			g.steps[g.decisions[number][0]].Name)
	case g.needsRunFailure[number] && !g.isFailureStep[number]:
		return fmt.Errorf("it comes after %s, which runs only if the run fails, and after the ordinary step %s: "+
			"remove one of them from after, or add ifRun",
			g.steps[predecessors[slices.IndexFunc(predecessors, g.isAfterRunFailure)]].Name,
			g.steps[predecessors[slices.IndexFunc(predecessors, g.isOrdinaryStep)]].Name)
	}
	return nil
}

// isConditionMet reports whether the failure that the step with number names has occurred.
func (g *Graph) isConditionMet(run *model.Batch, steps []model.RunStep, number int) bool {
	s := &steps[number]
	getState := func(name string) model.StepState { return steps[g.getStepNumber(name)].State }
	return s.IfRun == model.RunFailed || s.IfRun == model.RunTimedOut && run.IsTimedOut ||
		slices.ContainsFunc(s.IfFailed, func(name string) bool { return getState(name).IsFailure() }) ||
		slices.ContainsFunc(s.IfTimedOut, func(name string) bool { return getState(name) == model.StepTimedOut })
}

// havePrerequisitesSucceeded reports whether the ordinary steps in the After of a step with a failure condition have
// succeeded, so that a refund runs only after a charge. As in any join, some of them may have been skipped.
func (g *Graph) havePrerequisitesSucceeded(steps []model.RunStep, number int) bool {
	s, succeededCount, skippedCount := &steps[number], 0, 0
	for _, name := range s.After {
		switch predecessor := g.getStepNumber(name); {
		case g.isFailureStep[predecessor], slices.Contains(s.IfFailed, name), slices.Contains(s.IfTimedOut, name):
		case steps[predecessor].State == model.StepSucceeded:
			succeededCount++
		case steps[predecessor].State == model.StepSkipped:
			skippedCount++
		default:
			return false
		}
	}
	return succeededCount > 0 || skippedCount == 0
}
