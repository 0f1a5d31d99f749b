package sqlite

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
)

// openWithUncopiedPages returns a database whose WAL has a blob of blobBytes, which must not start a checkpoint.
func openWithUncopiedPages(t *testing.T, blobBytes int) (db *Database, path string) {
	db, path = openTestDatabase(t)
	require.NoError(t, db.writer.conn.Exec(`CREATE TABLE filler (content BLOB); PRAGMA wal_checkpoint(RESTART);
		INSERT INTO filler VALUES (randomblob(`+strconv.Itoa(blobBytes)+`))`))
	return db, path
}

// requireIntactBlob reads the database through a new connection, which has no cached pages.
func requireIntactBlob(t *testing.T, path string, blobBytes int) {
	conn := must.For(t).Get(sqlite3.Open(path))
	defer func() { assert.NoError(t, conn.Close()) }()
	stmt, _, err := conn.Prepare("SELECT LENGTH(content), (SELECT * FROM pragma_integrity_check) FROM filler")
	require.NoError(t, err)
	defer func() { assert.NoError(t, stmt.Close()) }()
	require.True(t, stmt.Step(), "the query has returned no row: %v", stmt.Err())
	require.Equal(t, blobBytes, stmt.ColumnInt(0))
	require.Equal(t, "ok", stmt.ColumnText(1))
}

// copyWithoutWAL returns the path of a copy of only the database file at path.
func copyWithoutWAL(t *testing.T, path string) string {
	copyPath := filepath.Join(t.TempDir(), "copy.db")
	require.NoError(t, os.WriteFile(copyPath, must.For(t).Get(os.ReadFile(path)), 0o600))
	return copyPath
}

func TestCheckpointCombinesConsecutivePages(t *testing.T) {
	const blobBytes = 4 * maxWriteBufferBytes
	db, path := openWithUncopiedPages(t, blobBytes)
	file := db.checkpointer.conn.getCheckpointFile()
	counter := &observedFile{File: file.File}
	file.File = counter

	db.checkpointer.copyWholeWAL()
	assert.LessOrEqual(t, counter.writeCount, 7, "writes for about 260 pages")
	requireIntactBlob(t, copyWithoutWAL(t, path), blobBytes)
}

func TestCheckpointWithFailedWriteLosesNothing(t *testing.T) {
	for name, blobBytes := range map[string]int{"last write": 10 * pageBytes, "earlier write": 4 * maxWriteBufferBytes} {
		t.Run(name, func(t *testing.T) {
			db, path := openWithUncopiedPages(t, blobBytes)
			file := db.checkpointer.conn.getCheckpointFile()
			fullDisk := &observedFile{File: file.File, maxFileBytes: must.For(t).Get(file.Size())}
			file.File = fullDisk

			db.checkpointer.copyWholeWAL()
			require.Positive(t, fullDisk.failureCount)
			requireIntactBlob(t, path, blobBytes)

			fullDisk.maxFileBytes = 0
			db.checkpointer.copyWholeWAL()
			requireIntactBlob(t, copyWithoutWAL(t, path), blobBytes)
		})
	}
}
