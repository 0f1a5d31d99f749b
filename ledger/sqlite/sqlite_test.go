package sqlite

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/ledgertest"
)

// createTestDatabase opens a new database in a file whose name needs escaping in a URI. The caller closes it.
func createTestDatabase(t *testing.T) (db *Database, path string) {
	path = filepath.Join(t.TempDir(), "a ledger?#%+é.db")
	return must.For(t).Get(Open(path)), path
}

// openTestDatabase is like createTestDatabase, but closes the database when the test ends.
func openTestDatabase(t *testing.T) (db *Database, path string) {
	db, path = createTestDatabase(t)
	closeOnCleanup(t, db)
	return db, path
}

func closeOnCleanup(t *testing.T, db *Database) {
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
}

// queryStrings returns the first column of each row of query.
func queryStrings(t *testing.T, db *Database, query string) (values []string) {
	t.Helper()
	require.NoError(t, db.writer.Query(dialect.Select{SQL: query}, func(row dialect.Row) bool {
		values = append(values, row.Text(0))
		return true
	}))
	return values
}

func TestConformance(t *testing.T) {
	for name, err := range ledgertest.Run(t.Context(), func(context.Context) (dialect.Database, error) {
		db, _ := createTestDatabase(t)
		return db, nil
	}) {
		assert.NoError(t, err, name)
	}
}

func TestOpenIsExclusive(t *testing.T) {
	db, path := createTestDatabase(t)
	_, err := Open(path)
	require.ErrorContains(t, err, "in use by another node")
	require.NoError(t, db.Close())
	require.NoError(t, must.For(t).Get(Open(path)).Close())
}

func TestOpenFollowsSymbolicLink(t *testing.T) {
	db, path := createTestDatabase(t)
	require.NoError(t, db.Close())
	link := filepath.Join(t.TempDir(), "ledger.db")
	require.NoError(t, os.Symlink(path, link))
	require.NoError(t, must.For(t).Get(Open(link)).Close())
}

func TestOpenRejectsNewerFormat(t *testing.T) {
	db, path := createTestDatabase(t)
	require.NoError(t, db.writer.conn.Exec("PRAGMA user_version = 999"))
	require.NoError(t, db.Close())
	_, err := Open(path)
	require.ErrorContains(t, err, "upgrade Rondo")
}

func TestFailedReadReturnsUnavailable(t *testing.T) {
	db, _ := openTestDatabase(t)
	require.NoError(t, db.writer.conn.Exec("DROP TABLE rondo_group"))
	_, err := ledger.New(db).GetLastEventID(t.Context(), ledger.Group{})
	require.ErrorIs(t, err, model.Unavailable)
}
