package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/rondo/rondo/internal/wallclock"

	"github.com/rondo/rondo/internal/model"
)

const (
	probeInterval, probeTimeout = time.Second, 2 * time.Second
	// initialProbeInterval applies to a new peer for linkTimeout, because a starting node waits for its links.
	initialProbeInterval = 100 * time.Millisecond
)

// prober maintains a [link] to each running peer.
type prober struct {
	probePeer func(context.Context, model.Node) error
	logger    *slog.Logger
	loops     sync.WaitGroup

	// mu guards peersByRunID and its values.
	mu           sync.Mutex
	peersByRunID map[string]*probedPeer
}

type probedPeer struct {
	name string
	link link
	// isUnreachable is true while the link is down, except during the first linkTimeout of a new peer.
	isUnreachable bool
	stopProbes    context.CancelFunc
}

// setPeers probes exactly the given nodes from now on, until ctx ends. It discards the links to all others.
func (p *prober) setPeers(ctx context.Context, nodes []model.Node) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for runID, peer := range p.peersByRunID {
		if !slices.ContainsFunc(nodes, func(n model.Node) bool { return n.RunID == runID }) {
			peer.stopProbes()
			delete(p.peersByRunID, runID)
		}
	}
	for _, node := range nodes {
		if p.peersByRunID[node.RunID] == nil {
			ctx, cancel := context.WithCancel(ctx)
			peer := &probedPeer{name: node.Name, stopProbes: cancel}
			p.peersByRunID[node.RunID] = peer
			p.loops.Go(func() { p.runProbes(ctx, node, peer) })
		}
	}
}

func (p *prober) runProbes(ctx context.Context, node model.Node, peer *probedPeer) {
	for addedAt := time.Now(); ctx.Err() == nil; {
		startedAt := time.Now()
		probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
		err := p.probePeer(probeCtx, node)
		if cancel(); ctx.Err() != nil {
			return
		}
		p.mu.Lock()
		peer.link.recordProbe(startedAt, time.Now(), err)
		isNew := !peer.link.hasBeenUp() && time.Since(addedAt) < linkTimeout
		if isUnreachable := !peer.link.isUp && !isNew; isUnreachable != peer.isUnreachable {
			if peer.isUnreachable = isUnreachable; isUnreachable {
				p.logger.Warn("another node is unreachable", "node", node.Name, "error", err)
			} else {
				p.logger.Info("another node is reachable again", "node", node.Name)
			}
		}
		p.mu.Unlock()
		interval := probeInterval
		if isNew {
			interval = initialProbeInterval
		}
		wallclock.Sleep(ctx, interval-time.Since(startedAt))
	}
}

// listLinks returns the RunID of each reachable peer, and a description of each unreachable one. Both are sorted.
func (p *prober) listLinks() (reachableRunIDs, problems []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for runID, peer := range p.peersByRunID {
		if peer.link.isUp {
			reachableRunIDs = append(reachableRunIDs, runID)
		} else if peer.isUnreachable {
			problems = append(problems, fmt.Sprintf("cannot reach node %s: %v", peer.name, peer.link.lastErr))
		}
	}
	slices.Sort(reachableRunIDs)
	slices.Sort(problems)
	return reachableRunIDs, problems
}
