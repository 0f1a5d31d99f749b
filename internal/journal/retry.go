package journal

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// This file decides which steps run again. A failure that the handler has dealt with, for example by taking another
// path, must stay recorded: otherwise a later attempt could take both paths.

// isCauseOf reports whether errorText, the error of an attempt, includes the error of s.
func (s *Step) isCauseOf(errorText string) bool {
	return strings.Contains(errorText, FormatStepTitle(s.Name))
}

// isTrailing reports whether no step has started since step ended.
func (s *State) isTrailing(step *Step) bool { return s.lastStartNumber <= step.EndNumber }

// reopenSteps reopens each failed step for which shouldReopen is true.
func (s *State) reopenSteps(shouldReopen func(*Step) bool) {
	s.failedSteps = slices.DeleteFunc(s.failedSteps, func(step *Step) bool {
		if step.state == Failed && shouldReopen(step) {
			step.state = Reopened
		}
		return step.state != Failed
	})
}

// listCauses returns the failed steps whose errors are part of errorText.
func (s *State) listCauses(errorText string) []*Step {
	return slices.DeleteFunc(slices.Clone(s.failedSteps), func(step *Step) bool { return !step.isCauseOf(errorText) })
}

// reopenAfterFailedAttempt reopens the failed steps that may have caused the failure of the attempt of e.
// A failure counts as dealt with if further steps have started since, and either an earlier attempt recorded it or the
// attempt's error comes from another step. Concurrent steps fail together, although a handler often returns one error.
func (s *State) reopenAfterFailedAttempt(e *model.JournalEntry) {
	causes := s.listCauses(e.Error)
	hasConcurrentCause := slices.ContainsFunc(causes, func(cause *Step) bool { return cause.isConcurrent })
	s.reopenSteps(func(step *Step) bool {
		mayBeCause := step.Attempt == e.Attempt && (len(causes) == 0 || hasConcurrentCause && step.isConcurrent)
		return !step.IsFinal && (mayBeCause || step.isCauseOf(e.Error) || s.isTrailing(step))
	})
}

// reopenAfterRetry reopens the failed steps that may have ended the task with errorText. That text may be truncated,
// so the children that one attempt has started together count as one cause. If it names no step, any failure since the
// last wait began may be the cause.
func (s *State) reopenAfterRetry(errorText string) {
	type siblingKey struct {
		function string
		attempt  int
	}
	causes, isSiblingOfCause := s.listCauses(errorText), map[siblingKey]bool{}
	for _, cause := range causes {
		if cause.Kind == ChildStep {
			isSiblingOfCause[siblingKey{cause.Target, cause.Attempt}] = true
		}
	}
	s.reopenSteps(func(step *Step) bool {
		return step.isCauseOf(errorText) || s.isTrailing(step) || len(causes) == 0 && step.EndNumber > s.lastWaitNumber ||
			step.Kind == ChildStep && isSiblingOfCause[siblingKey{step.Target, step.Attempt}]
	})
}

// findChosenStep returns the step from which the retry e starts, or nil. By default that is a wait whose signal has
// caused the task's error, because the same signal would cause it again.
func (s *State) findChosenStep(e *model.JournalEntry) *Step {
	index := slices.IndexFunc(s.Steps, func(step *Step) bool {
		return step.Kind == SignalStep && step.state == Succeeded && step.isCauseOf(e.Error)
	})
	if e.Name != "" || index < 0 {
		return s.stepsByName[e.Name]
	}
	return s.Steps[index]
}

// applyRetry applies an operator's retry. If the task continues with its compensations, only those are reopened.
func (s *State) applyRetry(e *model.JournalEntry) {
	if e.State != 0 {
		s.reopenSteps(func(step *Step) bool { return step.Kind == CompensationStep })
	} else {
		s.reopenAfterRetry(e.Error)
		s.discardSteps(s.findChosenStep(e))
	}
	for _, step := range s.Steps {
		switch {
		case step.state == Reopened && step.childSuccess != nil:
			s.adoptChildSuccess(step)
		case step.state == Reopened:
			step.FailureCount = 0
		case step.state == Waiting && step.Kind == ChildStep:
			step.wasOpenAtRetry = true
		}
	}
}

// discardSteps forgets chosen, which may be nil, the steps that have been compensated, and all steps that started after
// any of those. The signals that discarded waits have read become unread, except that of chosen.
func (s *State) discardSteps(chosen *Step) {
	firstNumber := math.MaxInt
	if chosen != nil {
		firstNumber = chosen.startNumber
	}
	for _, step := range s.Steps {
		if undone := s.stepsByName[step.Target]; step.Kind == CompensationStep && step.state == Succeeded && undone != nil {
			firstNumber = min(firstNumber, undone.startNumber)
		}
	}
	isDiscarded := func(step *Step) bool { return step.startNumber >= firstNumber || step.Kind == CompensationStep }
	s.Steps, s.failedSteps = slices.DeleteFunc(s.Steps, isDiscarded), slices.DeleteFunc(s.failedSteps, isDiscarded)
	maps.DeleteFunc(s.stepsByName, func(_ string, step *Step) bool { return isDiscarded(step) })
	maps.DeleteFunc(s.stepsByChild, func(_ model.TaskID, step *Step) bool { return isDiscarded(step) })
	for name, waits := range s.openWaits {
		s.openWaits[name] = slices.DeleteFunc(waits, isDiscarded)
	}
	clear(s.unreadSignals)
	for _, signal := range s.Signals {
		if signal.ReadBy == nil || signal.ReadBy != chosen && isDiscarded(signal.ReadBy) && !signal.isDropped {
			signal.ReadBy = nil
			s.offerSignal(signal)
		} else if signal.ReadBy == chosen {
			signal.isDropped = true
		}
	}
}
