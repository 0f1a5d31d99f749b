package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane/internal/driver"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/sqlite"
)

// testCluster is members on one SQLite ledger, with a simulated network. It must be used in a synctest bubble. The name
// of each node is one letter.
type testCluster struct {
	t       *testing.T
	db      dialect.Database
	store   *ledger.Ledger
	members map[string]*Member

	mu sync.Mutex
	// brokenLinks has pairs such as "ab", for which a's probes of b fail. They time out if dropsPackets is set.
	brokenLinks  []string
	dropsPackets bool
	// stalledSince has the start of each stall, by the names of the node and the group, as in "a/g0".
	stalledSince map[string]time.Time
	// runningGroups has the groups that have started and not stopped, in the same format.
	runningGroups    map[string]bool
	acquisitionCount int
	// failsReadsOf is the name of a node whose reads of the ledger fail.
	failsReadsOf atomic.Value
	// lockedGroupCount is the number of groups, starting with g0, whose rows are locked indefinitely.
	lockedGroupCount atomic.Int64
}

// memberDatabase reports that it is shared, so that several members in one process can use a SQLite database.
type memberDatabase struct {
	dialect.Database
	cluster *testCluster
	name    string
	// connections has an element for each commit in progress.
	connections chan struct{}
}

func (db memberDatabase) Commit(ctx context.Context, writes []dialect.Write) error {
	select {
	case db.connections <- struct{}{}:
		defer func() { <-db.connections }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if w := writes[0]; w.Table == "rondo_group" && w.Keys[0].Values[0].Int < db.cluster.lockedGroupCount.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	return db.Database.Commit(ctx, writes)
}

func (memberDatabase) IsShared() bool { return true }

func (db memberDatabase) Load(ctx context.Context, read func(dialect.Querier) error) error {
	if db.cluster.failsReadsOf.Load() == db.name {
		return errors.New("the read failed")
	}
	return db.Database.Load(ctx, read)
}

// startTestCluster creates the groups g0 to g(groupCount-1), starts a node for each letter of names, and waits until
// the groups are balanced.
func startTestCluster(t *testing.T, names string, groupCount int) *testCluster {
	db := must.For(t).Get(sqlite.Open(filepath.Join(t.TempDir(), "ledger.db")))
	c := &testCluster{
		t: t, db: db, store: ledger.New(db), members: map[string]*Member{},
		stalledSince: map[string]time.Time{}, runningGroups: map[string]bool{},
	}
	t.Cleanup(func() { assert.NoError(t, c.store.Close()) })
	for i := range groupCount {
		must.For(t).Get(c.store.EnsureGroup(t.Context(), fmt.Sprint("g", i), model.GroupSettings{}))
	}
	for _, name := range names {
		c.startMember(string(name))
	}
	time.Sleep(5 * time.Second)
	return c
}

func (c *testCluster) startMember(name string) {
	self := model.Node{Name: name, URL: name, Route: name, AdminTokenHash: name, Phase: model.PhaseServing}
	logger := slog.New(slog.NewTextHandler(c.t.Output(), nil)).With("self", name)
	const connectionCount = 8
	store := ledger.New(memberDatabase{c.db, c, name, make(chan struct{}, connectionCount)})
	member := must.For(c.t).Get(Join(c.t.Context(), store, self, logger))
	c.t.Cleanup(member.Close)
	member.SetHost(fakeHost{c, name, store})
	require.NoError(c.t, member.Start(c.t.Context()))
	c.members[name] = member
}

// setBrokenLinks replaces the broken links by those in pairs, which are separated by spaces.
func (c *testCluster) setBrokenLinks(pairs string, dropsPackets bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.brokenLinks, c.dropsPackets = strings.Fields(pairs), dropsPackets
}

// stallGroup makes the cycles of group fail on each of the nodes in names.
func (c *testCluster) stallGroup(group, names string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range names {
		c.stalledSince[string(name)+"/"+group] = time.Now()
	}
}

// getOwners returns the owner of each group as one letter, or "-" if no node runs the group.
func (c *testCluster) getOwners() (owners string) {
	groups := must.For(c.t).Get(c.store.ListGroups(c.t.Context()))
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, g := range groups {
		if c.runningGroups[g.Owner+"/"+g.Name] {
			owners += g.Owner
		} else {
			owners += "-"
		}
	}
	return owners
}

// getSortedOwners is getOwners in alphabetical order.
func (c *testCluster) getSortedOwners() string {
	return string(slices.Sorted(slices.Values([]byte(c.getOwners()))))
}

// getUnreadyNodes returns the names of the nodes for which CheckReady fails, in alphabetical order.
func (c *testCluster) getUnreadyNodes() string {
	var names []string
	for name, member := range c.members {
		if member.CheckReady() != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, "")
}

// countAcquisitionsDuring returns the number of groups that nodes acquire while run is running.
func (c *testCluster) countAcquisitionsDuring(run func()) int {
	c.mu.Lock()
	c.acquisitionCount = 0
	c.mu.Unlock()
	run()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.acquisitionCount
}

// fakeHost is a [Host] that acquires groups in the ledger without running them.
type fakeHost struct {
	*testCluster
	name  string
	store *ledger.Ledger
}

func (h fakeHost) Run(ctx context.Context, g ledger.Group, request ledger.AcquireRequest) (RunningGroup, error) {
	if _, err := h.store.Acquire(ctx, g, request); err != nil {
		return nil, err
	}
	running := fakeGroup{h.testCluster, h.name + "/" + g.Name, time.Now()}
	h.mu.Lock()
	defer h.mu.Unlock()
	assert.False(h.t, h.runningGroups[running.key], "%s has started twice", running.key)
	h.runningGroups[running.key] = true
	h.acquisitionCount++
	return running, nil
}

func (h fakeHost) ProbePeer(ctx context.Context, peer model.Node) error {
	h.mu.Lock()
	isBroken, dropsPackets := slices.Contains(h.brokenLinks, h.name+peer.Name), h.dropsPackets
	h.mu.Unlock()
	if !isBroken {
		return nil
	}
	if dropsPackets {
		<-ctx.Done()
	}
	return errors.New("the link is broken")
}

func (fakeHost) SetIsolated(bool) {}
func (fakeHost) DropRevoked()     {}
func (fakeHost) Fail(error)       {}

// fakeGroup is a [RunningGroup] that commits continuously unless it is stalled.
type fakeGroup struct {
	*testCluster
	key       string
	startedAt time.Time
}

func (g fakeGroup) Stop(reason StopReason) {
	g.mu.Lock()
	isPartitioned := len(g.brokenLinks) > 0
	g.mu.Unlock()
	if reason == StopTransfer && isPartitioned {
		time.Sleep(9 * time.Second) // the graceful stop of a real group waits for JetStream's majority
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.runningGroups, g.key)
}

func (g fakeGroup) GetProgress() driver.Progress {
	g.mu.Lock()
	defer g.mu.Unlock()
	since, isStalled := g.stalledSince[g.key]
	if !isStalled {
		return driver.Progress{LastCommitAt: time.Now()}
	}
	if since.Before(g.startedAt) {
		since = g.startedAt
	}
	return driver.Progress{PendingSince: since, LastCommitAt: since}
}
