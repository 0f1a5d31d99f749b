package chaos

import (
	"context"
	"os/exec"

	"github.com/rondo/rondo/internal/testkit/pgserver"
)

// topology is the network that connects the processes of a run.
type topology interface {
	// startDatabase starts the PostgreSQL servers of a cluster, and returns the URL at which this process reaches the
	// primary.
	startDatabase(ctx context.Context) (url string, err error)
	// lockPrimary returns the primary server, which no other fault stops or replaces until unlock is called.
	lockPrimary() (primary *pgserver.Server, unlock func())
	// connectNode returns the configuration of the node with index. It is called once for each node, in order.
	connectNode(ctx context.Context, index int) (nodeEndpoint, error)
	// getLocalHost returns the IP address at which the nodes reach this process.
	getLocalHost() string

	// getClientLink returns the HTTP and NATS connections to all nodes.
	getClientLink() link
	// getRouteLink returns the connections between the nodes' brokers.
	getRouteLink() link
	// getDatabaseLink returns the connections of the node with index to the database.
	getDatabaseLink(index int) link

	// close stops the database servers, and returns their data directories.
	close() (directories []string)
}

// nodeEndpoint describes how a node is connected to a [topology].
type nodeEndpoint struct {
	// serveArgs are the flags of `rondo serve` that set the addresses of the node and of its ledger.
	serveArgs []string
	// httpAddress and natsAddress are the addresses that clients connect to.
	httpAddress, natsAddress string
	// prepareCommand, if not nil, must be applied to the node's command.
	prepareCommand func(*exec.Cmd)
}

// link is a set of TCP connections.
type link interface {
	// injectFault applies kind to all or half of the connections, as f specifies. It returns when the fault has ended.
	injectFault(ctx context.Context, kind networkFault, f *fault) error
}
