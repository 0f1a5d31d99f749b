package postgres

import (
	"context"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/pgserver"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/ledgertest"
)

// waitTimeout is the deadline for conditions that take a few seconds at most on an idle machine.
const waitTimeout = 45 * time.Second

func newWaitContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	t.Cleanup(cancel)
	return ctx
}

// waitForSuccess repeats call until it returns nil.
func waitForSuccess(t *testing.T, description string, call func(context.Context) error) {
	t.Helper()
	for ctx := newWaitContext(t); ; time.Sleep(20 * time.Millisecond) {
		err := call(ctx)
		if err == nil {
			return
		}
		require.NoError(t, ctx.Err(), "%s: %v", description, err)
	}
}

// waitForRow waits until query returns a row.
func waitForRow(t *testing.T, conn *pgx.Conn, query string) {
	t.Helper()
	waitForSuccess(t, query, func(ctx context.Context) error { return conn.QueryRow(ctx, query).Scan(nil) })
}

func formatURL(user, address string) string {
	return "postgres://" + user + "@" + address + "/postgres?sslmode=disable"
}

// route starts what lies between a node and the server at serverAddress, and returns the address to connect to.
type route func(t *testing.T, serverAddress string) string

func routeDirectly(_ *testing.T, serverAddress string) string { return serverAddress }

// newPgBouncerRoute returns a route through PgBouncer with the given settings.
func newPgBouncerRoute(settings ...string) route {
	return func(t *testing.T, serverAddress string) string {
		return must.For(t).Get(url.Parse(testenv.StartPgBouncer(t, serverAddress, settings...).URL)).Host
	}
}

// runOnEachRoute runs test for direct connections, and for PgBouncer in transaction mode. The two mostly wait, so they
// run at the same time regardless of the limit on parallel tests.
func runOnEachRoute(t *testing.T, test func(*testing.T, route)) {
	var subtests sync.WaitGroup
	for name, route := range map[string]route{"direct": routeDirectly, "PgBouncer": newPgBouncerRoute("pool_mode=transaction")} {
		subtests.Go(func() { t.Run(name, func(t *testing.T) { test(t, route) }) })
	}
	subtests.Wait()
}

// createCounters creates a table with the counters 1 to 100. An update sleeps for as many seconds as sleep_seconds says.
const createCounters = `
CREATE TABLE counter (id bigint PRIMARY KEY, value bigint DEFAULT 0, note text, sleep_seconds float DEFAULT 0);
INSERT INTO counter (id) SELECT generate_series(1, 100);
GRANT ALL ON counter TO PUBLIC;
CREATE FUNCTION sleep_in_update() RETURNS trigger LANGUAGE plpgsql AS
  'BEGIN PERFORM pg_sleep(OLD.sleep_seconds); RETURN NEW; END';
CREATE TRIGGER sleep_in_update BEFORE UPDATE OF value ON counter FOR EACH ROW EXECUTE FUNCTION sleep_in_update();`

// startCounterServer starts a server with the table of createCounters, and connects to it as the superuser.
func startCounterServer(t *testing.T) (*pgserver.Server, *pgx.Conn) {
	server := testenv.StartPostgres(t, "fsync=off")
	dba := connectDatabase(t, server.URL)
	execScript(t, dba, createCounters)
	return server, dba
}

// openWithoutSchema returns a database that has not created the ledger's tables, and closes it when the test ends.
func openWithoutSchema(t *testing.T, url string) *Database {
	db := must.For(t).Get(newDatabase(url, ""))
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func buildCounterUpdate(id int, column string, value dialect.Value) dialect.Write {
	return dialect.Write{
		Operation: dialect.Update, Table: "counter", RowCount: 1, MustMatch: true,
		Keys:    []dialect.Column{{Name: "id", Values: []dialect.Value{dialect.Int(id)}}},
		Columns: []dialect.Column{{Name: column, Values: []dialect.Value{value}}},
	}
}

func setCounter(ctx context.Context, db *Database, id, value int) error {
	return db.Commit(ctx, []dialect.Write{buildCounterUpdate(id, "value", dialect.Int(value))})
}

// readMethod is [Database.Load] or [Database.View].
type readMethod func(context.Context, func(dialect.Querier) error) error

func readCounter(ctx context.Context, read readMethod, id int) (value int, err error) {
	query := dialect.Select{SQL: "SELECT value FROM counter WHERE id = ?", Args: []dialect.Value{dialect.Int(id)}}
	err = read(ctx, func(q dialect.Querier) error {
		return q.Query(query, func(row dialect.Row) bool {
			value = int(row.Int(0))
			return true
		})
	})
	return value, err
}

// runConformanceSuite runs the suite on scratch tables in the database at url.
func runConformanceSuite(t *testing.T, url string) {
	open := func(ctx context.Context) (dialect.Database, error) { return OpenScratch(ctx, url) }
	for name, err := range ledgertest.Run(t.Context(), open) {
		assert.NoError(t, err, name)
	}
}
