package postgres

import (
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/ledgertest/format1"
)

func buildFormat1Script() string {
	return strings.Join(format1.ListStatements(Schema, `'\x%x'`), ";\n")
}

func createFormat1(t *testing.T, conn *pgx.Conn) { execScript(t, conn, buildFormat1Script()) }

func TestFormat1OpensAfterMigrationIsKilledAndOldNodesAreFenced(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	oldNode := connectDatabase(t, url)
	createFormat1(t, oldNode)
	// A node of format 1 runs these statements to poll the cluster and to fence its commits.
	const poll = "SELECT t.name, t.beat, t.phase FROM rondo_node t ORDER BY t.name"
	const fence = "UPDATE rondo_group SET last_task = last_task WHERE group_no = 0 AND schema_version = 1"
	must.For(t).Get(oldNode.Prepare(t.Context(), poll, poll))

	statements := must.For(t).Get(Schema.ListStatements(1))
	killedConn := connectDatabase(t, url)
	execScript(t, killedConn, "BEGIN;\n"+strings.Join(statements[:len(statements)/2], ";\n"))
	require.NoError(t, killedConn.PgConn().Conn().Close())

	require.NoError(t, format1.Check(t.Context(), openTestDatabase(t, url)))

	_, err := oldNode.Exec(t.Context(), poll)
	assert.ErrorContains(t, err, "upgraded to format 2")
	assert.Zero(t, must.For(t).Get(oldNode.Exec(t.Context(), fence)).RowsAffected(), "rows that the fence matched")
}

func TestUnprivilegedNodeOpensAfterDBARunsMigration(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	dba, unprivilegedURL := connectDatabase(t, url), strings.Replace(url, "postgres@", "node@", 1)
	createFormat1(t, dba)
	execScript(t, dba, "CREATE USER node; REVOKE CREATE ON SCHEMA public FROM PUBLIC; "+grantToNode)
	_, err := Open(t.Context(), unprivilegedURL)
	require.ErrorContains(t, err, "rondo ledger ddl")

	// By default psql commits each statement separately.
	for _, statement := range must.For(t).Get(Schema.ListStatements(1)) {
		execScript(t, dba, statement)
	}
	// Renamed tables keep their privileges.
	manual := string(must.For(t).Get(os.ReadFile("../../docs/upgrading.md")))
	for _, table := range ledger.DescribeLayout().Tables {
		if table.AddedIn == 2 {
			require.Contains(t, manual, "`"+table.Name+"`", "the manual must list each table that needs a grant")
			execScript(t, dba, "GRANT SELECT, INSERT, UPDATE, DELETE ON "+table.Name+" TO node")
		}
	}
	require.NoError(t, format1.Check(t.Context(), openTestDatabase(t, unprivilegedURL)))
}

// describeSchemaQuery returns one line for each relation, column, index, constraint and view. It omits the function
// beat, which exists only to stop the running nodes of a migrated ledger.
const describeSchemaQuery = `
WITH relations AS (SELECT * FROM pg_class WHERE relname LIKE 'rondo%')
SELECT concat_ws(' ', relname, relkind, reloptions) FROM relations
UNION ALL SELECT concat_ws(' ', table_name, ordinal_position, column_name, data_type, collation_name, is_nullable,
  column_default, identity_generation) FROM information_schema.columns WHERE table_name LIKE 'rondo%'
UNION ALL SELECT indexdef FROM pg_indexes WHERE tablename LIKE 'rondo%'
UNION ALL SELECT concat_ws(' ', r.relname, c.conname, pg_get_constraintdef(c.oid))
  FROM relations r JOIN pg_constraint c ON c.conrelid = r.oid WHERE c.contype <> 'n'
UNION ALL SELECT definition FROM pg_views WHERE viewname LIKE 'rondo%'
UNION ALL SELECT 'version ' || MAX(version) FROM rondo_schema
ORDER BY 1`

func TestMigratedSchemaEqualsFreshSchema(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	conn := connectDatabase(t, url)
	describeSchema := func() []string {
		require.NoError(t, must.For(t).Get(Open(t.Context(), url)).Close())
		return queryStrings(t, conn, describeSchemaQuery)
	}
	createFormat1(t, conn)
	expected := describeSchema()
	require.Contains(t, expected, "rondo_task r {fillfactor=50,autovacuum_vacuum_scale_factor=0.02}")

	execScript(t, conn, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
	assert.Equal(t, expected, describeSchema())
}
