package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo/rondo/controlplane/internal/driver"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// Host is the node that a [Member] directs. Its methods are called concurrently.
type Host interface {
	// Run acquires a group and starts it. It returns [ledger.ErrFenced] if another node acquired the group first. ctx
	// applies only to the start.
	Run(ctx context.Context, group ledger.Group, request ledger.AcquireRequest) (RunningGroup, error)
	// ProbePeer returns an error unless this node can send requests to peer, both over NATS and over HTTP.
	ProbePeer(ctx context.Context, peer model.Node) error
	// SetIsolated reports that the node has become isolated, or is no longer isolated.
	SetIsolated(isIsolated bool)
	// DropRevoked closes the connections whose token is no longer in the view.
	DropRevoked()
	// Fail reports that the node has stopped its groups and can never run a group again.
	Fail(error)
}

// RunningGroup is a group that a [Host] has started.
type RunningGroup interface {
	// Stop returns when the group has stopped.
	Stop(StopReason)
	// GetProgress must not block.
	GetProgress() driver.Progress
}

// StopReason is the reason why a node stops a group.
type StopReason uint8

const (
	// StopOwnershipLost means that another node may already own the group, so no further reply may be sent.
	StopOwnershipLost StopReason = iota
	// StopTransfer means that another node will acquire the group immediately.
	StopTransfer
	// StopShutdown means that no other node is available to acquire the group.
	StopShutdown
)

// SetHost must be called once, before [Member.Start] and before the node serves requests.
func (m *Member) SetHost(host Host) {
	m.host, m.groups.host, m.prober.probePeer = host, host, host.ProbePeer
}

// Start starts the groups that this node should own, except those whose acquisition is blocked. On a shared ledger it
// then reconciles ownership periodically. In a cluster, the node must already respond to the probes of its peers.
func (m *Member) Start(ctx context.Context) error {
	if m.self.Route != "" {
		if err := m.connectToPeers(ctx); err != nil {
			return err
		}
	}
	if err := m.sendHeartbeat(ctx, m.self.Phase); err != nil {
		return err
	}
	if err := m.reconcileOwnership(ctx); err != nil {
		return err
	}
	m.hasStarted.Store(true)
	if m.ledger.IsShared() {
		m.loops.Go(func() { runPeriodically(m.ctx, pollInterval, nil, m.reconcileAndLog) })
	}
	m.groups.waitForTransitions(ctx, selectAllGroups)
	return cmp.Or(ctx.Err(), m.groups.getAcquisitionError(selectAllGroups))
}

// reconcileAndLog calls [Member.reconcileOwnership]. It logs an error only if it differs from the previous one.
func (m *Member) reconcileAndLog() {
	var errorText string
	if err := m.reconcileOwnership(m.ctx); err != nil && m.ctx.Err() == nil {
		errorText = err.Error()
	}
	if errorText != m.lastErrorText && errorText != "" {
		m.logger.Error("reconciling group ownership with the ledger failed; retrying", "error", errorText)
	} else if errorText != m.lastErrorText {
		m.logger.Info("reconciling group ownership with the ledger succeeds again")
	}
	m.lastErrorText = errorText
}

// ApplyRevocations refreshes the view, and closes the connections whose token is no longer in it.
func (m *Member) ApplyRevocations(ctx context.Context) error {
	err := m.Refresh(ctx)
	m.revocationMu.Lock()
	defer m.revocationMu.Unlock()
	if m.hasPendingRevocation.Swap(false) {
		m.host.DropRevoked()
	}
	return err
}

// ReconcileGroup is [Member.ApplyRevocations], but also starts or stops the group name if this node should, and waits
// for that. Call it after creating or deleting the group.
func (m *Member) ReconcileGroup(ctx context.Context, name string) error {
	isSelected := func(other string) bool { return other == name }
	// A transition that began earlier may be outdated, and would keep the group from being reconciled.
	m.groups.waitForTransitions(ctx, isSelected)
	if err := m.reconcileOwnership(ctx); err != nil {
		return err
	}
	m.groups.waitForTransitions(ctx, isSelected)
	return cmp.Or(ctx.Err(), m.groups.getAcquisitionError(isSelected))
}

// reconcileOwnership refreshes the view, and begins to start and stop groups to match [View.planOwnership]. It stops
// all groups if the node's lease has expired or the ledger's format has been upgraded.
func (m *Member) reconcileOwnership(ctx context.Context) error {
	err := m.ApplyRevocations(ctx)
	m.reconcileMu.Lock()
	defer m.reconcileMu.Unlock()
	view := m.View()
	for _, g := range view.Groups {
		if formatErr := ledger.ValidateFormat(g.Format); errors.Is(formatErr, ledger.ErrUpgraded) {
			m.groups.abortAll(m.ctx)
			m.groups.waitForTransitions(ctx, selectAllGroups)
			m.host.Fail(formatErr)
			return formatErr
		}
	}
	if row := view.FindNode(m.self.Name); row != nil && row.RunID != m.self.RunID {
		err = fmt.Errorf("the node at %s has taken the name %s: give each node its own name", row.URL, row.Name)
	}
	if !m.HasLease() {
		err = cmp.Or(err, errors.New("the node's lease has expired"))
		m.groups.abortAll(m.ctx)
	}
	if m.ledger.IsShared() {
		m.updateHealth(view, err == nil)
	}
	if err == nil {
		m.groups.applyPlan(m.ctx, view, view.planOwnership(m.self.Name))
	}
	return err
}

// Leave stops and releases the node's groups, so that other nodes can acquire them immediately.
func (m *Member) Leave() {
	reason := StopShutdown
	if slices.ContainsFunc(m.View().listLiveNodes(m.self.Name), func(p *Peer) bool { return p.Name != m.self.Name }) {
		reason = StopTransfer
	}
	ctx := context.WithoutCancel(m.ctx)
	err := m.sendHeartbeat(ctx, model.PhaseLeaving)
	m.groups.closeGroups(ctx, reason)
	if err = errors.Join(err, m.sendHeartbeat(ctx, model.PhaseStopped)); err != nil {
		m.logger.Warn("recording the node's shutdown in the ledger failed; its lease will expire", "error", err)
	}
}

// Close stops the heartbeats, the probes and the reconciliation. Call it after [Member.Leave].
func (m *Member) Close() {
	m.cancel()
	m.loops.Wait()
	m.prober.loops.Wait()
}
