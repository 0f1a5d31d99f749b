package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rondo/rondo/ledger/dialect"
)

var _ dialect.Inspector = (*Database)(nil)

// Connect is like [Open], but neither creates nor migrates the schema. `rondo ledger check` uses it.
func Connect(ctx context.Context, url string) (*Database, error) {
	db, err := newDatabase(url, "")
	if err != nil {
		return nil, err
	}
	if err := dialect.ScanRows(ctx, db, "SELECT 1", func(dialect.Row) {}); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// selectSettings omits synchronous_standby_names itself, which contains host names.
const selectSettings = `SELECT name, value FROM (
	SELECT 1, 'server', version()
	UNION ALL SELECT 2, 'collation', datcollate::text FROM pg_database WHERE datname = current_database()
	UNION ALL SELECT 3, 'synchronous standby', (current_setting('synchronous_standby_names') <> '')::text
	UNION ALL SELECT 4, 'connection limit of the role', rolconnlimit::text FROM pg_roles WHERE rolname = session_user
	UNION ALL SELECT 5, name, current_setting(name) FROM pg_settings WHERE name IN (
		'server_encoding', 'fsync', 'full_page_writes', 'synchronous_commit', 'max_connections', 'shared_buffers',
		'autovacuum', 'random_page_cost', 'search_path')
) settings (position, name, value) ORDER BY position, name`

// DescribeServer implements [dialect.Inspector].
func (db *Database) DescribeServer(ctx context.Context) (settings []dialect.Setting) {
	err := dialect.ScanRows(ctx, db, selectSettings, func(row dialect.Row) {
		settings = append(settings, dialect.Setting{Name: row.Text(0), Value: row.Text(1)})
	})
	if err != nil {
		settings = append(settings, dialect.Setting{Name: "server settings", Value: "not readable: " + err.Error()})
	}
	return settings
}

// searchPathSchemas is a subquery for the schemas that search_path names, with their position. Unlike current_schemas,
// it includes those on which the user lacks USAGE.
const searchPathSchemas = `(
	SELECT n.oid, n.nspname, p.position
	FROM regexp_split_to_table(current_setting('search_path'), ',') WITH ORDINALITY p (name, position)
	JOIN pg_namespace n ON n.nspname = CASE WHEN btrim(p.name, '" ') = '$user' THEN current_user::text
		WHEN p.name LIKE '%"%' THEN btrim(btrim(p.name), '"') ELSE lower(btrim(p.name)) END
) s`

// selectTableAccess returns a row for each table or view of a ledger: its name, its schema, the user, whether the user
// may use the schema, and the user's privileges on the table. A usable schema takes precedence, as it does for a node.
const selectTableAccess = `SELECT DISTINCT ON (c.relname) c.relname::text, quote_ident(s.nspname),
	quote_ident(current_user), has_schema_privilege(s.oid, 'USAGE')::int,
	(SELECT string_agg(p, ' ') FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p WHERE has_table_privilege(c.oid, p))
FROM ` + searchPathSchemas + ` JOIN pg_class c ON c.relnamespace = s.oid
WHERE c.relkind IN ('r', 'p', 'v') AND c.relname LIKE 'rondo%'
ORDER BY c.relname, has_schema_privilege(s.oid, 'USAGE') DESC, s.position`

// tableAccess is a row of selectTableAccess.
type tableAccess struct {
	schema, user string
	canUseSchema bool
	privileges   []string
}

// InspectLedger implements [dialect.Inspector].
func (db *Database) InspectLedger(ctx context.Context) (access dialect.LedgerAccess, err error) {
	tables := map[string]tableAccess{}
	err = dialect.ScanRows(ctx, db, selectTableAccess, func(row dialect.Row) {
		tables[row.Text(0)] = tableAccess{row.Text(1), row.Text(2), row.Int(3) == 1, strings.Fields(row.Text(4))}
	})
	versionTable, exists := tables["rondo_schema"]
	if access.Exists = exists; err != nil || !exists {
		return access, err
	}
	if !versionTable.canUseSchema {
		access.Grants = []string{"GRANT USAGE ON SCHEMA " + versionTable.schema + " TO " + versionTable.user}
	} else if slices.Contains(versionTable.privileges, "SELECT") {
		err = dialect.ScanRows(ctx, db, "SELECT MAX(version) FROM rondo_schema", func(row dialect.Row) {
			access.Format = int(row.Int(0))
		})
	}
	for _, required := range Schema.ListRequiredPrivileges() {
		table, exists := tables[required.Table]
		missing := slices.DeleteFunc(required.Privileges, func(p string) bool { return slices.Contains(table.privileges, p) })
		if !exists {
			access.MissingTables = append(access.MissingTables, required.Table)
		} else if len(missing) > 0 {
			access.Grants = append(access.Grants,
				fmt.Sprintf("GRANT %s ON %s.%s TO %s", strings.Join(missing, ", "), table.schema, required.Table, table.user))
		}
	}
	return access, err
}

// selectSchemaGrant returns the GRANT for the schema in which the user creates tables, if it lacks a privilege there.
const selectSchemaGrant = `SELECT format('GRANT %s ON SCHEMA %I TO %I', string_agg(p, ', '), nspname, current_user)
FROM (SELECT * FROM ` + searchPathSchemas + `
	ORDER BY has_schema_privilege(s.oid, 'USAGE') DESC, position LIMIT 1) first,
	unnest('{USAGE,CREATE}'::text[]) p
WHERE NOT has_schema_privilege(first.oid, p) GROUP BY nspname`

// ListSchemaGrants implements [dialect.Inspector].
func (db *Database) ListSchemaGrants(ctx context.Context) (grants []string, err error) {
	err = dialect.ScanRows(ctx, db, selectSchemaGrant, func(row dialect.Row) { grants = append(grants, row.Text(0)) })
	return grants, err
}
