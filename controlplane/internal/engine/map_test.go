package engine_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/retry"
	"github.com/rondo/rondo/streams/wire"
)

// emitChildren sends count children of function for attempt, and returns the status that it sent. Each payload has the
// parent's id, the attempt number and the child's index.
func (w *fakeWorker) emitChildren(attempt *inFlightAttempt, function string, count int) *wire.WorkerStatus {
	children := &wire.ChildTaskChunk{FirstIndex: int64(attempt.childCount), Function: function}
	for range count {
		payload := formatChildPayload(attempt.taskID(), int(attempt.Attempt), attempt.childCount)
		children.Payloads = append(children.Payloads, payload)
		attempt.childCount++
	}
	status := &wire.WorkerStatus{
		Updates: []*wire.AttemptUpdate{{ClaimId: attempt.claimID, TaskId: attempt.Id, Children: children}},
	}
	w.sendStatus(status)
	return status
}

func formatChildPayload(parent model.TaskID, attempt, index int) []byte {
	return fmt.Appendf(nil, "[%d,%d,%d]", parent, attempt, index)
}

func TestReducerWaitsForRetryOfFailedChildren(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(10, declareFunction("f"), declareFunction("child"), declareFunction("total"))
	h.defineJob(model.JobSpec{Reduce: "total", Args: []byte("7"), Parallelism: new(2)})
	id := h.triggerJob()
	w.emitChildren(w.inFlight[0], "child", 3)
	if len(h.listTasks()) != 1 {
		t.Fatal("child tasks exist before their parent has succeeded")
	}
	w.completeAllAttempts(model.OutcomeSucceeded)
	w.expectInFlightCount(2)
	w.completeAttempts(model.OutcomeFailed, w.inFlight[0])
	h.advanceAndCompleteTasks(time.Second)
	h.expectBatches("failed")

	h.runCycles(&engine.RetryBatch{ID: id})
	w.expectInFlightTasks(2)
	w.completeAllAttempts(model.OutcomeSucceeded)
	reducer := w.inFlight[0]
	if reducer.function != "total" || string(reducer.Payload) != "7" || reducer.BatchPosition.CanEmit {
		t.Fatalf("task of function %s is %v, expected function total with payload 7 and without CanEmit",
			reducer.function, reducer.TaskAssignment)
	}
	w.completeAllAttempts(model.OutcomeSucceeded)
	h.expectBatches("succeeded")
}

func TestInvalidChildrenFailParentTask(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(10, declareFunction("f"))
	standalone := h.submitDefaultTask("f")
	w.emitChildren(w.inFlight[0], "f", 1)
	h.defineJob(model.JobSpec{Mode: model.ModeMap})
	h.triggerJob()
	for i := range model.MaxBatchFunctions {
		w.emitChildren(w.inFlight[1], "g"+strconv.Itoa(i), 1)
	}
	w.completeAllAttempts(model.OutcomeSucceeded)
	for id, expected := range map[model.TaskID]string{
		standalone: "only a task of a job in mode map", standalone + 1: "at most 32 functions",
	} {
		if task := h.getTask(id); task.State != model.Dead || !strings.Contains(task.LastAttempt.Error, expected) {
			t.Errorf("task %d is %s with error %q, expected dead with %q",
				id, task.State, task.LastAttempt.Error, expected)
		}
	}
	if h.expectBatches("failed"); len(h.listTasks()) != 2 {
		t.Errorf("task count is %d, expected 2", len(h.listTasks()))
	}
}

func TestMapCreatesChildrenOnceAndOnlyForSuccessfulAttempt(t *testing.T) {
	checkProperty(t, []int{1, 1 << 20}, func(rt *rapid.T, p *propertyHarness) {
		h := p.harness
		h.joinWorker(1, declareFunction("f"), declareFunction("g"))
		h.joinWorker(3, declareFunction("f"), declareFunction("g"), declareFunction("total"))
		h.defineJob(model.JobSpec{Reduce: "total",
			MaxAttempts: new(3), Backoff: new(retry.Fixed(time.Second)), Lease: newDuration(model.MinLease)})
		batch, emitted := engine.BatchTarget{ID: h.triggerJob()}, map[[2]int64]*inFlightAttempt{}
		retryBatch := func(*rapid.T) {
			for _, task := range h.listTasks() {
				p.retried[task.ID] = true
			}
			h.runCycles(&engine.RetryBatch{BatchTarget: batch})
		}
		actions := p.newBaseActions()
		actions["emit"] = func(t *rapid.T) {
			w := rapid.SampledFrom(h.workers).Draw(t, "worker")
			for _, attempt := range slices.Clone(w.inFlight) {
				if attempt.BatchPosition.CanEmit && len(emitted) < 12 {
					emitted[[2]int64{attempt.Id, attempt.Attempt}] = attempt
					function := rapid.SampledFrom([]string{"f", "g"}).Draw(t, "function")
					status := w.emitChildren(attempt, function, rapid.IntRange(1, 3).Draw(t, "count"))
					if rapid.Bool().Draw(t, "resend") {
						w.sendStatus(status)
					}
				}
			}
		}
		actions["succeed"] = func(t *rapid.T) {
			// The node may crash between the commit that accepts the child task chunks and those that create the tasks.
			h.singleCycle = rapid.Bool().Draw(t, "crash")
			rapid.SampledFrom(h.workers).Draw(t, "worker").completeAllAttempts(model.OutcomeSucceeded)
			if h.singleCycle {
				h.singleCycle = false
				h.restartEngine()
			}
		}
		actions["cancel"] = func(*rapid.T) { h.runCycles(&engine.CancelBatch{BatchTarget: batch}) }
		actions["retry"] = retryBatch
		rt.Repeat(actions)
		p.runUntilTasksEnd(25)
		retryBatch(rt)
		p.runUntilTasksEnd(5)

		var expected, actual []string
		reducerCount := 0
		for _, task := range h.listTasks() {
			attempt := emitted[[2]int64{int64(task.ID), int64(task.LastAttempt.Number)}]
			if attempt != nil && attempt.succeeded {
				for index := range attempt.childCount {
					expected = append(expected, string(formatChildPayload(task.ID, task.LastAttempt.Number, index)))
				}
			}
			if task.Parent != 0 {
				actual = append(actual, string(task.Payload))
			} else if task.Function == "total" {
				reducerCount++
			}
		}
		slices.Sort(expected)
		slices.Sort(actual)
		b := h.listBatches()[0]
		if !slices.Equal(expected, actual) || reducerCount != 1 || b.State != model.BatchSucceeded ||
			b.Tasks != len(actual)+2 {
			rt.Fatalf("children are %v, expected %v; reducer count is %d, expected 1; batch is %+v, expected it to "+
				"succeed with all tasks", actual, expected, reducerCount, b)
		}
	})
}

func TestExplainJobNamesPausedChildFunction(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(10, declareFunction("f"), declareFunction("child"))
	h.patchFunction(model.Declaration{Name: "child", Paused: new(true)})
	h.defineJob(model.JobSpec{Mode: model.ModeMap})
	h.triggerJob()
	w.emitChildren(w.inFlight[0], "child", 1)
	w.completeAllAttempts(model.OutcomeSucceeded)
	explain := &engine.ExplainJob{JobTarget: defaultJob}
	if h.runCycles(explain); !strings.Contains(strings.Join(explain.Reasons, "\n"), "rondo function resume child") {
		t.Fatalf("reasons are %q, expected the command that resumes function child", explain.Reasons)
	}
}

func TestChildrenAreRejectedWhenFunctionNamesExceedSizeLimit(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	h.defineJob(model.JobSpec{Mode: model.ModeMap})
	h.triggerJob()
	for i := range 10 {
		w.emitChildren(w.inFlight[0], strings.Repeat("𠮷", model.MaxNameLength-1)+strconv.Itoa(i), 1)
	}
	w.completeAllAttempts(model.OutcomeSucceeded)
	if task := h.listTasks()[0]; task.State != model.Dead || !strings.Contains(task.LastAttempt.Error, "3900 bytes") {
		t.Errorf("task is %s with error %q, expected dead with the limit of 3900 bytes",
			task.State, task.LastAttempt.Error)
	}
}

func TestMapTaskFailsWhenBatchRowWasDeletedOutsideRondo(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"))
	h.defineJob(model.JobSpec{Mode: model.ModeMap})
	h.triggerJob()
	parent := w.inFlight[0]
	w.emitChildren(parent, "f", 2)
	snapshot := h.readSnapshot()
	deletion := ledger.Changes{GroupState: snapshot.GroupState}
	deletion.Batches.Deleted = snapshot.Batches
	h.requireNoError(h.store.Commit(h.ctx, snapshot.Fence, &deletion))
	h.restartEngine()

	w.completeAllAttempts(model.OutcomeSucceeded)
	h.expectTaskState(parent.taskID(), model.Dead, 1)
}
