package oracle

import (
	"context"
	"fmt"
	"strings"

	"github.com/rondo/rondo/ledger/dialect"
)

var _ dialect.Inspector = (*Database)(nil)

// Connect is like [Open], but neither creates nor migrates the schema. `rondo ledger check` uses it.
func Connect(ctx context.Context, url string) (*Database, error) {
	return connectDatabase(ctx, url, "")
}

// settingQueries return a name and a value in each row. A query's topic names its error, such as a missing privilege.
var settingQueries = []struct{ topic, query string }{
	{"client", "SELECT DISTINCT 'client', client_version || ' ' || client_oci_library || ' ' || client_charset " +
		"FROM v$session_connect_info WHERE sid = SYS_CONTEXT('USERENV', 'SID')"},
	{"server", "SELECT 'server', product || ' ' || version_full FROM product_component_version"},
	{"character set", "SELECT LOWER(parameter), value FROM nls_database_parameters WHERE parameter = 'NLS_CHARACTERSET'"},
	{"session settings", "SELECT LOWER(parameter), value FROM nls_session_parameters " +
		"WHERE parameter IN ('NLS_SORT', 'NLS_COMP', 'NLS_LENGTH_SEMANTICS') ORDER BY parameter"},
	{"server settings", "SELECT name, value FROM v$parameter WHERE name IN ('compatible', 'max_string_size', " +
		"'db_block_size', 'open_cursors', 'max_idle_blocker_time', 'undo_retention', 'optimizer_mode', " +
		"'optimizer_features_enable', 'cluster_database') ORDER BY name"},
}

// DescribeServer implements [dialect.Inspector].
func (db *Database) DescribeServer(ctx context.Context) (settings []dialect.Setting) {
	for _, setting := range settingQueries {
		err := dialect.ScanRows(ctx, db, setting.query, func(row dialect.Row) {
			settings = append(settings, dialect.Setting{Name: row.Text(0), Value: row.Text(1)})
		})
		if err != nil {
			settings = append(settings, dialect.Setting{Name: setting.topic, Value: "not readable: " + err.Error()})
		}
	}
	return settings
}

const selectUserAndSchema = "SELECT SYS_CONTEXT('USERENV', 'SESSION_USER'), " +
	"SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM dual"

// readUserAndSchema returns the quoted names of the connected user, and of the user that owns the tables.
func (db *Database) readUserAndSchema(ctx context.Context) (user, schema string, err error) {
	err = dialect.ScanRows(ctx, db, selectUserAndSchema, func(row dialect.Row) {
		user, schema = `"`+row.Text(0)+`"`, `"`+row.Text(1)+`"`
	})
	return user, schema, err
}

// InspectLedger implements [dialect.Inspector]. It tries each privilege with a statement that matches no row, so the
// result covers roles, system privileges and synonyms, and requires no access to the data dictionary.
func (db *Database) InspectLedger(ctx context.Context) (access dialect.LedgerAccess, err error) {
	user, schema, err := db.readUserAndSchema(ctx)
	if err != nil {
		return access, err
	}
	if access.Format, err = db.readVersion(ctx); err != nil && !isAccessDenied(err) {
		return access, err
	}
	// Oracle hides a table from a user without privileges on it, so another user's ledger is presumed to exist.
	access.Exists = user != schema || access.Format > 0
	for _, required := range Schema.ListRequiredPrivileges() {
		var missing []string
		for _, privilege := range required.Privileges {
			if err := db.tryPrivilege(ctx, required.Table, privilege); isAccessDenied(err) {
				missing = append(missing, privilege)
			} else if err != nil {
				return access, fmt.Errorf("try %s on %s: %w", privilege, required.Table, err)
			}
		}
		if user == schema && len(missing) == len(required.Privileges) {
			access.MissingTables = append(access.MissingTables, required.Table)
		} else if len(missing) > 0 {
			access.Grants = append(access.Grants,
				fmt.Sprintf("GRANT %s ON %s.%s TO %s", strings.Join(missing, ", "), schema, required.Table, user))
		}
	}
	return access, nil
}

func isAccessDenied(err error) bool {
	const missingPrivilege = 41900 // replaces insufficientPrivileges for tables since Oracle 23
	code := getErrorCode(err)
	return code == noSuchTable || code == insufficientPrivileges || code == missingPrivilege
}

// tryPrivilege runs a statement that requires privilege on table, and that reads and changes no row.
func (db *Database) tryPrivilege(ctx context.Context, table, privilege string) error {
	if privilege == "SELECT" {
		return dialect.ScanRows(ctx, db, "SELECT 1 FROM "+table+" WHERE 1 = 0", func(dialect.Row) {})
	}
	column := "error_text" // of rondo_inbox, the only writable table that is not in the layout
	for _, definition := range Schema.Layout.Tables {
		if definition.Name == table {
			column = definition.PrimaryKey[0]
		}
	}
	statement := map[string]string{
		"INSERT": "INSERT INTO " + table + " (" + column + ") SELECT NULL FROM dual",
		"UPDATE": "UPDATE " + table + " SET " + column + " = NULL",
		"DELETE": "DELETE FROM " + table,
	}[privilege] + " WHERE 1 = 0"
	return db.withSession(ctx, func(s *session) error {
		_, err := s.exec(ctx, db.prefix.Apply(statement))
		return err
	})
}

const (
	selectSystemPrivileges = "SELECT privilege FROM session_privs"
	// selectTablespaceWithoutQuota returns the user's default tablespace, unless the user has a quota on it.
	selectTablespaceWithoutQuota = "SELECT default_tablespace FROM user_users WHERE default_tablespace NOT IN " +
		"(SELECT tablespace_name FROM user_ts_quotas WHERE max_bytes <> 0)"
)

// ListSchemaGrants implements [dialect.Inspector].
func (db *Database) ListSchemaGrants(ctx context.Context) (grants []string, err error) {
	user, schema, err := db.readUserAndSchema(ctx)
	if err != nil {
		return nil, err
	} else if user != schema {
		// Tables in another schema require CREATE ANY TABLE, which gives far more access than the check needs.
		return nil, fmt.Errorf("scratch tables are created in the schema %s: to run the remaining checks, "+
			"connect as that user, or omit the option schema", schema)
	}
	isGranted := map[string]bool{}
	err = dialect.ScanRows(ctx, db, selectSystemPrivileges, func(row dialect.Row) { isGranted[row.Text(0)] = true })
	if err != nil {
		return nil, err
	}
	// The identity column of rondo_inbox requires CREATE SEQUENCE.
	for _, kind := range []string{"TABLE", "VIEW", "SEQUENCE"} {
		if !isGranted["CREATE "+kind] && !isGranted["CREATE ANY "+kind] {
			grants = append(grants, "GRANT CREATE "+kind+" TO "+user)
		}
	}
	if !isGranted["UNLIMITED TABLESPACE"] {
		err = dialect.ScanRows(ctx, db, selectTablespaceWithoutQuota, func(row dialect.Row) {
			grants = append(grants, "ALTER USER "+user+` QUOTA UNLIMITED ON "`+row.Text(0)+`"`)
		})
	}
	return grants, err
}
