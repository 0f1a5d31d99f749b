package engine

import (
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/schedulers/dispatch"
	"github.com/rondo/rondo/schedulers/jobs"
	"github.com/rondo/rondo/workflows"
)

const (
	// cleanerStepInterval separates the steps of one pass, and maxCleanerPassInterval the passes.
	cleanerStepInterval    = 10 * time.Millisecond
	maxCleanerPassInterval = 10 * time.Minute
	// clientRetention is far longer than an SDK resends a frame.
	clientRetention = 24 * time.Hour
	auditRetention  = 400 * 24 * time.Hour
	// minEventRetention leaves time to publish an event, however short the configured retention is.
	minEventRetention = time.Minute
	// clockJumpThreshold is both the forward step of the wall clock that counts as a jump, and the uptime for which
	// no client is deleted after a jump or a start. Active clients refresh their rows in that time.
	clockJumpThreshold = 10 * time.Minute
)

// cleaner deletes the rows that are past their retention, in passes of small steps. It implements [cycle.Component].
type cleaner struct {
	cycle.BaseComponent
	cycle     *cycle.State
	tasks     *taskStore
	frames    *frameLog
	scheduler *jobs.Scheduler
	batches   *jobs.Batches
	runner    *workflows.Runner

	nextStepAt                           model.Time
	taskCursor, batchCursor, eventCursor retentionCursor
	// lastClockJumpUptime is the uptime at which the wall clock last advanced by more than clockJumpThreshold.
	lastClockJumpUptime time.Duration
}

func newCleaner(
	tasks *taskStore, frames *frameLog, scheduler *jobs.Scheduler, batches *jobs.Batches, runner *workflows.Runner,
) *cleaner {
	c := &cleaner{cycle: tasks.cycle, tasks: tasks, frames: frames, scheduler: scheduler, batches: batches, runner: runner}
	if c.cycle.Config.Paused {
		c.nextStepAt = model.Never
	}
	return c
}

// observeClock must be called with the time of the next cycle, before that cycle begins.
func (c *cleaner) observeClock(now model.Time) {
	if now.Sub(c.cycle.Now) > clockJumpThreshold {
		c.lastClockJumpUptime = c.cycle.Uptime
	}
}

func (c *cleaner) isDue() bool { return c.nextStepAt <= c.cycle.Now }

// NextWakeTime implements [cycle.Component].
func (c *cleaner) NextWakeTime() model.Time { return c.nextStepAt }

// PlanReads implements [cycle.Component].
func (c *cleaner) PlanReads(reads *ledger.ReadSet) {
	if !c.isDue() {
		return
	}
	now, sequences := c.cycle.Now, &c.cycle.GroupState
	reads.OldTasks = c.taskCursor.planPage(int64(sequences.LastTask))
	reads.OldBatches = c.batchCursor.planPage(int64(sequences.LastBatch))
	reads.OldEvents = c.eventCursor.planPage(int64(sequences.LastEvent))
	reads.ClientsIdleBefore, reads.RefilledBefore = now.Add(-clientRetention), dispatch.ComputeRefilledThreshold(now)
	reads.AuditBefore = now.Add(-max(auditRetention, c.cycle.Config.Retention))
}

// ApplyReads implements [cycle.Component].
func (c *cleaner) ApplyReads(rows *ledger.ReadResult) {
	if !c.isDue() {
		return
	}
	changes := c.cycle.Changes
	c.deleteTasks(rows)
	c.deleteBatches(rows)
	c.deleteEvents(rows)
	changes.Audit.Deleted = rows.OldAudit
	for key := range rows.RefilledStates {
		changes.RateLimitStates.Set(key, 0)
	}
	for _, client := range rows.IdleClients {
		if !c.frames.isCached(client.ID) && c.cycle.Uptime-c.lastClockJumpUptime > clockJumpThreshold {
			changes.Clients.Deleted = append(changes.Clients.Deleted, client)
		}
	}

	c.nextStepAt = c.cycle.Now.Add(cleanerStepInterval)
	if c.taskCursor.isDone && c.batchCursor.isDone && c.eventCursor.isDone &&
		max(len(changes.Clients.Deleted), len(rows.RefilledStates), len(rows.OldAudit)) < ledger.MaxCleanupRows {
		c.nextStepAt = c.cycle.Now.Add(min(c.cycle.Config.Retention/4, maxCleanerPassInterval))
		c.taskCursor, c.batchCursor, c.eventCursor = retentionCursor{}, retentionCursor{}, retentionCursor{}
	}
}

func (c *cleaner) deleteTasks(rows *ledger.ReadResult) {
	c.taskCursor.beginPage(len(rows.OldTasks))
	for _, t := range rows.OldTasks {
		c.taskCursor.advanceToRow(int64(t.ID), c.cycle.IsPastRetention(t.CreatedAt))
		if c.isTaskExpired(t) && !c.isTaskInUse(t, rows.TaskAliasDedupFor[t.ID]) {
			c.cycle.Changes.Tasks.Deleted = append(c.cycle.Changes.Tasks.Deleted, t)
			if t.State == model.Dead {
				c.tasks.counters.AdjustTaskCount(t, -1)
			}
		}
	}
}

// isTaskExpired reports whether t is past its retention. A dead task without a batch is kept for an operator.
func (c *cleaner) isTaskExpired(t *model.Task) bool {
	if t.State == model.Dead {
		return t.Batch != 0 && c.cycle.IsPastFailureRetention(t.EndedAt)
	}
	return t.State.IsTerminal() && c.cycle.IsPastRetention(t.EndedAt)
}

// isTaskInUse reports whether an idempotent id, a command, a batch or a step still refers to the ended task t.
func (c *cleaner) isTaskInUse(t *model.Task, aliasDedupFor time.Duration) bool {
	return t.IsKeyReservedAt(c.cycle.Now) || c.cycle.Now < t.EndedAt.Add(aliasDedupFor) ||
		c.tasks.FindTask(t.ID) != nil || c.batches.IsUnfinished(t.Batch) || c.runner.IsTaskAwaited(t)
}

func (c *cleaner) deleteBatches(rows *ledger.ReadResult) {
	c.batchCursor.beginPage(len(rows.OldBatches))
	for _, b := range rows.OldBatches {
		c.batchCursor.advanceToRow(int64(b.ID), c.cycle.IsPastRetention(b.CreatedAt))
		isInUse := c.cycle.Now < b.EndedAt.Add(rows.BatchAliasDedupFor[b.ID]) ||
			c.batches.FindBatch(b.ID) != nil || c.runner.IsBatchAwaited(b.ID)
		if c.isBatchExpired(b) && !isInUse {
			c.cycle.Changes.Batches.Deleted = append(c.cycle.Changes.Batches.Deleted, b)
			c.scheduler.CloseSkipRecord(b)
		}
	}
}

func (c *cleaner) isBatchExpired(b *model.Batch) bool {
	if b.State == model.BatchFailed || b.Dead > 0 {
		return b.State.IsTerminal() && c.cycle.IsPastFailureRetention(b.EndedAt)
	}
	return b.State.IsTerminal() && c.cycle.IsPastRetention(b.EndedAt)
}

func (c *cleaner) deleteEvents(rows *ledger.ReadResult) {
	retention := max(minEventRetention, min(c.cycle.Config.Retention, model.ReplayPeriod))
	c.eventCursor.beginPage(len(rows.OldEvents))
	for _, page := range rows.OldEvents {
		age := c.cycle.Now.Sub(page.At)
		isNeeded := page.Last > max(rows.EventConsumerPosition, c.cycle.GroupState.LastEvent-model.MaxEventBacklog) &&
			age <= model.MaxEventBacklogAge
		isExpired := age > retention && !isNeeded
		c.eventCursor.advanceToRow(int64(page.Last), isExpired)
		if isExpired {
			c.cycle.Changes.Events.Deleted = append(c.cycle.Changes.Events.Deleted, page)
		}
	}
}
