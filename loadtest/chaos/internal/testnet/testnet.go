// Package testnet builds an Ethernet network of Linux network namespaces, and filters the packets that cross it.
//
// The namespaces are anonymous: only the file descriptors of this process and the processes that run in them keep them
// alive. They cannot collide with those of another run, and the kernel removes them even after SIGKILL.
package testnet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"sync/atomic"
)

// subnet is reserved for documentation by RFC 5737, so no real host has one of its addresses.
var subnet = netip.MustParsePrefix("192.0.2.0/24")

// Network is a bridge in a namespace of its own, to which each host is connected by a veth pair. Add all hosts and
// allocate all addresses first. The other methods are safe for concurrent use.
type Network struct {
	// Local is the host in which this process runs.
	Local *Host

	bridge      *namespace
	hosts       []*Host
	lastAddress netip.Addr
	filterCount atomic.Int64
}

// Host is a network namespace with one address.
type Host struct {
	Address netip.Addr

	namespace *namespace
	// bridgePort is the name of the veth device in the bridge's namespace.
	bridgePort string
}

// New creates a network, and connects this process to it. It requires a successful call of [IsolateProcess].
func New(ctx context.Context) (n *Network, err error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 }); i >= 0 {
		return nil, fmt.Errorf("interface %s is up: the process must run in a new network namespace", interfaces[i].Name)
	}
	n = &Network{lastAddress: subnet.Addr()}
	if n.bridge, err = createNamespace(ctx); err != nil {
		return nil, err
	}
	var local *namespace
	if err = n.bridge.runIP(ctx, "link add bridge0 up type bridge"); err == nil {
		local, err = openNamespace("self")
	}
	if err == nil {
		n.Local, err = n.connectHost(ctx, local)
	}
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// AllocateAddress returns an address that no host has.
func (n *Network) AllocateAddress() netip.Addr {
	n.lastAddress = n.lastAddress.Next()
	return n.lastAddress
}

// AddHost creates a host that can reach all other hosts.
func (n *Network) AddHost(ctx context.Context) (*Host, error) {
	ns, err := createNamespace(ctx)
	if err != nil {
		return nil, err
	}
	return n.connectHost(ctx, ns)
}

func (n *Network) connectHost(ctx context.Context, ns *namespace) (*Host, error) {
	h := &Host{Address: n.AllocateAddress(), namespace: ns, bridgePort: fmt.Sprint("port", len(n.hosts))}
	n.hosts = append(n.hosts, h)
	err := n.bridge.runIP(ctx,
		fmt.Sprintf("link add %s type veth peer name eth0 netns %s", h.bridgePort, ns.getPath()),
		fmt.Sprintf("link set %s master bridge0 up", h.bridgePort))
	if err != nil {
		return nil, err
	}
	return h, ns.runIP(ctx, "link set lo up", "link set eth0 up",
		fmt.Sprintf("address add %s/%d dev eth0", h.Address, subnet.Bits()))
}

// MoveAddress removes address from the host from, unless that is nil, and adds it to the host to. It updates the ARP
// caches of all hosts, as a gratuitous ARP reply would.
func (n *Network) MoveAddress(ctx context.Context, address netip.Addr, from, to *Host) (err error) {
	if from != nil {
		err = from.namespace.runIP(ctx, fmt.Sprintf("address delete %s/32 dev eth0", address))
	}
	if err == nil {
		err = to.namespace.runIP(ctx, fmt.Sprintf("address add %s/32 dev eth0", address))
	}
	for i := 0; i < len(n.hosts) && err == nil; i++ {
		err = n.hosts[i].namespace.runIP(ctx, fmt.Sprintf("neighbor flush to %s", address))
	}
	return err
}

// PrepareCommand changes cmd, which must not have started, to run on h. The process id and signals are not affected.
func (h *Host) PrepareCommand(cmd *exec.Cmd) { h.namespace.prepareCommand(cmd) }

// Close releases the namespaces. The kernel removes each one when its last process has exited.
func (n *Network) Close() error {
	err := n.bridge.file.Close()
	for _, h := range n.hosts {
		err = errors.Join(err, h.namespace.file.Close())
	}
	return err
}
