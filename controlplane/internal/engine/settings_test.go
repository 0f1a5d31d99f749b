package engine_test

import (
	"errors"
	"testing"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

func TestDisabledGroupRejectsSubmitsAndPausesDispatch(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	h.defineJob(model.JobSpec{Trigger: newIntervalTrigger(time.Second), Misfire: model.MisfireSkip})
	ids := h.submitTasks("f", 2)
	h.runCycles(&engine.SetGroupSettings{Disabled: new(true)})
	h.restartAfter(0)
	rejected := &engine.Submit{Submissions: []model.Submission{{Function: "f"}}}
	h.runCycles(rejected)
	h.advanceAndCompleteTasks(3500 * time.Millisecond)
	h.expectTaskState(ids[0], model.Succeeded, 1)
	h.expectTaskState(ids[1], model.Ready, 0)
	if h.expectBatches(); !errors.Is(rejected.Err, model.Conflict) {
		t.Fatalf("the submit to a disabled group returned %v, expected a conflict", rejected.Err)
	}
	h.runCycles(&engine.SetGroupSettings{Disabled: new(false)})
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.expectTaskState(ids[1], model.Succeeded, 1)
	h.advanceAndCompleteTasks(100 * time.Millisecond)
	h.expectBatches("skipped 1s x2", "succeeded 3s")
}

func TestOperatorOverrideTakesPrecedenceOverWorkerDeclaration(t *testing.T) {
	h := newHarness(t)
	declared := declareWithSettings("f", model.Settings{MaxAttempts: new(5), Timeout: newDuration(time.Minute)})
	h.applyManifest(model.Manifest{
		Functions: []model.Declaration{declareWithSettings("f", model.Settings{MaxAttempts: new(1)})},
	})
	h.joinWorker(1, declared).killProcess()
	h.restartEngine()
	w := h.joinWorker(1, declared)
	id := h.submitDefaultTask("f")
	w.completeAllAttempts(model.OutcomeFailed)
	h.expectTaskState(id, model.Dead, 1)

	h.applyManifest(model.Manifest{Functions: []model.Declaration{declareFunction("f")}})
	stored, err := h.store.ListFunctions(t.Context(), h.group)
	h.requireNoError(err)
	policy := stored[0].EffectiveSettings().ToPolicy()
	if policy.MaxAttempts != 5 || policy.Timeout != time.Minute || policy.LostReruns != 3 {
		t.Errorf("policy without the override is %+v, expected MaxAttempts 5, Timeout 1m and LostReruns 3", policy)
	}
}
