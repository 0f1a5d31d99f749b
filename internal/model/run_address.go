package model

import "cmp"

// RunAddress identifies a run: by ID or, if that is 0, as the newest run of Workflow that was triggered with
// IdempotentID.
type RunAddress struct {
	ID                     BatchID
	Workflow, IdempotentID string
}

// Validate returns an error unless a has either an ID, or a workflow and an idempotent id.
func (a RunAddress) Validate() error {
	switch {
	case a.ID != 0 && a.Workflow+a.IdempotentID != "":
		return Invalid.Errorf("a run is addressed by its id, or by workflow and idempotentId, but not by both")
	case a.ID != 0:
		return nil
	case a.IdempotentID == "":
		return NewFieldError("idempotentId", "is required to address a run of workflow %.100q", a.Workflow)
	}
	return cmp.Or(a.GetWorkflow().Validate(), ValidateKey("idempotentId", a.IdempotentID))
}

// GetWorkflow returns the reference to a.Workflow.
func (a RunAddress) GetWorkflow() JobRef { return JobRef{Workflow: true, Name: a.Workflow} }

// GetTriggerKey returns the key of the [Alias] that the trigger of the run has reserved.
func (a RunAddress) GetTriggerKey() IdempotencyKey {
	return NewTriggerKey(a.GetWorkflow(), a.IdempotentID)
}

// GetDedupKey returns the [Signal.GetDedupKey] of signal for the target a.
func (a RunAddress) GetDedupKey(signal *Signal) IdempotencyKey {
	if a.ID != 0 {
		return signal.GetDedupKey("run", a.ID.String())
	}
	return signal.GetDedupKey("workflow", a.Workflow, a.IdempotentID)
}

// NewNotFoundError returns the error for an address that matches no run.
func (a RunAddress) NewNotFoundError() error {
	if a.ID != 0 {
		return NewRunNotFoundError(a.ID)
	}
	return NotFound.Errorf("workflow %s has no run with idempotentId %.100q: none was triggered with it, "+
		"or the cleaner has removed the run", a.Workflow, a.IdempotentID)
}
