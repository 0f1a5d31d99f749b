package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/rondo/rondo/ledger/dialect"
)

const (
	// The watchdog counts ticks instead of reading a clock, so that a pause of this process is no evidence of a stall.
	watchdogInterval = time.Second
	// After probeTicks without progress, the watchdog asks the server about a connection. After stallTicks it aborts it.
	probeTicks, stallTicks = 1, 7
	// monitorTimeout limits each of the watchdog's own statements.
	monitorTimeout = 3 * time.Second
	// sessionNameSeparator precedes the random part of the application name of a pooled connection.
	sessionNameSeparator = "#"
)

var errStalled = fmt.Errorf("the connection to PostgreSQL has stalled: for %s, the server has neither sent data nor "+
	"confirmed that it is executing the statement", stallTicks*watchdogInterval)

const (
	// fromNodeSessions selects the sessions of all nodes that use the same database and user.
	fromNodeSessions = " FROM pg_stat_activity WHERE usename = session_user AND datname = current_database()" +
		" AND split_part(application_name, '" + sessionNameSeparator + "', 1) = '" + applicationName + "'"
	isWaitingForClient = "COALESCE(wait_event IN ('ClientRead', 'ClientWrite'), false)"
)

// watchdog detects connections that have been dropped without notice, as a firewall or a network partition does. A
// timeout alone cannot tell them from a long statement, so the watchdog asks the server over another connection.
type watchdog struct {
	pool *pool
	// The buffer of each channel holds one request, so that concurrent requests share one statement.
	probeRequests, terminateRequests chan struct{}
}

// startWatchdog starts a watchdog that runs until p is closed.
func startWatchdog(p *pool) *watchdog {
	w := &watchdog{pool: p, probeRequests: make(chan struct{}, 1), terminateRequests: make(chan struct{}, 1)}
	p.goroutines.Go(w.watchConnections)
	p.goroutines.Go(w.serveRequests)
	return w
}

func sendRequest(requests chan<- struct{}) {
	select {
	case requests <- struct{}{}:
	default:
	}
}

// requestTermination makes the watchdog call terminateFrozenSessions soon.
func (w *watchdog) requestTermination() { sendRequest(w.terminateRequests) }

func (w *watchdog) watchConnections() {
	type observation struct {
		progress             uint64
		ticksWithoutProgress int
	}
	var previous map[*connection]observation
	for ticks := time.Tick(watchdogInterval); ; {
		select {
		case <-w.pool.ctx.Done():
			return
		case <-ticks:
		}
		current := map[*connection]observation{}
		for _, conn := range w.pool.listBusy() {
			observed := observation{progress: conn.progress.Load()}
			if last := previous[conn]; conn.isWaiting.Load() && last.progress == observed.progress {
				observed.ticksWithoutProgress = last.ticksWithoutProgress + 1
			}
			if current[conn] = observed; observed.ticksWithoutProgress >= stallTicks {
				conn.abort()
			} else if observed.ticksWithoutProgress >= probeTicks {
				sendRequest(w.probeRequests)
			}
		}
		previous = current
	}
}

func (w *watchdog) serveRequests() {
	for {
		select {
		case <-w.pool.ctx.Done():
			return
		case <-w.probeRequests:
			w.probeSessions()
		case <-w.terminateRequests:
			w.terminateFrozenSessions()
		}
	}
}

// probeSessions records progress for each busy connection whose session is executing a statement.
func (w *watchdog) probeSessions() {
	connections := w.pool.listBusy()
	const query = "SELECT pid, application_name" + fromNodeSessions + " AND NOT " + isWaitingForClient
	w.queryActivity(statement{sql: query, visit: func(row dialect.Row) bool {
		for _, conn := range connections {
			if row.Int(0) == conn.backendPID || row.Text(1) == conn.sessionName {
				conn.progress.Add(1)
			}
		}
		return true
	}})
}

// terminateFrozenSessions terminates the sessions that hold row locks for a node that has frozen, or has lost its
// connection, in the middle of a commit. None of the server's timeouts applies to a session in that state.
func (w *watchdog) terminateFrozenSessions() {
	w.queryActivity(statement{sql: "SELECT pg_terminate_backend(pid)" + fromNodeSessions + " AND " + isWaitingForClient +
		" AND backend_xid IS NOT NULL AND state_change < now() - interval '4 seconds'"})
}

// queryActivity ignores errors, because the request is repeated while its cause lasts.
func (w *watchdog) queryActivity(query statement) {
	ctx, cancel := context.WithTimeout(w.pool.ctx, monitorTimeout)
	defer cancel()
	_ = w.pool.withConnection(ctx, urgentWorkload, func(conn *connection) error {
		conn.begin(readCommitted)
		// If the user's default role is another one, that role may neither inspect nor terminate the user's sessions.
		return conn.commit(ctx, statement{sql: "SET LOCAL ROLE NONE"}, query)
	})
}
