package ledger

import (
	"context"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// Applications may lock, update and delete inbox rows at any time. A node therefore writes a row only in a transaction
// that has locked it, and has found it equal to the copy on which the write is based.

// inboxKeys reads the id and the group name from the table itself. Locking through the view would need more privileges.
var inboxKeys = inbox.withProjection("group_name")

// lockingQuerier sets [dialect.Select.SkipLocked] in each query.
type lockingQuerier struct{ dialect.Querier }

func (q lockingQuerier) Query(query dialect.Select, visit func(dialect.Row) bool) error {
	query.SkipLocked = true
	return q.Querier.Query(query, visit)
}

// lockInboxRows locks those of rows that no other transaction has locked, and returns their current ids and groups.
func lockInboxRows(q dialect.Querier, rows []*model.InboxRow) ([]*model.InboxRow, error) {
	ids := mapSlice(rows, func(row *model.InboxRow) dialect.Value { return dialect.Int(row.ID) })
	return inboxKeys.readRowsIn(lockingQuerier{q}, newQuery("WHERE"), "id", ids)
}

// lockUnchangedRows returns the ids of the rows that it has locked and that are still stored as they are in rows, which
// are pending rows of one group. They are compared here, because Oracle cannot compare LOBs.
func lockUnchangedRows(q dialect.Querier, rows []*model.InboxRow) (unchangedIDs map[int64]bool, err error) {
	lockedRows, err := lockInboxRows(q, rows)
	if err != nil || len(lockedRows) == 0 {
		return nil, err
	}
	lockedIDs := mapSlice(lockedRows, func(row *model.InboxRow) int64 { return row.ID })
	slices.Sort(lockedIDs)
	expectedByID := make(map[int64]*model.InboxRow, len(rows))
	for _, row := range rows {
		expectedByID[row.ID] = row
	}
	unchangedIDs = make(map[int64]bool, len(lockedIDs))
	clause := selectPendingRows(rows[0].Group, lockedIDs[0], lockedIDs[len(lockedIDs)-1])
	return unchangedIDs, inboxView.scanRows(q, clause, func(stored *model.InboxRow) bool {
		if _, isLocked := slices.BinarySearch(lockedIDs, stored.ID); isLocked && *stored == *expectedByID[stored.ID] {
			unchangedIDs[stored.ID] = true
		}
		return true
	})
}

// CommitWithInbox implements [Store].
func (l *Ledger) CommitWithInbox(
	ctx context.Context, fence Fence, rows []*model.InboxRow,
	decide func(unchangedIDs map[int64]bool, lockErr error) *Changes,
) error {
	hasDecided := false
	err := l.db.CommitLocked(ctx, inbox.definition.Name, func(q dialect.Querier) ([]dialect.Write, error) {
		unchangedIDs, err := lockUnchangedRows(q, rows)
		if err != nil {
			return nil, err
		}
		hasDecided = true
		if changes := decide(unchangedIDs, nil); !changes.IsEmpty() {
			return changes.buildWrites(fence)
		}
		return nil, nil
	})
	if hasDecided {
		return convertNoMatch(err)
	}
	if changes := decide(nil, err); !changes.IsEmpty() {
		return l.Commit(ctx, fence, changes)
	}
	return nil
}

// RejectInboxRows stores the result of getReason in each of rows, which are pending rows of one group. It leaves out
// the rows that an application has locked, changed or deleted since they were read, and returns the ids of the others.
func (l *Ledger) RejectInboxRows(
	ctx context.Context, rows []*model.InboxRow, getReason func(*model.InboxRow) error,
) (rejectedIDs map[int64]bool, err error) {
	err = l.db.CommitLocked(ctx, inbox.definition.Name, func(q dialect.Querier) (_ []dialect.Write, err error) {
		rejectedIDs, err = lockUnchangedRows(q, rows)
		var updates []*model.InboxRow
		for _, row := range rows {
			if rejectedIDs[row.ID] {
				updates = append(updates, &model.InboxRow{ID: row.ID, Error: model.SanitizeText(getReason(row).Error())})
			}
		}
		return dropEmptyWrites(inbox.buildWrite(dialect.Update, Group{}, updates)), err
	})
	return rejectedIDs, err
}
