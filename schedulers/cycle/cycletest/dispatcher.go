package cycletest

import (
	"slices"

	"github.com/rondo/rondo/internal/model"
)

// Dispatcher implements jobs.Dispatcher. It records the open queues and assigns no task.
type Dispatcher struct {
	// Workers lists the workers, each of which handles every function.
	Workers []string
	// IsReconnecting is the result of IsAwaitingWorkers.
	IsReconnecting bool
	// OpenQueues has, for each batch, the functions with an open queue.
	OpenQueues map[model.BatchID][]string

	tasks *Tasks
}

// NewDispatcher returns a dispatcher with the workers w1 and w2.
func NewDispatcher(tasks *Tasks) *Dispatcher {
	return &Dispatcher{Workers: []string{"w1", "w2"}, OpenQueues: map[model.BatchID][]string{}, tasks: tasks}
}

// OpenBatchQueue adds functionName to OpenQueues, unless the batch is stopping.
func (d *Dispatcher) OpenBatchQueue(row *model.Batch, _ *model.JobSpec, functionName string, _ bool) {
	if !row.Stopping {
		d.OpenQueues[row.ID] = append(d.OpenQueues[row.ID], functionName)
	}
}

// UpdateBatchSpec does nothing.
func (d *Dispatcher) UpdateBatchSpec(model.BatchID, *model.JobSpec) {}

// CloseBatchQueues empties the entry of the batch in OpenQueues.
func (d *Dispatcher) CloseBatchQueues(id model.BatchID) { d.OpenQueues[id] = nil }

// OpenForCompensations does nothing.
func (d *Dispatcher) OpenForCompensations(model.BatchID) {}

// DeleteBatch deletes the entry of the batch from OpenQueues.
func (d *Dispatcher) DeleteBatch(id model.BatchID) { delete(d.OpenQueues, id) }

// CountBatchInFlight returns the number of in-flight tasks of the batch.
func (d *Dispatcher) CountBatchInFlight(id model.BatchID) int {
	return len(d.tasks.filterTasks(func(t *model.Task) bool { return t.Batch == id && d.tasks.IsInFlight(t.ID) }))
}

// ListEligibleWorkers returns Workers.
func (d *Dispatcher) ListEligibleWorkers(string, *model.JobSpec) []string { return d.Workers }

// ExplainMissingWorkers returns "no worker" if Workers is empty, and otherwise "".
func (d *Dispatcher) ExplainMissingWorkers(string, *model.JobSpec) string {
	if len(d.Workers) == 0 {
		return "no worker"
	}
	return ""
}

// IsAwaitingWorkers returns IsReconnecting.
func (d *Dispatcher) IsAwaitingWorkers(string) bool { return d.IsReconnecting }

// IsTargetLost reports whether t has a TargetWorker that is not in Workers.
func (d *Dispatcher) IsTargetLost(t *model.Task) bool {
	return t.TargetWorker != "" && !slices.Contains(d.Workers, t.TargetWorker)
}
