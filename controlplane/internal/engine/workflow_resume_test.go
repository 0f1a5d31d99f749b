package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

func (h *harness) expectResumeError(id model.BatchID, expected string) {
	h.t.Helper()
	if err := h.resumeRun(id); !strings.Contains(fmt.Sprint(err), expected) {
		h.t.Fatalf("ResumeRun returned %v, expected an error containing %q", err, expected)
	}
}

func TestResumeRunFailsAfterCleanerDeletesResults(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(10, declareWithSettings("f", singleAttempt))
	h.defineJob(model.JobSpec{Shards: &model.Shards{Count: 3}})
	h.defineWorkflow(model.WorkflowSpec{
		Steps: []model.Step{{Name: "settle", Job: "j"}, newFunctionStep("pay", "settle")},
	})
	id := h.startRun("1")
	w.completeAttempts(model.OutcomeFailed, w.inFlight[0])
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.restartAfter(2 * time.Hour)
	h.runCycles(&engine.RetryBatch{ID: id + 1})
	h.advanceAndCompleteTasks(2 * time.Second)
	h.expectResumeError(id, "results may have been cleaned")

	h.config.Retention = 24 * time.Hour // the batch is now within the retention period
	h.restartAfter(time.Second)
	h.requireNoError(h.resumeRun(id))
	h.expectRun(id, "failed: failed pending; step settle failed: the cleaner has removed results")

	h.restartAfter(25 * time.Hour)
	h.expectResumeError(id, "its batch 2 has been cleaned")
}

func TestResumeRunDoesNotRepeatDeletedSuccessfulTask(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(10, declareWithSettings("f", singleAttempt))
	h.defineWorkflow(model.WorkflowSpec{Steps: []model.Step{newFunctionStep("pay")}})
	id := h.startRun("1")
	task := w.inFlight[0].taskID()
	w.completeAllAttempts(model.OutcomeFailed)
	h.requireNoError(h.retryTask(task))
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.restartAfter(2 * time.Hour)
	h.expectResumeError(id, "its task 1 has been cleaned")
}

func TestResumeRunBroadcastsToCurrentWorkers(t *testing.T) {
	h := newHarness(t)
	old := h.joinWorker(1, declareFunction("f"))
	h.defineJob(model.JobSpec{Mode: model.ModeBroadcast})
	h.defineWorkflow(model.WorkflowSpec{Steps: []model.Step{{Name: "flush", Job: "j"}}})
	id := h.startRun("1")
	old.killProcess()
	h.advanceClock(time.Minute)
	h.expectRun(id, "failed: failed")
	h.joinWorker(1, declareFunction("f"))
	h.requireNoError(h.resumeRun(id))
	h.advanceAndCompleteTasks(time.Second)
	h.expectRun(id, "succeeded: succeeded")
}

func TestResumedStepWaitsForSerialJobAfterRestart(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(5, declareWithSettings("f", singleAttempt))
	h.defineJob(model.JobSpec{Blocking: model.BlockingSerial})
	h.defineWorkflow(model.WorkflowSpec{Steps: []model.Step{{Name: "settle", Job: "j"}}})
	id := h.startRun("1")
	w.completeAllAttempts(model.OutcomeFailed)
	h.triggerJob()
	h.requireNoError(h.resumeRun(id))
	h.restartAfter(2 * time.Second)
	w.expectInFlightCount(1)
	h.advanceAndCompleteTasks(2 * time.Second)
	h.expectRun(id, "succeeded")
}
