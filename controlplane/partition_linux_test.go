package controlplane_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/freeport"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

// proxiedPort is a port of a node that listens on 127.0.0.1, and advertises 127.0.0.2, where a proxy listens.
type proxiedPort struct {
	tcpProxy
	listenAddress string
}

func startProxiedPort(t *testing.T) *proxiedPort {
	port := must.For(t).Get(freeport.Find(t.Context()))
	p := &proxiedPort{listenAddress: fmt.Sprint("127.0.0.1:", port)}
	p.connectToURL(p.listenAddress)
	p.startListener(t, fmt.Sprint("127.0.0.2:", port))
	return p
}

func (p *proxiedPort) restoreForwarding() {
	p.disconnectClients()
	p.connectToURL(p.listenAddress)
}

func TestIsolatedOwnerTransfersGroupAndClientsAndReturns(t *testing.T) {
	t.Parallel()
	t.Run("cluster port drops packets", func(t *testing.T) {
		testIsolatedOwner(t, "cluster port", func(route, _ *proxiedPort) { route.dropsReplies.Store(true) })
	})
	t.Run("HTTP port closes connections", func(t *testing.T) {
		testIsolatedOwner(t, "unreachable from node", func(_, http *proxiedPort) { http.disconnectClients() })
	})
}

func testIsolatedOwner(t *testing.T, expectedProblem string, blockPort func(route, http *proxiedPort)) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	routePort, httpPort, natsPort := startProxiedPort(t), startProxiedPort(t), startProxiedPort(t)
	logTo, isolationLog := countLogLines(t, "the node is isolated")
	owner := must.For(t).Get(startPostgresNode(t, url, t.TempDir(), routePort.listenAddress, logTo, func(c *controlplane.Config) {
		c.Advertise, c.HTTP, c.NATS = "127.0.0.2", httpPort.listenAddress, natsPort.listenAddress
	}))
	peer := startClusterNode(t, url)
	// This node advertises a cluster address on which it does not listen, so the owner cannot open a route that bypasses
	// its proxy.
	third := startClusterNode(t, url, func(c *controlplane.Config) {
		c.Advertise, c.HTTP, c.NATS = "127.0.0.3", "127.0.0.3:0", "127.0.0.3:0"
	})
	ctx := peer.ctx
	client := owner.newSDKClient(functions.Patience(waitTimeout))
	started, released := make(chan struct{}), make(chan struct{})
	once := functions.Define[string, string]("once", functions.Lease(time.Minute), functions.LostReruns(0))
	startHandler(t, client, once, func(ctx context.Context, text string) (string, error) {
		close(started)
		owner.blockUntilClosed(released)
		return text, context.Cause(ctx)
	})
	startHandler(t, client, echo, returnInput)
	runningTask := must.For(t).Get(once.Submit(ctx, client, "survived"))
	receiveValue(t, "the handler to start", started)
	stockConn := must.For(t).Get(nats.Connect(owner.NATSURL()+","+peer.NATSURL(), nats.Token(owner.Token()), nats.DontRandomize()))
	defer stockConn.Close()

	blockedAt := time.Now()
	blockPort(routePort, httpPort)
	waitUntil(t, "another node owns the group", func() bool {
		return len(peer.findNode(peer.Name()).Groups)+len(peer.findNode(third.Name()).Groups) == 1
	})
	assert.Equal(t, "majority", peer.submitAndWait(peer.newSDKClient(functions.Patience(waitTimeout)), echo, "majority"))
	t.Logf("the majority served after %s", time.Since(blockedAt))
	close(released)
	assert.Equal(t, "survived", must.For(t).Get(runningTask.Wait(ctx)))
	waitUntil(t, "the stock client has moved", func() bool { return stockConn.Stats().Reconnects > 0 })

	listed := peer.findNode(owner.Name())
	assert.Equal(t, "isolated", listed.State)
	assert.Contains(t, listed.Problem, expectedProblem)
	assert.EqualValues(t, 1, isolationLog.Load())
	assert.Contains(t, owner.getResponseText("/readyz"), `"status":503,"detail":"this node is isolated`)
	assert.Contains(t, owner.getResponseText("/metrics"), "\nrondo_isolated 1\n")
	problems := peer.listProblems(api.NodeProblem)
	require.Len(t, problems, 1)
	assert.Equal(t, owner.Name(), problems[0].Name)
	_, err := owner.api.SubmitTasks(ctx, "function", "echo", make([]api.Submission, 1))
	assert.ErrorIs(t, err, model.Unavailable)
	assert.ErrorContains(t, err, "isolated")
	connection := must.For(t).Get(owner.api.GetConnection(ctx))
	assert.False(t, strings.HasPrefix(connection.Broker, "127.0.0.2:"), "a new SDK client must connect to another node")
	if expectedProblem == "cluster port" {
		assert.ErrorContains(t, owner.sendNATSRequest("submit.echo", `""`, nil), "isolated")
	}

	routePort.restoreForwarding()
	httpPort.restoreForwarding()
	waitUntil(t, "the node serves again", func() bool { return peer.findNode(owner.Name()).State == "serving" })
	assert.Equal(t, "ready\n", owner.getResponseText("/readyz"))
	assert.Equal(t, "healed", owner.submitAndWait(owner.newSDKClient(), echo, "healed"))
	owner.emitEvent()
	assert.Len(t, owner.replayEvents(1), 1)
}
