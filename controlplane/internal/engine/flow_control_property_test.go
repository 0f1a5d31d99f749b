package engine_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/retry"
)

// flowControlChecker checks after each commit that the granted claims satisfy the flow control of function f.
type flowControlChecker struct {
	*propertyHarness
	flow model.FlowControl
	// startTimes lists the grant times of each key. The entry "" lists those of all tasks.
	startTimes map[string][]model.Time
	// reordered is the set of tasks that an operator action may have moved to the end of their key's order.
	reordered map[model.TaskID]bool
}

func (c *flowControlChecker) checkDecision(decision *engine.Decision) {
	granted := map[model.TaskID]bool{}
	for _, claim := range decision.Changes.Claims.Created {
		for _, grant := range claim.Grants {
			granted[grant.Task] = true
		}
	}
	if len(granted) == 0 {
		return
	}
	tasks, rules, running := c.listTasks(), c.flow.KeyRules(), map[string]int{}
	for _, task := range tasks {
		for _, key := range slices.Compact([]string{"", task.FlowKey}) {
			if task.State == model.Running {
				running[key]++
			}
			if granted[task.ID] {
				c.startTimes[key] = append(c.startTimes[key], c.now)
			}
		}
		if granted[task.ID] && c.isBeforeStartTime(task, c.now) {
			c.t.Fatalf("task %d was granted before its start time", task.ID)
		}
		if granted[task.ID] && rules.Ordered {
			c.checkKeyOrder(task, tasks)
		}
	}
	for key, starts := range c.startTimes {
		limits := rules.FlowLimits
		if key == "" {
			limits = model.FlowLimits{
				Concurrency: model.OrZero(c.flow.Concurrency), Rate: model.OrZero(c.flow.RateLimit),
			}
		}
		if limits.Concurrency > 0 && running[key] > limits.Concurrency {
			c.t.Fatalf("%d tasks of key %q are running, expected at most %d", running[key], key, limits.Concurrency)
		}
		n := len(starts) - 1 - limits.Rate.Count
		if limits.Rate.Count > 0 && n >= 0 && starts[len(starts)-1].Sub(starts[n]) < limits.Rate.Period {
			c.t.Fatalf("start times of key %q are %v, which exceeds the rate limit %s", key, starts, limits.Rate)
		}
	}
}

func (c *flowControlChecker) checkKeyOrder(started ledger.TaskView, tasks []ledger.TaskView) {
	for _, task := range tasks {
		if task.FlowKey == started.FlowKey && task.ID < started.ID && task.State.IsQueued() && !c.reordered[task.ID] {
			c.t.Fatalf("task %d started while the earlier task %d of its key is %s", started.ID, task.ID, task.State)
		}
	}
}

func (c *flowControlChecker) drawFlowCommand(t *rapid.T) engine.Command {
	if rapid.IntRange(0, 2).Draw(t, "kind") == 0 {
		command := c.drawActionCommand(t).(*engine.ApplyTaskAction)
		if id := command.Tasks[0].ID; command.Action != model.ActionCancel {
			c.reordered[id] = true
		}
		return command
	}
	return &engine.Submit{Submissions: rapid.SliceOfN(rapid.Custom(func(t *rapid.T) model.Submission {
		return model.Submission{Function: "f", SubmitOptions: model.SubmitOptions{
			Key:      rapid.SampledFrom([]string{"x", "x", "y", "z", ""}).Draw(t, "key"),
			Priority: rapid.SampledFrom([]int{0, 0, 1, -1}).Draw(t, "priority"),
		}}
	}), 1, 6).Draw(t, "submissions")}
}

func drawFlowControl(t *rapid.T) model.FlowControl {
	limitGenerator := rapid.SampledFrom([]*int{nil, nil, new(1), new(2)})
	rateGenerator := rapid.SampledFrom([]*model.Rate{nil, nil, newRate(3, time.Second), newRate(2, 3*time.Second)})
	return model.FlowControl{
		Concurrency: limitGenerator.Draw(t, "concurrency"), RateLimit: rateGenerator.Draw(t, "rate"),
		KeyConcurrency: limitGenerator.Draw(t, "key concurrency"), KeyRateLimit: rateGenerator.Draw(t, "key rate"),
		Ordered:  new(rapid.Bool().Draw(t, "ordered")),
		Debounce: rapid.SampledFrom([]*model.Duration{nil, nil, nil, newDuration(time.Second)}).Draw(t, "debounce"),
	}
}

func TestFlowControlInvariantsUnderRandomFaults(t *testing.T) {
	checkProperty(t, []int{1, 1500, 1 << 20}, func(rt *rapid.T, p *propertyHarness) {
		h := p.harness
		c := &flowControlChecker{p, drawFlowControl(rt), map[string][]model.Time{}, map[model.TaskID]bool{}}
		settings := model.Settings{
			MaxAttempts: new(3), Backoff: new(retry.Fixed(time.Second)), Lease: newDuration(model.MinLease),
			FlowControl: c.flow,
			Route:       new(rapid.SampledFrom([]string{"queue", "queue", "round-robin"}).Draw(rt, "route")),
		}
		h.joinWorker(2, declareWithSettings("f", settings))
		h.joinWorker(3, declareWithSettings("f", settings))
		h.onCommit = c.checkDecision
		actions := c.newBaseActions()
		actions["commands"] = func(t *rapid.T) {
			h.runCycles(rapid.SliceOfN(rapid.Custom(c.drawFlowCommand), 1, 4).Draw(t, "commands")...)
		}
		actions["pause"] = func(t *rapid.T) {
			h.patchFunction(model.Declaration{Name: "f", Paused: new(rapid.Bool().Draw(t, "paused"))})
		}
		rt.Repeat(actions)
		for _, task := range h.listTasks() {
			if task.State == model.Suspended {
				h.requireNoError(h.applyAction(model.ActionResume, task.ID))
			}
		}
		// Queued tasks must still run after any change of the flow control settings.
		if rapid.Bool().Draw(rt, "change") {
			h.onCommit = nil
			flow := drawFlowControl(rt)
			if flow.KeyRules().Ordered || c.flow.Debounce != nil {
				flow.KeyConcurrency = nil
			}
			h.patchFunction(declareWithSettings("f", model.Settings{FlowControl: flow}))
		}
		h.patchFunction(model.Declaration{Name: "f", Paused: new(false)})
		c.runUntilTasksEnd(30 + 3*len(h.listTasks()))
	})
}
