package engine_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

func TestSetResourceLimitsBoundsMemory(t *testing.T) {
	const taskCount, largeBufferBytes, smallBufferBytes = 20_000, 8 << 20, 256 << 10
	h := newHarnessWithBuffer(t, largeBufferBytes)
	w := h.joinWorker(64, declareFunction("f"))
	warmUpDurationEstimate(h, "f")
	h.submitTasks("f", taskCount)
	if memoryBytes := h.engine.GetMemoryBytes(); memoryBytes < largeBufferBytes {
		t.Fatalf("memory of the backlog is %d bytes, expected at least %d", memoryBytes, largeBufferBytes)
	}

	h.engine.SetResourceLimits(engine.ResourceLimits{BufferBytes: smallBufferBytes})
	completedCount := 0
	h.repeatWhile("the worker to become idle", w.hasInFlightAttempts, func() {
		completedCount += len(w.inFlight)
		w.completeAllAttempts(model.OutcomeSucceeded)
		// The prefetch buffer may use BufferBytes, and the in-flight tasks at most as much again.
		maxBytes := 2*smallBufferBytes + 2*new(model.Task).EstimateSize()
		if memoryBytes := h.engine.GetMemoryBytes(); memoryBytes > maxBytes {
			t.Fatalf("memory after %d tasks is %d bytes, expected at most %d", completedCount, memoryBytes, maxBytes)
		}
	})
	if memoryBytes := h.engine.GetMemoryBytes(); completedCount != taskCount || memoryBytes != 0 {
		t.Errorf("%d of %d tasks completed and memory is %d bytes, expected all tasks and 0 bytes",
			completedCount, taskCount, memoryBytes)
	}
}

func TestBacklogsShareMemoryLimit(t *testing.T) {
	const functionCount, bufferBytes = 16, 256 << 10
	h := newHarnessWithBuffer(t, bufferBytes)
	var declarations []model.Declaration
	for i := range functionCount {
		declarations = append(declarations, declareFunction("f"+strconv.Itoa(i)))
	}
	h.joinWorker(1, declarations...)
	for _, f := range declarations {
		h.submitTasks(f.Name, 1000)
		// Each prefetch buffer may exceed its budget by one task.
		maxBytes := 2*bufferBytes + functionCount*new(model.Task).EstimateSize()
		if memoryBytes := h.engine.GetMemoryBytes(); memoryBytes > maxBytes {
			t.Fatalf("memory with the backlog of %s is %d bytes, expected at most %d", f.Name, memoryBytes, maxBytes)
		}
	}
}

func TestFairQueueDoesNotExhaustMemoryOfOtherFunctions(t *testing.T) {
	h := newHarnessWithBuffer(t, 64<<10)
	h.joinWorker(1, declareFunction("f"))
	ids := h.submitWithKeys(generateKeys(1000, 1000)...)
	h.expectExplanation(ids[999], "f has more due tasks or keys of this priority than the node has memory to sort")
	h.expectExplanation(ids[1], "it waits for a free slot")

	w := h.joinWorker(5, declareWithSettings("g", model.Settings{KeyConcurrency: new(1)}))
	largeKeySubmission := model.Submission{Function: "g", Key: "large"}
	h.runCycles(&engine.Submit{Submissions: slices.Repeat([]model.Submission{largeKeySubmission}, 500)})
	h.submitTask("g", model.SubmitOptions{Key: "small"})
	w.expectInFlightCount(2)
}
