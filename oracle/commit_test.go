package oracle

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

func TestChangeOfOwnerLimitsItsLockWait(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db, server := openFakeDatabase(t, defaultLimits)
		server.intercept("FOR UPDATE WAIT 2", func() error { return fakeError(lockWaitTimeout) })
		takeover := dialect.Write{
			Operation: dialect.Update, Table: "rondo_group", RowCount: 1, MustMatch: true,
			Keys: []dialect.Column{newIDColumn("group_no", 1)}, Columns: []dialect.Column{newIDColumn("owner_node", 1)},
		}
		assert.ErrorContains(t, db.Commit(t.Context(), []dialect.Write{takeover}), "MAX_IDLE_BLOCKER_TIME")
		assert.ErrorContains(t, ledger.New(db).Release(t.Context(), ledger.Group{}, "a", 0), "MAX_IDLE_BLOCKER_TIME")
		assert.Empty(t, server.listCalls("UPDATE rondo_group"))

		assert.NoError(t, ledger.New(db).Commit(t.Context(), ledger.Fence{}, &ledger.Changes{GroupStateChanged: true}))
		assert.Len(t, server.listCalls("FOR UPDATE"), 2, "an owner's commit has no additional round trip")
	})
}

func TestHeartbeatHoldsNoLockBetweenRoundTrips(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db, server := openFakeDatabase(t, defaultLimits)
		require.NoError(t, ledger.New(db).SaveHeartbeat(t.Context(), &model.Node{Name: "a", RunID: "1"}))
		assert.Len(t, server.listCalls("UPDATE rondo_node"), 1)
		assert.Empty(t, server.listCalls("commit"))
	})
}

func TestSplitWriteKeepsRowsAndBoundsBuffers(t *testing.T) {
	t.Parallel()
	data := make([]byte, maxStatementBytes+1)
	proptest.Check(t, func(t *rapid.T) {
		rowCount := rapid.IntRange(1, 3*maxStatementRows).Draw(t, "rowCount")
		blobs := dialect.Column{Values: make([]dialect.Value, rowCount)}
		sizes := rapid.SampledFrom([]int{1, 4001, 32_767, model.MaxPayloadBytes, len(data)})
		for row, size := range rapid.MapOfN(rapid.IntRange(0, rowCount-1), sizes, 0, 8).Draw(t, "sizeByRow") {
			blobs.Values[row] = dialect.Blob(data[:size])
		}
		text := dialect.Text(strings.Repeat("x", rapid.IntRange(0, maxVarcharBytes).Draw(t, "textLength")))
		nextRow := 0
		for part := range splitWrite(&dialect.Write{
			Keys: []dialect.Column{newIDColumn("id", rowCount)}, RowCount: rowCount,
			Columns: []dialect.Column{blobs, {Values: []dialect.Value{text}}},
		}) {
			maxBlobBytes := 0
			for row := range part.RowCount {
				blobBytes := len(part.Columns[0].ValueAt(row).Blob)
				if part.Keys[0].ValueAt(row).Int != int64(nextRow) || blobBytes != len(blobs.Values[nextRow].Blob) ||
					part.Columns[1].ValueAt(row).Text != text.Text {
					t.Fatalf("row %d differs after the split", nextRow)
				}
				maxBlobBytes, nextRow = max(maxBlobBytes, blobBytes), nextRow+1
			}
			if require.LessOrEqual(t, part.RowCount, maxStatementRows); part.RowCount > 1 {
				require.LessOrEqual(t, part.RowCount*(maxBlobBytes+textExpansion*len(text.Text)), maxStatementBytes)
			}
		}
		require.Equal(t, rowCount, nextRow)
	})
}

func TestSplitWriteIsRolledBackIfItsLastPartDoesNotMatch(t *testing.T) {
	t.Parallel()
	const rowCount = maxStatementRows + 1
	pool := startH2Pool(t)
	resetDatabase(t, pool, "CREATE TABLE a (id NUMBER(19) PRIMARY KEY)")
	db := newH2Database(pool, "")
	require.NoError(t, commitRows(t.Context(), db, rowCount))
	require.ErrorIs(t, db.Commit(t.Context(), []dialect.Write{{
		Operation: dialect.Delete, Table: "a", MustMatch: true,
		Keys: []dialect.Column{newIDColumn("id", rowCount+1)}, RowCount: rowCount + 1,
	}}), dialect.ErrNoMatch)
	require.Equal(t, rowCount, must.For(t).Get(db.readInt(t.Context(), "SELECT COUNT(*) FROM a")))
}

// A SQLite inbox can contain all of these forms, which `rondo ledger copy` passes on.
func TestTimestampsAreBoundInFormatOfStatement(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"2030-01-31T09:00:00Z", "2030-01-31 09:00:00Z", "2030-01-31T17:00:00.0+08:00"} {
		column := dialect.Column{Values: []dialect.Value{dialect.Text(text), {}}, IsTimestamp: true}
		assert.Equal(t, []string{"2030-01-31T09:00:00.000000Z", ""}, encodeArray(&column, 2), text)
	}
}
