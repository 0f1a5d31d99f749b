package engine_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
)

// drawSteps draws an acyclic graph of steps. The input of each function or job step is "RUN_ID/STEP_NAME".
func drawSteps(t *rapid.T) []model.Step {
	steps := make([]model.Step, rapid.IntRange(1, 8).Draw(t, "steps"))
	formatName := func(n int) string { return "s" + strconv.Itoa(n) }
	for n := range steps {
		s := model.Step{Name: formatName(n)}
		for earlier := range n {
			if rapid.IntRange(0, 2).Draw(t, "edge") == 0 {
				s.After = append(s.After, formatName(earlier))
			}
		}
		readExpression := "true"
		if len(s.After) > 0 {
			readExpression = fmt.Sprintf("size(steps.%s.results) >= 0", s.After[0])
		}
		switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
		case kind == 0 && n < len(steps)-1:
			later := rapid.Map(rapid.IntRange(n+1, len(steps)-1), formatName)
			s.Decide = []model.Branch{
				{When: "context && " + readExpression, Then: later.Draw(t, "then")}, {Then: later.Draw(t, "else")},
			}
			steps[n] = s
			continue
		case kind == 1:
			s.Job = "j"
		default:
			s.Function = "f"
		}
		s.Input = model.Expression(fmt.Sprintf(`%s ? run.id + "/%s" : ""`, readExpression, s.Name))
		s.OnFailure = rapid.SampledFrom([]model.OnFailure{model.StopRun, model.ContinueRun}).Draw(t, "on failure")
		steps[n] = s
	}
	return rapid.Permutation(steps).Draw(t, "order")
}

// checkRun checks that the step states of run id are consistent and that no step's tasks were created twice. It returns
// the run.
func (p *propertyHarness) checkRun(id model.BatchID) *model.Batch {
	run, steps := p.getRun(id)
	byName, taskCounts := map[string]model.RunStep{}, map[string]int{}
	for _, s := range steps {
		byName[s.Name] = s
	}
	for _, task := range p.listTasks() {
		taskCounts[string(task.Payload)]++
	}
	for _, s := range steps {
		taskCount, maxTasks := taskCounts[fmt.Sprintf(`"%d/%s"`, id, s.Name)], 1
		if s.Job != "" {
			maxTasks = 2
		}
		switch {
		case taskCount > maxTasks, s.State == model.StepSkipped && taskCount > 0,
			s.State == model.StepSucceeded && s.Decide == nil && taskCount < maxTasks:
			p.t.Fatalf("step %s is %s with %d tasks; expected at most %d, exactly that if succeeded, and "+
				"none if skipped", s.Name, s.State, taskCount, maxTasks)
		case run.State.IsTerminal() && s.State == model.StepRunning,
			run.State == model.BatchSucceeded && (s.Fatal || !s.State.IsTerminal() || s.State == model.StepCancelled):
			p.t.Fatalf("run state %s is inconsistent with step %s, which is %s", run.State, s.Name, s.State)
		}
		for _, name := range s.After {
			if s.State != model.StepPending && !byName[name].State.IsTerminal() {
				p.t.Fatalf("step %s is %s while its dependency %s is %s", s.Name, s.State, name, byName[name].State)
			}
		}
	}
	return run
}

func TestWorkflowInvariantsUnderRandomFaults(t *testing.T) {
	checkProperty(t, []int{1 << 20}, func(rt *rapid.T, p *propertyHarness) {
		h := p.harness
		settings := model.Settings{
			MaxAttempts: new(2), Backoff: new(retry.Fixed(time.Second)), Lease: newDuration(model.MinLease),
		}
		h.joinWorker(2, declareWithSettings("f", settings))
		h.joinWorker(3, declareWithSettings("f", settings))
		blocking := rapid.SampledFrom([]model.Blocking{
			model.BlockingParallel, model.BlockingSerial, model.BlockingOverwrite,
		})
		h.defineJob(model.JobSpec{Shards: &model.Shards{Count: 2}, Blocking: blocking.Draw(rt, "job's blocking")})
		h.defineWorkflow(model.WorkflowSpec{
			Steps: drawSteps(rt), Blocking: blocking.Draw(rt, "blocking"),
			Timeout: rapid.SampledFrom([]*model.Duration{nil, newDuration(8 * time.Second)}).Draw(rt, "timeout"),
		})
		runs := []model.BatchID{h.startRun("true")}
		resume := func(id model.BatchID) error {
			for _, task := range h.listTasks() {
				p.retried[task.ID] = true
			}
			return h.resumeRun(id)
		}
		actions := p.newBaseActions()
		actions["trigger"] = func(t *rapid.T) {
			if len(runs) < 4 {
				runs = append(runs, h.startRun(strconv.FormatBool(rapid.Bool().Draw(t, "context"))))
			}
		}
		actions["end"] = func(t *rapid.T) {
			// The node may crash between the commit that ends a batch and the commit that ends its step.
			h.singleCycle = rapid.Bool().Draw(t, "crash")
			outcome := rapid.SampledFrom([]model.Outcome{
				model.OutcomeSucceeded, model.OutcomeSucceeded, model.OutcomePermanent,
			})
			rapid.SampledFrom(h.workers).Draw(t, "worker").completeAllAttempts(outcome.Draw(t, "outcome"))
			if h.singleCycle {
				h.singleCycle = false
				h.restartEngine()
			}
		}
		actions["cancel"] = func(t *rapid.T) {
			h.runCycles(&engine.CancelBatch{ID: rapid.SampledFrom(runs).Draw(t, "run"), IsRun: true})
		}
		actions["resume"] = func(t *rapid.T) { _ = resume(rapid.SampledFrom(runs).Draw(t, "run")) }
		actions["operator"] = func(t *rapid.T) {
			action := rapid.SampledFrom([]model.TaskAction{
				model.ActionCancel, model.ActionRetry, model.ActionMarkDone,
			}).Draw(t, "action")
			id := p.drawTaskID(t)
			p.retried[id] = true
			_ = h.applyAction(action, id)
		}
		actions[""] = func(*rapid.T) {
			p.checkTaskInvariants()
			for _, id := range runs {
				p.checkRun(id)
			}
			for _, b := range h.listBatches() {
				for id := b.FirstTask; id <= b.LastTask && b.RetriedAt != 0; id++ {
					p.retried[id] = true // the retry may be queued behind another batch
				}
			}
		}
		rt.Repeat(actions)

		p.runUntilTasksEnd(25)
		if slices.ContainsFunc(runs, func(id model.BatchID) bool { return !p.checkRun(id).State.IsTerminal() }) {
			rt.Fatalf("a run is not in a terminal state")
		}
		for _, id := range runs {
			if p.checkRun(id).State != model.BatchSucceeded {
				h.requireNoError(resume(id))
				p.runUntilTasksEnd(4)
			}
			if run := p.checkRun(id); run.State != model.BatchSucceeded {
				rt.Fatalf("run is %+v, expected it to succeed after a resume without faults", run)
			}
		}
	})
}
