package workflows

import (
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
)

// signalStore has the unread signals of the unfinished runs that are in memory, including those that have not started.
type signalStore struct {
	cycle *cycle.State
	// byRun has no empty list. Each list is in order of arrival.
	byRun map[model.BatchID][]*model.RunSignal
}

// loadSignals takes the signals of the run with id, as they were read from the ledger.
func (s *signalStore) loadSignals(id model.BatchID, signals []*model.RunSignal) {
	if len(signals) > 0 {
		s.byRun[id] = signals
	}
}

// unloadSignals removes the signals of the run with id from memory. They remain in the ledger.
func (s *signalStore) unloadSignals(id model.BatchID) { delete(s.byRun, id) }

func (s *signalStore) setPayloads(rows []*model.RunSignal) {
	for _, row := range rows {
		for _, signal := range s.byRun[row.Run] {
			if signal.Number == row.Number {
				signal.Payload = row.Payload
			}
		}
	}
}

// findOldest returns the oldest unread signal with name of the run with id, or nil.
func (s *signalStore) findOldest(id model.BatchID, name string) *model.RunSignal {
	for _, signal := range s.byRun[id] {
		if signal.Name == name {
			return signal
		}
	}
	return nil
}

// addSignal stores signal for the run with id, unless that would exceed a limit.
func (s *signalStore) addSignal(id model.BatchID, signal *model.Signal) error {
	row := &model.RunSignal{
		Run: id, Name: signal.Name, ReceivedAt: s.cycle.Now, PayloadBytes: len(signal.Payload), Payload: signal.Payload,
	}
	unread, totalBytes := s.byRun[id], row.PayloadBytes
	for _, earlier := range unread {
		row.Number, totalBytes = earlier.Number+1, totalBytes+earlier.PayloadBytes
	}
	switch {
	case len(unread) >= model.MaxRunSignals:
		return model.Conflict.Errorf("run %d has the limit of %d unread signals", id, model.MaxRunSignals)
	case totalBytes > model.MaxRunSignalBytes:
		return model.Conflict.Errorf("the unread signals of run %d would have %d bytes, and the limit is %d",
			id, totalBytes, model.MaxRunSignalBytes)
	}
	cached := *row
	if cached.PayloadBytes > maxCachedResultBytes {
		cached.Payload = nil
	}
	s.byRun[id] = append(unread, &cached)
	s.cycle.Changes.RunSignals.Created = append(s.cycle.Changes.RunSignals.Created, row)
	return nil
}

// deleteSignal deletes a signal that a step has read.
func (s *signalStore) deleteSignal(signal *model.RunSignal) {
	isSame := func(other *model.RunSignal) bool { return other.Run == signal.Run && other.Number == signal.Number }
	if s.byRun[signal.Run] = slices.DeleteFunc(s.byRun[signal.Run], isSame); len(s.byRun[signal.Run]) == 0 {
		s.unloadSignals(signal.Run)
	}
	changes := &s.cycle.Changes.RunSignals
	if i := slices.IndexFunc(changes.Created, isSame); i >= 0 {
		changes.Created = slices.Delete(changes.Created, i, i+1)
	} else {
		changes.Deleted = append(changes.Deleted, signal)
	}
}
