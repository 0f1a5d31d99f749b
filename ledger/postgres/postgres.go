// Package postgres stores a ledger in PostgreSQL 13 or later. Several nodes can share the database.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rondo/rondo/ledger/dialect"
)

// maxConcurrentViews limits the load that listings put on the server.
const maxConcurrentViews = 6

// Database is a [dialect.Database] on a PostgreSQL server.
type Database struct {
	pool      *pool
	watchdog  *watchdog
	viewSlots chan struct{}
	prefix    dialect.Prefix
}

// Open connects to url, and creates or migrates the schema. If the schema is current, the user needs no DDL privileges.
func Open(ctx context.Context, url string) (*Database, error) { return openWithPrefix(ctx, url, "") }

// OpenScratch is like [Open], but creates tables with a random prefix, which Close drops.
func OpenScratch(ctx context.Context, url string) (*Database, error) {
	return openWithPrefix(ctx, url, dialect.NewScratchPrefix())
}

// newDatabase connects only when the result is first used, and does not migrate the schema.
func newDatabase(url string, prefix dialect.Prefix) (*Database, error) {
	config, err := parseConfig(url)
	if err != nil {
		return nil, err
	}
	db := &Database{pool: newPool(config), viewSlots: make(chan struct{}, maxConcurrentViews), prefix: prefix}
	db.watchdog = startWatchdog(db.pool)
	return db, nil
}

func openWithPrefix(ctx context.Context, url string, prefix dialect.Prefix) (*Database, error) {
	db, err := newDatabase(url, prefix)
	if err != nil {
		return nil, err
	}
	if err := db.migrateWithRetry(ctx); err != nil {
		db.pool.close()
		if getErrorCode(err) == insufficientPrivilege && prefix != "" {
			err = fmt.Errorf("%w: the check requires a user with the privilege to create tables", err)
		} else if getErrorCode(err) == insufficientPrivilege {
			err = fmt.Errorf("%w: have a DBA run the output of `rondo ledger ddl postgres` (for an upgrade, with "+
				"--from and the highest version in rondo_schema), and grant the privileges that it lists", err)
		}
		return nil, fmt.Errorf("open the ledger: %w", err)
	}
	return db, nil
}

// The SQLSTATE codes that the dialect handles.
const (
	featureNotSupported   = "0A000"
	divisionByZero        = "22012"
	deadlockDetected      = "40P01"
	insufficientPrivilege = "42501"
	tooManyConnections    = "53300"
	lockNotAvailable      = "55P03"
)

func getErrorCode(err error) string {
	if serverErr, found := errors.AsType[*pgconn.PgError](err); found {
		return serverErr.Code
	}
	return ""
}

// IsShared implements [dialect.Database].
func (db *Database) IsShared() bool { return true }

// selectWorkload returns the workload of a Load or a Commit.
func selectWorkload(ctx context.Context) workload {
	if dialect.IsUrgent(ctx) {
		return urgentWorkload
	}
	return cycleWorkload
}

// Load implements [dialect.Database].
func (db *Database) Load(ctx context.Context, read func(dialect.Querier) error) error {
	return db.pool.withConnection(ctx, selectWorkload(ctx), func(conn *connection) error {
		return read(&querier{ctx: ctx, conn: conn, prefix: db.prefix})
	})
}

// View implements [dialect.Database].
func (db *Database) View(ctx context.Context, read func(dialect.Querier) error) error {
	select {
	case db.viewSlots <- struct{}{}:
		defer func() { <-db.viewSlots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return db.pool.withConnection(ctx, viewWorkload, func(conn *connection) error {
		conn.begin(readSnapshot)
		return read(&querier{ctx: ctx, conn: conn, prefix: db.prefix})
	})
}

// Commit implements [dialect.Database]. It needs one round trip.
func (db *Database) Commit(ctx context.Context, writes []dialect.Write) error {
	return db.pool.withConnection(ctx, selectWorkload(ctx), func(conn *connection) error {
		return db.commitWrites(ctx, conn, writes)
	})
}

// commitWrites applies writes, and commits them together with any transaction that conn has begun.
func (db *Database) commitWrites(ctx context.Context, conn *connection, writes []dialect.Write) error {
	statements := make([]statement, len(writes))
	for i := range writes {
		text, args := buildStatement(&writes[i])
		statements[i] = statement{sql: db.prefix.Apply(text), args: args}
	}
	err := conn.commit(ctx, statements...)
	switch code := getErrorCode(err); {
	case code == divisionByZero: // buildStatement causes this error when a write with MustMatch affects too few rows
		return dialect.ErrNoMatch
	case code == lockNotAvailable || conn.isClosed():
		// Either another session has blocked this commit, or the session of this commit may now block the next one.
		db.watchdog.requestTermination()
	}
	return err
}

// Close implements [dialect.Database].
func (db *Database) Close() error {
	defer db.pool.close()
	if db.prefix == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return db.dropTables(ctx)
}
