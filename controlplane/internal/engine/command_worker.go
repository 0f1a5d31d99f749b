package engine

import (
	"time"

	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/streams/wire"
)

// JoinWorker offers a worker's slots to its functions, and stores the settings that it declares.
type JoinWorker struct {
	withoutReads
	// Client is the name of the worker's connection.
	Worker, Client string
	// Owner is the [model.Caller.Owner] of the worker's token, or empty for the node.
	Owner string
	// Version is empty only for the node's own workers.
	Version string
	Slots   int
	// FunctionSlots, unless empty, divides Slots among all functions and scenes of the worker.
	FunctionSlots map[string]int32
	// Grace is how long the worker lets a handler run after its context is cancelled.
	Grace time.Duration
	catalog.Registration
	Labels          model.Labels
	LastSeenClaimID model.ClaimID

	// Changes lists the functions whose declared settings have changed.
	Changes  []catalog.DeclarationChange
	Deferred []catalog.DeferredEntry
	Warnings map[catalog.EntryName]string
	Err      error
}

// Cost implements [Command].
func (c *JoinWorker) Cost() Cost { return Cost{Rows: len(c.Functions) + len(c.Scenes), Urgent: true} }

func (c *JoinWorker) apply(e *Engine) {
	if c.Err = e.workers.joinWorker(c); len(c.Changes) > 0 {
		c.Warnings = e.catalog.FindWarnings(&model.Manifest{Functions: c.Functions, Scenes: c.Scenes}, true)
	}
}

// ReportWorkerStatus applies a worker's validated status message. Applying it twice has no further effect.
type ReportWorkerStatus struct {
	Status *wire.WorkerStatus
	// Owner is as in [JoinWorker].
	Owner string

	Reply *wire.WorkerStatusReply
	Err   error
}

// Cost implements [Command].
func (c *ReportWorkerStatus) Cost() Cost {
	const claimIDBytes, sliceHeaderBytes = 8, 24
	status := c.Status
	cost := Cost{
		Rows:  1 + len(status.Updates) + len(status.Results) + len(status.ResumeRequests),
		Bytes: claimIDBytes * len(status.InFlightClaimIds), Urgent: true,
	}
	for _, update := range status.Updates {
		cost.Bytes += update.EstimateSize(sliceHeaderBytes)
	}
	for _, result := range status.Results {
		cost.Bytes += result.EstimateSize()
	}
	return cost
}

func (c *ReportWorkerStatus) planReads(e *Engine, reads *ledger.ReadSet) {
	e.workers.steps.planStatusReads(reads, c.Status)
}

func (c *ReportWorkerStatus) apply(e *Engine) {
	c.Reply, c.Err = e.workers.applyStatus(c.Status, c.Owner)
}

// PingWorker renews a worker's leases. It has no results, so the worker can be answered as soon as the command is
// queued: every cycle that begins after that applies it.
type PingWorker struct {
	urgentCommand
	Worker, Owner string
}

func (c *PingWorker) apply(e *Engine) { e.workers.recordPing(c.Worker, c.Owner) }

// DisconnectClient reports that a connection has closed. Its workers get no more tasks, but keep those in flight
// until their leases expire, because the process may be about to reconnect.
type DisconnectClient struct {
	urgentCommand
	Client string
}

func (c *DisconnectClient) apply(e *Engine) { e.workers.deactivateConnection(c.Client) }

// Stop prepares the engine for the node's shutdown. It grants no more tasks, and extends the leases of those in
// flight so that they survive a restart.
type Stop struct {
	urgentCommand
	// HandOver is set if another engine acquires the group immediately, so the leases need no extension.
	HandOver bool
}

func (c Stop) apply(e *Engine) { e.workers.beginStop(c.HandOver) }
