package simulation

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rondo/rondo/controlplane/internal/engine"
)

// traceCommit writes c to the trace log. Times are relative to clockOrigin.
func (sim *simulation) traceCommit(c *commit) {
	if sim.traceLog == nil {
		return
	}
	sim.tracef("commit of the cycle started at %s", c.now.Sub(clockOrigin))
	for _, command := range c.commands {
		sim.tracef("  > %s", describeCommand(command))
	}
	for _, change := range c.tasks {
		t := change.row
		sim.tracef("  task %d %s/%s batch %d: %s -> %s, due %s, attempt %d %s, deleted %t", t.ID, t.Function, t.FlowKey,
			t.Batch, change.before.State, t.State, t.NextStartTime().Sub(clockOrigin), t.LastAttempt.Number,
			t.LastAttempt.Outcome, t.deleted)
	}
	for _, e := range c.Changes.Journals.Entries {
		sim.tracef("  task %d, %s %d: %q of attempt %d, child %d %s, wake at %s, final %t", e.Task, entryEvents[e.Kind],
			e.Number, e.Name, e.Attempt, e.Child, e.State, max(e.WakeAt, clockOrigin).Sub(clockOrigin), e.IsFinal)
	}
	for _, change := range c.batches {
		b := change.row
		sim.tracef("  %s of %s (%s, %s at %s): %s -> %s %+v, stopping %t, retrying %t, skipped %d, deleted %t %q",
			b.Title(), b.Job.Name, b.Mode, b.Trigger, b.ScheduledAt.Sub(clockOrigin), change.before.State, b.State, b.Counts(),
			b.Stopping, b.RetriedAt != 0, b.Skipped, b.deleted, b.Reason)
	}
	for _, s := range c.Changes.Steps.Updated {
		sim.tracef("  step %s of run %d: %s, task %d, batch %d %q", s.Name, s.Run, s.State, s.Task, s.Batch, s.Error)
	}
	for _, change := range c.jobs {
		sim.tracef("  job %d %s: next at %s", change.row.ID, change.row.Ref.Name, change.row.NextAt.Sub(clockOrigin))
	}
	for _, g := range c.released {
		sim.tracef("  claim %d releases task %d", g.claim, g.task.ID)
	}
	for _, g := range c.granted {
		sim.tracef("  claim %d grants task %d, attempt %d, to %s", g.claim, g.task.ID, g.attempt, g.worker)
	}
}

func describeCommand(command engine.Command) string {
	switch c := command.(type) {
	case *engine.ApplyTaskAction:
		var outcomes []string
		for i, t := range c.Tasks {
			outcomes = append(outcomes, fmt.Sprintf("task %d: %v", t.ID, c.Errs[i]))
		}
		return string(c.Action) + " " + strings.Join(outcomes, "; ")
	case *engine.ApplyManifest:
		return fmt.Sprintf("apply %s: %v", encodeJSON(c.Manifest), c.Err)
	case *engine.Submit:
		return fmt.Sprintf("submit %+v: %v %v", c.Frame, c.Receipts, c.Err)
	case *engine.JoinWorker:
		return fmt.Sprintf("%s joins with %d slots", c.Worker, c.Slots)
	}
	return fmt.Sprintf("%T %.300s", command, encodeJSON(command))
}

func encodeJSON[T any](value T) []byte {
	text, _ := json.Marshal(value) // a value that cannot be encoded is omitted from the trace
	return text
}
