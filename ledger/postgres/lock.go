package postgres

import (
	"context"

	"github.com/rondo/rondo/ledger/dialect"
)

// CommitLocked implements [dialect.Database].
func (db *Database) CommitLocked(
	ctx context.Context, table string, buildWrites func(dialect.Querier) ([]dialect.Write, error),
) error {
	return db.pool.withConnection(ctx, cycleWorkload, func(conn *connection) error {
		conn.begin(readCommitted)
		lock := statement{sql: db.prefix.Apply("LOCK TABLE " + table + " IN ROW EXCLUSIVE MODE NOWAIT")}
		if err := conn.execute(ctx, lock); err != nil {
			return err
		}
		writes, err := buildWrites(&querier{ctx: ctx, conn: conn, prefix: db.prefix})
		if err != nil || len(writes) == 0 {
			return err
		}
		return db.commitWrites(ctx, conn, writes)
	})
}
