package ledger

import (
	"context"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// restoreState is the value of the column rondo_group.restored.
type restoreState uint8

const (
	notRestored restoreState = iota
	// restorePending means that ids above the stored counters may have been issued. The next Acquire advances the
	// counters.
	restorePending
	// restoreDone means that the counters have been advanced.
	restoreDone
)

// A restored ledger has no record of the ids that were issued after its backup, by the original ledger or by an earlier
// restore. Its counters therefore continue from one id per idInterval since idEpoch. That value exceeds all issued ids
// if a group averages fewer than 100,000 ids per second, and stays within idsPerGroup until the year 2057.
const (
	idInterval = 10 * time.Microsecond
	// minRestoreGap is the minimum increase of a counter, which applies if the value from the clock is lower.
	minRestoreGap = 1_000_000_000
)

var idEpoch = model.FromTime(time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC))

// advanceAfterRestore returns s with the counters of user-visible ids advanced beyond any id that has been issued.
func (s GroupState) advanceAfterRestore(g Group, now model.Time) GroupState {
	minID := g.firstID() + int64(now.Sub(idEpoch)/idInterval)
	s.LastTask = max(s.LastTask+minRestoreGap, model.TaskID(minID))
	s.LastBatch = max(s.LastBatch+minRestoreGap, model.BatchID(minID))
	s.LastEvent = max(s.LastEvent+minRestoreGap, model.EventID(minID))
	return s
}

var groupRestoreStates = groups.withUpdates("restored")

// MarkRestored records that the ledger was restored from a backup, so that no task, batch, run or event id is
// issued twice. No node may be running. It returns the number of groups.
func (l *Ledger) MarkRestored(ctx context.Context) (groupCount int, err error) {
	views, err := l.ListGroups(ctx)
	if err != nil || len(views) == 0 {
		return 0, err
	}
	rows := mapSlice(views, func(view GroupView) *groupRow {
		return &groupRow{Fence: Fence{Group: view.Group}, restoreState: restorePending}
	})
	return len(rows), l.db.Commit(ctx, []dialect.Write{groupRestoreStates.buildWrite(dialect.Update, Group{}, rows)})
}
