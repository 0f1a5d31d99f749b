package cluster

import (
	"log/slog"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/sqlite"
)

func TestRefreshNeverMarksNodeOfUnsharedLedgerDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, err := sqlite.Open(filepath.Join(t.TempDir(), "ledger.db"))
		if err != nil {
			t.Fatal(err)
		}
		store := ledger.New(db)
		defer func() { _ = store.Close() }()
		if _, err := store.EnsureGroup(t.Context(), model.DefaultGroup, model.GroupSettings{}); err != nil {
			t.Fatal(err)
		}
		self := model.Node{Name: "a", URL: "http://127.0.0.1:7420", AdminTokenHash: "hash", Phase: model.PhaseServing}
		member, err := Join(t.Context(), store, self, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		defer member.Close()
		for start := time.Now(); time.Since(start) < 4*leaseDuration; time.Sleep(heartbeatInterval) {
			if err := member.Refresh(t.Context()); err != nil {
				t.Fatal(err)
			}
			if member.View().FindNode("a").IsDown() {
				t.Fatalf("the node is considered down after %s", time.Since(start))
			}
		}
	})
}
