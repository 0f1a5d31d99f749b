package postgres

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger/ledgertest"
)

func TestInboxReadsNeedNoPlannerSettings(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	queries := must.For(t).Get(ledgertest.RecordInboxReads(t.Context(), openTestDatabase(t, url)))
	require.Len(t, queries, 5)
	conn := connectDatabase(t, url)
	for _, preparation := range []string{"SELECT 'without statistics'", "ANALYZE rondo_inbox"} {
		execScript(t, conn, preparation)
		for _, query := range queries {
			statement, args := buildQuery(query)
			if query.Streaming {
				statement = "DECLARE part NO SCROLL CURSOR FOR " + statement
			}
			rows, _ := conn.Query(t.Context(), "EXPLAIN "+statement, args...) // CollectRows returns the error
			plan := strings.Join(must.For(t).Get(pgx.CollectRows(rows, pgx.RowTo[string])), " ")
			assert.NotRegexp(t, "Seq Scan|Bitmap|Sort|Filter", plan, "%s: %s", preparation, statement)
		}
	}
}
