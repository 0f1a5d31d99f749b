// Package oracle stores a ledger in Oracle 19c or later. Several nodes can share the database. Its driver requires cgo
// to build, and Oracle Instant Client to run.
package oracle

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/rondo/rondo/ledger/dialect"
)

// Database is a [dialect.Database] on an Oracle server.
type Database struct {
	sessions *sessionPool
	prefix   dialect.Prefix
}

// Open connects to url, and creates or migrates the schema. If the schema is current, the user needs no DDL privileges.
// url has one of these forms, which docs/oracle.md describes with their options:
//
//	oracle://user:password@host:1521/service
//	oracle://user:password@TNS_ALIAS
//	oracle://user:password@(DESCRIPTION=…)
//
// Without a user and a password, the connection uses external authentication, such as a wallet.
func Open(ctx context.Context, url string) (*Database, error) { return openWithPrefix(ctx, url, "") }

// OpenScratch is like [Open], but creates tables with a random prefix, which Close drops.
func OpenScratch(ctx context.Context, url string) (*Database, error) {
	return openWithPrefix(ctx, url, dialect.NewScratchPrefix())
}

func openWithPrefix(ctx context.Context, url string, prefix dialect.Prefix) (*Database, error) {
	db, err := connectDatabase(ctx, url, prefix)
	if err == nil {
		err = db.migrateOrClose(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("open the ledger: %w", err)
	}
	return db, nil
}

// connectDatabase connects to url and validates the server. It does not read or change the schema.
func connectDatabase(ctx context.Context, url string, prefix dialect.Prefix) (*Database, error) {
	c, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	connector, err := newConnector(c)
	if err != nil {
		return nil, err
	}
	db := &Database{sessions: newSessionPool(sql.OpenDB(connector), c.limits), prefix: prefix}
	if err := db.validateServer(ctx); err != nil {
		return nil, errors.Join(err, db.sessions.close())
	}
	return db, nil
}

// withSession calls use with a session that has the call timeout of commit cycles.
func (db *Database) withSession(ctx context.Context, use func(*session) error) error {
	return db.sessions.withSession(ctx, db.sessions.limits.callTimeout, use)
}

// IsShared implements [dialect.Database].
func (db *Database) IsShared() bool { return true }

// Load implements [dialect.Database].
func (db *Database) Load(ctx context.Context, read func(dialect.Querier) error) error {
	return db.withSession(ctx, func(s *session) error {
		return read(&querier{ctx: ctx, session: s, prefix: db.prefix})
	})
}

// View implements [dialect.Database]. Only each call has a timeout, so a view can last as long as a copy does.
func (db *Database) View(ctx context.Context, read func(dialect.Querier) error) error {
	hasVisitedRow := false
	// read may have side effects, so it is not repeated once it has received a row.
	canRetry := func(err error) bool { return isSnapshotTooEarly(err) && !hasVisitedRow }
	return retryWhile(ctx, canRetry, func() error {
		return db.readSnapshot(ctx, func(q *querier) error {
			err := read(q)
			hasVisitedRow = q.hasVisitedRow
			return err
		})
	})
}

// readSnapshot calls read once, in a read-only transaction.
func (db *Database) readSnapshot(ctx context.Context, read func(*querier) error) error {
	limits := db.sessions.limits
	return db.sessions.withSession(ctx, limits.callTimeout, func(s *session) error {
		if err := s.begin(ctx); err != nil {
			return err
		}
		// This statement detects a dead connection within the shorter timeout.
		if _, err := s.exec(ctx, "SET TRANSACTION READ ONLY"); err != nil {
			return err
		}
		s.timeout = limits.getViewTimeout()
		defer func() { s.timeout = limits.callTimeout }()
		return read(&querier{ctx: ctx, session: s, prefix: db.prefix})
	}, db.sessions.viewSlots)
}

// Close implements [dialect.Database].
func (db *Database) Close() (err error) {
	if db.prefix != "" {
		err = db.dropSchema(context.Background())
	}
	return errors.Join(err, db.sessions.close())
}
