package ledger

import (
	"context"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// journalMetadata reads the size of each entry's result instead of the result.
var journalMetadata = journalEntries.withSelection(append(
	slices.DeleteFunc(slices.Clone(journalEntries.columns), func(c column[model.JournalEntry]) bool {
		return c.Name == "result"
	}),
	newIntColumn("COALESCE(LENGTH(t.result), 0)", func(e *model.JournalEntry) *int { return &e.UnloadedBytes }),
))

// JournalPage has consecutive entries of one journal.
type JournalPage struct {
	Entries []*model.JournalEntry
	HasMore bool
}

// ListJournalEntries implements [Reader].
func (l *Ledger) ListJournalEntries(ctx context.Context, g Group, id model.TaskID, after int) (JournalPage, error) {
	return l.readJournalPage(ctx, journalEntries, g, id, after)
}

// ListJournalMetadata implements [Reader].
func (l *Ledger) ListJournalMetadata(ctx context.Context, g Group, id model.TaskID, after int) (JournalPage, error) {
	return l.readJournalPage(ctx, journalMetadata, g, id, after)
}

// GetJournalEntries implements [Reader].
func (l *Ledger) GetJournalEntries(
	ctx context.Context, g Group, id model.TaskID, numbers []int,
) ([]*model.JournalEntry, error) {
	if !g.containsID(id) {
		return nil, model.NewTaskNotFoundError(id)
	}
	return l.readSnapshot(ctx, func(q dialect.Querier) ([]*model.JournalEntry, error) {
		wherePrefix := newQuery("WHERE t.task_id = ? AND", dialect.Int(id))
		return journalEntries.readRowsIn(q, wherePrefix, "entry_no", mapSlice(numbers, dialect.Int))
	})
}

func (l *Ledger) readJournalPage(
	ctx context.Context, source *table[model.JournalEntry], g Group, id model.TaskID, after int,
) (JournalPage, error) {
	if !g.containsID(id) {
		return JournalPage{}, model.NewTaskNotFoundError(id)
	}
	clause := newQuery("WHERE t.task_id = ? AND t.entry_no > ? ORDER BY t.task_id, t.entry_no",
		dialect.Int(id), dialect.Int(after))
	return l.readSnapshot(ctx, func(q dialect.Querier) (page JournalPage, err error) {
		totalBytes := 0
		err = source.scanRows(q, withStreaming(0, clause), func(e *model.JournalEntry) bool {
			if page.HasMore = totalBytes >= model.TargetMessageBytes; !page.HasMore {
				page.Entries, totalBytes = append(page.Entries, e), totalBytes+e.EstimateSize()
			}
			return !page.HasMore
		})
		return page, err
	})
}
