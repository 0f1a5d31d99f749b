package simulation

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/sqlite"
)

// store is a real SQLite ledger that is reset and reused for each seed.
type store struct {
	*ledger.Ledger
	ctx    context.Context
	db     dialect.Database
	group  ledger.Group
	tables []string
}

func openStore(t *testing.T) *store {
	// Prefer an in-memory file system, on which fsync is free.
	directory := "/dev/shm"
	if _, err := os.Stat(directory); err != nil {
		directory = t.TempDir()
	}
	db, err := sqlite.OpenScratch(filepath.Join(directory, "ledger.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	s := &store{Ledger: ledger.New(db), ctx: context.WithoutCancel(t.Context()), db: db}
	if s.tables, err = s.queryStrings("SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'rondo%'"); err != nil {
		t.Fatal(err)
	}
	return s
}

// queryStrings runs query and returns the first column of each row.
func (s *store) queryStrings(query string) (values []string, err error) {
	err = s.db.Load(s.ctx, func(q dialect.Querier) error {
		return q.Query(dialect.Select{SQL: query}, func(row dialect.Row) bool {
			values = append(values, row.Text(0))
			return true
		})
	})
	return values, err
}

// resetTables empties every table and recreates the group, so that ids start at 1 regardless of earlier seeds.
func (s *store) resetTables() error {
	matchAllRows := []dialect.Column{{Name: "1", Values: []dialect.Value{dialect.Int(1)}}}
	var writes []dialect.Write
	for _, table := range s.tables {
		writes = append(writes, dialect.Write{Operation: dialect.Delete, Table: table, Keys: matchAllRows, RowCount: 1})
	}
	deleteErr := s.db.Commit(s.ctx, writes)
	group, err := s.EnsureGroup(s.ctx, "default", model.GroupSettings{})
	s.group = group
	return errors.Join(deleteErr, err)
}
