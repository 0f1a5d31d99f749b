package ledgertest

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

func checkRestoreAdvancesIDsOnce(f *fixture) {
	var c ledger.Changes
	first := f.createTask(&c, model.Task{Function: "f", Batch: 1})
	f.commitChanges(&c)
	_, err := f.ledger.MarkRestored(f.ctx)
	f.requireNoError(err)

	const minGap = 1_000_000_000
	restored := f.acquireGroup("first")
	if state := restored.groupState; min(int64(state.LastTask), int64(state.LastBatch), int64(state.LastEvent)) < minGap {
		f.failf("the counters are %+v after a restore, expected each above %d", state, minGap)
	}
	last := restored.createTask(&c, model.Task{Function: "f", Batch: 1})
	restored.commitChanges(&c)
	requireEqual(f, restored.groupState, f.acquireGroup("first").groupState)
	if later := f.acquireGroup("second"); int64(later.groupState.LastTask)%(100_000*minGap) < minGap {
		f.failf("a group that is created after a restore starts at id %d, expected a gap", later.groupState.LastTask)
	}

	// The first page of a batch that spans the id gap must end with the id of the next existing task.
	batch := &model.Batch{ID: 1, FirstTask: first.ID, LastTask: last.ID}
	readSet := ledger.ReadSet{Queued: []ledger.BatchRange{ledger.NewBatchRange(batch, 0, 1<<20)}}
	page := restored.loadRows(readSet).Queued[0]
	requireEqual(f, ledger.RangePage{Tasks: []*model.Task{first}, Next: last.ID}, page)
}
