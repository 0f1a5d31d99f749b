package sqlite

import (
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger/dialect"
)

func TestWriterSyncsWALOnEveryCommit(t *testing.T) {
	db, _ := openTestDatabase(t)
	assert.Equal(t, []string{"wal"}, queryStrings(t, db, "PRAGMA journal_mode"))
	assert.Equal(t, []string{"2"}, queryStrings(t, db, "PRAGMA synchronous"), "2 is FULL")
}

func TestDatabaseAndWALArePrivate(t *testing.T) {
	_, path := openTestDatabase(t)
	for _, filePath := range []string{path, path + "-wal"} {
		assert.Equal(t, os.FileMode(0o600), must.For(t).Get(os.Stat(filePath)).Mode().Perm(), "permissions of %s", filePath)
	}
}

// slowSyncFile delays each sync, so that commits are faster than checkpoints.
type slowSyncFile struct{ observedFile }

func (f *slowSyncFile) Sync(flags vfs.SyncFlag) error {
	time.Sleep(200 * time.Millisecond)
	return f.File.Sync(flags)
}

func TestWALIsBoundedIfCheckpointsAreSlow(t *testing.T) {
	db, path := openTestDatabase(t)
	file := db.checkpointer.conn.getCheckpointFile()
	file.File = &slowSyncFile{observedFile{File: file.File}}
	require.NoError(t, db.writer.conn.Exec("CREATE TABLE filler (content BLOB)"))
	insertMiB := dialect.Write{Operation: dialect.Insert, Table: "filler", RowCount: 1, Columns: []dialect.Column{
		{Name: "content", Values: []dialect.Value{dialect.Blob(bytes.Repeat([]byte("x"), 1<<20))}},
	}}
	for range 150 {
		require.NoError(t, db.Commit(t.Context(), []dialect.Write{insertMiB}))
		require.LessOrEqual(t, must.For(t).Get(os.Stat(path+"-wal")).Size(), int64(66<<20), "size of the WAL")
	}
}

func TestRollbackDiscardsWALBuffer(t *testing.T) {
	db, path := openTestDatabase(t)
	// With this small cache, a transaction writes to the WAL before it ends. The WAL has just been reset, so the
	// rollback does not read it, which would flush the buffer.
	require.NoError(t, db.writer.conn.Exec(`CREATE TABLE filler (content BLOB); CREATE TABLE application (n);
		PRAGMA cache_size = 10; PRAGMA wal_checkpoint(RESTART)`))
	content := []dialect.Column{{Name: "content", Values: []dialect.Value{dialect.Blob(make([]byte, 100<<10))}}}
	require.Error(t, db.Commit(t.Context(), []dialect.Write{
		{Operation: dialect.Insert, Table: "filler", RowCount: 1, Columns: content},
		{Operation: dialect.Insert, Table: "missing", RowCount: 1, Columns: content},
	}))
	application := must.For(t).Get(sqlite3.Open(path))
	require.NoError(t, application.Exec("INSERT INTO application VALUES (7)"))
	require.NoError(t, application.Close())

	assert.Equal(t, []string{"7"}, queryStrings(t, db, "SELECT n FROM application"),
		"a stale buffer must not overwrite the commit of another connection")
}

func TestCommitWritesWALOnce(t *testing.T) {
	db, _ := openTestDatabase(t)
	require.NoError(t, db.writer.conn.Exec("CREATE TABLE filler (content BLOB)"))
	walFile := must.For(t).Get(db.writer.conn.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)).(*bufferedWALFile)
	counter := &observedFile{File: walFile.File}
	walFile.File = counter
	require.NoError(t, db.writer.conn.Exec("INSERT INTO filler VALUES (zeroblob(100000))"))
	assert.Equal(t, 1, counter.writeCount, "writes for a commit of about 25 pages")
}
