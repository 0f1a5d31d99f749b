package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
)

func (h *harness) defineScene(settings model.Settings) {
	h.applyManifest(model.Manifest{Scenes: []model.SceneEntry{{Name: "s", Settings: settings}}})
}

func (h *harness) reportToScene(key, failure string) model.Receipt {
	return h.submitTask("s", model.SubmitOptions{Report: true, IdempotentID: key, Failure: failure})
}

func TestReportedFailureFollowsBackoffLevelsOnceWorkerJoins(t *testing.T) {
	h := newHarness(t)
	id := h.reportToScene("k", "connection reset").ID
	if task := h.getTask(id); task.State != model.Retrying || task.DueAt != task.CreatedAt.Add(10*time.Second) {
		t.Fatalf("task is %+v, expected retrying and due 10s after its creation", task.Task)
	}
	h.restartAfter(40 * 24 * time.Hour)
	w := h.joinWorker(1, declareFunction("s"))
	var delays []time.Duration
	w.completeAllAttempts(model.OutcomeFailed)
	h.repeatWhile("the task to be dead", func() bool { return h.getTask(id).State != model.Dead }, func() {
		delays = append(delays, h.getTask(id).DueAt.Sub(h.now).Round(time.Second))
		h.restartAfter(delays[len(delays)-1])
		w.completeAllAttempts(model.OutcomeFailed)
	})
	h.expectTaskState(id, model.Dead, 21)
	if actual := fmt.Sprint(delays[:2], delays[13], delays[19]); actual != "[15s 30s] 1h0m0s 7h0m0s" {
		t.Fatalf("retry delays are %v, expected 15s, 30s, 1h and 7h at indexes 0, 1, 13 and 19", delays)
	}
}

func TestRetryForLimitsAttemptsAndResetsOnManualRetry(t *testing.T) {
	h := newHarness(t)
	h.defineScene(model.Settings{RetryFor: newDuration(30 * time.Minute), Backoff: new(retry.Cron("30 * * * * *", ""))})
	w, id := h.joinWorker(1, declareFunction("s")), h.reportToScene("k", "").ID
	for _, attempts := range []int{31, 62} {
		w.completeAllAttempts(model.OutcomeFailed)
		h.repeatWhile("the task to be dead", func() bool { return h.getTask(id).State != model.Dead }, func() {
			if due := h.getTask(id).DueAt; due.ToTime().Second() != 30 {
				t.Fatalf("due time is %s, expected second 30 of a minute", due.FormatRFC3339())
			}
			h.restartAfter(h.getTask(id).DueAt.Sub(h.now))
			w.completeAllAttempts(model.OutcomeFailed)
		})
		h.expectTaskState(id, model.Dead, attempts)
		h.restartAfter(10 * time.Second)
		h.requireNoError(h.retryTask(id))
	}
}

func TestSuspendStopsHandlerAndPreservesDueTime(t *testing.T) {
	h := newHarness(t)
	h.defineScene(model.Settings{MaxAttempts: new(2)})
	w, id := h.joinWorker(2, declareFunction("s")), h.reportToScene("k", "").ID
	h.requireNoError(h.applyAction(model.ActionSuspend, id))
	h.requireNoError(h.applyAction(model.ActionResume, id))
	if w.expectInFlightCount(1); !w.inFlight[0].stopRequested {
		t.Fatal("the suspended attempt received no stop request")
	}
	w.completeAllAttempts(model.OutcomeFailed)
	w.completeAllAttempts(model.OutcomeFailed)
	h.requireNoError(h.applyAction(model.ActionSuspend, id))
	h.requireNoError(h.applyAction(model.ActionResume, id))
	h.expectTaskState(id, model.Retrying, 2)
	h.requireNoError(h.applyAction(model.ActionSuspend, id))
	h.advanceClock(20 * time.Second)
	w.expectInFlightCount(0)
	h.requireNoError(h.applyAction(model.ActionRunNow, id))
	h.expectTaskState(id, model.Running, 3)
}

func TestReportDoesNotConvertOperatorFunctionToScene(t *testing.T) {
	h := newHarness(t)
	h.applyManifest(model.Manifest{
		Functions: []model.Declaration{declareWithSettings("s", model.Settings{MaxAttempts: new(2)})},
	})
	if receipt := h.reportToScene("k", ""); receipt.ID != 0 {
		t.Fatalf("receipt is %+v, expected no task", receipt)
	}
}
