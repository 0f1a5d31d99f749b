package postgres

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rondo/rondo/internal/testkit/must"
)

// faultProxy is a TCP proxy that can change its target, and drop connections as a firewall does.
type faultProxy struct {
	address string

	mu            sync.Mutex
	targetAddress string
	links         []*proxyLink
	// dropMarker, if set, drops all connections when it occurs in a request. The request is forwarded up to the marker.
	dropMarker []byte
}

// proxyLink is one connection. When it is dropped, neither end receives any more data or notices that the other closes.
type proxyLink struct {
	client, server net.Conn
	isDropped      atomic.Bool
}

func startProxy(t *testing.T, targetAddress string) *faultProxy {
	listener := must.For(t).Get(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	p := &faultProxy{address: listener.Addr().String(), targetAddress: targetAddress}
	t.Cleanup(func() {
		listener.Close()
		p.closeConnections()
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.addLink(t.Context(), client)
		}
	}()
	return p
}

func (p *faultProxy) addLink(ctx context.Context, client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	server, err := new(net.Dialer).DialContext(context.WithoutCancel(ctx), "tcp", p.targetAddress)
	if err != nil {
		_ = client.Close()
		return
	}
	link := &proxyLink{client: client, server: server}
	p.links = append(p.links, link)
	go p.forwardData(link, client, server)
	go p.forwardData(link, server, client)
}

func (p *faultProxy) forwardData(link *proxyLink, from, to net.Conn) {
	for buffer := make([]byte, 64<<10); ; {
		size, err := from.Read(buffer)
		if link.isDropped.Load() {
			return
		}
		if _, writeErr := to.Write(p.cutAtMarker(buffer[:size])); err != nil || writeErr != nil {
			_ = to.Close()
			return
		}
	}
}

func (p *faultProxy) cutAtMarker(data []byte) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	if index := bytes.Index(data, p.dropMarker); p.dropMarker != nil && index >= 0 {
		p.dropMarker, data = nil, data[:index]
		for _, link := range p.links {
			link.isDropped.Store(true)
		}
	}
	return data
}

func (p *faultProxy) dropConnectionsAt(marker string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropMarker = []byte(marker)
}

// setTarget applies to new connections.
func (p *faultProxy) setTarget(address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.targetAddress = address
}

func (p *faultProxy) closeConnections() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, link := range p.links {
		_, _ = link.client.Close(), link.server.Close()
	}
}

func (p *faultProxy) countAcceptedConnections() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.links)
}
