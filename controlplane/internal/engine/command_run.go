package engine

import (
	"cmp"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/workflows"
)

// ResumeRun continues a failed or cancelled run from the steps at which it stopped.
type ResumeRun struct {
	BatchTarget
	// Steps is the run's steps as the caller read them earlier. It lets one cycle request all the rows that it needs.
	Steps   []model.RunStep
	Options model.ResumeOptions

	Outcome model.ResumeOutcome
}

// Cost implements [Command].
func (c *ResumeRun) Cost() Cost { return Cost{Rows: 1 + len(c.Steps)} }

func (c *ResumeRun) planReads(e *Engine, reads *ledger.ReadSet) {
	c.BatchTarget.planReads(e, reads)
	workflows.PlanResumeReads(reads, c.ID, c.Steps)
}

func (c *ResumeRun) apply(e *Engine) {
	if run := c.findBatch(e); run != nil {
		c.Outcome, c.Err = e.runner.ResumeRun(run, c.Steps, c.Options)
	}
}

// ExplainRun returns sentences that describe what a run waits for. It changes nothing.
type ExplainRun struct {
	BatchTarget

	Reasons []string
}

func (c *ExplainRun) apply(e *Engine) {
	if run := c.findBatch(e); run != nil {
		c.Reasons = e.inspector.ExplainRun(run)
	}
}

// SignalRun sends a signal to a run.
type SignalRun struct {
	Address model.RunAddress
	Signal  model.Signal
	// Caller is zero for the node itself.
	Caller model.Caller

	Run model.BatchID
	// Duplicate is set if Run had already received a signal with the same name and DedupID.
	Duplicate bool
	Err       error
}

// Cost implements [Command]. It includes an estimate for the rows of a parked run.
func (c *SignalRun) Cost() Cost { return Cost{Rows: 16, Bytes: len(c.Signal.Payload)} }

func (c *SignalRun) planReads(e *Engine, reads *ledger.ReadSet) {
	if c.Address.ID != 0 {
		e.runner.PlanRunRead(reads, c.Address.ID)
	} else {
		key := c.Address.GetTriggerKey()
		reads.Aliases, reads.Runs.Keys = append(reads.Aliases, key), append(reads.Runs.Keys, key)
	}
	if c.Signal.DedupID != "" {
		key := c.Address.GetDedupKey(&c.Signal)
		reads.Aliases, reads.Runs.Keys = append(reads.Aliases, key), append(reads.Runs.Keys, key)
	}
}

func (c *SignalRun) apply(e *Engine) {
	run, err := c.findRun(e)
	if c.Err = err; err != nil {
		return
	}
	if c.Err = c.Caller.CheckOwner("signal", run.Owner, run.Title()); c.Err != nil || c.Duplicate {
		return
	}
	if c.Err = e.cycle.CheckAcceptsWork(); c.Err != nil {
		return
	}
	if c.Err = e.runner.SignalRun(run, &c.Signal); c.Err == nil && c.Signal.DedupID != "" {
		c.reserveDedupID(e, run)
	}
}

// findRun returns the run that has received an earlier copy of the signal, or else the run at c.Address.
// It sets c.Run and c.Duplicate.
func (c *SignalRun) findRun(e *Engine) (*model.Batch, error) {
	c.Run = c.Address.ID
	var earlier *model.Alias
	if c.Signal.DedupID != "" {
		earlier = e.idempotency.findAlias(c.Address.GetDedupKey(&c.Signal))
	}
	if key := c.Address.GetTriggerKey(); earlier != nil {
		c.Run, c.Duplicate = earlier.Batch, true
	} else if active := e.idempotency.findAlias(key); active != nil {
		c.Run = active.Batch
	} else {
		c.Run = cmp.Or(c.Run, e.runner.FindRunOfKey(key))
	}
	if run := e.batches.FindBatch(c.Run); run != nil && run.IsRun() {
		return run, nil
	}
	if c.Address.ID == 0 && e.scheduler.FindJob(c.Address.GetWorkflow()) == nil {
		return nil, model.NewJobNotFoundError(c.Address.GetWorkflow())
	}
	return nil, c.Address.NewNotFoundError()
}

// reserveDedupID makes a resend a duplicate, whichever address of run it has.
func (c *SignalRun) reserveDedupID(e *Engine, run *model.Batch) {
	addresses := []model.RunAddress{{ID: run.ID}}
	if idempotentID := cmp.Or(c.Address.IdempotentID, run.IdempotentID); idempotentID != "" {
		addresses = append(addresses, model.RunAddress{Workflow: run.Job.Name, IdempotentID: idempotentID})
	}
	for _, address := range addresses {
		key := address.GetDedupKey(&c.Signal)
		e.idempotency.addAlias(&model.Alias{Key: key, Batch: run.ID, DedupFor: model.SignalDedupWindow})
	}
}
