package ledgertest

import (
	"context"
	"slices"

	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

// RecordInboxReads fills the inbox of the empty database db, mostly for one group, and returns the distinct queries
// that find its pending rows. None of them may scan the whole table or sort.
func RecordInboxReads(ctx context.Context, db dialect.Database) ([]dialect.Select, error) {
	recorder := &statementRecorder{Database: db}
	err := runCheck(ctx, recorder.openDatabase, func(f *fixture) {
		groupNames := slices.Repeat([]dialect.Value{dialect.Text("first")}, largeTableRows)
		groupNames[0] = dialect.Text("second")
		f.requireNoError(f.db.Commit(f.ctx, []dialect.Write{{
			Operation: dialect.Insert, Table: "rondo_inbox", RowCount: largeTableRows,
			Columns: []dialect.Column{{Name: "group_name", Values: groupNames}},
		}}))
		recorder.queries = nil
		_, err := f.ledger.ListInboxGroups(f.ctx)
		f.requireNoError(err)
		scan := ledger.NewInboxScan("first")
		scan.SkippedIDs[f.readInboxPage(scan)[0].ID] = true
		f.readInboxPage(scan)
	})
	return recorder.queries, err
}
