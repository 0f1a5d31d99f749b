package cluster

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPartitionMovesGroupsOnceAndHeals(t *testing.T) {
	t.Parallel()
	for name, testCase := range map[string]struct {
		nodes       string
		groupCount  int
		brokenLinks string
		// Node a starts first, and so owns a single group.
		expectedOwners, expectedIsolated string
		expectedMoveCount                int
	}{
		"owner is disconnected":       {"abc", 1, "ab ba ac ca", "b", "a", 1},
		"other node is disconnected":  {"abc", 1, "cb bc ac ca", "a", "c", 0},
		"owner cannot be reached":     {"abc", 3, "ba ca", "bbc", "a", 1},
		"owner cannot connect":        {"abc", 3, "ab ac", "bbc", "a", 1},
		"one link is broken":          {"abc", 1, "ab ba", "a", "b", 0},
		"all links are broken":        {"abc", 3, "ab ba ac ca bc cb", "aaa", "bc", 2},
		"two nodes":                   {"ab", 1, "ab ba", "a", "b", 0},
		"two nodes, owner is blocked": {"ab", 1, "ba", "b", "a", 1},
		"two of five":                 {"abcde", 5, "ac ca ad da ae ea bc cb bd db be eb", "ccdde", "ab", 2},
	} {
		for mode, dropsPackets := range map[string]bool{"refused": false, "dropped": true} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) {
					c := startTestCluster(t, testCase.nodes, testCase.groupCount)
					initialOwners := c.getSortedOwners()
					moveCount := c.countAcquisitionsDuring(func() {
						c.setBrokenLinks(testCase.brokenLinks, dropsPackets)
						time.Sleep(10 * time.Second)
						assert.Equal(t, testCase.expectedOwners, c.getSortedOwners())
						assert.Equal(t, testCase.expectedIsolated, c.getUnreadyNodes())
						time.Sleep(15 * time.Second)
					})
					assert.Equal(t, testCase.expectedMoveCount, moveCount)
					assert.Equal(t, testCase.expectedIsolated, c.getUnreadyNodes())

					c.setBrokenLinks("", false)
					time.Sleep(13 * time.Second)
					assert.Empty(t, c.getUnreadyNodes())
					if testCase.groupCount > 1 {
						assert.Equal(t, initialOwners, c.getSortedOwners())
					}
				})
			})
		}
	}
}

func TestShortPartitionMovesNoGroup(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := startTestCluster(t, "abc", 3)
		assert.Zero(t, c.countAcquisitionsDuring(func() {
			c.setBrokenLinks("ab ba ac ca", false)
			time.Sleep(3 * time.Second)
			c.setBrokenLinks("", false)
			time.Sleep(15 * time.Second)
		}))
	})
}

func TestUnreliableLinkStopsMovingGroups(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := startTestCluster(t, "abc", 3)
		breakAndHealLinks := func() {
			for range 3 {
				c.setBrokenLinks("ab ba ac ca", false)
				time.Sleep(10 * time.Second)
				c.setBrokenLinks("", false)
				time.Sleep(15 * time.Second)
			}
		}
		breakAndHealLinks()
		assert.Zero(t, c.countAcquisitionsDuring(breakAndHealLinks))
		assert.Equal(t, "bbc", c.getSortedOwners())
	})
}

func TestIsolatedNodeServesWhenItIsTheLastSurvivor(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := startTestCluster(t, "abc", 3)
		c.setBrokenLinks("ab ba ac ca", true)
		time.Sleep(10 * time.Second)
		require.ErrorIs(t, c.members["a"].CheckReady(), ErrIsolated)
		c.members["b"].Close()
		c.members["c"].Close()
		time.Sleep(7 * time.Second)
		assert.Equal(t, "aaa", c.getOwners())
		assert.NoError(t, c.members["a"].CheckReady())
	})
}

func TestNodeThatStartsPartitionedTakesNoGroup(t *testing.T) {
	t.Parallel()
	for _, brokenLinks := range []string{"ab", "ba"} {
		synctest.Test(t, func(t *testing.T) {
			c := startTestCluster(t, "b", 4)
			c.setBrokenLinks(brokenLinks, true)
			assert.Zero(t, c.countAcquisitionsDuring(func() {
				c.startMember("a")
				assert.Equal(t, "a", c.getUnreadyNodes())
				time.Sleep(15 * time.Second)
			}))
			assert.Contains(t, c.members["b"].View().FindNode("a").Problem, "node b")
			c.setBrokenLinks("", false)
			time.Sleep(10 * time.Second)
			assert.Equal(t, "aabb", c.getSortedOwners())
		})
	}
}

func TestStalledGroupMovesAndItsNodeTakesNoGroupDuringHoldDown(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := startTestCluster(t, "ab", 2)
		require.Equal(t, "ab", c.getOwners())
		c.stallGroup("g0", "a")
		time.Sleep(stallTimeout - time.Second)
		assert.Equal(t, "ab", c.getOwners())
		time.Sleep(2 * time.Second)
		assert.Equal(t, "bb", c.getOwners())
		time.Sleep(stallHoldDown - 5*time.Second)
		assert.Equal(t, "bb", c.getOwners())
		assert.Contains(t, c.members["b"].View().FindNode("a").Problem, "group g0 has stalled")
		time.Sleep(10 * time.Second)
		assert.Equal(t, "ba", c.getOwners())
	})
}

func TestGroupThatStallsOnEveryNodeAffectsNoOtherGroup(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := startTestCluster(t, "ab", 4)
		require.Equal(t, "aabb", c.getOwners())
		c.stallGroup("g0", "ab")
		assert.Equal(t, 1, c.countAcquisitionsDuring(func() { time.Sleep(4 * stallTimeout) }))
		assert.Equal(t, "babb", c.getOwners())
		assert.Empty(t, c.getUnreadyNodes())
	})
}

func TestOnlyNodeIsNotReadyWhileItCannotCommit(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := startTestCluster(t, "a", 1)
		c.stallGroup("g0", "a")
		time.Sleep(stallTimeout + time.Second)
		assert.ErrorContains(t, c.members["a"].CheckReady(), "unable to commit")
		assert.Equal(t, "a", c.getOwners())
		c.mu.Lock()
		clear(c.stalledSince)
		c.mu.Unlock()
		assert.NoError(t, c.members["a"].CheckReady())
	})
}

func TestNodeThatCannotReadLedgerLosesItsLease(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := startTestCluster(t, "ab", 1)
		c.failsReadsOf.Store("a")
		time.Sleep(stallTimeout + leaseDuration + time.Second)
		assert.Equal(t, "b", c.getOwners())
		assert.Equal(t, "a", c.getUnreadyNodes())
		c.failsReadsOf.Store("")
		time.Sleep(2 * time.Second)
		assert.Empty(t, c.getUnreadyNodes())
	})
}
