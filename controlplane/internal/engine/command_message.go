package engine

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
)

// IngestMessages stores messages of triggers, in order: all of them, or none if Err is set.
type IngestMessages struct {
	Messages []model.TriggerMessage
	// Page is set if Messages are from an outside stream. The trigger's position moves to Page.Last in the same commit,
	// and messages at or below the stored position are skipped. Page.Messages is not used.
	Page *model.StreamPage
	// IsUnanswered is set if the publisher would not learn of a rejection. A disabled group then stores the messages.
	IsUnanswered bool
	// CanReject is set if Messages are one request, which then fails if it has only signals that cannot be delivered.
	CanReject bool

	// Receipts has one element for each of Messages. It is nil if Page is set.
	Receipts []model.MessageReceipt
	Err      error
}

// Cost implements [Command].
func (c *IngestMessages) Cost() Cost {
	cost := Cost{Rows: max(1, len(c.Messages))}
	for i := range c.Messages {
		if cost.Bytes += c.Messages[i].CountBytes(); c.Messages[i].Signal != "" {
			cost.Rows += rowsPerSignal
		}
	}
	return cost
}

func (c *IngestMessages) planReads(e *Engine, reads *ledger.ReadSet) {
	for i := range c.Messages {
		e.messages.intake.planMessageReads(reads, &c.Messages[i])
	}
}

func (c *IngestMessages) checkAdmission(state *cycle.State) error {
	if c.IsUnanswered {
		return state.CheckDiskSpace()
	}
	return state.CheckAcceptsWork()
}

func (c *IngestMessages) apply(e *Engine) {
	if c.Err = c.checkAdmission(e.cycle); c.Err != nil {
		return
	}
	if c.Page != nil {
		c.applyPage(e)
		return
	}
	if c.CanReject {
		if c.Err = e.messages.rejectUndeliverable(c.Messages); c.Err != nil {
			return
		}
	}
	c.Receipts = make([]model.MessageReceipt, len(c.Messages))
	for i := range c.Messages {
		m, receipt := &c.Messages[i], &c.Receipts[i]
		receipt.Trigger = m.Trigger
		receipt.Outcome, receipt.Task = e.messages.receiveMessage(m)
	}
}

func (c *IngestMessages) applyPage(e *Engine) {
	var storedBefore uint64
	if storedBefore, c.Err = e.triggers.advancePosition(c.Page); c.Err != nil {
		return
	}
	for i := range c.Messages {
		if m := &c.Messages[i]; m.Sequence > storedBefore {
			e.messages.receiveMessage(m)
		}
	}
}

// CountRejectedMessage records that a trigger has rejected a message on the embedded broker.
type CountRejectedMessage struct {
	withoutReads
	Trigger, Error string
}

// Cost implements [Command].
func (c *CountRejectedMessage) Cost() Cost { return Cost{Rows: 1, Bytes: len(c.Error)} }

func (c *CountRejectedMessage) apply(e *Engine) { e.triggers.countReceived(c.Trigger, false, c.Error) }

// GetStreamPosition reads how far a trigger has read its outside stream.
type GetStreamPosition struct {
	smallCommand
	Trigger string

	// Position is zero if none is stored.
	Position model.StreamPosition
}

func (c *GetStreamPosition) apply(e *Engine) { c.Position = e.triggers.getState(c.Trigger).Position }

// SetStreamPosition sets where a trigger continues to read its outside stream.
type SetStreamPosition struct {
	smallCommand
	Trigger  string
	Position model.StreamPosition

	Err error
}

func (c *SetStreamPosition) apply(e *Engine) { c.Err = e.triggers.setPosition(c.Trigger, c.Position) }
