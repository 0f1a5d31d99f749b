package controlplane_test

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/streams/wire"
)

// tcpProxy forwards connections from a client to a node's broker, and lets a test drop replies or disconnect them.
type tcpProxy struct {
	// dropsReplies discards all data that the broker sends.
	dropsReplies atomic.Bool

	mu sync.Mutex
	// brokerAddress is the upstream address. While it is empty, new connections are closed immediately.
	brokerAddress string
	connections   []net.Conn
}

// newProxiedClient returns an SDK client whose NATS connection passes through a new tcpProxy.
func (f *fixture) newProxiedClient(options ...functions.ClientOption) (*functions.Client, *tcpProxy) {
	p := new(tcpProxy)
	p.connectTo(f)
	address := p.startListener(f.t, "127.0.0.1:0")
	discoveryURL := startDiscoveryServer(f.t, false, func() string { return address })
	return f.newSDKClient(append(options, functions.URL(discoveryURL))...), p
}

// startDiscoveryServer returns the URL of an HTTP server that directs SDK clients to the broker at getAddress().
func startDiscoveryServer(t *testing.T, usesTLS bool, getAddress func() string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(api.ConnectionInfo{
			ProtocolVersions: []int{wire.ProtocolVersion}, Broker: getAddress(), TLS: usesTLS,
			MaxPayload: model.DefaultMaxPayloadBytes, Caller: model.Caller{Roles: model.AllRoles},
		})
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// startListener accepts connections until the test ends, and returns its address.
func (p *tcpProxy) startListener(t *testing.T, address string) string {
	listener := must.For(t).Get(new(net.ListenConfig).Listen(t.Context(), "tcp", address))
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			p.forwardConnection(conn)
		}
	}()
	t.Cleanup(func() {
		_ = listener.Close()
		p.disconnectClients()
	})
	return listener.Addr().String()
}

func (p *tcpProxy) forwardConnection(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	broker, err := new(net.Dialer).Dial("tcp", p.brokerAddress)
	if err != nil {
		_ = client.Close()
		return
	}
	p.connections = append(p.connections, client, broker)
	go func() { _, _ = io.Copy(broker, client) }()
	go func() {
		_, _ = io.Copy(droppingWriter{client, &p.dropsReplies}, broker)
		_ = client.Close()
	}()
}

// droppingWriter discards writes while isDropping is set.
type droppingWriter struct {
	io.Writer
	isDropping *atomic.Bool
}

func (w droppingWriter) Write(data []byte) (int, error) {
	if w.isDropping.Load() {
		return len(data), nil
	}
	return w.Writer.Write(data)
}

// disconnectClients closes all connections, rejects new ones and clears dropsReplies.
func (p *tcpProxy) disconnectClients() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.connections {
		_ = conn.Close()
	}
	p.brokerAddress, p.connections = "", nil
	p.dropsReplies.Store(false)
}

// connectTo forwards new connections to the current broker address of f. Any goroutine may call it.
func (p *tcpProxy) connectTo(f *fixture) { p.connectToURL(f.NATSURL()) }

func (p *tcpProxy) connectToURL(url string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.brokerAddress = strings.TrimPrefix(url, "nats://")
}
