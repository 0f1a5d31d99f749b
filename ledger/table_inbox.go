package ledger

import (
	"context"
	"math"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// inboxView reads the rows that applications have inserted in rondo_inbox. The view returns timestamps as text. Its
// indexed column pending_group is group_name, or NULL if the row has an error.
//
// The inbox uses native types (an identity key, timestamps, a default and check constraints), so each dialect creates
// the table and the view in its inbox.sql and inbox_options.sql, and neither is in tableDefinitions.
var inboxView = defineTable(
	dialect.TableDefinition{Name: "rondo_inbox_rows", PrimaryKey: []string{"id"}},
	newIntColumn("id", func(r *model.InboxRow) *int64 { return &r.ID }),
	newTextColumn("error_text", 0, func(r *model.InboxRow) *string { return &r.Error }).mutable(),
	newTextColumn("group_name", 0, func(r *model.InboxRow) *string { return &r.Group }),
	newTextColumn("function_name", 0, func(r *model.InboxRow) *string { return &r.Function }),
	newTextColumn("idempotent_id", 0, func(r *model.InboxRow) *string { return &r.IdempotentID }),
	newTextColumn("dedup_for", 0, func(r *model.InboxRow) *string { return &r.DedupFor }),
	newTextColumn("biz_no", 0, func(r *model.InboxRow) *string { return &r.BizNo }),
	newTextColumn("flow_key", 0, func(r *model.InboxRow) *string { return &r.Key }),
	newTextColumn("routing_key", 0, func(r *model.InboxRow) *string { return &r.RoutingKey }),
	newOptionalIntColumn("priority", func(r *model.InboxRow) *int { return &r.Priority }),
	newTextColumn("run_at", 0, func(r *model.InboxRow) *string { return &r.RunAt }),
	newTextColumn("expires_at", 0, func(r *model.InboxRow) *string { return &r.ExpiresAt }),
	newTextColumn("trace_context", 0, func(r *model.InboxRow) *string { return &r.Trace }),
	newTextColumn("payload", 0, func(r *model.InboxRow) *string { return &r.Payload }),
)

// inboxTimestampColumns are the columns of rondo_inbox that have a SQL timestamp type.
var inboxTimestampColumns = []string{"run_at", "expires_at"}

var (
	// inbox updates and deletes the rows of the table behind inboxView.
	inbox = defineTable(dialect.TableDefinition{Name: "rondo_inbox", PrimaryKey: []string{"id"}}, inboxView.columns...)
	// inboxViewIDs reads only the ids of rows, which the index of pending rows contains.
	inboxViewIDs = inboxView.withProjection()
)

// ListInboxGroups returns the group names that have pending inbox rows. It makes one index lookup per group,
// regardless of the number of rows.
func (l *Ledger) ListInboxGroups(ctx context.Context) ([]string, error) {
	const selectFirstName = "SELECT MIN(t.pending_group) FROM rondo_inbox_rows t WHERE t.pending_group "
	return l.readSnapshot(ctx, func(q dialect.Querier) (names []string, err error) {
		for query := newQuery(selectFirstName + "IS NOT NULL"); ; {
			var name string
			err = q.Query(query, func(row dialect.Row) bool {
				name = row.Text(0)
				return false
			})
			if err != nil || name == "" {
				return names, err
			}
			names, query = append(names, name), newQuery(selectFirstName+"> ?", dialect.Text(name))
		}
	})
}

// InboxScan is one pass over the pending rows that a group has when the pass starts. The caller deletes or rejects
// each row that [Ledger.ReadInboxPage] returns, or adds its id to SkippedIDs.
type InboxScan struct {
	SkippedIDs map[int64]bool
	group      string
	// lastID is the highest id that the pass reads, or 0 before the first page. It ends the pass while rows keep arriving,
	// so that the next pass retries the skipped rows.
	lastID int64
}

// NewInboxScan starts a pass over the pending rows of group.
func NewInboxScan(group string) *InboxScan {
	return &InboxScan{SkippedIDs: map[int64]bool{}, group: group}
}

// ReadInboxPage returns the oldest rows of scan that have not been skipped, up to the count and size limits of one
// submit. It uses no cursor, so it also finds a row whose transaction commits after that of a row with a higher id.
func (l *Ledger) ReadInboxPage(ctx context.Context, scan *InboxScan) ([]*model.InboxRow, error) {
	return l.readSnapshot(ctx, func(q dialect.Querier) (rows []*model.InboxRow, err error) {
		firstID, err := scan.findFirstID(q)
		if err != nil || firstID > scan.lastID {
			return nil, err
		}
		totalBytes := 0
		err = inboxView.scanRows(q, selectPendingRows(scan.group, firstID, scan.lastID), func(row *model.InboxRow) bool {
			if !scan.SkippedIDs[row.ID] {
				rows, totalBytes = append(rows, row), totalBytes+len(row.Payload)
			}
			return len(rows) < model.MaxTasksPerCall && totalBytes < model.TargetMessageBytes
		})
		return rows, err
	})
}

// findFirstID returns the id at which the next page starts, so that the payloads of skipped rows are not read again.
func (scan *InboxScan) findFirstID(q dialect.Querier) (firstID int64, err error) {
	if scan.lastID == 0 {
		scan.lastID, err = readLastInboxID(q)
		return math.MinInt64, err
	}
	if len(scan.SkippedIDs) == 0 {
		return math.MinInt64, nil
	}
	firstID = math.MaxInt64
	clause := selectPendingRows(scan.group, math.MinInt64, scan.lastID)
	err = inboxViewIDs.scanRows(q, clause, func(row *model.InboxRow) bool {
		if !scan.SkippedIDs[row.ID] {
			firstID = row.ID
		}
		return scan.SkippedIDs[row.ID]
	})
	return firstID, err
}

// selectPendingRows returns the clause that selects the pending rows of group from firstID to lastID, in id order.
// It has no limit: PostgreSQL plans a cursor for its first rows, but may sort the whole backlog to satisfy a LIMIT.
func selectPendingRows(group string, firstID, lastID int64) dialect.Select {
	return withStreaming(0, newQuery("WHERE t.pending_group = ? AND t.id BETWEEN ? AND ? ORDER BY t.id",
		dialect.Text(group), dialect.Int(firstID), dialect.Int(lastID)))
}

// readLastInboxID returns the highest id in the inbox, or 0 if it is empty.
func readLastInboxID(q dialect.Querier) (int64, error) {
	return readInteger[int64](q, newQuery("SELECT MAX(t.id) FROM rondo_inbox t"))
}
