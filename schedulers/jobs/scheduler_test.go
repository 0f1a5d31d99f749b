package jobs_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/schedulers/jobs"
)

func TestSchedulerCommitsBatchTogetherWithCursor(t *testing.T) {
	f := newFixture(t, "every: 1m, args: 7")
	require.Equal(t, addToStartTime(time.Minute), f.NextWakeTime())
	f.Clock = f.NextWakeTime() - 1
	assert.True(t, f.RunCycle().Changes.IsEmpty())

	f.Clock++
	changes := f.RunCycle().Changes

	require.Len(t, changes.Batches.Created, 1)
	assert.Equal(t, model.TriggerEvery, changes.Batches.Created[0].Trigger)
	assert.Equal(t, []*model.Task{{
		ID: 1, Function: "f", Payload: []byte("7"), Batch: 1, Owner: model.NodeOwner, State: model.Ready,
		ScheduledAt: f.Clock, DueAt: f.Clock,
	}}, f.Tasks.ListTasks())

	f.Restart()
	assert.True(t, f.RunCycle().Changes.IsEmpty(), "the firing must not be repeated")
	assert.Equal(t, addToStartTime(2*time.Minute), f.NextWakeTime())
}

func TestSchedulerAppliesMisfirePolicyAfterRestart(t *testing.T) {
	for policy, expected := range map[string]string{
		"misfire: fire-once":            "skipped:4 waiting:1",
		"misfire: skip":                 "skipped:5",
		"misfire: catch-up, catchUp: 2": "skipped:3 waiting:1 waiting:0",
	} {
		f := newFixture(t, "every: 1m, "+policy)
		f.AdvanceClock(5*time.Minute + 30*time.Second)
		f.Restart()
		f.RunUntilIdle()
		assert.Equal(t, expected, f.describeBatches(), policy)
		assert.Equal(t, addToStartTime(6*time.Minute), f.NextWakeTime(), policy)
	}
}

func TestSchedulerAppliesBlockingStrategy(t *testing.T) {
	for _, c := range []struct {
		strategy, expectedBatches string
		expectedManualErr         error
	}{
		{"blocking: discard", "waiting:1 skipped:2", model.Conflict},
		{"blocking: overwrite", "cancelled:1 cancelled:1 waiting:1", nil},
		{"blocking: serial, maxBatches: 2", "waiting:1 waiting:0 skipped:1", model.Overloaded},
		{"blocking: parallel, maxBatches: 2", "waiting:1 waiting:1 skipped:1", model.Overloaded},
	} {
		f := newFixture(t, "every: 1m, "+c.strategy)
		for range 3 {
			f.AdvanceClock(time.Minute)
			f.RunUntilIdle()
		}
		assert.Equal(t, c.expectedBatches, f.describeBatches(), c.strategy)
		assert.ErrorIs(t, f.fireManually(), c.expectedManualErr, c.strategy)
	}
}

func TestSchedulerSkipsBroadcastWithoutWorkers(t *testing.T) {
	f := newFixture(t, "every: 1m, mode: broadcast")
	f.dispatcher.Workers = nil
	f.AdvanceClock(time.Minute)
	f.RunCycle()

	assert.Equal(t, "skipped:1", f.describeBatches())
	assert.Equal(t, "no worker", f.Ledger.Batches[1].Reason)
	assert.Len(t, f.TakeEvents[cycle.BatchEnded](), 1)
}

func TestSchedulerStartsFixedDelayAtEndOfBatch(t *testing.T) {
	f := newFixture(t, "fixedDelay: 1m")
	assert.Equal(t, "waiting:1", f.describeBatches())
	assert.Equal(t, model.Never, f.NextWakeTime())

	f.AdvanceClock(time.Hour)
	f.EndTasks(model.Succeeded, 1)
	f.Restart()
	assert.Equal(t, f.Clock.Add(time.Minute), f.NextWakeTime())
}

func TestSchedulerRecordsFiringsMissedWhilePaused(t *testing.T) {
	f := newFixture(t, "every: 1m")
	require.NoError(t, f.setPaused(model.Caller{}, true))
	f.Restart()
	assert.Equal(t, model.Never, f.NextWakeTime())

	f.AdvanceClock(3 * time.Minute)
	require.NoError(t, f.setPaused(model.Caller{}, false))
	assert.Equal(t, "skipped:3", f.describeBatches())
	assert.Equal(t, addToStartTime(4*time.Minute), f.NextWakeTime())
}

func TestSchedulerFiresNothingWhileHalted(t *testing.T) {
	f := newFixture(t, "every: 1m")
	f.State.GroupState.Disabled = true
	f.AdvanceClock(time.Minute)

	assert.True(t, f.RunCycle().Changes.IsEmpty())
	assert.Equal(t, model.Never, f.NextWakeTime())
	assert.ErrorIs(t, f.fireManually(), model.Conflict)
}

func TestSchedulerLimitsDeclarerToOwnDecisions(t *testing.T) {
	f := newFixture(t, "")
	declarer := model.Caller{Name: "app", Group: model.DefaultGroup, Roles: model.Roles{model.RoleWorker}}
	otherWorker := declarer
	otherWorker.Name = "other"

	assert.ErrorIs(t, f.setPaused(otherWorker, true), model.Forbidden)
	assert.NoError(t, f.setPaused(declarer, true))
	assert.NoError(t, f.setPaused(declarer, false))
	assert.NoError(t, f.setPaused(model.Caller{}, true))
	assert.ErrorIs(t, f.setPaused(declarer, false), model.Forbidden)
}

func TestSchedulerPlansChangeWithoutApplyingIt(t *testing.T) {
	f := newFixture(t, "every: 1m")
	changes := f.RunCycle(func() {
		change := must.For(t).Get(f.scheduler.PlanChange(f.buildDeclaration("function: f, every: 1h"), 2))
		assert.Equal(t, []model.Time{addToStartTime(time.Hour), addToStartTime(2 * time.Hour)}, change.Upcoming)

		change = must.For(t).Get(f.scheduler.PlanChange(f.buildDeclaration("function: f, every: 1m"), 2))
		assert.Nil(t, change.NewSpec(), "an identical declaration is no change")
	}).Changes
	assert.True(t, changes.IsEmpty())
	assert.Equal(t, addToStartTime(time.Minute), f.NextWakeTime())
	assert.ErrorIs(t, f.applyEdit(f.buildDeclaration("every: 1m")), model.Invalid, "the function is missing")
}

func TestSchedulerKeepsOverrideWhenJobIsRedeclared(t *testing.T) {
	f := newFixture(t, "every: 1m")
	override := f.buildDeclaration("every: 1h")
	override.IsDeclaration = false
	require.NoError(t, f.applyEdit(override))
	require.NoError(t, f.applyEdit(f.buildDeclaration("function: g, every: 2m")))

	f.Restart()
	assert.Equal(t, "g", f.scheduler.FindJob(jobRef).Spec.Function)
	assert.Equal(t, addToStartTime(time.Hour), f.NextWakeTime())
}

func TestSchedulerDeletesJobAndStopsItsBatchesAcrossRestart(t *testing.T) {
	f := newFixture(t, "every: 1m")
	require.NoError(t, f.fireManually())
	deleteJob := func(dependantsErr error) error {
		return f.RunCommand(func() error {
			return f.scheduler.DeleteJob(jobRef, model.Caller{}, func(*jobs.View) error { return dependantsErr })
		})
	}
	require.ErrorIs(t, deleteJob(model.Conflict), model.Conflict)
	require.NoError(t, deleteJob(nil))
	assert.Equal(t, []cycle.JobDeleted{{JobID: 1}}, f.TakeEvents[cycle.JobDeleted]())

	f.Restart()
	f.RunUntilIdle()
	assert.Zero(t, f.scheduler.CountJobs())
	assert.Equal(t, "cancelled:1", f.describeBatches())
	assert.Equal(t, model.Never, f.NextWakeTime())
}
