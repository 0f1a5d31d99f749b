package schedulers_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers"
)

func TestConsistentHashMovesOnlyKeysOfNewWorker(t *testing.T) {
	const keyCount, newWorkerIndex = 5000, 9
	selectWorker := schedulers.WithBuiltInRoutes(nil)["consistent-hash"]()
	var workers []schedulers.Worker
	for i := range newWorkerIndex + 1 {
		workers = append(workers, schedulers.Worker{ID: fmt.Sprint("worker-", i)})
	}
	movedCount := 0
	for key := range keyCount {
		task := schedulers.Task{Key: fmt.Sprint("customer-", key)}
		if index := selectWorker(task, workers); index == newWorkerIndex {
			movedCount++
		} else {
			require.Equal(t, selectWorker(task, workers[:newWorkerIndex]), index, "key %s", task.Key)
		}
	}
	assert.GreaterOrEqual(t, movedCount, keyCount/12)
	assert.LessOrEqual(t, movedCount, keyCount/8)
}

// LRU returns to its rotation after one task. LFU selects the new worker until its use count equals the others'.
func TestLRUAndLFUPreferNewWorker(t *testing.T) {
	const newWorkerIndex = 2
	workers := []schedulers.Worker{{ID: "a"}, {ID: "b"}, {ID: "new"}}
	for route, expectedCount := range map[string]int{"lru": 2, "lfu": 5} {
		selectWorker, actualCount := schedulers.WithBuiltInRoutes(nil)[route](), 0
		for range 10 {
			selectWorker(schedulers.Task{}, workers[:newWorkerIndex])
		}
		for range 5 {
			if selectWorker(schedulers.Task{}, workers) == newWorkerIndex {
				actualCount++
			}
		}
		assert.Equal(t, expectedCount, actualCount, route)
	}
}

func TestValidateAcceptsOnlyKnownRoutes(t *testing.T) {
	routes := schedulers.WithBuiltInRoutes(schedulers.Routes{"custom": func() schedulers.Strategy { return nil }})
	for _, route := range []*string{nil, new("queue"), new("lru"), new("custom")} {
		assert.NoError(t, routes.Validate(route))
	}
	assert.ErrorIs(t, routes.Validate(new("unknown")), model.Invalid)
}

func TestRotatingRoutesSelectEachWorkerOnce(t *testing.T) {
	workers := []schedulers.Worker{{ID: "a"}, {ID: "b"}, {ID: "c"}}
	for _, c := range []struct {
		route string
		tasks []schedulers.Task
	}{
		{"round-robin", []schedulers.Task{{}, {}, {}}},
		{"id-hash", []schedulers.Task{{ID: 7}, {ID: 8}, {ID: 9}}},
		{model.RouteShardRoundRobin, []schedulers.Task{{Shard: 0}, {Shard: 1}, {Shard: 2}}},
		{model.RouteShardRoundRobin, []schedulers.Task{{Attempt: 1}, {Attempt: 2}, {Attempt: 3}}},
	} {
		selectWorker, indexes := schedulers.WithBuiltInRoutes(nil)[c.route](), []int(nil)
		for _, task := range c.tasks {
			indexes = append(indexes, selectWorker(task, workers))
		}
		assert.ElementsMatch(t, []int{0, 1, 2}, indexes, "%+v", c)
	}
}
