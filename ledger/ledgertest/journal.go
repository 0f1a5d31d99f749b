package ledgertest

import (
	"bytes"
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

func checkJournalsRoundTrip(f *fixture) {
	var c ledger.Changes
	task, other := f.createTask(&c, model.Task{Function: "f"}), f.createTask(&c, model.Task{Function: "f"})
	f.commitChanges(&c)

	longestKey, text := strings.Repeat("k", model.MaxKeyBytes), strings.Repeat("é'", model.MaxTextBytes/3)
	task.Journal = &model.Journal{
		Length: 3, Bytes: 4, LastSignalNumber: 5, EndedChildCount: 6, HasChildren: true, HasCompensations: true,
		LastClaim: 7, LastRecordNumber: 8, AwaitedSignals: []string{longestName, "b"}, AwaitedChildCount: 9,
		ResumedAt: model.NoDeadline, EndState: model.Cancelled, EndError: text, IdleTimeout: 10,
	}
	other.Journal = &model.Journal{HasFailedStep: true}
	entries := []*model.JournalEntry{
		{
			Task: task.ID, Number: 1, Kind: model.EntryChildEnded, Name: longestName, Target: longestName,
			Compensation: longestKey, Attempt: 2, At: 3, Duration: model.MaxDelay, WakeAt: model.NoDeadline, Child: other.ID,
			State: model.Dead, IsFinal: true, IsConcurrent: true, Error: text,
			Result: bytes.Repeat([]byte("9"), model.MaxPayloadBytes),
		},
		{Task: task.ID, Number: 2, Kind: model.EntrySleepsEnded, At: 4},
		{Task: task.ID, Number: 3, Kind: model.EntrySignalReceived, Name: "b", At: 5, Result: []byte("1")},
		{Task: other.ID, Number: 1, Kind: model.EntrySleepsEnded, At: 6},
	}
	c.Tasks.Updated, c.Journals.Entries = []*model.Task{task, other}, entries
	f.commitChanges(&c)
	for _, t := range []*model.Task{task, other} {
		requireEqual(f, t.Journal, f.loadRows(ledger.ReadSet{Tasks: []model.TaskID{t.ID}}).Tasks[0].Journal)
	}
	readPage := func(after int) ledger.JournalPage {
		page, err := f.ledger.ListJournalEntries(f.ctx, f.group, task.ID, after)
		f.requireNoError(err)
		return page
	}
	requireEqual(f, ledger.JournalPage{Entries: entries[:1], HasMore: true}, readPage(0))
	requireEqual(f, ledger.JournalPage{Entries: entries[1:3]}, readPage(1))
	_, err := f.ledger.ListJournalEntries(f.ctx, f.acquireGroup("second").group, task.ID, 0)
	f.requireErrorCode(model.NotFound, err)

	metadata, err := f.ledger.ListJournalMetadata(f.ctx, f.group, task.ID, 0)
	f.requireNoError(err)
	requireEqual(f, 3, len(metadata.Entries))
	for i, entry := range metadata.Entries {
		expected := *entries[i]
		expected.Result, expected.UnloadedBytes = nil, len(expected.Result)
		requireEqual(f, &expected, entry)
	}
	selected, err := f.ledger.GetJournalEntries(f.ctx, f.group, task.ID, []int{1, 4})
	f.requireNoError(err)
	requireEqual(f, entries[:1], selected)

	c.Tasks.Deleted = f.loadRows(ledger.ReadSet{OldTasks: ledger.IDRange{Limit: 1}}).OldTasks // as the cleaner does
	f.commitChanges(&c)
	requireEqual(f, 1, f.countRows("rondo_journal"))
}

func checkChildrenAndAddressedTasksAreFound(f *fixture) {
	var c ledger.Changes
	parent := f.createTask(&c, model.Task{Function: "f", IdempotentID: "k", HoldsKey: true, Payload: []byte("1")})
	var children []*model.Task
	for _, child := range []model.Task{{}, {State: model.Succeeded}, {Batch: 1}, {State: model.Suspended}} {
		child.Function, child.Parent = "g", parent.ID
		children = append(children, f.createTask(&c, child))
	}
	alias := &model.Alias{Key: model.IdempotencyKey{Function: "g", IdempotentID: "k"}, Task: children[0].ID}
	c.Aliases = map[model.IdempotencyKey]*model.Alias{alias.Key: alias}
	events := []*model.ChildEvent{{Parent: parent.ID}, {Parent: parent.ID, Child: children[1].ID}}
	c.Journals.ChildEvents.Created = events
	f.commitChanges(&c)

	keys := []model.IdempotencyKey{parent.IdempotencyKey(), alias.Key}
	rows := f.loadRows(ledger.ReadSet{
		Keys: keys, Aliases: keys, Addressed: keys,
		Children: []ledger.ChildRange{
			{Parent: parent.ID, MaxBytes: 1}, {Parent: parent.ID, From: children[1].ID, MaxBytes: 1},
		},
	})
	requireEqual(f, []ledger.RangePage{
		{Tasks: children[:1], Next: children[3].ID}, {Tasks: children[3:]},
	}, rows.Children)
	slices.SortFunc(rows.Tasks, func(a, b *model.Task) int { return int(a.ID - b.ID) })
	requireEqual(f, []*model.Task{parent, children[0]}, rows.Tasks)

	c.Journals.ChildEvents.Deleted, c.Journals.ChildEvents.Created = events, events[1:]
	f.commitChanges(&c)
	requireEqual(f, events[1:], f.acquireGroup(f.group.Name).snapshot.ChildEvents)
}
