package oracle

import (
	"context"
	"fmt"

	"github.com/rondo/rondo/ledger/dialect"
)

// CommitLocked implements [dialect.Database].
func (db *Database) CommitLocked(
	ctx context.Context, table string, buildWrites func(dialect.Querier) ([]dialect.Write, error),
) error {
	return db.withSession(ctx, func(s *session) error {
		if err := s.begin(ctx); err != nil {
			return err
		}
		if _, err := s.exec(ctx, db.prefix.Apply("LOCK TABLE "+table+" IN ROW EXCLUSIVE MODE NOWAIT")); err != nil {
			return fmt.Errorf("lock %s: %w", table, err)
		}
		writes, err := buildWrites(&querier{ctx: ctx, session: s, prefix: db.prefix})
		if err != nil {
			return err
		}
		return db.commitWrites(ctx, s, writes)
	})
}
