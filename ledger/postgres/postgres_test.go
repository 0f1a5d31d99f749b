package postgres

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

func connectDatabase(t *testing.T, url string) *pgx.Conn {
	conn := must.For(t).Get(pgx.Connect(t.Context(), url))
	t.Cleanup(func() { _ = conn.Close(context.WithoutCancel(t.Context())) })
	return conn
}

func execScript(t *testing.T, conn *pgx.Conn, script string) {
	t.Helper()
	must.For(t).Get(conn.Exec(t.Context(), script))
}

// queryStrings returns the single column of each row of query.
func queryStrings(t *testing.T, conn *pgx.Conn, query string) []string {
	t.Helper()
	rows := must.For(t).Get(conn.Query(t.Context(), query, pgx.QueryExecModeSimpleProtocol))
	return must.For(t).Get(pgx.CollectRows(rows, pgx.RowTo[string]))
}

// querySession runs queries in one transaction of db, and returns the first column of all their rows.
func querySession(t *testing.T, db *Database, queries ...string) (values []string) {
	t.Helper()
	var statements []statement
	for _, query := range queries {
		statements = append(statements, statement{sql: query, isSingleUse: true, visit: func(row dialect.Row) bool {
			values = append(values, row.Text(0))
			return true
		}})
	}
	require.NoError(t, db.pool.withConnection(t.Context(), cycleWorkload, func(conn *connection) error {
		return conn.commit(t.Context(), statements...)
	}))
	return values
}

// openTestDatabase opens url, and closes the database when the test ends.
func openTestDatabase(t *testing.T, url string) *Database {
	db := must.For(t).Get(Open(t.Context(), url))
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func TestConformanceDropsScratchTables(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	runConformanceSuite(t, url)
	assert.Empty(t, queryStrings(t, connectDatabase(t, url), "SELECT relname FROM pg_class WHERE relname LIKE 'rondo%'"))
}

func TestOpenMigratesConcurrentlyAndRejectsNewerFormat(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var opens errgroup.Group
	for range 5 {
		opens.Go(func() error {
			db, err := Open(ctx, url)
			if err != nil {
				return err
			}
			return db.Close()
		})
	}
	require.NoError(t, opens.Wait(), "all concurrent calls of Open must succeed")
	execScript(t, connectDatabase(t, url), "INSERT INTO rondo_schema VALUES (99)")
	_, err := Open(t.Context(), url)
	require.ErrorContains(t, err, "upgrade Rondo")
}

func TestOpenNeedsNoDDLPrivilegesAndEnablesSynchronousCommit(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	dba, unprivilegedURL := connectDatabase(t, url), strings.Replace(url, "postgres@", "node@", 1)
	execScript(t, dba,
		"CREATE USER node; REVOKE CREATE ON SCHEMA public FROM PUBLIC; ALTER USER node SET synchronous_commit = off")
	_, err := Open(t.Context(), unprivilegedURL)
	require.ErrorContains(t, err, "rondo ledger ddl")

	execScript(t, dba, Schema.BuildScript(0)+grantToNode)
	db := openTestDatabase(t, unprivilegedURL)
	must.For(t).Get(ledger.New(db).EnsureGroup(t.Context(), "g", model.GroupSettings{}))
	assert.Equal(t, []string{"on"}, querySession(t, db, "SHOW synchronous_commit"))
}

const grantToNode = "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO node"

func TestOpenErrorOmitsPassword(t *testing.T) {
	for _, url := range []string{
		"postgres://u:hunter2@127.0.0.1:1/db",
		"postgres://u:hun/ter2%zz@127.0.0.1:1/db",
		"postgres://u@127.0.0.1:1/db?password=hunter2&sslmode=no",
		"postgres://u:x@hunter2@127.0.0.1:1/db",
		"postgres://u:hunter2@127.0.0.1:1/db?pool_max_conns=many",
	} {
		if _, err := Open(t.Context(), url); assert.Error(t, err, url) {
			assert.NotContains(t, err.Error(), "hun", url)
		}
	}
}
