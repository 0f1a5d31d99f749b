package service

import (
	"cmp"
	"context"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// Runs signals, resumes and explains the workflow runs of one group.
type Runs struct{ group *Group }

// NewRuns returns the operations on the runs of g.
func NewRuns(g *Group) Runs { return Runs{g} }

// SignalRun sends signal to the run at address, and returns once it is on disk. The caller must own the run, or be an
// operator. It returns [model.Conflict] if no step can read the signal any more, unless the signal is a duplicate.
func (r Runs) SignalRun(
	ctx context.Context, address model.RunAddress, signal model.Signal,
) (api.RunSignalReceipt, error) {
	return waitForResult(ctx, func(done func(api.RunSignalReceipt, error)) { r.EnqueueSignal(ctx, address, signal, done) })
}

// EnqueueSignal is [Runs.SignalRun] that calls done after the commit. done must not block.
func (r Runs) EnqueueSignal(
	ctx context.Context, address model.RunAddress, signal model.Signal, done func(api.RunSignalReceipt, error),
) {
	address.Workflow, signal.Name = model.NormalizeName(address.Workflow), model.NormalizeName(signal.Name)
	if len(signal.Payload) == 0 {
		signal.Payload = nil
	}
	if err := cmp.Or(address.Validate(), signal.Validate(r.group.maxPayloadBytes)); err != nil {
		done(api.RunSignalReceipt{}, err)
		return
	}
	command := &engine.SignalRun{Address: address, Signal: signal, Caller: GetCaller(ctx)}
	audited := newAuditedCommand(ctx, command, &command.Err, func() []*model.AuditEntry {
		if command.Duplicate {
			return nil
		}
		return buildSignalEntries(ctx, "run", command.Run.String(), &signal)
	})
	r.group.enqueueCommand(ctx, audited, func(err error) {
		if err = cmp.Or(err, command.Err); err != nil {
			done(api.RunSignalReceipt{}, err)
		} else {
			done(api.RunSignalReceipt{RunID: command.Run.String(), Duplicate: command.Duplicate}, nil)
		}
	})
}

// ResumeRun continues a run that has failed or was cancelled, from the steps at which it stopped.
func (r Runs) ResumeRun(ctx context.Context, id model.BatchID, options api.ResumeOptions) (run api.Run, err error) {
	g, command := r.group, &engine.ResumeRun{ID: id, IsRun: true}
	if command.Options, err = options.Parse(); err != nil {
		return run, err
	}
	stored, err := g.reader.GetRun(ctx, g.stored, id, 0)
	if err != nil {
		return run, err
	}
	command.Steps = stored.Steps
	if err := g.executeOnBatch(ctx, "resume", command, &command.BatchTarget, model.BatchRunning); err != nil {
		return run, err
	}
	run, err = g.GetRun(ctx, id, 0)
	run.Resumed = api.NewResumeResult(&command.Outcome)
	return run, err
}

// ExplainRun returns what a run waits for, or how it has ended.
func (r Runs) ExplainRun(ctx context.Context, id model.BatchID) (api.Explanation, error) {
	command := &engine.ExplainRun{ID: id, IsRun: true}
	if err := r.group.executeAudited(ctx, command, &command.Err, nil); err != nil {
		return api.Explanation{}, err
	}
	return api.Explanation{Kind: "run", Name: id.String(), Reasons: command.Reasons}, nil
}
