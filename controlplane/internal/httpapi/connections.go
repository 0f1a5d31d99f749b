package httpapi

import (
	"container/list"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"github.com/rondo/rondo/controlplane/internal/fairshare"
)

// LimitConnections keeps at most limit connections of httpServer open. A connection counts towards a group's share from
// its first authenticated request until it closes. At the limit, a new connection evicts the oldest connection that is
// charged to no group, so a client whose group has capacity can always authenticate.
func LimitConnections(httpServer *http.Server, limit int, logger *slog.Logger) {
	table := &connectionTable{
		limit: limit, logger: logger, openConnections: map[net.Conn]*connection{},
		limiter: fairshare.NewLimiter("HTTP connections", int64(limit)),
	}
	httpServer.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		added, evicted := table.addConnection(conn)
		if tlsConn, ok := evicted.(*tls.Conn); ok {
			evicted = tlsConn.NetConn() // closing the TLS layer writes an alert, which could block the accept loop
		}
		if evicted != nil {
			_ = evicted.Close()
		}
		return context.WithValue(ctx, connectionKey{}, added)
	}
	httpServer.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateClosed || state == http.StateHijacked {
			table.mu.Lock()
			defer table.mu.Unlock()
			table.removeConnection(conn)
		}
	}
}

type connectionTable struct {
	limit   int
	logger  *slog.Logger
	limiter *fairshare.Limiter

	// mu guards the fields below and the fields of each connection.
	mu              sync.Mutex
	openConnections map[net.Conn]*connection
	// uncharged lists the net.Conn of each open connection that has no permit, oldest first.
	uncharged list.List
	// hasWarned suppresses further limit warnings until at most half of limit connections are open.
	hasWarned bool
}

// connection is the state of one open connection. Exactly one of permit (charged to group) and element (in
// table.uncharged) is set while it is registered, and neither after its removal.
type connection struct {
	table   *connectionTable
	conn    net.Conn
	group   string
	permit  *fairshare.Permit
	element *list.Element
}

type connectionKey struct{}

// addConnection registers conn. If that exceeds the limit, it also returns a connection that the caller must close,
// which may be conn itself.
func (t *connectionTable) addConnection(conn net.Conn) (added *connection, evicted net.Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	added = &connection{table: t, conn: conn, element: t.uncharged.PushBack(conn)}
	if t.openConnections[conn] = added; len(t.openConnections) <= t.limit {
		return added, nil
	}
	if !t.hasWarned {
		t.hasWarned = true
		t.logger.Warn("the node has reached its limit of HTTP connections; closing the oldest that are charged to no group",
			"limit", t.limit)
	}
	evicted = t.uncharged.Front().Value.(net.Conn)
	t.removeConnection(evicted)
	return added, evicted
}

// removeConnection unregisters conn if it is registered. The caller holds t.mu.
func (t *connectionTable) removeConnection(conn net.Conn) {
	if c := t.openConnections[conn]; c != nil {
		c.clearCharge()
		delete(t.openConnections, conn)
	}
	if len(t.openConnections) <= t.limit/2 {
		t.hasWarned = false
	}
}

func (c *connection) clearCharge() {
	if c.element != nil {
		c.table.uncharged.Remove(c.element)
	}
	c.permit.Release()
	c.permit, c.element = nil, nil
}

// chargeConnection counts the connection of the request context ctx towards the share of group. A proxy or another node
// may reuse one connection for several groups, so each request moves the charge to its own group.
func chargeConnection(ctx context.Context, group string) (err error) {
	c, ok := ctx.Value(connectionKey{}).(*connection)
	if !ok {
		return nil
	}
	t := c.table
	t.mu.Lock()
	defer t.mu.Unlock()
	if c.permit != nil && c.group == group {
		return nil
	}
	if c.group = group; t.openConnections[c.conn] == nil {
		return net.ErrClosed // the connection was evicted while the request was being read
	}
	c.clearCharge()
	if c.permit, err = t.limiter.TryAcquire(group, 1); err != nil {
		c.element = t.uncharged.PushBack(c.conn)
	}
	return err
}

// getConnectionGroup returns the group that was last passed to [chargeConnection] for the connection of ctx, or "".
func getConnectionGroup(ctx context.Context) string {
	c, ok := ctx.Value(connectionKey{}).(*connection)
	if !ok {
		return ""
	}
	c.table.mu.Lock()
	defer c.table.mu.Unlock()
	return c.group
}
