package ledgertest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

// completeInboxRow has a value in every column that an application sets.
var completeInboxRow = model.InboxRow{
	Group: "first", Function: "f", IdempotentID: "k", DedupFor: "1h", BizNo: "b", Key: "customer", RoutingKey: "r",
	Priority: -7, RunAt: "2030-01-31T09:00:00.000001Z", ExpiresAt: "2031-01-31T09:00:00.000002Z", Trace: "t",
	Payload: `"` + strings.Repeat("é", 40_000) + `"`,
}

func newInboxColumn(name string, value dialect.Value) dialect.Column {
	return dialect.Column{Name: name, Values: []dialect.Value{value}, IsTimestamp: strings.HasSuffix(name, "_at")}
}

// listInboxColumns returns the columns with which an application inserts r.
func listInboxColumns(r model.InboxRow) []dialect.Column {
	newText := func(name, text string) dialect.Column { return newInboxColumn(name, dialect.Text(text)) }
	return []dialect.Column{
		newText("group_name", r.Group), newText("function_name", r.Function), newText("idempotent_id", r.IdempotentID),
		newText("dedup_for", r.DedupFor), newText("biz_no", r.BizNo), newText("flow_key", r.Key),
		newText("routing_key", r.RoutingKey), newInboxColumn("priority", dialect.OptionalInt(r.Priority)),
		newText("run_at", r.RunAt), newText("expires_at", r.ExpiresAt), newText("trace_context", r.Trace),
		newText("error_text", r.Error), newText("payload", r.Payload),
	}
}

func (f *fixture) insertInboxRows(rows ...model.InboxRow) {
	var writes []dialect.Write
	for _, row := range rows {
		writes = append(writes,
			dialect.Write{Operation: dialect.Insert, Table: "rondo_inbox", Columns: listInboxColumns(row), RowCount: 1})
	}
	f.requireNoError(f.db.Commit(f.ctx, writes))
}

// writeInboxRow updates or deletes row as an application would.
func (f *fixture) writeInboxRow(operation dialect.Operation, row *model.InboxRow, columns ...dialect.Column) {
	f.requireNoError(f.db.Commit(f.ctx, []dialect.Write{{
		Operation: operation, Table: "rondo_inbox", Keys: []dialect.Column{newInboxColumn("id", dialect.Int(row.ID))},
		Columns: columns, RowCount: 1, MustMatch: true,
	}}))
}

// fillInbox inserts two minimal rows, and then completeInboxRow.
func (f *fixture) fillInbox() {
	minimalRow := model.InboxRow{Group: "first", Function: "f"}
	f.insertInboxRows(minimalRow, minimalRow, completeInboxRow)
}

func (f *fixture) readInboxPage(scan *ledger.InboxScan) []*model.InboxRow {
	rows, err := f.ledger.ReadInboxPage(f.ctx, scan)
	f.requireNoError(err)
	return rows
}

func (f *fixture) listInboxRows() []*model.InboxRow {
	return f.readInboxPage(ledger.NewInboxScan("first"))
}

// consumeInboxRows deletes those of rows that can be locked unchanged, as a commit cycle does, and returns them.
func (f *fixture) consumeInboxRows(rows []*model.InboxRow) (consumedRows []*model.InboxRow, err error) {
	err = f.ledger.CommitWithInbox(f.ctx, f.snapshot.Fence, rows,
		func(unchangedIDs map[int64]bool, lockErr error) *ledger.Changes {
			f.requireNoError(lockErr)
			for _, row := range rows {
				if unchangedIDs[row.ID] {
					consumedRows = append(consumedRows, row)
				}
			}
			return &ledger.Changes{GroupState: f.groupState, Inbox: consumedRows}
		})
	return consumedRows, err
}

func (f *fixture) rejectInboxRows(rows []*model.InboxRow) (rejectedIDs map[int64]bool) {
	rejectedIDs, err := f.ledger.RejectInboxRows(f.ctx, rows, func(*model.InboxRow) error { return errors.New("no") })
	f.requireNoError(err)
	return rejectedIDs
}

func checkInboxRowsAreConsumedOnce(f *fixture) {
	f.fillInbox()
	rows, expected := f.listInboxRows(), completeInboxRow
	requireEqual(f, 3, len(rows))
	expected.ID = rows[2].ID
	requireEqual(f, expected, *rows[2])
	names, err := f.ledger.ListInboxGroups(f.ctx)
	f.requireNoError(err)
	requireEqual(f, []string{"first"}, names)

	scan := ledger.NewInboxScan("first")
	scan.SkippedIDs[f.readInboxPage(scan)[0].ID] = true
	requireEqual(f, rows[1:], f.readInboxPage(scan))

	requireEqual(f, map[int64]bool{rows[0].ID: true}, f.rejectInboxRows(rows[:1]))
	consumedRows, err := f.consumeInboxRows(rows[:2])
	f.requireNoError(err)
	requireEqual(f, rows[1:2], consumedRows)
	f.acquireGroup("first")
	_, err = f.consumeInboxRows(rows)
	f.requireFenced(err)
	requireEqual(f, rows[2:], f.listInboxRows())
	requireEqual(f, 2, f.countRows("rondo_inbox"))
}

func checkChangedInboxRowsAreSkipped(f *fixture) {
	changedRow := completeInboxRow
	changedRow.Group, changedRow.Error = "second", "set by the application"
	changes := listInboxColumns(changedRow)
	for range len(changes) + 2 {
		f.insertInboxRows(model.InboxRow{Group: "first", Function: "g", Payload: "100"})
	}
	rows := f.listInboxRows()
	for i, column := range changes {
		f.writeInboxRow(dialect.Update, rows[i], column)
	}
	f.writeInboxRow(dialect.Delete, rows[len(changes)])
	requireEqual(f, 0, len(f.rejectInboxRows(rows[:len(rows)-1])))
	consumedRows, err := f.consumeInboxRows(rows)
	f.requireNoError(err)
	requireEqual(f, rows[len(rows)-1:], consumedRows)
	requireEqual(f, int64(len(changes)), f.countRows("rondo_inbox"))
}

func checkRejectedInboxRowsAreSummarized(f *fixture) {
	const group = "first"
	f.insertInboxRows(
		model.InboxRow{Group: group, Function: "f", Error: "first"}, model.InboxRow{Group: group, Function: "f"},
		model.InboxRow{Group: group, Function: "f", Error: "second"},
		model.InboxRow{Group: "misspelled", Function: "f", Error: "no such group"})
	summarize := func(group string) string {
		summary, err := f.ledger.SummarizeRejectedInboxRows(f.ctx, ledger.Group{Name: group})
		f.requireNoError(err)
		return fmt.Sprint(summary.Count, " ", summary.LastError)
	}
	requireEqual(f, "0 ", summarize("other"))
	requireEqual(f, "2 second", summarize(group))
	requireEqual(f, "1 no such group", summarize(model.DefaultGroup))
}
