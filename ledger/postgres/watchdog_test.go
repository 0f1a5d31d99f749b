package postgres

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger/dialect"
)

func TestWatchdogAbortsOnlyDroppedConnections(t *testing.T) {
	t.Parallel()
	runOnEachRoute(t, func(t *testing.T, route route) {
		server, dba := startCounterServer(t)
		// This default role may not inspect the user's sessions.
		execScript(t, dba, "CREATE ROLE owner; CREATE USER node IN ROLE owner; ALTER USER node SET role = owner")
		longDuration, address := (stallTicks+3)*watchdogInterval, route(t, server.Address())
		execScript(t, dba, fmt.Sprint("UPDATE counter SET sleep_seconds = ", longDuration.Seconds(), " WHERE id = 2"))
		ctx := newWaitContext(t)

		var longCalls sync.WaitGroup
		defer longCalls.Wait()
		healthyDB := openWithoutSchema(t, formatURL("node", address)+"&pool_max_conns=3")
		longCalls.Go(func() { assert.NoError(t, setCounter(ctx, healthyDB, 2, 1), "a long commit") })
		longCalls.Go(func() {
			assert.NoError(t, healthyDB.View(ctx, func(q dialect.Querier) error {
				return q.Query(dialect.Select{SQL: "SELECT id FROM counter ORDER BY id", Streaming: true}, func(row dialect.Row) bool {
					if row.Int(0) == 1 {
						time.Sleep(longDuration)
					}
					return true
				})
			}), "a slow reader")
		})

		proxy := startProxy(t, address)
		db := openWithoutSchema(t, formatURL("node", proxy.address))
		occupyCtx, release := context.WithCancel(ctx)
		occupyConnections(occupyCtx, t, db.Load, defaultMaxConnections-1, defaultMaxConnections-1)
		release()
		const marker = "/drop/marker"
		proxy.dropConnectionsAt(marker)
		writes := []dialect.Write{buildCounterUpdate(1, "value", dialect.Int(7)), buildCounterUpdate(3, "note", dialect.Text(marker))}
		result := make(chan error)
		go func() { result <- db.Commit(ctx, writes) }()
		waitForRow(t, dba, "SELECT 1 FROM counter WHERE id = 1 AND xmax <> 0") // the dropped session has locked the row
		require.ErrorIs(t, <-result, errStalled)

		// No other dropped connection may fail a call, and the row lock must be released.
		assert.Zero(t, must.For(t).Get(readCounter(ctx, db.Load, 1)))
		waitForSuccess(t, "a commit of the locked row", func(ctx context.Context) error { return setCounter(ctx, db, 1, 8) })
	})
}

func TestCommitWithShortDeadlineTerminatesFrozenSession(t *testing.T) {
	t.Parallel()
	server, _ := startCounterServer(t)
	execScript(t, connectDatabase(t, server.URL+"&application_name="+applicationName), "BEGIN; UPDATE counter SET value = 1")
	db := openWithoutSchema(t, server.URL)
	waitForSuccess(t, "a commit whose deadline is shorter than lock_timeout", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		return setCounter(ctx, db, 1, 8)
	})
	assert.Zero(t, must.For(t).Get(readCounter(t.Context(), db.Load, 2)))
}
