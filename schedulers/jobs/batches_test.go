package jobs_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
)

// newBatchFixture is newFixture with one batch, whose id is 1.
func newBatchFixture(t *testing.T, jobKeys string) *fixture {
	f := newFixture(t, jobKeys)
	require.NoError(t, f.fireManually())
	return f
}

func TestBatchesDeriveStateFromTaskOutcomesAcrossRestart(t *testing.T) {
	for taskState, expected := range map[model.State]string{
		model.Succeeded: "succeeded:2", model.Dead: "failed:2", model.Cancelled: "cancelled:2",
	} {
		t.Run(taskState.String(), func(t *testing.T) {
			f := newBatchFixture(t, "shards: [10, 20]")
			assert.Equal(t, "20", string(f.Tasks.GetTask(2).Payload))
			f.EndTasks(taskState, 1)
			assert.Equal(t, "running:2", f.describeBatches())

			f.Restart()
			assert.Equal(t, []string{"f"}, f.dispatcher.OpenQueues[1])
			f.EndTasks(model.Succeeded, 2)

			assert.Equal(t, expected, f.describeBatches())
			assert.Len(t, f.TakeEvents[cycle.BatchStarted](), 1)
			assert.Len(t, f.TakeEvents[cycle.BatchEnded](), 1)
			assert.Empty(t, f.dispatcher.OpenQueues)
			assert.False(t, f.batches.IsUnfinished(1))
		})
	}
}

func TestBatchesStartWaitingBatchInCommitThatEndsEarlierOne(t *testing.T) {
	f := newBatchFixture(t, "blocking: serial")
	require.NoError(t, f.fireManually())
	f.Restart()
	f.RunUntilIdle()
	assert.Equal(t, "waiting:1 waiting:0", f.describeBatches())

	f.EndTasks(model.Dead, 1)
	assert.Equal(t, "failed:1 waiting:1", f.describeBatches())
}

func TestBatchesCancelTasksByPageAndWaitForHandlers(t *testing.T) {
	f := newBatchFixture(t, "shards: 3")
	f.RunCycle(func() { f.Tasks.StartAttempt(1) }, func() { f.batches.StopBatch(1, "test reason") })
	assert.Empty(t, f.dispatcher.OpenQueues[1])

	for _, expectedFrom := range []model.TaskID{1, 3} {
		assert.Equal(t, f.Clock, f.NextWakeTime())
		ranges := f.RunCycle().Reads.Queued
		require.Len(t, ranges, 1)
		assert.Equal(t, expectedFrom, ranges[0].From)
	}
	assert.Equal(t, []model.State{model.Cancelled, model.Cancelled, model.Cancelled}, f.listTaskStates())
	assert.Equal(t, "running:3", f.describeBatches(), "the handler of task 1 has not stopped")
	assert.Equal(t, model.Never, f.NextWakeTime())

	f.RunCycle(func() { f.Tasks.EndAttempt(1, model.Cancelled) })
	assert.Equal(t, "cancelled:3", f.describeBatches())
	assert.Equal(t, "test reason", f.Ledger.Batches[1].Reason)
}

func TestBatchesRetryEachFailedTaskOnceAcrossRestart(t *testing.T) {
	f := newBatchFixture(t, "shards: 4")
	f.EndTasks(model.Succeeded, 1)
	f.EndTasks(model.Dead, 2, 3, 4)
	f.AdvanceClock(time.Second)
	require.NoError(t, f.retryBatch(1))
	f.EndTasks(model.Dead, 2) // this cycle retries the first page, tasks 2 and 3, and task 2 fails again

	f.Restart()
	f.RunUntilIdle()

	assert.Equal(t, []model.State{model.Succeeded, model.Dead, model.Ready, model.Ready}, f.listTaskStates())
	assert.Len(t, f.TakeEvents[cycle.BatchRetryQueued](), 1)
	f.EndTasks(model.Succeeded, 3, 4)
	assert.Equal(t, "failed:4", f.describeBatches())
	assert.Equal(t, 3, f.Ledger.Batches[1].Succeeded)
}

func TestBatchesRejectRetryOfSucceededOrBlockedBatch(t *testing.T) {
	f := newBatchFixture(t, "")
	f.EndTasks(model.Dead, 1)
	require.NoError(t, f.fireManually())
	assert.ErrorIs(t, f.retryBatch(1), model.Conflict, "batch 2 is unfinished")

	f.EndTasks(model.Succeeded, 2)
	assert.ErrorIs(t, f.retryBatch(2), model.Conflict, "batch 2 has succeeded")
	assert.NoError(t, f.retryBatch(1))
}

func TestBatchesCreateAcceptedChildrenAndThenReducer(t *testing.T) {
	f := newBatchFixture(t, "reduce: sum")
	root := f.Tasks.GetTask(1)
	stageChild := func(index int, payload string) error {
		chunk := &model.ChildTaskChunk{FirstIndex: index, Function: "child", Payloads: [][]byte{[]byte(payload)}}
		return f.RunCommand(func() error { return f.batches.StageChildren(root, index, chunk) })
	}
	require.NoError(t, stageChild(0, "discarded"))
	f.RunCycle(func() { f.batches.DiscardChildren(root) })
	require.NoError(t, stageChild(0, "10"))
	require.NoError(t, stageChild(1, "20"))
	require.NoError(t, f.RunCommand(func() error {
		defer f.Tasks.EndAttempt(root.ID, model.Succeeded)
		return f.batches.AcceptChildren(root, 2)
	}))

	f.Restart()
	f.RunUntilIdle()
	require.Len(t, f.Tasks.ListTasks(), 3)
	for i, expectedPayload := range []string{"10", "20"} {
		child := f.Tasks.ListTasks()[1+i]
		assert.Equal(t, expectedPayload, string(child.Payload))
		assert.Equal(t, root.ID, child.Parent)
	}

	f.EndTasks(model.Succeeded, 2, 3)
	require.Equal(t, "running:4", f.describeBatches())
	assert.Equal(t, []string{"f", "child", "sum"}, f.dispatcher.OpenQueues[1])
	assert.Error(t, f.batches.StageChildren(f.Tasks.GetTask(4), 0, new(model.ChildTaskChunk)), "a reducer has no children")
	f.EndTasks(model.Succeeded, 4)
	assert.Equal(t, "succeeded:4", f.describeBatches())
}

func TestBatchesDeferBroadcastAndFailTaskOfLostWorker(t *testing.T) {
	f := newFixture(t, "mode: broadcast")
	f.dispatcher.IsReconnecting = true
	require.NoError(t, f.fireManually())
	assert.Equal(t, "waiting:0", f.describeBatches())

	f.dispatcher.IsReconnecting = false
	f.PublishEvents(cycle.WorkersChecked{})
	require.Equal(t, "waiting:2", f.describeBatches())

	f.dispatcher.Workers = []string{"w1"}
	f.PublishEvents(cycle.WorkersLeft{})
	f.RunUntilIdle()
	assert.Equal(t, []model.State{model.Ready, model.Dead}, f.listTaskStates())
}

func TestBatchesDeferTasksBeyondRowBudget(t *testing.T) {
	f := newFixture(t, "")
	require.NoError(t, f.RunCommand(func() error {
		f.State.ConsumeRowBudget(cycle.MaxGeneratedRows)
		return f.scheduler.FireManually(jobRef, new(model.Batch))
	}))
	assert.Equal(t, "waiting:0", f.describeBatches())
	assert.Equal(t, f.Clock, f.NextWakeTime())

	f.RunCycle()
	assert.Equal(t, "waiting:1", f.describeBatches())
}
