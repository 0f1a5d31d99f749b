package ledgertest

import (
	"cmp"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

func checkChildChunksRequireAcceptance(f *fixture) {
	var c ledger.Changes
	b := f.createBatch(&c, model.JobRef{Name: "j"}, model.BatchRunning)
	newChunk := func(parent model.TaskID, firstIndex int) *model.ChildTaskChunk {
		return &model.ChildTaskChunk{
			Batch: b.ID, Parent: parent, FirstIndex: firstIndex, Function: "f", Payloads: [][]byte{nil, []byte("1")},
		}
	}
	readAccepted := func(maxBytes int) []*model.ChildTaskChunk {
		readSet := ledger.ReadSet{ChildChunks: []ledger.BatchRange{{Batch: b.ID, MaxBytes: maxBytes}}}
		return f.loadRows(readSet).ChildChunks[0]
	}
	c.ChildChunks.Staged = []*model.ChildTaskChunk{newChunk(1, 0), newChunk(2, 0), newChunk(2, 2), newChunk(3, 0)}
	c.ChildChunks.Accepted = []*model.ChildTaskChunk{newChunk(2, 0)}
	c.ChildChunks.Discarded = []*model.ChildTaskChunk{newChunk(3, 0)}
	f.commitChanges(&c)
	requireEqual(f, []*model.ChildTaskChunk{newChunk(2, 0), newChunk(2, 2)}, readAccepted(1<<20))
	c.ChildChunks.Consumed = readAccepted(1)
	f.commitChanges(&c)
	requireEqual(f, []*model.ChildTaskChunk{newChunk(2, 2)}, readAccepted(1<<20))
	requireEqual(f, 2, f.countRows("rondo_child_chunk"))
}

func checkBatchTaskPaging(f *fixture) {
	var c ledger.Changes
	b := f.createBatch(&c, model.JobRef{Name: "j"}, model.BatchFailed)
	var expected []model.TaskID
	for i, state := range []model.State{model.Succeeded, model.Dead, model.Succeeded, model.Succeeded} {
		t := f.createTask(&c, model.Task{Function: "f", Batch: b.ID, Shard: i, Parent: 1, State: state, Result: []byte("1")})
		b.FirstTask, b.LastTask = cmp.Or(b.FirstTask, t.ID), t.ID
		if state == model.Succeeded {
			expected = append(expected, t.ID)
		}
		f.createTask(&c, model.Task{Function: "f", Batch: b.ID + 1, State: state})
		f.groupState.LastTask += model.TaskID(i * 70_000)
	}
	f.commitChanges(&c)
	var actual []model.TaskID
	for from := b.FirstTask; from != 0; {
		page, err := f.ledger.ListResults(f.ctx, ledger.NewBatchRange(b, from, 1), "f")
		f.requireNoError(err)
		for _, t := range page.Tasks {
			actual = append(actual, t.ID)
		}
		from = page.Next
	}
	requireEqual(f, expected, actual)
	wholeBatch := ledger.NewBatchRange(b, 0, 1<<20)
	retriable := f.loadRows(ledger.ReadSet{Retriable: []ledger.BatchRange{wholeBatch}}).Retriable[0].Tasks
	requireEqual(f, 1, len(retriable))
	requireEqual(f, 1, retriable[0].Parent)
}
