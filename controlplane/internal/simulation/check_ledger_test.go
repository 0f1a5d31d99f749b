package simulation

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// The checks in other files read the in-memory history. The checks in this file verify that the ledger matches it.

// checkSnapshot compares the snapshot from which a new engine starts with the history.
func (ic invariantChecker) checkSnapshot(s *ledger.Snapshot) {
	h, grantCount := &ic.history, 0
	for _, claim := range s.Claims {
		for _, stored := range claim.Grants {
			if g := h.getTask(stored.Task).grant; g == nil || g.claim != claim.ID || g.attempt != stored.Attempt {
				ic.failf("ledger: stored claim %+v was never committed", claim)
			}
			grantCount++
		}
	}
	unfinishedCount := countMatching(h.batches, func(b *batch) bool { return !b.State.IsTerminal() && b.parked == nil })
	if grantCount != len(h.grants) || len(s.Batches) != unfinishedCount || s.GroupState != h.groupState {
		ic.failf("ledger: the snapshot has %d grants, %d unfinished batches and %+v, expected %d, %d and %+v",
			grantCount, len(s.Batches), s.GroupState, len(h.grants), unfinishedCount, h.groupState)
	}
	for _, counts := range s.TaskCounts {
		ic.checkRow(*counts, h.taskCounts[counts.Function])
	}
	for _, j := range s.Jobs {
		ic.checkRow(j.JobCursor, h.getJob(j.ID).JobCursor)
	}
	for _, t := range s.ClaimedTasks {
		ic.checkRow(*t, h.getTask(t.ID).Task)
	}
}

func (ic invariantChecker) checkRow[T any](stored, committed T) {
	if !reflect.DeepEqual(stored, committed) {
		ic.failf("ledger: the stored row\n%+v\ndiffers from the committed row\n%+v", stored, committed)
	}
}

// checkLedgerMatchesHistory loads every task, batch and step that was ever created and compares it with the history.
func (ic invariantChecker) checkLedgerMatchesHistory() {
	h, readSet := &ic.history, new(ledger.ReadSet)
	for _, t := range h.tasks {
		readSet.Tasks = append(readSet.Tasks, t.ID)
	}
	for _, b := range h.batches {
		readSet.Batches = append(readSet.Batches, b.ID)
		if b.IsRun() {
			readSet.RunSteps = append(readSet.RunSteps, b.ID)
		}
	}
	rows, err := ic.store.Load(ic.store.ctx, ic.store.group, readSet)
	ic.requireNoError(err)
	taskCount := countMatching(h.tasks, func(t *task) bool { return !t.deleted })
	batchCount := countMatching(h.batches, func(b *batch) bool { return !b.deleted })
	if len(rows.Tasks) != taskCount || len(rows.Batches) != batchCount {
		ic.failf("ledger: found %d tasks and %d batches, expected %d and %d",
			len(rows.Tasks), len(rows.Batches), taskCount, batchCount)
	}
	for _, t := range rows.Tasks {
		ic.checkRow(*t, h.getTask(t.ID).Task)
	}
	for _, b := range rows.Batches {
		ic.checkRow(*b, h.getBatch(b.ID).Batch)
		ic.checkStoredSignals(h.getBatch(b.ID), rows.RunSignals[b.ID])
		sameState := func(a, b model.RunStep) bool { return a.State == b.State && a.Task == b.Task && a.Batch == b.Batch }
		if !slices.EqualFunc(rows.RunSteps[b.ID], h.getBatch(b.ID).steps, sameState) {
			ic.failf("ledger: the stored steps of run %d differ from the committed steps: %+v", b.ID, rows.RunSteps[b.ID])
		}
	}
}

// findUnfinishedWork describes one reason why the simulation is not quiescent, or returns "" if it is.
func (ic invariantChecker) findUnfinishedWork() string {
	h := &ic.history
	if i := slices.IndexFunc(h.tasks, (*task).isLive); i >= 0 {
		return fmt.Sprintf("task %d of %s is %s", h.tasks[i].ID, h.tasks[i].Function, h.tasks[i].State)
	}
	if i := slices.IndexFunc(h.batches, func(b *batch) bool { return !b.State.IsTerminal() }); i >= 0 {
		return fmt.Sprintf("%s is %s", h.batches[i].Title(), h.batches[i].State)
	}
	switch {
	case len(h.grants) > 0:
		return fmt.Sprintf("claim %d still grants task %d", h.grants[0].claim, h.grants[0].task.ID)
	case len(h.childEvents) > 0:
		return "a child event has not been applied"
	case slices.ContainsFunc(h.jobs, (*job).isScheduleActive):
		return "a job is behind its schedule"
	case slices.ContainsFunc(ic.clients, func(c *client) bool { return len(c.pendingFrames) > 0 }):
		return "a client is waiting for a reply"
	case ic.hasTriggers && ic.messages.hasUnfinishedMessages():
		return "a message has no task yet"
	case ic.owner == nil || ic.owner.busy:
		return "the owner node is down or busy"
	}
	return ""
}

// checkNoLeakedRows verifies that all emitted children were created and that no auxiliary row outlives its task or
// batch.
func (ic invariantChecker) checkNoLeakedRows() {
	for _, t := range ic.history.tasks {
		if t.createdChildCount != t.expectedChildCount {
			ic.failf("children: task %d emitted %d children, but %d were created",
				t.ID, t.expectedChildCount, t.createdChildCount)
		}
	}
	leaked, err := ic.store.queryStrings(`SELECT 'a claim' FROM rondo_claim UNION ALL SELECT 'a queue range' FROM rondo_queue_range
		UNION ALL SELECT 'a child task chunk' FROM rondo_child_chunk UNION ALL SELECT 'a debounced key' FROM rondo_debounce
		UNION ALL SELECT 'a staged message' FROM rondo_staged_message
		UNION ALL SELECT 'a parked run' FROM rondo_parked_run
		UNION ALL SELECT 'a signal of a run' FROM rondo_run_signal WHERE run_id NOT IN (SELECT id FROM rondo_batch)
		UNION ALL SELECT 'a held message' FROM rondo_held_message UNION ALL SELECT 'a child event' FROM rondo_child_event
		UNION ALL SELECT 'a live key' FROM rondo_task WHERE live_key IS NOT NULL AND dedup_for IS NULL
		UNION ALL SELECT 'an alias' FROM rondo_alias
			WHERE COALESCE(task_id IN (SELECT id FROM rondo_task), 0) + COALESCE(batch_id IN (SELECT id FROM rondo_batch), 0) = 0
		UNION ALL SELECT 'an attempt' FROM rondo_attempt WHERE task_id NOT IN (SELECT id FROM rondo_task)
		UNION ALL SELECT 'a payload' FROM rondo_payload
			WHERE task_id NOT IN (SELECT id FROM rondo_task WHERE large_payload_bytes IS NOT NULL)
		UNION ALL SELECT 'a log line' FROM rondo_log WHERE task_id NOT IN (SELECT id FROM rondo_task)`)
	ic.requireNoError(err)
	if len(leaked) > 0 {
		ic.failf("stuck: all work is finished, but the ledger still contains %s", leaked[0])
	}
}
