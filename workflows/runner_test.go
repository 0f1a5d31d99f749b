package workflows_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/schedulers/cycle/cycletest"
	"github.com/rondo/rondo/schedulers/jobs"
	"github.com/rondo/rondo/workflows"
)

const runID model.BatchID = 1

var workflowRef = model.JobRef{Workflow: true, Name: "w"}

// fixture runs a runner above the real scheduler and batches, which own the rows of runs.
type fixture struct {
	*cycletest.Driver
	t         *testing.T
	scheduler *jobs.Scheduler
	batches   *jobs.Batches
	runner    *workflows.Runner
}

// newFixture defines a job named shards and a workflow with the YAML workflowKeys. It starts the run with runID,
// whose context is {"n":1}.
func newFixture(t *testing.T, workflowKeys string) *fixture {
	f := &fixture{t: t}
	f.Driver = cycletest.NewDriver(t,
		func(state *cycle.State, snapshot *ledger.Snapshot, tasks *cycletest.Tasks) []cycle.Component {
			f.scheduler, f.batches = jobs.New(state, snapshot, tasks, cycletest.NewDispatcher(tasks))
			f.runner = workflows.NewRunner(state, snapshot, tasks, f.scheduler, f.batches)
			return []cycle.Component{f.batches, f.scheduler, f.runner}
		})
	definitions := cycletest.ParseManifest(t,
		"jobs: [{name: shards, function: f, shards: [1, 2]}]\nworkflows: [{name: w, "+workflowKeys+"}]")
	require.NoError(t, f.RunCommand(func() error {
		for _, edit := range []jobs.Edit{
			{Ref: model.JobRef{Name: "shards"}, Entry: &definitions.Jobs[0]},
			{Ref: workflowRef, Entry: new(definitions.Workflows[0].ToJobEntry())},
		} {
			f.scheduler.ApplyChange(new(must.For(t).Get(f.scheduler.PlanChange(edit, 1))))
		}
		return f.scheduler.FireManually(workflowRef, &model.Batch{Args: []byte(`{"n":1}`)})
	}))
	return f
}

func (f *fixture) succeedTask(id model.TaskID, result string) {
	f.Tasks.GetTask(id).Result = []byte(result)
	f.EndTasks(model.Succeeded, id)
}

func (f *fixture) resumeRun() error {
	f.AdvanceClock(time.Second)
	seenSteps := slices.Clone(f.Ledger.Steps[runID])
	f.CommandReads.Batches = []model.BatchID{runID}
	workflows.PlanResumeReads(&f.CommandReads, runID, seenSteps)
	return f.RunCommand(func() error {
		_, err := f.runner.ResumeRun(f.batches.FindBatch(runID), seenSteps, model.ResumeOptions{})
		return err
	})
}

// requireStates compares expected with the stored states of the run and its steps, such as "running: failed pending".
func (f *fixture) requireStates(expected string) {
	f.t.Helper()
	actual := f.Ledger.Batches[runID].State.String() + ":"
	for _, s := range f.Ledger.Steps[runID] {
		actual += " " + s.State.String()
	}
	require.Equal(f.t, expected, actual)
}

func TestRunnerStartsSuccessorInCommitOfLastPredecessor(t *testing.T) {
	f := newFixture(t, `steps: [{name: a, function: f}, {name: b, function: f, args: 5},
		{name: c, function: g, after: [a, b], input: "steps.a.result + steps.b.result"}]`)
	f.requireStates("running: running running pending")
	assert.JSONEq(t, `{"n":1}`, string(f.Tasks.GetTask(1).Payload))
	assert.Equal(t, "5", string(f.Tasks.GetTask(2).Payload))
	assert.Len(t, f.runner.ListRunsWithPendingStep(func(s model.Step) bool { return s.Function == "g" }), 1)

	f.succeedTask(1, "10")
	f.requireStates("running: succeeded running pending")
	assert.Equal(t, "b", f.runner.ListActiveSteps(runID)[0].Name)
	f.succeedTask(2, "20")
	f.requireStates("running: succeeded succeeded running")
	assert.Equal(t, "30", string(f.Tasks.GetTask(3).Payload))

	f.succeedTask(3, "")
	f.requireStates("succeeded: succeeded succeeded succeeded")
	assert.Equal(t, 3, f.Ledger.Batches[runID].Succeeded)
	assert.Equal(t, model.Never, f.NextWakeTime())
}

func TestRunnerSkipsBranchesThatDecisionDoesNotChoose(t *testing.T) {
	f := newFixture(t, `steps: [{name: d, decide: [{when: "context.n > 1", then: a}, {then: b}]},
		{name: a, function: f}, {name: b, function: f}]`)
	f.requireStates("running: succeeded skipped running")
	assert.Equal(t, "b", f.Ledger.Steps[runID][0].ChosenStep)
}

func TestRunnerAppliesFailurePolicy(t *testing.T) {
	for policy, expected := range map[string]string{
		"stop": "failed: failed cancelled pending", "continue": "running: failed running running",
	} {
		t.Run(policy, func(t *testing.T) {
			f := newFixture(t, `steps: [{name: a, function: f, onFailure: `+policy+`}, {name: b, function: f},
		{name: c, function: f, after: [a]}]`)
			f.EndTasks(model.Dead, 1)
			f.RunUntilIdle()
			f.requireStates(expected)
		})
	}
}

func TestRunnerFailsRunOnExpressionError(t *testing.T) {
	f := newFixture(t, "steps: [{name: a, function: f, input: context.missing, onFailure: continue}]")
	f.requireStates("failed: failed")
	assert.Contains(t, f.Ledger.Batches[runID].Reason, "no such key: missing")
}

func TestRunnerReadsResultsOfEndedBatch(t *testing.T) {
	f := newFixture(t, "steps: [{name: a, job: shards}]")
	assert.True(t, f.runner.IsBatchAwaited(2))
	f.succeedTask(2, "20")
	f.succeedTask(1, "10")
	f.requireStates("running: running")
	assert.Equal(t, f.Clock, f.NextWakeTime())

	assert.Equal(t, []model.BatchID{2}, f.RunCycle().Reads.BatchResults)
	f.requireStates("succeeded: succeeded")
	assert.Equal(t, "[10,20]", string(f.Ledger.Steps[runID][0].Result))
	assert.False(t, f.runner.IsBatchAwaited(2))
}

func TestRunnerCompletesJobStepWithoutShards(t *testing.T) {
	f := newFixture(t, "steps: [{name: a, job: shards, args: []}]")
	f.requireStates("succeeded: succeeded")
	assert.Empty(t, f.Tasks.ListTasks())
}

func TestRunnerRereadsResultsThatAreNotInMemory(t *testing.T) {
	for name, c := range map[string]struct {
		result      string
		mustRestart bool
	}{
		"after a restart": {"10", true},
		"large result":    {strconv.Quote(strings.Repeat("x", 2000)), false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, `steps: [{name: a, function: f}, {name: b, function: f, after: [a]},
		{name: c, function: f, after: [b], input: steps.a.result}]`)
			f.succeedTask(1, c.result)
			if c.mustRestart {
				f.Restart()
				assert.Equal(t, []model.TaskID{2}, f.RunCycle().Reads.Tasks, "the task of the running step is polled")
			}

			f.succeedTask(2, "")
			f.requireStates("running: succeeded succeeded pending")
			assert.Equal(t, f.Clock, f.NextWakeTime())
			assert.Equal(t, []ledger.StepID{{Run: runID, Number: 0}}, f.RunCycle().Reads.StepResults)
			f.requireStates("running: succeeded succeeded running")
			assert.Equal(t, c.result, string(f.Tasks.GetTask(3).Payload))
		})
	}
}

func TestRunnerEnforcesRecoveredDeadlineAndWaitsForHandlers(t *testing.T) {
	f := newFixture(t, "timeout: 1m, steps: [{name: a, function: f}, {name: b, job: shards}]")
	f.Restart()
	f.RunUntilIdle(func() { f.Tasks.StartAttempt(1) })
	require.Equal(t, cycletest.StartTime.Add(time.Minute), f.NextWakeTime())

	f.AdvanceClock(time.Minute)
	f.RunUntilIdle()
	f.requireStates("running: running cancelled")
	assert.Equal(t, model.Cancelled, f.Tasks.GetTask(1).State)

	f.RunCycle(func() { f.Tasks.EndAttempt(1, model.Cancelled) })
	f.requireStates("failed: cancelled cancelled")
	assert.Contains(t, f.Ledger.Batches[runID].Reason, "timed out")
}

func TestRunnerResumesWithOnlyFailedTasks(t *testing.T) {
	f := newFixture(t, "steps: [{name: a, job: shards}, {name: b, function: f}]")
	assert.ErrorIs(t, f.resumeRun(), model.Conflict, "the run has not ended")
	f.succeedTask(1, "10")
	f.EndTasks(model.Dead, 2)
	f.RunUntilIdle()
	f.requireStates("failed: failed cancelled")

	require.NoError(t, f.resumeRun())
	f.RunUntilIdle()
	f.requireStates("running: running running")
	require.Len(t, f.Tasks.ListTasks(), 3)
	assert.Equal(t, model.Succeeded, f.Tasks.GetTask(1).State)

	f.EndTasks(model.Succeeded, 2, 3)
	f.RunUntilIdle()
	f.requireStates("succeeded: succeeded succeeded")
}

func TestRunnerDefersStepsBeyondRowBudget(t *testing.T) {
	f := newFixture(t, "steps: [{name: a, function: f}, {name: b, function: f, after: [a]}]")
	f.RunCycle(func() {
		f.State.ConsumeRowBudget(cycle.MaxGeneratedRows)
		f.Tasks.EndAttempt(1, model.Succeeded)
	})
	f.requireStates("running: succeeded pending")
	assert.Equal(t, f.Clock, f.NextWakeTime())

	f.RunCycle()
	f.requireStates("running: succeeded running")
}
