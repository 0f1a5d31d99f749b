package dialect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// SchemaVersion is the format version that this program reads and writes.
const SchemaVersion = 2

// Layout is the database-independent description of a ledger.
type Layout struct {
	Tables []TableDefinition
	// DataMigrations maps a format version to the script that converts existing rows to it. The script runs after the
	// DDL of that version, must be valid in every dialect, and must be safe to run again after an interruption.
	DataMigrations map[int]string
}

// Schema generates the SQL that creates or migrates a ledger in one database.
type Schema struct {
	Layout Layout
	Syntax Syntax

	// Format1Script is the released script of format 1. It must not change.
	Format1Script string
	// CreatePrologue and CreateEpilogue are SQL that precedes and follows the tables of Layout in an empty database.
	CreatePrologue, CreateEpilogue string
	// MigrationPrologue is SQL that precedes each migration.
	MigrationPrologue string
	// MigrationEpilogues maps a format version to SQL that only this database needs, and that follows the DDL of the
	// migration to that version.
	MigrationEpilogues map[int]string
}

// BuildScript returns the SQL that changes a database from format fromVersion to [SchemaVersion].
// If fromVersion is 0, the script creates the current format directly in an empty database.
func (s *Schema) BuildScript(fromVersion int) string {
	if fromVersion == 0 {
		return joinSections(s.buildCreateSections())
	}
	var sections []string
	for version := fromVersion + 1; version <= SchemaVersion; version++ {
		sections = append(sections, s.buildMigrationSections(version)...)
	}
	return joinSections(sections)
}

// ListStatements returns the statements of [Schema.BuildScript], or an error if fromVersion is above [SchemaVersion].
func (s *Schema) ListStatements(fromVersion int) ([]string, error) {
	if fromVersion > SchemaVersion {
		return nil, fmt.Errorf("the ledger has format %d, and this program supports formats up to %d: upgrade Rondo",
			fromVersion, SchemaVersion)
	}
	return SplitScript(s.BuildScript(fromVersion)), nil
}

var createPattern = regexp.MustCompile(`CREATE (?:OR REPLACE )?(TABLE|VIEW) (\w+)`)

// ListDropStatements returns the statements that drop the tables and views that BuildScript(0) creates.
func (s *Schema) ListDropStatements() (statements []string) {
	for _, match := range slices.Backward(createPattern.FindAllStringSubmatch(s.BuildScript(0), -1)) {
		statements = append(statements, "DROP "+match[1]+" "+match[2])
	}
	return statements
}

func (s *Schema) buildCreateSections() []string {
	sections := []string{s.CreatePrologue}
	for _, table := range s.Layout.Tables {
		sections = append(sections, joinStatements(s.Syntax.buildCreateStatements(table.rewindTo(SchemaVersion))...))
	}
	return append(sections, s.CreateEpilogue, s.buildSetVersion(SchemaVersion))
}

// fenceFormat starts every migration. Each commit matches rondo_group.schema_version, so that the statement fences the
// nodes of the previous format.
const fenceFormat = `-- Format %[1]d. Once this statement is committed, no node of format %[2]d can commit.
UPDATE rondo_group SET schema_version = %[1]d WHERE schema_version = %[2]d;`

// buildMigrationSections returns the migration from version-1 to version. The version is stored last, so that an
// interrupted migration is repeated.
func (s *Schema) buildMigrationSections(version int) []string {
	sections := []string{s.MigrationPrologue, fmt.Sprintf(fenceFormat, version, version-1)}
	for _, table := range s.Layout.Tables {
		if table.AddedIn <= version {
			statements := s.Syntax.buildMigrationStatements(table.rewindTo(version), version)
			sections = append(sections, joinStatements(statements...))
		}
	}
	return append(sections, s.MigrationEpilogues[version], s.Layout.DataMigrations[version], s.buildSetVersion(version))
}

func (s *Schema) buildSetVersion(version int) string {
	return joinStatements(fmt.Sprintf(s.Syntax.SetVersionFormat, version))
}

func joinStatements(statements ...string) string {
	if len(statements) == 0 {
		return ""
	}
	return strings.Join(statements, ";\n") + ";"
}

// joinSections returns the sections that are not empty, each followed by a blank line.
func joinSections(sections []string) string {
	var script strings.Builder
	for _, section := range sections {
		if section = strings.TrimSpace(section); section != "" {
			script.WriteString(section + "\n\n")
		}
	}
	return script.String()
}
