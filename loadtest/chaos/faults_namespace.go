package chaos

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/rondo/rondo/loadtest/chaos/internal/testnet"
)

// replicationLag is how long the primary runs without its standby before a failover. Only synchronous replication
// prevents the loss of the commits from that period.
const replicationLag = time.Second

// namespaceFaultKinds require a namespaceTopology.
var namespaceFaultKinds = []faultKind{
	{"partition-peers", newPartitionInjector(selectPeers)},
	{"partition-one-way", partitionOneWay},
	{"partition-link", newPartitionInjector(selectOnePeer)},
	{"partition-database", newPartitionInjector(selectDatabase)},
	{"drop-peers", newSilentDropInjector(selectPeers)},
	{"drop-database", newSilentDropInjector(selectDatabase)},
	{"drop-clients", newSilentDropInjector(selectClients)},
	{"misroute-database", misrouteDatabase},
	{"promote-standby", promoteStandby},
}

// remoteSelector returns the addresses from which a fault separates n, and their description.
type remoteSelector func(f *fault, n *node) (addresses []netip.Addr, description string)

func selectPeers(f *fault, n *node) ([]netip.Addr, string) {
	return slices.Delete(listAddresses(f.namespaces.nodeHosts...), n.index, n.index+1), "its peers"
}

func selectOnePeer(f *fault, n *node) ([]netip.Addr, string) {
	peer := f.nodes[(n.index+1+f.targetSelector%(len(f.nodes)-1))%len(f.nodes)]
	return listAddresses(f.namespaces.nodeHosts[peer.index]), peer.name
}

func selectDatabase(f *fault, _ *node) ([]netip.Addr, string) {
	return []netip.Addr{f.namespaces.database.address}, "the database"
}

func selectClients(f *fault, _ *node) ([]netip.Addr, string) {
	return listAddresses(f.namespaces.network.Local), "its clients"
}

// buildNodeRule returns a rule for the packets that n sends to remotes, and the description of that link.
func (f *fault) buildNodeRule(n *node, selectRemotes remoteSelector, action testnet.Action) (testnet.Rule, string) {
	remotes, description := selectRemotes(f, n)
	rule := testnet.Rule{Clients: listAddresses(f.namespaces.nodeHosts[n.index]), Servers: remotes, Action: action}
	return rule, n.name + " and " + description
}

// newPartitionInjector returns an injector that drops all packets between a node and some remote hosts.
func newPartitionInjector(selectRemotes remoteSelector) func(context.Context, *fault) error {
	return func(ctx context.Context, f *fault) error {
		rule, target := f.buildNodeRule(f.selectNode(ctx), selectRemotes, testnet.Drop)
		f.beforeInject(target)
		return f.applyRules(ctx, rule.MatchBothDirections()...)
	}
}

func partitionOneWay(ctx context.Context, f *fault) error {
	rule, target := f.buildNodeRule(f.selectNode(ctx), selectPeers, testnet.Drop)
	direction := " (outbound)"
	if rule.MatchesReplies = f.affectsHalf; rule.MatchesReplies {
		direction = " (inbound)"
	}
	f.beforeInject(target + direction)
	return f.applyRules(ctx, rule)
}

// newSilentDropInjector returns an injector that drops the packets of the established connections between a node and
// some remote hosts. The filter is never removed, so those connections do not recover.
func newSilentDropInjector(selectRemotes remoteSelector) func(context.Context, *fault) error {
	return func(ctx context.Context, f *fault) error {
		rule, target := f.buildNodeRule(f.selectNode(ctx), selectRemotes, testnet.DropEstablished)
		f.beforeInject(target)
		_, err := f.holdFilter(ctx, rule.MatchBothDirections)
		return err
	}
}

// misrouteDatabase moves the database's address to the hot standby, and back when the nodes have sent packets there.
func misrouteDatabase(ctx context.Context, f *fault) error {
	d := &f.namespaces.database
	d.mu.Lock()
	defer d.mu.Unlock()
	f.beforeInject("PostgreSQL")
	if err := d.moveAddress(ctx, d.primaryHost, d.standbyHost, true); err != nil {
		return err
	}
	rule := testnet.Rule{
		Clients: listAddresses(f.namespaces.nodeHosts...), Servers: []netip.Addr{d.address}, Action: testnet.Count,
	}
	if err := f.applyRules(ctx, rule); err != nil {
		return err
	}
	return d.moveAddress(ctx, d.standbyHost, d.primaryHost, false)
}

// promoteStandby interrupts replication, kills the primary, and fails over to the standby. In half of the cases the
// primary's host becomes unreachable too, so that the nodes' connections are not closed.
func promoteStandby(ctx context.Context, f *fault) error {
	d := &f.namespaces.database
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.waitForReplication(ctx); err != nil {
		return err
	}
	target := "the primary's process"
	if f.affectsHalf {
		target = "the primary's host"
	}
	f.beforeInject(target)
	replicationRule := testnet.Rule{
		Clients: listAddresses(d.standbyHost), Servers: listAddresses(d.primaryHost), Action: testnet.Drop,
	}
	replicationFilter, err := f.addEffectiveFilter(ctx, replicationRule.MatchBothDirections)
	if err != nil {
		return err
	}
	sleepContext(ctx, replicationLag)
	filters := []*testnet.Filter{replicationFilter}
	if f.affectsHalf {
		hostRule := testnet.Rule{
			Clients: listAddresses(f.namespaces.nodeHosts...), Servers: []netip.Addr{d.address}, Action: testnet.Drop,
		}
		hostFilter, err := d.network.AddFilter(ctx, hostRule.MatchBothDirections()...)
		if err != nil {
			return err
		}
		filters = append(filters, hostFilter)
	}
	err = d.failOver(ctx, f.duration)
	for i := 0; i < len(filters) && err == nil; i++ {
		err = filters[i].Remove(ctx)
	}
	if err != nil {
		return err
	}
	return d.buildStandby(ctx)
}
