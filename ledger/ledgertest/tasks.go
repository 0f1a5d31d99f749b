package ledgertest

import (
	"bytes"
	"log/slog"
	"strings"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/retry"
)

func checkFieldsRoundTrip(f *fixture) {
	var c ledger.Changes
	text := strings.Repeat("é'", model.MaxTextBytes/3)
	task := f.createTask(&c, model.Task{
		Function: longestName, Payload: bytes.Repeat([]byte("9"), model.MaxPayloadBytes),
		CreatedAt: 1, ScheduledAt: 2, DueAt: 3, ExpiresAt: 1 << 57,
		IdempotentID: strings.Repeat("k", model.MaxKeyBytes), HoldsKey: true, DedupFor: model.MaxDelay,
		Kind: model.RetryTask, BizNo: strings.Repeat("9", model.MaxKeyBytes), RetriedAt: 16, Trace: strings.Repeat("t", 568),
	})
	minimalTask := f.createTask(&c, model.Task{Function: "f", CreatedAt: 1, ScheduledAt: 1, DueAt: 1})
	claim := &model.Claim{
		ID: 7, Worker: "w", Owner: "app", Function: "f", GrantedAt: 4, Timeout: time.Hour,
		Lease: time.Minute, LeaseExtendedUntil: 8,
		Grants: []model.Grant{
			{Task: minimalTask.ID, Attempt: 1, FlowKey: "ké"},
			{Task: task.ID, Attempt: 3, LastLogNumber: 2000, EmittedChildCount: 5},
		},
	}
	client := &model.Client{ID: "c", LastSeenAt: 5, AckedSequence: 6, Replies: []model.FrameReply{
		{Frame: 7, Receipts: []model.Receipt{{ID: minimalTask.ID}, {ID: task.ID, Duplicate: true}}}, {Frame: 9},
	}}
	functions := []model.Function{
		{Name: "configured", Override: model.Settings{Backoff: new(retry.Fixed(time.Second)), LostReruns: new(0)}},
		{Name: "registered", Registered: true, Scene: true, Declared: model.Settings{Subscribe: []string{}}},
	}
	c.Claims.Created, c.Clients.Created = []*model.Claim{claim}, []*model.Client{client}
	c.TaskCounts.Created = []*model.TaskCounts{{Function: "f"}, {Function: "deleted"}}
	c.Functions = ledger.DocumentChanges[model.Function]{
		"registered": &functions[1], "configured": &functions[0], "deleted": nil,
	}
	f.groupState.LastClaim, f.groupState.GroupSettings = 7, model.GroupSettings{Disabled: true, CreateScenes: true}
	f.commitChanges(&c)

	task.Failures, task.Losses, task.Progress = 1, 2, model.Progress{Percent: 40, Note: text}
	task.Checkpoint, task.Result, task.EndedAt = []byte(`{"a":1}`), []byte("9007199254740993"), 9
	task.LastAttempt = model.Attempt{
		Number: 2, Worker: "w", StartedAt: 10, EndedAt: 11, Outcome: model.OutcomeLost, Error: text,
	}
	past := model.Attempt{Number: 1, Worker: "v", StartedAt: 12, EndedAt: 13, Outcome: model.OutcomeFailed, Error: "no"}
	lines := []model.LogLine{
		{Task: task.ID, Attempt: 1, Number: 2, At: 14, Level: int(slog.LevelDebug), Text: text},
		{Task: task.ID, Attempt: 2, Number: 1, At: 15},
	}
	c.Tasks.Updated, c.Attempts = []*model.Task{task, task}, []*ledger.PastAttempt{{Task: task.ID, Attempt: past}}
	taskCounts := []*model.TaskCounts{{Function: "f", Live: 1, Dead: 2, RecentAttempts: model.RecentAttempts{
		FailureBits: 1<<31 | 1, PostponedCount: 3, PostponedSince: 4, LastError: "status: 5 é", LastErrorAt: 6,
	}}}
	c.TaskCounts.Updated, c.TaskCounts.Deleted = taskCounts, []*model.TaskCounts{{Function: "deleted"}}
	c.Logs = []*model.LogLine{&lines[1], &lines[0]}
	f.commitChanges(&c)

	successor := f.acquireGroup("first")
	requireEqual(f, f.groupState, successor.snapshot.GroupState)
	requireEqual(f, taskCounts, successor.snapshot.TaskCounts)
	requireEqual(f, functions, successor.snapshot.Functions)
	requireEqual(f, []*model.Claim{claim}, successor.snapshot.Claims)
	requireEqual(f, 2, len(successor.snapshot.ClaimedTasks))
	taskIDs := []model.TaskID{task.ID, minimalTask.ID}
	requireEqual(f, []*model.Task{task, minimalTask}, f.loadRows(ledger.ReadSet{Tasks: taskIDs}).Tasks)
	requireEqual(f, []*model.Client{client}, f.loadRows(ledger.ReadSet{Clients: []string{"c", "unknown"}}).Clients)
	requireEqual(f, 0, len(f.loadRows(ledger.ReadSet{ClientsIdleBefore: 5}).IdleClients))
	requireEqual(f, 1, len(f.loadRows(ledger.ReadSet{ClientsIdleBefore: 6}).IdleClients))
	expiring := f.loadRows(ledger.ReadSet{Expiring: &ledger.PositionRange{Until: 1, MaxBytes: 1}}).Expiring
	requireEqual(f, ledger.QueuePage{Next: task.ExpiryPosition()}, expiring)

	attempts, err := f.ledger.ListAttempts(f.ctx, task.ID, 2, 10)
	f.requireNoError(err)
	requireEqual(f, []model.Attempt{past}, attempts)
	for skipped, after := range [][2]int{{0, 0}, {1, 2}, {2, 1}} {
		position := ledger.LogPosition{Attempt: after[0], Line: after[1]}
		actual, err := f.ledger.ListLogLines(f.ctx, task.ID, ledger.LogRange{After: position, Limit: 10})
		f.requireNoError(err)
		requireEqual(f, lines[skipped:], actual)
		position.Line++
		actual, err = f.ledger.ListLogLines(f.ctx, task.ID, ledger.LogRange{Before: position, IsTail: true, Limit: 1})
		f.requireNoError(err)
		requireEqual(f, lines[max(0, skipped-1):skipped], actual)
	}
}

func checkFormerOwnerIsFenced(f *fixture) {
	successor := f.acquireGroup("first")
	var c ledger.Changes
	f.createTask(&c, model.Task{Function: "f"})
	f.requireFenced(f.tryCommit(&c))
	requireEqual(f, 0, f.countRows("rondo_task"))
	successor.createTask(&c, model.Task{Function: "f"})
	successor.commitChanges(&c)
	requireEqual(f, 1, f.countRows("rondo_task"))
}

var (
	keyHoldingTask = model.Task{Function: "f", IdempotentID: "key", HoldsKey: true}
	heldKeys       = []model.IdempotencyKey{keyHoldingTask.IdempotencyKey()}
)

func checkFailedCommitRollsBack(f *fixture) {
	var c ledger.Changes
	first := f.createTask(&c, keyHoldingTask)
	f.commitChanges(&c)
	f.createTask(&c, model.Task{Function: "f"})
	f.createTask(&c, keyHoldingTask)
	if err := f.tryCommit(&c); err == nil {
		f.failf("a second task with the same idempotency key was committed, expected an error")
	}
	requireEqual(f, 1, f.countRows("rondo_task"))
	requireEqual(f, first.ID, f.acquireGroup("first").groupState.LastTask)
}

func checkKeyMovesInOneCommit(f *fixture) {
	var c ledger.Changes
	older := f.createTask(&c, model.Task{Function: "f", IdempotentID: "key", State: model.Dead})
	newer := f.createTask(&c, keyHoldingTask)
	f.commitChanges(&c)
	older.HoldsKey, newer.HoldsKey = true, false
	c.Tasks.Updated = []*model.Task{older, newer}
	f.commitChanges(&c)
	requireEqual(f, []*model.Task{older}, f.loadRows(ledger.ReadSet{Keys: heldKeys}).KeyHolders)

	c.KeyReleased = []*model.Task{{ID: older.ID}}
	newest := f.createTask(&c, keyHoldingTask)
	f.commitChanges(&c)
	rows := f.loadRows(ledger.ReadSet{Tasks: []model.TaskID{older.ID}, Keys: heldKeys})
	older.HoldsKey = false
	requireEqual(f, []*model.Task{older}, rows.Tasks)
	requireEqual(f, newest.ID, rows.KeyHolders[0].ID)
}

func checkGroupIsolation(f *fixture) {
	other := f.acquireGroup("second")
	var c ledger.Changes
	firstTask := f.createTask(&c, keyHoldingTask)
	f.commitChanges(&c)
	secondTask := other.createTask(&c, keyHoldingTask)
	other.commitChanges(&c)

	for _, testCase := range []struct {
		*fixture
		own, foreign *model.Task
	}{{f, firstTask, secondTask}, {other, secondTask, firstTask}} {
		rows := testCase.loadRows(ledger.ReadSet{
			Tasks: []model.TaskID{testCase.foreign.ID}, Keys: heldKeys, OldTasks: ledger.IDRange{Limit: 10},
			Queues: []ledger.QueueRange{{Function: "f", Until: 1, MaxBytes: 1 << 20}},
		})
		requireEqual(f, 0, len(rows.Tasks))
		requireEqual(f, testCase.own.ID, rows.KeyHolders[0].ID)
		requireEqual(f, []*model.Task{testCase.own}, rows.Queues[0].Tasks)
		requireEqual(f, 1, len(rows.OldTasks))
		requireEqual(f, []model.TaskID{testCase.own.ID}, testCase.listTaskIDs(ledger.TaskFilter{}, 1))
		_, err := f.ledger.GetTask(f.ctx, testCase.group, testCase.foreign.ID, 1)
		f.requireErrorCode(model.NotFound, err)
	}
}

func checkTaskDeletionCascades(f *fixture) {
	var c ledger.Changes
	var tasks []*model.Task
	for range 5 {
		t := f.createTask(&c, model.Task{Function: "f", State: model.Succeeded})
		c.Attempts = append(c.Attempts, &ledger.PastAttempt{Task: t.ID, Number: 1})
		c.Logs = append(c.Logs, &model.LogLine{Task: t.ID, Attempt: 1, Number: 1})
		tasks = append(tasks, t)
	}
	f.commitChanges(&c)
	c.Tasks.Deleted = []*model.Task{tasks[0], tasks[1], tasks[3]}
	f.commitChanges(&c)
	requireEqual(f, []model.TaskID{tasks[4].ID, tasks[2].ID}, f.listTaskIDs(ledger.TaskFilter{}, 1))
	requireEqual(f, 2, f.countRows("rondo_attempt"))
	requireEqual(f, 2, f.countRows("rondo_log"))
}
