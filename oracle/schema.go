package oracle

import (
	_ "embed"
	"fmt"

	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

//go:embed schema.sql
var format1Script string

//go:embed inbox.sql
var inboxScript string

//go:embed inbox_options.sql
var inboxOptionsScript string

// Schema generates the ledger's DDL for Oracle. Oracle commits each DDL statement separately, so every statement
// must be safe to run again: see isAlreadyApplied.
var Schema = &dialect.Schema{
	Layout: ledger.DescribeLayout(),
	Syntax: dialect.Syntax{
		FormatType:        formatType,
		FormatIndexKey:    formatIndexKey,
		ExtraColumns:      virtualColumns,
		AddColumnFormat:   "ALTER TABLE %s ADD (%s)",
		WidenColumnFormat: "ALTER TABLE %s MODIFY (%s %s)",
		RenameIndexFormat: "ALTER INDEX %s RENAME TO %s",
		// This ends every script. Oracle commits DDL implicitly, but a DBA's client may not commit the INSERT.
		SetVersionFormat: "INSERT INTO rondo_schema (version) VALUES (%d);\nCOMMIT",
	},
	Format1Script:      format1Script,
	CreatePrologue:     createPrologue,
	CreateEpilogue:     inboxScript + inboxOptionsScript + "\nCREATE TABLE rondo_schema (version NUMBER(19) PRIMARY KEY);",
	MigrationPrologue:  migrationPrologue,
	MigrationEpilogues: map[int]string{2: replaceExpiryIndex + "\nDROP INDEX rondo_inbox_due;\n" + inboxOptionsScript},
}

const createPrologue = `
-- Rondo's ledger, for Oracle 19c or later, with the character set AL32UTF8.
-- The owner needs CREATE TABLE, CREATE VIEW, CREATE SEQUENCE and a quota on its default tablespace.
-- A node that does not own these tables needs SELECT, INSERT, UPDATE and DELETE on them, and SELECT on the view.
-- An application needs INSERT on rondo_inbox and, unless it is the owner, a synonym with that name.
-- Times are microseconds since 1970, durations nanoseconds.`

const migrationPrologue = `
-- A node that does not own the tables needs its privileges on the new ones too.
-- After an interruption run the script again, and ignore ORA-00001, ORA-00955, ORA-00957, ORA-01408 and ORA-01430,
-- as well as ORA-00942 and ORA-01418 from a RENAME TO or a DROP INDEX.
-- Renaming and widening rewrite no rows.`

func formatType(column dialect.ColumnDefinition) string {
	switch column.Kind {
	case dialect.Integer:
		return "NUMBER(19)"
	case dialect.Characters:
		return fmt.Sprintf("VARCHAR2(%d BYTE)", column.MaxBytes)
	default:
		return "BLOB"
	}
}
