package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rondo/rondo/ledger/dialect"
)

// Backup writes one snapshot of the ledger at path to a new file at targetPath. A node may be running on the ledger.
func Backup(ctx context.Context, path, targetPath string) (err error) {
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("there is no ledger to back up: %w", err)
	}
	if _, err := os.Lstat(targetPath); err == nil {
		return fmt.Errorf("the backup target %s already exists: choose the name of a new file", targetPath)
	}
	// The file is renamed to targetPath only when it is complete. Like the ledger, it is readable only by its owner.
	tempFile, err := os.CreateTemp(filepath.Dir(targetPath), filepath.Base(targetPath)+".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(tempFile.Name()) //nolint:errcheck // after a successful rename the file no longer exists
	defer tempFile.Close()
	c, err := openConnection(path, defaultVFS, "")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.close()) }()
	c.conn.SetInterrupt(ctx)
	// The path is made absolute, because SQLite would parse a relative path that starts with "file:" as a URI.
	tempPath, err := filepath.Abs(tempFile.Name())
	if err == nil {
		err = c.Query(dialect.Select{SQL: "VACUUM INTO ?", Args: []dialect.Value{dialect.Text(tempPath)}}, nil)
	}
	if err = errors.Join(err, tempFile.Sync()); err != nil {
		return fmt.Errorf("write the backup: %w", err)
	}
	return os.Rename(tempFile.Name(), targetPath)
}
