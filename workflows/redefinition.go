package workflows

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/rondo/rondo/internal/model"
)

// removedStepError is the Error of a skipped step that the run's definition no longer has.
const removedStepError = "it was removed from the definition"

// redefinition is a [resumePlan] that takes the workflow's current steps. Steps are matched by name. A step keeps its
// number: an added step is appended, and a removed one stays as a record without dependencies.
type redefinition struct{ resumePlan }

func isSameDefinition(a, b *model.Step) bool {
	encodedA, _ := model.EncodeJSON(a) // both were decoded from JSON
	encodedB, _ := model.EncodeJSON(b)
	return bytes.Equal(encodedA, encodedB)
}

// withActionOf returns definition with the fields of source that determine its task, batch or wait.
func withActionOf(definition model.Step, source *model.Step) *model.Step {
	definition.Job, definition.Function, definition.Signal = source.Job, source.Function, source.Signal
	definition.Sleep, definition.SleepUntil = source.Sleep, source.SleepUntil
	definition.Args, definition.Input = source.Args, source.Input
	return &definition
}

func (d *redefinition) newConflict(format string, args ...any) error {
	return model.Conflict.Errorf("run %d cannot take the current definition: %s. "+
		"Resume it with its own definition, or trigger the workflow for a new run",
		d.steps[0].Run, fmt.Sprintf(format, args...))
}

// isKept reports whether the work of s stays as it is, whatever its new definition says.
func (d *redefinition) isKept(s *model.RunStep) bool {
	if d.isRepeated(s) {
		return d.hasReusableWork(s)
	}
	return s.State != model.StepPending && s.State != model.StepSkipped
}

// applyDefinitions replaces the definitions of the steps with current.
func (d *redefinition) applyDefinitions(current []model.Step) error {
	storedCount := len(d.steps)
	unmatched := make(map[string]int, storedCount)
	for number := range d.steps {
		unmatched[d.steps[number].Name] = number
	}
	for _, definition := range current {
		number, exists := unmatched[definition.Name]
		if delete(unmatched, definition.Name); !exists {
			d.steps = append(d.steps, model.RunStep{Run: d.steps[0].Run, Number: len(d.steps), Step: definition})
			d.Added = append(d.Added, definition.Name)
		} else if err := d.changeStep(&d.steps[number], &definition); err != nil {
			return err
		}
	}
	for number := range storedCount {
		if _, isRemoved := unmatched[d.steps[number].Name]; isRemoved {
			if err := d.removeStep(&d.steps[number], d.steps[storedCount:]); err != nil {
				return err
			}
		}
	}
	if len(d.steps) > model.MaxSteps {
		return d.newConflict("with its removed steps it would have more than %d", model.MaxSteps)
	}
	d.skipOutdatedSteps()
	return nil
}

func (d *redefinition) changeStep(s *model.RunStep, definition *model.Step) error {
	withOldAction := withActionOf(*definition, &s.Step)
	isSameAction := isSameDefinition(definition, withOldAction)
	isChosenBranch := func(b model.Branch) bool { return b.Then == s.ChosenStep }
	switch {
	case s.State == model.StepSkipped && s.Error == removedStepError:
		s.Step = *definition
		*s, d.Added = newPendingStep(s), append(d.Added, s.Name)
		return nil
	case isSameDefinition(definition, &s.Step):
		return nil
	case !d.isKept(s):
		if s.Step = *definition; d.isRepeated(s) && !isSameAction {
			*s = newPendingStep(s)
		}
	case s.ChosenStep != "" && !slices.ContainsFunc(definition.Decide, isChosenBranch):
		return d.newConflict("its decision %s has selected %s, which is no longer a branch of it", s.Name, s.ChosenStep)
	case s.ChosenStep == "" && (len(s.Decide) > 0) != (len(definition.Decide) > 0):
		return d.newConflict("its step %s has already run, and has changed between a decision and another kind", s.Name)
	default:
		if s.Step = *withOldAction; !isSameAction {
			d.Kept = append(d.Kept, s.Name)
			return nil
		}
	}
	d.Changed = append(d.Changed, s.Name)
	return nil
}

// removeStep turns s into a record. It rejects what may be a renamed step among added, whose work would be done twice.
func (d *redefinition) removeStep(s *model.RunStep, added []model.RunStep) error {
	hasDoneWork := s.State == model.StepSucceeded || d.isRepeated(s) && d.hasReusableWork(s)
	for _, other := range added {
		if hasDoneWork && s.Function+s.Job != "" && other.Function == s.Function && other.Job == s.Job {
			return d.newConflict("its step %s has already run %s, which the new step %s would repeat",
				s.Name, s.DescribeAction(), other.Name)
		}
	}
	record := withActionOf(model.Step{Name: s.Name}, &s.Step)
	isUnfinished := s.State == model.StepPending || mustRepeat(s)
	if isUnfinished || !isSameDefinition(record, &s.Step) {
		d.Removed = append(d.Removed, s.Name)
	}
	if s.Step = *record; isUnfinished {
		*s = newPendingStep(s)
		s.State, s.Error = model.StepSkipped, removedStepError
	}
	return nil
}

// skipOutdatedSteps skips each pending step of which a successor has already run.
func (d *redefinition) skipOutdatedSteps() {
	g := newRunGraph(d.steps)
	precedesKept := make([]bool, len(d.steps))
	for _, number := range slices.Backward(g.topologicalOrder) {
		s := &d.steps[number]
		if precedesKept[number] && s.State == model.StepPending {
			s.State, s.Error = model.StepSkipped, "a later step had already run when the definition was replaced"
			d.Skipped = append(d.Skipped, s.Name)
		}
		isKept := d.isKept(s) && !s.IsAfterRunFailure && (!mustRepeat(s) || d.isRepeated(s))
		for _, predecessor := range g.predecessors[number] {
			precedesKept[predecessor] = precedesKept[predecessor] || precedesKept[number] || isKept
		}
	}
}
