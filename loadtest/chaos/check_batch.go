package chaos

import (
	"cmp"
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// checkFirings verifies that every scheduled time of each schedule has exactly one batch or skip record.
func (c *checker) checkFirings() {
	for _, s := range schedules {
		batches := slices.DeleteFunc(slices.Clone(c.batches), func(b *batch) bool {
			return ledger.DecodeJobRef(b.job) != s.ref
		})
		slices.SortFunc(batches, func(a, b *batch) int { return cmp.Compare(a.scheduledAt, b.scheduledAt) })
		next := c.history.firingFrom.Add(s.interval)
		if len(batches) > 0 {
			next = min(next, batches[0].scheduledAt)
		}
		for _, b := range batches {
			if b.scheduledAt != next {
				c.addViolation(RuleOneBatchPerFiring, "batch %d of %s is scheduled at %s, expected %s",
					b.id, b.job, b.scheduledAt.FormatRFC3339(), next.FormatRFC3339())
			}
			next = b.scheduledAt.Add(time.Duration(max(1, b.skipped)) * s.interval)
			if b.createdAt < b.scheduledAt {
				c.addViolation(RuleNoEarlyStart, "batch %d was created %s early", b.id, b.scheduledAt.Sub(b.createdAt))
			}
			if s.batchSize > 0 && b.state != model.BatchSkipped && b.size != s.batchSize {
				c.addViolation(RuleOneBatchPerFiring, "batch %d of %s has the wrong size: %d tasks", b.id, b.job, b.size)
			}
		}
		if next <= c.history.firingUntil {
			c.addViolation(RuleOneBatchPerFiring, "%s has no batch at or after %s", s.ref.Name, next.FormatRFC3339())
		}
	}
}

// checkBatches verifies that each batch has exactly one task per shard or target worker, and that its state matches the
// states of its tasks.
func (c *checker) checkBatches() {
	orphanCount := 0
	for _, t := range c.tasks {
		if isJobFunction(t.function) {
			orphanCount++
		}
	}
	for _, b := range c.batches {
		if b.state == model.BatchSkipped && (b.reason == "" || len(b.tasks) > 0) {
			c.addViolation(RuleOneBatchPerFiring, "skipped batch %d has reason %q and %d tasks, expected a reason and no tasks",
				b.id, b.reason, len(b.tasks))
		}
		if b.state == model.BatchSkipped || ledger.DecodeJobRef(b.job).Workflow {
			continue
		}
		type partition struct {
			shard  int
			target string
		}
		partitions, succeeded, expectedState := map[partition]bool{}, 0, model.BatchSucceeded
		if b.size == 0 && b.reason != "" {
			expectedState = model.BatchFailed // a broadcast without workers
		}
		for _, t := range b.tasks {
			c.checkNotBefore(t, b.scheduledAt)
			if t.target != "" {
				partitions[partition{target: t.target}] = true
			} else {
				partitions[partition{shard: t.shard}] = true
			}
			if t.state == model.Succeeded {
				succeeded++
			} else {
				expectedState = model.BatchFailed
			}
		}
		isComplete := len(b.tasks) == b.size && len(partitions) == b.size && (b.size > 0 || b.reason != "")
		if !isComplete || b.succeeded != succeeded || b.state != expectedState {
			c.addViolation(RuleOneBatchPerFiring, "batch %d of %s is %s with %d of %d succeeded, but has %d tasks in %d "+
				"partitions, of which %d succeeded",
				b.id, b.job, b.state, b.succeeded, b.size, len(b.tasks), len(partitions), succeeded)
		}
		c.counts.Batches++
		orphanCount -= len(b.tasks)
	}
	if orphanCount != 0 {
		c.addViolation(RuleOneBatchPerFiring, "%d job tasks belong to no batch", orphanCount)
	}
}

// checkRuns verifies that each workflow run executed its steps in order, and that every step task and step batch
// belongs to exactly one run.
func (c *checker) checkRuns() {
	unmatched := map[step][]*task{}
	for _, t := range c.tasks {
		if t.function == stepFunction.Name() {
			unmatched[step{task: t.id}] = []*task{t}
		}
	}
	for _, b := range c.batches {
		if b.run != 0 {
			unmatched[step{batch: b.id}] = b.tasks
		}
	}
	for _, run := range c.batches {
		if !ledger.DecodeJobRef(run.job).Workflow || run.state == model.BatchSkipped {
			continue
		}
		c.counts.Runs++
		if run.state != model.BatchSucceeded || len(c.steps[run.id]) != len(workflowSteps) {
			c.addViolation(RuleStepOrder, "run %d is %s with %d steps, expected succeeded with all steps",
				run.id, run.state, len(c.steps[run.id]))
		}
		due := run.scheduledAt
		for n, s := range c.steps[run.id] {
			if len(unmatched[s]) == 0 {
				c.addViolation(RuleStepOrder, "step %d of run %d has no tasks, or shares them with another step", n, run.id)
			}
			endedAt := due
			for _, t := range unmatched[s] {
				c.checkNotBefore(t, due)
				endedAt = max(endedAt, model.OrZero(t.result).EndedAt)
			}
			due = endedAt
			delete(unmatched, s)
		}
	}
	for s := range unmatched {
		c.addViolation(RuleStepOrder, "%+v belongs to no run", s)
	}
}
