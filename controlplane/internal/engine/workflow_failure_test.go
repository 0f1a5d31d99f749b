package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

const orderSteps = `steps: [{name: charge, function: f}, {name: approval, signal: ok, timeout: 3d, after: charge},
	{name: ship, function: f, after: approval},
	{name: refund, function: f, after: charge, ifRun: failed, input: "[steps.approval.state, run.timedOut]"}]`

func (h *runHarness) resumeWith(id model.BatchID, options model.ResumeOptions) *engine.ResumeRun {
	h.advanceClock(time.Millisecond)
	command := &engine.ResumeRun{ID: id, IsRun: true, Options: options}
	_, command.Steps = h.getRun(id)
	h.runCycles(command)
	return command
}

// startChargedOrder starts a run of orderSteps, and lets it reach its approval.
func (h *runHarness) startChargedOrder() model.BatchID {
	id := h.startRun("1")
	h.endStep("charge", model.OutcomeSucceeded)
	return id
}

func TestRunFailureStepRunsOnlyAfterFailureAndItsPrerequisites(t *testing.T) {
	h := newRunHarness(t, orderSteps)
	shipped := h.startChargedOrder()
	require.NoError(t, h.signalRun(shipped, "ok", ""))
	h.endStep("ship", model.OutcomeSucceeded)
	h.expectRun(shipped, "succeeded: succeeded succeeded succeeded skipped")

	declined := h.startRun("1")
	h.endStep("charge", model.OutcomeFailed)
	h.expectRun(declined, "failed: failed pending pending skipped; step charge failed")

	cancelled := h.startChargedOrder()
	h.runCycles(&engine.CancelBatch{ID: cancelled, IsRun: true})
	h.expectRun(cancelled, "cancelled: succeeded cancelled pending pending")

	unapproved := h.startChargedOrder()
	h.restartAfter(72 * time.Hour)
	h.expectRun(unapproved, "running: succeeded timed-out pending running; step approval timed out")
	assert.Equal(t, `["timed-out",false]`, string(h.worker.findStepAttempt("refund").Payload))
	require.ErrorIs(t, h.signalRun(unapproved, "ok", ""), model.Conflict)
	h.endStep("refund", model.OutcomeSucceeded)
	h.expectRun(unapproved, "failed: succeeded timed-out pending succeeded; step approval timed out")
}

func TestFailureStepsStartAfterOtherHandlersStopAndOutliveRunTimeout(t *testing.T) {
	h := newRunHarness(t, `timeout: 1s, steps: [{name: a, function: f}, {name: b, ifRun: timed-out, sleep: 1h},
		{name: c, function: f, after: b, input: run.timedOut}, {name: d, function: f, ifFailed: a}]`)
	id := h.startRun("1")
	h.advanceClock(time.Second)
	h.expectRun(id, "running: running pending pending pending; it timed out")
	h.endStep("a", model.OutcomeCancelled)
	h.expectRun(id, "running: cancelled waiting pending skipped")
	h.restartAfter(time.Hour)
	assert.Equal(t, "true", string(h.worker.findStepAttempt("c").Payload))
	h.endStep("c", model.OutcomeSucceeded)
	h.expectRun(id, "failed: cancelled succeeded succeeded skipped; it timed out")
}

func TestStepConditionsDistinguishFailureFromTimeout(t *testing.T) {
	const steps = `{name: any, function: f, ifFailed: a}, {name: late, function: f, ifTimedOut: a},
		{name: next, function: f, after: a}, {name: run-late, function: f, ifRun: timed-out}]`
	for _, c := range []struct {
		onFailure string
		outcome   model.Outcome
		expected  string
	}{
		{"stop", model.OutcomeSucceeded, "succeeded: succeeded skipped skipped succeeded skipped"},
		{"stop", model.OutcomeFailed, "failed: failed succeeded skipped pending skipped"},
		{"stop", model.OutcomeCancelled, "failed: timed-out succeeded succeeded pending skipped"},
		{"continue", model.OutcomeFailed, "succeeded: failed succeeded skipped succeeded skipped"},
		{"continue", model.OutcomeCancelled, "succeeded: timed-out succeeded succeeded succeeded skipped"},
	} {
		h := newRunHarness(t, "steps: [{name: a, function: f, timeout: 1s, onFailure: "+c.onFailure+"}, "+steps)
		id := h.startRun("1")
		if c.outcome == model.OutcomeCancelled {
			h.advanceClock(time.Second)
		}
		h.endStep("a", c.outcome)
		h.worker.completeUntilIdle(model.OutcomeSucceeded)
		h.expectRun(id, c.expected)
	}
}

func TestFailedFailureStepStopsOnlyItsSuccessorsAndIsResumed(t *testing.T) {
	h := newRunHarness(t, `steps: [{name: a, function: f}, {name: refund, function: f, ifRun: failed},
		{name: receipt, function: f, after: refund}, {name: release, function: f, ifRun: failed}]`)
	id := h.startRun("1")
	h.endStep("a", model.OutcomeFailed)
	h.endStep("refund", model.OutcomeFailed)
	h.endStep("release", model.OutcomeSucceeded)
	h.expectRun(id, "failed: failed failed skipped succeeded; step a failed")
	run, _ := h.getRun(id)
	assert.Contains(t, run.Reason, "afterwards, step refund failed")

	resumed := h.resumeWith(id, model.ResumeOptions{})
	require.NoError(t, resumed.Err)
	assert.True(t, resumed.Outcome.IsHandlingFailure)
	h.expectRun(id, "running: failed running pending succeeded")
	h.worker.completeUntilIdle(model.OutcomeSucceeded)
	h.expectRun(id, "failed: failed succeeded succeeded succeeded; step a failed")
	run, _ = h.getRun(id)
	assert.NotContains(t, run.Reason, "refund")
}

func TestResumeAfterFailureStepsRequiresForce(t *testing.T) {
	h := newRunHarness(t, orderSteps)
	declined := h.startRun("1")
	h.endStep("charge", model.OutcomeFailed)
	require.NoError(t, h.resumeWith(declined, model.ResumeOptions{}).Err, "its refund was skipped")
	h.endStep("charge", model.OutcomeSucceeded)
	require.NoError(t, h.signalRun(declined, "ok", ""))
	h.endStep("ship", model.OutcomeFailed)
	h.endStep("refund", model.OutcomeSucceeded)

	require.ErrorContains(t, h.resumeWith(declined, model.ResumeOptions{}).Err, "its failure step refund has run")
	require.NoError(t, h.resumeWith(declined, model.ResumeOptions{Force: true}).Err)
	h.expectRun(declined, "running: succeeded succeeded running pending")
	h.endStep("ship", model.OutcomeSucceeded)
	h.expectRun(declined, "succeeded: succeeded succeeded succeeded skipped")
}

func TestCancelStopsFailureSteps(t *testing.T) {
	h := newRunHarness(t, "steps: [{name: a, function: f}, {name: b, signal: s, ifFailed: a}, {name: c, function: f, after: b}]")
	id := h.startRun("1")
	h.endStep("a", model.OutcomeFailed)
	h.runCycles(&engine.CancelBatch{ID: id, IsRun: true})
	h.expectRun(id, "failed: failed cancelled pending; step a failed")
}
