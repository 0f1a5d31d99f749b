package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

func TestLeaseExpiryReassignsTaskAndIgnoresLateResult(t *testing.T) {
	h := newHarness(t)
	partitioned := h.joinWorker(1, declareWithSettings("f", model.Settings{MaxAttempts: new(1)}))
	id := h.submitDefaultTask("f")
	other := h.joinWorker(1, partitioned.joinCommand.Functions...)
	partitioned.dropsHeartbeats = true
	h.advanceClock(14 * time.Second)
	h.expectTaskState(id, model.Running, 1)
	h.advanceClock(2 * time.Second)
	h.expectTaskState(id, model.Running, 2)

	if partitioned.sendHeartbeat(); !partitioned.inFlight[0].stopRequested {
		t.Error("the superseded attempt received no stop request")
	}
	partitioned.completeAllAttempts(model.OutcomeSucceeded)
	h.expectTaskState(id, model.Running, 2)
	other.completeAllAttempts(model.OutcomeSucceeded)
	if task := h.getTask(id); string(task.Result) != "2" || task.Failures != 0 || task.Losses != 1 {
		t.Errorf("task is %+v, expected result 2, 0 failures and 1 loss", task.Task)
	}
}

func TestJoinAfterFinalStatusGetsNoTask(t *testing.T) {
	h := newHarness(t)
	stopped := h.newWorker(1, declareFunction("f"))
	stopped.sendStatus(&wire.WorkerStatus{Sequence: 1, IsDraining: true, IsFinal: true, IsHeartbeat: true})
	h.runCycles(&stopped.joinCommand)
	assert.ErrorIs(t, stopped.joinCommand.Err, model.Conflict)

	h.submitDefaultTask("f")
	assert.Empty(t, stopped.inFlight)
	assert.Len(t, h.joinWorker(1, declareFunction("f")).inFlight, 1)
}

func TestLeaseGrowsWithAttemptAge(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	id := h.submitDefaultTask("f")
	w.sendHeartbeat()
	assert.Empty(t, w.fencingTimeouts, "the envelope has the initial timeout")
	h.advanceClock(9 * time.Minute)
	w.sendHeartbeat()
	assert.InDeltaMapValues(t, map[int64]int64{1: 48_600_000}, w.fencingTimeouts, 1000, "nine tenths of a tenth of the age")
	w.dropsHeartbeats = true
	h.advanceClock(59 * time.Second)
	h.expectTaskState(id, model.Running, 1)
	h.advanceClock(2 * time.Second)
	h.expectTaskState(id, model.Ready, 1)
}

func TestLeaseSurvivesRestartAndClockJump(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareWithSettings("f", model.Settings{
		Lease: newDuration(5 * time.Second), Timeout: newDuration(time.Minute),
	}))
	id := h.submitDefaultTask("f")
	w.dropsHeartbeats = true
	h.advanceClock(4 * time.Second)
	h.restartEngine()
	h.advanceClock(3 * time.Second)
	h.now = h.now.Add(time.Hour)
	h.runCycles()
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.expectTaskState(id, model.Succeeded, 1)
}

func TestGracefulStopExtendsLeasesAcrossRestart(t *testing.T) {
	h := newHarness(t)
	disconnected, reconnected := h.joinWorker(1, declareFunction("f")), h.joinWorker(1, declareFunction("f"))
	h.submitTasks("f", 2)
	disconnectedTask, reconnectedTask := disconnected.inFlight[0].taskID(), reconnected.inFlight[0].taskID()
	if h.runCycles(engine.Stop{}); h.engine.IsStopped() {
		t.Error("IsStopped is true before the workers confirmed the stop")
	}
	if h.advanceClock(2 * model.HeartbeatInterval); !h.engine.IsStopped() || !disconnected.hasLeaseExtension {
		t.Errorf("IsStopped is %t and hasLeaseExtension is %t after two heartbeats, expected both to be true",
			h.engine.IsStopped(), disconnected.hasLeaseExtension)
	}

	h.restartEngine()
	disconnected.dropsHeartbeats = true
	h.advanceClock(2 * model.HeartbeatInterval)
	reconnected.killProcess()
	h.advanceClock(20 * time.Second)
	h.expectTaskState(reconnectedTask, model.Ready, 1)
	h.expectTaskState(disconnectedTask, model.Running, 1)
	h.advanceClock(model.RestartLease - 20*time.Second)
	h.expectTaskState(disconnectedTask, model.Ready, 1)
}

func TestStoppingEngineAppliesLeaseExtension(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareWithSettings("f", model.Settings{Lease: newDuration(model.MinLease)}))
	id := h.submitDefaultTask("f")
	h.runCycles(engine.Stop{})
	w.sendHeartbeat()
	w.dropsHeartbeats = true
	h.advanceClock(model.MinLease + time.Second)
	h.expectTaskState(id, model.Running, 1)
}

func TestLeaseCheckEnforcesTimeoutThatWorkerIgnores(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareWithSettings("f", model.Settings{
		Timeout: newDuration(time.Minute), MaxAttempts: new(1),
	}))
	id := h.submitDefaultTask("f")
	h.advanceClock(time.Minute + model.DefaultGracePeriod)
	h.expectTaskState(id, model.Running, 1)
	h.advanceClock(6 * time.Second)
	h.expectTaskState(id, model.Dead, 1)
	if h.getTask(id).LastAttempt.Outcome != model.OutcomeTimedOut || !w.inFlight[0].stopRequested {
		t.Errorf("last attempt is %+v and stopRequested is %t, expected a timeout and a stop request",
			h.getTask(id).LastAttempt, w.inFlight[0].stopRequested)
	}
}

func TestZeroLostRerunsMarksLostTaskDead(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(2, declareWithSettings("f", model.Settings{LostReruns: new(0)}))
	ids := h.submitTasks("f", 2)
	w.completeAttempts(model.OutcomeInterrupted, w.inFlight[0])
	w.killProcess()
	h.advanceClock(16 * time.Second)
	h.expectTaskState(ids[0], model.Dead, 1)
	h.expectTaskState(ids[1], model.Dead, 1)
}

func TestPoisonTaskDoesNotFailOtherTasks(t *testing.T) {
	h := newHarness(t)
	ids := h.submitTasks("f", 8)
	poison := ids[3]
	for crashCount := 0; h.getTask(poison).State != model.Dead; crashCount++ {
		// The poison task crashes its worker immediately, so all in-flight attempts of that worker are lost.
		w := h.joinWorker(8, declareFunction("f"))
		isPoison := func(attempt *inFlightAttempt) bool { return attempt.taskID() == poison }
		hasOnlyOtherTasks := func() bool {
			return w.hasInFlightAttempts() && !slices.ContainsFunc(w.inFlight, isPoison)
		}
		h.repeatWhile("the poison task or an idle worker", hasOnlyOtherTasks, func() {
			w.completeAllAttempts(model.OutcomeSucceeded)
		})
		w.killProcess()
		if h.advanceClock(16 * time.Second); crashCount == 4 {
			t.Fatal("the poison task was rerun more than 3 times")
		}
	}
	h.joinWorker(8, declareFunction("f")).completeUntilIdle(model.OutcomeSucceeded)
	for _, id := range ids {
		if state := h.getTask(id).State; id != poison && state != model.Succeeded {
			t.Errorf("task %d is %s, expected every task except the poison task to succeed", id, state)
		}
	}
}

func TestCycleTerminatesWhenPoisonCandidatesExceedPrefetchBuffer(t *testing.T) {
	for _, key := range []string{"x", ""} {
		h := newHarnessWithBuffer(t, 1)
		h.boundsDispatchPasses = true
		declaration := declareWithSettings("f", model.Settings{LostReruns: new(1)})
		crashed := h.joinWorker(4, declaration)
		ids := h.submitWithKeys(key, key, key, key)
		crashed.killProcess()
		w := h.joinWorker(4, declaration)
		h.advanceClock(16 * time.Second)
		for _, id := range ids {
			w.expectInFlightTasks(id)
			w.completeAllAttempts(model.OutcomeSucceeded)
		}
	}
}

func TestLostEnvelopeDoesNotConsumeAttempt(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareWithSettings("f", model.Settings{LostReruns: new(0)}))
	w.dropsEnvelopes = true
	id := h.submitDefaultTask("f")
	w.dropsEnvelopes = false
	h.advanceClock(3 * model.HeartbeatInterval)
	w.expectInFlightCount(1)
	h.expectTaskState(id, model.Running, 1)
}

func TestRepeatedGracefulStopsDoNotExtendLeaseOfDeadWorker(t *testing.T) {
	h := newHarness(t)
	deadWorker, liveWorker := h.joinWorker(1, declareFunction("f")), h.joinWorker(1, declareFunction("f"))
	h.submitTasks("f", 2)
	deadWorkerTask, liveWorkerTask := deadWorker.inFlight[0].taskID(), liveWorker.inFlight[0].taskID()
	// deadWorker receives the lease extension of the first stop only.
	for range 3 {
		h.runCycles(engine.Stop{})
		h.advanceClock(2 * model.HeartbeatInterval)
		deadWorker.killProcess()
		h.restartEngine()
		liveWorker.dropsHeartbeats = true
		h.advanceClock(model.RestartLease * 2 / 5)
		liveWorker.dropsHeartbeats = false
	}
	h.expectTaskState(deadWorkerTask, model.Ready, 1)
	h.expectTaskState(liveWorkerTask, model.Running, 1)
}
