package oracle

import (
	"context"
	"database/sql"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/ledgertest"
)

// connectPool is like [Connect] for the connections of pool.
func connectPool(t *testing.T, pool *sql.DB) *Database {
	db := newH2Database(pool, "")
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// execOnH2 runs statements as H2's administrator. They are neither validated nor parsed.
func execOnH2(t *testing.T, server *h2Connector, statements ...string) {
	t.Helper()
	conn := must.For(t).Get(server.Connect(t.Context())).(*h2Conn)
	defer func() { _ = conn.Close() }()
	for _, statement := range statements {
		require.NoError(t, conn.execControl(t.Context(), statement))
	}
}

func TestInspectLedgerListsGrantsThatFixMissingPrivileges(t *testing.T) {
	t.Parallel()
	server := startH2(t)
	inspectLedger := func(db *Database) dialect.LedgerAccess { return must.For(t).Get(db.InspectLedger(t.Context())) }
	complete := dialect.LedgerAccess{Exists: true, Format: dialect.SchemaVersion}
	owner := connectPool(t, server.newPool())
	require.False(t, inspectLedger(owner).Exists)
	require.NoError(t, owner.migrateSchema(t.Context()))
	require.Equal(t, complete, inspectLedger(owner))

	execOnH2(t, server, "CREATE USER node PASSWORD ''")
	node := connectPool(t, sql.OpenDB(h2UserConnector{server, "node"}))
	grants := inspectLedger(node).Grants
	require.Len(t, grants, len(Schema.ListRequiredPrivileges()))
	require.Contains(t, grants, `GRANT SELECT ON "PUBLIC".rondo_inbox_rows TO "NODE"`)
	require.NoError(t, owner.applyStatements(t.Context(), grants))
	require.Equal(t, complete, inspectLedger(node))

	execOnH2(t, server, "REVOKE INSERT, DELETE ON rondo_task FROM node", "REVOKE UPDATE ON rondo_inbox FROM node")
	require.Equal(t, []string{
		`GRANT INSERT, DELETE ON "PUBLIC".rondo_task TO "NODE"`, `GRANT UPDATE ON "PUBLIC".rondo_inbox TO "NODE"`,
	}, inspectLedger(node).Grants)
	_, err := node.ListSchemaGrants(t.Context())
	require.ErrorContains(t, err, "omit the option schema")

	execOnH2(t, server, "DROP TABLE rondo_log")
	require.Equal(t, []string{"rondo_log"}, inspectLedger(owner).MissingTables)
}

// H2 has no Oracle data dictionary, so these tests create tables in place of its views.

func TestListSchemaGrantsNamesWhatResourceRoleLacks(t *testing.T) {
	t.Parallel()
	server := startH2(t)
	execOnH2(t, server,
		"CREATE TABLE session_privs (privilege) AS VALUES 'CREATE TABLE', 'CREATE SEQUENCE'",
		"CREATE TABLE user_users (default_tablespace) AS VALUES 'USERS'",
		"CREATE TABLE user_ts_quotas (tablespace_name, max_bytes) AS VALUES ('USERS', 0), ('OTHER', -1)")
	db := connectPool(t, server.newPool())
	grants := must.For(t).Get(db.ListSchemaGrants(t.Context()))
	require.Equal(t, []string{`GRANT CREATE VIEW TO "PUBLIC"`, `ALTER USER "PUBLIC" QUOTA UNLIMITED ON "USERS"`}, grants)
	for _, grant := range grants {
		server.recordStatement(grant) // H2 cannot run it, but the parser checks it
	}
	execOnH2(t, server, "INSERT INTO session_privs VALUES 'CREATE ANY VIEW'", "UPDATE user_ts_quotas SET max_bytes = -1")
	require.Empty(t, must.For(t).Get(db.ListSchemaGrants(t.Context())))
}

func TestDescribeServerContinuesAfterUnreadableView(t *testing.T) {
	t.Parallel()
	server := startH2(t)
	execOnH2(t, server, "CREATE TABLE product_component_version (product, version_full) AS VALUES ('Oracle', '19.3')")
	settings := connectPool(t, server.newPool()).DescribeServer(t.Context())
	require.Len(t, settings, len(settingQueries))
	require.Contains(t, settings[0].Value, "not readable: ")
	require.Equal(t, dialect.Setting{Name: "server", Value: "Oracle 19.3"}, settings[1])
}

// H2 compiles each explained statement, but does not fill plan_table.
func TestCheckPlansReportsRowsOfPlanTable(t *testing.T) {
	t.Parallel()
	server := startH2(t)
	execOnH2(t, server, `CREATE TABLE plan_table (statement_id, id, depth, operation, options, object_name, cardinality,
		access_predicates, filter_predicates) AS VALUES
		('rondo', 1, 1, 'TABLE ACCESS', 'FULL', 'T', 8000, CAST(NULL AS VARCHAR), 'ID=1'),
		('rondo', 0, 0, 'SELECT STATEMENT', NULL, NULL, NULL, NULL, NULL)`)
	err := ledgertest.CheckPlans(t.Context(), func(ctx context.Context) (dialect.Database, error) {
		return openPool(ctx, server.newPool(), dialect.NewScratchPrefix())
	})
	require.ErrorContains(t, err, "TABLE ACCESS FULL T in the plan of:\n  DELETE FROM rondo_task WHERE id = 9\n"+
		"    SELECT STATEMENT\n      TABLE ACCESS FULL T rows(8000) filter(ID=1)")
	require.NotContains(t, err.Error(), "explain ")
}

func TestFindPlanProblems(t *testing.T) {
	for step, isProblem := range map[planStep]bool{
		{operation: "SELECT STATEMENT"}:                                  false,
		{operation: "COUNT", options: "STOPKEY"}:                         false,
		{operation: "INLIST ITERATOR"}:                                   false,
		{operation: "TABLE ACCESS", options: "BY INDEX ROWID BATCHED"}:   false,
		{operation: "TABLE ACCESS", options: "FULL"}:                     true,
		{operation: "TABLE ACCESS", options: "STORAGE FULL FIRST ROWS"}:  true,
		{operation: "INDEX", options: "UNIQUE SCAN"}:                     false,
		{operation: "INDEX", options: "RANGE SCAN DESCENDING"}:           false,
		{operation: "INDEX", options: "FULL SCAN (MIN/MAX)"}:             false,
		{operation: "INDEX", options: "FULL SCAN"}:                       true,
		{operation: "INDEX", options: "FAST FULL SCAN"}:                  true,
		{operation: "INDEX", options: "SKIP SCAN"}:                       true,
		{operation: "SORT", options: "AGGREGATE"}:                        false,
		{operation: "SORT", options: "GROUP BY"}:                         false,
		{operation: "SORT", options: "ORDER BY"}:                         true,
		{operation: "SORT", options: "ORDER BY STOPKEY"}:                 true,
		{operation: "WINDOW", options: "NOSORT STOPKEY"}:                 false,
		{operation: "WINDOW", options: "SORT PUSHED RANK", object: "RN"}: true,
	} {
		var expected []string
		if isProblem {
			expected = []string{step.String()}
		}
		assert.Equal(t, expected, findPlanProblems([]planStep{{operation: "VIEW"}, step}), step.String())
	}
}

func TestInlineBinds(t *testing.T) {
	assert.Equal(t, "UPDATE a SET b = NULL, c = NULL WHERE d = '12:1' AND e = 'it''s :2' AND f = -7 AND g = 8",
		inlineBinds("UPDATE a SET b = :1, c = :2 WHERE d = '12:1' AND e = :3 AND f = :4 AND g = :5", []any{
			[][]byte{{1}}, []sql.NullInt64{{}}, []string{"it's :2", "x"}, int64(-7), []sql.NullInt64{{Int64: 8, Valid: true}},
		}))
}
