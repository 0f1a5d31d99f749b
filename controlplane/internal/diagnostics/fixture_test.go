package diagnostics_test

import (
	"testing"
	"time"

	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/controlplane/internal/diagnostics"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/schedulers/cycle/cycletest"
	"github.com/rondo/rondo/schedulers/dispatch"
	"github.com/rondo/rondo/schedulers/jobs"
	"github.com/rondo/rondo/workflows"
)

// stubDispatcher returns its fields. Only the function f has workers.
type stubDispatcher struct {
	*cycletest.Dispatcher
	workers            []dispatch.WorkerStatus
	timeWithoutWorkers time.Duration
}

func (d *stubDispatcher) ListWorkers() []dispatch.WorkerStatus { return d.workers }
func (d *stubDispatcher) ExplainWait(*model.Task) string       { return "dispatcher reason" }
func (d *stubDispatcher) ExplainFunctionLimits(string) string  { return "" }

func (d *stubDispatcher) MeasureTimeWithoutWorkers(name string) time.Duration {
	if name == "f" {
		return 0
	}
	return d.timeWithoutWorkers
}

func (d *stubDispatcher) GetFunctionStatus(name string) dispatch.FunctionStatus {
	if name == "f" {
		return dispatch.FunctionStatus{WorkerCount: 2, InFlightCount: 1}
	}
	return dispatch.FunctionStatus{}
}

func (d *stubDispatcher) CountWorkersByVersion(string) map[string]int { return nil }

// fixture runs counters and an inspector with the registered functions f and idle, and the real job components.
type fixture struct {
	*cycletest.Driver
	t          *testing.T
	counters   *diagnostics.Counters
	inspector  *diagnostics.Inspector
	scheduler  *jobs.Scheduler
	dispatcher *stubDispatcher
}

func newFixture(t *testing.T, storedCounts ...*model.TaskCounts) *fixture {
	f := &fixture{t: t}
	f.Driver = cycletest.NewDriver(t,
		func(state *cycle.State, snapshot *ledger.Snapshot, tasks *cycletest.Tasks) []cycle.Component {
			functions := catalog.NewFunctions(state,
				[]model.Function{{Name: "f", Registered: true}, {Name: "idle", Registered: true, Paused: true}})
			f.counters = diagnostics.NewCounters(state, storedCounts, functions, diagnostics.NewHistory(state, 1))
			f.dispatcher = &stubDispatcher{Dispatcher: cycletest.NewDispatcher(tasks)}
			scheduler, batches := jobs.New(state, snapshot, tasks, f.dispatcher)
			runner := workflows.NewRunner(state, snapshot, tasks, scheduler, batches)
			f.scheduler, f.inspector = scheduler, &diagnostics.Inspector{
				Cycle: state, Counters: f.counters, Functions: functions, Dispatcher: f.dispatcher,
				Jobs: scheduler, Batches: batches, Runs: runner, CountSupersededAttempts: func(string) int { return 0 },
			}
			return []cycle.Component{f.counters, batches, scheduler, runner}
		})
	return f
}

// defineJob defines the one job or workflow of the manifest in text.
func (f *fixture) defineJob(text string) model.JobRef {
	definitions := cycletest.ParseManifest(f.t, text)
	for _, workflow := range definitions.Workflows {
		definitions.Jobs = append(definitions.Jobs, workflow.ToJobEntry())
	}
	entry := &definitions.Jobs[0]
	edit := jobs.Edit{Ref: model.JobRef{Workflow: entry.Steps != nil, Name: entry.Name}, Entry: entry}
	f.RunCycle(func() { f.scheduler.ApplyChange(new(must.For(f.t).Get(f.scheduler.PlanChange(edit, 1)))) })
	return edit.Ref
}

// createTask returns the command that counts a new task of function.
func (f *fixture) createTask(function string) func() {
	return func() { f.counters.RecordCreated(&model.Task{Function: function, State: model.Ready}) }
}

// endTask returns the command that counts the end of a live task of function in state.
func (f *fixture) endTask(function string, state model.State) func() {
	return func() {
		f.counters.AdjustTaskCount(&model.Task{Function: function, State: model.Ready}, -1)
		f.counters.RecordEnded(&model.Task{Function: function, State: state})
	}
}
