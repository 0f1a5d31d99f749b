package engine

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
)

// expiryScanner ends the tasks that have not started by their ExpiresAt, whether or not they are in memory.
// It implements [cycle.Component].
type expiryScanner struct {
	cycle.BaseComponent
	tasks *taskStore
	// isReading is set if the current cycle reads a page.
	isReading bool
}

// NextWakeTime implements [cycle.Component].
func (s *expiryScanner) NextWakeTime() model.Time {
	if s.tasks.cycle.Config.Paused {
		return model.Never
	}
	return s.tasks.earliestExpiry.At
}

// PlanReads implements [cycle.Component].
func (s *expiryScanner) PlanReads(reads *ledger.ReadSet) {
	now := s.tasks.cycle.Now
	if s.isReading = s.NextWakeTime() <= now; s.isReading {
		reads.Expiring = &ledger.PositionRange{From: s.tasks.earliestExpiry, Until: now, MaxBytes: cycle.MaxReadBytes / 4}
	}
}

// ApplyReads implements [cycle.Component].
func (s *expiryScanner) ApplyReads(rows *ledger.ReadResult) {
	if !s.isReading {
		return
	}
	s.tasks.earliestExpiry = rows.Expiring.Next
	for _, row := range rows.Expiring.Tasks {
		// An in-flight task has either started, or will be released and tracked again.
		if !s.tasks.IsInFlight(row.ID) {
			t := s.tasks.ResolveLoaded(row)
			s.tasks.dispatcher.Remove(t)
			s.tasks.endTask(t, model.Expired)
		}
	}
}
