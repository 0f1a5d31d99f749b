package broker

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNextStartFinishesInterruptedDeletionOfStores(t *testing.T) {
	directory := t.TempDir()
	cancelledCtx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, ctx := range []context.Context{cancelledCtx, t.Context()} {
		for _, account := range []string{"a", "b"} {
			require.NoError(t, os.MkdirAll(filepath.Join(directory, "jetstream", account, "streams"), 0o700))
		}
		require.NoError(t, discardStores(directory))
		assert.NoDirExists(t, filepath.Join(directory, "jetstream"))
		require.NoError(t, deleteDiscardedStores(ctx, directory))
		entries, err := os.ReadDir(directory)
		require.NoError(t, err)
		assert.Equal(t, ctx.Err() == nil, len(entries) == 0)
	}
}
