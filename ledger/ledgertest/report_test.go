package ledgertest

import (
	"context"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/sqlite"
)

// truncatingDatabase is a faulty dialect: it truncates the blobs in an update of several rows to 32,767 bytes.
type truncatingDatabase struct{ dialect.Database }

func (db truncatingDatabase) Commit(ctx context.Context, writes []dialect.Write) error {
	for _, w := range writes {
		for _, column := range w.Columns {
			for i, value := range column.Values {
				if w.Operation == dialect.Update && w.RowCount > 1 {
					column.Values[i].Blob = value.Blob[:min(len(value.Blob), 32_767)]
				}
			}
		}
	}
	return db.Database.Commit(ctx, writes)
}

func newTruncatingTarget(t *testing.T) Target {
	return Target{OpenScratch: func(context.Context) (dialect.Database, error) {
		db, err := sqlite.OpenScratch(filepath.Join(t.TempDir(), "ledger.db"))
		return truncatingDatabase{db}, err
	}}
}

func TestMixedValueSizesCheckDetectsTruncation(t *testing.T) {
	t.Parallel()
	require.ErrorContains(t, runCheck(t.Context(), newTruncatingTarget(t).OpenScratch, checkMixedValueSizes),
		"32768 bytes were written, and 32767 bytes were read")
}

func TestCheckDatabaseContinuesAfterFailureUntilCancelled(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	target, openCount := newTruncatingTarget(t), 0
	results := slices.Collect(CheckDatabase(ctx, Target{OpenScratch: func(ctx context.Context) (dialect.Database, error) {
		switch openCount++; openCount {
		case 2:
			return nil, dialect.ErrNoMatch
		case 5:
			cancel()
			require.NoError(t, ctx.Err(), "an interruption must not cancel the creation of scratch tables")
		}
		return target.OpenScratch(ctx)
	}}))
	require.ErrorIs(t, results[1].Err, dialect.ErrNoMatch)
	require.NoError(t, results[2].Err)
	require.Positive(t, results[2].Duration)
	require.Equal(t, 5, openCount)
	for _, result := range results {
		require.NotErrorIs(t, result.Err, context.Canceled)
	}
}
