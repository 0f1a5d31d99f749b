package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// ledgerRows is the content of the ledger at the end of a run. It is read with independent SQL, so that a bug in
// package ledger's queries cannot hide a violation.
type ledgerRows struct {
	// tasks and batches are sorted by id. steps is keyed by run id and sorted by step number.
	tasks    []*task
	taskByID map[model.TaskID]*task
	batches  []*batch
	steps    map[model.BatchID][]step
	// entries has the rows of rondo_journal in order, with the columns that the checks need.
	entries map[model.TaskID][]model.JournalEntry

	claimCount, queueRangeCount, storedLiveCount, storedDeadCount int64
	firstEventID, lastEventID, childEventCount                    int64
}

type task struct {
	id, parent                    model.TaskID
	state                         model.State
	function                      string
	idempotentID, liveKey, target string
	createdAt, endedAt            model.Time
	batch                         model.BatchID
	shard, failures               int
	payload                       []byte
	// result is nil if the task has none, and the zero value if it is not a valid output.
	result *output
	// attempts holds the rondo_attempt rows in order, followed by the last attempt from the task's row.
	attempts []attempt
}

type attempt struct {
	number    int
	outcome   model.Outcome
	duration  time.Duration
	worker    string
	stoppedAt model.Time
}

func (a attempt) String() string { return fmt.Sprintf("%d:%s on %s", a.number, a.outcome, a.worker) }

// isLost reports whether a has ended without a report from its handler.
func (a attempt) isLost() bool {
	return a.outcome == model.OutcomeLost || a.outcome == model.OutcomeInterrupted
}

type batch struct {
	id, run                model.BatchID
	state                  model.BatchState
	job, reason            string
	scheduledAt, createdAt model.Time
	size, succeeded        int
	skipped                int
	tasks                  []*task
}

type step struct {
	task  model.TaskID
	batch model.BatchID
}

func (r *ledgerRows) readTables(q dialect.Querier) (err error) {
	forEachRow := func(query string, scan func(dialect.Row)) {
		err = errors.Join(err, q.Query(dialect.Select{SQL: query}, func(row dialect.Row) bool {
			scan(row)
			return true
		}))
	}
	r.taskByID, r.steps = map[model.TaskID]*task{}, map[model.BatchID][]step{}
	earlierAttempts, tasksByBatch := map[model.TaskID][]attempt{}, map[model.BatchID][]*task{}
	forEachRow("SELECT task_id, "+attemptColumns+" FROM rondo_attempt ORDER BY task_id, attempt", func(row dialect.Row) {
		id := model.TaskID(row.Int(0))
		earlierAttempts[id] = append(earlierAttempts[id], readAttempt(row, 1))
	})
	forEachRow(taskQuery, func(row dialect.Row) {
		t := readTask(row)
		t.attempts = append(earlierAttempts[t.id], t.attempts...)
		r.tasks = append(r.tasks, t)
		r.taskByID[t.id] = t
		if t.batch != 0 {
			tasksByBatch[t.batch] = append(tasksByBatch[t.batch], t)
		}
	})
	forEachRow(batchQuery, func(row dialect.Row) {
		b := readBatch(row)
		b.tasks, r.batches = tasksByBatch[b.id], append(r.batches, b)
	})
	forEachRow("SELECT run_id, task_id, batch_id FROM rondo_step ORDER BY run_id, step_no", func(row dialect.Row) {
		run := model.BatchID(row.Int(0))
		r.steps[run] = append(r.steps[run], step{model.TaskID(row.Int(1)), model.BatchID(row.Int(2))})
	})
	r.entries = map[model.TaskID][]model.JournalEntry{}
	forEachRow(entryQuery, func(row dialect.Row) {
		entry := readEntry(row)
		r.entries[entry.Task] = append(r.entries[entry.Task], entry)
	})
	forEachRow("SELECT COUNT(*) FROM rondo_child_event", func(row dialect.Row) { r.childEventCount = row.Int(0) })
	forEachRow("SELECT live, dead FROM rondo_task_count", func(row dialect.Row) {
		r.storedLiveCount += max(row.Int(0), -row.Int(0)) // absolute value, so that two wrong counts cannot cancel out
		r.storedDeadCount += row.Int(1)
	})
	forEachRow(`SELECT (SELECT COUNT(*) FROM rondo_claim), (SELECT COUNT(*) FROM rondo_queue_range),
		(SELECT MIN(first_id) FROM rondo_event), last_event FROM rondo_group`, func(row dialect.Row) {
		r.claimCount, r.queueRangeCount, r.firstEventID, r.lastEventID = row.Int(0), row.Int(1), row.Int(2), row.Int(3)
	})
	return err
}

const attemptColumns = "attempt, outcome, stopped_at - started_at, worker, stopped_at"

func readAttempt(row dialect.Row, firstColumn int) attempt {
	return attempt{
		number:    int(row.Int(firstColumn)),
		outcome:   model.Outcome(row.Int(firstColumn + 1)),
		duration:  time.Duration(row.Int(firstColumn+2)) * time.Microsecond,
		worker:    row.Text(firstColumn + 3),
		stoppedAt: model.Time(row.Int(firstColumn + 4)),
	}
}

const taskQuery = `SELECT id, state, function_name, idempotent_id, live_key, target, created_at, ended_at,
	batch_id, shard_no, failures, payload, result, ` + attemptColumns + `, parent_id FROM rondo_task ORDER BY id`

func readTask(row dialect.Row) *task {
	t := &task{
		id: model.TaskID(row.Int(0)), state: model.State(row.Int(1)), function: row.Text(2),
		idempotentID: row.Text(3), liveKey: row.Text(4), target: row.Text(5),
		createdAt: model.Time(row.Int(6)), endedAt: model.Time(row.Int(7)),
		batch: model.BatchID(row.Int(8)), shard: int(row.Int(9)), failures: int(row.Int(10)), payload: row.Blob(11),
		parent: model.TaskID(row.Int(18)),
	}
	if !row.IsNull(12) && string(row.Blob(12)) != "null" {
		t.result = new(output)
		_ = json.Unmarshal(row.Blob(12), t.result) // on error the result stays zero, which no handler returns
	}
	if last := readAttempt(row, 13); last.number > 0 {
		t.attempts = []attempt{last}
	}
	return t
}

const batchQuery = `SELECT id, parent_run_id, state, job_name, reason, scheduled_at, created_at,
	tasks, succeeded, skipped
	FROM rondo_batch ORDER BY id`

func readBatch(row dialect.Row) *batch {
	return &batch{
		id: model.BatchID(row.Int(0)), run: model.BatchID(row.Int(1)), state: model.BatchState(row.Int(2)),
		job: row.Text(3), reason: row.Text(4), scheduledAt: model.Time(row.Int(5)), createdAt: model.Time(row.Int(6)),
		size: int(row.Int(7)), succeeded: int(row.Int(8)), skipped: int(row.Int(9)),
	}
}

const entryQuery = `SELECT task_id, entry_no, kind, name, attempt, recorded_at, child_id, result
	FROM rondo_journal ORDER BY task_id, entry_no`

func readEntry(row dialect.Row) model.JournalEntry {
	return model.JournalEntry{
		Task: model.TaskID(row.Int(0)), Number: int(row.Int(1)), Kind: model.EntryKind(row.Int(2)), Name: row.Text(3),
		Attempt: int(row.Int(4)), At: model.Time(row.Int(5)), Child: model.TaskID(row.Int(6)), Result: row.Blob(7),
	}
}
