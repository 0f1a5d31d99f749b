package postgres

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// The statements that begin a transaction. They name the isolation level, because the role may have another default.
const (
	readCommitted = "BEGIN ISOLATION LEVEL READ COMMITTED"
	readSnapshot  = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
)

// requireReadWrite fails on a standby, and overrides default_transaction_read_only on a primary.
const requireReadWrite = "SET TRANSACTION READ WRITE"

var (
	errStandby      = errors.New("the server is a standby: the ledger's URL must lead to the primary")
	errUnreplicated = errors.New("the commit's wait for a synchronous standby was cancelled on the server")
)

// connection is a connection to a primary, either direct or through a pooler. One goroutine uses it at a time; the
// watchdog uses only the atomic fields and those that are constant after [connector.connect].
type connection struct {
	pg      *pgconn.PgConn
	socket  net.Conn
	typeMap *pgtype.Map

	// isPooled is true if each transaction may run in another session, which other clients share. Such a connection
	// prepares no statement, and starts each transaction with localSettings.
	isPooled      bool
	localSettings []statement
	// In pg_stat_activity, a direct connection is identified by backendPID, and a pooled one by sessionName.
	backendPID  int64
	sessionName string

	prepared                             map[statementKey]*pgconn.StatementDescription
	maxPreparedStatements, preparedCount int
	// pendingStatements begin a transaction. They are sent with the next statements, to save a round trip.
	pendingStatements []statement
	// isUnreplicated is set by the server's warning that a commit has not waited for the synchronous standbys.
	isUnreplicated bool

	// progress increases with each sign that the connection works. isWaiting is true while it waits for the server.
	progress             atomic.Uint64
	isWaiting, isStalled atomic.Bool
	// isCancellable allows a cancel request for an abandoned statement. It is false in a commit, which a cancel request
	// would make visible before it is replicated, and behind a pooler, where the request could reach another client.
	isCancellable atomic.Bool

	openedAt, releasedAt time.Time
}

// isInTransaction reports whether a transaction has begun, or will begin with the next statement.
func (c *connection) isInTransaction() bool {
	return len(c.pendingStatements) > 0 || c.pg.TxStatus() != 'I'
}

// begin makes the next statements run in a transaction. beginStatement is [readCommitted] or [readSnapshot].
func (c *connection) begin(beginStatement string) {
	c.pendingStatements = []statement{{sql: beginStatement}}
	if c.isPooled {
		c.pendingStatements = append(append(c.pendingStatements, statement{sql: requireReadWrite}), c.localSettings...)
	}
}

// execute runs statements in one round trip. Outside a transaction they must not write.
func (c *connection) execute(ctx context.Context, statements ...statement) error {
	if c.isPooled && !c.isInTransaction() {
		c.begin(readCommitted)
	}
	c.isCancellable.Store(!c.isPooled)
	return c.sendStatements(ctx, statements)
}

// commit runs statements and commits in one round trip. If no transaction has begun, they form one.
func (c *connection) commit(ctx context.Context, statements ...statement) error {
	if c.isPooled && !c.isInTransaction() {
		c.begin(readCommitted)
	}
	if c.isInTransaction() { // otherwise the server runs the round trip as one implicit transaction
		statements = append(statements, statement{sql: "COMMIT"})
	}
	c.isCancellable.Store(false)
	c.isUnreplicated = false
	err := c.sendStatements(ctx, statements)
	if err == nil && c.isUnreplicated {
		return errUnreplicated
	}
	return err
}

// rollBack ends the transaction, if there is one. It closes the connection if that fails.
func (c *connection) rollBack(ctx context.Context) {
	c.pendingStatements = nil
	if c.isInTransaction() && c.sendStatements(ctx, []statement{{sql: "ROLLBACK"}}) != nil {
		c.close()
	}
}

// sendStatements sends the pending statements and statements, and waits for all results.
func (c *connection) sendStatements(ctx context.Context, statements []statement) error {
	if len(c.pendingStatements) > 0 {
		statements, c.pendingStatements = append(c.pendingStatements, statements...), nil
	}
	c.progress.Add(1)
	c.isWaiting.Store(true)
	completedCount, err := c.runPipeline(ctx, statements)
	c.isWaiting.Store(false)
	switch {
	case err != nil && c.isStalled.Load():
		return errStalled
	case getErrorCode(err) == featureNotSupported:
		// A pooler discards its connection to a standby when the client disconnects inside a transaction. The code
		// also reports a prepared statement that a migration has invalidated.
		c.close()
		if completedCount < len(statements) && statements[completedCount].sql == requireReadWrite {
			return errStandby
		}
	}
	return err
}

// ping reports whether the server responds within timeout.
func (c *connection) ping(timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	c.isCancellable.Store(false)
	return c.pg.Ping(ctx) == nil
}

// abort makes the current round trip fail with [errStalled]. It can be called from any goroutine.
func (c *connection) abort() {
	c.isStalled.Store(true)
	_ = c.socket.Close()
}

func (c *connection) isClosed() bool { return c.pg.IsClosed() || c.isStalled.Load() }

// close does not wait for the server.
func (c *connection) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_ = c.pg.Close(ctx)
	_ = c.socket.Close() // after a timeout, pgconn would keep the socket and the server's session for 15 s
}
