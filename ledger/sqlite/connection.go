package sqlite

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/rondo/rondo/ledger/dialect"
)

// connection is a SQLite connection with its cache of prepared statements. It is not safe for concurrent use. It
// bypasses database/sql, which would box every value.
type connection struct {
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
}

func openConnection(path, vfsName, pragmas string) (*connection, error) {
	// The modeof parameter gives the WAL file the permissions of the database file.
	escaped := strings.ReplaceAll(url.QueryEscape(path), "+", "%20")
	uri := "file:" + escaped + "?modeof=" + escaped + "&vfs=" + vfsName
	conn, err := sqlite3.OpenFlags(uri, sqlite3.OPEN_READWRITE|sqlite3.OPEN_URI)
	if err != nil {
		return nil, err
	}
	c := &connection{conn: conn, statements: map[string]*sqlite3.Stmt{}}
	if err := errors.Join(conn.BusyTimeout(5*time.Second), conn.Exec(pragmas)); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *connection) close() error {
	c.closeStatements()
	return c.conn.Close()
}

func (c *connection) closeStatements() {
	for _, stmt := range c.statements {
		_ = stmt.Close() // Close returns the error of the last execution, which was already reported
	}
	clear(c.statements)
}

func (c *connection) prepareStatement(sql string) (*sqlite3.Stmt, error) {
	return c.prepareCached(sql, func() string { return sql })
}

// prepareCached returns the statement that is cached under key, or prepares the result of buildSQL. The statement is
// valid until the next call.
func (c *connection) prepareCached(key string, buildSQL func() string) (*sqlite3.Stmt, error) {
	if stmt := c.statements[key]; stmt != nil {
		return stmt, nil
	}
	// The cache needs a limit, because an INSERT has a different text for each set of varying columns.
	const maxCachedStatements = 256
	if len(c.statements) == maxCachedStatements {
		c.closeStatements()
	}
	stmt, _, err := c.conn.PrepareFlags(buildSQL(), sqlite3.PREPARE_PERSISTENT)
	if err == nil {
		c.statements[key] = stmt
	}
	return stmt, err
}

func (c *connection) execStatement(sql string) error {
	stmt, err := c.prepareStatement(sql)
	if err != nil {
		return err
	}
	return stmt.Exec()
}

// runTransaction commits the changes of body. It rolls them back if body fails or panics.
func (c *connection) runTransaction(beginStatement string, body func() error) (err error) {
	isCommitted := false
	defer func() {
		if isCommitted {
			return
		}
		if !c.conn.GetAutocommit() {
			err = errors.Join(err, c.execStatement("ROLLBACK"))
		}
		c.discardWALBuffer()
	}()
	if err = c.execStatement(beginStatement); err == nil {
		err = body()
	}
	if err == nil {
		err = c.execStatement("COMMIT")
	}
	isCommitted = err == nil
	return err
}

// Query implements [dialect.Querier].
func (c *connection) Query(query dialect.Select, visit func(dialect.Row) bool) error {
	stmt, err := c.prepareStatement(query.SQL)
	if err != nil {
		return err
	}
	for i := range query.Args {
		if err := bindValue(stmt, i+1, &query.Args[i]); err != nil {
			return err
		}
	}
	// SQLite produces rows on demand, so query.Limit needs no LIMIT clause.
	for rowCount := 1; stmt.Step(); rowCount++ {
		if !visit(statementRow{stmt}) || rowCount == query.Limit {
			break
		}
	}
	err = stmt.Err()
	_ = stmt.Reset() // Reset returns err again
	return err
}

func bindValue(stmt *sqlite3.Stmt, parameter int, v *dialect.Value) error {
	switch v.Kind {
	case dialect.Integer:
		return stmt.BindInt64(parameter, v.Int)
	case dialect.Characters:
		return stmt.BindText(parameter, v.Text)
	case dialect.Bytes:
		return stmt.BindBlob(parameter, v.Blob)
	default:
		return stmt.BindNull(parameter)
	}
}

type statementRow struct{ stmt *sqlite3.Stmt }

func (r statementRow) IsNull(column int) bool { return r.stmt.ColumnType(column) == sqlite3.NULL }
func (r statementRow) Int(column int) int64   { return r.stmt.ColumnInt64(column) }
func (r statementRow) Text(column int) string { return r.stmt.ColumnText(column) }
func (r statementRow) Blob(column int) []byte { return r.stmt.ColumnBlob(column, nil) }
