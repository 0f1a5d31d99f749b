package ledgertest

import (
	"encoding/json"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

func checkJobsAndBatchesRoundTrip(f *fixture) {
	var c ledger.Changes
	job := &model.Job{
		ID:       1,
		Ref:      model.JobRef{Name: "j"},
		Declared: &model.JobSpec{Function: "f", Args: json.RawMessage(`{"<":9007199254740993}`)},
	}
	deletedJob := &model.Job{ID: 2, Ref: model.JobRef{Name: "deleted"}}
	c.Jobs.Created, f.groupState.LastJob = []*model.Job{job, deletedJob}, 2
	f.createBatch(&c, model.JobRef{Name: "j"}, model.BatchFailed)
	b := f.createBatch(&c, model.JobRef{Name: "j"}, model.BatchWaiting)
	b.Args, b.ScheduledAt, b.CreatedAt = []byte("[1]"), 1, 2
	task := f.createTask(&c, model.Task{Function: "f", Batch: b.ID, Shard: 3, TargetWorker: "w", RoutingKey: "k"})
	f.commitChanges(&c)

	job.Override = &model.JobSpec{Shards: &model.Shards{Count: 1, Args: []json.RawMessage{[]byte(`"&"`)}}}
	job.Paused, job.JobCursor = true, model.JobCursor{NextAt: model.Never, LastAt: 3, LastBatch: b.ID, SucceededAt: 4}
	b.State, b.Reason, b.Stopping, b.StartedAt, b.EndedAt = model.BatchRunning, "why", true, 5, 6
	b.FirstTask, b.Tasks, b.Succeeded, b.Dead, b.Cancelled, b.Skipped, b.SkippedUntil = task.ID, 7, 8, 9, 10, 11, 12
	c.Jobs.Updated, c.Cursors, c.Jobs.Deleted = []*model.Job{job}, []*model.Job{job}, []*model.Job{deletedJob}
	c.Batches.Updated = []*model.Batch{b}
	page := &model.EventPage{First: 1, Last: 3, At: 13, Data: []byte{0, 255}}
	c.Events.Created, f.groupState.LastEvent = []*model.EventPage{page}, 3
	f.commitChanges(&c)

	snapshot := f.acquireGroup("first").snapshot
	requireEqual(f, f.groupState, snapshot.GroupState)
	requireEqual(f, []*model.Job{job}, snapshot.Jobs)
	requireEqual(f, []*model.Batch{b}, snapshot.Batches)
	views, err := f.ledger.ListJobs(f.ctx, f.group, model.JobRef{}, 10)
	f.requireNoError(err)
	requireEqual(f, []ledger.JobView{{Job: job, LatestBatch: b}}, views)
	viewsByID, err := f.ledger.GetJobs(f.ctx, f.group, []model.JobID{deletedJob.ID, job.ID})
	f.requireNoError(err)
	requireEqual(f, views, viewsByID)
	requireEqual(f, map[model.JobID]model.BatchState{job.ID: b.State}, snapshot.LastBatchStates)
	pages, err := f.ledger.ListEventPages(f.ctx, f.group, 2, 10)
	f.requireNoError(err)
	requireEqual(f, []*model.EventPage{page}, pages)

	wholeQueue := ledger.PositionRange{Until: model.Never, MaxBytes: 1 << 20}
	queues := f.loadRows(ledger.ReadSet{Queues: []ledger.QueueRange{
		{Function: "f", PositionRange: wholeQueue}, {Function: "f", Batch: b.ID, PositionRange: wholeQueue},
	}}).Queues
	requireEqual(f, []ledger.QueuePage{
		{Next: model.EndOfQueue}, {Tasks: []*model.Task{task}, Next: model.EndOfQueue},
	}, queues)
	requireEqual(f, 0, len(f.acquireGroup("second").snapshot.Jobs))
}

func checkScheduledTimeIsUnique(f *fixture) {
	var c ledger.Changes
	fire := func(trigger model.TriggerKind) error {
		b := f.createBatch(&c, model.JobRef{Name: "j"}, model.BatchWaiting)
		b.Trigger, b.ScheduledAt = trigger, 5
		return f.tryCommit(&c)
	}
	for _, trigger := range []model.TriggerKind{model.TriggerCron, model.TriggerManual, model.TriggerManual} {
		f.requireNoError(fire(trigger))
	}
	if fire(model.TriggerEvery) == nil {
		f.failf("a second batch for the same job and scheduled time was committed, expected an error")
	}
}

func checkBatchListingAcrossBuckets(f *fixture) {
	var c ledger.Changes
	var ids []model.BatchID
	states := []model.BatchState{model.BatchFailed, model.BatchSucceeded, model.BatchRunning, model.BatchSucceeded}
	for _, state := range states {
		ids = append(ids, f.createBatch(&c, model.JobRef{Name: "j"}, state).ID)
		f.groupState.LastBatch += 40_000
		f.createBatch(&c, model.JobRef{Name: "other"}, state)
	}
	f.commitChanges(&c)
	for filter, expected := range map[ledger.BatchFilter][]model.BatchID{
		{Job: "j", Limit: 3}:                              {ids[3], ids[2], ids[1]},
		{Job: "j", Before: ids[2], Limit: 9}:              {ids[1], ids[0]},
		{Job: "j", State: model.BatchSucceeded, Limit: 9}: {ids[3], ids[1]},
		{Job: "j", State: model.BatchFailed, Limit: 9}:    {ids[0]},
		{State: model.BatchRunning, Limit: 9}:             {ids[3] - 1, ids[2]},
		{Job: "none", Limit: 9}:                           nil,
	} {
		found, err := f.ledger.ListBatches(f.ctx, f.group, filter)
		f.requireNoError(err)
		var actual []model.BatchID
		for _, b := range found.Batches {
			actual = append(actual, b.ID)
		}
		requireEqual(f, expected, actual)
	}
}
