package engine_test

import (
	"reflect"
	"testing"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
)

func TestCallbackIsCreatedOnceAndDoesNotRecurse(t *testing.T) {
	h := newHarness(t)
	settings := model.Settings{Callback: new("ended"), MaxAttempts: new(2), Backoff: new(retry.Fixed(0))}
	h.defineScene(settings)
	subscriber := declareWithSettings("audit", model.Settings{Subscribe: []string{"*.*.dead", "retry.s.*"}})
	w := h.joinWorker(1, declareFunction("s"), declareWithSettings("ended", settings), subscriber)
	h.runCycles(&engine.Submit{Submissions: []model.Submission{{
		Function: "s", Payload: []byte(`{"n":9007199254740993}`), Report: true, IdempotentID: "k", BizNo: "7",
	}}})
	w.completeAttempts(model.OutcomeFailed, w.inFlight[0])
	w.sendStatus(w.completeAttempts(model.OutcomeSucceeded, w.inFlight[0]))
	w.completeUntilIdle(model.OutcomePermanent)
	actual := decodePayloads[model.Completion](h, "ended")
	if len(actual) != 1 {
		t.Fatalf("callback payloads are %+v, expected one", actual)
	}
	expected := model.Completion{
		Kind: "retry", Name: "s", Outcome: "succeeded", Time: h.getTask(1).EndedAt.ToTime(),
		TaskID: "1", BizNo: "7", IdempotentID: "k",
		Attempts: 2, Error: "failed", Args: []byte(`{"n":9007199254740993}`), Result: []byte("2"),
	}
	audited := decodePayloads[model.Completion](h, "audit")
	if !reflect.DeepEqual(actual[0], expected) || len(audited) != 2 || !reflect.DeepEqual(audited[0], expected) ||
		audited[1].Kind != "callback" {
		t.Fatalf("callback payloads are %+v\nsubscriber payloads are %+v\nexpected both to start with %+v, and a "+
			"second subscriber payload of kind callback", actual, audited, expected)
	}
}

func TestJobCallbackIsCreatedOncePerBatch(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(3, declareFunction("f"))
	h.defineJob(model.JobSpec{Shards: &model.Shards{Count: 3}, Callback: new("ended")})
	h.triggerJob()
	w.completeAttempts(model.OutcomeFailed, w.inFlight[0])
	w.completeAllAttempts(model.OutcomeSucceeded)
	actual := decodePayloads[model.Completion](h, "ended")
	if len(actual) != 1 || actual[0].Outcome != "failed" || actual[0].Tasks.Succeeded != 2 {
		t.Fatalf("callback payloads are %+v, expected one for a failed batch with 2 succeeded tasks", actual)
	}
}

func TestSubscriptionSurvivesDeclarationWithoutSubscribe(t *testing.T) {
	h := newHarness(t)
	h.joinWorker(1, declareWithSettings("audit", model.Settings{Subscribe: []string{"retry.*.*"}})).killProcess()
	w := h.joinWorker(1, declareFunction("audit"))
	h.requireNoError(h.cancelTask(h.reportToScene("k", "").ID))
	w.expectInFlightCount(1)
}
