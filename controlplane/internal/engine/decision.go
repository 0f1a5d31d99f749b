package engine

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/streams/wire"
)

// Decision is the result of a cycle. Nothing in it may be sent before Changes is committed.
type Decision struct {
	Changes    ledger.Changes
	Deliveries []Delivery
	// CatalogChanged is set if the result of [Engine.GetCatalog] has changed.
	CatalogChanged bool
	// The following fields list the work that reached a terminal state in this cycle, and the batches whose retry has
	// queued its last task.
	EndedTasks                   []*model.Task
	EndedBatches, RetriedBatches []*model.Batch
}

// Delivery is an envelope for one worker.
type Delivery struct {
	// Owner is the worker's [model.Caller.Owner].
	Worker, Owner string
	Envelope      *wire.Envelope
}

// decisionRecorder builds the [Decision] of the current cycle.
type decisionRecorder struct {
	cycle.BaseComponent
	decision *Decision
}

func (r *decisionRecorder) beginDecision() *Decision {
	r.decision = new(Decision)
	return r.decision
}

func (r *decisionRecorder) takeDecision() *Decision {
	decision := r.decision
	r.decision = nil
	return decision
}

func (r *decisionRecorder) addDelivery(delivery Delivery) {
	r.decision.Deliveries = append(r.decision.Deliveries, delivery)
}

// HandleEvent implements [cycle.Component].
func (r *decisionRecorder) HandleEvent(event cycle.Event) {
	switch d := r.decision; event := event.(type) {
	case cycle.TaskEnded:
		d.EndedTasks = append(d.EndedTasks, event.Task)
	case cycle.BatchEnded:
		if event.Batch.State != model.BatchSkipped {
			d.EndedBatches = append(d.EndedBatches, event.Batch)
		}
	case cycle.BatchRetryQueued:
		d.RetriedBatches = append(d.RetriedBatches, event.Batch)
	case cycle.CatalogChanged:
		d.CatalogChanged = true
	}
}
