package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
)

// declareWithFlowControl declares function f with flow and a fixed backoff of one hour.
func declareWithFlowControl(flow model.FlowControl) model.Declaration {
	return declareWithSettings("f", model.Settings{FlowControl: flow, Backoff: new(retry.Fixed(time.Hour))})
}

func newRate(count int, period time.Duration) *model.Rate {
	return &model.Rate{Count: count, Period: period}
}

func TestConcurrencyLimitAppliesAcrossWorkersRestartsAndUpdates(t *testing.T) {
	h := newHarness(t)
	a := h.joinWorker(5, declareWithFlowControl(model.FlowControl{Concurrency: new(3)}))
	b := h.joinWorker(5, declareWithFlowControl(model.FlowControl{Concurrency: new(3)}))
	expectRunningCount := func(expected int) {
		t.Helper()
		if actual := len(a.inFlight) + len(b.inFlight); actual != expected {
			t.Fatalf("in-flight task count is %d, expected %d", actual, expected)
		}
	}
	ids := h.submitTasks("f", 20)
	h.defineJob(model.JobSpec{})
	h.triggerJob()
	h.submitWithKeys("x")
	expectRunningCount(3)
	h.expectExplanation(ids[10], "f runs at most 3 tasks at once")
	h.restartAfter(time.Second)
	expectRunningCount(3)

	h.requireNoError(h.cancelTask(a.inFlight[0].taskID()))
	h.requireNoError(h.applyAction(model.ActionDelete, b.inFlight[0].taskID()))
	expectRunningCount(3) // the handlers of the cancelled and the deleted task are still running
	a.killProcess()
	h.advanceClock(20 * time.Second)
	b.expectInFlightCount(3)

	h.patchFunction(declareWithFlowControl(model.FlowControl{Concurrency: new(5)}))
	expectRunningCount(5)
	h.patchFunction(model.Declaration{Name: "f", Paused: new(true)})
	b.completeAllAttempts(model.OutcomeSucceeded)
	h.restartAfter(time.Second)
	expectRunningCount(0)
	h.expectExplanation(ids[19], "rondo function resume f")
	h.patchFunction(model.Declaration{Name: "f", Paused: new(false)})
	expectRunningCount(5)
}

func TestDeletedTaskOccupiesSlotUntilHandlerStops(t *testing.T) {
	for _, flow := range []model.FlowControl{{Concurrency: new(1)}, {KeyConcurrency: new(1)}} {
		h := newHarness(t)
		w := h.joinWorker(5, declareWithFlowControl(flow))
		ids := h.submitWithKeys("x", "x")
		h.requireNoError(h.applyAction(model.ActionDelete, ids[0]))
		h.restartAfter(2 * time.Second)
		w.expectInFlightTasks(ids[0])
		w.completeAllAttempts(model.OutcomeSucceeded)
		w.expectInFlightTasks(ids[1])
	}
}

func TestRateLimitStateSurvivesRestart(t *testing.T) {
	for name, flow := range map[string]model.FlowControl{
		"function limit": {RateLimit: newRate(2, time.Minute)}, "key limit": {KeyRateLimit: newRate(2, time.Minute)},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			w := h.joinWorker(5, declareWithFlowControl(flow))
			h.submitWithKeys("x")
			w.completeAllAttempts(model.OutcomeSucceeded)
			h.restartAfter(10 * time.Second)
			ids := h.submitWithKeys("x", "x", "x")
			h.advanceClock(19 * time.Second)
			w.expectInFlightCount(0)
			h.expectExplanation(ids[0], "the rate 2/m")
			h.advanceClock(2 * time.Second)
			w.expectInFlightTasks(ids[0])

			faster := model.FlowControl{RateLimit: newRate(1, time.Second), KeyRateLimit: newRate(1, time.Second)}
			h.patchFunction(declareWithFlowControl(faster))
			h.advanceClock(2500 * time.Millisecond)
			w.expectInFlightTasks(ids...)
		})
	}
}

func TestKeyRateLimitAllowsBurstPerKey(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(50, declareWithFlowControl(model.FlowControl{
		KeyRateLimit: &model.Rate{Count: 60, Period: time.Hour, Burst: 3},
	}))
	h.submitWithKeys(slices.Repeat([]string{"x"}, 10)...)
	w.expectInFlightCount(3)
	h.submitWithKeys("y")
	w.expectInFlightCount(4)
	h.advanceClock(61 * time.Second)
	w.expectInFlightCount(5)
}

func TestKeyRoundRobinIncludesKeysBehindUnloadedBacklog(t *testing.T) {
	h := newHarnessWithBuffer(t, 64<<10)
	h.submitWithKeys(slices.Repeat([]string{"large"}, 5000)...)
	h.submitWithKeys("a", "a", "b")
	h.restartEngine()
	h.applyManifest(model.Manifest{Functions: []model.Declaration{{Name: "f", Paused: new(true)}}})
	w := h.joinWorker(1, declareFunction("f"))
	h.patchFunction(model.Declaration{Name: "f", Paused: new(false)})
	var keys []string
	for range 6 {
		keys = append(keys, w.completeFirstAttemptSlowly().Key)
	}
	if slices.Sort(keys); !slices.Equal(keys, []string{"a", "a", "b", "large", "large", "large"}) {
		t.Fatalf("sorted keys of the first 6 tasks are %v, expected [a a b large large large]", keys)
	}
}

func TestNewKeyStartsBeforeRoundRobinCompletes(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	h.submitWithKeys(generateKeys(2000, 1000)...)
	h.submitWithKeys("new")
	for startCount := 0; w.completeFirstAttemptSlowly().Key != "new"; startCount++ {
		if startCount > 70 {
			t.Fatal("the task of the new key has not started after more than 70 other tasks")
		}
	}
}

func TestRetryingTaskBlocksOrderedKey(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(5, declareWithFlowControl(model.FlowControl{Ordered: new(true)}))
	ids := h.submitWithKeys("x", "x", "y", "x", "x")
	w.expectInFlightTasks(ids[0], ids[2])
	w.completeAllAttempts(model.OutcomeFailed)
	h.restartAfter(30 * time.Minute)
	w.expectInFlightTasks()
	h.expectTaskState(ids[0], model.Retrying, 1)
	h.expectExplanation(ids[1], "task 1 with the key \"x\" comes first")

	h.requireNoError(h.applyAction(model.ActionRunNow, ids[0]))
	w.expectInFlightTasks(ids[0])
	w.completeAllAttempts(model.OutcomePermanent)
	w.expectInFlightTasks(ids[1])
	w.completeAllAttempts(model.OutcomeFailed)
	h.requireNoError(h.cancelTask(ids[1]))
	w.expectInFlightTasks(ids[3])
	w.completeAllAttempts(model.OutcomeFailed)

	h.patchFunction(declareWithFlowControl(model.FlowControl{Ordered: new(false)}))
	w.expectInFlightTasks(ids[4])
	h.restartAfter(31 * time.Minute)
	w.expectInFlightTasks(ids[4], ids[2])
}

func TestCoalescedSubmitUpdatesExpiryOfSuspendedTask(t *testing.T) {
	h := newHarness(t)
	h.joinWorker(1, declareWithFlowControl(model.FlowControl{Debounce: newDuration(time.Second)}))
	id := h.submitTask("f", model.SubmitOptions{Key: "x", ExpiresIn: time.Hour}).ID
	h.requireNoError(h.applyAction(model.ActionSuspend, id))
	h.submitTask("f", model.SubmitOptions{Key: "x", ExpiresIn: 3 * time.Second})
	h.advanceClock(2 * time.Second)
	h.expectTaskState(id, model.Suspended, 0)
	h.advanceClock(2 * time.Second)
	h.expectTaskState(id, model.Expired, 0)
}

func TestDebounceRunsLastPayloadWithinDebounceMax(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(5, declareWithFlowControl(model.FlowControl{
		Debounce: newDuration(5 * time.Second), DebounceMax: newDuration(12 * time.Second),
	}))
	submit := func(payloads ...string) []model.Receipt {
		command := new(engine.Submit)
		for _, payload := range payloads {
			command.Submissions = append(command.Submissions,
				model.Submission{Function: "f", Payload: []byte(payload), Key: "x"})
		}
		h.runCycles(command)
		return command.Receipts
	}
	expectPayload := func(payload string) {
		t.Helper()
		w.expectInFlightCount(1)
		if string(w.inFlight[0].Payload) != payload || string(h.getTask(w.inFlight[0].taskID()).Payload) != payload {
			t.Fatalf("assigned payload is %s, expected the assigned and the stored payload to be %s",
				w.inFlight[0].Payload, payload)
		}
	}
	first := submit("1", "2")
	if first[0].Duplicate || first[1] != (model.Receipt{ID: first[0].ID, Duplicate: true}) {
		t.Fatalf("receipts are %v, expected a new task and a duplicate of it", first)
	}
	for _, payload := range []string{"3", "4"} {
		h.restartAfter(4 * time.Second)
		submit(payload)
	}
	h.advanceClock(3900 * time.Millisecond)
	w.expectInFlightCount(0)
	h.advanceClock(200 * time.Millisecond) // debounceMax has elapsed, but the debounce period has not
	expectPayload("4")

	followUp := submit("5")[0]
	h.advanceClock(20 * time.Second)
	expectPayload("4")
	if coalesced := submit("6")[0]; followUp.Duplicate || coalesced.ID != followUp.ID {
		t.Fatalf("receipts of the submits during the attempt are %v and %v, expected one new task for both",
			followUp, coalesced)
	}
	w.completeAllAttempts(model.OutcomeSucceeded)
	expectPayload("6")
	w.completeAllAttempts(model.OutcomeSucceeded)
	if h.advanceClock(time.Minute); len(h.listTasks()) != 2 {
		t.Fatalf("task count is %d, expected 2", len(h.listTasks()))
	}
}

func TestPatchFunctionRejectsIneffectiveFlowControl(t *testing.T) {
	debounce := model.FlowControl{Debounce: newDuration(time.Second)}
	keyConcurrency := model.FlowControl{KeyConcurrency: new(2)}
	debounceMax := model.FlowControl{DebounceMax: newDuration(time.Minute)}
	for _, c := range []struct {
		declared, patch model.FlowControl
		expected        string
	}{
		{model.FlowControl{}, model.FlowControl{Ordered: new(true), KeyConcurrency: new(2)}, "cannot be over 1"},
		{debounce, keyConcurrency, "cannot be over 1"},
		{keyConcurrency, debounce, "<nil>"},
		{model.FlowControl{}, debounceMax, "requires debounce"},
		{debounce, debounceMax, "<nil>"},
	} {
		h := newHarness(t)
		h.joinWorker(1, declareWithFlowControl(c.declared))
		command := &engine.PatchFunction{Declaration: declareWithFlowControl(c.patch)}
		if h.runCycles(command); !strings.Contains(fmt.Sprint(command.Err), c.expected) {
			t.Errorf("patch %+v of declaration %+v returned %v, expected %s",
				c.patch, c.declared, command.Err, c.expected)
		}
	}
}

func TestExplainTaskOmitsCancelledPredecessor(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareWithFlowControl(model.FlowControl{
		Ordered: new(true), KeyRateLimit: newRate(1, time.Hour),
	}))
	ids := h.submitWithKeys("x", "x", "x")
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.expectExplanation(ids[2], "task 2 with the key")
	h.requireNoError(h.cancelTask(ids[1]))
	h.expectExplanation(ids[2], "has the rate 1/h")
}
