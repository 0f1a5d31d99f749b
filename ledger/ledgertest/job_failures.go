package ledgertest

import (
	"fmt"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

func checkJobOutcomesAreSummarized(f *fixture) {
	var c ledger.Changes
	job := &model.Job{ID: 1, Ref: model.JobRef{Name: "j"}, SucceededAt: 35}
	workflow := &model.Job{ID: 2, Ref: model.JobRef{Workflow: true, Name: "j"}, SucceededAt: 1}
	c.Jobs.Created, f.groupState.LastJob = []*model.Job{job, workflow}, 2
	addBatch := func(j *model.Job, state model.BatchState, createdAt, endedAt model.Time) *model.Batch {
		f.groupState.LastBatch += 200_000 // the batches span more buckets than one query reads
		b := f.createBatch(&c, j.Ref, state)
		b.JobID, b.CreatedAt, b.EndedAt, b.Reason = j.ID, createdAt, endedAt, fmt.Sprint("ended at ", int64(endedAt))
		return b
	}
	addBatch(job, model.BatchFailed, 1, 9)
	addBatch(job, model.BatchFailed, 2, 10)
	addBatch(job, model.BatchSucceeded, 3, 4)
	run := addBatch(workflow, model.BatchRunning, 10, 0)
	failed, retried := addBatch(job, model.BatchFailed, 20, 25), addBatch(job, model.BatchFailed, 21, 26)
	succeeded, late := addBatch(job, model.BatchSucceeded, 30, 35), addBatch(job, model.BatchFailed, 40, 40)
	f.commitChanges(&c)
	run.State, run.EndedAt, retried.State = model.BatchFailed, 39, model.BatchRunning
	c.Batches.Updated = []*model.Batch{run, retried}
	f.commitChanges(&c)

	failures, err := f.ledger.ListJobFailures(f.ctx, f.group, 10, 40)
	f.requireNoError(err)
	slices.SortFunc(failures, func(a, b ledger.JobFailures) int { return b.Count - a.Count })
	totals, err := f.ledger.CountJobBatches(f.ctx, f.group, failures, 10, 40)
	f.requireNoError(err)
	describe := func(ref model.JobRef, count, total int, last model.BatchID, hasRecovered bool) string {
		return fmt.Sprintf("%s: %d of %d, last %d, recovered %t", ref.Kind(), count, total, last, hasRecovered)
	}
	var summaries []string
	for i, row := range failures {
		summaries = append(summaries, describe(row.Ref, row.Count, totals[i], row.LastBatch, row.HasRecovered()))
	}
	requireEqual(f,
		[]string{describe(job.Ref, 2, 4, failed.ID, true), describe(workflow.Ref, 1, 1, run.ID, false)}, summaries)
	reasons, err := f.ledger.GetBatchReasons(f.ctx, f.group, []model.BatchID{failed.ID, failed.ID + 1})
	f.requireNoError(err)
	requireEqual(f, map[model.BatchID]string{failed.ID: "ended at 25"}, reasons)

	recent, err := f.ledger.ListRecentBatches(f.ctx, f.group, []model.JobRef{job.Ref, workflow.Ref, {Name: "none"}}, 4)
	f.requireNoError(err)
	ids := make([][]model.BatchID, len(recent))
	for i, batches := range recent {
		for _, b := range batches {
			ids[i] = append(ids[i], b.ID)
		}
	}
	requireEqual(f, [][]model.BatchID{{late.ID, succeeded.ID, retried.ID, failed.ID}, {run.ID}, nil}, ids)

	otherGroup := ledger.Group{Name: "other", Number: f.group.Number + 1}
	failures, err = f.ledger.ListJobFailures(f.ctx, otherGroup, 0, model.Never)
	f.requireNoError(err)
	requireEqual(f, 0, len(failures))
}
