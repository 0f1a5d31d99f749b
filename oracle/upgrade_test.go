package oracle

import (
	"database/sql"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/ledgertest/format1"
)

func startH2Pool(t *testing.T) *sql.DB {
	pool := startH2(t).newPool()
	t.Cleanup(func() { _ = pool.Close() }) // a failed openPool has closed it already
	return pool
}

// resetDatabase drops all objects, and then runs statements.
func resetDatabase(t *testing.T, pool *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range append([]string{"DROP ALL OBJECTS"}, statements...) {
		must.For(t).Get(pool.ExecContext(t.Context(), statement))
	}
}

// querySortedLines returns the first column of all rows of queries.
func querySortedLines(t *testing.T, db *Database, queries ...string) (lines []string) {
	for _, query := range queries {
		require.NoError(t, dialect.ScanRows(t.Context(), db, query, func(row dialect.Row) { lines = append(lines, row.Text(0)) }))
	}
	slices.Sort(lines)
	return lines
}

// dumpDatabaseQuery returns one line for each schema object and each row.
const dumpDatabaseQuery = "SCRIPT SIMPLE"

// Oracle commits each DDL statement separately, so an interruption can leave any prefix of a migration applied. The
// next start repeats that prefix. If the repetition changes neither the schema nor a row, the remaining statements have
// the same effect as without the interruption. One database therefore covers every prefix.
func TestFormat1OpensAfterMigrationIsInterruptedAtAnyStep(t *testing.T) {
	t.Parallel()
	pool, ctx := startH2Pool(t), t.Context()
	resetDatabase(t, pool, format1.ListStatements(Schema, "HEXTORAW('%x')")...)
	db := newH2Database(pool, "")
	statements := must.For(t).Get(Schema.ListStatements(1))
	setVersionIndex := slices.IndexFunc(statements, func(s string) bool { return strings.Contains(s, "INTO rondo_schema") })
	require.Equal(t, []string{"COMMIT"}, statements[setVersionIndex+1:], "the version must be stored last")

	for index, statement := range statements[:setVersionIndex] {
		must.For(t).Get(pool.ExecContext(ctx, statement))
		require.Equal(t, 1, must.For(t).Get(db.readVersion(ctx)), "interrupted after %s", statement)
		expected := querySortedLines(t, db, dumpDatabaseQuery)
		require.NoError(t, db.applyStatements(ctx, statements[:index+1]), "interrupted after %s", statement)
		require.Equal(t, expected, querySortedLines(t, db, dumpDatabaseQuery), "interrupted after %s", statement)
	}
	require.NoError(t, db.migrateSchema(ctx))
	require.Equal(t, dialect.SchemaVersion, must.For(t).Get(db.readVersion(ctx)))
	require.NoError(t, format1.Check(ctx, db))
}

// describeSchemaQueries return one line for each column, index column and view. H2 generates the names of the indexes
// of constraints, so only their type is compared.
var describeSchemaQueries = []string{
	`SELECT CONCAT_WS(' ', TABLE_NAME, ORDINAL_POSITION, COLUMN_NAME, DATA_TYPE, CHARACTER_MAXIMUM_LENGTH,
		NUMERIC_PRECISION, IS_NULLABLE, COLUMN_DEFAULT, GENERATION_EXPRESSION, IDENTITY_GENERATION)
	FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_SCHEMA = 'PUBLIC'`,
	`SELECT CONCAT_WS(' ', i.TABLE_NAME, CASE WHEN NOT i.IS_GENERATED THEN i.INDEX_NAME END, i.INDEX_TYPE_NAME,
		c.ORDINAL_POSITION, c.COLUMN_NAME)
	FROM INFORMATION_SCHEMA.INDEXES i JOIN INFORMATION_SCHEMA.INDEX_COLUMNS c ON c.INDEX_NAME = i.INDEX_NAME`,
	`SELECT VIEW_DEFINITION FROM INFORMATION_SCHEMA.VIEWS WHERE TABLE_SCHEMA = 'PUBLIC'`,
	`SELECT MAX(version) FROM rondo_schema`,
}

// openAndDescribeSchema opens the ledger in a database that contains only the result of statements, and returns the
// description of its schema.
func openAndDescribeSchema(t *testing.T, pool *sql.DB, statements ...string) []string {
	resetDatabase(t, pool, statements...)
	return querySortedLines(t, must.For(t).Get(openPool(t.Context(), pool, "")), describeSchemaQueries...)
}

func TestMigratedSchemaEqualsFreshSchema(t *testing.T) {
	t.Parallel()
	pool := startH2Pool(t)
	expected := openAndDescribeSchema(t, pool)
	require.Contains(t, expected, "RONDO_TASK RONDO_TASK_KEY UNIQUE INDEX 1 LIVE_KEY")

	format1Statements, createStatements := dialect.SplitScript(format1Script), must.For(t).Get(Schema.ListStatements(0))
	for name, statements := range map[string][]string{
		"format 1":                         format1Statements,
		"interrupted creation of format 1": format1Statements[:len(format1Statements)/2],
		"interrupted creation":             createStatements[:len(createStatements)/2],
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, expected, openAndDescribeSchema(t, pool, statements...)) })
	}
}

func TestOpenRejectsNewerFormat(t *testing.T) {
	t.Parallel()
	pool := startH2Pool(t)
	resetDatabase(t, pool, append(must.For(t).Get(Schema.ListStatements(0)),
		"INSERT INTO rondo_schema (version) VALUES (99)")...)
	_, err := openPool(t.Context(), pool, "")
	require.ErrorContains(t, err, "upgrade Rondo")
}
