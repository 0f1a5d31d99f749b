package journal

import (
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// This file decides which wait reads which signal.

// ListSignalNames returns the signals for any one of which the step s, of kind [SignalStep], waits.
func (s *Step) ListSignalNames() []string { return strings.Fields(s.Target) }

// startWait gives wait the oldest unread signal with one of its names, if there is one.
func (s *State) startWait(wait *Step) {
	var oldest *Signal
	for _, name := range wait.ListSignalNames() {
		if unread := s.unreadSignals[name]; len(unread) > 0 && (oldest == nil || unread[0].Number < oldest.Number) {
			oldest = unread[0]
		}
	}
	if oldest != nil {
		s.unreadSignals[oldest.Name] = s.unreadSignals[oldest.Name][1:]
		s.readSignal(wait, oldest)
		return
	}
	for _, name := range wait.ListSignalNames() {
		s.openWaits[name] = append(s.openWaits[name], wait)
	}
}

// offerSignal gives signal to the oldest wait for it whose deadline has not passed, or leaves it unread.
func (s *State) offerSignal(signal *Signal) {
	waits := s.openWaits[signal.Name]
	index := slices.IndexFunc(waits, func(wait *Step) bool { return wait.WakeAt == 0 || signal.ReceivedAt <= wait.WakeAt })
	if index < 0 {
		s.unreadSignals[signal.Name] = append(s.unreadSignals[signal.Name], signal)
		return
	}
	wait := waits[index]
	s.closeWait(wait)
	s.readSignal(wait, signal)
}

func (s *State) closeWait(wait *Step) {
	for _, name := range wait.ListSignalNames() {
		s.openWaits[name] = slices.DeleteFunc(s.openWaits[name], func(other *Step) bool { return other == wait })
	}
}

func (s *State) readSignal(wait *Step, signal *Signal) {
	s.endStep(wait, Succeeded, s.LastAt)
	wait.Result, wait.ResultNumber, wait.SignalName, signal.ReadBy = signal.Payload, signal.Number, signal.Name, wait
}

// applyWaitEnd ends a wait that has timed out or was abandoned, unless a signal has been recorded first.
func (s *State) applyWaitEnd(e *model.JournalEntry) {
	wait := s.stepsByName[e.Name]
	if wait == nil || wait.Kind != SignalStep || wait.state != Waiting {
		return
	}
	s.closeWait(wait)
	wait.Attempt, wait.Error, wait.IsFinal = e.Attempt, e.Error, e.Error == ""
	if wait.IsFinal {
		wait.Error = "the signal did not arrive before the timeout"
	}
	s.endStep(wait, Failed, e.At)
}
