package workflows

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/timers"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
)

// Runner executes the steps of the unfinished runs. It implements [cycle.Component].
type Runner struct {
	cycle   *cycle.State
	tasks   Tasks
	jobs    Jobs
	batches Batches

	// runs has the started runs that are not parked.
	runs    map[model.BatchID]*run
	parking *parkingIndex
	signals signalStore
	// The following maps index the running steps by the task or batch that each has started.
	stepByTask  map[model.TaskID]step
	stepByBatch map[model.BatchID]step
	timers      timers.Queue[*run]
	expressions expressionCache
	// deferredRuns lists the runs that the next call to RunTimers advances.
	deferredRuns []*run
	// lastTimerCycle is the number of the last cycle that called RunTimers.
	lastTimerCycle int

	// stepsToPoll lists the running steps whose task or batch must be read, and runsToLoad the runs that need results
	// or signals.
	stepsToPoll []step
	runsToLoad  []*run
	// polledSteps and loadedRuns are the parts of those that the current cycle reads for.
	polledSteps []step
	loadedRuns  []*run
	// rows is what the current cycle has read.
	rows *ledger.ReadResult
}

// NewRunner returns a runner that continues the started runs of snapshot.
func NewRunner(state *cycle.State, snapshot *ledger.Snapshot, tasks Tasks, jobs Jobs, batches Batches) *Runner {
	r := &Runner{
		cycle: state, tasks: tasks, jobs: jobs, batches: batches, runs: map[model.BatchID]*run{},
		stepByTask: map[model.TaskID]step{}, stepByBatch: map[model.BatchID]step{}, timers: timers.NewQueue[*run](),
		parking: newParkingIndex(state, snapshot.ParkedRuns),
		signals: signalStore{state, map[model.BatchID][]*model.RunSignal{}},
	}
	for _, row := range snapshot.Batches {
		r.signals.loadSignals(row.ID, snapshot.RunSignals[row.ID])
		if row.IsRun() && row.IsPopulated() {
			r.trackRun(row, snapshot.RunSteps[row.ID], r.requestPoll)
		}
	}
	return r
}

// HandleEvent implements [cycle.Component].
func (r *Runner) HandleEvent(event cycle.Event) {
	switch event := event.(type) {
	case cycle.TaskEnded:
		r.endStepOfTask(event.Task)
	case cycle.SupersededAttemptReleased:
		r.endStepOfTask(event.Task)
	case cycle.BatchEnded:
		if s, found := r.stepByBatch[event.Batch.ID]; found {
			r.requestPoll(s)
		}
		r.signals.unloadSignals(event.Batch.ID) // a run can end without having started
	case cycle.RunStarted:
		r.startRun(event.Run, event.Steps)
	case cycle.RunStopping:
		if run := r.runs[event.RunID]; run != nil && run.Stopping {
			r.stopActiveSteps(run)
		}
	case cycle.ParkedRunsStopping:
		r.parking.stopRuns(event)
	case advanceDue:
		r.advanceRun(event.run)
	}
}

// RunTimers implements [cycle.Component].
func (r *Runner) RunTimers() {
	r.lastTimerCycle = r.cycle.Number
	for !r.cycle.Config.Paused {
		run, ok := r.timers.PopExpired(r.cycle.Now)
		if !ok {
			break
		}
		r.fireTimers(run)
	}
	for _, run := range r.deferredRuns {
		run.isDeferred = false
		r.scheduleAdvance(run)
	}
	r.deferredRuns = nil
}

// Flush implements [cycle.Component].
func (r *Runner) Flush() {
	r.parkIdleRuns()
	r.parking.flush()
	r.polledSteps, r.loadedRuns, r.rows = nil, nil, nil
}

// NextWakeTime implements [cycle.Component].
func (r *Runner) NextWakeTime() model.Time {
	switch {
	case len(r.deferredRuns) > 0:
		return r.cycle.Now
	case r.cycle.Config.Paused:
		return model.Never
	case len(r.stepsToPoll)+len(r.runsToLoad) > 0:
		return r.cycle.Now
	}
	return min(r.timers.NextExpiry(), r.parking.nextWakeAt)
}

// FindStepOfTask returns the step that has created t, or the running step that its batch belongs to, or nil.
func (r *Runner) FindStepOfTask(t *model.Task) *model.WorkflowStep {
	if s := r.findRunningStep(t); t.WorkflowStep == nil && s.run != nil {
		return &model.WorkflowStep{Run: s.Run, Workflow: s.run.Job.Name, Name: s.Name}
	}
	return t.WorkflowStep
}

func (r *Runner) findRunningStep(t *model.Task) step {
	if t.Batch != 0 {
		return r.stepByBatch[t.Batch]
	}
	return r.stepByTask[t.ID]
}

// IsTaskAwaited reports whether a step may still need the outcome of the ended task t.
func (r *Runner) IsTaskAwaited(t *model.Task) bool {
	return r.findRunningStep(t).run != nil || t.WorkflowStep != nil && r.parking.nextWakeAt == model.WakeNow
}

// IsBatchAwaited reports whether a running step needs the batch with id.
func (r *Runner) IsBatchAwaited(id model.BatchID) bool { return r.stepByBatch[id].run != nil }

// ListActiveSteps returns the running and waiting steps of the run with id, which must not be parked.
func (r *Runner) ListActiveSteps(id model.BatchID) (active []*model.RunStep) {
	if run := r.runs[id]; run != nil {
		for number := range run.steps {
			if s := &run.steps[number]; s.State.IsActive() {
				active = append(active, s)
			}
		}
	}
	return active
}

// ListRunsWithPendingStep returns, in no particular order, the runs in memory that may still start a step which
// matches. A run keeps the steps with which it started, so these can differ from its workflow's current ones.
func (r *Runner) ListRunsWithPendingStep(matches func(model.Step) bool) (rows []*model.Batch) {
	for _, run := range r.runs {
		if run.hasStep(func(s *model.RunStep) bool { return run.mayStart(s) && matches(s.Step) }) {
			rows = append(rows, run.Batch)
		}
	}
	return rows
}
