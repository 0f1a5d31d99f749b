package dialect

// DiskLevel classifies the free space on the disk that stores a ledger.
type DiskLevel uint8

// The values of [DiskLevel].
const (
	// DiskOK means that there is enough free space, or that the database cannot measure it.
	DiskOK DiskLevel = iota
	// DiskLow means that there is space to finish the existing tasks, but not to accept new ones.
	DiskLow
	// DiskFull means that there is space only to store the results of running attempts and to delete rows.
	DiskFull
)

func (d DiskLevel) String() string { return [...]string{"ok", "low", "full"}[d] }

// DiskReporter is implemented by a [Database] that can measure the free space on its disk.
type DiskReporter interface {
	// GetDiskLevel is fast enough to be called before every commit.
	GetDiskLevel() DiskLevel
}
