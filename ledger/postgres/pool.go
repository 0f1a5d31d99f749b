package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// acquireTimeout limits the wait for a connection.
	acquireTimeout = time.Minute
	// A connection that has been idle for longer than maxUncheckedIdleTime must answer a ping before it is used.
	maxUncheckedIdleTime, pingTimeout = time.Second, 500 * time.Millisecond
	// The pause after a failed attempt to connect is longer if the pool has other connections.
	reconnectDelay, growthRetryDelay = 100 * time.Millisecond, time.Second
)

var errClosed = errors.New("the ledger is closed")

// workload is the purpose for which a connection is acquired.
type workload int

const (
	// urgentWorkload is served first, and has one connection reserved for it.
	urgentWorkload workload = iota
	// cycleWorkload has one more connection that listings cannot take.
	cycleWorkload
	viewWorkload
)

// pool shares connections among callers, who queue if it has reached maxConnections or the server accepts no more.
// The reservations of the workloads apply to the connections that are open, so they hold under both limits.
type pool struct {
	config *config
	// connector is used only by the goroutine of grow.
	connector connector
	// ctx is cancelled by close, which then waits for goroutines.
	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	mu sync.Mutex
	// idle is a stack, so that surplus connections reach maxIdleTime.
	idle []*connection
	busy map[*connection]workload
	// busyCounts is indexed by workload.
	busyCounts [3]int
	// waiters are in order of arrival.
	waiters   []*waiter
	isGrowing bool
	// connectErr is the result of the last attempt to connect.
	connectErr error
}

// waiter is a queued call of [pool.acquire]. done is closed when conn or err has been set.
type waiter struct {
	workload workload
	done     chan struct{}
	conn     *connection
	err      error
	// needsPing is true if conn may have been dropped while it was idle.
	needsPing bool
}

func newPool(config *config) *pool {
	p := &pool{config: config, connector: connector{config: config}, busy: map[*connection]workload{}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// withConnection calls use with a connection, and then rolls back any transaction that use has not committed.
func (p *pool) withConnection(ctx context.Context, workload workload, use func(*connection) error) error {
	conn, err := p.acquire(ctx, workload)
	if err != nil {
		return err
	}
	isReusable := false // remains false if use panics
	defer func() { p.release(conn, isReusable) }()
	err = use(conn)
	conn.rollBack(ctx)
	isReusable = !conn.isClosed()
	return err
}

func (p *pool) acquire(ctx context.Context, workload workload) (*connection, error) {
	for ctx.Err() == nil {
		w := p.waitForConnection(ctx, workload)
		if w.err != nil || !w.needsPing || w.conn.ping(pingTimeout) {
			return w.conn, w.err
		}
		// The cause has probably broken the other idle connections too, and a ping of each would take too long.
		p.closeIdle()
		p.release(w.conn, false)
	}
	return nil, ctx.Err()
}

func (p *pool) waitForConnection(ctx context.Context, workload workload) *waiter {
	w := &waiter{workload: workload, done: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiters = append(p.waiters, w)
	if p.serveWaiters(); w.conn != nil || w.err != nil {
		return w
	}
	p.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, acquireTimeout)
	defer cancel()
	select {
	case <-w.done:
	case <-ctx.Done():
	}
	p.mu.Lock()
	if i := slices.Index(p.waiters, w); i >= 0 {
		p.waiters = slices.Delete(p.waiters, i, i+1)
		w.err = fmt.Errorf("wait for a connection (%d in use): %w", len(p.busy), errors.Join(ctx.Err(), p.connectErr))
	}
	return w
}

// serveWaiters assigns idle connections to waiters, and opens connections if waiters remain. p.mu must be held.
func (p *pool) serveWaiters() {
	if p.ctx.Err() != nil {
		p.failWaiters(errClosed)
	}
	for len(p.idle) > 0 {
		i := slices.IndexFunc(p.waiters, func(w *waiter) bool { return w.workload == urgentWorkload })
		if i < 0 {
			i = slices.IndexFunc(p.waiters, func(w *waiter) bool { return p.hasCapacity(w.workload) })
		}
		if i < 0 {
			break
		}
		w, conn := p.waiters[i], p.idle[len(p.idle)-1]
		p.waiters, p.idle = slices.Delete(p.waiters, i, i+1), p.idle[:len(p.idle)-1]
		p.busy[conn] = w.workload
		p.busyCounts[w.workload]++
		w.conn, w.needsPing = conn, time.Since(conn.releasedAt) > maxUncheckedIdleTime
		close(w.done)
	}
	if !p.isGrowing && p.shouldGrow() {
		p.isGrowing = true
		p.goroutines.Go(p.grow)
	}
}

// hasCapacity reports whether workload can take a connection that is not reserved for a more urgent one.
func (p *pool) hasCapacity(workload workload) bool {
	viewCount := p.busyCounts[viewWorkload]
	return p.busyCounts[cycleWorkload]+viewCount < max(1, p.countOpen()-1) &&
		(workload == cycleWorkload || viewCount < max(1, p.countOpen()-2))
}

func (p *pool) countOpen() int { return len(p.idle) + len(p.busy) }

func (p *pool) shouldGrow() bool {
	return len(p.waiters) > 0 && p.countOpen() < p.config.maxConnections
}

func (p *pool) failWaiters(err error) {
	for _, w := range p.waiters {
		w.err = err
		close(w.done)
	}
	p.waiters = nil
}

// grow opens connections one at a time, while callers are waiting. An attempt outlasts a caller with a short deadline.
func (p *pool) grow() {
	for shouldGrow := true; shouldGrow; {
		conn, err := p.connector.connect(p.ctx)
		select {
		case <-time.After(p.addConnection(conn, err)):
		case <-p.ctx.Done():
		}
		p.mu.Lock()
		shouldGrow = p.shouldGrow()
		p.isGrowing = shouldGrow
		p.mu.Unlock()
	}
}

// addConnection records the result of an attempt to connect, and returns the pause before the next one.
func (p *pool) addConnection(conn *connection, err error) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.serveWaiters()
	switch p.connectErr = err; {
	case err == nil:
		conn.openedAt, conn.releasedAt = time.Now(), time.Now()
		p.idle = append(p.idle, conn)
		return 0
	case p.countOpen() > 0:
		return growthRetryDelay
	case getErrorCode(err) != tooManyConnections:
		p.failWaiters(err)
	}
	return reconnectDelay
}

// release returns conn to the pool, or closes it. Closing does not block, so it is done with p.mu held.
func (p *pool) release(conn *connection, isReusable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.serveWaiters()
	p.busyCounts[p.busy[conn]]--
	delete(p.busy, conn)
	now := time.Now()
	if !isReusable {
		for _, other := range p.idle { // the server may have restarted
			other.releasedAt = now.Add(-max(now.Sub(other.releasedAt), 2*maxUncheckedIdleTime))
		}
	}
	isExpired := p.config.maxLifetime > 0 && now.Sub(conn.openedAt) > p.config.maxLifetime
	if !isReusable || isExpired || p.ctx.Err() != nil {
		conn.close()
		return
	}
	conn.releasedAt, p.idle = now, append(p.idle, conn)
	for len(p.idle) > minConnections && now.Sub(p.idle[0].releasedAt) > p.config.maxIdleTime {
		p.idle[0].close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
}

func (p *pool) listBusy() []*connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.busy))
}

func (p *pool) closeIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.idle {
		conn.close()
	}
	p.idle = nil
}

// close fails all waiting and later calls. A busy connection is closed when it is released.
func (p *pool) close() {
	p.mu.Lock()
	p.cancel()
	p.serveWaiters()
	p.mu.Unlock()
	p.goroutines.Wait()
	p.closeIdle()
}
