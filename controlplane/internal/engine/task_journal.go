package engine

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/streams/wire"
)

// The shares of a journal's limits, in percent, up to which each source may fill it. Signals leave capacity for the
// steps that read them, and steps for their compensations.
const signalCapacityPercent, stepCapacityPercent, compensationCapacityPercent = 90, 100, 120

// appendEntry stores e as the next entry of t's journal. The dispatcher must not have t.
func (s *taskStore) appendEntry(t *model.Task, e *model.JournalEntry) {
	j := t.EditJournal()
	j.Length, j.Bytes = j.Length+1, j.Bytes+e.EstimateSize()
	e.Task, e.Number, e.At = t.ID, j.Length, s.cycle.Now
	switch e.Kind {
	case model.EntryStepFailed, model.EntryWaitTimedOut:
		j.HasFailedStep = true
	case model.EntryChildStarted:
		j.HasChildren = true
	case model.EntryChildEnded:
		j.EndedChildCount++
	case model.EntrySignalReceived:
		j.LastSignalNumber = e.Number
	}
	s.cycle.Changes.Journals.Entries = append(s.cycle.Changes.Journals.Entries, e)
	s.saveTask(t)
}

// journalExtended is the event for an in-flight attempt whose worker does not know the last entries of its journal.
type journalExtended struct {
	cycle.BaseEvent
	attempt *attempt
}

// deliverEntry is appendEntry for an entry that does not come from t's worker. t may be in any state, and is resumed
// if it waits for e.
func (s *taskStore) deliverEntry(t *model.Task, e *model.JournalEntry) {
	s.appendEntry(t, e)
	switch a := s.findAttempt(t.ID); {
	case a != nil:
		s.cycle.Publish(journalExtended{attempt: a})
	case t.State == model.Waiting && t.Journal.IsResumedBy(e):
		s.makeDue(t)
	case t.State.IsQueued():
		s.dispatcher.Replace(t)
	}
}

// beginWait makes t, whose attempt has been released, wait for condition.
func (s *taskStore) beginWait(t *model.Task, policy *model.Policy, condition *wire.ResumeCondition) {
	j := t.EditJournal()
	j.AwaitedSignals, j.AwaitedChildCount = condition.Signals, int(condition.EndedChildCount)
	wakeAt := model.NoDeadline
	if condition.WakeAt != 0 {
		wakeAt = min(model.Time(condition.WakeAt), model.NoDeadline)
	}
	// The name of a signal that the worker has not seen is unknown here, so the next attempt may only wait again.
	hasUnseenSignal := len(j.AwaitedSignals) > 0 && j.LastSignalNumber > int(condition.JournalLength)
	if hasUnseenSignal || j.HaveAwaitedChildrenEnded() || wakeAt <= s.cycle.Now {
		s.markReady(t)
	} else {
		s.delayNextAttempt(t, policy, model.Waiting, wakeAt)
	}
}

// recordAttemptFailure lets the failed steps of t run again in its next attempt. attemptNumber is 0 if the handler was
// interrupted, so that only the steps that its error names, and those that nothing has followed, can be the cause.
func (s *taskStore) recordAttemptFailure(t *model.Task, attemptNumber int) {
	if t.GetJournal().HasFailedStep && !t.IsCompensating() {
		s.appendEntry(t, &model.JournalEntry{
			Kind: model.EntryAttemptFailed, Attempt: attemptNumber, Error: t.LastAttempt.Error,
		})
	}
}

// recordRetry records an operator's retry of the ended task t from the step fromStep, which may be empty.
// A task whose compensations have failed continues with those, unless a step is chosen.
func (s *taskStore) recordRetry(t *model.Task, fromStep string) {
	if t.Journal == nil {
		return
	}
	if fromStep != "" {
		j := t.EditJournal()
		j.EndState, j.EndError = 0, ""
	}
	s.appendEntry(t, &model.JournalEntry{
		Kind: model.EntryTaskRetried, Name: fromStep, State: t.Journal.EndState, Error: t.LastAttempt.Error,
	})
}
