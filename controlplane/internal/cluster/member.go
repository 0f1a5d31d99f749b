package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
	"github.com/rondo/rondo/ledger"
)

const (
	pollInterval = 200 * time.Millisecond
	// ledgerTimeout limits one poll or heartbeat, or a release at shutdown, so that a ledger that hangs is
	// treated as unavailable.
	ledgerTimeout = 2 * time.Second
)

// Member is one node's membership in the cluster. A standalone node is a cluster of one.
type Member struct {
	ledger *ledger.Ledger
	logger *slog.Logger
	// self is the node as passed to [Join], with the phase that it has after [Member.Start]. It is never modified.
	self model.Node
	view atomic.Pointer[View]

	// heartbeatMu guards row, the node's current row in the ledger. leaseRenewedAt is the time at which the last
	// successful heartbeat was sent.
	heartbeatMu    sync.Mutex
	row            model.Node
	leaseRenewedAt atomic.Pointer[time.Time]

	// pollLock guards lastPollAt, the time at which the last successful poll of the ledger began. It is a channel, so
	// that a caller can stop waiting for it.
	pollLock   chan struct{}
	lastPollAt time.Time

	// pollCount counts the polls that have begun.
	pollCount atomic.Int64
	// viewReadAt is the time at which the last successful poll ended.
	viewReadAt atomic.Pointer[time.Time]

	// hasPendingRevocation is set when a token has left the view and its connections are not closed yet. revocationMu is
	// held while they are being closed.
	hasPendingRevocation atomic.Bool
	revocationMu         sync.Mutex

	host       Host
	hasStarted atomic.Bool
	groups     groupSet
	prober     prober
	// reconcileMu guards isolation, and ensures that views are applied in order.
	reconcileMu sync.Mutex
	isolation   isolationState
	// health is sent with each heartbeat. A value in heartbeatRequests causes a heartbeat before the next tick.
	health            atomic.Pointer[model.NodeHealth]
	heartbeatRequests chan struct{}
	// lastErrorText is the last error that reconcileAndLog logged, or empty after a success.
	lastErrorText string

	// ctx is the context of the goroutines in loops.
	ctx    context.Context
	cancel context.CancelFunc
	loops  sync.WaitGroup
}

// Join registers the node self in the ledger. The node owns no group, and has the starting phase, until [Member.Start].
// If another node is running on the ledger, Join fails unless both are configured as cluster nodes and both or neither
// are paused.
func Join(ctx context.Context, store *ledger.Ledger, self model.Node, logger *slog.Logger) (*Member, error) {
	hasSameName := func(n *model.Node) bool { return n.Name == self.Name && n.URL != self.URL }
	if _, err := waitForNodesToStop(ctx, store, "give each node its own name", hasSameName); err != nil {
		return nil, err
	}
	self.RunID, self.StartedAt = rand.Text(), wallclock.Now()
	m := newMember(store, self, logger)
	if err := store.SaveNode(ctx, &m.row); err != nil {
		return nil, fmt.Errorf("register the node in the ledger: %w", err)
	}
	m.ctx, m.cancel = context.WithCancel(context.WithoutCancel(ctx))
	if store.IsShared() {
		m.loops.Go(func() { runPeriodically(m.ctx, heartbeatInterval, m.heartbeatRequests, m.renewLease) })
	}
	if err := cmp.Or(m.removeIncompatibleNodes(ctx), m.Refresh(ctx)); err != nil {
		m.Close()
		return nil, errors.Join(err, store.DeleteNode(context.WithoutCancel(ctx), &self))
	}
	return m, nil
}

func newMember(store *ledger.Ledger, self model.Node, logger *slog.Logger) *Member {
	m := &Member{
		ledger: store, logger: logger, self: self, row: self,
		heartbeatRequests: make(chan struct{}, 1), pollLock: make(chan struct{}, 1),
	}
	m.groups = groupSet{
		nodeName: self.Name, ledger: store, logger: logger, getPollCount: m.pollCount.Load,
		writeLimiter: newOwnerWriteLimiter(store.IsShared()),
		byName:       map[string]*localGroup{}, pastStalls: map[string]pastStall{},
	}
	m.prober = prober{logger: logger, peersByRunID: map[string]*probedPeer{}}
	// A cluster node is isolated until it has connected to its peers, so that it never displaces a serving node.
	m.isolation.isIsolated = self.Route != ""
	m.health.Store(&model.NodeHealth{IsIsolated: m.isolation.isIsolated})
	m.row.Phase, m.row.NodeHealth = model.PhaseStarting, *m.health.Load()
	m.view.Store(new(View))
	m.leaseRenewedAt.Store(new(time.Now()))
	return m
}

// removeIncompatibleNodes waits until the nodes that cannot share the ledger with this node are down, and deletes the
// rows of those that conflict in cluster mode. It fails if any of them is running.
func (m *Member) removeIncompatibleNodes(ctx context.Context) error {
	const pauseRemedy = "stop it first, since all nodes are paused or none is"
	hasOtherPhase := func(n *model.Node) bool { return n.Phase.AcceptsGroups() && n.Phase != m.self.Phase }
	if _, err := waitForNodesToStop(ctx, m.ledger, pauseRemedy, hasOtherPhase); err != nil {
		return err
	}
	others, err := waitForNodesToStop(ctx, m.ledger, "stop it, or start both with --cluster", func(n *model.Node) bool {
		return n.Name != m.self.Name && (n.Route == "" || m.self.Route == "")
	})
	for i := 0; i < len(others) && err == nil; i++ {
		err = m.ledger.DeleteNode(ctx, others[i])
	}
	return err
}

// WaitUntilIdle returns when no node is running on the ledger. It returns a [model.Conflict] error if it observes a
// heartbeat.
func WaitUntilIdle(ctx context.Context, store *ledger.Ledger) error {
	_, err := waitForNodesToStop(ctx, store, "stop it first", func(*model.Node) bool { return true })
	return err
}

// waitForNodesToStop returns the nodes for which isSelected is true, when all of them have stopped or their leases have
// expired. If one of them sends a heartbeat, it returns a [model.Conflict] error that ends with remedy.
func waitForNodesToStop(
	ctx context.Context, store *ledger.Ledger, remedy string, isSelected func(*model.Node) bool,
) ([]*model.Node, error) {
	for view := new(View); ; time.Sleep(pollInterval) {
		nodes, err := store.ListNodes(ctx)
		nodes = slices.DeleteFunc(nodes, func(n *model.Node) bool { return !isSelected(n) })
		view.Nodes = view.trackHeartbeats(nodes, pollInterval)
		alive := slices.DeleteFunc(slices.Clone(view.Nodes), func(p Peer) bool { return p.IsDown() })
		if err != nil || len(alive) == 0 || !store.IsShared() {
			return nodes, err
		}
		isRunning := func(p Peer) bool { return p.hasSentHeartbeat && p.Phase != model.PhaseLeaving }
		if i := slices.IndexFunc(alive, isRunning); i >= 0 {
			return nil, model.Conflict.Errorf("node %s at %s is running on the ledger: %s", alive[i].Name, alive[i].URL, remedy)
		}
	}
}

// DetectRunningMajority reports whether the other nodes that are running form a majority of the cluster. It observes
// their heartbeats for up to two intervals.
func (m *Member) DetectRunningMajority(ctx context.Context) bool {
	for deadline := time.Now().Add(2 * heartbeatInterval); time.Now().Before(deadline); time.Sleep(pollInterval / 4) {
		_ = m.Refresh(ctx) // the next poll may succeed
		peers := m.View().Nodes
		majority := len(peers)/2 + 1
		candidates := slices.DeleteFunc(slices.Clone(peers), func(p Peer) bool { return !p.Phase.AcceptsGroups() })
		if len(candidates) < majority {
			return false
		}
		if len(slices.DeleteFunc(candidates, func(p Peer) bool { return !p.canAcceptGroups() })) >= majority {
			return true
		}
	}
	return false
}

// runPeriodically calls run at each interval, and for each value from requests, until ctx ends.
func runPeriodically(ctx context.Context, interval time.Duration, requests <-chan struct{}, run func()) {
	for ticks := time.Tick(interval); ; run() {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		case <-requests:
		}
	}
}

// renewLease sends a heartbeat, unless the node has been unable to poll the ledger for stallTimeout. Such a node would
// acquire no group and notice no revocation, so its lease must expire.
func (m *Member) renewLease() {
	if !m.hasStarted.Load() || time.Since(*m.viewReadAt.Load()) < stallTimeout {
		_ = m.sendHeartbeat(m.ctx, "") // failed heartbeats surface as an expired lease
	}
}

// sendHeartbeat renews the node's lease. If phase is not empty, it becomes the node's phase.
func (m *Member) sendHeartbeat(ctx context.Context, phase model.NodePhase) error {
	m.heartbeatMu.Lock()
	defer m.heartbeatMu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	sentAt := time.Now()
	m.row.HeartbeatSequence, m.row.Phase = m.row.HeartbeatSequence+1, cmp.Or(phase, m.row.Phase)
	m.row.NodeHealth = *m.health.Load()
	err := m.ledger.SaveHeartbeat(ctx, &m.row)
	if row := m.View().FindNode(m.self.Name); errors.Is(err, ledger.ErrFenced) && (row == nil || row.IsDown()) {
		err = m.ledger.SaveNode(ctx, &m.row) // another node considered this node down, and deleted or replaced its row
	}
	if err == nil {
		m.leaseRenewedAt.Store(&sentAt)
	}
	return err
}

// HasLease reports whether the node's lease is valid. It turns false 10% early, before any other node can consider the
// lease expired.
func (m *Member) HasLease() bool { return m.hasHeartbeatWithin(leaseDuration - leaseDuration/10) }

func (m *Member) hasHeartbeatWithin(maxAge time.Duration) bool {
	return !m.ledger.IsShared() || time.Since(*m.leaseRenewedAt.Load()) < maxAge
}

// Name returns the node's name.
func (m *Member) Name() string { return m.self.Name }

// View returns the result of the last successful [Member.Refresh].
func (m *Member) View() *View { return m.view.Load() }

// Refresh updates the view. On success, the view includes everything that was committed before the call.
func (m *Member) Refresh(ctx context.Context) error {
	calledAt := time.Now()
	select {
	case m.pollLock <- struct{}{}:
		defer func() { <-m.pollLock }()
	case <-ctx.Done():
		return model.Unavailable.Errorf("the ledger has not responded: %v", ctx.Err())
	}
	if m.lastPollAt.After(calledAt) {
		return nil
	}
	// Concurrent callers share one poll, and polls are spaced, so requests with invalid tokens cannot overload the ledger.
	const minPollInterval = 10 * time.Millisecond
	time.Sleep(minPollInterval - time.Since(m.lastPollAt))
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	startedAt, pollNumber := time.Now(), m.pollCount.Add(1)
	next, nodes, err := m.readView(ctx)
	if err != nil {
		return model.Unavailable.Errorf("the ledger failed: %v", err)
	}
	// Time during which this node could not poll or send heartbeats is no evidence that another node is down. On an
	// unshared ledger the only node sends no heartbeats, so no time counts there.
	var observedDuration time.Duration
	if m.ledger.IsShared() && m.hasHeartbeatWithin(2*heartbeatInterval) {
		observedDuration = min(calledAt.Sub(m.lastPollAt), heartbeatInterval)
	}
	next.Nodes, m.lastPollAt = m.View().trackHeartbeats(nodes, observedDuration), startedAt
	next.pollNumber = pollNumber
	m.viewReadAt.Store(new(time.Now()))
	for _, node := range append(nodes, &m.self) {
		next.Tokens[node.AdminTokenHash] = model.Caller{Name: node.Name, Roles: model.Roles{model.RoleAdmin}}
	}
	for hash := range m.view.Swap(next).Tokens {
		if _, isValid := next.Tokens[hash]; !isValid {
			m.hasPendingRevocation.Store(true)
		}
	}
	return nil
}

func (m *Member) readView(ctx context.Context) (v *View, nodes []*model.Node, err error) {
	// Groups are read before nodes, so that the node list includes any new owner of a group.
	v = new(View)
	if v.Groups, err = m.ledger.ListGroups(ctx); err != nil {
		return nil, nil, err
	}
	if v.Tokens, err = m.ledger.GetCallersByHash(ctx); err != nil {
		return nil, nil, err
	}
	nodes, err = m.ledger.ListNodes(ctx)
	return v, nodes, err
}
