package postgres

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

func TestMultiHostURLFollowsPromotion(t *testing.T) {
	t.Parallel()
	primary := testenv.StartPostgres(t, "synchronous_standby_names=*")
	standby := testenv.StartStandby(t, primary)
	execScript(t, connectDatabase(t, primary.URL), createCounters)
	db := openWithoutSchema(t, formatURL("postgres", standby.Address()+","+primary.Address()))
	require.NoError(t, setCounter(t.Context(), db, 1, 7))

	require.NoError(t, primary.Crash(t.Context()))
	waitForSuccess(t, "the standby is rejected", func(ctx context.Context) error {
		_, err := readCounter(ctx, db.Load, 1)
		require.Error(t, err, "a read without a primary")
		if !errors.Is(err, errStandby) {
			return err
		}
		return nil
	})
	require.NoError(t, standby.Promote(t.Context()))
	assert.Equal(t, 7, must.For(t).Get(readCounter(t.Context(), db.Load, 1)))
	assert.NoError(t, setCounter(t.Context(), db, 1, 8))
}

func TestAddressThatLeadsToStandbyServesNoReadAndRecovers(t *testing.T) {
	t.Parallel()
	runOnEachRoute(t, func(t *testing.T, route route) {
		primary, _ := startCounterServer(t)
		standby := testenv.StartStandby(t, primary)
		proxy := startProxy(t, primary.Address())
		db := openWithoutSchema(t, formatURL("postgres", route(t, proxy.address)))
		require.NoError(t, setCounter(t.Context(), db, 1, 7))

		proxy.setTarget(standby.Address())
		proxy.closeConnections()
		for standbyErrors, ctx := 0, newWaitContext(t); standbyErrors < 4; {
			for _, read := range []readMethod{db.Load, db.View} {
				_, err := readCounter(ctx, read, 1)
				require.Error(t, err, "a read from the standby")
				require.NoError(t, ctx.Err(), "last error: %v", err)
				if errors.Is(err, errStandby) {
					standbyErrors++
				}
			}
		}

		proxy.setTarget(primary.Address()) // existing connections stay with the standby
		waitForSuccess(t, "a commit", func(ctx context.Context) error { return setCounter(ctx, db, 1, 8) })
		assert.Equal(t, 8, must.For(t).Get(readCounter(t.Context(), db.View, 1)))
	})
}

func TestCommitIsNotAcknowledgedWithoutSynchronousStandby(t *testing.T) {
	t.Parallel()
	runOnEachRoute(t, func(t *testing.T, route route) {
		primary := testenv.StartPostgres(t, "synchronous_standby_names=*", "synchronous_commit=local", "fsync=off")
		dba := connectDatabase(t, primary.URL)
		execScript(t, dba, createCounters)
		standby := testenv.StartStandby(t, primary)
		db := openWithoutSchema(t, formatURL("postgres", route(t, primary.Address())))
		require.NoError(t, setCounter(t.Context(), db, 1, 7))
		require.NoError(t, standby.Crash(t.Context()))

		const fromWaitingSessions = " FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
		results := make(chan error)
		go func() { results <- setCounter(t.Context(), db, 1, 8) }()
		waitForRow(t, dba, "SELECT pg_cancel_backend(pid)"+fromWaitingSessions)
		require.ErrorIs(t, <-results, errUnreplicated)

		ctx, cancel := context.WithCancel(t.Context())
		go func() { results <- setCounter(ctx, db, 2, 9) }()
		waitForRow(t, dba, "SELECT 1"+fromWaitingSessions)
		cancel()
		require.Error(t, <-results)
		assert.Never(t, func() bool {
			value, _ := readCounter(t.Context(), db.Load, 2)
			return value != 0
		}, 300*time.Millisecond, 20*time.Millisecond, "an abandoned commit must not be visible before it is replicated")
	})
}
