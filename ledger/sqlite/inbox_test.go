package sqlite

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/ledgertest"
)

func TestInboxReadsScanIndexRanges(t *testing.T) {
	t.Parallel()
	db, _ := openTestDatabase(t)
	queries := must.For(t).Get(ledgertest.RecordInboxReads(t.Context(), db))
	require.Len(t, queries, 5)
	for _, query := range queries {
		require.NoError(t, db.writer.Query(dialect.Select{SQL: "EXPLAIN QUERY PLAN " + query.SQL}, func(r dialect.Row) bool {
			if assert.Regexp(t, "^SEARCH ", r.Text(3), query.SQL); strings.Contains(query.SQL, "pending_group") {
				assert.Contains(t, r.Text(3), "rondo_inbox_pending", query.SQL)
			}
			return true
		}))
	}
}
