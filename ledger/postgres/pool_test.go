package postgres

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger/dialect"
)

// runMixedLoad makes 40 callers commit and read 10 times each, and asserts that all calls succeed.
func runMixedLoad(t *testing.T, db *Database) {
	callers, ctx := errgroup.WithContext(newWaitContext(t))
	for id := 1; id <= 40; id++ {
		callers.Go(func() error {
			for expected := range 10 {
				if err := setCounter(ctx, db, id, expected); err != nil {
					return err
				}
				actual, err := readCounter(ctx, []readMethod{db.Load, db.View}[expected%2], id)
				if err != nil || actual != expected {
					return fmt.Errorf("counter %d is %d, expected %d: %w", id, actual, expected, err)
				}
			}
			return nil
		})
	}
	require.NoError(t, callers.Wait())
}

// occupyConnections starts callCount calls of read that keep their connection until ctx ends. It returns when
// expectedCount of them have a connection.
func occupyConnections(ctx context.Context, t *testing.T, read readMethod, callCount, expectedCount int) {
	acquired := make(chan struct{}, callCount)
	for range callCount {
		go func() {
			_ = read(ctx, func(dialect.Querier) error {
				acquired <- struct{}{}
				<-ctx.Done()
				return nil
			})
		}()
	}
	for range expectedCount {
		select {
		case <-acquired:
		case <-ctx.Done():
			require.FailNow(t, "too few calls have a connection")
		}
	}
}

func TestPoolQueuesCallersAndReservesConnections(t *testing.T) {
	t.Parallel()
	server, dba := startCounterServer(t)
	execScript(t, dba, "CREATE USER limited CONNECTION LIMIT 5")
	for _, c := range []struct {
		name, user, urlOptions   string
		limit, views, cycleCalls int
	}{
		{"default", "postgres", "", 16, 6, 9},
		{"pool_max_conns=20", "postgres", "&pool_max_conns=20", 20, 6, 13},
		{"pool_max_conns=3", "postgres", "&pool_max_conns=3", 3, 1, 1},
		{"pool_max_conns=2", "postgres", "&pool_max_conns=2", 2, 1, 0},
		{"CONNECTION LIMIT 5", "limited", "", 5, 3, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			db := openWithoutSchema(t, formatURL(c.user, server.Address())+c.urlOptions)
			runMixedLoad(t, db)

			ctx := newWaitContext(t)
			occupyConnections(ctx, t, db.View, 30, c.views)
			occupyConnections(ctx, t, db.Load, 30, c.cycleCalls)
			require.NoError(t, setCounter(dialect.MarkUrgent(ctx), db, 1, 1), "a heartbeat while all other callers wait")
			db.pool.mu.Lock()
			busyCounts := db.pool.busyCounts // the watchdog may be using the urgent connection
			db.pool.mu.Unlock()
			assert.Equal(t, c.views, busyCounts[viewWorkload], "connections of views")
			assert.Equal(t, c.cycleCalls, busyCounts[cycleWorkload], "connections of cycles")
			waitForRow(t, dba, fmt.Sprint("SELECT COUNT(*) FROM pg_stat_activity WHERE application_name = 'rondo' ",
				"HAVING COUNT(*) = ", c.limit))
		})
	}
}

func TestPoolWaitsWhileOtherClientsUseAllConnections(t *testing.T) {
	t.Parallel()
	server, dba := startCounterServer(t)
	execScript(t, dba, "CREATE USER limited CONNECTION LIMIT 1")
	otherClient := connectDatabase(t, formatURL("limited", server.Address()))
	proxy := startProxy(t, server.Address())
	db, result := openWithoutSchema(t, formatURL("limited", proxy.address)), make(chan error)
	go func() { result <- setCounter(newWaitContext(t), db, 1, 1) }()
	waitForSuccess(t, "the pool has tried to connect again", func(context.Context) error {
		if count := proxy.countAcceptedConnections(); count <= 1 {
			return fmt.Errorf("the proxy has accepted %d connections", count)
		}
		return nil
	})
	require.NoError(t, otherClient.Close(t.Context()))
	require.NoError(t, <-result)
	runMixedLoad(t, db)
}

func TestPoolReplacesConnectionAfterMaxLifetime(t *testing.T) {
	t.Parallel()
	db := openWithoutSchema(t, testenv.StartPostgres(t).URL+"&pool_max_conn_lifetime=1ns")
	const query = "SELECT pg_backend_pid()::text"
	assert.NotEqual(t, querySession(t, db, query), querySession(t, db, query))
}

func TestOpenRejectsInvalidPoolSize(t *testing.T) {
	t.Parallel()
	for _, size := range []string{"1", "0", "many"} {
		_, err := Open(t.Context(), "postgres://u@127.0.0.1:1/db?pool_max_conns="+size)
		assert.ErrorContains(t, err, "pool_max_conns", size)
	}
}
