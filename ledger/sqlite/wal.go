package sqlite

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

const (
	// preallocatedWALBytes is the approximate size that the write-ahead log (WAL) reaches before it is reset.
	preallocatedWALBytes = (checkpointPages + checkpointPages/4) * pageBytes
	pageBytes            = 4096
)

// bufferedWALFile combines the writes of a commit, of which SQLite makes two per page, into one system call. The buffer
// must be flushed before other connections can see the commit, so this requires synchronous=FULL.
type bufferedWALFile struct {
	vfs.File
	buffer writeBuffer
	// heldPage is a page that was written at heldOffset, and is not in buffer yet. SQLite writes a page before the frame
	// header that precedes it.
	heldPage   []byte
	heldOffset int64
}

func (f *bufferedWALFile) WriteAt(data []byte, offset int64) (_ int, err error) {
	switch {
	case len(f.heldPage) > 0 && offset+int64(len(data)) == f.heldOffset:
		if err = f.buffer.appendData(f.File, data, offset); err == nil {
			err = f.releaseHeldPage()
		}
	case len(data) == pageBytes:
		if err = f.releaseHeldPage(); err == nil {
			f.heldPage, f.heldOffset = append(f.heldPage, data...), offset
		}
	default:
		if err = f.releaseHeldPage(); err == nil {
			err = f.buffer.appendData(f.File, data, offset)
		}
	}
	if err != nil {
		return 0, err
	}
	return len(data), nil
}

func (f *bufferedWALFile) releaseHeldPage() (err error) {
	if page := f.heldPage; len(page) > 0 {
		f.heldPage, err = page[:0], f.buffer.appendData(f.File, page, f.heldOffset)
	}
	return err
}

// flushBuffer passes all earlier writes to the file.
func (f *bufferedWALFile) flushBuffer() error {
	if err := f.releaseHeldPage(); err != nil {
		return err
	}
	return f.buffer.writeTo(f.File)
}

// discardWALBuffer must be called after a rollback. Another process may then write to the same part of the WAL, and a
// later flush would overwrite its commit.
func (c *connection) discardWALBuffer() {
	file, _ := c.conn.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER) // file is nil until the WAL is opened
	if walFile, ok := file.(*bufferedWALFile); ok {
		walFile.buffer.data, walFile.heldPage = walFile.buffer.data[:0], walFile.heldPage[:0]
	}
}

func (f *bufferedWALFile) Sync(flags vfs.SyncFlag) error {
	if err := f.flushBuffer(); err != nil {
		return err
	}
	return f.File.Sync(flags)
}

func (f *bufferedWALFile) ReadAt(data []byte, offset int64) (int, error) {
	if err := f.flushBuffer(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(data, offset)
}

func (f *bufferedWALFile) Size() (int64, error) {
	if err := f.flushBuffer(); err != nil {
		return 0, err
	}
	return f.File.Size()
}

func (f *bufferedWALFile) Truncate(size int64) error {
	if err := f.flushBuffer(); err != nil {
		return err
	}
	return f.File.Truncate(size)
}

// preallocateWAL extends the WAL of the database at path with zeros, which SQLite treats as the end of the log. An
// fsync of blocks that are already allocated does not wait for the file system's journal, and cannot fail on a full
// disk. It does nothing if the disk has little free space, because the node must still be able to start.
func preallocateWAL(path string) error {
	if freeBytes, _, err := getDiskSpace(filepath.Dir(path)); err != nil || freeBytes < 4*preallocatedWALBytes {
		return nil
	}
	file, err := os.OpenFile(path+"-wal", os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// Each write becomes one entry of the page cache. Page-sized entries would slow large commits.
	const cacheEntryBytes = 64 << 10
	zeros := make([]byte, cacheEntryBytes)
	for length := info.Size(); length < preallocatedWALBytes && err == nil; length += cacheEntryBytes {
		_, err = file.Write(zeros)
	}
	return errors.Join(err, file.Sync())
}
