package sqlite

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/ledgertest"
)

func TestHotStatementsScanIndexRanges(t *testing.T) {
	t.Parallel()
	db, _ := openTestDatabase(t)
	queries, writes, err := ledgertest.RecordHotStatements(t.Context(), db)
	require.NoError(t, err)
	for _, w := range writes {
		where := joinColumnNames(w.Keys, " = ?", " AND ")
		if w.Condition != "" {
			where += " AND " + w.Condition
		}
		queries = append(queries, dialect.Select{SQL: "DELETE FROM " + w.Table + " WHERE " + where})
	}
	require.Greater(t, len(queries), 40)
	for _, query := range queries {
		require.NoError(t, db.writer.Query(dialect.Select{SQL: "EXPLAIN QUERY PLAN " + query.SQL}, func(r dialect.Row) bool {
			assert.NotRegexp(t, `SCAN |TEMP B-TREE|AUTOMATIC`, r.Text(3), query.SQL)
			return true
		}))
	}
}
