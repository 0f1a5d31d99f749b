package postgres

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/ledgertest"
)

// explainStatement returns the generic plan of statement under the session settings of db.
func explainStatement(t *testing.T, db *Database, text string, parameterCount int) string {
	explain := "EXPLAIN EXECUTE explained(NULL" + strings.Repeat(", NULL", parameterCount-1) + ")"
	return strings.Join(querySession(t, db, "PREPARE explained AS "+text, explain, "DEALLOCATE explained"), "\n")
}

func TestWriteLooksUpRowsByFullKey(t *testing.T) {
	t.Parallel()
	db := openTestDatabase(t, testenv.StartPostgres(t).URL)
	constant, varying := []dialect.Value{dialect.Int(1)}, []dialect.Value{dialect.Int(1), dialect.Int(2)}
	statement, args := buildStatement(&dialect.Write{
		Operation: dialect.Delete, Table: "rondo_queue_range", RowCount: 2, Keys: []dialect.Column{
			{Name: "group_no", Values: constant}, {Name: "function_name", Values: []dialect.Value{dialect.Text("f")}},
			{Name: "queue_id", Values: constant}, {Name: "due_at", Values: varying}, {Name: "first_id", Values: varying},
		},
	})
	plan := explainStatement(t, db, statement, len(args))
	assert.NotContains(t, plan, "Join Filter")
	assert.Contains(t, plan, "rondo_queue_range_pkey")
}

func TestHotStatementsNeedNoPlannerSettings(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	queries, writes, err := ledgertest.RecordHotStatements(t.Context(), openTestDatabase(t, url))
	require.NoError(t, err)
	require.Greater(t, len(queries)+len(writes), 40)
	conn := connectDatabase(t, url) // has PostgreSQL's default settings
	execScript(t, conn, "ANALYZE")
	checkPlan := func(statement string, args []any) {
		rows, _ := conn.Query(t.Context(), "EXPLAIN "+statement, args...) // CollectRows returns the error
		plan := strings.Join(must.For(t).Get(pgx.CollectRows(rows, pgx.RowTo[string])), "\n")
		if assert.NotRegexp(t, `Seq Scan|Hash Join|Merge Join`, plan, statement); strings.Contains(statement, "ORDER BY") {
			assert.NotContains(t, plan, "Sort", statement)
		}
	}
	for _, query := range queries {
		checkPlan(buildQuery(query))
	}
	for i := range writes {
		checkPlan(buildStatement(&writes[i]))
	}
}
