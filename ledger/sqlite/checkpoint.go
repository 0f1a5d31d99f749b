package sqlite

import (
	"sync"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

const (
	// checkpointPages is the length of the write-ahead log (WAL), in pages, at which a checkpoint starts.
	checkpointPages = 4000
	// maxWALPages is the length of the WAL at which commits wait for the checkpoint. It is just under 64 MiB.
	maxWALPages = 4 * checkpointPages
)

// checkpointer copies the WAL into the database concurrently with commits. SQLite's automatic checkpoint would instead
// block one commit for the whole copy.
type checkpointer struct {
	path string
	// conn is nil after an aborted checkpoint, until the next request.
	conn     *connection
	requests chan struct{}
	running  sync.WaitGroup

	// writerMutex is the mutex of the connection that commits. It also guards the fields below.
	writerMutex                   *sync.Mutex
	walPages, nextCheckpointPages int
	// isPending is true from the request for a checkpoint until its end, which is broadcast to ended.
	isPending bool
	ended     *sync.Cond
}

func startCheckpointer(path string, writer *connection, writerMutex *sync.Mutex) (*checkpointer, error) {
	c := &checkpointer{
		path: path, requests: make(chan struct{}, 1),
		writerMutex: writerMutex, nextCheckpointPages: checkpointPages, ended: sync.NewCond(writerMutex),
	}
	if err := c.ensureConnection(); err != nil {
		return nil, err
	}
	writer.conn.WALHook(func(_ *sqlite3.Conn, _ string, walPages int) error {
		c.recordCommit(walPages)
		return nil
	})
	c.running.Go(func() {
		for range c.requests {
			c.copyWholeWAL()
		}
	})
	return c, nil
}

// recordCommit requests a checkpoint if walPages requires one. The caller must hold writerMutex.
func (c *checkpointer) recordCommit(walPages int) {
	if walPages <= c.walPages {
		c.nextCheckpointPages = checkpointPages // the WAL was reset
	}
	if c.walPages = walPages; walPages >= c.nextCheckpointPages && !c.isPending {
		c.isPending = true
		c.requests <- struct{}{}
	}
}

// waitForWALSpace bounds the WAL if commits are faster than checkpoints. The caller must hold writerMutex, which is
// released during the wait.
func (c *checkpointer) waitForWALSpace() {
	for c.isPending && c.walPages >= maxWALPages {
		c.ended.Wait()
	}
}

func (c *checkpointer) ensureConnection() (err error) {
	if c.conn == nil {
		c.conn, err = openConnection(c.path, checkpointVFS, "PRAGMA synchronous = FULL; PRAGMA checkpoint_fullfsync = ON")
	}
	return err
}

// copyWholeWAL lets the next commit reset the WAL. A failure loses no data: the pages stay in the WAL, and the next
// call copies them.
func (c *checkpointer) copyWholeWAL() {
	if c.ensureConnection() == nil {
		c.runCopy((*connection).copyMostWALPages)
	}
	// A commit resets the WAL only if all of it has been copied, so the last pages block the commits.
	c.writerMutex.Lock()
	defer c.writerMutex.Unlock()
	c.runCopy(func(conn *connection) { conn.copyWALPages() })
	// A long read transaction can prevent a reset of the WAL, so the next checkpoint is requested only after further
	// growth, and not after every commit.
	c.isPending, c.nextCheckpointPages = false, c.walPages+checkpointPages/4
	c.ended.Broadcast()
}

// runCopy calls copyPages, unless an earlier failure has left no connection.
func (c *checkpointer) runCopy(copyPages func(*connection)) {
	if c.conn != nil {
		defer c.recoverFromAbort()
		copyPages(c.conn)
	}
}

// recoverFromAbort must be deferred. It closes the connection after a [checkpointAbort], which releases its locks.
func (c *checkpointer) recoverFromAbort() {
	switch panicValue := recover(); panicValue {
	case nil:
	case checkpointAbort{}:
		_ = c.conn.close() // no caller could act on the error, and the next checkpoint uses a new connection
		c.conn = nil
	default:
		panic(panicValue)
	}
}

// copyWALPages runs a checkpoint, and returns the length of the WAL, in pages, when that started.
func (c *connection) copyWALPages() int {
	walPages, _, _ := c.conn.WALCheckpoint("", sqlite3.CHECKPOINT_PASSIVE)
	return walPages
}

// copyMostWALPages runs checkpoints beside the commits, each for the pages that were written during the previous one,
// until those are few. SQLite syncs the database only in a checkpoint that no commit overlaps, so each is followed by a
// sync here. Otherwise the commits would wait for the sync of all pages.
func (c *connection) copyMostWALPages() {
	const maxPasses, fewPages = 3, checkpointPages / 8
	for pass, previousPages := 0, 0; pass < maxPasses; pass++ {
		walPages := c.copyWALPages()
		if c.getCheckpointFile().Sync(vfs.SYNC_NORMAL) != nil || walPages-previousPages < fewPages {
			return
		}
		previousPages = walPages
	}
}

func (c *connection) getCheckpointFile() *checkpointFile {
	file, _ := c.conn.FileControl("main", sqlite3.FCNTL_FILE_POINTER) // fails only for an unknown schema
	wrapper, _ := vfsutil.UnwrapFile[*checkpointFile](file.(vfs.File))
	return wrapper
}

// stop must be called while another connection is open, because SQLite runs a checkpoint when the last one is closed.
func (c *checkpointer) stop() error {
	close(c.requests)
	if c.running.Wait(); c.conn == nil {
		return nil
	}
	return c.conn.close()
}
