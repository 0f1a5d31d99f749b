package ledgertest

import (
	"context"
	"slices"
	"strings"

	"github.com/rondo/rondo/ledger/dialect"
)

// smallTables have a row for each group, consumer, function or range of 4,096 task ids, so a scan of them may be the
// best plan.
var smallTables = []string{
	"rondo_group", "rondo_function_range", "rondo_time_range", "rondo_consumer", "rondo_task_count",
}

// statementRecorder records the distinct statements on large tables that pass through it, except for inserts.
type statementRecorder struct {
	dialect.Database
	queries []dialect.Select
	writes  []dialect.Write
}

// openDatabase is an [Open] that returns r.
func (r *statementRecorder) openDatabase(context.Context) (dialect.Database, error) { return r, nil }

// Close leaves the database open, so that the caller can examine plans.
func (r *statementRecorder) Close() error { return nil }

func (r *statementRecorder) Load(ctx context.Context, read func(dialect.Querier) error) error {
	return r.Database.Load(ctx, func(q dialect.Querier) error { return read(recordingQuerier{q, r}) })
}

func (r *statementRecorder) View(ctx context.Context, read func(dialect.Querier) error) error {
	return r.Database.View(ctx, func(q dialect.Querier) error { return read(recordingQuerier{q, r}) })
}

func (r *statementRecorder) Commit(ctx context.Context, writes []dialect.Write) error {
	for _, w := range writes {
		if w.Operation != dialect.Insert && !slices.Contains(smallTables, w.Table) {
			r.writes = append(r.writes, w)
		}
	}
	return r.Database.Commit(ctx, writes)
}

type recordingQuerier struct {
	dialect.Querier
	recorder *statementRecorder
}

func (q recordingQuerier) Query(query dialect.Select, visit func(dialect.Row) bool) error {
	isSame := func(other dialect.Select) bool { return other.SQL == query.SQL }
	isRead := func(table string) bool { return strings.Contains(query.SQL, "FROM "+table+" ") }
	if !slices.ContainsFunc(q.recorder.queries, isSame) && !slices.ContainsFunc(smallTables, isRead) {
		q.recorder.queries = append(q.recorder.queries, query)
	}
	return q.Querier.Query(query, visit)
}
