package postgres

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

//go:embed schema.sql
var format1Script string

//go:embed inbox.sql
var inboxScript string

//go:embed inbox_options.sql
var inboxOptionsScript string

// Schema generates the ledger's DDL for PostgreSQL.
var Schema = &dialect.Schema{
	Layout: ledger.DescribeLayout(),
	Syntax: dialect.Syntax{
		FormatType:         formatType,
		FormatTableOptions: formatTableOptions,
		FormatIndexKey: func(_ dialect.TableDefinition, index dialect.IndexDefinition) string {
			return dialect.FormatColumnList(index.Columns) + index.BuildWhereClause()
		},
		AddColumnFormat:   "ALTER TABLE %s ADD COLUMN %s",
		RenameIndexFormat: "ALTER INDEX %s RENAME TO %s",
		PrimaryKeySuffix:  "_pkey",
		SetVersionFormat:  "INSERT INTO rondo_schema (version) VALUES (%d)",
	},
	Format1Script:      format1Script,
	CreatePrologue:     createPrologue,
	CreateEpilogue:     inboxScript + inboxOptionsScript + "\nCREATE TABLE rondo_schema (version integer PRIMARY KEY);",
	MigrationPrologue:  migrationPrologue,
	MigrationEpilogues: map[int]string{2: buildVacuumMigration() + stopFormat1Nodes + dropInboxIndex + inboxOptionsScript},
}

const createPrologue = `
-- Rondo's ledger, for PostgreSQL 13 or later.
-- A node that does not own these tables needs SELECT, INSERT, UPDATE and DELETE on them.
-- An application needs INSERT on rondo_inbox.
-- Times are microseconds since 1970, durations nanoseconds. Empty text and bytes are NULL.`

// migrationPrologue wraps LOCK TABLE in a DO block, which is also valid outside a transaction.
const migrationPrologue = `
-- Run this script in one transaction. A node that does not own the tables needs its privileges on the new ones too.
-- Every commit starts by updating rondo_group, so this lock waits for the commits in progress.
DO $$ BEGIN LOCK TABLE rondo_group; END $$;`

// dropInboxIndex drops the index of format 1, which inbox_options.sql replaces.
const dropInboxIndex = "\n\nDROP INDEX rondo_inbox_due;\n"

const stopFormat1Nodes = `
-- A node of format 1 polls t.beat, which now resolves to this function. The node logs the error and stops its groups.
CREATE FUNCTION beat(rondo_node) RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RAISE EXCEPTION
  'the ledger has been upgraded to format 2, and this node supports format 1: stop it, and start the new version'
; END $$;`

var typeNames = map[dialect.Kind]string{dialect.Integer: "bigint", dialect.Characters: "text", dialect.Bytes: "bytea"}

// formatType makes text sort by bytes, as it does in the other dialects.
func formatType(column dialect.ColumnDefinition) string {
	if column.Kind == dialect.Characters {
		return typeNames[column.Kind] + ` COLLATE "C"`
	}
	return typeNames[column.Kind]
}

// vacuumOption applies to every table of the layout. Retention deletes nearly every row, and by default a table
// is vacuumed only when its dead rows amount to 20% of its live rows. docs/postgresql.md has the measurements.
const vacuumOption = "autovacuum_vacuum_scale_factor = 0.02"

// formatTableOptions also leaves half of each page of rondo_task free, so that the one update of a typical task is a
// heap-only tuple update, which writes no index.
func formatTableOptions(table dialect.TableDefinition) string {
	if table.Name == "rondo_task" {
		return " WITH (fillfactor = 50, " + vacuumOption + ")"
	}
	return " WITH (" + vacuumOption + ")"
}

// buildVacuumMigration returns the script that sets vacuumOption on the tables of format 1.
func buildVacuumMigration() string {
	var script strings.Builder
	for _, table := range ledger.DescribeLayout().Tables {
		if table.AddedIn <= 1 {
			fmt.Fprintf(&script, "ALTER TABLE %s SET (%s);\n", table.Name, vacuumOption)
		}
	}
	return script.String()
}
