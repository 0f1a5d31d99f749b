package service

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane/internal/cluster"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/sqlite"
)

// The test inserts the groups directly, because a running node would start an engine for each, which is too slow.
func TestCreateGroupEnforcesExactGroupLimit(t *testing.T) {
	ctx := t.Context()
	db, err := sqlite.Open(filepath.Join(t.TempDir(), "ledger.db"))
	require.NoError(t, err)
	l := ledger.New(db)
	defer func() { require.NoError(t, l.Close()) }()
	for i := range 999 {
		_, err := l.EnsureGroup(ctx, fmt.Sprint("g", i), model.GroupSettings{})
		require.NoError(t, err)
	}
	self := model.Node{Name: "node", URL: "http://127.0.0.1:1", AdminTokenHash: HashToken("token")}
	member, err := cluster.Join(ctx, l, self, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer member.Close()

	s := New(l, member, nil)
	_, err = s.storeGroup(ctx, "last", model.GroupSettings{})
	require.NoError(t, err)
	_, err = s.CreateGroup(ctx, "one-more", model.GroupSettings{})
	require.ErrorIs(t, err, model.TooLarge)
	require.ErrorContains(t, err, "1001 groups")
}
