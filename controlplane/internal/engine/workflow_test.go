package engine_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

func TestFailedStepStopsRunAndResumeSkipsSucceededTasks(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(10, declareWithSettings("f", singleAttempt))
	h.defineJob(model.JobSpec{Shards: &model.Shards{Count: 3}})
	h.defineWorkflow(model.WorkflowSpec{Steps: []model.Step{
		{Name: "settle", Job: "j"}, newFunctionStep("sibling"),
		{Name: "last", Function: "f", After: []string{"settle"}, Input: "steps.settle.results"},
	}})
	id := h.startRun("1")
	// does not affect the run in progress
	h.defineWorkflow(model.WorkflowSpec{Steps: []model.Step{newFunctionStep("other")}})
	sibling := w.findStepAttempt("sibling")
	w.completeAttempts(model.OutcomeFailed, w.findStepAttempt("settle"))
	w.completeAttempts(model.OutcomeSucceeded, w.findStepAttempt("settle"))
	w.completeAttempts(model.OutcomeSucceeded, w.findStepAttempt("settle"))
	h.expectRun(id, "running: failed running pending; step settle failed: 1 of 3 tasks failed")
	if !sibling.stopRequested {
		t.Fatal("the attempt of the sibling step received no stop request")
	}
	h.restartAfter(time.Second)
	w.completeAllAttempts(model.OutcomeInterrupted)
	h.expectRun(id, "failed: failed cancelled pending")

	h.requireNoError(h.resumeRun(id))
	h.advanceClock(2 * time.Second)
	w.expectInFlightCount(2)
	w.completeAllAttempts(model.OutcomeSucceeded)
	if payload := string(w.findStepAttempt("last").Payload); payload != "[2,1,1]" {
		t.Fatalf("attempt numbers of the shards are %s, expected [2,1,1]", payload)
	}
	w.completeAllAttempts(model.OutcomeSucceeded)
	if h.expectRun(id, "succeeded: succeeded succeeded succeeded"); h.resumeRun(id) == nil || len(h.listTasks()) != 5 {
		t.Fatalf("task count is %d, expected 5 and an error from resuming the succeeded run", len(h.listTasks()))
	}
}

func TestDecisionStepReadsFailureCountAndResultsAfterRestart(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(10, declareWithSettings("f", singleAttempt))
	h.defineJob(model.JobSpec{Shards: &model.Shards{Count: 1000}})
	h.defineWorkflow(model.WorkflowSpec{Steps: []model.Step{
		{Name: "settle", Job: "j", OnFailure: model.ContinueRun}, newFunctionStep("wait", "settle"),
		{Name: "check", After: []string{"wait"}, Decide: []model.Branch{
			{When: "steps.settle.failed == context.failed && steps.settle.results.sum() == 998", Then: "a"},
		}},
		newFunctionStep("a"),
	}})
	for _, c := range [][2]string{
		{`{"failed": 2}`, "succeeded: failed succeeded succeeded succeeded"},
		{`{"failed": 0}`, "failed: failed succeeded failed pending; step check failed: no condition is true"},
		{`{}`, "failed: failed succeeded failed pending; step check failed: condition 1, steps.settle"},
	} {
		id := h.startRun(c[0])
		w.completeAttempts(model.OutcomeFailed, w.inFlight[:2]...)
		h.repeatWhile("step settle to end", func() bool { return w.inFlight[0].Step.Name == "settle" }, func() {
			w.completeAllAttempts(model.OutcomeSucceeded)
		})
		h.restartAfter(time.Second)
		h.advanceAndCompleteTasks(time.Second)
		h.expectRun(id, c[1])
	}
}

func TestWorkflowAppliesBlockingPolicyAndTimeout(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(10, declareFunction("f"))
	define := func(blocking model.Blocking) {
		h.defineWorkflow(model.WorkflowSpec{
			Blocking: blocking, Timeout: newDuration(time.Minute), Steps: []model.Step{newFunctionStep("a")},
		})
	}
	define(model.BlockingDiscard)
	first := h.startRun("1")
	blocked := &engine.TriggerJob{Job: model.JobRef{Workflow: true, Name: "w"}}
	h.runCycles(blocked)
	if !errors.Is(blocked.Err, model.Conflict) ||
		!strings.Contains(blocked.Err.Error(), fmt.Sprint("blocked by run ", first)) {
		t.Fatalf("a trigger during an unfinished run returned %v, expected a conflict", blocked.Err)
	}

	define(model.BlockingOverwrite)
	second := h.startRun("3")
	h.expectRun(second, fmt.Sprintf("waiting:; it waits for run %d", first))
	w.completeAllAttempts(model.OutcomeInterrupted)
	h.expectRun(first, fmt.Sprintf("cancelled: cancelled; overwritten by run %d", second))
	if err := h.resumeRun(first); err == nil || string(w.inFlight[0].Payload) != "3" {
		t.Fatalf("resuming the first run during the second returned %v and the payload is %s, expected an error and 3",
			err, w.inFlight[0].Payload)
	}

	h.restartAfter(59 * time.Second)
	h.expectRun(second, "running: running; ")
	h.advanceClock(2 * time.Second)
	w.completeAllAttempts(model.OutcomeInterrupted)
	h.expectRun(second, "failed: cancelled; it timed out")
}

func TestStepInheritsScheduledTimeAndWaitsForJob(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(10, declareFunction("f"))
	h.defineJob(model.JobSpec{})
	h.triggerJob()
	h.defineWorkflow(model.WorkflowSpec{
		Trigger: newIntervalTrigger(time.Hour), Callback: new("f"), Context: []byte("5"),
		Steps: []model.Step{{Name: "a", Job: "j", Input: "context + 1"}, {Name: "b", Job: "j"}},
	})
	h.restartAfter(time.Hour + time.Second)
	w.expectInFlightCount(1)
	w.completeAllAttempts(model.OutcomeSucceeded)
	attempt := w.findStepAttempt("a")
	if string(attempt.Payload) != "6" || model.Time(attempt.ScheduledAt) != startTime.Add(time.Hour) {
		t.Fatalf("task of step a is %v, expected payload 6 and the run's scheduled time", attempt.TaskAssignment)
	}
	w.completeAllAttempts(model.OutcomeSucceeded)
	w.completeAllAttempts(model.OutcomeSucceeded)
	payload := string(w.inFlight[0].Payload)
	if !strings.HasPrefix(payload, `{"kind":"workflow","name":"w","outcome":"succeeded"`) {
		t.Fatalf("callback payload is %s, expected the success of workflow w", payload)
	}
}

func TestStepWithZeroShardsSucceeds(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(10, declareFunction("f"))
	h.defineJob(model.JobSpec{Shards: &model.Shards{Count: 1, Args: []json.RawMessage{[]byte("1")}}})
	h.defineWorkflow(model.WorkflowSpec{Steps: []model.Step{
		{Name: "each", Job: "j", Input: "context"},
		{Name: "last", Function: "f", After: []string{"each"}, Input: "steps.each.results"},
	}})
	if h.expectRun(h.startRun("[]"), "running: succeeded running"); string(w.findStepAttempt("last").Payload) != "[]" {
		t.Fatalf("step results are %s, expected []", w.findStepAttempt("last").Payload)
	}
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.expectRun(h.startRun("null"), "failed: failed pending")
}
