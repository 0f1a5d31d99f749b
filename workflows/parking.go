package workflows

import (
	"cmp"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

const (
	// defaultMaxResidentRuns is the default of [cycle.Config.MaxResidentRuns].
	defaultMaxResidentRuns = 1000
	// minEvictionChecks is how many runs a cycle examines for eviction, in addition to one for each run that it changed.
	minEvictionChecks = 64
	// estimatedStepBytes is the memory of a loaded step without its documents.
	estimatedStepBytes = 768
)

// PlanRunRead adds the run with id to reads, so that it is in memory when the commands of this cycle run.
func (r *Runner) PlanRunRead(reads *ledger.ReadSet, id model.BatchID) {
	if !r.batches.IsUnfinished(id) {
		reads.Runs.IDs = append(reads.Runs.IDs, id)
	}
}

// FindRunOfKey returns the run to which the alias with key referred when this cycle began, even if that run has ended.
// It returns 0 if there is none, or if key was not in [ledger.RunReads.Keys].
func (r *Runner) FindRunOfKey(key model.IdempotencyKey) model.BatchID { return r.rows.RunIDsByKey[key] }

// unparkRuns takes the parked runs that this cycle has read into memory.
func (r *Runner) unparkRuns(rows *ledger.ReadResult) {
	r.parking.nextWakeAt = cmp.Or(rows.NextRunWakeAt, r.parking.nextWakeAt)
	for _, parked := range rows.ParkedRuns {
		row := r.batches.UnparkRun(parked.Run)
		if row == nil {
			r.parking.recordUnparked(new(run), parked)
			continue
		}
		r.signals.loadSignals(row.ID, rows.RunSignals[row.ID])
		// A parked run has no step with a batch, and the tasks of its steps were read with it.
		r.parking.recordUnparked(r.trackRun(row, rows.RunSteps[row.ID], r.pollTask), parked)
		if parked.StopReason != "" {
			r.batches.StopBatch(row.ID, parked.StopReason)
		}
	}
}

// parkIdleRuns parks the runs that only wait. If too many runs remain in memory, it also parks those whose tasks have no
// worker yet, oldest first.
func (r *Runner) parkIdleRuns() {
	for _, run := range r.parking.idleCandidates {
		if r.runs[run.ID] == run && !run.hasStepIn(model.StepRunning) {
			r.parkIfIdle(run)
		}
	}
	residents := &r.parking.residents
	maxResidentRuns := max(0, cmp.Or(r.cycle.Config.MaxResidentRuns, defaultMaxResidentRuns))
	checkCount := min(residents.Len(), len(r.parking.idleCandidates)+minEvictionChecks)
	for ; checkCount > 0 && residents.Len() > maxResidentRuns; checkCount-- {
		oldest := residents.Front()
		residents.MoveToBack(oldest)
		r.parkIfIdle(oldest.Value.(*run))
	}
}

// parkIfIdle parks run, unless it needs a further cycle or only its state in memory could continue it.
func (r *Runner) parkIfIdle(run *run) {
	needsMemory := func(s *model.RunStep) bool {
		return s.State == model.StepRunning && (s.Batch != 0 || run.hasUnlinkedTask || r.tasks.IsInFlight(s.Task))
	}
	if run.isDeferred || run.isLoading() || run.pendingPollCount > 0 || run.hasStep(needsMemory) {
		return
	}
	row := &model.ParkedRun{
		Run: run.ID, JobID: run.JobID, WakeAt: run.findNextTimer(), SizeBytes: run.estimateSize(),
		PendingTargets: encodePendingTargets(run.steps),
	}
	if len(row.PendingTargets) <= model.MaxNameListBytes && r.batches.ParkRun(run.ID) {
		r.untrackRun(run)
		r.parking.recordParked(run, row)
	}
}

// estimateSize assumes that the task of each running step has the run's context as its payload.
func (run *run) estimateSize() int {
	sizeBytes := len(run.Args)
	for number := range run.steps {
		s := &run.steps[number]
		if sizeBytes += estimatedStepBytes + len(s.Args); s.State == model.StepRunning {
			sizeBytes += len(run.Args)
		}
	}
	return sizeBytes
}

// CountParkedRunsWithPendingStep is the number of runs that [Runner.ListRunsWithPendingStep] omits because they are
// parked. matches may examine only the Function and the Job of a step.
func (r *Runner) CountParkedRunsWithPendingStep(matches func(model.Step) bool) int {
	return r.parking.countRunsWithPendingStep(matches)
}
