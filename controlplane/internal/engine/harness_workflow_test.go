package engine_test

import (
	"strings"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cron"
	"github.com/rondo/rondo/workflows"
)

// The workflow tests define one workflow, w. Its steps run function f or job j.

func newFunctionStep(name string, after ...string) model.Step {
	return model.Step{Name: name, Function: "f", After: after}
}

var singleAttempt = model.Settings{MaxAttempts: new(1)}

func (h *harness) defineWorkflow(spec model.WorkflowSpec) {
	h.t.Helper()
	entry := model.WorkflowEntry{Name: "w", WorkflowSpec: spec}
	h.requireNoError(entry.Validate(cron.Validate))
	h.requireNoError(workflows.ValidateSteps(spec.Steps))
	h.applyManifest(model.Manifest{Workflows: []model.WorkflowEntry{entry}})
}

func (h *harness) startRun(context string) model.BatchID {
	command := &engine.TriggerJob{Job: model.JobRef{Workflow: true, Name: "w"}, Args: []byte(context)}
	h.runCycles(command)
	h.requireNoError(command.Err)
	return command.Batch
}

func (h *harness) getRun(id model.BatchID) (*model.Batch, []model.RunStep) {
	run, err := h.store.GetRun(h.ctx, h.group, id, 1<<30)
	h.requireNoError(err)
	return run.Batch, run.Steps
}

func (h *harness) resumeRun(id model.BatchID) error {
	command := &engine.ResumeRun{ID: id, IsRun: true}
	_, command.Steps = h.getRun(id)
	h.runCycles(command)
	return command.Err
}

// expectRun checks that the string "RUN_STATE: STEP_STATE...; REASON" of run id starts with expected.
func (h *harness) expectRun(id model.BatchID, expected string) {
	h.t.Helper()
	b, steps := h.getRun(id)
	actual := b.State.String() + ":"
	for _, s := range steps {
		actual += " " + s.State.String()
	}
	if actual += "; " + b.Reason; !strings.HasPrefix(actual, expected) {
		h.t.Fatalf("run is %q\nexpected the prefix %q", actual, expected)
	}
}

func (w *fakeWorker) findStepAttempt(step string) *inFlightAttempt {
	w.harness.t.Helper()
	for _, attempt := range w.inFlight {
		if attempt.Step.GetName() == step {
			return attempt
		}
	}
	w.harness.t.Fatalf("worker %s has no in-flight task of step %s", w.id, step)
	return nil
}
