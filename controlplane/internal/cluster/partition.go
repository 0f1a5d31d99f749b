package cluster

import (
	"slices"

	"github.com/rondo/rondo/ledger"
)

// listLiveNodes returns, in name order, the nodes that can accept groups, and in any case the node selfName. For a node
// without a cluster it returns only that node.
func (v *View) listLiveNodes(selfName string) (nodes []*Peer) {
	self := v.FindNode(selfName)
	for i := range v.Nodes {
		if p := &v.Nodes[i]; p == self || self != nil && self.Route != "" && p.Route != "" && p.canAcceptGroups() {
			nodes = append(nodes, p)
		}
	}
	return nodes
}

func (p *Peer) reachesNode(other *Peer) bool { return slices.Contains(p.ReachablePeers, other.RunID) }

// areConnected reports whether a and b both reach each other.
func areConnected(a, b *Peer) bool { return a.reachesNode(b) && b.reachesNode(a) }

// selectServingNodes returns the live nodes that should serve groups: the largest set whose members are all connected
// to each other, so that any of them can accept the clients of any group. The set is not empty if selfName is in the
// view.
//
// No majority is required, because the ledger, and not the set, ensures that a group has only one owner.
func (v *View) selectServingNodes(selfName string) []*Peer {
	live := v.listLiveNodes(selfName)
	var best []*Peer
	var search func(members, candidates []*Peer)
	// Each of candidates is connected to all of members. Sets are visited in name order, so that order breaks ties.
	search = func(members, candidates []*Peer) {
		if len(members)+len(candidates) < len(best) {
			return
		}
		if len(candidates) == 0 {
			if slices.Compare(v.scoreServingNodes(members, live), v.scoreServingNodes(best, live)) > 0 {
				best = slices.Clone(members)
			}
			return
		}
		next, rest := candidates[0], candidates[1:]
		connected := slices.DeleteFunc(slices.Clone(rest), func(p *Peer) bool { return !areConnected(next, p) })
		search(append(members, next), connected)
		if len(connected) < len(rest) { // otherwise adding next would enlarge every set without it
			search(members, rest)
		}
	}
	search(nil, live)
	return best
}

// scoreServingNodes returns the criteria by which sets of connected nodes are compared, most significant first. Among
// sets of equal size, the one that is already serving precedes all criteria that serving can change, so the choice does
// not alternate.
func (v *View) scoreServingNodes(members, live []*Peer) []int {
	var unstalledCount, servingCount, reachedCount, groupCount int
	for _, member := range members {
		if len(member.StalledGroups) == 0 {
			unstalledCount++
		}
		if !member.IsIsolated {
			servingCount++
		}
		// A node that its peers cannot reach is probably unreachable for clients too.
		reachedCount += countMatches(live, func(p *Peer) bool { return p.reachesNode(member) })
		groupCount += countMatches(v.Groups, func(g ledger.GroupView) bool { return g.Owner == member.Name })
	}
	return []int{len(members), unstalledCount, servingCount, reachedCount, groupCount}
}

func countMatches[T any](values []T, isMatch func(T) bool) (count int) {
	for _, value := range values {
		if isMatch(value) {
			count++
		}
	}
	return count
}

// shouldIsolate reports whether the node selfName is outside the set of [View.selectServingNodes].
func (v *View) shouldIsolate(selfName string) bool {
	return !slices.Contains(v.selectServingNodes(selfName), v.FindNode(selfName))
}
