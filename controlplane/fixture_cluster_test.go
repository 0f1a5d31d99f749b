package controlplane_test

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger/postgres"
)

// startPostgresNode starts a node on the PostgreSQL ledger at url. If clusterAddress is empty, the node does not join a
// cluster.
func startPostgresNode(t *testing.T, url, dataDirectory, clusterAddress string, configOverrides ...func(*controlplane.Config)) (*fixture, error) {
	config := newConfig(t)
	config.Data, config.Ledger, config.Cluster = dataDirectory, must.For(t).Get(postgres.Open(newTestContext(t), url)), clusterAddress
	for _, overrideConfig := range configOverrides {
		overrideConfig(&config)
	}
	node, err := controlplane.Start(newTestContext(t), config)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { require.NoError(t, node.Close()) })
	f := &fixture{Node: node, t: t, ctx: newTestContext(t)}
	f.api = f.newAPIClient("default", "")
	return f, nil
}

// startClusterNode starts a member of the cluster on the PostgreSQL ledger at url, with an empty data directory.
func startClusterNode(t *testing.T, url string, configOverrides ...func(*controlplane.Config)) *fixture {
	t.Helper()
	return must.For(t).Get(startPostgresNode(t, url, t.TempDir(), "127.0.0.1:0", configOverrides...))
}

func (f *fixture) findNode(name string) api.Node {
	nodes := must.For(f.t).Get(f.api.ListNodes(f.ctx)).Items
	return nodes[slices.IndexFunc(nodes, func(n api.Node) bool { return n.Name == name })]
}

// waitForGroupCounts waits until the nodes' group counts, sorted and formatted as in "[0 3 3]", equal expected.
func (f *fixture) waitForGroupCounts(expected string) {
	waitUntil(f.t, "the sorted group counts of the nodes are "+expected, func() bool {
		var counts []int
		for _, node := range must.For(f.t).Get(f.api.ListNodes(f.ctx)).Items {
			counts = append(counts, len(node.Groups))
		}
		slices.Sort(counts)
		return fmt.Sprint(counts) == expected
	})
}

// lineCounter is a log writer that counts the lines which contain text.
type lineCounter struct {
	text string
	atomic.Int32
}

func (c *lineCounter) Write(line []byte) (int, error) {
	if strings.Contains(string(line), c.text) {
		c.Add(1)
	}
	return len(line), nil
}

// countLogLines returns an override of a node's configuration, and the counter of its log lines that contain text.
func countLogLines(t *testing.T, text string) (func(*controlplane.Config), *lineCounter) {
	counter := &lineCounter{text: text}
	return func(c *controlplane.Config) {
		c.Logger = slog.New(slog.NewTextHandler(io.MultiWriter(t.Output(), counter), nil))
	}, counter
}
