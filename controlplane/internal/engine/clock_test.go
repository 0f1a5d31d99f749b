package engine_test

import (
	"testing"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

func TestClockStepBackPreservesKeyOrder(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(5, declareWithFlowControl(model.FlowControl{Ordered: new(true)}))
	ids := h.submitWithKeys("x", "x")
	h.rewindClock(time.Second)
	ids = append(ids, h.submitWithKeys("x")...)
	h.restartAfter(2 * time.Second)
	for _, id := range ids {
		w.expectInFlightTasks(id)
		w.completeAllAttempts(model.OutcomeSucceeded)
	}
}

func TestRestartWithEarlierClockPreservesKeyOrder(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(5, declareWithFlowControl(model.FlowControl{Ordered: new(true)}))
	ids := h.submitWithKeys("x", "x", "x")
	h.requireNoError(h.cancelTask(ids[1]))
	h.restartAfter(-5 * time.Second)
	later := h.submitWithKeys("x")[0]
	h.requireNoError(h.retryTask(ids[1]))
	h.restartAfter(0)
	for _, id := range []model.TaskID{ids[0], ids[2], later, ids[1]} {
		w.expectInFlightTasks(id)
		w.completeAllAttempts(model.OutcomeSucceeded)
	}
}

func TestClockStepBackPreservesDebounceOrder(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(5, declareWithFlowControl(model.FlowControl{Debounce: newDuration(time.Second)}))
	first := h.submitWithKeys("x")[0]
	h.advanceClock(2 * time.Second)
	w.completeAllAttempts(model.OutcomeSnoozed)
	h.requireNoError(h.cancelTask(h.submitWithKeys("x")[0])) // the key's newest task is no longer first
	h.restartAfter(-5 * time.Second)
	last := h.submitWithKeys("x")[0]
	h.restartAfter(10 * time.Second)
	w.expectInFlightTasks(first)
	w.completeAllAttempts(model.OutcomeSucceeded)
	w.expectInFlightTasks(last)
}

func TestClockStepBackDoesNotDelayReadyTasks(t *testing.T) {
	for _, key := range []string{"", "x"} {
		h := newHarness(t)
		w := h.joinWorker(1, declareFunction("f"))
		ids := h.submitWithKeys(key, key, key)
		h.rewindClock(20 * time.Second)
		w.completeFirstAttemptSlowly()
		w.expectInFlightTasks(ids[1])
		h.restartAfter(0)
		w.completeFirstAttemptSlowly()
		w.expectInFlightTasks(ids[2])
	}
}

func TestClockStepBackReschedulesDelayedTask(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	h.submitDefaultTask("f")
	id := h.submitTask("f", model.SubmitOptions{Delay: time.Second}).ID
	h.advanceClock(2 * time.Second)
	h.rewindClock(2 * time.Second)
	w.completeFirstAttemptSlowly()
	w.expectInFlightCount(0)
	h.advanceClock(2 * time.Second)
	w.expectInFlightTasks(id)
}

func TestRunNowIgnoresRunningTaskAfterClockStepBack(t *testing.T) {
	for _, ordered := range []bool{true, false} {
		h := newHarness(t)
		w := h.joinWorker(2, declareWithFlowControl(model.FlowControl{Ordered: &ordered}))
		id := h.submitWithKeys("x")[0]
		w.completeAllAttempts(model.OutcomeSnoozed)
		h.advanceClock(2 * time.Second)
		h.rewindClock(1500 * time.Millisecond)
		h.requireNoError(h.applyAction(model.ActionRunNow, id))
		w.completeAllAttempts(model.OutcomeSucceeded)
		h.expectTaskState(id, model.Succeeded, 2)
		w.expectInFlightCount(0)
	}
}

func TestClockStepBackDoesNotShortenLease(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	id := h.submitDefaultTask("f")
	h.advanceClock(9 * time.Minute)
	w.dropsHeartbeats = true
	h.rewindClock(9 * time.Minute)
	h.advanceClock(50 * time.Second)
	h.expectTaskState(id, model.Running, 1)
}

func TestClockStepDoesNotChangeLeaseExtension(t *testing.T) {
	for _, step := range []time.Duration{-time.Hour, time.Hour} {
		h := newHarness(t)
		w := h.joinWorker(1, declareWithSettings("f", model.Settings{Lease: newDuration(model.MinLease)}))
		id := h.submitDefaultTask("f")
		h.runCycles(engine.Stop{})
		w.sendHeartbeat()
		w.dropsHeartbeats = true
		h.restartAfter(0)
		h.now = h.now.Add(step)
		h.advanceClock(50 * time.Second)
		h.expectTaskState(id, model.Running, 1)
		h.advanceClock(15 * time.Second)
		h.expectTaskState(id, model.Ready, 1)
	}
}
