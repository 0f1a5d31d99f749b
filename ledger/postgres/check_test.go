package postgres

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/ledgertest"
)

func TestInspectorListsGrantsThatFixMissingPrivileges(t *testing.T) {
	t.Parallel()
	ctx, adminURL := t.Context(), testenv.StartPostgres(t).URL
	admin := connectDatabase(t, adminURL)
	execScript(t, admin, `CREATE SCHEMA "Jobs"; CREATE ROLE "the-node" LOGIN;
		ALTER DATABASE postgres SET search_path = "$user", "Jobs"`)
	url := strings.Replace(adminURL, "postgres@", "the-node@", 1)
	db := must.For(t).Get(Connect(ctx, url))
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	inspectLedger := func() dialect.LedgerAccess { return must.For(t).Get(db.InspectLedger(ctx)) }
	require.Zero(t, inspectLedger())
	require.Equal(t, []string{`GRANT USAGE, CREATE ON SCHEMA "Jobs" TO "the-node"`}, must.For(t).Get(db.ListSchemaGrants(ctx)))

	openTestDatabase(t, adminURL)
	grants := inspectLedger().Grants
	require.Contains(t, grants, `GRANT USAGE ON SCHEMA "Jobs" TO "the-node"`)
	execScript(t, admin, strings.Join(grants, ";"))
	require.Equal(t, dialect.LedgerAccess{Exists: true, Format: dialect.SchemaVersion}, inspectLedger())
	openTestDatabase(t, url)

	execScript(t, admin, `REVOKE UPDATE, DELETE ON "Jobs".rondo_task FROM "the-node"; DROP TABLE "Jobs".rondo_log`)
	require.Equal(t, []string{`GRANT UPDATE, DELETE ON "Jobs".rondo_task TO "the-node"`}, inspectLedger().Grants)
	require.Equal(t, []string{"rondo_log"}, inspectLedger().MissingTables)

	execScript(t, admin, strings.Join(must.For(t).Get(db.ListSchemaGrants(ctx)), ";"))
	require.Empty(t, must.For(t).Get(db.ListSchemaGrants(ctx)))
	require.NoError(t, must.For(t).Get(OpenScratch(ctx, url)).Close())
}

func TestCheckPlansReportsOnlyStatementsThatLackAnIndex(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t, "fsync=off").URL
	err := ledgertest.CheckPlans(t.Context(), func(ctx context.Context) (dialect.Database, error) {
		db := must.For(t).Get(Open(ctx, url))
		execScript(t, connectDatabase(t, url), "DROP INDEX rondo_task_key")
		return db, nil
	})
	require.ErrorContains(t, err, "Seq Scan on rondo_task t in the plan of:")
	require.ErrorContains(t, err, "Filter: (live_key = ")
	require.Equal(t, 1, strings.Count(err.Error(), "in the plan of"), err.Error())
}

func TestFindPlanProblems(t *testing.T) {
	const cost, sorted = "  (cost=0.28..8.30 rows=1 width=8)\n", "SELECT … ORDER BY id"
	const rangeScan = "  ->  Index Scan using i on a" + cost + "        Index Cond: (id > $1)\n"
	for _, test := range []struct {
		query, plan string
		expected    []string
	}{
		{sorted, "Limit" + cost + rangeScan, nil},
		{sorted, "Sort" + cost + "  Sort Key: id\n" + rangeScan, []string{"Sort"}},
		{sorted, "Limit" + cost + "  ->  Incremental Sort" + cost + rangeScan, []string{"Incremental Sort"}},
		{"SELECT … GROUP BY id", "GroupAggregate" + cost + "  ->  Sort" + cost + rangeScan, nil},
		{"DELETE …", "Delete on a" + cost + "  ->  Function Scan on u" + cost + rangeScan, nil},
		{"SELECT …", "Gather" + cost + "  ->  Parallel Seq Scan on a" + cost, []string{"Parallel Seq Scan on a"}},
		{"SELECT …", "Nested Loop" + cost + "  ->  Index Only Scan using j on b" + cost + rangeScan, []string{"Index Only Scan using j on b"}},
		{"SELECT …", "Bitmap Heap Scan on a" + cost + "  ->  Bitmap Index Scan on i" + cost + "  Index Cond: (id = 1)", nil},
	} {
		assert.Equal(t, test.expected, findPlanProblems(test.query, test.plan), test.plan)
	}
}
