package oracle

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/ledgertest"
)

// The planner is H2's, so this test shows that the indexes of the Oracle schema suit the queries, not that Oracle
// chooses them.
func TestHotQueriesScanIndexRangesOnH2(t *testing.T) {
	t.Parallel()
	db := must.For(t).Get(openPool(t.Context(), startH2(t).newPool(), ""))
	t.Cleanup(func() { _ = db.Close() })
	queries, _, err := ledgertest.RecordHotStatements(t.Context(), db)
	require.NoError(t, err)
	require.Greater(t, len(queries), 20)
	for _, query := range queries {
		var args []any
		for _, arg := range query.Args {
			args = append(args, arg.DriverValue())
		}
		var plan string
		statement := "EXPLAIN " + dialect.NumberPlaceholders(adaptToIndexes(query), ":")
		require.NoError(t, db.sessions.source.QueryRowContext(t.Context(), statement, args...).Scan(&plan))
		assert.Regexp(t, `/\* PUBLIC\.\w+: `, plan, "the plan has an index with a condition")
		if strings.Contains(query.SQL, "ORDER BY") {
			assert.Contains(t, plan, "/* index sorted */")
		}
	}
}
