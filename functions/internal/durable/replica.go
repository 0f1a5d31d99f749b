package durable

import (
	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
)

// replica is an attempt's copy of its task's journal.
type replica struct {
	state *journal.State
	// knownLength is a lower bound on the length of the stored journal.
	knownLength int
	// isStale is set if the stored journal may be longer than state, whatever knownLength is.
	isStale bool
	// isUnverified is set while state comes from an earlier attempt, and has not been compared with the stored journal.
	isUnverified bool
}

func newReplica(knownLength int, cached *journal.State) replica {
	if cached == nil || cached.Length == 0 || cached.Length > knownLength {
		return replica{state: journal.NewState(), knownLength: knownLength}
	}
	return replica{state: cached, knownLength: knownLength, isUnverified: true}
}

func (r *replica) needsSync() bool {
	return r.isStale || r.isUnverified || r.state.Length < r.knownLength
}

// applyEntry ignores an entry that is not the next one.
func (r *replica) applyEntry(entry *model.JournalEntry) {
	if r.knownLength = max(r.knownLength, entry.Number); entry.Number == r.state.Length+1 {
		r.state.Apply(entry)
	}
}

// ApplyStored adds an entry that the attempt itself has stored.
func (x *Execution) ApplyStored(entry *model.JournalEntry) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.endErr == nil {
		x.applyEntry(entry)
	}
}

// MarkStale records that the attempt has stored entries that it must read back.
func (x *Execution) MarkStale() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.isStale = true
}

// NotifyLength records that the stored journal has at least length entries.
func (x *Execution) NotifyLength(length int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.knownLength = max(x.knownLength, length)
	x.wakeWaiters()
}

// syncReplica reads the entries that x.state is known to lack.
func (x *Execution) syncReplica() error {
	x.syncMu.Lock()
	defer x.syncMu.Unlock()
	x.mu.Lock()
	defer x.mu.Unlock()
	for x.endErr == nil && x.needsSync() {
		if err := x.readMissingEntries(); err != nil {
			return err
		}
	}
	return x.endErr
}

// readMissingEntries must be called with x.mu locked, and unlocks it during the read.
func (x *Execution) readMissingEntries() error {
	after, expectedLength := x.state.Length, x.knownLength
	if x.isUnverified {
		after-- // a ledger that was restored from a backup can have other entries under the same numbers
	}
	x.isStale = false
	x.mu.Unlock()
	entries, err := x.store.ListEntries(after)
	x.mu.Lock()
	switch {
	case err != nil || x.endErr != nil:
		x.isStale = true
		return err
	case after+len(entries) < expectedLength:
		return model.Unavailable.Errorf("the journal has %d entries, expected %d", after+len(entries), expectedLength)
	case x.isUnverified && entries[0].At != x.state.LastAt:
		x.state, entries = journal.NewState(), nil
	}
	x.isUnverified = false
	for _, entry := range entries {
		x.applyEntry(entry)
	}
	x.wakeWaiters()
	return nil
}
