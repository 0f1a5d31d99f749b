package sqlite

import (
	"cmp"

	"github.com/rondo/rondo/ledger/dialect"
)

// prepareFile switches the database to WAL mode and migrates it.
//
// A ledger on which a node has run is in WAL mode, whereas the output of [Backup] or of VACUUM INTO is not. An existing
// ledger in another mode has therefore been restored. Its groups are marked as restored before the mode changes, so
// that a crash cannot skip the marking.
func prepareFile(c *connection) error {
	mode, modeErr := readPragma(c, "journal_mode", dialect.Row.Text)
	version, versionErr := readPragma(c, "user_version", dialect.Row.Int)
	err := cmp.Or(modeErr, versionErr)
	if err == nil && mode != "wal" && version > 0 {
		if err = migrateSchema(c); err == nil {
			err = c.conn.Exec("UPDATE rondo_group SET restored = 1")
		}
	}
	if err == nil {
		err = c.conn.Exec("PRAGMA journal_mode = WAL")
	}
	if err != nil {
		return err
	}
	return migrateSchema(c)
}

// migrateSchema creates the schema, or migrates it to the current format, in one transaction.
func migrateSchema(c *connection) error {
	version, err := readPragma(c, "user_version", dialect.Row.Int)
	statements, versionErr := Schema.ListStatements(int(version))
	if err != nil || len(statements) == 0 {
		return cmp.Or(err, versionErr)
	}
	return c.runTransaction("BEGIN IMMEDIATE", func() error { return c.conn.Exec(Schema.BuildScript(int(version))) })
}

func readPragma[T any](c *connection, name string, read func(dialect.Row, int) T) (value T, err error) {
	err = c.Query(dialect.Select{SQL: "PRAGMA " + name}, func(row dialect.Row) bool {
		value = read(row, 0)
		return false
	})
	return value, err
}
