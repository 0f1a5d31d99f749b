package engine_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
)

// checkCallbacks checks that each succeeded or dead task of function a has one callback, and that other tasks have
// none. A reopened task may have more, and callbacks may be missing if an operator has deleted tasks.
func (p *propertyHarness) checkCallbacks() {
	callbackCounts, tasks := map[string]int{}, p.listTasks()
	for _, task := range tasks {
		if task.Kind == model.CallbackTask {
			var completion model.Completion
			p.requireNoError(json.Unmarshal(task.Payload, &completion))
			callbackCounts[completion.TaskID]++
		}
	}
	hasDeletedTasks := slices.Contains(slices.Collect(maps.Values(p.deleted)), true)
	for _, task := range tasks {
		expected := 0
		if task.Function == "a" && (task.State == model.Succeeded || task.State == model.Dead) {
			expected = 1
		}
		actual := callbackCounts[task.ID.String()]
		if actual > expected && !p.reopened[task.ID] || actual < expected && !hasDeletedTasks {
			p.t.Fatalf("task %+v has %d callbacks, expected %d", *task.Task, actual, expected)
		}
	}
}

// drawTaskCommand draws a submit or an operator action.
func (p *propertyHarness) drawTaskCommand(t *rapid.T) engine.Command {
	if rapid.IntRange(0, 2).Draw(t, "kind") > 0 {
		return p.drawActionCommand(t)
	}
	durationGenerator := rapid.SampledFrom([]time.Duration{0, 0, time.Second, 70 * time.Second})
	s := model.Submission{Function: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "function"),
		Delay: durationGenerator.Draw(t, "delay"), ExpiresIn: durationGenerator.Draw(t, "expiry"),
		DedupFor:     durationGenerator.Draw(t, "dedupFor"),
		IdempotentID: rapid.SampledFrom([]string{"", "", "x", "y"}).Draw(t, "key")}
	if s.Report = s.Function == "a" && rapid.Bool().Draw(t, "report"); s.Report && rapid.Bool().Draw(t, "failed") {
		s.Failure = "error"
	}
	if s.Delay == 0 && rapid.Bool().Draw(t, "useRunAt") {
		s.RunAt = startTime.Add(time.Minute) // equals the due time that the cron backoff computes
	}
	return &engine.Submit{Submissions: slices.Repeat([]model.Submission{s}, rapid.IntRange(1, 6).Draw(t, "count"))}
}

func TestTaskInvariantsUnderRandomFaults(t *testing.T) {
	checkProperty(t, []int{1, 1500, 1 << 20}, func(rt *rapid.T, p *propertyHarness) {
		h := p.harness
		backoff := rapid.SampledFrom([]retry.Backoff{
			retry.Fixed(time.Second), retry.Cron("* * * * *", ""),
		}).Draw(rt, "backoff")
		settings := model.Settings{
			MaxAttempts: new(3), Backoff: &backoff, Lease: newDuration(model.MinLease), Callback: new("b"),
		}
		h.joinWorker(2, declareWithSettings("a", settings))
		h.joinWorker(3, declareWithSettings("a", settings), declareWithSettings("b", settings))
		h.applyManifest(model.Manifest{
			Functions: []model.Declaration{declareWithSettings("b", model.Settings{Callback: new("")})},
		})
		actions := p.newBaseActions()
		actions["commands"] = func(t *rapid.T) {
			h.runCycles(rapid.SliceOfN(rapid.Custom(p.drawTaskCommand), 1, 4).Draw(t, "commands")...)
		}
		rt.Repeat(actions)
		for _, task := range h.listTasks() {
			if task.State == model.Suspended {
				h.requireNoError(h.applyAction(model.ActionResume, task.ID))
			}
		}
		p.runUntilTasksEnd(150)
		p.checkCallbacks()
	})
}
