package functions

import (
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
)

// Step is one step of a [Workflow]. Its methods return a modified copy.
//
// Conditions and inputs are CEL expressions. They can read context, run.id, run.scheduledAt, run.error, run.timedOut,
// and these fields of steps.NAME for an earlier step: state, result, results (one per shard), succeeded and failed
// (task counts), error and endedAt.
type Step struct {
	step          model.Step
	definitionErr error
}

// Step returns a step that runs one task of the function. By default, the task's input is the run's context.
func (f *Function[In, Out]) Step(name string) Step {
	return Step{step: model.Step{Name: name, Function: f.Name()}}
}

// Step returns a step that runs one batch of the job. The job must be declared before the workflow, or in the same
// [Client.Declare] call.
func (j *Job[In, Out]) Step(name string) Step {
	return Step{step: model.Step{Name: name, Job: j.Name()}}
}

// SignalStep returns a step that waits for the signal with the given name, without a worker. Its result is the signal's
// payload. It waits forever unless it has a [Step.Timeout]. See [Run.Signal].
func SignalStep(name, signal string) Step { return Step{step: model.Step{Name: name, Signal: signal}} }

// SleepStep returns a step that ends after duration, without a worker.
func SleepStep(name string, duration time.Duration) Step {
	return Step{step: model.Step{Name: name, Sleep: new(model.Duration(duration))}}
}

// SleepUntilStep returns a step that ends at the value of a CEL expression, which is a timestamp or an RFC 3339 string.
// A time that has passed ends it at once.
func SleepUntilStep(name, expression string) Step {
	return Step{step: model.Step{Name: name, SleepUntil: model.Expression(expression)}}
}

// Branch is one alternative of a decision step. See [Decide].
type Branch struct{ branch model.Branch }

// When returns a branch that selects the step named then if the CEL expression condition is true.
func When(condition, then string) Branch { return Branch{model.Branch{When: condition, Then: then}} }

// Otherwise returns a branch that selects the step named then if no condition is true. Without this branch, the run
// fails in that case.
func Otherwise(then string) Branch { return Branch{model.Branch{Then: then}} }

// Decide returns a step that selects the first of branches whose condition is true. The steps of the other branches are
// skipped.
func Decide(name string, branches ...Branch) Step {
	s := Step{step: model.Step{Name: name}}
	for _, b := range branches {
		s.step.Decide = append(s.step.Decide, b.branch)
	}
	return s
}

// After makes the step depend on the named steps. It runs after all of them have finished, unless all of them were
// skipped.
func (s Step) After(names ...string) Step {
	s.step.After = slices.Concat(s.step.After, names)
	return s
}

// Input sets the step's input to the value of a CEL expression. The default is the run's context for a function step,
// and the job's input for a job step.
func (s Step) Input(expression string) Step {
	s.step.Input = model.Expression(expression)
	return s
}

// FixedInput is like [Step.Input] for a constant value.
func (s Step) FixedInput[In any](in In) Step {
	s.step.Args, s.definitionErr = encodeJSON("input", in)
	return s
}

// ContinueOnFailure lets the run continue if the step fails or times out. By default, such a step fails the run and
// cancels its other steps.
func (s Step) ContinueOnFailure() Step {
	s.step.OnFailure = model.ContinueRun
	return s
}

// Timeout limits the time from the start of the step to its end, including the time that its tasks are queued or
// retried. When it passes, the step's task or batch is cancelled or its wait ends, and its state becomes "timed-out".
func (s Step) Timeout(timeout time.Duration) Step {
	s.step.Timeout = model.Duration(timeout)
	return s
}

// IfFailed makes the step run only if one of the named steps fails or times out, and only if the steps in [Step.After]
// have succeeded. The run still ends as failed, unless the step that failed has [Step.ContinueOnFailure].
func (s Step) IfFailed(names ...string) Step {
	s.step.IfFailed = slices.Concat(s.step.IfFailed, names)
	return s
}

// IfTimedOut is like [Step.IfFailed], but only for a timeout of one of the named steps.
func (s Step) IfTimedOut(names ...string) Step {
	s.step.IfTimedOut = slices.Concat(s.step.IfTimedOut, names)
	return s
}

// IfRunFails makes the step run only after the run has failed or timed out, and only if the steps in [Step.After] have
// succeeded. The run then ends as failed. The step does not run if the run is cancelled.
func (s Step) IfRunFails() Step {
	s.step.IfRun = model.RunFailed
	return s
}

// IfRunTimesOut is like [Step.IfRunFails], but only for the workflow's own [Timeout].
func (s Step) IfRunTimesOut() Step {
	s.step.IfRun = model.RunTimedOut
	return s
}
