package diagnostics

import (
	"time"

	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/internal/history"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
)

// functionCounters is the counts of one function. TaskCounts is stored too, so that no listing has to count rows.
type functionCounters struct {
	model.TaskCounts
	model.Activity
	versions versionCounters
	// stored is TaskCounts as the ledger has it. It is zero if there is no row.
	stored  model.TaskCounts
	isDirty bool
	// lastChange is the value of Counters.changeCount at the last change of a task. recount is nil unless one is open.
	lastChange int
	recount    *openRecount
}

// Counters counts tasks and attempts by function, and passes them on to a [History]. It implements [cycle.Component].
type Counters struct {
	cycle.BaseComponent
	cycle     *cycle.State
	functions *catalog.Functions
	history   *History

	byFunction map[string]*functionCounters
	// lastUsed caches the latest lookup, because consecutive tasks usually have the same function.
	lastUsed    *functionCounters
	dirty       []*functionCounters
	liveCount   int
	changeCount int
}

// NewCounters returns counters that continue from stored.
func NewCounters(
	state *cycle.State, stored []*model.TaskCounts, functions *catalog.Functions, recorder *History,
) *Counters {
	c := &Counters{
		cycle: state, functions: functions, history: recorder, byFunction: map[string]*functionCounters{},
	}
	for _, row := range stored {
		c.byFunction[row.Function] = &functionCounters{TaskCounts: *row, stored: *row}
		c.liveCount += row.Live
	}
	return c
}

func (c *Counters) resolveFunction(name string) *functionCounters {
	if c.lastUsed == nil || c.lastUsed.Function != name {
		if c.lastUsed = c.byFunction[name]; c.lastUsed == nil {
			c.lastUsed = &functionCounters{Function: name}
			c.byFunction[name] = c.lastUsed
		}
	}
	return c.lastUsed
}

// CountLiveTasks returns the number of tasks of the function that have not ended.
func (c *Counters) CountLiveTasks(functionName string) int {
	if counters := c.byFunction[functionName]; counters != nil {
		return counters.Live
	}
	return 0
}

// AdjustTaskCount adds delta to the stored count for the function and the present state of t.
// A change of its State, DueAt or NotBefore is a call with -1 before it, and a call with +1 after it.
func (c *Counters) AdjustTaskCount(t *model.Task, delta int) {
	counters := c.resolveFunction(t.Function)
	if t.State == model.Dead {
		counters.Dead += delta
	} else if !t.State.IsTerminal() {
		counters.Live, c.liveCount = counters.Live+delta, c.liveCount+delta
		counters.adjustWaitCounts(t, delta)
		c.history.resolveFunction(t.Function) // its backlog has changed
	}
	c.markChanged(counters)
}

func (c *Counters) markChanged(counters *functionCounters) {
	c.changeCount++
	counters.lastChange = c.changeCount
	if !counters.isDirty {
		counters.isDirty, c.dirty = true, append(c.dirty, counters)
	}
}

// RecordCreated counts the new task t.
func (c *Counters) RecordCreated(t *model.Task) {
	c.AdjustTaskCount(t, +1)
	c.resolveFunction(t.Function).Submitted++
	c.history.resolveFunction(t.Function).Counts[history.Submitted]++
}

// RecordEnded counts t in its terminal state. Its previous state must have been subtracted.
func (c *Counters) RecordEnded(t *model.Task) {
	c.AdjustTaskCount(t, +1)
	c.resolveFunction(t.Function).CompletedTasks[t.State]++
	c.history.resolveFunction(t.Function).Counts[countersByTaskState[t.State]]++
}

// RecordAttempt counts t.LastAttempt.
func (c *Counters) RecordAttempt(t *model.Task) {
	counters := c.resolveFunction(t.Function)
	counters.Attempts[t.LastAttempt.Outcome]++
	counters.versions.recordAttempt(&t.LastAttempt)
	record := c.history.resolveFunction(t.Function)
	record.Counts[history.Attempts]++
	if t.LastAttempt.Outcome.IsFailure() {
		record.Counts[history.Failed]++
	}
}

// RecordDurations adds how long an attempt of t waited for its handler, and how long the handler ran.
func (c *Counters) RecordDurations(t *model.Task, waitDuration, runDuration time.Duration) {
	counters := c.resolveFunction(t.Function)
	counters.WaitDurations.Observe(waitDuration)
	counters.RunDurations.Observe(runDuration)
	record := c.history.resolveFunction(t.Function)
	record.WaitDurations.Observe(waitDuration)
	record.RunDurations.Observe(runDuration)
}

// Flush implements [cycle.Component]. It writes the task counts that have changed.
func (c *Counters) Flush() {
	changes := &c.cycle.Changes.TaskCounts
	for _, counters := range c.dirty {
		hasRow := counters.stored.Function != ""
		switch {
		// The counters of a function without a definition are deleted with its last task.
		case counters.Live == 0 && counters.Dead == 0 && c.functions.FindStored(counters.Function) == nil:
			delete(c.byFunction, counters.Function)
			c.lastUsed = nil
			if hasRow {
				changes.Deleted = append(changes.Deleted, &counters.TaskCounts)
			}
		case !hasRow:
			changes.Created = append(changes.Created, &counters.TaskCounts)
		case counters.stored != counters.TaskCounts:
			changes.Updated = append(changes.Updated, &counters.TaskCounts)
		}
		counters.stored, counters.isDirty = counters.TaskCounts, false
	}
	c.dirty = c.dirty[:0]
}

// UpdateRecentAttempts adds t.LastAttempt to the stored [model.RecentAttempts] of its function.
func (c *Counters) UpdateRecentAttempts(t *model.Task) {
	if counters := c.resolveFunction(t.Function); counters.RecentAttempts.Record(&t.LastAttempt) {
		c.markChanged(counters)
	}
}
