package oracle

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/ledger/dialect"
)

// maxStall is the longest that a dead connection may block a group. These tests measure it on synctest's clock.
const maxStall = 15 * time.Second

func newIDColumn(name string, rowCount int) dialect.Column {
	column := dialect.Column{Name: name}
	for id := range rowCount {
		column.Values = append(column.Values, dialect.Int(id))
	}
	return column
}

func commitRows(ctx context.Context, db *Database, rowCount int) error {
	return db.Commit(ctx, []dialect.Write{{
		Operation: dialect.Insert, Table: "a", Columns: []dialect.Column{newIDColumn("id", rowCount)}, RowCount: rowCount,
	}})
}

func readAllRows(q dialect.Querier) error {
	return q.Query(dialect.Select{SQL: "SELECT n FROM a"}, func(dialect.Row) bool { return true })
}

func respondAfter(delay time.Duration) func() error {
	return func() error {
		time.Sleep(delay)
		return nil
	}
}

// runConcurrently calls operation count times at once, and asserts that each call succeeds.
func runConcurrently(t *testing.T, count int, operation func() error) {
	var calls sync.WaitGroup
	for range count {
		calls.Go(func() { assert.NoError(t, operation()) })
	}
	calls.Wait()
}

func TestHangingCallTimesOutAndFreesItsSlot(t *testing.T) {
	t.Parallel()
	load := func(ctx context.Context, db *Database) error { return db.Load(ctx, readAllRows) }
	view := func(ctx context.Context, db *Database) error { return db.View(ctx, readAllRows) }
	commit := func(ctx context.Context, db *Database) error { return commitRows(ctx, db, 2) }
	for call, operation := range map[string]func(context.Context, *Database) error{
		"connect": load, "SELECT": load, "fetch": load, "SET TRANSACTION": view, "rollback": view,
		"INSERT": commit, "commit": commit,
	} {
		t.Run(call, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db, server := openFakeDatabase(t, poolLimits{maxConnections: 2, callTimeout: defaultLimits.callTimeout})
				server.intercept(call, server.hang)
				for range 3 { // one more than the pool has
					startedAt := time.Now()
					if err := operation(t.Context(), db); call == "rollback" {
						require.NoError(t, err, "the rows that were read are valid")
					} else {
						require.ErrorContains(t, err, "did not respond within 10s")
					}
					require.Less(t, time.Since(startedAt), maxStall)
				}
				server.intercept(call, respondAfter(0))
				require.NoError(t, operation(t.Context(), db))
				require.Len(t, server.listCalls("connect"), 4)
			})
		})
	}
}

func TestDroppedConnectionsCostOneTimeout(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db, server := openFakeDatabase(t, defaultLimits)
		server.intercept("commit", respondAfter(time.Millisecond))
		runConcurrently(t, defaultLimits.maxConnections, func() error { return commitRows(t.Context(), db, 2) })
		server.updateConnections(func(c *fakeConn) { c.isDropped = true })

		startedAt := time.Now()
		require.Error(t, commitRows(t.Context(), db, 2))
		require.NoError(t, commitRows(t.Context(), db, 2))
		server.updateConnections(func(c *fakeConn) { c.isDropped = true })
		require.NoError(t, db.Close())
		require.Less(t, time.Since(startedAt), maxStall)
	})
}

func TestResetConnectionIsReplacedWithoutError(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db, server := openFakeDatabase(t, defaultLimits)
		require.NoError(t, db.Load(t.Context(), readAllRows))
		server.updateConnections(func(c *fakeConn) { c.isDropped, c.isReset = true, true })
		require.NoError(t, db.Load(t.Context(), readAllRows))
	})
}

func TestDriverReceivesEarlierOfDeadlineAndTimeout(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db, server := openFakeDatabase(t, defaultLimits)
		require.NoError(t, commitRows(t.Context(), db, 2))
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		server.intercept("INSERT", server.hang)
		startedAt := time.Now()
		require.ErrorIs(t, commitRows(ctx, db, 2), context.DeadlineExceeded)
		require.Equal(t, 2*time.Second, time.Since(startedAt))
		calls := server.listCalls("INSERT")
		require.Equal(t, []time.Duration{10 * time.Second, 2 * time.Second}, []time.Duration{calls[0].timeout, calls[1].timeout})
	})
}

func TestLongWorkSucceeds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db, server := openFakeDatabase(t, defaultLimits)
		server.intercept("INSERT", respondAfter(9*time.Second))
		require.NoError(t, commitRows(t.Context(), db, 20*maxStatementRows))
		require.Len(t, server.listCalls("INSERT"), 20)

		server.intercept("CREATE INDEX", respondAfter(30*time.Minute))
		require.NoError(t, db.applyStatements(t.Context(), []string{"CREATE INDEX i ON a (id)"}))

		// A copy spends most of its time writing to the target, between the fetches of one query.
		server.update(func() { server.resultRowCount = 3 * streamingFetchRows })
		require.NoError(t, db.View(t.Context(), func(q dialect.Querier) error {
			return q.Query(dialect.Select{SQL: "SELECT n FROM a", Streaming: true}, func(dialect.Row) bool {
				time.Sleep(time.Hour)
				return true
			})
		}))
		fetches := server.listCalls("fetch")
		require.Len(t, fetches, 3*streamingFetchRows)
		require.Equal(t, defaultLimits.getViewTimeout(), fetches[len(fetches)-1].timeout)
	})
}

func TestSlowConnectServesNextCall(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db, server := openFakeDatabase(t, defaultLimits)
		server.intercept("connect", respondAfter(2*defaultLimits.callTimeout))
		require.Error(t, db.Load(t.Context(), readAllRows))
		time.Sleep(2 * defaultLimits.callTimeout)
		require.NoError(t, db.Load(t.Context(), readAllRows))
	})
}

func TestConnectionIsReusedOnlyIfItsStateIsKnown(t *testing.T) {
	t.Parallel()
	const callTimedOut, endOfFile, readOnlyDatabase = 3156, 3113, 16000
	for _, test := range []struct {
		call                 string
		respond              func() error
		expectedConnectCount int
	}{
		{"INSERT", func() error { return fakeError(duplicateKey) }, 1},
		{"INSERT", func() error { return fakeError(callTimedOut) }, 2},
		{"INSERT", func() error { return fakeError(readOnlyDatabase) }, 2},
		{"INSERT", func() error { panic("closed") }, 2},
		{"commit", func() error { return fakeError(endOfFile) }, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			db, server := openFakeDatabase(t, defaultLimits)
			server.intercept(test.call, test.respond)
			err := commitRows(t.Context(), db, 2)
			require.Error(t, err)
			synctest.Wait()
			require.NoError(t, db.Load(t.Context(), readAllRows))
			assert.Len(t, server.listCalls("INSERT"), 1, "a write is never repeated: %v", err)
			assert.Len(t, server.listCalls("connect"), test.expectedConnectCount, err)
			assert.Len(t, server.listCalls("close"), test.expectedConnectCount-1, err)
		})
	}
}

func TestCancelledCommitIsRolledBackAndKeepsItsSlot(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db, server := openFakeDatabase(t, poolLimits{maxConnections: 1, callTimeout: defaultLimits.callTimeout})
		server.intercept("INSERT", respondAfter(5*time.Second))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		startedAt := time.Now()
		require.ErrorIs(t, commitRows(ctx, db, 2), context.Canceled)
		require.Equal(t, time.Second, time.Since(startedAt))

		require.NoError(t, db.Load(t.Context(), readAllRows))
		assert.Len(t, server.listCalls("connect"), 1)
		assert.Len(t, server.listCalls("rollback"), 1)
		assert.Empty(t, server.listCalls("commit"))
	})
}

func TestCallsQueueForConnectionsAndViewsLeaveOneForCommits(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db, server := openFakeDatabase(t, poolLimits{maxConnections: 2, callTimeout: defaultLimits.callTimeout})
		server.intercept("SELECT", respondAfter(30*time.Second))
		var views sync.WaitGroup
		views.Go(func() { runConcurrently(t, 10, func() error { return db.View(t.Context(), readAllRows) }) })
		synctest.Wait()
		startedAt := time.Now()
		runConcurrently(t, 50, func() error { return commitRows(t.Context(), db, 2) })
		assert.Zero(t, time.Since(startedAt))
		views.Wait()
		assert.Len(t, server.listCalls("connect"), 2)
	})
}

func TestViewIsRepeatedOnlyBeforeItsFirstRow(t *testing.T) {
	t.Parallel()
	for failingQueryIndex, expectedErr := range []error{nil, fakeError(definitionChanged)} {
		synctest.Test(t, func(t *testing.T) {
			db, server := openFakeDatabase(t, defaultLimits)
			results := slices.Insert(make([]error, 4), failingQueryIndex, error(fakeError(definitionChanged)))
			server.intercept("SELECT", func() error { return results[len(server.listCalls("SELECT"))-1] })
			assert.Equal(t, expectedErr, db.View(t.Context(), func(q dialect.Querier) error {
				if err := readAllRows(q); err != nil {
					return err
				}
				return readAllRows(q)
			}))
		})
	}
}
