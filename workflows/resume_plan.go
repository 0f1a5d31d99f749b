package workflows

import (
	"slices"

	"github.com/rondo/rondo/internal/model"
)

// resumePlan is the steps with which a run will be resumed. Building it changes nothing else.
type resumePlan struct {
	model.ResumeOutcome
	steps           []model.RunStep
	hasReusableWork func(*model.RunStep) bool
}

// isRepeated reports whether the resume continues s with the work that it had started.
func (p *resumePlan) isRepeated(s *model.RunStep) bool {
	return mustRepeat(s) && s.IsAfterRunFailure == p.IsHandlingFailure
}

func newPendingStep(s *model.RunStep) model.RunStep {
	return model.RunStep{Run: s.Run, Number: s.Number, Step: s.Step}
}

// planResume chooses between repeating the failure steps of the run with row and continuing its ordinary steps, and
// between its own and the current definition.
func (r *Runner) planResume(
	row *model.Batch, stored []model.RunStep, options model.ResumeOptions,
) (*resumePlan, error) {
	plan := &resumePlan{steps: slices.Clone(stored), hasReusableWork: r.hasReusableWork}
	plan.IsHandlingFailure = !options.Force &&
		slices.ContainsFunc(stored, func(s model.RunStep) bool { return s.IsAfterRunFailure && mustRepeat(&s) })
	for number := range plan.steps {
		switch s := &plan.steps[number]; {
		case plan.isRepeated(s):
			if err := r.checkRepeat(s); err != nil {
				return nil, err
			}
		case !s.IsAfterRunFailure, plan.IsHandlingFailure && s.State != model.StepSkipped:
		case !options.Force && (s.Task != 0 || s.Batch != 0):
			return nil, model.Conflict.Errorf("run %d was not resumed: its failure step %s has run, and may have undone "+
				"earlier steps. Trigger the workflow for a new run, or resume it anyway with --force (force=true over HTTP)",
				row.ID, s.Name)
		default:
			*s = newPendingStep(s)
		}
	}
	if len(stored) == 0 {
		return plan, nil
	}
	redefined := &redefinition{*plan}
	redefined.steps = slices.Clone(plan.steps)
	err := redefined.applyDefinitions(r.batches.GetCurrentSteps(row))
	switch {
	case !options.UseCurrentDefinition:
		plan.IsOutdated = err != nil || len(redefined.Added)+len(redefined.Changed)+len(redefined.Removed) > 0
	case err != nil:
		return nil, err
	default:
		plan, redefined.UsesCurrentDefinition = &redefined.resumePlan, true
	}
	plan.resetBlockedSteps()
	return plan, nil
}

// resetBlockedSteps makes a repeated step pending if it must wait for a predecessor that has yet to end, or if it can no
// longer run in this phase of the run.
func (p *resumePlan) resetBlockedSteps() {
	g, isUnfinished := newRunGraph(p.steps), make([]bool, len(p.steps))
	for number, predecessors := range g.Steps() {
		s, isInPhase := &p.steps[number], g.isInPhase(number, p.IsHandlingFailure)
		mustWait := slices.ContainsFunc(predecessors, func(predecessor int) bool { return isUnfinished[predecessor] })
		if (mustWait || !isInPhase) && p.isRepeated(s) && !p.hasReusableWork(s) {
			*s = newPendingStep(s)
		}
		isUnfinished[number] = isInPhase && (s.State == model.StepPending || p.isRepeated(s))
	}
}

// hasReusableWork reports whether an operator has retried the task or batch of s, and that has not failed again.
func (r *Runner) hasReusableWork(s *model.RunStep) bool {
	t := r.tasks.FindTask(s.Task)
	return t != nil && (!t.State.IsTerminal() || t.State == model.Succeeded) ||
		isUnfinishedOrSucceeded(r.batches.FindBatch(s.Batch))
}
