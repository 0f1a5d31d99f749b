package sqlite

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/ledgertest/format1"
)

// createFormat1 creates the format 1 fixture in a new file at path, and returns the open connection.
func createFormat1(t *testing.T, path string) *sqlite3.Conn {
	conn := must.For(t).Get(sqlite3.Open(path))
	fixture := strings.Join(format1.ListStatements(Schema, "X'%x'"), ";\n")
	require.NoError(t, conn.Exec("PRAGMA journal_mode = WAL; BEGIN;"+fixture+"; PRAGMA user_version = 1; COMMIT"))
	return conn
}

func TestFormat1OpensAfterMigrationIsKilled(t *testing.T) {
	originalDirectory, crashedDirectory := t.TempDir(), t.TempDir()
	conn := createFormat1(t, filepath.Join(originalDirectory, "ledger.db"))
	defer func() { assert.NoError(t, conn.Close()) }()

	// A copy of the files, with half of the migration written to the WAL, is the state after a kill.
	statements := must.For(t).Get(Schema.ListStatements(1))
	require.NoError(t, conn.Exec("BEGIN;"+strings.Join(statements[:len(statements)/2], ";\n")))
	require.NoError(t, conn.CacheFlush())
	require.NoError(t, os.CopyFS(crashedDirectory, os.DirFS(originalDirectory)))

	db := must.For(t).Get(Open(filepath.Join(crashedDirectory, "ledger.db")))
	closeOnCleanup(t, db)
	require.NoError(t, format1.Check(t.Context(), db))
}

func TestDataMigrationLooksUpTasksByID(t *testing.T) {
	db, _ := openTestDatabase(t)
	for _, statement := range dialect.SplitScript(Schema.Layout.DataMigrations[2]) {
		explain := dialect.Select{SQL: "EXPLAIN QUERY PLAN " + statement}
		require.NoError(t, db.writer.Query(explain, func(row dialect.Row) bool {
			assert.NotRegexp(t, `SCAN (t|p|rondo_task)\b|AUTOMATIC`, row.Text(3), statement)
			return true
		}))
	}
}

// describeSchemaQuery returns one line for each table, column and index column, and the DDL that those do not reflect:
// that of indexes, views and check constraints.
const describeSchemaQuery = `
WITH tables AS (SELECT * FROM pragma_table_list WHERE name LIKE 'rondo%')
SELECT concat_ws(' ', name, type, 'without rowid', wr) FROM tables
UNION ALL SELECT concat_ws(' ', t.name, c.cid, c.name, c.type, c."notnull", c.dflt_value, c.pk)
  FROM tables t, pragma_table_xinfo(t.name) c
UNION ALL SELECT concat_ws(' ', t.name, i.name, i."unique", i.origin, i.partial, c.seqno, c.name, c.coll)
  FROM tables t, pragma_index_list(t.name) i, pragma_index_xinfo(i.name) c
UNION ALL SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL AND (type <> 'table' OR sql LIKE '%CHECK (%')
UNION ALL SELECT concat_ws(' ', 'version', user_version) FROM pragma_user_version`

func describeSchema(t *testing.T, db *Database) (lines []string) {
	for _, line := range queryStrings(t, db, describeSchemaQuery) {
		lines = append(lines, dialect.SplitScript(line)...) // removes comments
	}
	slices.Sort(lines)
	return lines
}

func TestMigratedSchemaEqualsFreshSchema(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	require.NoError(t, createFormat1(t, path).Close())
	migrated := must.For(t).Get(Open(path))
	closeOnCleanup(t, migrated)
	fresh, _ := openTestDatabase(t)

	expected := describeSchema(t, migrated)
	require.Contains(t, expected, "rondo_queue_range table without rowid 1")
	assert.Equal(t, expected, describeSchema(t, fresh))
}
