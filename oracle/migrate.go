package oracle

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rondo/rondo/ledger/dialect"
)

// migrationTimeout limits one statement of a migration, which may index or update every task.
const migrationTimeout = time.Hour

// migrateOrClose migrates the schema, and closes db if that fails.
func (db *Database) migrateOrClose(ctx context.Context) error {
	err := db.migrateSchema(ctx)
	switch code := getErrorCode(err); {
	case err == nil:
		return nil
	case code == insufficientPrivileges && db.prefix != "":
		err = fmt.Errorf("%w: the check requires a user with CREATE TABLE, CREATE VIEW and CREATE SEQUENCE", err)
	case code == insufficientPrivileges:
		err = fmt.Errorf("%w: grant CREATE TABLE, CREATE VIEW and CREATE SEQUENCE, or have a DBA run the output of "+
			"`rondo ledger ddl oracle` (for an upgrade, with --from and the highest version in rondo_schema), "+
			"and grant the privileges that it lists", err)
	case code == noQuota:
		err = fmt.Errorf("%w: give the owner of the tables a quota, with ALTER USER … QUOTA UNLIMITED ON …", err)
	}
	return errors.Join(err, db.Close())
}

// migrateSchema creates the schema or migrates it to the current format. It skips the statements that another node, or
// an interrupted start, has already applied.
func (db *Database) migrateSchema(ctx context.Context) error {
	version, err := db.readVersion(ctx)
	if err != nil {
		return err
	}
	if version == 0 && db.hasIncompleteFormat1(ctx) {
		if err := db.applyStatements(ctx, dialect.SplitScript(Schema.Format1Script)); err != nil {
			return err
		}
		version = 1
	}
	statements, err := Schema.ListStatements(version)
	if err != nil || len(statements) == 0 {
		return err
	}
	if err := db.applyStatements(ctx, statements); err != nil {
		return err
	}
	return db.waitUntilReadable(ctx)
}

// waitUntilReadable waits until a view can read the tables that a migration has just changed.
func (db *Database) waitUntilReadable(ctx context.Context) error {
	readTables := func(q *querier) error {
		for _, table := range Schema.Layout.Tables {
			query := dialect.Select{SQL: "SELECT 1 FROM " + table.Name, Limit: 1}
			if err := q.Query(query, func(dialect.Row) bool { return true }); err != nil {
				return err
			}
		}
		return nil
	}
	return retryWhile(ctx, isSnapshotTooEarly, func() error { return db.readSnapshot(ctx, readTables) })
}

// readInt returns the first column of the only row of query.
func (db *Database) readInt(ctx context.Context, query string) (value int, err error) {
	err = dialect.ScanRows(ctx, db, query, func(row dialect.Row) { value = int(row.Int(0)) })
	return value, err
}

// readVersion returns the stored format version, or 0 if the schema is missing or incomplete.
func (db *Database) readVersion(ctx context.Context) (int, error) {
	version, err := db.readInt(ctx, "SELECT MAX(version) FROM rondo_schema")
	if getErrorCode(err) == noSuchTable {
		return 0, nil
	}
	return version, err
}

// hasIncompleteFormat1 reports, for a database without a stored version, whether a node of format 1 was interrupted
// while it created the tables. rondo_group is created first, and lacks the column restored only in format 1.
func (db *Database) hasIncompleteFormat1(ctx context.Context) bool {
	_, err := db.readInt(ctx, "SELECT COUNT(restored) FROM rondo_group")
	return getErrorCode(err) == noSuchColumn
}

func (db *Database) applyStatements(ctx context.Context, statements []string) error {
	for _, statement := range statements {
		err := db.execDDL(ctx, statement, migrationTimeout)
		if err != nil && !isAlreadyApplied(statement, err) {
			firstLine, _, _ := strings.Cut(db.prefix.Apply(statement), "\n")
			return fmt.Errorf("%s: %w", strings.TrimSuffix(firstLine, " ("), err)
		}
	}
	return nil
}

// dropSchema drops the tables and views that exist.
func (db *Database) dropSchema(ctx context.Context) error {
	for _, statement := range Schema.ListDropStatements() {
		if strings.HasPrefix(statement, "DROP TABLE ") {
			statement += " PURGE" // a table in the recycle bin still counts against the quota
		}
		err := db.execDDL(ctx, statement, db.sessions.limits.getViewTimeout())
		if err != nil && getErrorCode(err) != noSuchTable {
			return fmt.Errorf("drop the tables named %s…: %w", db.prefix, err)
		}
	}
	return nil
}

// execDDL runs and commits statement. DDL does not wait for the transactions that use its table, so it is retried.
func (db *Database) execDDL(ctx context.Context, statement string, timeout time.Duration) error {
	isBusy := func(err error) bool { return getErrorCode(err) == resourceBusy }
	return retryWhile(ctx, isBusy, func() error {
		return db.withSession(ctx, func(s *session) error {
			s.timeout = timeout
			_, err := s.exec(ctx, db.prefix.Apply(statement))
			return err
		})
	})
}

// isAlreadyApplied reports whether err is the error that statement returns when it is run a second time.
func isAlreadyApplied(statement string, err error) bool {
	switch getErrorCode(err) {
	case duplicateKey, nameInUse, duplicateColumn, alreadyIndexed, columnExists:
		return true
	case noSuchTable, noSuchIndex:
		return strings.Contains(statement, " RENAME TO ") || strings.HasPrefix(statement, "DROP INDEX ")
	}
	return false
}
