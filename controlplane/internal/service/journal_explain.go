package service

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
)

// maxExplainedSteps limits the waiting steps that an explanation names.
const maxExplainedSteps = 5

// explainWaitingSteps returns a sentence for each of the first waiting steps of a live task. Children come last,
// because there may be thousands.
func (j *taskJournal) explainWaitingSteps() (reasons []string) {
	var waiting, children []*journal.Step
	for _, step := range j.Steps {
		switch {
		case j.task.State.IsTerminal() || j.getStepState(step) != journal.Waiting:
		case step.Kind == journal.ChildStep:
			children = append(children, step)
		default:
			waiting = append(waiting, step)
		}
	}
	waiting = append(waiting, children...)
	for _, step := range waiting[:min(len(waiting), maxExplainedSteps)] {
		reasons = append(reasons, explainWaitingStep(j.task.ID, step))
	}
	if len(waiting) > maxExplainedSteps {
		reasons = append(reasons, fmt.Sprintf(
			"%d steps are waiting in total: `rondo task steps %d --state waiting` lists them", len(waiting), j.task.ID))
	}
	return reasons
}

func explainWaitingStep(id model.TaskID, step *journal.Step) string {
	var until string
	if step.WakeAt != 0 && step.WakeAt < model.NoDeadline {
		until = " until " + step.WakeAt.FormatRFC3339()
	}
	switch step.Kind {
	case journal.SignalStep:
		if names := step.ListSignalNames(); len(names) > 1 {
			return fmt.Sprintf("it waits for one of the signals %s%s: send it with `rondo task signal %d NAME [JSON]`",
				strings.Join(names, ", "), until, id)
		}
		return fmt.Sprintf("it waits for the signal %[1]q%[2]s: send it with `rondo task signal %[3]d %[1]s [JSON]`",
			step.Target, until, id)
	case journal.SleepStep:
		return fmt.Sprintf("it sleeps in step %q%s: `rondo task run-now %d` ends the sleep", step.Name, until, id)
	case journal.ChildStep:
		return fmt.Sprintf("step %q waits for its child, task %d of function %s", step.Name, step.Child, step.Target)
	default:
		return fmt.Sprintf("step %q runs again at %s, after the failure: %s",
			step.Name, step.WakeAt.FormatRFC3339(), step.Error)
	}
}

func (j *taskJournal) listUnreadSignalNames() (names []string) {
	for _, signal := range j.Signals {
		if signal.ReadBy == nil {
			names = append(names, signal.Name)
		}
	}
	return names
}

// explainUnreadSignals names the unread signals of a waiting task, which reveals a misspelled name.
func (j *taskJournal) explainUnreadSignals() []string {
	names := j.listUnreadSignalNames()
	if len(names) == 0 || j.task.State != model.Waiting {
		return nil
	}
	slices.Sort(names)
	return []string{"it has received signals that no step has read: " + model.QuoteNames(slices.Compact(names), ", ")}
}

// explainCompensations returns why the task runs its compensations, which have run or, if they have failed, how to
// continue them.
func (j *taskJournal) explainCompensations() []string {
	var names []string
	for _, step := range j.Steps {
		if step.Kind == journal.CompensationStep {
			names = append(names, step.Name)
		}
	}
	switch t := j.task; {
	case !t.IsCompensating() && len(names) > 0:
		return []string{"its compensations have run: " + model.QuoteNames(names, ", ")}
	case !t.IsCompensating() || t.State == model.Succeeded:
		return nil
	case t.State.IsTerminal():
		return []string{fmt.Sprintf("its compensations are incomplete: `rondo task retry %d` continues them", t.ID)}
	case t.Journal.EndState == model.Cancelled:
		return []string{"it was cancelled, and ends once its compensations have run"}
	}
	return []string{"it has failed, and ends as dead once its compensations have run: " + j.task.Journal.EndError}
}
