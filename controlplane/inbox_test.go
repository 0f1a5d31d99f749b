package controlplane_test

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/ncruces/go-sqlite3/driver"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

var charge = functions.Define[int64, int64]("charge")

// expectTasksAfterInboxDrains waits until the inbox has no unprocessed row, and compares the states and payloads of all
// tasks, oldest first, with expected.
func (f *fixture) expectTasksAfterInboxDrains(db *sql.DB, expected string) {
	f.t.Helper()
	waitUntil(f.t, "the inbox has no unprocessed row", func() bool {
		var pendingCount int
		require.NoError(f.t, db.QueryRowContext(f.ctx, "SELECT COUNT(*) FROM rondo_inbox WHERE error_text IS NULL").Scan(&pendingCount))
		return pendingCount == 0
	})
	var actual []string
	for _, task := range slices.Backward(f.listTasks()) {
		actual = append(actual, task.State+" "+string(task.Payload))
	}
	if strings.Join(actual, ", ") != expected {
		f.t.Fatalf("the tasks are %q, expected %s", actual, expected)
	}
}

// checkInbox inserts valid and invalid rows into the inbox, and checks the resulting tasks and error texts.
func (f *fixture) checkInbox(db *sql.DB, kind functions.Database) {
	ctx := f.ctx
	for _, shouldCommit := range []bool{false, true} {
		tx := must.For(f.t).Get(db.BeginTx(ctx, nil))
		require.NoError(f.t, charge.Enqueue(ctx, functions.SQL(tx, kind).In("default"), 9007199254740993, functions.IdempotentID("k")))
		require.NoError(f.t, charge.Enqueue(ctx, functions.SQL(tx, kind).In("default"), 2, functions.Delay(time.Hour)))
		if shouldCommit {
			require.NoError(f.t, tx.Commit())
		} else {
			require.NoError(f.t, tx.Rollback())
		}
	}
	must.For(f.t).Get(db.ExecContext(ctx, `INSERT INTO rondo_inbox (group_name, function_name, payload, idempotent_id, run_at) VALUES
		('default', 'charge', '{oops', NULL, NULL), ('nope', 'charge', '3', NULL, NULL), ('default', NULL, '4', NULL, NULL),
		('default', 'charge', '5', NULL, 'infinity'), ('default', 'charge', '6', 'k', NULL)`))
	must.For(f.t).Get(db.ExecContext(ctx, `INSERT INTO rondo_inbox (function_name, payload) VALUES ('charge', '{"order": 7}')`))
	f.expectTasksAfterInboxDrains(db, `ready 9007199254740993, scheduled 2, ready {"order":7}`)

	for constraint, values := range map[string]string{
		"at_most_8_mib":      "'charge', '" + strings.Repeat("1", 8<<20+1) + "'",
		"at_most_4000_bytes": "'" + strings.Repeat("f", 4001) + "', '1'",
	} {
		_, err := db.ExecContext(ctx, "INSERT INTO rondo_inbox (function_name, payload) VALUES ("+values+")")
		if err == nil || !strings.Contains(err.Error(), constraint) {
			f.t.Errorf("inserting an oversized row returned %.200v, expected a violation of the constraint %s", err, constraint)
		}
	}

	rows := must.For(f.t).Get(db.QueryContext(ctx, "SELECT error_text FROM rondo_inbox ORDER BY id"))
	defer rows.Close()
	for _, expected := range []string{"not valid JSON", "there is no group", "name is empty", "run_at: "} {
		var reason string
		if !rows.Next() || rows.Scan(&reason) != nil || !strings.Contains(reason, expected) {
			f.t.Errorf("the error_text of a rejected row is %q, expected %s", reason, expected)
		}
	}
}

func TestInboxCreatesTasksOnSQLite(t *testing.T) {
	f := startParallelNode(t)
	f.checkInbox(f.openLedgerFile(), functions.SQLite)
}

func TestInboxReadsLateCommitOnPostgreSQL(t *testing.T) {
	t.Parallel()
	ctx, url := newTestContext(t), testenv.StartPostgres(t).URL
	f := must.For(t).Get(startPostgresNode(t, url, t.TempDir(), ""))
	db, conn := must.For(t).Get(sql.Open("pgx", url)), must.For(t).Get(pgx.Connect(ctx, url))
	t.Cleanup(func() { require.NoError(t, errors.Join(db.Close(), conn.Close(context.WithoutCancel(ctx)))) })
	lateTx := must.For(t).Get(conn.Begin(ctx))
	require.NoError(t, charge.Enqueue(ctx, functions.Pgx(lateTx).In("default"), 1))
	f.checkInbox(db, functions.PostgreSQL)
	require.NoError(t, lateTx.Commit(ctx))
	f.expectTasksAfterInboxDrains(db, `ready 9007199254740993, scheduled 2, ready {"order":7}, ready 1`)
}

func TestInboxRowHasEveryOptionOfSubmit(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, f inboxFixture) {
		ctx := trace.ContextWithSpanContext(f.ctx, trace.NewSpanContext(trace.SpanContextConfig{
			TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2},
		}))
		listOptions := func(id string) []functions.SubmitOption {
			runAt := time.Date(2099, time.January, 1, 0, 0, 0, 1000, time.UTC)
			return []functions.SubmitOption{
				functions.IdempotentID(id), functions.DedupFor(90 * time.Minute), functions.BizNo("order-7"), functions.Key("k"),
				functions.TaskPriority(-3), functions.RoutingKey("r"), functions.RunAt(runAt), functions.ExpiresAt(runAt.Add(time.Hour)),
			}
		}
		kind := map[bool]functions.Database{true: functions.PostgreSQL, false: functions.SQLite}[f.ledger.IsShared()]
		tx := functions.SQL(f.db, kind).In("default")
		must.For(t).Get(charge.Submit(ctx, f.newSDKClient(), 1, listOptions("submitted")...))
		require.NoError(t, charge.Enqueue(ctx, tx, 1, listOptions("enqueued")...))
		require.NoError(t, charge.Enqueue(ctx, tx, 2, functions.ExpiresIn(time.Hour)))
		f.expectTasksAfterInboxDrains(f.db, "scheduled 1, scheduled 1, ready 2")
		const columns = "dedup_for, biz_no, flow_key, priority, routing_key, scheduled_at, expires_at, trace_context"
		assert.Equal(t, 2, f.queryInt("SELECT MAX(n) FROM (SELECT COUNT(*) n FROM rondo_task GROUP BY "+columns+") t"))
		assert.Equal(t, 3, f.queryInt("SELECT COUNT(expires_at) FROM rondo_task"))

		assert.ErrorIs(t, charge.Enqueue(ctx, tx, 1, functions.TaskPriority(101)), functions.ErrInvalid)
		assert.ErrorIs(t, charge.Enqueue(ctx, tx, 1, functions.Delay(time.Hour), functions.ExpiresAt(time.Now())), functions.ErrInvalid)
		assert.ErrorIs(t, charge.Enqueue(ctx, functions.SQL(f.db, "MySQL"), 1), functions.ErrInvalid)
		for _, test := range []struct{ column, value, reason string }{
			{"priority", "101", "must be from -100 to 100"},
			{"dedup_for", "'1h'", "requires an idempotentId"},
			{"dedup_for", "'60'", "dedup_for: duration 60 has no unit"},
			{"flow_key", "'" + strings.Repeat("k", 256) + "'", "key"},
			{"biz_no", "'" + strings.Repeat("b", 256) + "'", "bizNo"},
			{"expires_at", "'infinity'", "expires_at: "},
			{"trace_context", "'7'", "not a W3C traceparent"},
		} {
			f.execSQL("INSERT INTO rondo_inbox (function_name, " + test.column + ") VALUES ('charge', " + test.value + ")")
			f.waitForInt("SELECT COUNT(*) FROM rondo_inbox WHERE error_text IS NULL", 0)
			assert.Equal(t, 1, f.queryInt("SELECT COUNT(*) FROM rondo_inbox WHERE error_text LIKE '%"+test.reason+"%'"), test.reason)
			f.execSQL("DELETE FROM rondo_inbox")
		}
	})
}
