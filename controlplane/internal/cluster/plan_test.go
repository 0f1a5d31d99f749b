package cluster

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/ledger"
)

// drawView returns a view with arbitrary links, isolation flags, stalls and owners, and its live nodes.
func drawView(t *rapid.T) (v *View, live []*Peer) {
	v = &View{Nodes: make([]Peer, rapid.IntRange(1, 7).Draw(t, "nodes"))}
	for i := range rapid.IntRange(1, 10).Draw(t, "groups") {
		owner := rapid.SampledFrom([]string{"", "0", "1", "2", "3", "4"}).Draw(t, "owner")
		v.Groups = append(v.Groups, ledger.GroupView{Name: fmt.Sprint(i), Owner: owner})
	}
	drawBool := func(percent int) bool { return rapid.IntRange(0, 99).Draw(t, "percentile") >= 100-percent }
	brokenPercent := rapid.SampledFrom([]int{0, 10, 40, 100}).Draw(t, "brokenPercent")
	stalledPercent := rapid.SampledFrom([]int{0, 10, 80}).Draw(t, "stalledPercent")
	for i := range v.Nodes {
		p := &v.Nodes[i]
		*p = Peer{Name: fmt.Sprint(i), RunID: fmt.Sprint("run", i), Route: "r", Phase: model.PhaseServing, hasSentHeartbeat: true}
		p.IsIsolated = drawBool(30)
		for j := range v.Nodes {
			if i != j && !drawBool(brokenPercent) {
				p.ReachablePeers = append(p.ReachablePeers, fmt.Sprint("run", j))
			}
		}
		for _, g := range v.Groups {
			if drawBool(stalledPercent) {
				p.StalledGroups = append(p.StalledGroups, g.Name)
			}
		}
		if i > 0 && drawBool(20) {
			p.heartbeatAge = 2 * leaseDuration
		} else {
			live = append(live, p)
		}
	}
	return v, live
}

func areAllConnected(nodes []*Peer) bool {
	for i, a := range nodes {
		if slices.ContainsFunc(nodes[:i], func(b *Peer) bool { return !a.reachesNode(b) || !b.reachesNode(a) }) {
			return false
		}
	}
	return true
}

func TestSelectServingNodesReturnsOneLargestConnectedSet(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		v, live := drawView(t)
		serving := v.selectServingNodes(live[0].Name)
		require.True(t, areAllConnected(serving))
		require.Subset(t, live, serving)
		for _, p := range live {
			require.Equal(t, serving, v.selectServingNodes(p.Name), "node %s selects another set", p.Name)
		}
		for mask := range 1 << len(live) {
			var subset []*Peer
			for i, p := range live {
				if mask>>i&1 == 1 {
					subset = append(subset, p)
				}
			}
			if areAllConnected(subset) {
				require.LessOrEqual(t, slices.Compare(v.scoreServingNodes(subset, live), v.scoreServingNodes(serving, live)), 0)
				require.LessOrEqual(t, len(subset), len(serving))
			}
		}
	})
}

// applyDecisions applies the decisions that self makes from view to v, and reports whether that changed v.
func applyDecisions(t *rapid.T, v, view *View, self *Peer) (hasChanged bool) {
	plan := view.planOwnership(self.Name)
	for i, g := range view.Groups {
		isAssigned := slices.Contains(plan, g)
		if isAssigned == (g.Owner == self.Name) {
			continue
		}
		if owner := view.FindOwner(&g); isAssigned && owner != nil && !owner.IsIsolated {
			require.Contains(t, owner.StalledGroups, g.Name, "node %s acquires a group that runs on a live owner", self.Name)
		}
		if hasChanged = true; v.Groups[i].Owner == g.Owner { // the ledger's compare-and-swap
			v.Groups[i].Owner = map[bool]string{true: self.Name}[isAssigned]
		}
	}
	shouldIsolate := view.shouldIsolate(self.Name)
	hasChanged = hasChanged || shouldIsolate != self.IsIsolated
	self.IsIsolated = shouldIsolate
	return hasChanged
}

func TestOwnershipConvergesOnConnectedNodes(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		v, live := drawView(t)
		for round, hasChanged := 0, true; hasChanged; round++ {
			require.Less(t, round, 4*len(v.Groups)+8, "ownership does not converge: %+v", v)
			// Nodes decide either one after another, or concurrently from the same view.
			view := v
			if hasChanged = false; rapid.Bool().Draw(t, "concurrent") {
				view = &View{Nodes: slices.Clone(v.Nodes), Groups: slices.Clone(v.Groups)}
			}
			for _, self := range rapid.Permutation(live).Draw(t, "order") {
				hasChanged = applyDecisions(t, v, view, self) || hasChanged
			}
		}

		serving := slices.DeleteFunc(slices.Clone(live), func(p *Peer) bool { return p.IsIsolated })
		require.True(t, areAllConnected(serving))
		for _, g := range v.Groups {
			owner := v.FindOwner(&g)
			require.Contains(t, serving, owner, "group %s has no serving owner", g.Name)
			for _, p := range serving {
				if slices.Contains(owner.StalledGroups, g.Name) {
					require.Contains(t, p.StalledGroups, g.Name, "a stalled group stays although node %s could run it", p.Name)
				}
			}
		}
		var groupCounts []int
		for _, p := range serving {
			if len(p.StalledGroups) == 0 {
				groupCounts = append(groupCounts, countMatches(v.Groups, func(g ledger.GroupView) bool { return g.Owner == p.Name }))
			}
		}
		if len(groupCounts) > 0 {
			require.LessOrEqual(t, slices.Max(groupCounts), slices.Min(groupCounts)+1, "groups are unevenly distributed")
		}
	})
}
