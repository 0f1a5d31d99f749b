package controlplane_test

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/postgres"
	"github.com/rondo/rondo/ledger/sqlite"
)

// hookedDatabase calls beforeLock, if that is set, between a node's read of inbox rows and its write of them.
type hookedDatabase struct {
	dialect.Database
	beforeLock atomic.Pointer[func()]
}

func (d *hookedDatabase) CommitLocked(ctx context.Context, table string, buildWrites func(dialect.Querier) ([]dialect.Write, error)) error {
	if hook := d.beforeLock.Load(); hook != nil {
		(*hook)()
	}
	return d.Database.CommitLocked(ctx, table, buildWrites)
}

// inboxFixture is a node with an application's connection pool to the database of its ledger.
type inboxFixture struct {
	*fixture
	db     *sql.DB
	ledger *hookedDatabase
}

// startInboxFixture starts a node on PostgreSQL at url, or on SQLite if url is empty.
func startInboxFixture(t *testing.T, url string) inboxFixture {
	config, f := newConfig(t), inboxFixture{ledger: new(hookedDatabase)}
	if path := filepath.Join(config.Data, controlplane.LedgerFile); url == "" {
		f.ledger.Database = must.For(t).Get(sqlite.Open(path))
		f.db = must.For(t).Get(sql.Open("sqlite3", "file:"+path+"?_txlock=immediate&_pragma=busy_timeout(60000)"))
	} else {
		f.ledger.Database = must.For(t).Get(postgres.Open(t.Context(), url))
		f.db = must.For(t).Get(sql.Open("pgx", url+"&default_query_exec_mode=simple_protocol"))
	}
	t.Cleanup(func() { require.NoError(t, f.db.Close()) })
	config.Ledger = f.ledger
	f.fixture = startNode(t, config)
	return f
}

// startTransactionPooler returns the URL of PgBouncer in transaction mode, in front of a new PostgreSQL server.
func startTransactionPooler(t *testing.T) string {
	return testenv.StartPgBouncer(t, testenv.StartPostgres(t).Address(), "pool_mode=transaction").URL
}

// runOnEachDatabase runs test in parallel subtests.
func runOnEachDatabase(t *testing.T, test func(*testing.T, inboxFixture)) {
	t.Parallel()
	for name, startDatabase := range map[string]func(*testing.T) string{
		"SQLite":     func(*testing.T) string { return "" },
		"PostgreSQL": func(t *testing.T) string { return testenv.StartPostgres(t).URL },
		"PgBouncer":  startTransactionPooler,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, startInboxFixture(t, startDatabase(t)))
		})
	}
}

func (f inboxFixture) execSQL(statement string) {
	f.t.Helper()
	must.For(f.t).Get(f.db.ExecContext(f.ctx, statement))
}

func (f inboxFixture) queryInt(query string) (result int) {
	f.t.Helper()
	require.NoError(f.t, f.db.QueryRowContext(f.ctx, query).Scan(&result))
	return result
}

// waitForInt waits until query returns expected.
func (f inboxFixture) waitForInt(query string, expected int) {
	f.t.Helper()
	waitUntil(f.t, fmt.Sprint(query, " returns ", expected), func() bool { return f.queryInt(query) == expected })
}

// assertEngineNeverReloaded relies on each reload incrementing the group's epoch.
func (f inboxFixture) assertEngineNeverReloaded() {
	f.t.Helper()
	assert.Equal(f.t, 1, f.queryInt("SELECT epoch FROM rondo_group WHERE name = 'default'"))
}

// insertAndLock runs insert, and returns a transaction that has run lock before the node could consume any row.
func (f inboxFixture) insertAndLock(insert, lock string) *sql.Tx {
	must.For(f.t).Get(f.api.PatchGroup(f.ctx, api.GroupPatch{Disabled: new(true)}))
	f.execSQL(insert)
	tx := must.For(f.t).Get(f.db.BeginTx(f.ctx, nil))
	f.t.Cleanup(func() { _ = tx.Rollback() }) // fails if the test has ended the transaction
	must.For(f.t).Get(tx.ExecContext(f.ctx, lock))
	must.For(f.t).Get(f.api.PatchGroup(f.ctx, api.GroupPatch{Disabled: new(false)}))
	return tx
}

func TestInboxChangeBetweenReadAndCommitDecidesTask(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, f inboxFixture) {
		// The first change precedes the write of the invalid rows, and the others precede commit cycles.
		changes := make(chan string, 4)
		changes <- "UPDATE rondo_inbox SET payload = '1' WHERE payload = '{oops'"
		changes <- "UPDATE rondo_inbox SET payload = '5' WHERE payload = '100'"
		changes <- "DELETE FROM rondo_inbox WHERE payload = '5' AND biz_no = 'deleted'"
		changes <- "UPDATE rondo_inbox SET run_at = '2099-01-01T00:00:00Z' WHERE biz_no = 'delayed'"
		f.ledger.beforeLock.Store(new(func() {
			if len(changes) > 0 {
				_, err := f.db.ExecContext(f.ctx, <-changes+"; UPDATE rondo_inbox SET priority = "+strconv.Itoa(len(changes)+1))
				assert.NoError(t, err)
			}
		}))
		f.execSQL(`INSERT INTO rondo_inbox (function_name, payload, biz_no) VALUES
			('charge', '{oops', NULL), ('charge', '100', NULL), ('charge', '100', 'deleted'), ('charge', '7', 'delayed')`)
		f.expectTasksAfterInboxDrains(f.db, "ready 1, ready 5, scheduled 7")
		assert.Zero(t, f.queryInt("SELECT COUNT(*) FROM rondo_inbox"))
		f.assertEngineNeverReloaded()
	})
}

func TestLockedInboxRowsDelayOnlyRowsThatFollowThem(t *testing.T) {
	t.Parallel()
	f := startInboxFixture(t, startTransactionPooler(t))
	f.applyManifest("functions: [{name: ordered, key: args.key, ordered: true}]")
	const lockedCount = model.MaxTasksPerCall + 100
	tx := f.insertAndLock(fmt.Sprintf(`
		INSERT INTO rondo_inbox (function_name, payload, idempotent_id, biz_no) VALUES
			('ordered', '{"key":"a","n":100}', NULL, 'locked'), ('charge', '100', 'id', 'locked'), ('charge', '{', NULL, 'locked');
		INSERT INTO rondo_inbox (function_name, payload, biz_no) SELECT 'filler', '0', 'locked' FROM generate_series(1, %d);
		INSERT INTO rondo_inbox (function_name, payload, idempotent_id) VALUES
			('ordered', '{"key":"a","n":2}', NULL), ('charge', '200', 'id'), ('ordered', '{"key":"b"}', NULL), ('charge', '3', NULL)`,
		lockedCount), "SELECT 1 FROM rondo_inbox WHERE biz_no = 'locked' FOR UPDATE")
	f.waitForInt("SELECT COUNT(*) FROM rondo_task", 2)
	assert.Equal(t, lockedCount+5, f.queryInt("SELECT COUNT(*) FROM rondo_inbox WHERE error_text IS NULL"))

	must.For(t).Get(tx.ExecContext(f.ctx, `DELETE FROM rondo_inbox WHERE function_name = 'filler';
		UPDATE rondo_inbox SET payload = replace(payload, '100', '5') WHERE biz_no = 'locked';
		DELETE FROM rondo_inbox WHERE payload = '{'`))
	require.NoError(t, tx.Commit())
	f.waitForInt("SELECT COUNT(*) FROM rondo_inbox", 0)
	payloadsByFunction := map[string][]string{}
	for _, task := range slices.Backward(f.listTasks()) {
		payloadsByFunction[task.Function] = append(payloadsByFunction[task.Function], string(task.Payload))
	}
	assert.Equal(t, map[string][]string{
		"ordered": {`{"key":"b"}`, `{"key":"a","n":5}`, `{"key":"a","n":2}`}, "charge": {"3", "5"},
	}, payloadsByFunction)
	f.assertEngineNeverReloaded()
}

func TestLockedInboxTableDoesNotBlockGroup(t *testing.T) {
	t.Parallel()
	f := startInboxFixture(t, testenv.StartPostgres(t).URL)
	var lockCount atomic.Int32
	f.ledger.beforeLock.Store(new(func() { lockCount.Add(1) }))
	tx := f.insertAndLock("INSERT INTO rondo_inbox (function_name, payload) VALUES ('charge', '2')",
		"LOCK TABLE rondo_inbox IN SHARE MODE")
	waitUntil(t, "a cycle has tried to lock the row", func() bool { return lockCount.Load() > 0 })
	must.For(t).Get(f.api.SubmitTasks(f.ctx, "function", "charge", []api.Submission{{Payload: []byte("1")}}))
	require.NoError(t, tx.Rollback())
	f.expectTasksAfterInboxDrains(f.db, "ready 1, ready 2")
	f.assertEngineNeverReloaded()
}

// runRandomApplication inserts rows with the ordered key key, and updates or deletes earlier ones, some in
// transactions that stay open for a while. It returns the payloads that the key's tasks must have, in order.
func (f inboxFixture) runRandomApplication(random *rand.Rand, key string) (expected []string, err error) {
	const stepCount = 120
	for step := 0; step < stepCount && err == nil; step++ {
		payload, index := strconv.Itoa(step), len(expected)-1-random.IntN(min(3, len(expected))+1)
		where := fmt.Sprintf(" WHERE biz_no = '%s-%d'", key, index)
		statement := "UPDATE rondo_inbox SET payload = '" + payload + "'" + where
		if choice := random.IntN(10); choice < 4 || index < 0 {
			index, expected = len(expected), append(expected, "")
			statement = fmt.Sprintf("INSERT INTO rondo_inbox (function_name, flow_key, biz_no, payload) "+
				"VALUES ('ordered', '%[1]s', '%[1]s-%d', '%s')", key, index, payload)
		} else if choice == 4 {
			statement, payload = "DELETE FROM rondo_inbox"+where, ""
		}
		var rowCount int64
		if rowCount, err = f.execSlowTransaction(statement, time.Duration(random.IntN(8))*time.Millisecond); rowCount > 0 {
			expected[index] = payload
		}
		time.Sleep(time.Duration(random.IntN(8)) * time.Millisecond)
	}
	return slices.DeleteFunc(expected, func(payload string) bool { return payload == "" }), err
}

func (f inboxFixture) execSlowTransaction(statement string, duration time.Duration) (rowCount int64, err error) {
	tx, err := f.db.BeginTx(f.ctx, nil)
	if err != nil {
		return 0, err
	}
	defer tx.Rollback() //nolint:errcheck // Rollback has no effect after Commit
	result, err := tx.ExecContext(f.ctx, statement)
	if err != nil {
		return 0, err
	}
	time.Sleep(duration)
	if rowCount, err = result.RowsAffected(); err != nil {
		return 0, err
	}
	return rowCount, tx.Commit()
}

func TestInboxTasksMatchLastCommittedRowsInOrder(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, f inboxFixture) {
		f.applyManifest("functions: [{name: ordered, ordered: true}]")
		f.ledger.beforeLock.Store(new(func() { time.Sleep(10 * time.Millisecond) })) // widens the race
		expectedByKey := make([][]string, 3)
		var applications sync.WaitGroup
		for key := range expectedByKey {
			applications.Go(func() {
				var err error
				expectedByKey[key], err = f.runRandomApplication(rand.New(rand.NewPCG(1, uint64(key))), strconv.Itoa(key))
				assert.NoError(t, err)
			})
		}
		applications.Wait()
		f.waitForInt("SELECT COUNT(*) FROM rondo_inbox", 0)
		actualByKey := make([][]string, len(expectedByKey))
		for _, task := range slices.Backward(f.listTasks()) {
			key := must.For(t).Get(strconv.Atoi(task.Key))
			actualByKey[key] = append(actualByKey[key], string(task.Payload))
		}
		assert.Equal(t, expectedByKey, actualByKey)
		f.assertEngineNeverReloaded()
	})
}
