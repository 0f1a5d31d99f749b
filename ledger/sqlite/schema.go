package sqlite

import (
	_ "embed"

	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

//go:embed schema.sql
var format1Script string

//go:embed inbox.sql
var inboxScript string

//go:embed inbox_options.sql
var inboxOptionsScript string

// Schema generates the ledger's DDL for SQLite.
var Schema = &dialect.Schema{
	Layout: ledger.DescribeLayout(),
	Syntax: dialect.Syntax{
		FormatType:         func(column dialect.ColumnDefinition) string { return typeNames[column.Kind] },
		FormatTableOptions: formatTableOptions,
		FormatIndexKey:     formatIndexKey,
		// padding reserves space for the columns of the first attempt, and every update sets it to NULL (see
		// extraAssignments). Without it the row would grow and split its page.
		ExtraColumns:     map[string]string{"rondo_task.payload": "padding BLOB DEFAULT (zeroblob(56))"},
		AddColumnFormat:  "ALTER TABLE %s ADD COLUMN %s",
		SetVersionFormat: "PRAGMA user_version = %d",
	},
	Format1Script:      format1Script,
	CreatePrologue:     "-- Times are microseconds since 1970, durations nanoseconds. Empty text and bytes are NULL.",
	CreateEpilogue:     inboxScript + inboxOptionsScript,
	MigrationEpilogues: map[int]string{2: migration2 + inboxOptionsScript},
}

const migration2 = `
ALTER TABLE rondo_task RENAME COLUMN spare TO padding;
DROP VIEW rondo_inbox_rows;
DROP INDEX rondo_inbox_due;
`

var typeNames = map[dialect.Kind]string{dialect.Integer: "INTEGER", dialect.Characters: "TEXT", dialect.Bytes: "BLOB"}

// formatTableOptions stores small rows in the B-tree of their primary key. An integer key is the rowid already.
func formatTableOptions(table dialect.TableDefinition) string {
	if table.HasIntegerKey() || table.HasLargeRows {
		return ""
	}
	return " WITHOUT ROWID"
}

// formatIndexKey omits a trailing integer primary key, because every index entry ends with the rowid.
func formatIndexKey(table dialect.TableDefinition, index dialect.IndexDefinition) string {
	columns := index.Columns
	if last := len(columns) - 1; table.HasIntegerKey() && columns[last] == table.PrimaryKey[0] {
		columns = columns[:last]
	}
	return dialect.FormatColumnList(columns) + index.BuildWhereClause()
}
