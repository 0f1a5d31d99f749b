package engine_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle/cycletest"
)

var workflowRef = model.JobRef{Workflow: true, Name: "w"}

// runHarness has a worker for function f, whose tasks have one attempt, and the workflow w.
type runHarness struct {
	*harness
	test   *testing.T
	worker *fakeWorker
}

// newRunHarness defines w with workflowKeys, which are the YAML keys of a manifest entry.
func newRunHarness(t *testing.T, workflowKeys string) *runHarness {
	h := &runHarness{harness: newHarness(t), test: t}
	h.worker = h.joinWorker(10, declareWithSettings("f", singleAttempt))
	h.defineJob(model.JobSpec{})
	h.redefineWorkflow(workflowKeys)
	return h
}

func (h *runHarness) redefineWorkflow(workflowKeys string) {
	h.test.Helper()
	h.defineWorkflow(cycletest.ParseManifest(h.test, "workflows: [{name: w, "+workflowKeys+"}]").Workflows[0].WorkflowSpec)
}

func (h *runHarness) endStep(name string, outcome model.Outcome) {
	h.test.Helper()
	h.worker.completeAttempts(outcome, h.worker.findStepAttempt(name))
}

func newSignalCommand(id model.BatchID, name, payload string) *engine.SignalRun {
	return &engine.SignalRun{Address: model.RunAddress{ID: id}, Signal: model.Signal{Name: name, Payload: []byte(payload)}}
}

func (h *runHarness) signalRun(id model.BatchID, name, payload string) error {
	command := newSignalCommand(id, name, payload)
	h.runCycles(command)
	return command.Err
}

func (h *runHarness) listResults(id model.BatchID) (results []string) {
	_, steps := h.getRun(id)
	for _, s := range steps {
		results = append(results, string(s.Result))
	}
	return results
}

func TestSignalStepsReadSignalsInOrderOfArrival(t *testing.T) {
	h := newRunHarness(t, `steps: [{name: a, function: f}, {name: b, signal: s, after: a}, {name: c, signal: s, after: b},
		{name: d, signal: s, after: c}, {name: e, function: f, after: d, input: "[steps.c.result, steps.d.result]"}]`)
	id, large := h.startRun("1"), strconv.Quote(strings.Repeat("x", 2000))
	require.NoError(t, h.signalRun(id, "s", large))
	require.NoError(t, h.signalRun(id, "s", "2"))
	h.restartAfter(time.Second)
	h.endStep("a", model.OutcomeSucceeded)
	h.expectRun(id, "running: succeeded succeeded succeeded waiting pending")

	h.restartAfter(time.Hour)
	require.NoError(t, h.signalRun(id, "s", "3"))
	assert.Equal(t, []string{large, "2", "3"}, h.listResults(id)[1:4])
	assert.Equal(t, "[2,3]", string(h.worker.findStepAttempt("e").Payload))
}

func TestSignalIsStoredForRunThatHasNotStarted(t *testing.T) {
	h := newRunHarness(t, "blocking: serial, steps: [{name: a, signal: s}]")
	first, second := h.startRun("1"), h.startRun("2")
	require.NoError(t, h.signalRun(second, "s", "20"))
	require.ErrorIs(t, h.signalRun(second, "typo", "0"), model.Invalid)
	h.restartAfter(time.Second)
	require.NoError(t, h.signalRun(first, "s", "10"))
	h.expectRun(second, "succeeded: succeeded")
	assert.Equal(t, []string{"20"}, h.listResults(second))
}

func TestSignalIsRejectedIfNoStepCanReadIt(t *testing.T) {
	h := newRunHarness(t, "steps: [{name: a, signal: first}, {name: b, function: f, after: a}, {name: c, signal: last, after: b}]")
	id := h.startRun("1")
	require.ErrorContains(t, h.signalRun(id, "frist", ""), `no step that waits for signal "frist": its signals are first, last`)
	require.ErrorIs(t, h.signalRun(id+1, "first", ""), model.NotFound)
	require.NoError(t, h.signalRun(id, "first", ""))
	require.ErrorContains(t, h.signalRun(id, "first", ""), "its step a has already ended as succeeded")

	halfLimit := strings.Repeat("1", model.MaxRunSignalBytes/2+1)
	require.NoError(t, h.signalRun(id, "last", halfLimit))
	require.ErrorContains(t, h.signalRun(id, "last", halfLimit), "and the limit is 4194304")
	var commands []engine.Command
	for range model.MaxRunSignals - 1 {
		commands = append(commands, newSignalCommand(id, "last", ""))
	}
	h.runCycles(commands...)
	require.ErrorContains(t, h.signalRun(id, "last", ""), "the limit of 100 unread signals")

	h.endStep("b", model.OutcomeSucceeded)
	err := h.signalRun(id, "last", "")
	require.ErrorIs(t, err, model.Conflict)
	require.ErrorContains(t, err, "it has already ended as succeeded")
}

func TestResentSignalIsDuplicateUntilDayAfterRunEnds(t *testing.T) {
	h := newRunHarness(t, "steps: [{name: a, signal: s}]")
	byKey := model.RunAddress{Workflow: "w", IdempotentID: "order"}
	sendSignal := func(address model.RunAddress, dedupID string, before ...engine.Command) *engine.SignalRun {
		command := &engine.SignalRun{Address: address, Signal: model.Signal{Name: "s", DedupID: dedupID}}
		h.runCycles(append(before, command)...)
		return command
	}
	require.ErrorIs(t, sendSignal(byKey, "d").Err, model.NotFound)
	first := sendSignal(byKey, "d", &engine.TriggerJob{Job: workflowRef, IdempotentID: "order"})
	require.NoError(t, first.Err)
	h.expectRun(first.Run, "succeeded")
	require.ErrorIs(t, sendSignal(byKey, "other").Err, model.Conflict)

	h.restartAfter(23 * time.Hour)
	next := &engine.TriggerJob{Job: workflowRef, IdempotentID: "order"}
	h.runCycles(next)
	for _, address := range []model.RunAddress{byKey, {ID: first.Run}} {
		resent := sendSignal(address, "d")
		require.NoError(t, resent.Err)
		assert.True(t, resent.Duplicate)
		assert.Equal(t, first.Run, resent.Run)
	}
	h.expectRun(next.Batch, "running: waiting")

	h.restartAfter(2 * time.Hour)
	assert.Equal(t, next.Batch, sendSignal(byKey, "d").Run)
	h.expectRun(next.Batch, "succeeded")
}

func TestSleepStepEndsAtItsTime(t *testing.T) {
	for action, expectedSleep := range map[string]time.Duration{
		"sleep: 3d":                        72 * time.Hour,
		"sleepUntil: context.at":           48 * time.Hour,
		"sleepUntil: 2030-01-02T00:00:00Z": 24 * time.Hour,
		`sleepUntil: 'steps.a.endedAt + duration(context.delay)'`: time.Hour,
	} {
		t.Run(action, func(t *testing.T) {
			h := newRunHarness(t, "steps: [{name: a, sleepUntil: run.scheduledAt}, {name: b, after: a, "+action+"}]")
			id := h.startRun(`{"at": "2030-01-03T01:00:00+01:00", "delay": "1h"}`)
			h.restartAfter(expectedSleep - time.Millisecond)
			h.expectRun(id, "running: succeeded waiting")
			h.advanceClock(time.Millisecond)
			h.expectRun(id, "succeeded: succeeded succeeded")
		})
	}
}

func TestSleepUntilFailsRunIfValueIsNoTime(t *testing.T) {
	h := newRunHarness(t, "steps: [{name: a, sleepUntil: context}]")
	h.expectRun(h.startRun("5"), "failed: failed; step a failed: sleepUntil context: the result has type int")
}

func TestStepTimeoutCancelsWorkAndIsVisibleToExpressions(t *testing.T) {
	for _, action := range []string{"function: f", "job: j", "signal: s", "sleep: 1h"} {
		t.Run(action, func(t *testing.T) {
			h := newRunHarness(t, fmt.Sprintf(`steps: [{name: a, %s, timeout: 2s, onFailure: continue},
		{name: b, function: f, after: a, input: steps.a.state}]`, action))
			id := h.startRun("1")
			h.advanceClock(1900 * time.Millisecond)
			_, steps := h.getRun(id)
			require.True(t, steps[0].State.IsActive() && !steps[0].IsTimingOut)
			h.advanceClock(100 * time.Millisecond)
			if steps[0].State == model.StepRunning {
				h.expectTaskState(1, model.Cancelled, 1)
				h.expectRun(id, "running: running pending") // the handler has not stopped
				h.worker.completeAllAttempts(model.OutcomeCancelled)
			}
			h.expectRun(id, "running: timed-out running")
			assert.Equal(t, `"timed-out"`, string(h.worker.findStepAttempt("b").Payload))
		})
	}
}

func TestResumeRestartsTimeoutAndKeepsEndOfSleep(t *testing.T) {
	h := newRunHarness(t, "steps: [{name: a, signal: s, timeout: 1h}, {name: b, sleep: 90m}]")
	id := h.startRun("1")
	h.restartAfter(time.Hour)
	h.expectRun(id, "failed: timed-out cancelled; step a timed out: signal s did not arrive within 1h")
	h.advanceClock(time.Second)
	require.NoError(t, h.resumeRun(id))
	h.restartAfter(30 * time.Minute)
	h.expectRun(id, "running: waiting succeeded")
	h.restartAfter(30 * time.Minute)
	h.expectRun(id, "failed: timed-out succeeded")
}
