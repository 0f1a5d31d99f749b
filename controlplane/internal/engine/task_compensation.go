package engine

import (
	"strings"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
)

// childrenAbandoned is the event for a task whose live children must be cancelled.
type childrenAbandoned struct {
	cycle.BaseEvent
	parent model.TaskID
}

func (s *taskStore) cancelChildren(t *model.Task) {
	if t.GetJournal().HasChildren {
		s.cycle.Publish(childrenAbandoned{parent: t.ID})
	}
}

// mustCompensate reports whether the live task t has compensations that have not begun.
func mustCompensate(t *model.Task) bool {
	return t.GetJournal().HasCompensations && !t.IsCompensating()
}

// beginCompensations makes the further attempts of t run its compensations, after which t ends as endState.
// They get a full set of attempts. The caller must make t due.
func (s *taskStore) beginCompensations(t *model.Task, endState model.State) {
	j := t.EditJournal()
	j.EndState, j.EndError, j.ResumedAt = endState, t.LastAttempt.Error, s.cycle.Now
	t.Failures, t.Losses = 0, 0
	s.cancelChildren(t)
}

// finishCompensations ends t, whose compensations have all succeeded, with the state and the error that caused them.
func (s *taskStore) finishCompensations(t *model.Task) {
	j := t.EditJournal()
	endState := j.EndState
	t.LastAttempt.Error, j.EndState, j.EndError = j.EndError, 0, ""
	s.endTask(t, endState)
}

// failTask ends t as dead, or begins its compensations. The dispatcher must not have t.
func (s *taskStore) failTask(t *model.Task) {
	if mustCompensate(t) {
		s.beginCompensations(t, model.Dead)
		s.markReady(t)
	} else {
		s.endAsDead(t)
	}
}

// endAsDead also applies to a cancelled task whose compensations have failed, because it needs an operator.
func (s *taskStore) endAsDead(t *model.Task) {
	if t.IsCompensating() {
		cause := "the task was cancelled"
		if t.Journal.EndState == model.Dead {
			cause = "the task had failed: " + t.Journal.EndError
		}
		failure := strings.TrimSpace(model.TruncateText(t.LastAttempt.Error, model.MaxTextBytes/2))
		t.LastAttempt.Error = model.SanitizeText("its compensations have failed: " + failure + "; " + cause)
	}
	s.endTask(t, model.Dead)
}
