package prefetch

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/model"
)

func TestPriorityBuffersAccountForUnreadQueues(t *testing.T) {
	const now model.Time = 2e15
	hasCapacity := func(int) bool { return true }
	lowTask, highTask := &model.Task{ID: 1, DueAt: now}, &model.Task{ID: 2, DueAt: now, Priority: 5}
	var buffers PriorityBuffers
	assert.Equal(t, now, buffers.NextWakeTime(now, 1<<20), "the priorities must be read")

	buffers.SetPriorities([]int{0, 5})
	buffers.FindBuffer(0).Refill([]*model.Task{lowTask}, model.EndOfQueue, now)
	priority, found := buffers.FindUnderrunPriority(now, hasCapacity)
	assert.True(t, found)
	assert.Equal(t, 5, priority)
	assert.Nil(t, buffers.FindEarliest(now), "the unread queue may have an earlier task")

	buffers.FindBuffer(5).Refill([]*model.Task{highTask}, model.EndOfQueue, now)
	assert.Same(t, lowTask, buffers.FindEarliest(now))
	assert.Same(t, highTask, buffers.FindMostUrgent(now, hasCapacity))
	assert.Same(t, lowTask, buffers.FindMostUrgent(now, func(priority int) bool { return priority == 0 }))
}
