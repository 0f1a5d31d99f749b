package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rondo/rondo/controlplane/internal/cluster"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

// CopyLedger copies the ledger from into the empty database to, and calls onTableCopied after each table. It fails if a
// node is running on the source, because the copy would lack what that node acknowledges later.
func CopyLedger(ctx context.Context, from, to dialect.Database, onTableCopied func(table string, rows int)) error {
	source := ledger.New(from)
	if err := cluster.WaitUntilIdle(ctx, source); err != nil {
		return fmt.Errorf("the ledger cannot be copied now: %w", err)
	}
	if groups, err := source.ListGroups(ctx); err != nil || len(groups) == 0 {
		return cmp.Or(err, errors.New("there is nothing to copy: no node has ever run on the source"))
	}
	return source.CopyTo(ctx, ledger.New(to), onTableCopied)
}
