package engine

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// SignalTask stores a validated signal for a task, and resumes the task if it waits for it.
type SignalTask struct {
	// Caller is zero for the node itself.
	Caller  model.Caller
	Address model.TaskAddress
	Signal  model.Signal

	Receipt model.Receipt
	// TaskOwner is the owner of the task that has received the signal.
	TaskOwner string
	Err       error
}

// rowsPerSignal accounts for the read of the task with its documents.
const rowsPerSignal = 8

// Cost implements [Command].
func (c *SignalTask) Cost() Cost {
	return Cost{Rows: rowsPerSignal, Bytes: len(c.Signal.Payload)}
}

func (c *SignalTask) planReads(e *Engine, reads *ledger.ReadSet) {
	e.signals.planSignalReads(reads, c.Address, &c.Signal)
}

func (c *SignalTask) apply(e *Engine) {
	c.Receipt, c.Err = e.signals.receiveSignal(c.Caller, c.Address, &c.Signal)
	if t := e.tasks.findStored(c.Receipt.ID); t != nil {
		c.TaskOwner = t.Owner
	}
}
