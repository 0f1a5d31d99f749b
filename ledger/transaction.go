package ledger

import (
	"context"
	"errors"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// readSnapshot runs the queries of read on one snapshot.
func (l *Ledger) readSnapshot[T any](ctx context.Context, read func(dialect.Querier) (T, error)) (T, error) {
	return runRead(ctx, l.db.View, read)
}

// readClusterState is [Ledger.readSnapshot] for a single query with which nodes poll each other's state.
// On a shared database it bypasses the limit on concurrent snapshots, so that listings cannot delay it.
func (l *Ledger) readClusterState[T any](ctx context.Context, read func(dialect.Querier) (T, error)) (T, error) {
	if l.db.IsShared() {
		return runRead(dialect.MarkUrgent(ctx), l.db.Load, read)
	}
	return l.readSnapshot(ctx, read)
}

// runRead passes read to run, which is the database's Load or View. It converts a database error to
// [model.Unavailable], so that clients retry.
func runRead[T any](
	ctx context.Context,
	run func(context.Context, func(dialect.Querier) error) error,
	read func(dialect.Querier) (T, error),
) (result T, err error) {
	err = run(ctx, func(q dialect.Querier) (err error) {
		result, err = read(q)
		return err
	})
	if err != nil && model.GetErrorCode(err) == model.Internal {
		err = model.Unavailable.Errorf("the ledger could not be read: %v", err)
	}
	return result, err
}

// commitFenced commits writes, and returns [ErrFenced] if a write with MustMatch does not find its rows.
func (l *Ledger) commitFenced(ctx context.Context, writes []dialect.Write) error {
	return convertNoMatch(l.db.Commit(ctx, writes))
}

func convertNoMatch(err error) error {
	if errors.Is(err, dialect.ErrNoMatch) {
		return ErrFenced
	}
	return err
}

// findOrCreate calls find, which returns a value and, if that is not stored yet, the writes that store it.
// If the writes fail, another node may have created the value first, so find is called again.
func (l *Ledger) findOrCreate[T any](
	ctx context.Context, find func(dialect.Querier) (T, []dialect.Write, error),
) (value T, err error) {
	const maxAttempts = 4
	for range maxAttempts {
		var writes []dialect.Write
		err = l.db.View(ctx, func(q dialect.Querier) (err error) {
			value, writes, err = find(q)
			return err
		})
		if err != nil || writes == nil {
			break
		}
		if err = l.db.Commit(ctx, writes); err == nil {
			break
		}
	}
	return value, err
}
