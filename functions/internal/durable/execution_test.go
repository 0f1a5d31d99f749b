package durable_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/functions/internal/durable"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// readOnlyStore is a [durable.Store] with fixed entries and a fixed time. Its other methods panic.
type readOnlyStore struct {
	durable.Store
	entries []*model.JournalEntry
	now     model.Time
}

func (s readOnlyStore) ListEntries(after int) ([]*model.JournalEntry, error) {
	return s.entries[after:], nil
}

func (s readOnlyStore) GetTime() model.Time { return s.now }

func TestCompensatingAttemptPassesEndedSleepAfterBackwardClockStep(t *testing.T) {
	entries := []*model.JournalEntry{
		{Number: 1, Kind: model.EntrySleepStarted, Name: "pause", At: 100, WakeAt: 200},
		{Number: 2, Kind: model.EntryStepSucceeded, Name: "charge", At: 150, Compensation: "refund"},
	}
	replaySleep := func(entries []*model.JournalEntry) error {
		assignment := &wire.TaskAssignment{JournalLength: int32(len(entries)), IsCompensating: true}
		execution := durable.NewExecution(readOnlyStore{entries: entries, now: 160}, assignment, nil)
		return execution.SleepFor(t.Context(), "pause", 100*time.Microsecond)
	}
	assert.NoError(t, replaySleep(entries), "a later step proves that the sleep has ended")
	assert.ErrorIs(t, replaySleep(entries[:1]), durable.ErrCompensating)
}
