package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/postgres"
	"github.com/rondo/rondo/ledger/sqlite"
	"github.com/rondo/rondo/oracle"
)

const ledgerURLFormats = "postgres://…, oracle://… or sqlite:FILE"

// ledgerDialect holds the schema and the open functions of one SQL dialect. openScratch opens empty temporary tables,
// which are dropped when the database is closed. connect, which SQLite lacks, neither creates nor migrates the schema.
type ledgerDialect struct {
	schema                     *dialect.Schema
	driverModule               string
	open, openScratch, connect func(ctx context.Context, url string) (dialect.Database, error)
}

// adaptOpenFunc converts the result type of open to [dialect.Database]. On an error it returns a nil interface, not a
// typed nil pointer.
func adaptOpenFunc[D dialect.Database](
	open func(context.Context, string) (D, error),
) func(context.Context, string) (dialect.Database, error) {
	return func(ctx context.Context, url string) (dialect.Database, error) {
		db, err := open(ctx, url)
		if err != nil {
			return nil, err
		}
		return db, nil
	}
}

// resolveSQLitePath returns the path of the ledger file for url, which names that file or its data directory.
func resolveSQLitePath(url string) string {
	path := strings.TrimPrefix(strings.TrimPrefix(url, "sqlite:"), "//")
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, controlplane.LedgerFile)
	}
	return path
}

// findDialect returns the dialect for url, which may also be a dialect name or an existing SQLite path. The error omits
// url, because it may contain a password.
func findDialect(url string) (ledgerDialect, error) {
	_, statErr := os.Stat(url)
	switch scheme, _, _ := strings.Cut(url, ":"); {
	case scheme == "postgres" || scheme == "postgresql":
		return ledgerDialect{
			schema: postgres.Schema, driverModule: "github.com/jackc/pgx/v5", open: adaptOpenFunc(postgres.Open),
			openScratch: adaptOpenFunc(postgres.OpenScratch), connect: adaptOpenFunc(postgres.Connect),
		}, nil
	case scheme == "oracle":
		return ledgerDialect{
			schema: oracle.Schema, driverModule: "github.com/godror/godror", open: adaptOpenFunc(oracle.Open),
			openScratch: adaptOpenFunc(oracle.OpenScratch), connect: adaptOpenFunc(oracle.Connect),
		}, nil
	case scheme == "sqlite" || statErr == nil:
		return ledgerDialect{
			schema: sqlite.Schema, driverModule: "github.com/ncruces/go-sqlite3",
			open: adaptOpenFunc(func(_ context.Context, url string) (*sqlite.Database, error) {
				return sqlite.Open(resolveSQLitePath(url))
			}),
			openScratch: adaptOpenFunc(func(_ context.Context, url string) (*sqlite.Database, error) {
				return sqlite.OpenScratch(resolveSQLitePath(url))
			}),
		}, nil
	}
	return ledgerDialect{}, errors.New("unsupported ledger URL: expected " + ledgerURLFormats)
}

func openLedger(ctx context.Context, url string) (dialect.Database, error) {
	selected, err := findDialect(url)
	if err != nil {
		return nil, err
	}
	return selected.open(ctx, url)
}

// openExistingLedger is like [openLedger], but returns an error instead of creating a missing SQLite file.
func openExistingLedger(ctx context.Context, url string) (dialect.Database, error) {
	if _, err := os.Stat(resolveSQLitePath(url)); err != nil && strings.HasPrefix(url, "sqlite:") {
		return nil, err
	}
	return openLedger(ctx, url)
}
