package workflows_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/manifest"
	"github.com/rondo/rondo/schedulers/cron"
	"github.com/rondo/rondo/workflows"
)

func TestValidationRejectsInvalidWaitsAndFailureSteps(t *testing.T) {
	const undo = "{name: undo, function: f, ifRun: failed}, "
	for steps, expected := range map[string]string{
		"{name: b, signal: s, sleep: 1h}":                            "requires exactly one of job, function, decide, signal",
		"{name: b, signal: 'a b'}":                                   "signal: ",
		"{name: b, signal: s, input: context}":                       "input: only a step that runs a job or a function",
		"{name: b, sleep: 5}":                                        "sleep",
		"{name: b, sleepUntil: 1 + 1}":                               "has type int, but must be a timestamp",
		"{name: b, sleepUntil: '\"tomorrow\"'}":                      "sleepUntil: ",
		"{name: b, sleepUntil: steps.a.endedAt}":                     "it reads step a, which does not come before it",
		"{name: b, decide: [{then: a}], timeout: 1s}":                "timeout: only a step that is not a decision",
		"{name: b, function: f, ifFailed: aa}":                       `ifFailed: there is no step "aa"`,
		"{name: b, function: f, ifTimedOut: b}":                      "it is in a cycle",
		"{name: b, function: f, ifRun: cancelled}":                   "The choices are: failed, timed-out",
		"{name: b, function: f, ifRun: failed, ifFailed: a}":         "ifRun: cannot be combined",
		undo + "{name: b, decide: [{then: undo}]}":                   "so decision b cannot select it",
		undo + "{name: b, function: f, after: [a, undo]}":            "it comes after undo, which runs only if the run fails",
		undo + "{name: b, ifRun: failed, job: j, input: steps.undo}": "it reads step undo",
	} {
		text := "workflows: [{name: w, steps: [{name: a, function: f}, " + steps + "]}]"
		file, err := manifest.Parse("manifest.yaml", []byte(text), cron.Validate)
		if err == nil {
			err = workflows.ValidateSteps(file.Manifest.Workflows[0].Steps)
		}
		assert.ErrorContains(t, err, expected, steps)
	}
}
