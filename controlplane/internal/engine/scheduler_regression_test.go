package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

// Each test in this file covers a bug that another scheduler has released.

func TestClaimRevocationDoesNotRerunFinishedTask(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(2, declareWithSettings("f", model.Settings{Timeout: newDuration(time.Second)}))
	ids := h.submitTasks("f", 2)
	if w.inFlight[0].claimID != w.inFlight[1].claimID {
		t.Fatal("the tasks have different claims, expected one claim whose revocation affects both")
	}
	// The result arrives in the same cycle in which the lease check revokes the claim.
	h.advanceClock(time.Second + model.DefaultGracePeriod + 4900*time.Millisecond)
	h.now = h.now.Add(500 * time.Millisecond)
	w.completeAttempts(model.OutcomeSucceeded, w.inFlight[0])
	h.expectTaskState(ids[0], model.Succeeded, 1)
	h.expectTaskState(ids[1], model.Retrying, 1)

	// A task that an operator marks as done must not be rerun either.
	h.advanceClock(2 * time.Second)
	h.expectTaskState(ids[1], model.Running, 2)
	h.requireNoError(h.applyAction(model.ActionMarkDone, ids[1]))
	w.killProcess()
	h.advanceClock(time.Minute)
	h.expectTaskState(ids[0], model.Succeeded, 1)
	h.expectTaskState(ids[1], model.Succeeded, 2)
}

func TestLongTaskWithHeartbeatsKeepsLease(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	h.defineJob(model.JobSpec{})
	h.triggerJob()
	id := w.inFlight[0].taskID()
	h.advanceClock(time.Hour)
	h.restartAfter(time.Hour)
	h.advanceClock(time.Hour)
	if h.expectTaskState(id, model.Running, 1); w.inFlight[0].stopRequested {
		t.Fatal("the attempt received a stop request, expected none")
	}
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.expectTaskState(id, model.Succeeded, 1)
}

func TestLateResultDoesNotResumeCancelledRun(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(2, declareFunction("f"))
	h.defineWorkflow(model.WorkflowSpec{
		Steps: []model.Step{newFunctionStep("first"), newFunctionStep("next", "first")},
	})
	id := h.startRun("1")
	h.runCycles(&engine.CancelBatch{ID: id, IsRun: true})
	lateStatus := w.completeAttempts(model.OutcomeSucceeded, w.inFlight...)
	h.expectRun(id, "cancelled: cancelled pending")
	h.restartAfter(time.Second)
	w.sendStatus(lateStatus)
	h.expectRun(id, "cancelled: cancelled pending")

	// The cancellation precedes the result within one cycle, so the attempt is still current when its result is
	// applied.
	id = h.startRun("2")
	report := &engine.ReportWorkerStatus{Status: w.buildResultStatus(model.OutcomeSucceeded, w.inFlight...)}
	h.runCycles(&engine.CancelBatch{ID: id, IsRun: true}, report)
	h.expectRun(id, "cancelled: succeeded pending")
	w.expectInFlightCount(0)
}

func TestOneOffScheduleDoesNotRefireAfterRestart(t *testing.T) {
	h := newHarness(t)
	h.joinWorker(1, declareFunction("f"))
	spec := model.JobSpec{At: []model.Time{startTime.Add(time.Second)}}
	h.defineJob(spec)
	h.advanceAndCompleteTasks(2 * time.Second)
	h.restartAfter(time.Second)
	h.defineJob(spec) // an application applies its definitions at every start
	h.advanceAndCompleteTasks(2 * time.Second)
	h.expectBatches("succeeded 1s")

	// The job must not fire again after the cleaner deletes its batch, when the unique index no longer prevents that.
	h.restartAfter(2 * h.config.Retention)
	h.restartAfter(time.Second)
	h.advanceAndCompleteTasks(2 * time.Second)
	h.expectBatches()
}

func TestScheduleContinuesAfterForwardClockJump(t *testing.T) {
	for name, trigger := range map[string]model.Trigger{
		"cron": {Cron: "* * * * *"}, "every": newIntervalTrigger(time.Minute),
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			h.joinWorker(1, declareFunction("f"))
			h.defineJob(model.JobSpec{Trigger: trigger, Misfire: model.MisfireSkip})
			h.now = h.now.Add(30*time.Minute + 50*time.Second)
			h.advanceAndCompleteTasks(75 * time.Second)
			h.expectBatches("skipped 1m0s x30", "succeeded 31m0s", "succeeded 32m0s")
		})
	}
}

func TestFixedDelayJobContinuesAfterWorkerRestart(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	h.defineJob(model.JobSpec{
		FixedDelay: newDuration(3 * time.Second), LostReruns: new(0),
	})
	w.expectInFlightCount(1)
	w.killProcess()
	h.joinWorker(1, declareFunction("f"))
	h.advanceAndCompleteTasks(23 * time.Second)
	var states []model.BatchState
	for _, b := range h.listBatches() {
		states = append(states, b.State)
	}
	if !slices.Equal(states, []model.BatchState{model.BatchFailed, model.BatchSucceeded, model.BatchSucceeded}) {
		t.Fatalf("batch states are %v, expected [failed succeeded succeeded]", states)
	}
}

func TestBlockingPolicySurvivesRestart(t *testing.T) {
	for blocking, expected := range map[model.Blocking][]string{
		model.BlockingDiscard:  {"running 1s", "skipped 2s x3"},
		model.BlockingSerial:   {"running 1s", "waiting 2s", "waiting 3s", "skipped 4s x1"},
		model.BlockingParallel: {"running 1s", "running 2s", "running 3s", "skipped 4s x1"},
		// the first handler has not stopped
		model.BlockingOverwrite: {"running 1s", "cancelled 2s", "cancelled 3s", "waiting 4s"},
	} {
		t.Run(string(blocking), func(t *testing.T) {
			h := newHarness(t)
			w := h.joinWorker(9, declareFunction("f"))
			h.defineJob(model.JobSpec{Trigger: newIntervalTrigger(time.Second), Blocking: blocking, MaxBatches: new(3)})
			h.advanceClock(1500 * time.Millisecond)
			h.restartAfter(0)
			h.advanceClock(3 * time.Second)
			h.expectBatches(expected...)
			if w.inFlight[0].stopRequested != (blocking == model.BlockingOverwrite) {
				t.Fatalf("stopRequested is %t, expected true only for the policy overwrite",
					w.inFlight[0].stopRequested)
			}
			w.completeAllAttempts(model.OutcomeSucceeded)
			w.expectInFlightCount(map[model.Blocking]int{model.BlockingSerial: 1, model.BlockingOverwrite: 1}[blocking])
		})
	}
}

func TestReportToSeveralScenesDeduplicatesPerScene(t *testing.T) {
	h := newHarness(t)
	report := func(scenes ...string) []model.Receipt {
		command := new(engine.Submit)
		for _, scene := range scenes {
			options := model.SubmitOptions{Report: true, IdempotentID: "order-7"}
			command.Submissions = append(command.Submissions, model.Submission{Function: scene, SubmitOptions: options})
		}
		h.runCycles(command)
		h.requireNoError(command.Err)
		return command.Receipts
	}
	actual := append(report("a", "b", "a", "b"), report("c", "b", "a", "c")...)
	expected := []model.Receipt{
		{ID: 1}, {ID: 2}, {ID: 1, Duplicate: true}, {ID: 2, Duplicate: true},
		{ID: 3}, {ID: 2, Duplicate: true}, {ID: 1, Duplicate: true}, {ID: 3, Duplicate: true},
	}
	if !slices.Equal(actual, expected) || len(h.listTasks()) != 3 {
		t.Fatalf("receipts are %v and the task count is %d, expected %v and 3 tasks",
			actual, len(h.listTasks()), expected)
	}
}
