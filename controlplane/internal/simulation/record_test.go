package simulation

import (
	"maps"
	"slices"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

// commit describes a committed cycle as its changes to the history.
type commit struct {
	*cycle
	// tasks, batches, jobs and runs hold each written row with its previous value, which is zero for a new row.
	tasks   []change[task, model.Task]
	batches []change[batch, model.Batch]
	jobs    []change[job, job]
	runs    []change[batch, []model.RunStep]

	granted, released []*grant
	// actions holds the successful operator actions by task. reopened marks the batches and runs that an operator command
	// may have reopened.
	actions  map[model.TaskID][]model.TaskAction
	reopened map[model.BatchID]bool
}

type change[Row, Value any] struct {
	row    *Row
	before Value
}

// recordChange appends row with its previous value to changes, unless row is already present.
func recordChange[Row, Value any](changes *[]change[Row, Value], row *Row, before Value) {
	if !slices.ContainsFunc(*changes, func(c change[Row, Value]) bool { return c.row == row }) {
		*changes = append(*changes, change[Row, Value]{row, before})
	}
}

// getValueBefore returns the value of row before the commit, which is current if the commit did not change row.
func getValueBefore[Row, Value any](changes []change[Row, Value], row *Row, current Value) Value {
	if i := slices.IndexFunc(changes, func(c change[Row, Value]) bool { return c.row == row }); i >= 0 {
		return changes[i].before
	}
	return current
}

func (c *commit) getTaskBefore(t *task) model.Task    { return getValueBefore(c.tasks, t, t.Task) }
func (c *commit) getBatchBefore(b *batch) model.Batch { return getValueBefore(c.batches, b, b.Batch) }

func (c *commit) hasAction(t *task, actions ...model.TaskAction) bool {
	return slices.ContainsFunc(c.actions[t.ID], func(a model.TaskAction) bool { return slices.Contains(actions, a) })
}

// recordCommit applies the changes of a committed cycle to the history and returns the differences.
func (sim *simulation) recordCommit(committed *cycle) *commit {
	h, c := &sim.history, &commit{cycle: committed}
	h.groupState = c.Changes.GroupState
	for name, f := range c.Changes.Functions {
		before := h.getPolicy(name)
		h.functions[name] = *f
		after := h.getPolicy(name)
		if before.Executor != after.Executor {
			sim.checker.recordExecutorChange(name)
		}
		// A rate limit applies only to starts after it was set, so a changed rate resets the log.
		maps.DeleteFunc(h.startLogs, func(flow model.FlowKey, _ *startLog) bool {
			if flow.Key == "" {
				return flow.Function == name && before.Limits.Rate != after.Limits.Rate
			}
			return flow.Function == name && before.KeyRules.Rate != after.KeyRules.Rate
		})
	}
	for _, counts := range c.Changes.TaskCounts.Deleted {
		delete(h.taskCounts, counts.Function)
	}
	for _, counts := range slices.Concat(c.Changes.TaskCounts.Updated, c.Changes.TaskCounts.Created) {
		h.taskCounts[counts.Function] = *counts
	}
	sim.checker.recordTriggers(c)
	sim.recordJobs(c)
	sim.recordBatches(c)
	sim.recordTasks(c)
	sim.recordClaims(c)
	sim.recordOperatorCommands(c)
	sim.recordChildStarts(c)
	return c
}

func (sim *simulation) recordJobs(c *commit) {
	h, edits := &sim.history, &c.Changes.Jobs
	for len(h.jobs) < int(h.groupState.LastJob) {
		// reset below unless this commit also deletes the job
		h.jobs = append(h.jobs, &job{spec: new(model.JobSpec), deleted: true})
	}
	for _, written := range slices.Concat(edits.Created, edits.Updated) {
		j := h.getJob(written.ID)
		recordChange(&c.jobs, j, *j)
		j.Job, j.spec, j.deleted = *written, written.EffectiveSpec(), false
	}
	for _, written := range c.Changes.Cursors {
		j := h.getJob(written.ID)
		recordChange(&c.jobs, j, *j)
		j.JobCursor = written.JobCursor
	}
	for _, removed := range edits.Deleted {
		h.getJob(removed.ID).deleted = true
	}
}

func (sim *simulation) recordBatches(c *commit) {
	h, edits := &sim.history, &c.Changes.Batches
	for _, written := range edits.Created {
		if h.batches = append(h.batches, new(batch)); int(written.ID) != len(h.batches) {
			sim.failf("ids: batch %d was created after batch %d, expected consecutive ids", written.ID, len(h.batches)-1)
		}
	}
	for _, written := range slices.Concat(edits.Created, edits.Updated) {
		b := h.getBatch(written.ID)
		recordChange(&c.batches, b, b.Batch)
		b.Batch = *written
	}
	for _, removed := range edits.Deleted {
		b := h.getBatch(removed.ID)
		recordChange(&c.batches, b, b.Batch)
		b.deleted = true
	}
	for _, written := range slices.Concat(c.Changes.Steps.Created, c.Changes.Steps.Updated) {
		run := h.getBatch(written.Run)
		recordChange(&c.runs, run, slices.Clone(run.steps))
		if written.Number == len(run.steps) {
			run.steps = append(run.steps, written)
		}
		run.steps[written.Number] = written
	}
	h.recordRunChanges(c)
}

func (sim *simulation) recordTasks(c *commit) {
	h, edits := &sim.history, &c.Changes.Tasks
	for _, written := range edits.Created {
		t := new(task)
		if h.tasks = append(h.tasks, t); int(written.ID) != len(h.tasks) {
			sim.failf("ids: task %d was created after task %d, expected consecutive ids", written.ID, len(h.tasks)-1)
		}
		if written.Batch != 0 {
			b := h.getBatch(written.Batch)
			b.tasks = append(b.tasks, t)
		}
	}
	sim.coverage["task rekeyed"] += len(c.Changes.Rekeyed)
	for _, written := range c.Changes.KeyReleased {
		t := h.getTask(written.ID)
		recordChange(&c.tasks, t, t.Task)
		t.HoldsKey = false
	}
	for _, written := range slices.Concat(edits.Created, edits.Updated) {
		t := h.getTask(written.ID)
		recordChange(&c.tasks, t, t.Task)
		if t.deleted {
			sim.failf("terminal: task %d was written after its deletion", t.ID)
		}
		// A rekey scan shifts DueAt by 1 or 2 microseconds, which does not count as a new due time.
		dueAtShift := written.DueAt - t.DueAt
		if dueAtShift < 0 || dueAtShift > 2 || dueAtShift > 0 && t.State != written.State {
			t.clockStepCount = c.clockStepCount
		}
		t.Task = *written
	}
	for _, removed := range edits.Deleted {
		t := h.getTask(removed.ID)
		recordChange(&c.tasks, t, t.Task)
		t.deleted = true
	}
}

func (sim *simulation) recordClaims(c *commit) {
	h, edits := &sim.history, &c.Changes.Claims
	h.grants = slices.DeleteFunc(h.grants, func(g *grant) bool {
		isOwningClaim := func(claim *model.Claim) bool { return claim.ID == g.claim }
		isSameTask := func(other model.Grant) bool { return other.Task == g.task.ID }
		i := slices.IndexFunc(edits.Updated, isOwningClaim)
		removed := slices.ContainsFunc(edits.Deleted, isOwningClaim) ||
			i >= 0 && !slices.ContainsFunc(edits.Updated[i].Grants, isSameTask)
		if removed {
			c.released, g.task.grant = append(c.released, g), nil
		}
		return removed
	})
	for _, claim := range edits.Created {
		for _, stored := range claim.Grants {
			g := &grant{
				task: h.getTask(stored.Task), attempt: stored.Attempt, claim: claim.ID, worker: claim.Worker,
				lease: model.Duration(claim.Lease), timeout: model.Duration(claim.Timeout),
			}
			if other := g.task.grant; other != nil {
				sim.failf("one attempt: task %d is in both claim %d and claim %d", stored.Task, other.claim, claim.ID)
			}
			h.grants, c.granted, g.task.grant = append(h.grants, g), append(c.granted, g), g
		}
	}
}

func (sim *simulation) recordOperatorCommands(c *commit) {
	c.actions, c.reopened = map[model.TaskID][]model.TaskAction{}, map[model.BatchID]bool{}
	for _, command := range c.commands {
		switch command := command.(type) {
		case *engine.ApplyTaskAction:
			for i, target := range command.Tasks {
				if command.Errs[i] != nil {
					continue
				}
				t := sim.history.getTask(target.ID)
				sim.coverage["operator: "+string(command.Action)]++
				c.actions[t.ID], t.hasOperatorAction = append(c.actions[t.ID], command.Action), true
				c.reopened[t.Batch] = c.reopened[t.Batch] || c.hasAction(t, model.ActionRetry, model.ActionMarkDone)
			}
		case *engine.RetryBatch:
			if command.Err == nil {
				sim.coverage["operator: retry batch"]++
				c.reopened[command.ID] = true
			}
		case *engine.ResumeRun:
			if command.Err == nil {
				sim.coverage["operator: resume run"]++
				c.reopened[command.ID] = true
				for _, s := range command.Steps {
					c.reopened[s.Batch] = true
					c.actions[s.Task] = append(c.actions[s.Task], model.ActionRetry)
				}
			}
		}
	}
}
