package cluster

import (
	"cmp"
	"slices"

	"github.com/rondo/rondo/ledger"
)

// listCandidates returns, in name order, the nodes to which groups can be assigned.
func (v *View) listCandidates(selfName string) []*Peer {
	return slices.DeleteFunc(v.selectServingNodes(selfName), func(p *Peer) bool { return p.IsIsolated })
}

// The results of [Peer.rankForGroup], from the most suitable owner to the least.
const (
	rankHealthy = iota
	rankOtherGroupStalled
	rankGroupStalled
)

func (p *Peer) rankForGroup(name string) int {
	if _, isStalled := slices.BinarySearch(p.StalledGroups, name); isStalled {
		return rankGroupStalled
	} else if len(p.StalledGroups) > 0 {
		return rankOtherGroupStalled
	}
	return rankHealthy
}

// shouldReplaceOwner reports whether one of candidates should take the group groupName from its live owner.
func shouldReplaceOwner(groupName string, owner *Peer, candidates []*Peer) bool {
	if owner.IsIsolated && owner.Phase.AcceptsGroups() {
		return len(candidates) > 0
	}
	isStalledOn := func(p *Peer) bool { return p.rankForGroup(groupName) == rankGroupStalled }
	return isStalledOn(owner) && countMatches(candidates, isStalledOn) < len(candidates)
}

// planOwnership returns the groups that the node selfName should own.
//
//   - A group without a live owner is assigned to the healthy candidate with the fewest groups.
//   - So is a group that is stalled on its owner, unless it has stalled on all candidates.
//   - So is a group of an isolated node, unless there is no candidate. Neither waits for the owner to release it.
//   - A healthy node that has at least two groups more than another releases one.
//
// If two nodes compute conflicting plans, the acquisition fails for one of them, which is harmless.
func (v *View) planOwnership(selfName string) (assigned []ledger.GroupView) {
	self, candidates := v.FindNode(selfName), v.listCandidates(selfName)
	if self == nil {
		return nil
	}
	groupCounts := map[*Peer]int{}
	var unowned []ledger.GroupView
	for _, g := range v.Groups {
		owner := v.FindOwner(&g)
		if g.Owner == selfName {
			owner = self
		}
		if owner == nil || shouldReplaceOwner(g.Name, owner, candidates) {
			unowned = append(unowned, g)
		} else if groupCounts[owner]++; owner == self {
			assigned = append(assigned, g)
		}
	}
	if !slices.Contains(candidates, self) {
		return assigned
	}
	isUnderloaded := func(p *Peer) bool { return len(p.StalledGroups) == 0 && groupCounts[p]+2 <= groupCounts[self] }
	if len(unowned) == 0 && len(self.StalledGroups) == 0 && slices.ContainsFunc(candidates, isUnderloaded) {
		return assigned[:len(assigned)-1]
	}
	for _, g := range unowned {
		newOwner := slices.MinFunc(candidates, func(a, b *Peer) int { // all nodes break ties alike, by name
			return cmp.Or(a.rankForGroup(g.Name)-b.rankForGroup(g.Name), groupCounts[a]-groupCounts[b])
		})
		if groupCounts[newOwner]++; newOwner == self {
			assigned = append(assigned, g)
		}
	}
	return assigned
}
