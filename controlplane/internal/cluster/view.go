// Package cluster assigns each group to one owner node. Nodes coordinate only through the ledger: each increments its
// heartbeat sequence there every second, and measures the age of the others' heartbeats on its own clock.
// With its heartbeat a node records which peers it reaches and which of its groups are stalled, so all nodes derive the
// same assignment from the same rows.
package cluster

import (
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

const (
	heartbeatInterval = time.Second
	// leaseDuration is how long a node keeps its groups without a heartbeat.
	leaseDuration = 5 * time.Second
)

// View is an immutable snapshot of the ledger's nodes, groups and tokens.
type View struct {
	Nodes  []Peer
	Groups []ledger.GroupView
	// Tokens maps the hash of each token to its caller.
	Tokens map[string]model.Caller
	// pollNumber is the value of [Member.pollCount] for the poll that read the view.
	pollNumber int64
}

// Peer is a node's row together with the local node's observations of its heartbeats.
type Peer struct {
	model.Node
	// heartbeatAge is how long the heartbeat sequence has been observed unchanged. hasSentHeartbeat is set once it has
	// been observed to change.
	heartbeatAge     time.Duration
	hasSentHeartbeat bool
}

// IsDown reports whether the node has stopped or its lease has expired, so that other nodes may acquire its groups.
func (p *Peer) IsDown() bool { return p.Phase == model.PhaseStopped || p.heartbeatAge > leaseDuration }

func (p *Peer) hasRecentHeartbeat() bool { return p.heartbeatAge < leaseDuration/2 }

// canAcceptGroups is false for a node whose lease is close to expiry, or for which no heartbeat has been observed yet.
func (p *Peer) canAcceptGroups() bool {
	return p.Phase.AcceptsGroups() && p.hasSentHeartbeat && p.hasRecentHeartbeat()
}

// FindNode returns the node with the given name, or nil.
func (v *View) FindNode(name string) *Peer {
	if i := slices.IndexFunc(v.Nodes, func(p Peer) bool { return p.Name == name }); i >= 0 {
		return &v.Nodes[i]
	}
	return nil
}

// FindGroup returns the group with the given name, or nil.
func (v *View) FindGroup(name string) *ledger.GroupView {
	if i := slices.IndexFunc(v.Groups, func(g ledger.GroupView) bool { return g.Name == name }); i >= 0 {
		return &v.Groups[i]
	}
	return nil
}

// FindOwner returns the owner of g, or nil if g has no owner or its owner is down.
func (v *View) FindOwner(g *ledger.GroupView) *Peer {
	if p := v.FindNode(g.Owner); p != nil && !p.IsDown() {
		return p
	}
	return nil
}

// trackHeartbeats returns nodes as peers. It adds observedDuration to the heartbeat age of each node whose heartbeat is
// unchanged since v, and resets the age of the others.
func (v *View) trackHeartbeats(nodes []*model.Node, observedDuration time.Duration) []Peer {
	peers := make([]Peer, len(nodes))
	for i, node := range nodes {
		peers[i].Node = *node
		previous := v.FindNode(node.Name)
		if previous != nil && previous.RunID == node.RunID && previous.HeartbeatSequence == node.HeartbeatSequence {
			peers[i].heartbeatAge, peers[i].hasSentHeartbeat = previous.heartbeatAge+observedDuration, previous.hasSentHeartbeat
		} else {
			peers[i].hasSentHeartbeat = previous != nil
		}
	}
	return peers
}
