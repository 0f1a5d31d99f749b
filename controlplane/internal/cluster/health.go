package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rondo/rondo/internal/wallclock"

	"github.com/rondo/rondo/internal/model"
)

const (
	// isolationDelay is how long [View.shouldIsolate] must differ from the node's state before the state changes. It
	// covers the time by which the nodes' reports of one partition, or of its end, can differ.
	isolationDelay = 3 * time.Second
	// connectTimeout limits how long a starting node waits for its links to the other nodes.
	connectTimeout = 5 * time.Second
)

// ErrIsolated is the error that an isolated node gives its clients.
var ErrIsolated = model.Unavailable.Errorf(
	"this node is isolated from other nodes of its cluster: use another node, and see `rondo node list` for the cause")

// isolationState is the debounced result of [View.shouldIsolate].
type isolationState struct {
	isIsolated bool
	// differsSince is the time since which every observation has differed from isIsolated, or zero.
	differsSince time.Time
}

// recordObservation reports whether isIsolated has changed.
func (s *isolationState) recordObservation(now time.Time, shouldIsolate bool) (hasChanged bool) {
	switch {
	case shouldIsolate == s.isIsolated:
		s.differsSince = time.Time{}
	case s.differsSince.IsZero():
		s.differsSince = now
	case now.Sub(s.differsSince) >= isolationDelay:
		*s = isolationState{isIsolated: shouldIsolate}
		return true
	}
	return false
}

// connectToPeers waits until the starting node is connected to the nodes that are starting or serving, or for
// connectTimeout. It then decides whether the node starts isolated, so that it never takes a group that it cannot
// serve.
func (m *Member) connectToPeers(ctx context.Context) error {
	for deadline := time.Now().Add(connectTimeout); ; wallclock.Sleep(ctx, pollInterval/4) {
		if err := m.Refresh(ctx); err != nil {
			return err
		}
		view := m.View()
		self := view.FindNode(m.self.Name)
		isAwaited := func(p Peer) bool {
			isActive := p.Phase == model.PhaseStarting || p.Phase.AcceptsGroups() && !p.IsIsolated
			return p.Name != m.self.Name && isActive && p.hasRecentHeartbeat() && (self == nil || !areConnected(self, &p))
		}
		m.reconcileMu.Lock()
		m.updateProbedPeers(view)
		isDone := !slices.ContainsFunc(view.Nodes, isAwaited) || time.Now().After(deadline)
		if isDone {
			m.isolation.isIsolated = view.shouldIsolate(m.self.Name)
		}
		m.publishHealth(view)
		if isDone && m.isolation.isIsolated {
			m.announceIsolation()
		}
		m.reconcileMu.Unlock()
		if isDone {
			return nil
		}
	}
}

// updateProbedPeers probes the running nodes of view. Without a lease it probes none: the node may have been suspended,
// so its failed probes say nothing about the network. The caller holds reconcileMu.
func (m *Member) updateProbedPeers(view *View) {
	var nodes []model.Node
	for _, p := range view.Nodes {
		if p.Name != m.self.Name && p.Route != "" && m.self.Route != "" && !p.IsDown() && m.HasLease() {
			nodes = append(nodes, p.Node)
		}
	}
	m.prober.setPeers(m.ctx, nodes)
}

// updateHealth updates the node's links, its isolation and the health that its heartbeats report. isCurrent is false if
// view may be outdated. The caller holds reconcileMu.
func (m *Member) updateHealth(view *View, isCurrent bool) {
	m.updateProbedPeers(view)
	shouldIsolate := m.isolation.isIsolated
	if isCurrent {
		shouldIsolate = view.shouldIsolate(m.self.Name)
	}
	hasChanged := m.isolation.recordObservation(time.Now(), shouldIsolate)
	if m.publishHealth(view); hasChanged {
		m.announceIsolation()
	}
}

// announceIsolation logs the node's isolation, or its end, and passes it to the host. The caller holds reconcileMu.
func (m *Member) announceIsolation() {
	if m.isolation.isIsolated {
		m.logger.Error("the node is isolated from other nodes; it transfers its groups and clients to them",
			"cause", cmp.Or(m.health.Load().Problem, "the other nodes report that they cannot reach it"))
	} else {
		m.logger.Info("the node is no longer isolated")
	}
	m.host.SetIsolated(m.isolation.isIsolated)
}

// publishHealth sets the health for the next heartbeat, which is sent at once if that changes the plans of the nodes.
// The caller holds reconcileMu.
func (m *Member) publishHealth(view *View) {
	reachableRunIDs, problems := m.prober.listLinks()
	if self := view.FindNode(m.self.Name); self != nil && m.isolation.isIsolated {
		for _, p := range view.listCandidates(m.self.Name) {
			if slices.Contains(reachableRunIDs, p.RunID) && !p.reachesNode(self) {
				problems = append(problems, "is unreachable from node "+p.Name)
			}
		}
	}
	stallsByGroup := m.groups.listStalls(view)
	stalledGroups := slices.Sorted(maps.Keys(stallsByGroup))
	for _, name := range stalledGroups {
		problems = append(problems, "group "+name+" has stalled: "+stallsByGroup[name])
	}
	health := &model.NodeHealth{
		ReachablePeers: reachableRunIDs, IsIsolated: m.isolation.isIsolated, StalledGroups: stalledGroups,
		Problem: model.TruncateText(model.SanitizeText(strings.Join(problems, "; ")), model.MaxNodeProblemBytes),
	}
	previous := m.health.Swap(health)
	if previous.IsIsolated != health.IsIsolated || !slices.Equal(previous.ReachablePeers, health.ReachablePeers) ||
		!slices.Equal(previous.StalledGroups, health.StalledGroups) {
		select {
		case m.heartbeatRequests <- struct{}{}:
		default:
		}
	}
}

// IsIsolated reports whether the node serves no group because of a network partition.
func (m *Member) IsIsolated() bool { return m.hasStarted.Load() && m.health.Load().IsIsolated }

// CountUnreachablePeers returns the number of running nodes that do not respond to this node's probes.
func (m *Member) CountUnreachablePeers() int {
	_, problems := m.prober.listLinks()
	return len(problems)
}

// CountStalledGroups returns the length of the node's [model.NodeHealth.StalledGroups].
func (m *Member) CountStalledGroups() int { return len(m.groups.listStalls(m.View())) }

// CheckReady returns a [model.Unavailable] error if the node cannot serve requests. The error contains no name or
// address, because it is shown without authentication.
func (m *Member) CheckReady() error {
	switch {
	case !m.hasStarted.Load():
		return model.Unavailable.Errorf("the node is starting")
	case !m.HasLease():
		return model.Unavailable.Errorf("the node cannot reach its ledger")
	case m.IsIsolated():
		return ErrIsolated
	case m.groups.isUnableToCommit():
		return model.Unavailable.Errorf("the node has been unable to commit to its ledger for %s", stallTimeout)
	}
	return nil
}
