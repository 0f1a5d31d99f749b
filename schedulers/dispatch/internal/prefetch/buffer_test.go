package prefetch

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
)

// The reference is a sorted list of all waiting tasks.
func TestBufferHoldsQueueHeadWithinBudget(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		buffer, waiting := NewBuffer(), []*model.Task(nil)
		now, lastID := model.Time(1_000_000_000), model.TaskID(0)
		taskBytes := new(model.Task).EstimateSize()
		budgetBytes := taskBytes * rapid.IntRange(1, 8).Draw(t, "budgetTasks")
		refillBuffer := func() {
			from, freeBytes := buffer.NextRefillRange(now, budgetBytes)
			if freeBytes == 0 {
				return
			}
			unloaded := slices.DeleteFunc(slices.Clone(waiting), func(task *model.Task) bool {
				return task.QueuePosition().Before(from)
			})
			readCount, nextUnloaded := min(len(unloaded), freeBytes/taskBytes+1), model.EndOfQueue
			if readCount < len(unloaded) {
				nextUnloaded = unloaded[readCount].QueuePosition()
			}
			buffer.Refill(unloaded[:readCount], nextUnloaded, now)
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				lastID++
				delay := time.Duration(rapid.IntRange(-2, 6).Draw(t, "delaySteps")) * 20 * time.Second
				task := &model.Task{ID: lastID, DueAt: now.Add(delay)}
				waiting = append(waiting, task)
				slices.SortStableFunc(waiting, func(a, b *model.Task) int { return cmp.Compare(a.DueAt, b.DueAt) })
				buffer.Add(task, now)
			},
			"remove": func(t *rapid.T) {
				if len(waiting) > 0 {
					index := rapid.IntRange(0, len(waiting)-1).Draw(t, "index")
					buffer.Remove(waiting[index].QueuePosition())
					waiting = slices.Delete(waiting, index, index+1)
				}
			},
			"step clock": func(t *rapid.T) {
				now = now.Add(time.Duration(rapid.IntRange(-20, 50).Draw(t, "seconds")) * time.Second)
			},
			"": func(t *rapid.T) {
				refillBuffer()
				buffer.Trim(budgetBytes)
				require.LessOrEqual(t, buffer.Len()*taskBytes, budgetBytes)
				head := waiting[:buffer.Len()]
				for _, expected := range head {
					require.Same(t, expected, buffer.Peek())
					buffer.Remove(expected.QueuePosition())
				}
				for _, task := range head {
					buffer.Add(task, now)
				}
				if len(waiting) > 0 && waiting[0].DueAt <= now {
					require.NotZero(t, buffer.Len(), "the first due task must be buffered")
				}
			},
		})
	})
}
