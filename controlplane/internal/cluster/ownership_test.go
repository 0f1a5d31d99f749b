package cluster

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger/dialect"
)

func TestSuccessorAcquiresGroupOfStoppedNodeWithoutWaitingForLease(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := startTestCluster(t, "ab", 1)
		time.Sleep(time.Minute)
		require.Equal(t, "a", c.getOwners(), "a node that sends heartbeats must keep its group")
		c.members["a"].Leave()
		c.members["a"].Close()
		time.Sleep(500 * time.Millisecond)
		assert.Equal(t, "b", c.getOwners())
	})
}

func TestSuccessorAcquiresGroupOfCrashedNodeWhenLeaseExpires(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := startTestCluster(t, "ab", 1)
		require.NoError(t, c.members["a"].sendHeartbeat(t.Context(), ""))
		c.members["a"].Close()
		c.setBrokenLinks("ba", false)
		time.Sleep(4900 * time.Millisecond)
		assert.Equal(t, "a", c.getOwners(), "before the lease of 5 s has expired")
		time.Sleep(time.Second)
		assert.Equal(t, "b", c.getOwners(), "after the lease of 5 s has expired")
		time.Sleep(10 * time.Second)
		assert.NoError(t, c.members["b"].CheckReady(), "a last survivor is not isolated")
	})
}

func TestDeletedGroupStopsAndItsNameCanBeReused(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := startTestCluster(t, "a", 2)
		keys := []dialect.Column{{Name: "name", Values: []dialect.Value{dialect.Text("g0")}}}
		require.NoError(t, c.db.Commit(t.Context(), []dialect.Write{{Operation: dialect.Delete, Table: "rondo_group", Keys: keys, RowCount: 1}}))
		require.NoError(t, c.members["a"].ReconcileGroup(t.Context(), "g0"))
		assert.Equal(t, map[string]bool{"a/g1": true}, c.runningGroups)

		must.For(t).Get(c.store.EnsureGroup(t.Context(), "g0", model.GroupSettings{}))
		require.NoError(t, c.members["a"].ReconcileGroup(t.Context(), "g0"))
		assert.Equal(t, "aa", c.getOwners())
	})
}

func TestBlockedTakeoverDelaysNoOtherGroupHeartbeatOrShutdown(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const lockedGroupCount = 16
		c := startTestCluster(t, "a", lockedGroupCount+2)
		c.members["a"].Close()
		c.lockedGroupCount.Store(lockedGroupCount)
		c.startMember("b")
		successor := c.members["b"]
		expectedOwners := strings.Repeat("a", lockedGroupCount) + "bb"
		time.Sleep(leaseDuration + time.Second)
		assert.Equal(t, expectedOwners, c.getOwners())

		assert.Zero(t, c.countAcquisitionsDuring(func() {
			for range 2 * stallTimeout / time.Second {
				time.Sleep(time.Second)
				require.NoError(t, successor.CheckReady())
			}
		}))
		assert.Contains(t, successor.View().FindNode("b").Problem, "holds a lock")
		startedAt := time.Now() // the clock is fake, so it advances only if a call blocks
		require.NoError(t, successor.ApplyRevocations(t.Context()))
		must.For(t).Get(c.store.EnsureGroup(t.Context(), "new", model.GroupSettings{}))
		require.NoError(t, successor.ReconcileGroup(t.Context(), "new"))
		assert.Equal(t, expectedOwners+"b", c.getOwners())
		successor.Leave()
		assert.Less(t, time.Since(startedAt), 100*time.Millisecond)
	})
}
