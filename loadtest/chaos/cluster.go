package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/postgres"
	"github.com/rondo/rondo/ledger/sqlite"
)

const workerCount, subscriberCount = 3, 3

// testCluster owns the processes, network and database of a run.
type testCluster struct {
	directory  string
	violations *violationLog
	topology   topology
	// namespaces is the topology if the run uses network namespaces, and otherwise nil.
	namespaces *namespaceTopology

	nodes                []*node
	workers, subscribers []*process
	// outside is the outside NATS server. Nodes reach it through outsideProxy, and the load directly at outsideURL.
	outside      *process
	outsideProxy *proxy
	outsideURL   string
	// clientTarget holds the token that clients use, and the URLs of the nodes in the order of their indexes.
	clientTarget api.Target

	// db is this process's connection to the ledger. For SQLite it is nil until the node has been killed.
	db dialect.Database
}

type node struct {
	*process
	index                      int
	dataDirectory, natsAddress string
}

func (c *testCluster) start(ctx context.Context, config *Config) (err error) {
	c.topology = new(loopbackTopology)
	if config.UsesNamespaces {
		if c.namespaces, err = newNamespaceTopology(ctx, config); err != nil {
			return err
		}
		c.topology = c.namespaces
	}
	if config.Nodes > 1 {
		ledgerURL, err := c.topology.startDatabase(ctx)
		if err != nil {
			return err
		}
		db, err := postgres.Open(ctx, ledgerURL)
		if err != nil {
			return err
		}
		c.db = db
	}
	urls := make([]string, config.Nodes)
	for i := range urls {
		if urls[i], err = c.addNode(ctx, config.Executable, i); err != nil {
			return err
		}
	}
	token, err := os.ReadFile(filepath.Join(c.nodes[0].dataDirectory, api.TokenFileName))
	c.clientTarget = api.Target{
		URL: strings.Join(urls, ","), Token: strings.TrimSpace(string(token)), Group: model.DefaultGroup,
	}
	for _, startChildren := range []func(context.Context, *Config) error{
		c.startOutsideServer, c.startWorkers, c.startSubscribers,
	} {
		if err == nil {
			err = startChildren(ctx, config)
		}
	}
	return err
}

// rotateURLs returns target with its URL list rotated to start at firstIndex, to distribute clients over the nodes.
func rotateURLs(target api.Target, firstIndex int) api.Target {
	urls := strings.Split(target.URL, ",")
	firstIndex %= len(urls)
	target.URL = strings.Join(slices.Concat(urls[firstIndex:], urls[:firstIndex]), ",")
	return target
}

func (c *testCluster) newProcess(name string, argv []string) *process {
	return &process{name: name, argv: argv, logPath: filepath.Join(c.directory, name+".log"), violations: c.violations}
}

// addNode starts the node with index, and returns the URL at which clients reach it.
func (c *testCluster) addNode(ctx context.Context, executable string, index int) (url string, err error) {
	endpoint, err := c.topology.connectNode(ctx, index)
	if err != nil {
		return "", err
	}
	name := fmt.Sprint("node", index)
	n := &node{index: index, dataDirectory: filepath.Join(c.directory, name), natsAddress: endpoint.natsAddress}
	argv := []string{executable, "serve", "--data", n.dataDirectory, "--name", name}
	n.process = c.newProcess(name, append(argv, endpoint.serveArgs...))
	n.prepareCommand = endpoint.prepareCommand
	c.nodes = append(c.nodes, n)
	return "http://" + endpoint.httpAddress, n.start(ctx)
}

// getBrokerAddresses returns the comma-separated addresses at which NATS clients reach the nodes.
func (c *testCluster) getBrokerAddresses() string {
	var addresses []string
	for _, n := range c.nodes {
		addresses = append(addresses, n.natsAddress)
	}
	return strings.Join(addresses, ",")
}

func (c *testCluster) listProcesses() []*process {
	processes := slices.Concat(c.workers, c.subscribers)
	for _, n := range c.nodes {
		processes = append(processes, n.process)
	}
	if c.outside != nil {
		processes = append(processes, c.outside)
	}
	return processes
}

// killAndOpenLedger kills all processes, checks their logs, and returns the ledger database. It uses SIGKILL so
// that a graceful shutdown cannot repair any state before the check.
func (c *testCluster) killAndOpenLedger(ctx context.Context) (_ dialect.Database, err error) {
	for _, p := range c.listProcesses() {
		p.terminate(syscall.SIGKILL)
		err = errors.Join(err, p.checkLog())
	}
	if err != nil {
		return nil, err
	}
	if len(c.nodes) > 1 {
		// Each pooled connection from before a database restart or a failover fails once.
		return c.db, retryUntilTimeout(ctx, func(ctx context.Context) error {
			_, err := c.queryOwner(ctx)
			return err
		})
	}
	db, err := sqlite.Open(filepath.Join(c.nodes[0].dataDirectory, controlplane.LedgerFile))
	if err == nil {
		c.db = db
	}
	return c.db, err
}

// queryOwner returns the name of the cluster node that owns the group.
func (c *testCluster) queryOwner(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	groups, err := ledger.New(c.db).ListGroups(ctx)
	if len(groups) == 0 {
		return "", err
	}
	return groups[0].Owner, err
}

// close stops all processes and proxies and returns the directories that they used.
func (c *testCluster) close() (directories []string) {
	for _, p := range c.listProcesses() {
		p.terminate(syscall.SIGKILL)
	}
	if c.outsideProxy != nil {
		c.outsideProxy.close()
	}
	if c.db != nil {
		_ = c.db.Close() // used only for reads
	}
	return append([]string{c.directory}, c.topology.close()...)
}
