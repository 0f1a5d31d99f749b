package engine

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
)

// ForwardedFrame applies the commands for one frame of messages that a node has forwarded. Each frame of a node is
// applied once, and only after the frame before it, however often the node resends it. While the group would reject one
// of the commands because it accepts no work, the whole frame fails, so that the node keeps its messages.
type ForwardedFrame struct {
	Frame    model.Frame
	Commands []Command

	// IsApplied is false if the frame was applied before, or if Err is set.
	IsApplied bool
	Err       error
}

// Cost implements [Command].
func (c *ForwardedFrame) Cost() Cost {
	total := Cost{Rows: 1}
	for _, command := range c.Commands {
		cost := command.Cost()
		total.Rows, total.Bytes = total.Rows+cost.Rows, total.Bytes+cost.Bytes
	}
	return total
}

func (c *ForwardedFrame) planReads(e *Engine, reads *ledger.ReadSet) {
	e.frames.planClientRead(reads, c.Frame.Client)
	for _, command := range c.Commands {
		command.planReads(e, reads)
	}
}

// checkAdmission returns the error with which the group would reject one of the commands, whatever its content.
func (c *ForwardedFrame) checkAdmission(state *cycle.State) error {
	groupErr := state.CheckAcceptsWork()
	if groupErr == nil {
		return nil
	}
	for _, command := range c.Commands {
		switch command := command.(type) {
		case *CountRejectedMessage:
		case *IngestMessages:
			if err := command.checkAdmission(state); err != nil {
				return err
			}
		default:
			return groupErr
		}
	}
	return nil
}

func (c *ForwardedFrame) apply(e *Engine) {
	if err := c.checkAdmission(e.cycle); err != nil && !e.frames.wasApplied(c.Frame) {
		c.IsApplied, c.Err = false, err
		return
	}
	if c.IsApplied, c.Err = e.frames.admitInOrder(c.Frame, len(c.Commands) > 0); !c.IsApplied {
		return
	}
	for _, command := range c.Commands {
		command.apply(e)
		e.loop.DrainEvents()
	}
}
