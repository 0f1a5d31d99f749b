package chaos

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/rondo/rondo/internal/testkit/pgserver"
	"github.com/rondo/rondo/loadtest/chaos/internal/testnet"
)

// The ports in a namespaceTopology, where each server has a host of its own.
const httpPort, routePort, natsPort, databasePort = 7420, 7421, 7422, 5432

// CheckNamespaceSupport returns an error that names the cause if this process cannot use [Config.UsesNamespaces].
func CheckNamespaceSupport(ctx context.Context) error { return testnet.CheckSupport(ctx) }

// namespaceTopology runs each node and each database server in a network namespace of its own. This process and its
// other children share a further one. No proxy stands between a node and its clients, peers or database, so their TCP
// timeouts work as they do on a real network.
type namespaceTopology struct {
	network   *testnet.Network
	nodeHosts []*testnet.Host
	database  replicatedDatabase
}

func newNamespaceTopology(ctx context.Context, config *Config) (*namespaceTopology, error) {
	network, err := testnet.New(ctx)
	if err != nil {
		return nil, err
	}
	hosts := make([]*testnet.Host, 2+config.Nodes)
	for i := range hosts {
		if hosts[i], err = network.AddHost(ctx); err != nil {
			return nil, errors.Join(err, network.Close())
		}
	}
	return &namespaceTopology{network: network, nodeHosts: hosts[2:], database: replicatedDatabase{
		network: network, address: network.AllocateAddress(), isAsynchronous: config.HasAsyncStandby,
		primaryHost: hosts[0], standbyHost: hosts[1],
	}}, nil
}

func (t *namespaceTopology) startDatabase(ctx context.Context) (string, error) {
	return t.database.getURL(), t.database.start(ctx)
}

func (t *namespaceTopology) lockPrimary() (*pgserver.Server, func()) {
	t.database.mu.Lock()
	return t.database.primary, t.database.mu.Unlock
}

func (t *namespaceTopology) connectNode(_ context.Context, index int) (nodeEndpoint, error) {
	host := t.nodeHosts[index]
	formatAddress := func(port int) string { return fmt.Sprintf("%s:%d", host.Address, port) }
	return nodeEndpoint{
		serveArgs: []string{
			"--advertise", host.Address.String(), "--allow-plaintext", "--ledger", t.database.getURL(),
			"--http", formatAddress(httpPort), "--nats", formatAddress(natsPort), "--cluster", formatAddress(routePort),
		},
		httpAddress: formatAddress(httpPort), natsAddress: formatAddress(natsPort), prepareCommand: host.PrepareCommand,
	}, nil
}

func (t *namespaceTopology) getLocalHost() string { return t.network.Local.Address.String() }

func (t *namespaceTopology) getClientLink() link {
	return packetLink{Clients: listAddresses(t.network.Local), ServerPorts: []int{httpPort, natsPort}}
}

func (t *namespaceTopology) getRouteLink() link { return packetLink{ServerPorts: []int{routePort}} }

func (t *namespaceTopology) getDatabaseLink(index int) link {
	return packetLink{Clients: listAddresses(t.nodeHosts[index]), Servers: []netip.Addr{t.database.address}}
}

func (t *namespaceTopology) close() []string {
	defer t.network.Close() //nolint:errcheck // it closes only files that are open for reading
	return stopServers(t.database.primary, t.database.standby)
}

func listAddresses(hosts ...*testnet.Host) (addresses []netip.Addr) {
	for _, h := range hosts {
		addresses = append(addresses, h.Address)
	}
	return addresses
}
