package postgres

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/ledgertest/format1"
)

func TestConformanceAndMigrationThroughPgBouncer(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"session", "transaction"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			server := testenv.StartPostgres(t, "fsync=off")
			url := testenv.StartPgBouncer(t, server.Address(), "pool_mode="+mode).URL
			runConformanceSuite(t, url)
			createFormat1(t, connectDatabase(t, server.URL))
			require.NoError(t, format1.Check(t.Context(), openTestDatabase(t, url)))
		})
	}
}

// describeSessionQuery returns the state of a session that outlasts a transaction.
const describeSessionQuery = `
SELECT name || '=' || setting FROM pg_settings WHERE name NOT LIKE 'plpgsql.%'
UNION ALL SELECT 'statement ' || name FROM pg_prepared_statements
UNION ALL SELECT 'cursor ' || name FROM pg_cursors
UNION ALL SELECT 'lock ' || objid FROM pg_locks WHERE locktype = 'advisory'
UNION ALL SELECT 'backend ' || pg_backend_pid()`

func TestTransactionPoolingSharesNoSessionState(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t, "fsync=off")
	url := testenv.StartPgBouncer(t, server.Address(), "pool_mode=transaction", "default_pool_size=1").URL
	otherClient := connectDatabase(t, url)
	execScript(t, otherClient, "CREATE SCHEMA jobs; SET synchronous_commit = off; SET search_path = other")
	createFormat1InSchema := "BEGIN; SET LOCAL search_path = jobs; " + buildFormat1Script() + "; COMMIT"
	execScript(t, otherClient, createFormat1InSchema)
	expected := queryStrings(t, otherClient, describeSessionQuery)

	db := openTestDatabase(t, url+"&search_path=jobs")
	require.NoError(t, format1.Check(t.Context(), db))
	assert.Equal(t, []string{"on"}, querySession(t, db, "SHOW synchronous_commit"))
	assert.Equal(t, expected, queryStrings(t, otherClient, describeSessionQuery))
}

func TestDirectConnectionPreparesLimitedNumberOfStatements(t *testing.T) {
	t.Parallel()
	server, _ := startCounterServer(t)
	db := openWithoutSchema(t, server.URL+"&statement_cache_capacity=2")
	const listPrepared = "SELECT statement FROM pg_prepared_statements"
	for value := range 3 {
		require.NoError(t, setCounter(t.Context(), db, 1, value))
	}
	assert.Len(t, querySession(t, db, listPrepared), 1)

	for round := range 20 { // the second update fails, and the statement of the third is then not prepared
		writes := []dialect.Write{
			buildCounterUpdate(1, "value", dialect.Int(1)), buildCounterUpdate(round%2, "value", dialect.Int(1)),
			buildCounterUpdate(1, "note", dialect.Text("text")), buildCounterUpdate(1, "note", dialect.Value{}),
		}
		require.Equal(t, []error{dialect.ErrNoMatch, nil}[round%2], db.Commit(t.Context(), writes))
	}
	assert.Len(t, querySession(t, db, listPrepared), 2)
}
