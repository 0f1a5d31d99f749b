package functions

import (
	"cmp"
	"context"
	"reflect"

	"github.com/rondo/rondo/functions/internal/tracing"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cron"
)

// Workflow is the definition of a graph of steps. Context is the input type of each run. A Workflow has no effect until
// [Client.Declare] stores it; the workers of its functions then run its steps.
type Workflow[Context any] struct {
	entry         model.WorkflowEntry
	definitionErr error
}

// DefineWorkflow defines a workflow. To refer to a workflow that a manifest defines, pass no steps.
//
// The supported options are the triggers, [SkipMissed], [CatchUp], [Blocking], [MaxBatches], [Callback], [Description],
// [Label] and [Timeout], which limits the duration of a whole run. An option that configures tasks makes
// [Client.Declare] return [ErrInvalid].
func DefineWorkflow[Context any](name string, steps []Step, options ...JobOption) *Workflow[Context] {
	w, spec := new(Workflow[Context]), new(model.JobSpec)
	for _, s := range steps {
		spec.Steps = append(spec.Steps, s.step)
		w.definitionErr = cmp.Or(w.definitionErr, model.WrapStepError(s.step.Name, s.definitionErr))
	}
	for _, option := range options {
		option.applyToJob(spec)
	}
	w.entry = model.WorkflowEntry{Name: model.NormalizeName(name), WorkflowSpec: *spec.ToWorkflowSpec()}
	if !reflect.DeepEqual(w.entry.ToJobSpec(), *spec) {
		w.definitionErr = model.Invalid.Errorf("a workflow accepts no task options: set them on a step's job or function")
	}
	return w
}

// Name returns the workflow's name.
func (w *Workflow[Context]) Name() string { return w.entry.Name }

// WithContext returns a copy of the workflow whose scheduled runs have value as their context.
func (w *Workflow[Context]) WithContext(value Context) *Workflow[Context] {
	updated := *w
	document, err := encodeJSON("context", value)
	updated.entry.Context, updated.definitionErr = document, cmp.Or(w.definitionErr, err)
	return &updated
}

func (w *Workflow[Context]) addDeclaration(declarations *api.Declarations) error {
	declarations.Workflows = append(declarations.Workflows, w.entry)
	if err := cmp.Or(w.definitionErr, w.entry.Validate(cron.Validate)); err != nil {
		return model.EntryError{Kind: "workflow", Name: w.Name(), Err: err}
	}
	return nil
}

// Trigger starts a run immediately with value as its context, even if the workflow is paused. During a node outage the
// request is resent, without creating a second run. It returns [ErrNotFound] if the workflow has not been declared.
//
// If the firing is rejected, the error is a [*RunError]. It also matches [ErrConflict] if the [BlockingStrategy]
// discarded the firing, or [ErrOverloaded] if the workflow has reached [MaxBatches].
func (w *Workflow[Context]) Trigger(
	ctx context.Context, c *Client, value Context, options ...TriggerOption,
) (*Run, error) {
	ctx, span := c.tracer.Start(ctx, tracing.Trigger, w.Name())
	span.SetText(tracing.WorkflowKey, w.Name())
	r, err := c.sendTrigger(ctx, c.api.TriggerWorkflow, w.Name(), append([]TriggerOption{OtherArgs(value)}, options...))
	span.SetReceipt(tracing.RunIDKey, r.ID, r.Duplicate)
	span.End(err)
	if isRejectedTrigger(err) {
		err = &rejectedTriggerError{err, &RunError{RunStatus{State: BatchSkipped, Reason: err.Error()}}}
	}
	if err != nil {
		return nil, err
	}
	run := w.Run(c, r.ID)
	run.Duplicate = r.Duplicate
	return run, nil
}

// Pause stops the workflow's scheduled firings. Unfinished runs continue.
func (w *Workflow[Context]) Pause(ctx context.Context, c *Client) error {
	return c.setPaused(ctx, "workflow", w.Name(), true)
}

// Resume restarts the workflow's scheduled firings after [Workflow.Pause]. To restart a failed run, use [Run.Resume].
func (w *Workflow[Context]) Resume(ctx context.Context, c *Client) error {
	return c.setPaused(ctx, "workflow", w.Name(), false)
}

// Delete deletes the workflow and keeps its history. It returns nil if the workflow does not exist. Without [Force], it
// returns [ErrConflict] if the workflow has unfinished runs or another definition refers to it.
func (w *Workflow[Context]) Delete(ctx context.Context, c *Client, options ...DeleteOption) error {
	return c.deleteDefinition(ctx, "workflow", w.Name(), options)
}
