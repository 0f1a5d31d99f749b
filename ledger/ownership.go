package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rondo/rondo/internal/wallclock"
	"github.com/rondo/rondo/ledger/dialect"
)

// Fence authorizes the owner of a group to commit. Commits with one Fence must not overlap, and the Fence must be
// discarded after a commit fails.
type Fence struct {
	Group Group
	Epoch int64
	// rangeCache is part of the Fence because it is valid only while all commits succeed.
	rangeCache *functionRangeCache
}

// AcquireRequest is a node's compare-and-swap request for the ownership of a group.
type AcquireRequest struct {
	// Node becomes the owner if the group has no owner, or if the owner is Node or PreviousOwner.
	Node, PreviousOwner string
	// WriteTimeout, if positive, limits the update of the group's row, which waits for any lock on that row.
	WriteTimeout time.Duration
}

// ErrBlocked is returned when the update of a group's owner does not finish in time. It may still take effect.
var ErrBlocked = errors.New("another database session probably holds a lock on the group's row in rondo_group")

var (
	// fencedGroups updates a group's row only if its epoch and format are still the expected ones.
	fencedGroups = groups.withKey("group_no", "epoch", "schema_version")
	// groupOwners updates the owner of a group only if the group still has the expected one.
	groupOwners = groups.withKey("group_no", "owner_node").withUpdates("owner_node")

	acquireColumns = groups.findColumns("epoch", "owner_node")
	// acquireRestoredColumns also stores the id counters that were advanced after a restore.
	acquireRestoredColumns = slices.Concat(acquireColumns, groups.findColumns("restored"), groups.updatedColumns)
)

// buildFenceWrite returns the first write of every transaction of an owner. It stores row.GroupState, and fails the
// transaction if the group's epoch is no longer row.Epoch.
func buildFenceWrite(row *groupRow) dialect.Write {
	w := fencedGroups.buildWrite(dialect.Update, row.Group, []*groupRow{row})
	w.MustMatch = true
	return w
}

// Acquire implements [Store].
func (l *Ledger) Acquire(ctx context.Context, group Group, request AcquireRequest) (*Snapshot, error) {
	var stored *groupRow
	readStored := func(q dialect.Querier) (err error) {
		stored, err = readGroup(q, group)
		return err
	}
	if err := l.db.Load(ctx, readStored); err != nil {
		return nil, err
	}
	if err := ValidateFormat(stored.format); err != nil {
		return nil, fmt.Errorf("acquire group %s: %w", group.Name, err)
	}
	if stored.owner != "" && stored.owner != request.Node && stored.owner != request.PreviousOwner {
		return nil, ErrFenced
	}

	snapshot := &Snapshot{Fence: Fence{Group: group, Epoch: stored.Epoch + 1, rangeCache: new(functionRangeCache)}}
	acquired, columns := &groupRow{Fence: snapshot.Fence, owner: request.Node}, acquireColumns
	if stored.restoreState == restorePending {
		acquired.GroupState, acquired.restoreState = stored.advanceAfterRestore(group, wallclock.Now()), restoreDone
		columns = acquireRestoredColumns
	}
	write := buildFenceWrite(stored)
	write.Columns = encodeColumns(columns, group, []*groupRow{acquired})
	if err := l.commitOwnerChange(ctx, write, request.WriteTimeout); err != nil {
		return nil, err
	}

	// The previous owner could commit until the epoch changed, so all state is read only now.
	return snapshot, l.db.Load(ctx, func(q dialect.Querier) error {
		if err := readStored(q); err != nil {
			return err
		}
		snapshot.GroupState = stored.GroupState
		return snapshot.readTables(q, group)
	})
}

// Release clears the owner of group if that is still node. writeTimeout is as in [AcquireRequest].
func (l *Ledger) Release(ctx context.Context, group Group, node string, writeTimeout time.Duration) error {
	write := groupOwners.buildWrite(dialect.Update, group, []*groupRow{{Fence: Fence{Group: group}, owner: node}})
	write.Columns[0].Values = nullValues
	return l.commitOwnerChange(ctx, write, writeTimeout)
}

// commitOwnerChange commits write. If timeout is positive and elapses first, the error wraps [ErrBlocked].
func (l *Ledger) commitOwnerChange(ctx context.Context, write dialect.Write, timeout time.Duration) error {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	startedAt := time.Now()
	err := l.commitFenced(ctx, []dialect.Write{write})
	// The elapsed time is compared, because a driver that applies the deadline itself can return before ctx is done.
	if err != nil && !errors.Is(err, ErrFenced) && timeout > 0 && time.Since(startedAt) >= timeout-timeout/10 {
		return fmt.Errorf("the change of owner did not finish within %s: %w", timeout, ErrBlocked)
	}
	return err
}
