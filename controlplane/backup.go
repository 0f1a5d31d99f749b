package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rondo/rondo/controlplane/internal/cluster"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/sqlite"
)

// externalLedgerMarker is a file in the data directory of a node that last ran on a database server. If it exists, any
// [LedgerFile] in that directory is stale.
const externalLedgerMarker = "ledger.elsewhere"

// updateLedgerMarker creates [externalLedgerMarker] if the ledger is on a database server, and otherwise deletes it.
func (n *Node) updateLedgerMarker() error {
	path := filepath.Join(n.config.Data, externalLedgerMarker)
	if n.store.IsShared() {
		return os.WriteFile(path, nil, 0o600)
	}
	return os.RemoveAll(path)
}

// Backup writes a snapshot of the SQLite ledger in dataDirectory to outputFile, which must not exist. The node may be
// running.
func Backup(ctx context.Context, dataDirectory, outputFile string) error {
	if _, err := os.Stat(filepath.Join(dataDirectory, externalLedgerMarker)); err == nil {
		return fmt.Errorf("the node of %s keeps its ledger in PostgreSQL or Oracle: "+
			"use that database's backup tools", dataDirectory)
	}
	return sqlite.Backup(ctx, filepath.Join(dataDirectory, LedgerFile), outputFile)
}

// MarkRestored records that a ledger was restored with the database's own tools, so that no id is issued twice. It
// returns the number of groups. It fails if a node is running on the ledger.
func MarkRestored(ctx context.Context, db dialect.Database) (groupCount int, err error) {
	store := ledger.New(db)
	if err := cluster.WaitUntilIdle(ctx, store); err != nil {
		return 0, fmt.Errorf("the ledger cannot be marked now: %w", err)
	}
	if groupCount, err = store.MarkRestored(ctx); err == nil && groupCount == 0 {
		err = errors.New("the ledger has no groups: check the URL, and that the restore has finished")
	}
	return groupCount, err
}
