package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rondo/rondo/ledger/dialect"
)

var errCancelSuppressed = errors.New("the statement must not be cancelled")

// connector opens connections to the primary among the hosts of a URL. It is not safe for concurrent use.
type connector struct {
	config *config
	// primaryIndex is the host that accepted the last connection. It is tried first, so that a former primary that does
	// not respond delays only one connection.
	primaryIndex int
}

func (c *connector) connect(ctx context.Context) (*connection, error) {
	var errs []error
	for offset := range c.config.hosts {
		index := (c.primaryIndex + offset) % len(c.config.hosts)
		conn, err := c.connectHost(ctx, c.config.hosts[index].Copy())
		if err == nil {
			c.primaryIndex = index
			return conn, nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
}

func (c *connector) connectHost(ctx context.Context, host *pgconn.Config) (*connection, error) {
	conn := &connection{typeMap: pgtype.NewMap(), prepared: map[statementKey]*pgconn.StatementDescription{}}
	var isEstablished atomic.Bool
	dial := host.DialFunc
	host.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if isEstablished.Load() { // pgconn dials again only to cancel an abandoned statement
			if !conn.isCancellable.Load() {
				return nil, errCancelSuppressed
			}
			return dial(ctx, network, address)
		}
		socket, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		conn.socket = socket
		return &countingSocket{Conn: socket, progress: &conn.progress}, nil
	}
	host.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if notice.Routine == "SyncRepWaitForLSN" { // this warning has no SQLSTATE of its own, and its text is translated
			conn.isUnreplicated = true
		}
	}
	// This replaces target_session_attrs. If it fails, pgconn tries the other addresses of the host name.
	host.ValidateConnect = func(ctx context.Context, pg *pgconn.PgConn) error {
		conn.pg = pg
		return c.initSession(ctx, conn)
	}
	if _, err := pgconn.ConnectConfig(ctx, host); err != nil {
		return nil, err
	}
	isEstablished.Store(true)
	return conn, nil
}

// initSession rejects a standby, and detects a connection pooler. Only on a direct connection does it then change the
// state of the session.
func (c *connector) initSession(ctx context.Context, conn *connection) error {
	conn.isPooled, conn.sessionName = true, applicationName+sessionNameSeparator+rand.Text()
	conn.localSettings = buildSettingStatements(c.config.urlSettings, conn.sessionName, true)
	var backendPID int64
	err := conn.commit(ctx, statement{sql: "SELECT pg_backend_pid()", visit: func(row dialect.Row) bool {
		backendPID = row.Int(0)
		return false
	}})
	// A pooler has no single backend for a client, so it reports a random process id when the client connects.
	if err != nil || backendPID != int64(conn.pg.PID()) {
		return err
	}
	conn.begin(readCommitted)
	if err := conn.commit(ctx, buildSettingStatements(c.config.urlSettings, applicationName, false)...); err != nil {
		return err
	}
	conn.isPooled, conn.backendPID, conn.maxPreparedStatements = false, backendPID, c.config.maxPreparedStatements
	return nil
}

// countingSocket increments progress whenever it has transferred data.
type countingSocket struct {
	net.Conn
	progress *atomic.Uint64
}

func (s *countingSocket) Read(buffer []byte) (int, error) {
	defer s.progress.Add(1)
	return s.Conn.Read(buffer)
}

// Write sends data in chunks, so that a large commit on a slow network shows progress.
func (s *countingSocket) Write(data []byte) (written int, err error) {
	const maxChunkBytes = 256 << 10
	for n := 0; written < len(data) && err == nil; written += n {
		n, err = s.Conn.Write(data[written:min(len(data), written+maxChunkBytes)])
		s.progress.Add(1)
	}
	return written, err
}
