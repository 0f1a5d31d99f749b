package engine_test

import (
	"errors"
	"testing"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
)

func TestFailedTaskBacksOffUntilDeadAndManualRetryResetsFailures(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareWithSettings("f", model.Settings{
		MaxAttempts: new(3), Backoff: new(retry.Exponential(10*time.Second, time.Hour)),
	}))
	id := h.submitDefaultTask("f")
	for attempt, delay := range []time.Duration{10 * time.Second, 20 * time.Second} {
		w.completeAllAttempts(model.OutcomeFailed)
		h.advanceClock(delay - time.Millisecond)
		h.expectTaskState(id, model.Retrying, attempt+1)
		h.advanceClock(time.Millisecond)
		h.expectTaskState(id, model.Running, attempt+2)
	}
	if !w.inFlight[0].IsLastAttempt {
		t.Error("IsLastAttempt is false on attempt 3 of 3")
	}
	w.completeAllAttempts(model.OutcomeTimedOut)
	h.expectTaskState(id, model.Dead, 3)

	h.requireNoError(h.retryTask(id))
	h.expectTaskState(id, model.Running, 4)
	w.completeAllAttempts(model.OutcomeFailed)
	h.expectTaskState(id, model.Retrying, 4)
	attempts, _ := h.store.ListAttempts(t.Context(), id, 4, 10)
	if len(attempts) != 3 || attempts[2].Outcome != model.OutcomeTimedOut {
		t.Errorf("earlier attempts are %+v, expected 3 of which the last timed out", attempts)
	}
}

func TestSnoozeReleaseAndInterruptDoNotCountAsFailures(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareWithSettings("f", model.Settings{MaxAttempts: new(1)}))
	id := h.submitDefaultTask("f")
	w.completeAllAttempts(model.OutcomeUnstarted)
	h.expectTaskState(id, model.Running, 1)
	w.completeAllAttempts(model.OutcomeInterrupted)
	h.expectTaskState(id, model.Running, 2)
	w.completeAllAttempts(model.OutcomeSnoozed)
	h.expectTaskState(id, model.Scheduled, 2)
	h.advanceClock(time.Second)
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.expectTaskState(id, model.Succeeded, 3)
}

func TestDelayedTaskBeyondPrefetchHorizonStartsOnTimeAfterRestart(t *testing.T) {
	h := newHarness(t)
	h.joinWorker(1, declareFunction("f"))
	id := h.submitTask("f", model.SubmitOptions{Delay: 5*time.Minute + 123*time.Microsecond}).ID
	h.advanceClock(time.Minute)
	h.restartEngine()
	h.advanceClock(5 * time.Minute)
	if task := h.getTask(id); task.State != model.Running || task.Current.StartedAt != task.ScheduledAt {
		t.Fatalf("task is %s, scheduled at %d and started at %d; expected it to be running since its scheduled time",
			task.State, task.ScheduledAt, task.Current.StartedAt)
	}
}

func TestOnlyUnstartedTasksExpire(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(2, declareWithSettings("f", model.Settings{Backoff: new(retry.Fixed(time.Minute))}))
	options := model.SubmitOptions{ExpiresIn: 10 * time.Second}
	started := h.submitTask("f", options).ID
	released := h.submitTask("f", options).ID
	queued := h.submitTask("f", options).ID
	withoutWorker := h.submitTask("g", options).ID
	h.advanceClock(9 * time.Second)
	h.restartEngine()
	h.expectTaskState(withoutWorker, model.Ready, 0)
	h.advanceClock(time.Second)
	h.expectTaskState(queued, model.Expired, 0)
	h.expectTaskState(withoutWorker, model.Expired, 0)

	w.completeAttempts(model.OutcomeUnstarted, w.inFlight[1])
	h.expectTaskState(released, model.Expired, 0)
	w.completeAllAttempts(model.OutcomeFailed)
	h.advanceClock(time.Minute)
	h.expectTaskState(started, model.Running, 2)
}

func TestCancelledTaskOccupiesSlotAndIgnoresLateResult(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	ids := h.submitTasks("f", 3)
	h.requireNoError(h.cancelTask(ids[1]))
	h.requireNoError(h.cancelTask(ids[0]))
	h.requireNoError(h.cancelTask(ids[0]))
	if !w.inFlight[0].stopRequested {
		t.Error("the cancelled attempt received no stop request")
	}
	h.restartEngine()
	h.advanceClock(time.Second)
	h.expectTaskState(ids[2], model.Ready, 0)

	w.completeAllAttempts(model.OutcomeSucceeded)
	h.expectTaskState(ids[0], model.Cancelled, 1)
	h.expectTaskState(ids[1], model.Cancelled, 0)
	w.completeAllAttempts(model.OutcomeSucceeded)
	if err := errors.Join(h.cancelTask(ids[2]), h.retryTask(ids[2])); !errors.Is(err, model.Conflict) {
		t.Errorf("cancel and retry of a succeeded task returned %v, expected a conflict", err)
	}
	h.expectTaskState(ids[2], model.Succeeded, 1)
}

func TestRetryWaitsForCancelledHandlerToStop(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(2, declareFunction("f"))
	id := h.submitDefaultTask("f")
	h.requireNoError(errors.Join(h.cancelTask(id), h.retryTask(id)))
	h.expectTaskState(id, model.Ready, 1)
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.expectTaskState(id, model.Running, 2)
}
