package ledgertest

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// createParkedRun adds a parked run of the workflow with jobID to c. It has one waiting step.
func (f *fixture) createParkedRun(c *ledger.Changes, jobID model.JobID, wakeAt model.Time) *model.ParkedRun {
	run := f.createBatch(c, model.JobRef{Workflow: true, Name: "w"}, model.BatchRunning)
	parked := &model.ParkedRun{Run: run.ID, JobID: jobID, WakeAt: wakeAt, SizeBytes: 100}
	c.Steps.Created = append(c.Steps.Created, model.RunStep{Run: run.ID, Name: "a", Signal: "s", State: model.StepWaiting})
	c.ParkedRuns.Created = append(c.ParkedRuns.Created, parked)
	return parked
}

func checkParkedRunsAreLoadedOnDemand(f *fixture) {
	key := model.NewTriggerKey(model.JobRef{Workflow: true, Name: "w"}, "order")
	var c ledger.Changes
	first, second := f.createParkedRun(&c, 1, model.Never), f.createParkedRun(&c, 1, model.Never)
	second.PendingTargets = "@j f"
	resident := f.createBatch(&c, model.JobRef{Workflow: true, Name: "w"}, model.BatchWaiting)
	link := &model.WorkflowStep{Run: second.Run, Workflow: longestName, Name: longestName}
	task := f.createTask(&c, model.Task{Function: "f", WorkflowStep: link})
	c.Steps.Created[1].State, c.Steps.Created[1].Task = model.StepRunning, task.ID
	c.Aliases = map[model.IdempotencyKey]*model.Alias{key: {Key: key, Batch: second.Run}}
	expectedStep := c.Steps.Created[1]
	f.commitChanges(&c)

	f = f.acquireGroup("first")
	requireEqual(f, []*model.Batch{resident}, f.snapshot.Batches)
	requireEqual(f, 0, len(f.snapshot.RunSteps))
	counts := map[ledger.ParkedRunCount]bool{}
	for _, count := range f.snapshot.ParkedRuns {
		counts[count] = true
	}
	requireEqual(f, map[ledger.ParkedRunCount]bool{
		{JobID: 1, Count: 1}: true, {JobID: 1, PendingTargets: "@j f", Count: 1}: true,
	}, counts)

	keys := []model.IdempotencyKey{key}
	rows := f.loadRows(ledger.ReadSet{Aliases: keys, Runs: ledger.RunReads{Keys: keys, IDs: []model.BatchID{resident.ID}}})
	requireEqual(f, second.Run, rows.RunIDsByKey[key])
	requireEqual(f, []*model.ParkedRun{second}, rows.ParkedRuns)
	requireEqual(f, 2, len(rows.Batches))
	requireEqual(f, map[model.BatchID][]model.RunStep{second.Run: {expectedStep}}, rows.RunSteps)
	requireEqual(f, link, rows.Tasks[0].WorkflowStep)

	rows = f.loadRows(
		ledger.ReadSet{Runs: ledger.RunReads{IDs: []model.BatchID{first.Run}, OldestOf: []model.JobID{1, 2}}},
	)
	requireEqual(f, []*model.ParkedRun{first}, rows.ParkedRuns)
	rows = f.acquireGroup("other").loadRows(ledger.ReadSet{Runs: ledger.RunReads{IDs: []model.BatchID{first.Run}}})
	requireEqual(f, 0, len(rows.ParkedRuns)+len(rows.Batches))
}

func checkParkedRunsWakeInOrder(f *fixture) {
	var c ledger.Changes
	late, early := f.createParkedRun(&c, 1, 30), f.createParkedRun(&c, 1, 20)
	woken, stopped := f.createParkedRun(&c, 1, model.Never), f.createParkedRun(&c, 2, model.Never)
	f.commitChanges(&c)
	requireDue := func(due ledger.DueRunRange, expectedNext model.Time, expected ...*model.ParkedRun) {
		rows := f.loadRows(ledger.ReadSet{Runs: ledger.RunReads{Due: &due}})
		requireEqual(f, expectedNext, rows.NextRunWakeAt)
		requireEqual(f, expected, rows.ParkedRuns)
	}
	requireDue(ledger.DueRunRange{Until: 19, Limit: 9, MaxBytes: 999}, 20)
	requireDue(ledger.DueRunRange{Until: 30, Limit: 9, MaxBytes: 999}, model.Never, late, early)
	requireDue(ledger.DueRunRange{Until: 30, Limit: 1, MaxBytes: 999}, 30, early)
	requireDue(ledger.DueRunRange{Until: 30, Limit: 9, MaxBytes: 100}, 30, early)

	woken.WakeAt, stopped.WakeAt, stopped.StopReason = model.WakeNow, model.WakeNow, "deleted"
	c.ParkedRuns = ledger.ParkedRunChanges{
		Woken:   []*model.ParkedRun{woken, new(*woken), {Run: stopped.Run + 1, WakeAt: model.WakeNow}},
		Stopped: []*model.ParkedRun{{JobID: 2, WakeAt: model.WakeNow, StopReason: "deleted"}},
		Deleted: []*model.ParkedRun{early},
	}
	f.commitChanges(&c)
	requireDue(ledger.DueRunRange{Until: 29, Limit: 9, MaxBytes: 999}, 30, woken, stopped)
}

func checkRunSignalsRoundTrip(f *fixture) {
	var c ledger.Changes
	run := f.createBatch(&c, model.JobRef{Workflow: true, Name: "w"}, model.BatchWaiting)
	read := &model.RunSignal{Run: run.ID, Name: "read"}
	empty := &model.RunSignal{Run: run.ID, Number: 1, Name: longestName, ReceivedAt: 5}
	c.RunSignals.Created = []*model.RunSignal{empty, read}
	f.commitChanges(&c)
	// One commit can reuse the number of a signal that it deletes.
	signal := &model.RunSignal{Run: run.ID, Name: "s", ReceivedAt: 6, PayloadBytes: 2, Payload: []byte("{}")}
	c.RunSignals = ledger.RowChanges[model.RunSignal]{
		Deleted: []*model.RunSignal{read},
		Created: []*model.RunSignal{signal},
	}
	f.commitChanges(&c)

	rows := f.loadRows(ledger.ReadSet{
		RunSteps: []model.BatchID{run.ID}, Runs: ledger.RunReads{SignalPayloads: []ledger.RunSignalID{{Run: run.ID}}},
	})
	requireEqual(f, []*model.RunSignal{{Run: run.ID, Payload: signal.Payload}}, rows.RunSignalPayloads)
	signal.Payload = nil
	requireEqual(f, []*model.RunSignal{signal, empty}, rows.RunSignals[run.ID])
	view, err := f.ledger.GetRun(f.ctx, f.group, run.ID, 0)
	f.requireNoError(err)
	requireEqual(f, rows.RunSignals[run.ID], view.Signals)
	f = f.acquireGroup("first")
	requireEqual(f, rows.RunSignals, f.snapshot.RunSignals)

	c.Batches.Deleted = []*model.Batch{run}
	f.commitChanges(&c)
	requireEqual(f, 0, f.countRows("rondo_run_signal"))
}
