package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// openRunCount exceeds both the runs that one cycle loads and the runs that stay in memory in these tests.
const openRunCount = 300

func (h *runHarness) startRuns(count int) {
	var commands []engine.Command
	for range count {
		commands = append(commands, &engine.TriggerJob{Job: workflowRef})
	}
	h.runCycles(commands...)
}

func (h *runHarness) countRuns(state model.BatchState) int {
	runs, err := h.store.ListBatches(h.ctx, h.group, ledger.BatchFilter{Runs: true, State: state, Limit: 9999})
	h.requireNoError(err)
	return len(runs.Batches)
}

// countResidentRuns restarts the engine, and returns the number of runs that a start loads.
func (h *runHarness) countResidentRuns() int {
	snapshot := h.readSnapshot()
	h.restartAfter(0)
	return len(snapshot.Batches)
}

func TestWaitingRunsAreParkedAndWakeInPages(t *testing.T) {
	h := newRunHarness(t, fmt.Sprintf("maxRuns: %d, steps: [{name: a, sleep: 1h}]", openRunCount))
	h.startRuns(openRunCount)
	assert.Zero(t, h.countResidentRuns())
	overLimit := &engine.TriggerJob{Job: workflowRef}
	h.runCycles(overLimit)
	require.ErrorIs(t, overLimit.Err, model.Overloaded)

	h.restartAfter(time.Hour)
	assert.Equal(t, openRunCount, h.countRuns(model.BatchSucceeded))
	h.expectRun(h.startRun("1"), "running: waiting")
}

func TestRunsWithQueuedTasksAreParkedAboveLimit(t *testing.T) {
	h := newRunHarness(t, "blocking: parallel, steps: [{name: a, function: f}, {name: b, function: f, after: a}]")
	h.config.MaxResidentRuns = 20
	h.restartAfter(0)
	h.startRuns(openRunCount)
	assert.Equal(t, 20, h.countResidentRuns())

	h.repeatWhile("all runs to end", h.worker.hasInFlightAttempts, func() {
		for _, attempt := range h.worker.inFlight {
			require.Equal(t, "w", attempt.Step.GetWorkflow())
		}
		h.worker.completeAllAttempts(model.OutcomeSucceeded)
	})
	assert.Equal(t, openRunCount, h.countRuns(model.BatchSucceeded))
}

func TestCleanerKeepsTasksOfParkedRunsUntilTheyAreRead(t *testing.T) {
	h := newRunHarness(t, "blocking: parallel, steps: [{name: a, function: f}]")
	h.patchFunction(model.Declaration{Name: "f", Paused: new(true)})
	h.config.MaxResidentRuns = -1
	h.restartAfter(0)
	h.startRuns(openRunCount)
	var commands []engine.Command
	for id := range model.TaskID(openRunCount) {
		commands = append(commands, h.newActionCommand(model.ActionMarkDone, id+1))
	}
	h.singleCycle = true
	h.runCycles(commands...)
	h.singleCycle = false
	require.Equal(t, openRunCount, h.countRuns(model.BatchRunning))
	h.restartAfter(2 * h.config.Retention)
	assert.Equal(t, openRunCount, h.countRuns(model.BatchSucceeded))
}

func TestParkedRunsObeyChangedBlockingStrategy(t *testing.T) {
	const steps = "steps: [{name: a, signal: s}]"
	h := newRunHarness(t, steps)
	h.startRuns(openRunCount)
	h.redefineWorkflow("blocking: discard, " + steps)
	discarded := &engine.TriggerJob{Job: workflowRef}
	h.runCycles(discarded)
	require.ErrorContains(t, discarded.Err, "blocked by an earlier run")

	h.redefineWorkflow("blocking: overwrite, " + steps)
	h.expectRun(h.startRun("1"), "running: waiting")
	assert.Equal(t, openRunCount, h.countRuns(model.BatchCancelled))
}

func TestParkedRunsAreDependants(t *testing.T) {
	h := newRunHarness(t, "steps: [{name: a, signal: s}, {name: b, job: j, after: a}]")
	h.startRuns(openRunCount)
	h.redefineWorkflow("steps: [{name: a, signal: s}]")
	h.restartAfter(0)
	for _, ref := range []model.JobRef{{Name: "j"}, workflowRef} {
		deletion := &engine.DeleteJob{Job: ref}
		h.runCycles(deletion)
		require.ErrorContains(t, deletion.Err, "unfinished runs (300)")
	}

	h.singleCycle = true
	h.runCycles(&engine.DeleteJob{Job: workflowRef, Force: true})
	h.singleCycle = false
	h.restartAfter(time.Second)
	assert.Equal(t, openRunCount, h.countRuns(model.BatchCancelled))
	h.expectRun(1, "cancelled: cancelled pending; its workflow was deleted")
}

func TestExplainingParkedRunWritesNothing(t *testing.T) {
	h := newRunHarness(t, "timeout: 2d, steps: [{name: a, signal: s, timeout: 1d}, {name: b, sleep: 1h}]")
	h.startRuns(3)
	h.onCommit = func(d *engine.Decision) { assert.Zero(t, d.Changes.ParkedRuns) }
	run, workflow := &engine.ExplainRun{ID: 2, IsRun: true}, &engine.ExplainJob{Job: workflowRef}
	h.runCycles(run, workflow)
	assert.Regexp(t, "^its step a, which times out at 2030-01-02T.*, waits for signal s: `rondo run signal 2 s` sends it\n"+
		"its step b sleeps until 2030-01-01T01:.*\nthe run times out at 2030-01-03T.*$", strings.Join(run.Reasons, "\n"))
	assert.Regexp(t, "^run 1 is running: its step a.* waits for signal s.*; 2 more are unfinished$", workflow.Reasons[1])
}
