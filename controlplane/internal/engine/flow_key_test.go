package engine_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

func TestKeyRulesApplyToExistingBacklog(t *testing.T) {
	for name, flow := range map[string]model.FlowControl{
		"ordered":        {Key: new("args.k"), Ordered: new(true)},
		"keyConcurrency": {Key: new("args.k"), KeyConcurrency: new(1)},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarnessWithBuffer(t, 4<<10)
			const payload = `{"k": "a"}`
			ids := h.submitWithPayloads(slices.Repeat([]string{payload}, 20)...)
			h.singleCycle = true
			h.applyManifest(model.Manifest{Functions: []model.Declaration{{Name: "f", FlowControl: flow}}})
			h.singleCycle = false
			h.restartEngine() // before the rekey scan starts
			ids = append(ids, h.submitWithPayloads(payload)...)
			w := h.joinWorker(8, declareFunction("f"))
			for _, id := range ids {
				w.expectInFlightTasks(id)
				if key := w.inFlight[0].Key; key != "a" {
					t.Fatalf("key of task %d is %q, expected a", id, key)
				}
				w.completeAllAttempts(model.OutcomeSucceeded)
			}
		})
	}
}

func TestKeyExpressionChangeRekeysTasks(t *testing.T) {
	h := newHarness(t)
	setKey := func(expression string, concurrency int) {
		h.patchFunction(model.Declaration{Name: "f", Key: &expression, KeyConcurrency: &concurrency})
	}
	w := h.joinWorker(8, declareFunction("f"))
	running := h.submitWithPayloads(`{"a": 1, "b": 1}`)[0]
	setKey("args.a", 1)
	waiting := h.submitWithPayloads(`{"a": 1, "b": 2}`, `{"a": 1, "b": 2}`, `{"a": 1, "b": 2}`)
	h.requireNoError(h.applyAction(model.ActionSuspend, waiting[2]))
	w.expectInFlightTasks(running) // granted without a key, and now rekeyed to 1

	setKey("args.b", 1)
	h.requireNoError(h.applyAction(model.ActionResume, waiting[2]))
	w.expectInFlightTasks(running, waiting[0])
	setKey("", 0)
	w.expectInFlightTasks(running, waiting[0], waiting[1], waiting[2])
}

func TestKeyRulesApplyToJobAndStepTasks(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(8, declareWithSettings("f", model.Settings{Key: new("args.k"), Ordered: new(true)}))
	first := h.submitWithPayloads(`{"k": "a"}`)[0]
	shards := []json.RawMessage{[]byte(`{"k": "a"}`), []byte(`{"k": "b"}`), []byte(`{"k": "c"}`)}
	h.defineJob(model.JobSpec{
		Shards: &model.Shards{Count: 3, Args: shards}, Parallelism: new(1), Timeout: newDuration(time.Hour),
	})
	h.triggerJob()
	h.defineWorkflow(model.WorkflowSpec{Steps: []model.Step{{Name: "s", Function: "f"}}})
	h.startRun(`{"k": "a"}`)
	shardA, shardB, shardC, step := first+1, first+2, first+3, first+4

	w.expectInFlightTasks(first, shardB) // the job's parallelism limit blocks shardC
	h.restartEngine()
	h.advanceClock(2 * time.Second)
	w.completeAttempts(model.OutcomeSucceeded, w.inFlight[1])
	w.expectInFlightTasks(first, shardC)
	w.completeAllAttempts(model.OutcomeSucceeded)
	w.expectInFlightTasks(shardA)
	w.completeAllAttempts(model.OutcomeSucceeded)
	w.expectInFlightTasks(step)
}

func TestCancelBatchCancelsKeyedTasks(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(8, declareWithSettings("f", model.Settings{KeyConcurrency: new(1)}))
	h.defineJob(model.JobSpec{Shards: &model.Shards{Count: 3}})
	batch := h.triggerJob()
	w.expectInFlightCount(1)
	h.runCycles(&engine.CancelBatch{ID: batch})
	w.completeAllAttempts(model.OutcomeInterrupted)
	w.expectInFlightCount(0)
	h.expectBatches("cancelled")
}

func TestResentDebouncedSubmitDoesNotReplacePayload(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareWithSettings("f", model.Settings{Debounce: newDuration(5 * time.Second)}))
	submit := func(version string) model.Receipt {
		s := model.Submission{
			Function: "f", Payload: []byte(`"` + version + `"`), Key: "k", IdempotentID: version,
			DedupFor: 30 * 24 * time.Hour,
		}
		command := &engine.Submit{Submissions: []model.Submission{s}}
		h.runCycles(command)
		h.requireNoError(command.Err)
		return command.Receipts[0]
	}
	id := h.submitTask("f", model.SubmitOptions{Key: "k", IdempotentID: "v1"}).ID
	for _, version := range []string{"v2", "v3", "v2"} {
		submit(version)
		h.restartEngine()
	}
	h.advanceClock(6 * time.Second)
	if w.expectInFlightTasks(id); string(w.inFlight[0].Payload) != `"v3"` {
		t.Fatalf("payload is %s, expected v3", w.inFlight[0].Payload)
	}
	w.completeAllAttempts(model.OutcomeSucceeded)

	h.restartAfter(29 * 24 * time.Hour) // exceeds the retention period
	if receipt := submit("v2"); receipt.ID != id {
		t.Errorf("receipt of a resend within dedupFor is %+v, expected task %d", receipt, id)
	}
	h.restartAfter(2 * 24 * time.Hour)
	if receipt := submit("v2"); receipt.Duplicate {
		t.Errorf("receipt of a submit after dedupFor is %+v, expected a new task", receipt)
	}
}
