package fairqueue_test

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/schedulers/dispatch/internal/fairqueue"
)

const startTime model.Time = 2e15

// fixture is a queue together with its reference model: plain lists of the waiting and the in-flight tasks.
type fixture struct {
	*fairqueue.Queue
	rules            model.KeyRules
	cacheBudgetBytes int
	now              model.Time
	lastID           model.TaskID
	// waiting is in order of id, which is the queue order.
	waiting, inFlight []*model.Task
}

func newFixture(rules model.KeyRules, cacheBudgetBytes int) *fixture {
	f := &fixture{Queue: fairqueue.New(startTime), rules: rules, cacheBudgetBytes: cacheBudgetBytes, now: startTime}
	f.SetRules(rules)
	return f
}

func (f *fixture) addTask(key string, priority int) *model.Task {
	f.lastID++
	task := &model.Task{ID: f.lastID, DueAt: startTime - 1000 + model.Time(f.lastID/3), FlowKey: key, Priority: priority}
	f.waiting = append(f.waiting, task)
	f.Add(task, f.cacheBudgetBytes)
	return task
}

func (f *fixture) removeTask(task *model.Task) {
	f.Remove(task)
	f.waiting = slices.DeleteFunc(f.waiting, func(other *model.Task) bool { return other == task })
}

// startNextTask serves the reads that the queue plans, and starts the task that it selects. It returns nil if there is
// none.
func (f *fixture) startNextTask(t require.TestingT) *model.Task {
	for range 1000 {
		f.RefreshKeys(f.now)
		if task := f.Peek(f.now); task != nil {
			f.removeTask(task)
			f.AdjustInFlightCount(task, +1)
			f.ConsumeRate(task, f.now)
			f.inFlight = append(f.inFlight, task)
			return task
		}
		positions, _ := f.PlanTaskReads(f.cacheBudgetBytes, 1<<20)
		if len(positions) == 0 {
			return nil
		}
		for _, position := range positions {
			var stored *model.Task
			if index, found := f.searchWaitingTask(position.ID); found {
				stored = f.waiting[index]
			}
			f.CacheTask(position, stored)
		}
	}
	require.Fail(t, "expected the planned reads to end the cache misses")
	return nil
}

func (f *fixture) searchWaitingTask(id model.TaskID) (index int, found bool) {
	return slices.BinarySearchFunc(f.waiting, id, func(t *model.Task, id model.TaskID) int {
		return cmp.Compare(t.ID, id)
	})
}

func (f *fixture) releaseTask(index int) *model.Task {
	task := f.inFlight[index]
	f.inFlight = slices.Delete(f.inFlight, index, index+1)
	f.AdjustInFlightCount(task, -1)
	return task
}

// listCandidates returns the first task of each key that is below its concurrency, at the highest priority that has
// such a task.
func (f *fixture) listCandidates() (candidates []*model.Task) {
	inFlightByKey, bestPriority := map[string]int{}, math.MinInt
	for _, task := range f.inFlight {
		inFlightByKey[task.FlowKey]++
	}
	for _, task := range f.waiting {
		priority, hasKey := task.Priority, task.FlowKey != ""
		if hasKey && f.rules.Ordered {
			priority = 0
		}
		switch {
		case hasKey && f.rules.Concurrency > 0 && inFlightByKey[task.FlowKey] >= f.rules.Concurrency:
		case priority > bestPriority:
			candidates, bestPriority = []*model.Task{task}, priority
		case priority == bestPriority &&
			!slices.ContainsFunc(candidates, func(other *model.Task) bool { return other.FlowKey == task.FlowKey }):
			candidates = append(candidates, task)
		}
	}
	return candidates
}

func (f *fixture) checkNextStart(t *rapid.T) {
	if candidates, actual := f.listCandidates(), f.startNextTask(t); len(candidates) == 0 {
		require.Nil(t, actual)
	} else {
		require.Contains(t, candidates, actual)
	}
}

func drawCacheBudget(t *rapid.T) int {
	return rapid.SampledFrom([]int{1, 4 << 10, 1 << 20}).Draw(t, "cacheBudgetBytes")
}

func TestQueueRespectsPriorityKeyOrderAndConcurrency(t *testing.T) {
	allRules := []model.KeyRules{{}, {Concurrency: 1}, {Concurrency: 2}, {Concurrency: 1, Ordered: true}}
	proptest.Check(t, func(t *rapid.T) {
		f := newFixture(rapid.SampledFrom(allRules).Draw(t, "rules"), drawCacheBudget(t))
		drawIndex := func(t *rapid.T, tasks []*model.Task) int {
			if len(tasks) == 0 {
				t.Skip()
			}
			return rapid.IntRange(0, len(tasks)-1).Draw(t, "index")
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				key := rapid.SampledFrom([]string{"a", "b", "c", ""}).Draw(t, "key")
				for _, priority := range rapid.SliceOfN(rapid.IntRange(-1, 1), 1, 5).Draw(t, "priorities") {
					f.addTask(key, priority)
				}
			},
			"start":   f.checkNextStart,
			"release": func(t *rapid.T) { f.releaseTask(drawIndex(t, f.inFlight)) },
			"cancel":  func(t *rapid.T) { f.removeTask(f.waiting[drawIndex(t, f.waiting)]) },
			"put back": func(t *rapid.T) {
				task := f.releaseTask(drawIndex(t, f.inFlight))
				index, _ := f.searchWaitingTask(task.ID)
				f.waiting = slices.Insert(f.waiting, index, task)
				f.PutBack(task)
			},
		})

		// Each waiting task is started and released, and each task in flight is released.
		for remainingSteps := 2*len(f.waiting) + len(f.inFlight); len(f.waiting)+len(f.inFlight) > 0; remainingSteps-- {
			require.Positive(t, remainingSteps, "%d tasks are never started", len(f.waiting))
			if len(f.inFlight) > 0 {
				f.releaseTask(0)
			}
			f.checkNextStart(t)
		}
		f.checkNextStart(t)
		f.RefreshKeys(f.now)
		require.True(t, f.IsEmpty())
		require.Equal(t, [3]int{}, [3]int{f.Len(), f.IndexBytes(), f.CachedBytes()})
	})
}

func TestQueueServesKeysInRoundRobinOrder(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		f := newFixture(model.KeyRules{}, drawCacheBudget(t))
		// Round n has task n of each key, in order of the keys' first tasks.
		var rounds [5][]*model.Task
		for key, taskCount := range rapid.SliceOfN(rapid.IntRange(1, len(rounds)), 1, 8).Draw(t, "taskCounts") {
			for round := range taskCount {
				rounds[round] = append(rounds[round], f.addTask(strconv.Itoa(key), 0))
			}
		}
		for _, expected := range slices.Concat(rounds[:]...) {
			require.Same(t, expected, f.startNextTask(t))
		}
	})
}

func TestNewKeysGoFirstWithoutStarvingActiveKey(t *testing.T) {
	f := newFixture(model.KeyRules{}, 1<<20)
	for range 100 {
		f.addTask("active", 0)
	}
	f.startNextTask(t)
	assert.Same(t, f.addTask("new", 0), f.startNextTask(t))

	activeCount := 0
	for key := range 100 {
		f.addTask(strconv.Itoa(key), 0)
		if f.startNextTask(t).FlowKey == "active" {
			activeCount++
		}
	}
	assert.GreaterOrEqual(t, activeCount, 30)
}

func TestRateLimitedKeyWaitsForStoredStateAndTimer(t *testing.T) {
	f := newFixture(model.KeyRules{Rate: model.Rate{Count: 1, Period: time.Minute}}, 1<<20)
	first, second := f.addTask("a", 0), f.addTask("a", 0)
	require.Nil(t, f.startNextTask(t))
	assert.Equal(t, f.now, f.NextWakeTime(f.now))
	require.Equal(t, []string{"a"}, f.PlanRateLimitReads(10))

	f.SetRateLimitState("a", 0)
	require.Same(t, first, f.startNextTask(t))
	require.Nil(t, f.startNextTask(t))
	require.Equal(t, startTime.Add(time.Minute), f.NextWakeTime(f.now))

	f.now = startTime.Add(time.Minute)
	assert.Same(t, second, f.startNextTask(t))
}

func TestSetRulesClearsQueueOnlyIfOrderChanges(t *testing.T) {
	f := newFixture(model.KeyRules{}, 1<<20)
	f.addTask("a", 1)
	assert.False(t, f.SetRules(model.KeyRules{Concurrency: 1}))
	assert.Equal(t, 1, f.Len())
	assert.True(t, f.SetRules(model.KeyRules{Concurrency: 1, Ordered: true}))
	assert.Zero(t, f.Len())
}
