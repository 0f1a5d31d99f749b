package dispatch_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle/cycletest"
	"github.com/rondo/rondo/schedulers/dispatch"
)

func TestDispatcherCountsRestoredAssignmentsAgainstConcurrency(t *testing.T) {
	for name, settings := range map[string]string{"function": "concurrency: 2", "key": "keyConcurrency: 2"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "{name: f, "+settings+"}")
			require.Equal(t, "1@w1 2@w1", f.runCommands(f.joinWorker("w1", 4), f.submitTasks(4, model.Task{FlowKey: "a"})))

			f.driver.Restart()
			for _, task := range f.driver.Tasks.ListTasks()[:2] {
				f.assignments[task.ID] = new(f.dispatcher.RestoreAssignment(task, f.dispatcher.ResolveWorker("w1")))
			}
			assert.Empty(t, f.runCommands(f.joinWorker("w2", 4)))
			assert.Contains(t, f.explainWait(3), "at most 2 tasks")
			assert.Equal(t, "3@w2", f.runCommands(f.finishTask(1)))
		})
	}
}

func TestDispatcherStoresFunctionRateLimitAndWakesForIt(t *testing.T) {
	f := newFixture(t, "{name: f, rateLimit: 1/m}")
	f.runCommands(f.joinWorker("w1", 2))

	changes := f.driver.RunCycle(f.submitTasks(2, model.Task{})).Changes
	require.Contains(t, changes.Functions, "f")
	assert.NotZero(t, changes.Functions["f"].RateLimitState)
	assert.Equal(t, "1@w1", f.runCommands())
	require.Equal(t, cycletest.StartTime.Add(time.Minute), f.driver.NextWakeTime())

	f.driver.AdvanceClock(time.Minute)
	assert.Equal(t, "2@w1", f.runCommands())
}

func TestDispatcherRecoversKeyRateLimit(t *testing.T) {
	f := newFixture(t, "{name: f, keyRateLimit: 1/m}")
	require.Equal(t, "1@w1", f.runCommands(f.joinWorker("w1", 3), f.submitTasks(2, model.Task{FlowKey: "a"})))
	f.runCommands(f.finishTask(1))

	f.driver.Restart()
	assert.Equal(t, "3@w1", f.runCommands(f.joinWorker("w1", 3), f.submitTasks(1, model.Task{FlowKey: "b"})))
	require.Equal(t, cycletest.StartTime.Add(time.Minute), f.driver.NextWakeTime())

	f.driver.AdvanceClock(time.Minute)
	assert.Equal(t, "2@w1", f.runCommands())
}

func TestDispatcherOrdersStoredTasksByPriorityThenKey(t *testing.T) {
	f := newFixture(t, "{name: g, priority: 5}")
	f.runCommands(
		f.submitTasks(1, model.Task{Priority: -1}),
		f.submitTasks(2, model.Task{FlowKey: "a", Priority: 1}),
		f.submitTasks(2, model.Task{FlowKey: "b", Priority: 1}),
		f.submitTasks(1, model.Task{}),
		f.submitTasks(1, model.Task{Function: "g"}),
		f.submitTasks(1, model.Task{Priority: 9}))

	f.driver.Restart()
	f.runCommands(f.joinWorker("w1", 1))

	assert.Equal(t, []model.TaskID{8, 7, 2, 4, 3, 5, 6, 1}, f.drainTasks())
}

func TestDispatcherSharesWorkerBetweenEqualFunctions(t *testing.T) {
	f := newFixture(t, "")
	f.runCommands(f.joinWorker("w1", 1))
	f.runCommands(f.submitTasks(3, model.Task{}), f.submitTasks(2, model.Task{Function: "g"}))
	assert.Equal(t, []model.TaskID{1, 4, 2, 5, 3}, f.drainTasks())
}

func TestDispatcherHoldsOrderedKeyDuringBackoff(t *testing.T) {
	f, retryAt := newFixture(t, "{name: f, ordered: true}"), cycletest.StartTime.Add(time.Second)
	f.runCommands(f.joinWorker("w1", 4))
	require.Equal(t, "1@w1", f.runCommands(
		f.submitTasks(1, model.Task{FlowKey: "a"}), f.submitTasks(1, model.Task{FlowKey: "a", Priority: 9})))

	assert.Empty(t, f.runCommands(func() {
		failed := f.assignments[1]
		failed.Release()
		failed.Task.NotBefore = retryAt
		f.dispatcher.PutBack(failed.Task)
	}))
	require.Equal(t, retryAt, f.driver.NextWakeTime())

	f.driver.Clock = retryAt
	assert.Equal(t, "1@w1", f.runCommands())
	assert.Equal(t, "2@w1", f.runCommands(f.finishTask(1)))
}

func TestDispatcherLimitsAndClosesBatchQueue(t *testing.T) {
	f := newFixture(t, "")
	assert.Equal(t, "1@w1 2@w1", f.runCommands(
		f.joinWorker("w1", 4), f.openBatch(model.JobSpec{Parallelism: new(2)}), f.submitTasks(4, model.Task{Batch: 1})))
	assert.Contains(t, f.explainWait(3), "at most 2 tasks")
	assert.Equal(t, "3@w1", f.runCommands(f.finishTask(1)))

	assert.Empty(t, f.runCommands(func() { f.dispatcher.CloseBatchQueues(1) }, f.finishTask(2)))
	assert.Equal(t, 1, f.dispatcher.CountBatchInFlight(1))

	f.runCommands(f.finishTask(3), func() { f.dispatcher.DeleteBatch(1) })
	assert.Equal(t, dispatch.FunctionStatus{WorkerCount: 1}, f.dispatcher.GetFunctionStatus("f"))
	assert.Zero(t, f.dispatcher.MemoryBytes())
}
