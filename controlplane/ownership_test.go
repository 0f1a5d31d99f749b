package controlplane_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger/dialect"
)

func TestLockedGroupRowsBlockNoOtherGroupRevocationOrShutdown(t *testing.T) {
	t.Parallel()
	const lockedGroupCount = 17 // more than the node has database connections
	url := testenv.StartPostgres(t).URL
	first := startClusterNode(t, url)
	ctx := first.ctx
	for i := range lockedGroupCount {
		first.createGroup(fmt.Sprint("locked", i))
	}
	first.createGroup("free")
	lockRows := func(pattern string) (unlock func()) {
		conn := must.For(t).Get(pgx.Connect(ctx, url))
		must.For(t).Get(conn.Exec(ctx, "BEGIN; SELECT FROM rondo_group WHERE name ~ '"+pattern+"' FOR UPDATE"))
		unlock = func() { assert.NoError(t, conn.Close(context.WithoutCancel(ctx))) }
		t.Cleanup(unlock)
		return unlock
	}
	unlockFirstGroup := lockRows("^locked0")
	lockRows("^locked[1-9]")
	require.NoError(t, first.Close())

	logTo, blockedLog := countLogLines(t, `group=locked0 error="the change of owner did not finish within 500ms: another database session`)
	second := startClusterNode(t, url, logTo)
	must.For(t).Get(second.newAPIClient("free", "").SubmitTasks(ctx, "function", "echo", make([]api.Submission, 1)))
	assert.Positive(t, blockedLog.Load())
	conn := second.connectNATS(second.createToken("revoked", "submitter"))
	must.For(t).Get(second.api.DeleteResource(ctx, "token", "revoked"))
	waitUntil(t, "the revoked client is disconnected", func() bool { return !conn.IsConnected() })
	assert.Equal(t, "ready\n", second.getResponseText("/readyz"))
	assert.Equal(t, []string{"default", "free"}, second.findNode(second.Name()).Groups)

	unlockFirstGroup()
	waitUntil(t, "the node has acquired the unlocked group", func() bool {
		return slices.Contains(second.findNode(second.Name()).Groups, "locked0")
	})
	require.NoError(t, second.Close())
}

// stallingDatabase blocks every commit except heartbeats while isStalled is set.
type stallingDatabase struct {
	dialect.Database
	isStalled atomic.Bool
}

func (db *stallingDatabase) Commit(ctx context.Context, writes []dialect.Write) error {
	if db.isStalled.Load() && writes[0].Table != "rondo_node" {
		<-ctx.Done()
		return ctx.Err()
	}
	return db.Database.Commit(ctx, writes)
}

func TestNodeThatCannotCommitLosesItsGroupToPeer(t *testing.T) {
	t.Parallel()
	url, db := testenv.StartPostgres(t).URL, new(stallingDatabase)
	owner := startClusterNode(t, url, func(c *controlplane.Config) {
		db.Database, c.Ledger = c.Ledger, db
	})
	peer := startClusterNode(t, url)
	client := owner.newSDKClient(functions.Patience(waitTimeout))
	startHandler(t, client, echo, returnInput)
	owner.submitAndWait(client, echo, "")

	db.isStalled.Store(true)
	assert.Equal(t, "moved", owner.submitAndWait(client, echo, "moved"))
	assert.Equal(t, []string{"default"}, peer.findNode(peer.Name()).Groups)
	listed := peer.findNode(owner.Name())
	assert.Equal(t, "degraded", listed.State)
	assert.Contains(t, listed.Problem, "group default has stalled")
	assert.Contains(t, owner.getResponseText("/metrics"), "\nrondo_stalled_groups 1\n")
}
