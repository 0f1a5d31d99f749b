package sqlite

import (
	"context"

	"github.com/rondo/rondo/ledger/dialect"
)

// CommitLocked implements [dialect.Database]. The transaction holds the write lock of the whole database, so no row
// is locked by another transaction, and [dialect.Select.SkipLocked] needs no handling.
func (db *Database) CommitLocked(
	_ context.Context, _ string, buildWrites func(dialect.Querier) ([]dialect.Write, error),
) error {
	db.writerMutex.Lock()
	defer db.writerMutex.Unlock()
	db.checkpointer.waitForWALSpace()
	return db.writer.runTransaction("BEGIN IMMEDIATE", func() error {
		writes, err := buildWrites(db.writer)
		if err != nil {
			return err
		}
		return db.writer.executeWrites(writes)
	})
}
