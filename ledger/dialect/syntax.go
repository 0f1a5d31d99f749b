package dialect

import (
	"fmt"
	"strings"
)

// Syntax is the part of the DDL that differs between databases: column types, statement forms and storage options.
// The fields named …Format are format strings for one statement without its semicolon.
type Syntax struct {
	// FormatType returns the SQL type of column.
	FormatType func(column ColumnDefinition) string
	// FormatTableOptions returns the text that follows the closing parenthesis of CREATE TABLE. It may be nil.
	FormatTableOptions func(table TableDefinition) string
	// FormatIndexKey returns the text that follows the table name in CREATE INDEX.
	FormatIndexKey func(table TableDefinition, index IndexDefinition) string
	// ExtraColumns maps "table.column" to the definition of a column that only this database has, and that is
	// declared directly after that column.
	ExtraColumns map[string]string

	// AddColumnFormat has two operands: the table name and the column definition.
	AddColumnFormat string
	// WidenColumnFormat has three operands: the table name, the column name and the new type.
	// It is empty if text columns have no declared length.
	WidenColumnFormat string
	// RenameIndexFormat has two operands: the former and the new name.
	// It is empty if an index cannot be renamed, in which case the index is dropped and created again.
	RenameIndexFormat string
	// PrimaryKeySuffix is set if the database names the index of a primary key by appending it to the table name.
	// That index is then renamed together with its table.
	PrimaryKeySuffix string
	// SetVersionFormat stores the format version of the database, which is its operand.
	SetVersionFormat string
}

// buildCreateStatements returns the statements that create table and its indexes.
func (s Syntax) buildCreateStatements(table TableDefinition) []string {
	var lines []string
	for _, column := range table.Columns {
		if table.HasIntegerKey() && column.Name == table.PrimaryKey[0] {
			lines = append(lines, column.Name+" "+s.FormatType(column)+" PRIMARY KEY")
		} else {
			lines = append(lines, s.formatColumn(column))
		}
		if extra, found := s.ExtraColumns[table.Name+"."+column.Name]; found {
			lines = append(lines, extra)
		}
	}
	if len(table.UniqueKey) > 0 {
		lines = append(lines, "UNIQUE "+FormatColumnList(table.UniqueKey))
	}
	if !table.HasIntegerKey() {
		lines = append(lines, "PRIMARY KEY "+FormatColumnList(table.PrimaryKey))
	}
	createTable := "CREATE TABLE " + table.Name + " (\n  " + strings.Join(lines, ",\n  ") + "\n)"
	if s.FormatTableOptions != nil {
		createTable += s.FormatTableOptions(table)
	}
	statements := []string{createTable}
	for _, index := range table.Indexes {
		statements = append(statements, s.buildCreateIndex(table, index))
	}
	return statements
}

// buildMigrationStatements returns the statements that change table from format version-1 to version.
// table must be defined as of version. Renames come first, so that all other statements use only the new names and
// can be repeated after an interruption.
func (s Syntax) buildMigrationStatements(table TableDefinition, version int) (statements []string) {
	if table.AddedIn == version {
		return s.buildCreateStatements(table)
	}
	add := func(format string, operands ...any) {
		statements = append(statements, fmt.Sprintf(format, operands...))
	}
	if table.RenamedIn == version {
		add("ALTER TABLE %s RENAME TO %s", table.FormerName, table.Name)
		if s.PrimaryKeySuffix != "" {
			add(s.RenameIndexFormat, table.FormerName+s.PrimaryKeySuffix, table.Name+s.PrimaryKeySuffix)
		}
	}
	for _, column := range table.Columns {
		if column.RenamedIn == version {
			add("ALTER TABLE %s RENAME COLUMN %s TO %s", table.Name, column.FormerName, column.Name)
		}
		if column.AddedIn == version {
			add(s.AddColumnFormat, table.Name, s.formatColumn(column))
			if extra, found := s.ExtraColumns[table.Name+"."+column.Name]; found {
				add(s.AddColumnFormat, table.Name, extra)
			}
		}
		if column.WidenedIn == version && s.WidenColumnFormat != "" {
			add(s.WidenColumnFormat, table.Name, column.Name, s.FormatType(column))
		}
	}
	for _, index := range table.Indexes {
		switch {
		case index.AddedIn == version:
			statements = append(statements, s.buildCreateIndex(table, index))
		case index.RenamedIn == version && s.RenameIndexFormat != "":
			add(s.RenameIndexFormat, index.FormerName, index.Name)
		case index.RenamedIn == version:
			statements = append(statements, "DROP INDEX "+index.FormerName, s.buildCreateIndex(table, index))
		}
	}
	return statements
}

func (s Syntax) formatColumn(column ColumnDefinition) string {
	if column.NotNull {
		return column.Name + " " + s.FormatType(column) + " NOT NULL"
	}
	return column.Name + " " + s.FormatType(column)
}

func (s Syntax) buildCreateIndex(table TableDefinition, index IndexDefinition) string {
	command := "CREATE INDEX "
	if index.IsUnique {
		command = "CREATE UNIQUE INDEX "
	}
	return command + index.Name + " ON " + table.Name + " " + s.FormatIndexKey(table, index)
}

// FormatColumnList returns names separated by commas and enclosed in parentheses.
func FormatColumnList(names []string) string { return "(" + strings.Join(names, ", ") + ")" }
