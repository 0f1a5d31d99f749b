package journal

import "github.com/rondo/rondo/internal/model"

// applyChildEnd ends the step of the child of e. A child can end again after an operator has retried it.
func (s *State) applyChildEnd(e *model.JournalEntry) {
	s.EndedChildCount++
	step := s.stepsByChild[e.Child]
	if step == nil || step.Child != e.Child || step.state == Succeeded {
		return
	}
	if e.State == model.Succeeded {
		// A failure that the handler may have seen stays in force until the step is reopened.
		if step.childSuccess, step.childSuccessNumber = e, s.Length; step.state != Failed {
			s.adoptChildSuccess(step)
		}
		return
	}
	if step.state != Waiting {
		return
	}
	step.ChildState, step.Error, step.IsFinal = e.State, e.Error, true
	if s.endStep(step, Failed, e.At); e.State == model.Cancelled && step.wasOpenAtRetry {
		step.state, step.IsFinal = Reopened, false // the parent's own cancellation has ended the child after the retry
	}
	step.wasOpenAtRetry = false
}

// adoptChildSuccess ends step with the success of its child, so that the child is not run or created again.
func (s *State) adoptChildSuccess(step *Step) {
	e := step.childSuccess
	step.ChildState, step.Result, step.Error, step.IsFinal = e.State, e.Result, e.Error, false
	s.endStep(step, Succeeded, e.At)
	step.ResultNumber, step.childSuccess = step.childSuccessNumber, nil
}
