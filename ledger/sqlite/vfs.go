package sqlite

import "github.com/ncruces/go-sqlite3/vfs"

// These names select a SQLite VFS that wraps the default one. Both buffer the writes to the write-ahead log (WAL).
const (
	defaultVFS = "rondo"
	// checkpointVFS also opens the database as a [checkpointFile].
	checkpointVFS = "rondo-checkpoint"
)

func init() {
	base := vfs.Find("").(vfs.VFSFilename)
	vfs.Register(defaultVFS, bufferedFileSystem{VFSFilename: base})
	vfs.Register(checkpointVFS, bufferedFileSystem{VFSFilename: base, wrapsDatabase: true})
}

type bufferedFileSystem struct {
	vfs.VFSFilename
	wrapsDatabase bool
}

func (s bufferedFileSystem) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, openFlags, err := s.VFSFilename.OpenFilename(name, flags)
	switch {
	case err != nil:
	case flags&vfs.OPEN_WAL != 0:
		file = &bufferedWALFile{File: file}
	case flags&vfs.OPEN_MAIN_DB != 0 && s.wrapsDatabase:
		file = &checkpointFile{File: file}
	}
	return file, openFlags, err
}

// maxWriteBufferBytes is the size at which a [writeBuffer] is written.
const maxWriteBufferBytes = 256 << 10

// writeBuffer combines consecutive writes to a file into one system call.
type writeBuffer struct {
	// data contains the unwritten bytes that start at offset in the file.
	data   []byte
	offset int64
}

// appendData first writes the buffer to file if it is full, or if data does not continue it.
func (b *writeBuffer) appendData(file vfs.File, data []byte, offset int64) error {
	if offset != b.offset+int64(len(b.data)) || len(b.data) >= maxWriteBufferBytes {
		if err := b.writeTo(file); err != nil {
			return err
		}
		b.offset = offset
	}
	b.data = append(b.data, data...)
	return nil
}

// writeTo empties the buffer, even if the write fails.
func (b *writeBuffer) writeTo(file vfs.File) (err error) {
	if len(b.data) > 0 {
		_, err = file.WriteAt(b.data, b.offset)
		b.offset, b.data = b.offset+int64(len(b.data)), b.data[:0]
	}
	return err
}
