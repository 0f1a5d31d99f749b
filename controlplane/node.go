// Package controlplane runs a Rondo node inside any Go program: the ledger, the broker, an engine for each group, and
// the NATS and HTTP transports.
package controlplane

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	_ "time/tzdata" // jobs name time zones, and a container may have no list of them

	"github.com/rondo/rondo/controlplane/internal/cluster"
	"github.com/rondo/rondo/controlplane/internal/driver"
	"github.com/rondo/rondo/controlplane/internal/inbox"
	"github.com/rondo/rondo/controlplane/internal/natsapi"
	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/sqlite"
	"github.com/rondo/rondo/streams/broker"
)

// LedgerFile is the file name of the default SQLite ledger in the data directory.
const LedgerFile = "ledger.db"

// Node is a running control plane.
type Node struct {
	config     Config
	adminToken string
	// clusterSecret is shared by all nodes of the ledger.
	clusterSecret            string
	serviceKey               service.CredentialKey
	httpAddress, natsAddress string
	tls                      tlsConfigs

	store           *ledger.Ledger
	driverResources *driver.NodeResources
	broker          *broker.Broker
	intake          *natsapi.Intake
	service         *service.Service
	member          *cluster.Member
	// leaveCluster stops the groups; only its first call has an effect. The groups must stop before any other component,
	// even if the start fails partway, so it is pushed onto cleanup again after each component.
	leaveCluster func()
	// initialEventStreams waits for the event streams of the groups that start before hasStartedGroups is set.
	initialEventStreams sync.WaitGroup
	hasStartedGroups    atomic.Bool

	// failureCtx is cancelled by fail, with the cause, when the node can never serve again.
	failureCtx context.Context
	fail       context.CancelCauseFunc

	cleanup   cleanupStack
	closeOnce sync.Once
	closeErr  error
}

// cleanupStack holds the stop functions of the started components. runCleanups calls them in reverse order.
type cleanupStack []func()

func (s *cleanupStack) pushCleanup(stop func()) { *s = append(*s, stop) }

func (s cleanupStack) runCleanups() {
	for _, stop := range slices.Backward(s) {
		stop()
	}
}

// Start starts a node and returns when it is ready. ctx applies only to the start; the node runs until [Node.Close].
// Start fails if another node is using the data directory.
func Start(ctx context.Context, config Config) (*Node, error) {
	n := new(Node)
	n.failureCtx, n.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	if config.Ledger != nil {
		n.setLedger(config.Ledger)
	}
	var err error
	if n.config, err = config.withDefaults(); err == nil {
		err = n.start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) setLedger(db dialect.Database) {
	n.store = ledger.New(db)
	n.cleanup.pushCleanup(func() { n.closeErr = errors.Join(n.closeErr, n.store.Close()) })
}

func (n *Node) start(ctx context.Context) (err error) {
	if n.tls, err = n.config.loadTLSConfigs(); err != nil {
		return err
	}
	if err := n.openDataDirectory(); err != nil {
		return err
	}
	if n.store == nil {
		db, err := sqlite.Open(filepath.Join(n.config.Data, LedgerFile))
		if err != nil {
			return err
		}
		n.setLedger(db)
	}
	n.driverResources = driver.NewNodeResources(n.store.GetDiskLevel, n.config.Logger)
	if err := n.updateLedgerMarker(); err != nil {
		return err
	}
	if _, err := n.store.EnsureGroup(ctx, model.DefaultGroup, model.GroupSettings{CreateScenes: true}); err != nil {
		return fmt.Errorf("create the default group: %w", err)
	}
	// The cluster join needs the listener's address.
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", n.config.HTTP)
	if err != nil {
		return fmt.Errorf("start HTTP on %s: %w", n.config.HTTP, err)
	}
	n.httpAddress = listener.Addr().String()
	n.cleanup.pushCleanup(func() { _ = listener.Close() }) // fails if the HTTP server has closed it
	if err := n.joinCluster(ctx); err != nil {
		return err
	}
	// A standalone node accepts no request until its groups have started. A cluster node must first respond to probes.
	serveHTTP := sync.OnceFunc(func() {
		n.serveHTTP(ctx, listener)
		n.cleanup.pushCleanup(n.leaveCluster) // groups are transferred before the HTTP server stops
	})
	n.member.SetHost(clusterHost{n})
	if n.config.Cluster != "" {
		serveHTTP()
	}
	if err := n.startGroups(ctx); err != nil {
		return err
	}
	serveHTTP()
	n.cleanup.pushCleanup(func() { n.intake.Drain(n.broker) })
	n.startGroupCleanup(ctx)
	if !n.config.Paused {
		n.startLoop(ctx, func(ctx context.Context) { inbox.Run(ctx, n.service, n.config.Logger) })
	}
	return nil
}

func (n *Node) startGroups(ctx context.Context) error {
	err := n.member.Start(ctx)
	if err != nil {
		n.leaveCluster() // ends the starts that are in progress, so that none adds to initialEventStreams
	}
	n.hasStartedGroups.Store(true)
	n.initialEventStreams.Wait()
	return err
}

// startLoop calls run in a goroutine. The node's cleanup cancels the context of run, and waits for it to return.
func (n *Node) startLoop(ctx context.Context, run func(context.Context)) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var loop sync.WaitGroup
	loop.Go(func() { run(ctx) })
	n.cleanup.pushCleanup(loop.Wait)
	n.cleanup.pushCleanup(stop)
}

// joinCluster registers the node in the ledger, and starts its broker with routes to the other registered nodes.
func (n *Node) joinCluster(ctx context.Context) error {
	clusterConfig, err := n.buildBrokerClusterConfig(ctx)
	if err != nil {
		return err
	}
	if n.clusterSecret, err = n.store.EnsureClusterSecret(ctx); err != nil {
		return err
	}
	serviceKey, err := n.store.EnsureServiceKey(ctx)
	if err != nil {
		return err
	}
	n.serviceKey = service.CredentialKey(serviceKey)
	phase := model.PhaseServing
	if n.config.Paused {
		phase = model.PhasePaused
	}
	n.member, err = cluster.Join(ctx, n.store, model.Node{
		Name:           n.config.Name,
		URL:            n.getAdvertisedURL(),
		Route:          model.OrZero(clusterConfig).AdvertiseAddress,
		AdminTokenHash: service.HashToken(n.adminToken),
		Phase:          phase,
	}, n.config.Logger)
	if err != nil {
		return err
	}
	n.leaveCluster = sync.OnceFunc(n.member.Leave)
	n.cleanup.pushCleanup(n.member.Close)
	n.cleanup.pushCleanup(n.leaveCluster)
	for _, peer := range n.member.View().Nodes {
		if clusterConfig != nil && peer.Phase != model.PhaseStopped { // a new JetStream waits for a majority of its routes
			clusterConfig.PeerAddresses = append(clusterConfig.PeerAddresses, peer.Route)
		}
	}
	if clusterConfig != nil {
		clusterConfig.HasRunningMajority = n.member.DetectRunningMajority(ctx)
		clusterConfig.IsRunning = func(name string) bool {
			peer := n.member.View().FindNode(name)
			return peer != nil && !peer.IsDown()
		}
	}
	n.intake = natsapi.NewIntake(n.config.Logger)
	n.service = service.New(n.store, n.member, n.intake.ListMetrics)
	if err := n.recordDeletedGroupNames(ctx); err != nil {
		return err
	}
	n.broker, err = broker.Start(broker.Config{
		Address: n.config.NATS, StoreDirectory: filepath.Join(n.config.Data, "streams"),
		Secret: n.clusterSecret, Cluster: clusterConfig,
		TLS: n.tls.server, Authenticate: n.service.AuthenticateConnection, Logger: n.config.Logger,
		FindAccountName: n.findAccountName, LoadCredentials: n.service.LoadConnectionCredentials,
		ListGroups: n.listAccountNames, ListCallers: n.service.ListCallers, PrepareGroup: n.intake.OpenGroup,
	})
	if err != nil {
		return err
	}
	n.natsAddress = n.broker.Address()
	n.cleanup.pushCleanup(n.broker.Stop)
	n.cleanup.pushCleanup(n.intake.Close)
	n.cleanup.pushCleanup(n.leaveCluster)
	return nil
}

// URL returns the node's HTTP URL for clients on this machine. It is the value for RONDO_URL, unless the node's
// certificate is valid only for its advertised name.
func (n *Node) URL() string {
	return n.tls.selectScheme("http", "https") + replaceUnspecifiedHost(n.httpAddress, "127.0.0.1")
}

// getAdvertisedURL returns the node's HTTP URL for clients on other machines.
func (n *Node) getAdvertisedURL() string {
	return n.tls.selectScheme("http", "https") + n.config.getAdvertisedAddress(n.httpAddress)
}

// NATSURL returns the broker's URL for clients on this machine.
func (n *Node) NATSURL() string {
	return n.tls.selectScheme("nats", "tls") + replaceUnspecifiedHost(n.natsAddress, "127.0.0.1")
}

// ClientTLS returns the TLS configuration with which a client on this machine reaches [Node.URL] and [Node.NATSURL].
// It is nil if the node has no certificate.
func (n *Node) ClientTLS() *tls.Config { return n.tls.loopback }

// Name returns the node's name.
func (n *Node) Name() string { return n.config.Name }

// Token returns the admin token: the value for RONDO_TOKEN.
func (n *Node) Token() string { return n.adminToken }

// SignInLink returns a single-use URL, valid for one hour, that signs in to the console with the admin token.
func (n *Node) SignInLink(ctx context.Context) (string, error) {
	ctx, err := n.service.Authenticate(ctx, n.adminToken, service.ViaAPI)
	if err != nil {
		return "", err
	}
	link, err := n.service.CreateSignInLink(ctx)
	if n.config.Advertise != "" {
		return n.getAdvertisedURL() + link.Path, err
	}
	return n.URL() + link.Path, err
}

// TokenFile returns the path of the file that holds the admin token.
func (n *Node) TokenFile() string { return filepath.Join(n.config.Data, api.TokenFileName) }

// Client returns an SDK client for the node's default group, regardless of the RONDO_ environment variables. The caller
// must close it.
func (n *Node) Client(ctx context.Context, options ...functions.ClientOption) (*functions.Client, error) {
	return functions.Connect(ctx, append([]functions.ClientOption{
		functions.URL(n.URL()), functions.Token(n.adminToken), functions.Group(model.DefaultGroup),
		functions.Logger(n.config.Logger), functions.TLS(n.tls.loopback),
	}, options...)...)
}

// Failed returns a channel that is closed when the node has stopped its groups permanently because another node
// upgraded the ledger. The caller should then call [Node.Close], which returns the cause.
func (n *Node) Failed() <-chan struct{} { return n.failureCtx.Done() }

// Close waits up to [Config.Drain] for open requests to the URLs of functions, commits the accepted commands and stops
// the node. Its groups are transferred to other nodes. If there is none, the leases of running attempts are extended to
// one minute, so that they survive a restart.
func (n *Node) Close() error {
	n.closeOnce.Do(n.cleanup.runCleanups)
	return errors.Join(context.Cause(n.failureCtx), n.closeErr)
}
