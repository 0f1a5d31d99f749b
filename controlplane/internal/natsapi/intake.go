package natsapi

import (
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rondo/rondo/controlplane/internal/forwarding"
	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/broker"
)

// Intake receives the messages that plain NATS clients publish to this node, and forwards them to the owners of their
// groups. A group uses no resources here until one of its clients connects to this node.
type Intake struct {
	logger *slog.Logger
	// heldBytes is the size of the messages in all queues.
	heldBytes atomic.Int64
	// unavailableCause points to the argument of [Intake.SetUnavailableCause].
	unavailableCause atomic.Pointer[error]

	mu       sync.Mutex
	isClosed bool
	groups   map[string]*groupIntake
	// ownersByGroup is zero for a group that this node does not own.
	ownersByGroup map[string]localOwners
}

// localOwners has the receiver on this node for each queue of a group, or nil.
type localOwners struct{ publishes, subscribers forwarding.Owner }

// NewIntake returns an Intake without groups.
func NewIntake(logger *slog.Logger) *Intake {
	return &Intake{logger: logger, groups: map[string]*groupIntake{}, ownersByGroup: map[string]localOwners{}}
}

// OpenGroup starts to receive the messages of group from b, unless it does already.
func (in *Intake) OpenGroup(b *broker.Broker, group string) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.isClosed {
		return errors.New("the node is stopping")
	}
	if in.closeIfDeleted(group); in.groups[group] != nil {
		return nil
	}
	g := &groupIntake{
		broker: b, name: group, accountName: b.GetAccountName(group),
		unavailableCause: &in.unavailableCause, logger: in.logger.With("group", group),
	}
	if err := g.open(&in.heldBytes); err != nil {
		g.close()
		return err
	}
	in.groups[group] = g
	g.setLocalOwners(in.ownersByGroup[group])
	return nil
}

// SetUnavailableCause adds cause to the error of each request that no owner confirms in time. nil removes it.
func (in *Intake) SetUnavailableCause(cause error) { in.unavailableCause.Store(&cause) }

// CloseDeletedGroups disconnects the clients of each deleted group, and drops the messages that are held for it.
func (in *Intake) CloseDeletedGroups() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for group := range in.groups {
		in.closeIfDeleted(group)
	}
}

// closeIfDeleted is CloseDeletedGroups for one group. The caller holds mu.
func (in *Intake) closeIfDeleted(group string) {
	if g := in.groups[group]; g != nil && !in.isClosed && g.broker.GetAccountName(group) != g.accountName {
		delete(in.groups, group)
		g.broker.DisconnectRevokedClients()
		g.close()
	}
}

// RegisterOwner passes the publishes for the group of s directly to s, until unregister is called.
func (in *Intake) RegisterOwner(s *Server) (unregister func()) {
	in.updateLocalOwners(s.groupName, func(owners *localOwners) { owners.publishes = publishOwner{s} })
	return func() { in.updateLocalOwners(s.groupName, func(owners *localOwners) { owners.publishes = nil }) }
}

func (in *Intake) updateLocalOwners(group string, update func(*localOwners)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	owners := in.ownersByGroup[group]
	update(&owners)
	if in.ownersByGroup[group] = owners; in.groups[group] != nil {
		in.groups[group].setLocalOwners(owners)
	}
}

func (in *Intake) listGroups() []*groupIntake {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Collect(maps.Values(in.groups))
}

// ListMetrics returns the measurements of each open group.
func (in *Intake) ListMetrics() (metrics []service.IntakeMetrics) {
	for _, g := range in.listGroups() {
		metrics = append(metrics, g.getMetrics())
	}
	return metrics
}

// Drain disconnects the plain NATS clients of b, which then buffer their messages or publish them to another node. It
// returns when owners have confirmed all received messages, or after [forwarding.RequestTimeout]. An SDK, which is
// recognized by its subscription to changes of owner, stays connected so that its workers can report.
func (in *Intake) Drain(b *broker.Broker) {
	if err := b.DisconnectClients(streams.FormatOwnerChangeSubject); err != nil {
		in.logger.Warn("disconnecting the NATS clients failed", "error", err)
	}
	deadline := time.Now().Add(forwarding.RequestTimeout)
	for _, g := range in.listGroups() {
		g.waitUntilEmpty(deadline)
	}
}

// Close stops receiving messages. It drops and logs those that no owner has confirmed.
func (in *Intake) Close() {
	in.mu.Lock()
	in.isClosed = true
	in.mu.Unlock()
	for _, g := range in.listGroups() {
		g.close()
	}
}
