package oracle

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"sync"
	"time"
)

// poolLimits are the limits that the URL can set.
type poolLimits struct {
	maxConnections int
	// callTimeout limits one call to the driver, so that an unresponsive connection cannot block a group for longer.
	callTimeout time.Duration
}

var defaultLimits = poolLimits{maxConnections: 16, callTimeout: 10 * time.Second}

// getMaxViews is below maxConnections, so that listings cannot use up the connections of commit cycles.
func (l poolLimits) getMaxViews() int { return max(1, l.maxConnections*3/8) }

// getViewTimeout is the call timeout for the queries of a view, which may count or search many rows.
func (l poolLimits) getViewTimeout() time.Duration { return 6 * l.callTimeout }

// sessionPool reuses connections. The pool of database/sql is not suitable, because the driver can block for minutes on
// a dead connection: such a connection would count against the limit, and closing it would block the caller.
type sessionPool struct {
	// source only opens connections. None is returned to it.
	source *sql.DB
	limits poolLimits
	// Each session holds one of slots. The session of a view also holds one of viewSlots.
	slots, viewSlots chan struct{}

	mu       sync.Mutex
	idle     []*sql.Conn
	isClosed bool
}

func newSessionPool(source *sql.DB, limits poolLimits) *sessionPool {
	return &sessionPool{
		source: source, limits: limits,
		slots: make(chan struct{}, limits.maxConnections), viewSlots: make(chan struct{}, limits.getMaxViews()),
	}
}

// withSession calls use with a connected session, in which connecting and each call are limited to timeout. It first
// waits for a slot of each of extraLimits, and for a free connection.
func (p *sessionPool) withSession(
	ctx context.Context, timeout time.Duration, use func(*session) error, extraLimits ...chan struct{},
) error {
	s := &session{pool: p, timeout: timeout}
	defer s.release(ctx)
	for _, slots := range append(extraLimits, p.slots) {
		select {
		case slots <- struct{}{}:
			s.heldSlots = append(s.heldSlots, slots)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if s.conn = p.takeIdle(); s.conn == nil {
		if err := s.connect(ctx); err != nil {
			return err
		}
	}
	return use(s)
}

// takeIdle returns the most recently used connection that the server has not closed, or nil if there is none.
func (p *sessionPool) takeIdle() *sql.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		conn := p.idle[len(p.idle)-1]
		if p.idle = p.idle[:len(p.idle)-1]; isValid(conn) {
			return conn
		}
		closeInBackground(conn)
	}
	return nil
}

// isValid asks the driver for the state of conn, which takes no round trip.
func isValid(conn *sql.Conn) (isValid bool) {
	err := conn.Raw(func(driverConn any) error {
		validator, canValidate := driverConn.(driver.Validator)
		isValid = !canValidate || validator.IsValid()
		return nil
	})
	return err == nil && isValid
}

// addIdle makes conn available to later sessions, unless the pool is full or closed.
func (p *sessionPool) addIdle(conn *sql.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isClosed || len(p.idle) >= p.limits.maxConnections {
		closeInBackground(conn)
	} else {
		p.idle = append(p.idle, conn)
	}
}

// discardIdle closes all idle connections, and returns a channel that is closed when that has finished.
func (p *sessionPool) discardIdle() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	conns := p.idle
	p.idle = nil
	return closeInBackground(conns...)
}

// closeInBackground closes conns concurrently, and returns a channel that is closed when that has finished.
// Closing takes a round trip, which has no timeout.
func closeInBackground(conns ...*sql.Conn) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		var closing sync.WaitGroup
		for _, conn := range conns {
			// ErrBadConn makes database/sql disconnect, whereas conn.Close would return the connection to source.
			closing.Go(func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) })
		}
		closing.Wait()
	}()
	return done
}

// close closes the idle connections. A connection that is in use is closed when its session ends.
func (p *sessionPool) close() error {
	const maxWait = 2 * time.Second
	p.mu.Lock()
	p.isClosed = true
	p.mu.Unlock()
	select {
	case <-p.discardIdle():
	case <-time.After(maxWait):
	}
	return p.source.Close()
}
