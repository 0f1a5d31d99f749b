package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// obsoleteDirectory is the subdirectory of [Config.StoreDirectory] for stores that are being deleted.
const obsoleteDirectory = "obsolete"

// discardStores moves the contents of storeDirectory into its obsoleteDirectory. Deleting the streams of 1,000 groups
// can take longer than the rest of a node's start.
func discardStores(storeDirectory string) error {
	target := filepath.Join(storeDirectory, obsoleteDirectory)
	if err := os.MkdirAll(target, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(storeDirectory)
	for _, entry := range entries {
		if entry.Name() != obsoleteDirectory {
			err = errors.Join(err, os.Rename(filepath.Join(storeDirectory, entry.Name()), filepath.Join(target, rand.Text())))
		}
	}
	return err
}

// deleteDiscardedStores deletes what discardStores has moved, one account at a time, until ctx is cancelled.
func deleteDiscardedStores(ctx context.Context, storeDirectory string) error {
	target := filepath.Join(storeDirectory, obsoleteDirectory)
	accounts, _ := fs.Glob(os.DirFS(target), "*/*") // fails only for a malformed pattern
	for _, account := range accounts {
		if err := os.RemoveAll(filepath.Join(target, account)); err != nil || ctx.Err() != nil {
			return err
		}
	}
	return os.RemoveAll(target)
}
