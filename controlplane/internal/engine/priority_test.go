package engine_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

func declareWithPriority(name string, priority int) model.Declaration {
	return declareWithSettings(name, model.Settings{Priority: &priority})
}

// declareAscendingPriorities returns count functions in ascending order of priority. The engine reads their queues in
// the same order.
func declareAscendingPriorities(count int) (functions []model.Declaration) {
	for i := range count {
		functions = append(functions, declareWithPriority("f"+strconv.Itoa(1000+i), i-model.MaxPriority))
	}
	return functions
}

func TestPriorityAppliesDuringInitialQueueReads(t *testing.T) {
	// The engine needs several cycles to read the queues of 200 functions.
	for _, count := range []int{2, 200} {
		for _, options := range []model.SubmitOptions{{}, {Key: "x"}} {
			h, functions := newHarness(t), declareAscendingPriorities(count)
			ids := []model.TaskID{
				h.submitDefaultTask(functions[0].Name), h.submitTask(functions[count/2].Name, options).ID,
			}
			w := h.joinWorker(1, functions...)
			w.expectInFlightTasks(ids[1])

			ids = append(ids, h.submitTask(functions[count/2].Name, options).ID)
			h.restartEngine()
			w.completeFirstAttemptSlowly()
			w.expectInFlightTasks(ids[2])
			w.completeFirstAttemptSlowly()
			w.expectInFlightTasks(ids[0])
		}
	}
}

func TestTaskPrioritySurvivesRestart(t *testing.T) {
	h, functions := newHarness(t), declareAscendingPriorities(200)
	h.submitDefaultTask(functions[100].Name)
	urgent := h.submitTask(functions[99].Name, model.SubmitOptions{Priority: 2}).ID
	h.restartEngine()
	// With this declaration order, the queue of the task without its own priority is read first.
	h.joinWorker(1, slices.Concat(functions[100:], functions[:100])...).expectInFlightTasks(urgent)
}

func TestBatchUsesFunctionPriorityAfterRestart(t *testing.T) {
	h := newHarnessWithBuffer(t, 16<<10)
	h.defineJob(model.JobSpec{Shards: &model.Shards{Count: 200}})
	h.triggerJob()
	h.submitTasks("low", 5)
	h.restartEngine()
	w := h.joinWorker(200, declareFunction("low"), declareWithPriority("f", 1))
	w.expectOnlyFunction("f", 200)
}

func TestPriorityAppliesToBacklogLargerThanPrefetchBuffer(t *testing.T) {
	// The last case has one key per task, which exceeds the capacity of the fair queue.
	for _, keys := range [][]string{make([]string, 600), generateKeys(600, 1), generateKeys(600, 600)} {
		h := newHarnessWithBuffer(t, 16<<10)
		h.submitWithKeys(keys...)
		h.submitTasks("low", 200)
		h.restartEngine()
		w := h.joinWorker(200, declareFunction("low"), declareWithPriority("f", 1))
		w.runDuration = time.Second
		for _, function := range []string{"f", "f", "f", "low"} {
			w.expectOnlyFunction(function, 200)
			w.completeAllAttempts(model.OutcomeSucceeded)
		}
	}
}

func TestUnloadedQueueBlocksOnlyItsOwnWorkers(t *testing.T) {
	h := newHarness(t)
	other := h.joinWorker(1, declareWithPriority("other", -model.MaxPriority))
	h.singleCycle = true
	h.joinWorker(1, declareAscendingPriorities(200)...)
	other.expectInFlightTasks(h.submitDefaultTask("other"))
}

func TestInitialQueueReadsShareCycleByteBudget(t *testing.T) {
	const functionCount, maxCycleBytes = 200, 256 << 10
	h := newHarnessWithBuffer(t, 32<<20)
	h.singleCycle = true
	h.joinWorker(1, declareAscendingPriorities(functionCount)...)
	for queueCount, cycleCount := 0, 1; queueCount < 2*functionCount; cycleCount++ {
		h.now++
		reads, bytes := h.engine.BeginCycle(h.now, nil), 0
		for _, queue := range reads.Queues {
			queueCount, bytes = queueCount+1, bytes+queue.MaxBytes
		}
		queueCount += len(reads.Priorities)
		// The last read of a cycle may exceed maxCycleBytes by up to 4 KiB.
		if bytes > maxCycleBytes+4<<10 || cycleCount > 10 {
			t.Fatalf("cycle %d reads %d bytes, with %d queues read in total; expected at most %d bytes per cycle "+
				"and 10 cycles", cycleCount, bytes, queueCount, maxCycleBytes+4<<10)
		}
		h.engine.Decide(&ledger.ReadResult{
			Queues:     slices.Repeat([]ledger.QueuePage{{Next: model.EndOfQueue}}, len(reads.Queues)),
			Priorities: make([][]int, len(reads.Priorities)),
		})
	}
}

func TestPriorityAppliesToUnloadedTasks(t *testing.T) {
	h := newHarnessWithBuffer(t, 16<<10)
	w := h.joinWorker(10, declareFunction("f"), declareFunction("g"))
	w.runDuration = time.Second
	h.submitTasks("f", 15)
	h.submitTasks("g", 15)
	urgent := model.Submission{
		Function: "f", Payload: []byte(strings.Repeat("1", 900)), Key: "x", Priority: 1,
	}
	h.runCycles(&engine.Submit{Submissions: slices.Repeat([]model.Submission{urgent}, 30)})
	for round := range 3 {
		w.completeAllAttempts(model.OutcomeSucceeded)
		w.expectInFlightCount(10)
		if slices.ContainsFunc(w.inFlight, func(attempt *inFlightAttempt) bool { return attempt.Key == "" }) {
			t.Fatalf("a task of priority 0 started in round %d, expected only tasks of priority 1", round)
		}
	}
	w.completeAllAttempts(model.OutcomeSucceeded)
	w.expectInFlightCount(10)
}

func TestDispatchAssignsHighestPriorityFirst(t *testing.T) {
	h := newHarness(t)
	w := h.joinWorker(1, declareFunction("f"), declareWithSettings("g", model.Settings{Priority: new(5)}))
	submitWithPriority := func(function string, priority int) model.TaskID {
		return h.submitTask(function, model.SubmitOptions{Priority: priority}).ID
	}
	running := submitWithPriority("f", 0)
	low := submitWithPriority("f", -1)
	normal := submitWithPriority("f", 0)
	lowered := submitWithPriority("g", -3)
	g := submitWithPriority("g", 0)
	high := submitWithPriority("f", 9)
	h.restartAfter(time.Second)
	for _, expected := range []model.TaskID{running, high, g, lowered, normal, low} {
		if actual := w.completeFirstAttemptSlowly().taskID(); actual != expected {
			t.Fatalf("task %d started, expected %d", actual, expected)
		}
	}
}

func TestPriorityAppliesWhenKeysExceedFairQueueCapacity(t *testing.T) {
	for _, backlogPriority := range []int{0, -5, 99} {
		for _, withRestart := range []bool{false, true} {
			t.Run(fmt.Sprint(backlogPriority, withRestart), func(t *testing.T) {
				h := newHarnessWithBuffer(t, 16<<10) // the fair queue has capacity for about 70 keys
				backlog := new(engine.Submit)
				for i := range 2000 {
					backlog.Submissions = append(backlog.Submissions,
						model.Submission{Function: "f", Key: fmt.Sprint(i), Priority: backlogPriority})
				}
				h.runCycles(backlog)
				urgent := h.submitTask("f", model.SubmitOptions{Key: "urgent", Priority: backlogPriority + 1}).ID
				if withRestart {
					h.restartEngine()
				}
				h.joinWorker(1, declareFunction("f")).expectInFlightTasks(urgent)
			})
		}
	}
}
