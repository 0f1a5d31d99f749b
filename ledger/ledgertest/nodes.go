package ledgertest

import (
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

func checkNodeWritesMatchRunID(f *fixture) {
	old := &model.Node{
		Name: "a", RunID: "1", URL: "http://a", AdminTokenHash: "h", StartedAt: 1, Phase: model.PhaseServing,
	}
	current := &model.Node{
		Name: "a", RunID: "2", URL: "http://b", Route: "b:1", AdminTokenHash: "i", StartedAt: 2, Phase: model.PhaseServing,
	}
	f.requireNoError(f.ledger.SaveNode(f.ctx, old))
	f.requireNoError(f.ledger.SaveNode(f.ctx, current))
	current.HeartbeatSequence, current.Phase = 7, model.PhaseLeaving
	current.NodeHealth = model.NodeHealth{
		ReachablePeers: []string{"3", "4"}, IsIsolated: true, StalledGroups: []string{"g", "h"}, Problem: "text",
	}
	f.requireNoError(f.ledger.SaveHeartbeat(f.ctx, current))
	f.requireFenced(f.ledger.SaveHeartbeat(f.ctx, old))
	f.requireNoError(f.ledger.DeleteNode(f.ctx, old))
	nodes, err := f.ledger.ListNodes(f.ctx)
	f.requireNoError(err)
	requireEqual(f, []*model.Node{current}, nodes)

	// Nodes that start concurrently must get the same secret and the same group.
	var secrets [4]string
	var groups [4]ledger.Group
	var starts errgroup.Group
	for i := range secrets {
		starts.Go(func() (err error) {
			if secrets[i], err = f.ledger.EnsureClusterSecret(f.ctx); err == nil {
				groups[i], err = f.ledger.EnsureGroup(f.ctx, "new", model.GroupSettings{})
			}
			return err
		})
	}
	f.requireNoError(starts.Wait())
	requireEqual(f, 1, len(slices.Compact(secrets[:])))
	requireEqual(f, []ledger.Group{{Name: "new", Number: 1}}, slices.Compact(groups[:]))
}

func checkAcquireRequiresCurrentOwner(f *fixture) {
	acquire := func(node, previousOwner string) error {
		_, err := f.ledger.Acquire(f.ctx, f.group, ledger.AcquireRequest{Node: node, PreviousOwner: previousOwner})
		return err
	}
	f.requireFenced(acquire("b", ""))
	f.requireNoError(acquire("b", "a"))
	f.requireFenced(acquire("c", "a"))
	f.requireNoError(f.ledger.Release(f.ctx, f.group, "a", 0))
	f.requireFenced(acquire("a", ""))
	f.requireNoError(f.ledger.Release(f.ctx, f.group, "b", 0))
	f.requireNoError(acquire("c", ""))
	groups, err := f.ledger.ListGroups(f.ctx)
	f.requireNoError(err)
	requireEqual(f, []ledger.GroupView{{Group: f.group, Owner: "c", Format: dialect.SchemaVersion}}, groups)
}
