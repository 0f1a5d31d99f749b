package engine

import (
	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// Command is one request to the engine, which writes its results into the command.
// They are valid once the cycle has been committed.
type Command interface {
	// Cost returns the command's size, by which the driver bounds a cycle.
	Cost() Cost
	// planReads adds the rows that apply needs to reads.
	planReads(e *Engine, reads *ledger.ReadSet)
	apply(e *Engine)
}

// Cost is the size of a command.
type Cost struct {
	Rows, Bytes int
	// Urgent commands, such as those of workers, are applied first, so that a backlog of submits cannot delay them.
	Urgent bool
}

// withoutReads is embedded in a command that needs no rows.
type withoutReads struct{}

func (withoutReads) planReads(*Engine, *ledger.ReadSet) {}

// smallCommand is embedded in a command that costs one row, and urgentCommand in one that is also urgent.
// Such a command reads no rows, unless it overrides planReads.
type (
	smallCommand  struct{ withoutReads }
	urgentCommand struct{ withoutReads }
)

// Cost implements [Command].
func (smallCommand) Cost() Cost { return Cost{Rows: 1} }

// Cost implements [Command].
func (urgentCommand) Cost() Cost { return Cost{Rows: 1, Urgent: true} }

// Audited is a command whose audit log entries join its commit.
type Audited struct {
	Command
	// Entries is called in the cycle, once Command has its results.
	Entries func() []*model.AuditEntry
}

func (c Audited) apply(e *Engine) {
	c.Command.apply(e)
	e.cycle.Changes.Audit.Created = append(e.cycle.Changes.Audit.Created, c.Entries()...)
}

// Conditional is a command that is applied only if its precondition holds. No other command runs in between.
type Conditional struct {
	Command
	catalog.Precondition
	// Err points to the error field of Command, and receives the conflict.
	Err *error
}

func (c Conditional) apply(e *Engine) {
	if *c.Err = e.catalog.CheckPrecondition(c.Precondition); *c.Err == nil {
		c.Command.apply(e)
	}
}
