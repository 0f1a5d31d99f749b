package sqlite

import "golang.org/x/sys/windows"

// getDiskSpace returns the available and the total size of the file system that contains directory.
func getDiskSpace(directory string) (freeBytes, totalBytes int64, err error) {
	var available, total uint64
	path, err := windows.UTF16PtrFromString(directory)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(path, &available, &total, nil)
	}
	return int64(available), int64(total), err
}
