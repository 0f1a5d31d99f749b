package chaos

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// networkFault is a temporary fault that a [link] can apply to a connection.
type networkFault uint8

const (
	// closeConnection closes the connection immediately.
	closeConnection networkFault = iota
	// dropReplies forwards requests and discards replies. It closes the connection when the fault ends.
	dropReplies
	// delayTraffic buffers all data and delivers it when the fault ends, even if the sender has closed the connection.
	delayTraffic
)

// proxyLink is the set of connections that pass through some proxies.
type proxyLink []*proxy

func (l proxyLink) injectFault(ctx context.Context, kind networkFault, f *fault) error {
	for _, p := range l {
		if f.affectsHalf {
			p.injectIntoHalf(kind, f.duration)
		} else {
			p.injectIntoAll(kind, f.duration)
		}
	}
	sleepContext(ctx, f.duration)
	return nil
}

// proxy forwards TCP connections to target and injects network faults into them.
type proxy struct {
	listener net.Listener
	target   string

	mu          sync.Mutex
	connections map[*proxiedConn]bool
	// fault also applies to new connections until faultEndsAt.
	fault       networkFault
	faultEndsAt time.Time
}

type proxiedConn struct {
	client, server net.Conn
	dropsReplies   atomic.Bool
	stalledUntil   atomic.Pointer[time.Time]
}

func startProxy(ctx context.Context, address, target string) (*proxy, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	p := &proxy{listener: listener, target: target, connections: map[*proxiedConn]bool{}}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go p.forwardConnection(ctx, conn)
		}
	}()
	return p, nil
}

func (p *proxy) getAddress() string { return p.listener.Addr().String() }

func (p *proxy) forwardConnection(ctx context.Context, client net.Conn) {
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	c := &proxiedConn{client: client, server: server}
	p.mu.Lock()
	p.connections[c] = true
	if time.Now().Before(p.faultEndsAt) {
		c.applyFault(p.fault, p.faultEndsAt)
	}
	p.mu.Unlock()
	go c.copyData(server, client)
	c.copyData(client, server)
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.connections, c)
}

// copyData forwards one direction of c. On return it closes to, which also ends the opposite direction.
func (c *proxiedConn) copyData(from, to net.Conn) {
	defer to.Close() //nolint:errcheck // a fault may already have closed the connection
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if until := c.stalledUntil.Load(); until != nil {
			time.Sleep(time.Until(*until))
		}
		if err == nil && (from == c.client || !c.dropsReplies.Load()) {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

func (c *proxiedConn) applyFault(fault networkFault, until time.Time) {
	switch fault {
	case closeConnection:
		c.close()
	case dropReplies:
		c.dropsReplies.Store(true)
		time.AfterFunc(time.Until(until), c.close)
	case delayTraffic:
		c.stalledUntil.Store(&until)
	}
}

func (c *proxiedConn) close() { _, _ = c.client.Close(), c.server.Close() }

// injectIntoAll applies fault to all current connections and to those accepted within duration.
func (p *proxy) injectIntoAll(fault networkFault, duration time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault, p.faultEndsAt = fault, time.Now().Add(duration)
	for c := range p.connections {
		c.applyFault(fault, p.faultEndsAt)
	}
}

// injectIntoHalf applies fault to half of the current connections, rounded up.
func (p *proxy) injectIntoHalf(fault networkFault, duration time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	isSelected := false
	for c := range p.connections {
		isSelected = !isSelected
		if isSelected {
			c.applyFault(fault, time.Now().Add(duration))
		}
	}
}

func (p *proxy) close() {
	_ = p.listener.Close()
	p.injectIntoAll(closeConnection, stallTimeout)
}
