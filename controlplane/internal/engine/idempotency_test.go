package engine_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

func TestIdempotentIDIsReservedWhileLiveAndWithinDedupFor(t *testing.T) {
	h := newHarness(t)
	options := model.SubmitOptions{IdempotentID: "k", DedupFor: time.Minute}
	command := &engine.Submit{
		Submissions: slices.Repeat([]model.Submission{{Function: "f", SubmitOptions: options}}, 2),
	}
	h.runCycles(command)
	first := command.Receipts[0].ID
	duplicate := model.Receipt{ID: first, Duplicate: true}
	if command.Receipts[1] != duplicate || h.submitTask("g", options).Duplicate {
		t.Fatalf("receipts of one command are %+v, expected a duplicate within f and none between f and g",
			command.Receipts)
	}
	h.requireNoError(h.cancelTask(first))
	h.restartEngine()
	h.advanceClock(59 * time.Second)
	if actual := h.submitTask("f", options); actual != duplicate {
		t.Fatalf("receipt within dedupFor is %+v, expected a duplicate of the first task", actual)
	}
	h.advanceClock(time.Second)
	second := h.submitTask("f", model.SubmitOptions{IdempotentID: "k"})
	if err := h.retryTask(first); second.Duplicate || !errors.Is(err, model.Conflict) {
		t.Fatalf("after dedupFor the receipt is %+v and the retry of the first task returned %v, expected a new "+
			"task and a conflict", second, err)
	}
	h.requireNoError(errors.Join(h.cancelTask(second.ID), h.retryTask(first)))
	if actual := h.submitTask("f", options); actual != duplicate {
		t.Fatalf("receipt after the retry is %+v, expected a duplicate of the first task", actual)
	}
}

func TestIdempotentIDIsReservedUntilSuspendedTaskEnds(t *testing.T) {
	h := newHarness(t)
	first := h.reportToScene("A1", "")
	other := h.reportToScene("A2", "")
	if other.Duplicate || h.reportToScene("A1", "") != (model.Receipt{ID: first.ID, Duplicate: true}) {
		t.Fatal("expected a new task for idempotent id A2, and a duplicate for A1")
	}
	for _, action := range []model.TaskAction{model.ActionMarkDone, model.ActionCancel, model.ActionDelete} {
		h.requireNoError(h.applyAction(model.ActionSuspend, first.ID))
		if h.restartEngine(); !h.reportToScene("A1", "").Duplicate {
			t.Fatal("the report created a task, expected a duplicate of the suspended task")
		}
		// The action releases the idempotent id for later commands of the same cycle.
		resubmit := &engine.Submit{Submissions: []model.Submission{{Function: "s", IdempotentID: "A1"}}}
		if h.runCycles(h.newActionCommand(action, first.ID), resubmit); resubmit.Receipts[0].Duplicate {
			t.Fatalf("the submit after action %s is a duplicate, expected a new task", action)
		}
		first = resubmit.Receipts[0]
	}
}
