package ledgertest

import (
	"context"
	"strconv"

	"github.com/rondo/rondo/internal/history"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

// largeTableRows is enough rows that every query planner prefers a suitable index to a scan of the table.
const largeTableRows = 8000

// RecordHotStatements fills the tables of the empty database db that grow with the load, and returns the distinct
// queries, updates and deletes with which commit cycles and backlog polls access those. None of them may scan a whole
// table or sort.
func RecordHotStatements(
	ctx context.Context, db dialect.Database,
) (queries []dialect.Select, writes []dialect.Write, err error) {
	recorder := &statementRecorder{Database: db}
	err = runCheck(ctx, recorder.openDatabase, func(f *fixture) {
		created := f.fillLargeTables()
		recorder.queries, recorder.writes = nil, nil
		f.runCycleReads(created)
		f.runBacklogReads()
		f.runCycleWrites(created)
	})
	return recorder.queries, recorder.writes, err
}

// fillLargeTables commits largeTableRows rows to each large table, and returns them. The function "scattered" has tasks
// that are due in the reverse order of their ids, and "adjacent" has tasks that are due together.
func (f *fixture) fillLargeTables() ledger.Changes {
	c := ledger.Changes{Aliases: map[model.IdempotencyKey]*model.Alias{}}
	payload := make([]byte, largePayloadBytes)
	for i := range largeTableRows {
		name, at, document := strconv.Itoa(i), model.Time(i+1), []byte("{}")
		batch := f.createBatch(&c, model.JobRef{Name: "j"}, model.BatchSucceeded)
		task := f.createTask(&c, model.Task{
			Function: "scattered", DueAt: largeTableRows - model.Time(i), ExpiresAt: at, IdempotentID: name, HoldsKey: true,
			Parent: f.groupState.LastTask, Journal: new(model.Journal), Payload: payload,
		})
		alias := &model.Alias{Key: model.IdempotencyKey{Function: "f", IdempotentID: name}, Task: task.ID}
		if c.Aliases[alias.Key] = alias; i%2 == 0 {
			alias.Task, alias.Batch = 0, batch.ID
		}
		c.Debounced.Set(model.FlowKey{Function: "f", Key: name}, task.ID)
		c.RateLimitStates.Set(model.FlowKey{Function: "f", Key: name}, model.RateLimitState(at))
		c.Attempts = append(c.Attempts, &ledger.PastAttempt{Task: task.ID, Number: 1})
		c.Logs = append(c.Logs, &model.LogLine{Task: task.ID, Attempt: 1, Number: 1})
		c.Journals.Entries = append(c.Journals.Entries, &model.JournalEntry{Task: task.ID, Number: 1})
		c.Journals.ChildEvents.Created = append(c.Journals.ChildEvents.Created, &model.ChildEvent{Parent: task.ID})
		c.Clients.Created = append(c.Clients.Created, &model.Client{ID: name})
		c.Steps.Created = append(c.Steps.Created, model.RunStep{Run: batch.ID, Name: name})
		c.RunSignals.Created = append(c.RunSignals.Created, &model.RunSignal{Run: batch.ID, Name: name})
		c.ParkedRuns.Created = append(c.ParkedRuns.Created,
			&model.ParkedRun{Run: batch.ID, JobID: model.JobID(i), WakeAt: at})
		c.Claims.Created = append(c.Claims.Created, &model.Claim{
			ID: model.ClaimID(i + 1), Function: "f", Worker: "w", Grants: []model.Grant{{Task: task.ID, Attempt: 1}},
		})
		c.ChildChunks.Staged = append(c.ChildChunks.Staged,
			&model.ChildTaskChunk{Batch: batch.ID, Parent: task.ID, Function: "f", Payloads: [][]byte{document}})
		c.Messages.Held.Created = append(c.Messages.Held.Created,
			&model.TriggerMessage{Trigger: "t", ID: int64(i + 1), Function: "f"})
		c.History.Created = append(c.History.Created,
			&history.Page{Shard: i % history.ShardCount, Start: at, CompactAt: at, Data: document})
		f.groupState.LastEvent++
		c.Events.Created = append(c.Events.Created,
			&model.EventPage{First: f.groupState.LastEvent, Last: f.groupState.LastEvent, Data: document})
	}
	for range 2 * rowsPerStatement {
		f.createTask(&c, model.Task{Function: "adjacent"})
	}
	created := c
	f.commitChanges(&c)
	return created
}

// rowsPerStatement is the number of rows that a recorded statement selects, which is a small part of its table.
const rowsPerStatement = 8

func (f *fixture) runCycleReads(created ledger.Changes) {
	tasks, batch := created.Tasks.Created[:rowsPerStatement], created.Batches.Created[0]
	firstRows := ledger.IDRange{Limit: rowsPerStatement}
	page := ledger.PositionRange{
		From: model.QueuePosition{ID: 1}, Until: model.Never, MaxBytes: (rowsPerStatement - 2) * tasks[0].EstimateSize(),
	}
	batchRanges := []ledger.BatchRange{{Batch: batch.ID, From: tasks[0].ID, Last: tasks[1].ID, MaxBytes: 1}}
	readSet := ledger.ReadSet{
		Queues: []ledger.QueueRange{
			{Function: "scattered", PositionRange: page}, {Function: "adjacent", PositionRange: page},
		},
		Children: []ledger.ChildRange{{Parent: tasks[0].ID, MaxBytes: 1}},
		Expiring: &page, Priorities: []string{"scattered"},
		Retriable: batchRanges, Queued: batchRanges, ChildChunks: batchRanges,
		Batches: []model.BatchID{batch.ID}, RunSteps: []model.BatchID{batch.ID},
		StepResults:  []ledger.StepID{{Run: batch.ID}},
		HeldMessages: &ledger.MessageRange{Trigger: "t", MaxBytes: page.MaxBytes},
		OldTasks:     firstRows, OldBatches: firstRows, OldEvents: firstRows, RefilledBefore: rowsPerStatement,
		HistoryDueAt: rowsPerStatement,
	}
	readSet.Runs = ledger.RunReads{
		IDs: readSet.Batches, OldestOf: []model.JobID{1}, SignalPayloads: []ledger.RunSignalID{{Run: batch.ID}},
		Due: &ledger.DueRunRange{Until: model.Never, Limit: rowsPerStatement - 1, MaxBytes: 1},
	}
	for i, t := range tasks {
		key := model.FlowKey{Function: "f", Key: strconv.Itoa(i)}
		readSet.Tasks, readSet.Keys = append(readSet.Tasks, t.ID), append(readSet.Keys, t.IdempotencyKey())
		readSet.Aliases = append(readSet.Aliases, model.IdempotencyKey{Function: key.Function, IdempotentID: key.Key})
		readSet.Clients = append(readSet.Clients, key.Key)
		readSet.RateLimitStates, readSet.Debounced = append(readSet.RateLimitStates, key), append(readSet.Debounced, key)
	}
	f.loadRows(readSet)
	f.listHistory(1, 0, largeTableRows)
}

func (f *fixture) runCycleWrites(created ledger.Changes) {
	c := ledger.Changes{
		Tasks: changeFirstRows(created.Tasks), Claims: changeFirstRows(created.Claims),
		Clients: changeFirstRows(created.Clients), Batches: changeFirstRows(created.Batches),
	}
	c.Journals.ChildEvents.Deleted = changeFirstRows(created.Journals.ChildEvents).Deleted
	c.History.Deleted = changeFirstRows(created.History).Deleted
	c.Events.Deleted = changeFirstRows(created.Events).Deleted
	c.Messages.Held.Deleted = changeFirstRows(created.Messages.Held).Deleted
	c.Steps.Updated = created.Steps.Created[:rowsPerStatement]
	c.Steps.Redefined, c.RunSignals.Deleted = c.Steps.Updated, changeFirstRows(created.RunSignals).Deleted
	parked := created.ParkedRuns.Created[:rowsPerStatement]
	c.ParkedRuns = ledger.ParkedRunChanges{Stopped: parked[:1], Woken: parked, Deleted: parked}
	chunks := created.ChildChunks.Staged[:rowsPerStatement]
	c.ChildChunks.Accepted, c.ChildChunks.Consumed = chunks, chunks
	c.RateLimitStates.Set(model.FlowKey{Function: "f", Key: "0"}, 1)
	c.DebounceEnded = c.Tasks.Updated
	for _, t := range c.Tasks.Deleted {
		c.Dequeue(t)
	}
	f.commitChanges(&c)
}

// changeFirstRows returns changes that update a few of the created rows, and delete a few others.
func changeFirstRows[T any](rows ledger.RowChanges[T]) ledger.RowChanges[T] {
	return ledger.RowChanges[T]{
		Updated: rows.Created[:rowsPerStatement], Deleted: rows.Created[rowsPerStatement : 2*rowsPerStatement],
	}
}
