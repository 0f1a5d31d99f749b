package sqlite

import (
	"errors"

	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

// observedFile counts the writes that reach a file. Unless maxFileBytes is 0, it fails the writes beyond that size.
type observedFile struct {
	vfs.File
	maxFileBytes             int64
	writeCount, failureCount int
}

func (f *observedFile) WriteAt(data []byte, offset int64) (int, error) {
	if f.writeCount++; f.maxFileBytes > 0 && offset+int64(len(data)) > f.maxFileBytes {
		f.failureCount++
		return 0, errors.New("no space left on device")
	}
	return f.File.WriteAt(data, offset)
}

func (f *observedFile) SharedMemory() vfs.SharedMemory { return vfsutil.WrapSharedMemory(f.File) }
