package dialect

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// testTable was created in format 2, and changed in formats 3 and 4.
var testTable = TableDefinition{
	Name: "new_table", AddedIn: 2, RenamedIn: 4, FormerName: "old_table", PrimaryKey: []string{"id"},
	Columns: []ColumnDefinition{
		{Name: "id", Kind: Integer, NotNull: true},
		{Name: "added", Kind: Integer, AddedIn: 3},
		{Name: "new_column", Kind: Characters, RenamedIn: 4, FormerName: "old_column", WidenedIn: 4},
	},
	Indexes: []IndexDefinition{{
		Name: "new_index", AddedIn: 3, RenamedIn: 4, FormerName: "old_index",
		Columns: []string{"new_column"}, SparseColumn: "new_column",
	}},
}

var testSyntax = Syntax{
	FormatType: func(ColumnDefinition) string { return "T" },
	FormatIndexKey: func(_ TableDefinition, index IndexDefinition) string {
		return FormatColumnList(index.Columns) + index.BuildWhereClause()
	},
	AddColumnFormat:   "ALTER TABLE %s ADD %s",
	WidenColumnFormat: "ALTER TABLE %s MODIFY %s %s",
	SetVersionFormat:  "SET VERSION %d",
}

func TestMigrationUsesTheNamesOfItsVersion(t *testing.T) {
	schema := Schema{Layout: Layout{Tables: []TableDefinition{testTable}}, Syntax: testSyntax}
	for version, expected := range map[int][]string{
		2: {"CREATE TABLE old_table (\n  id T PRIMARY KEY,\n  old_column T\n)"},
		3: {
			"ALTER TABLE old_table ADD added T",
			"CREATE INDEX old_index ON old_table (old_column) WHERE old_column IS NOT NULL",
		},
		4: {
			"ALTER TABLE old_table RENAME TO new_table",
			"ALTER TABLE new_table RENAME COLUMN old_column TO new_column",
			"ALTER TABLE new_table MODIFY new_column T",
			"DROP INDEX old_index",
			"CREATE INDEX new_index ON new_table (new_column) WHERE new_column IS NOT NULL",
		},
		5: {},
	} {
		actual := SplitScript(joinSections(schema.buildMigrationSections(version)))
		assert.Contains(t, actual[0], "UPDATE rondo_group SET schema_version", "version %d", version)
		assert.Equal(t, append(expected, fmt.Sprint("SET VERSION ", version)), actual[1:], "version %d", version)
	}
}

func TestCreateTableOrdersColumnsLikeMigrations(t *testing.T) {
	actual := testSyntax.buildCreateStatements(testTable.rewindTo(4))[0]
	assert.Equal(t, "CREATE TABLE new_table (\n  id T PRIMARY KEY,\n  new_column T,\n  added T\n)", actual)
}
