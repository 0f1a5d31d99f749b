package oracle

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/ledgertest"
)

// newH2Database returns a database on the connections of pool. It does not migrate the schema.
func newH2Database(pool *sql.DB, prefix dialect.Prefix) *Database {
	limits := defaultLimits
	limits.callTimeout = time.Minute // on a busy machine, H2 can exceed the default
	return &Database{sessions: newSessionPool(pool, limits), prefix: prefix}
}

// openPool opens the ledger on the connections of pool.
func openPool(ctx context.Context, pool *sql.DB, prefix dialect.Prefix) (*Database, error) {
	db := newH2Database(pool, prefix)
	return db, db.migrateOrClose(ctx)
}

func runConformanceSuite(t *testing.T, open ledgertest.Open) {
	for name, err := range ledgertest.Run(t.Context(), open) {
		assert.NoError(t, err, name)
	}
}

func TestConformanceOnH2(t *testing.T) {
	t.Parallel()
	server := startH2(t)
	runConformanceSuite(t, func(ctx context.Context) (dialect.Database, error) {
		return openPool(ctx, server.newPool(), dialect.NewScratchPrefix())
	})
}

func TestLedgerCheckOnOracle(t *testing.T) {
	url := os.Getenv("RONDO_TEST_ORACLE")
	if url == "" {
		t.Skip("RONDO_TEST_ORACLE is not set; see oracle/compose.yaml")
	}
	for result := range ledgertest.CheckDatabase(t.Context(), ledgertest.Target{
		OpenScratch: func(ctx context.Context) (dialect.Database, error) { return OpenScratch(ctx, url) },
		Connect:     func(ctx context.Context) (dialect.Database, error) { return Connect(ctx, url) },
	}) {
		t.Log(result.Check, result.Duration, result.Settings)
		if !errors.As(result.Err, new(ledgertest.SkipReason)) {
			assert.NoError(t, result.Err, result.Check)
		}
	}
}

func TestOpenErrorHasRemedyAndOmitsPassword(t *testing.T) {
	for _, url := range []string{"oracle://u:hunter2@127.0.0.1:1/s", "oracle://u:hunter2%zz@127.0.0.1:1/s"} {
		if _, err := Open(t.Context(), url); assert.Error(t, err, url) {
			assert.NotContains(t, err.Error(), "hunter", url)
			assert.Regexp(t, `Instant Client|ORA-|write oracle://`, err.Error(), url)
		}
	}
}

func TestScriptsEndWithCommit(t *testing.T) {
	for fromVersion := range dialect.SchemaVersion {
		assert.Regexp(t, `\nCOMMIT;\s*$`, Schema.BuildScript(fromVersion), "from format %d", fromVersion)
	}
}
