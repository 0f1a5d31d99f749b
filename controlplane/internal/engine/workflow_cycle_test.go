package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

// These tests cover the order of a run's steps, its deadline and the commands within one cycle.

func (w *fakeWorker) newStepResultCommand(step string, outcome model.Outcome) *engine.ReportWorkerStatus {
	return &engine.ReportWorkerStatus{Status: w.buildResultStatus(outcome, w.findStepAttempt(step))}
}

func TestRunStartsNoStepAfterDeadline(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(2, declareFunction("f"))
	steps := []model.Step{newFunctionStep("a"), newFunctionStep("b", "a")}
	h.defineWorkflow(model.WorkflowSpec{Steps: steps, Timeout: newDuration(time.Second)})
	id := h.startRun("1")

	h.now = h.now.Add(time.Minute)
	h.restartEngine()
	join := w.joinCommand
	join.LastSeenClaimID = model.ClaimID(w.lastSeenClaimID)
	h.runCycles(&join, w.newStepResultCommand("a", model.OutcomeSucceeded))
	w.expectInFlightCount(0)
	h.expectRun(id, "failed: succeeded pending; it timed out")
}

func TestRecoveredRunStartsNoStepAfterDeadline(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(2, declareFunction("f"))
	h.defineJob(model.JobSpec{})
	steps := []model.Step{{Name: "a", Job: "j"}, {Name: "b", Job: "j", After: []string{"a"}}}
	h.defineWorkflow(model.WorkflowSpec{Steps: steps, Timeout: newDuration(time.Second)})
	id := h.startRun("1")

	h.singleCycle = true // the batch of step a ends, and the step has not read its results
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.singleCycle = false
	h.restartAfter(30 * time.Minute)
	h.expectRun(id, "failed: succeeded pending; it timed out")
}

func TestRunFailsWhenLastResultArrivesAfterDeadline(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(2, declareFunction("f"))
	h.defineWorkflow(model.WorkflowSpec{Steps: []model.Step{newFunctionStep("a")}, Timeout: newDuration(time.Second)})
	id := h.startRun("1")

	h.now = h.now.Add(time.Minute)
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.expectRun(id, "failed: succeeded; it timed out")
}

func TestRunStartsNoStepInCommitThatFailsIt(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(3, declareFunction("f"))
	steps := []model.Step{newFunctionStep("a"), newFunctionStep("b"), newFunctionStep("c", "a")}
	h.defineWorkflow(model.WorkflowSpec{Steps: steps})
	id := h.startRun("1")

	h.runCycles(w.newStepResultCommand("a", model.OutcomeSucceeded), w.newStepResultCommand("b", model.OutcomePermanent))
	w.expectInFlightCount(0)
	h.expectRun(id, "failed: succeeded failed pending")
}

func TestJoinStepStartsInCommitOfLargePredecessorResult(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(3, declareFunction("f"))
	joinStep := newFunctionStep("c", "a", "b")
	joinStep.Input = "size(steps.a.result)"
	h.defineWorkflow(model.WorkflowSpec{Steps: []model.Step{newFunctionStep("a"), newFunctionStep("b"), joinStep}})
	id := h.startRun("1")

	largeResult := w.newStepResultCommand("a", model.OutcomeSucceeded)
	largeResult.Status.Results[0].Result = []byte(`"` + strings.Repeat("x", 2000) + `"`)
	h.singleCycle = true
	h.runCycles(largeResult, w.newStepResultCommand("b", model.OutcomeSucceeded))
	h.expectRun(id, "running: succeeded succeeded running")
}

// The expected time is the one at which the release with ledger format 1 fires this workflow.
func TestWorkflowJitterIsStableAcrossReleases(t *testing.T) {
	h := newHarness(t)
	h.joinWorker(1, declareFunction("f"))
	h.defineWorkflow(model.WorkflowSpec{
		Steps: []model.Step{newFunctionStep("a")}, Trigger: newIntervalTrigger(time.Minute),
		Jitter: newDuration(50 * time.Second),
	})
	h.advanceClock(115 * time.Second)
	run, _ := h.getRun(1)
	assert.Equal(t, 89258*time.Millisecond, run.CreatedAt.Sub(startTime).Round(time.Millisecond))
}
