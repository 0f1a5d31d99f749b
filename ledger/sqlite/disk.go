package sqlite

import "github.com/rondo/rondo/ledger/dialect"

// maxReservedBytes is the disk space that new tasks may not use, unless it exceeds a quarter of the disk. Half of it is
// enough for the WAL at its largest size and for the results of several commit cycles.
const maxReservedBytes = 256 << 20

// GetDiskLevel implements [dialect.DiskReporter].
func (db *Database) GetDiskLevel() dialect.DiskLevel {
	freeBytes, totalBytes, err := getDiskSpace(db.directory)
	if err != nil || totalBytes == 0 {
		return dialect.DiskOK // some file systems do not report their size
	}
	return computeDiskLevel(freeBytes, min(maxReservedBytes, totalBytes/4), db.getReusableBytes)
}

// computeDiskLevel counts the free pages inside the database file as available space. The WAL cannot use those pages,
// so a quarter of reservedBytes must also be free on the disk itself.
func computeDiskLevel(freeBytes, reservedBytes int64, getReusableBytes func() int64) dialect.DiskLevel {
	if freeBytes >= reservedBytes {
		return dialect.DiskOK
	}
	switch availableBytes := freeBytes + getReusableBytes(); {
	case availableBytes < reservedBytes/2:
		return dialect.DiskFull
	case availableBytes < reservedBytes || freeBytes < reservedBytes/4:
		return dialect.DiskLow
	}
	return dialect.DiskOK
}

// getReusableBytes returns the size of the free pages in the database file. It returns 0 if the query fails; the next
// commit cycle reports that error.
func (db *Database) getReusableBytes() (bytes int64) {
	db.writerMutex.Lock()
	defer db.writerMutex.Unlock()
	query := dialect.Select{SQL: "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"}
	_ = db.writer.Query(query, func(row dialect.Row) bool {
		bytes = row.Int(0)
		return false
	})
	return bytes
}
