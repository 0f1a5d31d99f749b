//go:build unix

package sqlite

import "golang.org/x/sys/unix"

// getDiskSpace returns the available and the total size of the file system that contains directory.
func getDiskSpace(directory string) (freeBytes, totalBytes int64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(directory, &stat)
	blockBytes := int64(stat.Bsize) //nolint:unconvert // the type of Bsize differs between operating systems
	return int64(stat.Bavail) * blockBytes, int64(stat.Blocks) * blockBytes, err
}
