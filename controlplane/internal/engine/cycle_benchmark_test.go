package engine_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// BenchmarkSingleSubmits measures the engine without ledger I/O. Every case submits the same number of tasks per
// iteration, so a slower case indicates work proportional to the functions or workers that a cycle does not use.
func BenchmarkSingleSubmits(b *testing.B) {
	for _, c := range []struct{ functions, workers int }{{1, 1}, {100, 1}, {1000, 1}, {1, 50}, {1, 500}, {100, 500}} {
		b.Run(fmt.Sprintf("functions=%d/workers=%d", c.functions, c.workers), func(b *testing.B) {
			h, functions := newHarnessWithBuffer(b, 32<<20), make([]model.Declaration, c.functions)
			for i := range functions {
				functions[i] = declareFunction("f" + strconv.Itoa(i))
			}
			for range c.workers {
				h.joinWorker(max(8, 64/c.workers), functions...).runDuration = time.Second
			}
			var engineTime time.Duration
			runCycle := func(commands []engine.Command) {
				h.now++
				startedAt := time.Now()
				if reads := h.engine.BeginCycle(h.now, commands); !reads.IsEmpty() {
					b.Fatalf("read set is %+v, expected it to be empty", reads)
				}
				decision := h.engine.Decide(new(ledger.ReadResult))
				engineTime += time.Since(startedAt)
				h.deliverEnvelopes(decision)
			}
			// This exceeds the slots of a single worker, so some queues fill and drain in each iteration.
			const submitsPerRound = 96
			taskCount := 0
			for b.Loop() {
				submits := make([]engine.Command, submitsPerRound)
				for i := range submits {
					submits[i] = &engine.Submit{
						Submissions: []model.Submission{{Function: functions[taskCount%c.functions].Name}},
					}
					taskCount++
				}
				commands := submits
				h.repeatWhile("all tasks to end", func() bool { return len(commands) > 0 }, func() {
					runCycle(commands)
					commands = h.buildSuccessCommands()
				})
			}
			b.ReportMetric(float64(engineTime)/float64(taskCount), "engine-ns/task")
		})
	}
}

// buildSuccessCommands returns one command for each worker with in-flight attempts, which reports them as succeeded.
func (h *harness) buildSuccessCommands() (commands []engine.Command) {
	for _, w := range h.workers {
		if len(w.inFlight) > 0 {
			commands = append(commands, &engine.ReportWorkerStatus{
				Status: w.buildResultStatus(model.OutcomeSucceeded, w.inFlight...),
			})
		}
	}
	return commands
}
