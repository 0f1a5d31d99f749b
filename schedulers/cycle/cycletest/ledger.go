package cycletest

import (
	"maps"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// Ledger holds a copy of each committed row, so a change that a component does not add to [ledger.Changes] is lost.
// Functions, channels and task counts are not stored.
type Ledger struct {
	Jobs    map[model.JobID]model.Job
	Batches map[model.BatchID]model.Batch
	Steps   map[model.BatchID][]model.RunStep

	tasks           *Tasks
	groupState      ledger.GroupState
	alerts          map[string]model.Alert
	rateLimitStates ledger.FlowKeyMap[model.RateLimitState]
	// stagedChunks is indexed by the parent task.
	stagedChunks   map[model.TaskID][]*model.ChildTaskChunk
	acceptedChunks map[model.BatchID][]*model.ChildTaskChunk
}

func newLedger(tasks *Tasks) *Ledger {
	return &Ledger{
		Jobs: map[model.JobID]model.Job{}, Batches: map[model.BatchID]model.Batch{},
		Steps: map[model.BatchID][]model.RunStep{}, tasks: tasks, alerts: map[string]model.Alert{},
		rateLimitStates: ledger.FlowKeyMap[model.RateLimitState]{},
		stagedChunks:    map[model.TaskID][]*model.ChildTaskChunk{},
		acceptedChunks:  map[model.BatchID][]*model.ChildTaskChunk{},
	}
}

func (l *Ledger) commitChanges(changes *ledger.Changes) {
	l.groupState = changes.GroupState
	l.commitJobs(changes)
	l.commitChunks(&changes.ChildChunks)
	for _, b := range slices.Concat(changes.Batches.Created, changes.Batches.Updated) {
		l.Batches[b.ID] = *b
	}
	for _, s := range changes.Steps.Created {
		l.Steps[s.Run] = append(l.Steps[s.Run], s)
	}
	for _, s := range changes.Steps.Updated {
		l.Steps[s.Run][s.Number] = s
	}
	for name, alert := range changes.Alerts {
		if delete(l.alerts, name); alert != nil {
			stored := *alert
			stored.PendingFindings.Subjects = slices.Clone(alert.PendingFindings.Subjects)
			l.alerts[name] = stored
		}
	}
	maps.Copy(l.rateLimitStates, changes.RateLimitStates)
}

// commitJobs writes definitions and cursors separately, as [ledger.Changes] specifies.
func (l *Ledger) commitJobs(changes *ledger.Changes) {
	for _, j := range changes.Jobs.Created {
		l.Jobs[j.ID] = *j
	}
	for _, j := range changes.Jobs.Updated {
		row := *j
		row.JobCursor = l.Jobs[j.ID].JobCursor
		l.Jobs[j.ID] = row
	}
	for _, j := range changes.Cursors {
		row := l.Jobs[j.ID]
		row.JobCursor = j.JobCursor
		l.Jobs[j.ID] = row
	}
	for _, j := range changes.Jobs.Deleted {
		delete(l.Jobs, j.ID)
	}
}

func (l *Ledger) commitChunks(changes *ledger.ChildChunkChanges) {
	for _, chunk := range changes.Consumed {
		l.acceptedChunks[chunk.Batch] = l.acceptedChunks[chunk.Batch][1:]
	}
	for _, chunk := range changes.Staged {
		l.stagedChunks[chunk.Parent] = append(l.stagedChunks[chunk.Parent], chunk)
	}
	for _, chunk := range changes.Accepted {
		l.acceptedChunks[chunk.Batch] = append(l.acceptedChunks[chunk.Batch], l.stagedChunks[chunk.Parent]...)
	}
	for _, chunk := range slices.Concat(changes.Accepted, changes.Discarded) {
		delete(l.stagedChunks, chunk.Parent)
	}
}

func (l *Ledger) takeSnapshot() *ledger.Snapshot {
	snapshot := &ledger.Snapshot{
		GroupState: l.groupState, Alerts: slices.Collect(maps.Values(l.alerts)),
		RunSteps: map[model.BatchID][]model.RunStep{},
	}
	for _, id := range slices.Sorted(maps.Keys(l.Jobs)) {
		snapshot.Jobs = append(snapshot.Jobs, new(l.Jobs[id]))
	}
	for _, id := range slices.Sorted(maps.Keys(l.Batches)) {
		if b := l.Batches[id]; !b.State.IsTerminal() {
			snapshot.Batches, snapshot.RunSteps[id] = append(snapshot.Batches, &b), l.readStepsWithoutResults(id)
		}
	}
	return snapshot
}
