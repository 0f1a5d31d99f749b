package oracle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rondo/rondo/ledger/dialect"
)

// Commit implements [dialect.Database]. It needs one round trip for each part of a write, and one to commit.
// Each round trip has its own timeout, so the size of a commit is not limited.
func (db *Database) Commit(ctx context.Context, writes []dialect.Write) error {
	return db.withSession(ctx, func(s *session) error {
		// A single row, such as a heartbeat, is committed by its statement, so a frozen node cannot leave it locked.
		if len(writes) == 1 && writes[0].RowCount == 1 && !isContended(&writes[0]) {
			return db.applyWrite(ctx, s, &writes[0])
		}
		if err := s.begin(ctx); err != nil {
			return err
		}
		return db.commitWrites(ctx, s, writes)
	})
}

// commitWrites applies writes in the transaction of s, and commits it.
func (db *Database) commitWrites(ctx context.Context, s *session, writes []dialect.Write) error {
	for i := range writes {
		if err := db.applyWrite(ctx, s, &writes[i]); err != nil {
			return err
		}
	}
	return s.commit(ctx)
}

func (db *Database) applyWrite(ctx context.Context, s *session, w *dialect.Write) error {
	if isContended(w) {
		if err := db.lockRows(ctx, s, w); err != nil {
			return err
		}
	}
	for part := range splitWrite(w) {
		statement, args := buildStatement(part)
		rowCount, err := s.exec(ctx, db.prefix.Apply(statement), args...)
		if err != nil {
			return fmt.Errorf("write %s: %w", w.Table, err)
		}
		if w.MustMatch && rowCount != int64(part.RowCount) {
			return dialect.ErrNoMatch
		}
	}
	return nil
}

// isContended reports whether w may have to wait for the transaction of another node. Every commit of an owner locks
// the row of its group, so that is true of each write to that row other than the owner's own fence.
func isContended(w *dialect.Write) bool {
	changesOwner := func(c dialect.Column) bool { return c.Name == "owner_node" }
	return w.Table == "rondo_group" && w.Operation != dialect.Insert &&
		(!w.MustMatch || slices.ContainsFunc(w.Columns, changesOwner))
}

// lockRows locks the rows of w, or fails if another transaction holds one for 2 seconds. An UPDATE has no such limit,
// and could go on waiting on the server after its call has timed out, so that retries would use up the sessions.
func (db *Database) lockRows(ctx context.Context, s *session, w *dialect.Write) error {
	q := &querier{ctx: ctx, session: s, prefix: db.prefix}
	for row := range w.RowCount {
		var conditions []string
		var args []dialect.Value
		for i := range w.Keys {
			conditions, args = append(conditions, w.Keys[i].Name+" = ?"), append(args, *w.Keys[i].ValueAt(row))
		}
		statement := "SELECT 1 FROM " + w.Table + " WHERE " + strings.Join(conditions, " AND ") + " FOR UPDATE WAIT 2"
		err := q.Query(dialect.Select{SQL: statement, Args: args}, func(dialect.Row) bool { return true })
		if code := getErrorCode(err); code == lockWaitTimeout || code == resourceBusy {
			return fmt.Errorf("another session has locked a row of %s for over 2s; if its node is frozen or "+
				"unreachable, kill that session or set MAX_IDLE_BLOCKER_TIME: %w", w.Table, err)
		} else if err != nil {
			return fmt.Errorf("lock %s: %w", w.Table, err)
		}
	}
	return nil
}
