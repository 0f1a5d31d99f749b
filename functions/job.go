package functions

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/rondo/rondo/functions/internal/tracing"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cron"
)

// Job is the definition of a function with a trigger. Each firing creates a [Batch] of tasks, which the function's
// workers run. A Job has no effect until [Client.Declare] stores it.
type Job[In, Out any] struct {
	entry         model.JobEntry
	definitionErr error
}

// Job defines a job that runs the function. If options contains no trigger ([Cron], [Every], [FixedDelay] or [At]), the
// job fires only when it is triggered manually. To refer to a job that a manifest defines, pass no options.
func (f *Function[In, Out]) Job(name string, options ...JobOption) *Job[In, Out] {
	j := &Job[In, Out]{entry: model.JobEntry{Name: model.NormalizeName(name), Function: f.Name()}}
	for _, option := range options {
		option.applyToJob(&j.entry.JobSpec)
	}
	return j
}

// Name returns the job's name.
func (j *Job[In, Out]) Name() string { return j.entry.Name }

// WithArgs returns a copy of the job whose tasks receive in as their input.
func (j *Job[In, Out]) WithArgs(in In) *Job[In, Out] {
	updated := *j
	document, err := encodeJSON("input", in)
	updated.entry.Args, updated.definitionErr = document, cmp.Or(j.definitionErr, err)
	return &updated
}

// WithShards returns a copy of the job whose batches have one task for each element of inputs.
func (j *Job[In, Out]) WithShards(inputs ...In) *Job[In, Out] {
	updated := *j
	updated.entry.Shards = new(model.Shards)
	list, err := encodeJSON("input", append([]In{}, inputs...))
	updated.definitionErr = cmp.Or(j.definitionErr, err, json.Unmarshal(list, updated.entry.Shards))
	return &updated
}

func (j *Job[In, Out]) addDeclaration(declarations *api.Declarations) error {
	declarations.Jobs = append(declarations.Jobs, j.entry)
	if err := cmp.Or(j.definitionErr, j.entry.Validate(cron.Validate)); err != nil {
		return model.EntryError{Kind: "job", Name: j.Name(), Err: err}
	}
	return nil
}

// Trigger fires the job immediately, even if it is paused. During a node outage the request is resent, without creating
// a second batch. It returns [ErrNotFound] if the job has not been declared.
//
// If the firing is rejected, the error is a [*BatchError]. It also matches [ErrConflict] if the [BlockingStrategy]
// discarded the firing, or [ErrOverloaded] if the job has reached [MaxBatches].
func (j *Job[In, Out]) Trigger(ctx context.Context, c *Client, options ...TriggerOption) (*Batch[Out], error) {
	ctx, span := c.tracer.Start(ctx, tracing.Trigger, j.Name())
	span.SetText(tracing.JobKey, j.Name())
	b, err := c.sendTrigger(ctx, c.api.TriggerJob, j.Name(), options)
	span.SetReceipt(tracing.BatchIDKey, b.ID, b.Duplicate)
	span.End(err)
	if isRejectedTrigger(err) {
		err = &rejectedTriggerError{err, &BatchError{BatchStatus{State: BatchSkipped, Reason: err.Error()}}}
	}
	if err != nil {
		return nil, err
	}
	batch := j.Batch(c, b.ID)
	batch.Duplicate = b.Duplicate
	return batch, nil
}

// Pause stops the job's scheduled firings. Unfinished batches continue.
func (j *Job[In, Out]) Pause(ctx context.Context, c *Client) error {
	return c.setPaused(ctx, "job", j.Name(), true)
}

// Resume restarts the job's scheduled firings after [Job.Pause]. Firings that were due during the pause are not run.
func (j *Job[In, Out]) Resume(ctx context.Context, c *Client) error {
	return c.setPaused(ctx, "job", j.Name(), false)
}

// Delete deletes the job and keeps its history. It returns nil if the job does not exist. Without [Force], it returns
// [ErrConflict] if the job has unfinished batches or another definition refers to it.
func (j *Job[In, Out]) Delete(ctx context.Context, c *Client, options ...DeleteOption) error {
	return c.deleteDefinition(ctx, "job", j.Name(), options)
}
