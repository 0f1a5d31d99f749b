package dialect

import (
	"context"
	"strings"
)

// Inspector is a database server that `rondo ledger check` can examine.
type Inspector interface {
	Database
	// DescribeServer returns the versions and settings that help to diagnose a failure. The value of a setting that
	// cannot be read is the error.
	DescribeServer(ctx context.Context) []Setting
	// InspectLedger examines the user's access to the ledger's tables. It changes nothing, and reads no row of a user.
	InspectLedger(ctx context.Context) (LedgerAccess, error)
	// ListSchemaGrants returns the statements that give the user the privileges that it lacks to create a ledger.
	ListSchemaGrants(ctx context.Context) ([]string, error)

	// UpdateStatistics makes the query planner aware of the rows that the tables contain now.
	UpdateStatistics(ctx context.Context) error
	// ExplainQuery and ExplainWrite return the plan of a statement without executing it.
	ExplainQuery(ctx context.Context, query Select) (Plan, error)
	ExplainWrite(ctx context.Context, write *Write) (Plan, error)
}

// Setting is a version or a configuration parameter.
type Setting struct{ Name, Value string }

// LedgerAccess is the result of [Inspector.InspectLedger].
type LedgerAccess struct {
	// Exists is false if the database has no ledger.
	Exists bool
	// Format is the stored format version, or 0 if it cannot be read.
	Format int
	// MissingTables and Grants refer to the tables of [SchemaVersion]. Grants are the statements that give the user the
	// privileges that it lacks.
	MissingTables, Grants []string
}

// Plan is the execution plan of Statement.
type Plan struct {
	Statement, Text string
	// Problems lists the steps of Text that read a whole table or index, or that sort for an ORDER BY.
	Problems []string
}

// TablePrivileges lists the privileges that a node needs on a table or view.
type TablePrivileges struct {
	Table      string
	Privileges []string
}

// ListRequiredPrivileges returns the privileges that a node needs if it does not have to create or migrate the schema.
func (s *Schema) ListRequiredPrivileges() (required []TablePrivileges) {
	for _, match := range createPattern.FindAllStringSubmatch(s.BuildScript(0), -1) {
		kind, name, privileges := match[1], match[2], "SELECT INSERT UPDATE DELETE"
		if kind == "VIEW" || name == "rondo_schema" {
			privileges = "SELECT"
		} else if name == "rondo_inbox" {
			privileges = "SELECT UPDATE DELETE" // applications insert the rows
		}
		required = append(required, TablePrivileges{name, strings.Fields(privileges)})
	}
	return required
}

// ScanRows calls visit for each row of query, which has no placeholders.
func ScanRows(ctx context.Context, db Database, query string, visit func(Row)) error {
	return db.Load(ctx, func(q Querier) error {
		return q.Query(Select{SQL: query}, func(row Row) bool {
			visit(row)
			return true
		})
	})
}
