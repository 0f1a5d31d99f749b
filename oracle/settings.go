package oracle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rondo/rondo/ledger/dialect"
)

// requirePrimary fails on a standby, whose rows may be older than the last commit.
const requirePrimary = `BEGIN
  IF SYS_CONTEXT('USERENV', 'DATABASE_ROLE') <> 'PRIMARY' THEN
    RAISE_APPLICATION_ERROR(-20000, 'the database is a standby: connect to a service that runs on the primary');
  END IF;
END;`

// sessionSettings replace the defaults that would change what is stored or read. Those defaults come from the server,
// from a logon trigger, and from the client's NLS_ variables.
var sessionSettings = []string{
	// Names and keys are case-sensitive, and are ordered as in the indexes.
	"NLS_SORT = BINARY", "NLS_COMP = BINARY",
	// These determine how rondo_inbox.run_at is converted to and from text.
	"NLS_CALENDAR = 'GREGORIAN'", "NLS_NUMERIC_CHARACTERS = '.,'", "TIME_ZONE = '+00:00'",
	// A commit returns only once it is on disk.
	"COMMIT_WAIT = FORCE_WAIT", "COMMIT_LOGGING = IMMEDIATE",
	// A fence that has waited for a lock is evaluated against the committed row.
	"ISOLATION_LEVEL = READ COMMITTED",
	// The optimizer needs the literals in statements to choose their indexes.
	"CURSOR_SHARING = EXACT",
}

// listSessionStatements returns the statements that initialize each connection. schema may be empty.
func listSessionStatements(schema string) []string {
	statements := []string{requirePrimary}
	for _, setting := range sessionSettings {
		statements = append(statements, "ALTER SESSION SET "+setting)
	}
	if schema != "" {
		statements = append(statements, `ALTER SESSION SET CURRENT_SCHEMA = "`+schema+`"`)
	}
	return statements
}

const selectCharacterSet = "SELECT value FROM nls_database_parameters WHERE parameter = 'NLS_CHARACTERSET'"

// validateServer opens the first connection, and so detects a missing client library or an unsuitable database.
func (db *Database) validateServer(ctx context.Context) error {
	var characterSet string
	// The long timeout lets the client library try every address, and report its own error.
	err := db.sessions.withSession(ctx, db.sessions.limits.getViewTimeout(), func(s *session) error {
		q := &querier{ctx: ctx, session: s}
		return q.Query(dialect.Select{SQL: selectCharacterSet}, func(row dialect.Row) bool {
			characterSet = row.Text(0)
			return false
		})
	})
	switch {
	case err != nil && strings.Contains(err.Error(), "DPI-1047"):
		// The driver's message names the file that it could not load, which may be a dependency of the client.
		return errors.Join(errors.New("the Oracle client library could not be loaded: install Oracle Instant Client "+
			"(Basic or Basic Light) and libaio, and add its directory to LD_LIBRARY_PATH or to ldconfig"), err)
	case err == nil && characterSet != "AL32UTF8":
		return fmt.Errorf("the database's character set is %s, expected AL32UTF8 for full Unicode support", characterSet)
	}
	return err
}
