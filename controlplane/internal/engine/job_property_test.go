package engine_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
)

func drawJobSpec(t *rapid.T, blocking model.Blocking) model.JobSpec {
	spec := model.JobSpec{
		Trigger: newIntervalTrigger(time.Second), Blocking: blocking, MaxBatches: new(3),
		Misfire:     rapid.SampledFrom([]model.Misfire{"", model.MisfireSkip, model.MisfireCatchUp}).Draw(t, "misfire"),
		Parallelism: new(rapid.IntRange(0, 2).Draw(t, "parallelism")),
		MaxAttempts: new(2), Backoff: new(retry.Fixed(time.Second)), Lease: newDuration(model.MinLease),
	}
	if spec.Misfire == model.MisfireCatchUp {
		spec.CatchUp = new(2)
	}
	switch route := rapid.SampledFrom([]string{"queue", "round-robin", "first"}); rapid.IntRange(0, 2).Draw(t, "mode") {
	case 0:
		spec.Mode = model.ModeBroadcast
	case 1:
		spec.Shards, spec.Route = &model.Shards{Count: 4}, new(route.Draw(t, "route"))
	default:
		spec.Route = new(route.Draw(t, "route"))
	}
	return spec
}

func (p *propertyHarness) drawJobCommand(t *rapid.T, blocking model.Blocking) engine.Command {
	drawBatch := func() *model.Batch {
		batches := p.listBatches()
		if len(batches) == 0 {
			t.Skip("no batch exists")
		}
		return batches[rapid.IntRange(0, len(batches)-1).Draw(t, "batch")]
	}
	switch rapid.IntRange(0, 6).Draw(t, "kind") {
	case 0:
		return newDefineJobCommand(drawJobSpec(t, blocking))
	case 1:
		return &engine.PauseJob{JobTarget: defaultJob, Paused: rapid.Bool().Draw(t, "paused")}
	case 2:
		return &engine.CancelBatch{ID: drawBatch().ID}
	case 3:
		b := drawBatch()
		command := &engine.RetryBatch{ID: b.ID}
		for id := b.FirstTask; id < b.FirstTask+model.TaskID(b.Tasks); id++ {
			p.retried[id] = true
		}
		return command
	case 4:
		return p.drawActionCommand(t)
	case 5:
		return &engine.ExplainTask{ID: p.drawTaskID(t)}
	}
	return &engine.TriggerJob{JobTarget: defaultJob}
}

// checkBatches checks that the batches cover each scheduled firing exactly once, and that their counters match their
// tasks. It returns the time of the first firing that no batch covers.
func (p *propertyHarness) checkBatches(blocking model.Blocking) (nextFiringAt model.Time) {
	countsByBatch, liveBatches := map[model.BatchID]model.Batch{}, map[model.BatchID]bool{}
	for _, task := range p.listTasks() {
		b := countsByBatch[task.Batch]
		switch b.Tasks++; task.State {
		case model.Succeeded:
			b.Succeeded++
		case model.Dead:
			b.Dead++
		case model.Cancelled:
			b.Cancelled++
		default:
			liveBatches[task.Batch] = true
		}
		countsByBatch[task.Batch] = b
		if task.TargetWorker != "" && task.LastAttempt.Number > 0 && task.LastAttempt.Worker != task.TargetWorker {
			p.t.Fatalf("a task with target worker %s ran on worker %s", task.TargetWorker, task.LastAttempt.Worker)
		}
	}
	if len(liveBatches) > 1 && blocking != model.BlockingParallel {
		p.t.Fatalf("batches %v have live tasks, expected at most one such batch", liveBatches)
	}
	nextFiringAt = startTime.Add(time.Second)
	for _, b := range p.listBatches() {
		counts := countsByBatch[b.ID]
		if counts.Tasks != b.Tasks || counts.Succeeded != b.Succeeded ||
			counts.Dead != b.Dead || counts.Cancelled != b.Cancelled ||
			b.State.IsTerminal() && liveBatches[b.ID] || b.State == model.BatchSucceeded && b.Succeeded != b.Tasks {
			p.t.Fatalf("batch %+v is inconsistent with its tasks, whose counts are %+v", b, counts)
		}
		if b.Trigger == model.TriggerManual {
			continue
		}
		if b.ScheduledAt != nextFiringAt || b.CreatedAt < b.ScheduledAt {
			p.t.Fatalf("expected a batch scheduled at %s and not created earlier, got %+v",
				nextFiringAt.FormatRFC3339(), b)
		}
		nextFiringAt = nextFiringAt.Add(time.Duration(max(1, b.Skipped)) * time.Second)
	}
	return nextFiringAt
}

func TestJobInvariantsUnderRandomFaults(t *testing.T) {
	checkProperty(t, []int{1, 1 << 20}, func(rt *rapid.T, p *propertyHarness) {
		h := p.harness
		blocking := rapid.SampledFrom([]model.Blocking{
			model.BlockingDiscard, model.BlockingOverwrite, model.BlockingParallel, model.BlockingSerial,
		}).Draw(rt, "blocking")
		h.joinWorker(1, declareFunction("f"))
		h.joinWorker(3, declareFunction("f"))
		h.defineJob(drawJobSpec(rt, blocking))
		actions := p.newBaseActions()
		actions["commands"] = func(t *rapid.T) {
			command := rapid.Custom(func(t *rapid.T) engine.Command { return p.drawJobCommand(t, blocking) })
			h.runCycles(rapid.SliceOfN(command, 1, 3).Draw(t, "commands")...)
		}
		actions["outage"] = func(t *rapid.T) {
			h.restartAfter(time.Duration(rapid.IntRange(0, 9000).Draw(t, "ms")) * time.Millisecond)
		}
		actions[""] = func(*rapid.T) {
			p.checkTaskInvariants()
			p.checkBatches(blocking)
		}
		rt.Repeat(actions)

		h.runCycles(&engine.PauseJob{JobTarget: defaultJob}, &engine.PauseJob{JobTarget: defaultJob, Paused: true})
		h.runCycles(&engine.PauseJob{JobTarget: defaultJob})
		if nextFiringAt := p.checkBatches(blocking); nextFiringAt <= h.now-10 {
			rt.Fatalf("the firing at %s has no batch or skip record", nextFiringAt.FormatRFC3339())
		}
		h.runCycles(&engine.PauseJob{JobTarget: defaultJob, Paused: true})
		p.runUntilTasksEnd(60)
		for _, b := range h.listBatches() {
			if !b.State.IsTerminal() {
				rt.Fatalf("batch %+v is not in a terminal state", b)
			}
		}
	})
}
