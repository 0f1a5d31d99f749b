package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
)

// startFailedRun returns a run whose step a has succeeded with task 1, whose decision has selected b, and whose step b
// has failed with task 2.
func startFailedRun(t *testing.T) (*runHarness, model.BatchID) {
	h := newRunHarness(t, `steps: [{name: a, function: f}, {name: d, after: a, decide: [{then: b}]},
		{name: b, function: f, args: 1}, {name: c, function: f, after: b}]`)
	id := h.startRun("0")
	h.endStep("a", model.OutcomeSucceeded)
	h.endStep("b", model.OutcomeFailed)
	return h, id
}

const (
	stepA, stepD = "{name: a, function: f}, ", "{name: d, after: a, decide: [{then: b}]}, "
	stepB, stepC = "{name: b, function: f, args: 1}, ", "{name: c, function: f, after: b}, "
)

func TestResumeWithCurrentDefinitionMatchesStepsByName(t *testing.T) {
	for name, c := range map[string]struct {
		steps          string
		expected       model.ResumeOutcome
		expectedStates string
		// expectedTask is the task that runs next.
		expectedTask model.TaskID
	}{
		"unchanged and reordered": {stepC + stepB + stepD + stepA, model.ResumeOutcome{}, "running pending", 2},
		"changed input gets a new task": {
			stepA + stepD + "{name: b, function: f, args: 2}, " + stepC,
			model.ResumeOutcome{Changed: []string{"b"}}, "running pending", 3,
		},
		"changed timeout retries the task": {
			stepA + stepD + "{name: b, function: f, args: 1, timeout: 1h}, " + stepC,
			model.ResumeOutcome{Changed: []string{"b"}}, "running pending", 2,
		},
		"succeeded step is not repeated": {
			"{name: a, job: j}, " + stepD + stepB + stepC, model.ResumeOutcome{Kept: []string{"a"}}, "running pending", 2,
		},
		"step added before the failed one runs first": {
			stepA + stepD + "{name: x, function: f}, {name: b, function: f, args: 1, after: x}, " + stepC,
			model.ResumeOutcome{Added: []string{"x"}, Changed: []string{"b"}}, "pending pending running", 3,
		},
		"step added before a succeeded one is skipped": {
			"{name: x, job: j}, {name: a, function: f, after: x}, " + stepD + stepB + stepC,
			model.ResumeOutcome{Added: []string{"x"}, Changed: []string{"a"}, Skipped: []string{"x"}},
			"running pending skipped", 2,
		},
		"failed step is removed": {
			stepA + "{name: c, function: f, after: a}",
			model.ResumeOutcome{Changed: []string{"c"}, Removed: []string{"d", "b"}}, "skipped running", 3,
		},
	} {
		t.Run(name, func(t *testing.T) {
			h, id := startFailedRun(t)
			h.redefineWorkflow("steps: [" + c.steps + "]")
			resumed := h.resumeWith(id, model.ResumeOptions{UseCurrentDefinition: true})
			require.NoError(t, resumed.Err)
			c.expected.UsesCurrentDefinition = true
			assert.Equal(t, c.expected, resumed.Outcome)
			h.expectRun(id, "running: succeeded succeeded "+c.expectedStates+";")
			h.worker.expectInFlightTasks(c.expectedTask)

			h.restartAfter(0)
			h.worker.completeUntilIdle(model.OutcomeSucceeded)
			h.expectRun(id, "succeeded")
			assert.Equal(t, `"b"`, h.listResults(id)[1], "the result of a kept step")
		})
	}
}

func TestResumeRejectsDefinitionThatContradictsRun(t *testing.T) {
	for steps, expected := range map[string]string{
		"{name: renamed, function: f}, {name: d, after: renamed, decide: [{then: b}]}, " + stepB: "its step a has already run f, which the new step renamed would repeat",
		stepA + "{name: d, after: a, decide: [{then: c}]}, " + stepB + stepC:                     "its decision d has selected b, which is no longer a branch",
		"{name: a, decide: [{then: d}]}, " + stepD + stepB:                                       "its step a has already run, and has changed",
	} {
		h, id := startFailedRun(t)
		h.redefineWorkflow("steps: [" + steps + "]")
		require.ErrorContains(t, h.resumeWith(id, model.ResumeOptions{UseCurrentDefinition: true}).Err, expected)
		h.expectRun(id, "failed: succeeded succeeded failed pending")

		resumed := h.resumeWith(id, model.ResumeOptions{})
		require.NoError(t, resumed.Err)
		assert.Equal(t, model.ResumeOutcome{IsOutdated: true}, resumed.Outcome)
	}
}

func TestResumeKeepsChangedStepWhoseTaskWasRetried(t *testing.T) {
	h, id := startFailedRun(t)
	require.NoError(t, h.retryTask(2))
	h.endStep("b", model.OutcomeSucceeded)
	h.redefineWorkflow("steps: [" + stepA + stepD + "{name: b, function: f, args: 2}, " + stepC + "]")
	assert.Equal(t, []string{"b"}, h.resumeWith(id, model.ResumeOptions{UseCurrentDefinition: true}).Outcome.Kept)
	h.expectRun(id, "running: succeeded succeeded succeeded running")
}
