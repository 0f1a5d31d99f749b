package sqlite

import (
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

// checkpointFile is the database file of the checkpointer's connection. It writes consecutive pages with one system
// call, where SQLite makes one per page. The kernel then needs less than half the time to store and sync them.
type checkpointFile struct {
	vfs.File
	// isBuffering is true while a checkpoint copies pages. SQLite neither reads nor syncs the file during that time.
	isBuffering bool
	buffer      writeBuffer
}

// checkpointAbort is the value with which [checkpointFile.CheckpointDone] panics.
type checkpointAbort struct{}

func (f *checkpointFile) WriteAt(data []byte, offset int64) (int, error) {
	if !f.isBuffering {
		return f.File.WriteAt(data, offset)
	}
	if err := f.buffer.appendData(f.File, data, offset); err != nil {
		return 0, err
	}
	return len(data), nil
}

// CheckpointStart implements [vfs.FileCheckpoint].
func (f *checkpointFile) CheckpointStart() { f.isBuffering = true }

// CheckpointDone writes the last pages. When it returns, SQLite directs all readers to the copied pages, and it cannot
// be given an error here. So a failed write panics, after which the connection must be closed.
func (f *checkpointFile) CheckpointDone() {
	if f.isBuffering = false; f.buffer.writeTo(f.File) != nil {
		panic(checkpointAbort{})
	}
}

func (f *checkpointFile) SharedMemory() vfs.SharedMemory { return vfsutil.WrapSharedMemory(f.File) }
func (f *checkpointFile) LockState() vfs.LockLevel       { return vfsutil.WrapLockState(f.File) }
func (f *checkpointFile) SizeHint(size int64) error      { return vfsutil.WrapSizeHint(f.File, size) }
