package postgres

import (
	"context"
	"errors"

	"github.com/rondo/rondo/ledger/dialect"
)

// migrateWithRetry repeats the migration if it deadlocks with the reads of a node that is still running.
func (db *Database) migrateWithRetry(ctx context.Context) error {
	const maxAttempts = 10
	for attempt := 1; ; attempt++ {
		err := db.pool.withConnection(ctx, cycleWorkload, func(conn *connection) error {
			return db.migrateSchema(ctx, conn)
		})
		if getErrorCode(err) != deadlockDetected || attempt == maxAttempts {
			return err
		}
	}
}

func (db *Database) migrateSchema(ctx context.Context, conn *connection) error {
	var hasSchema, supportsUnicode bool
	inspect := statement{
		sql: db.prefix.Apply("SELECT (to_regclass('rondo_schema') IS NOT NULL)::int, " +
			"(getdatabaseencoding() IN ('UTF8', 'SQL_ASCII'))::int"),
		visit: func(row dialect.Row) bool {
			hasSchema, supportsUnicode = row.Int(0) == 1, row.Int(1) == 1
			return false
		},
	}
	// The advisory lock serializes the migrations of nodes that start at the same time.
	lock := statement{sql: "SELECT pg_advisory_xact_lock(hashtext('rondo schema'))"}
	conn.begin(readCommitted)
	if err := conn.execute(ctx, statement{sql: disableLockTimeout}, lock, inspect); err != nil {
		return err
	}
	if !supportsUnicode {
		return errors.New("the database encoding does not support Unicode: create a database with ENCODING 'UTF8'")
	}
	version := 0
	if hasSchema {
		readVersion := func(row dialect.Row) bool {
			version = int(row.Int(0))
			return false
		}
		query := statement{sql: db.prefix.Apply("SELECT MAX(version) FROM rondo_schema"), visit: readVersion}
		if err := conn.execute(ctx, query); err != nil {
			return err
		}
	}
	script, err := Schema.ListStatements(version)
	if err != nil {
		return err
	}
	return db.commitScript(ctx, conn, script)
}

const disableLockTimeout = "SET LOCAL lock_timeout = 0"

// commitScript runs the DDL statements of script in the transaction of conn, and commits it.
func (db *Database) commitScript(ctx context.Context, conn *connection, script []string) error {
	statements := []statement{{sql: disableLockTimeout}}
	for _, text := range script {
		statements = append(statements, statement{sql: db.prefix.Apply(text), isSingleUse: true})
	}
	return conn.commit(ctx, statements...)
}

func (db *Database) dropTables(ctx context.Context) error {
	return db.pool.withConnection(ctx, cycleWorkload, func(conn *connection) error {
		conn.begin(readCommitted)
		return db.commitScript(ctx, conn, Schema.ListDropStatements())
	})
}
