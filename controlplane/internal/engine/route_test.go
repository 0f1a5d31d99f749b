package engine_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers"
)

func declareWithRoute(route string, flow model.FlowControl) model.Declaration {
	return declareWithSettings("f", model.Settings{Route: &route, FlowControl: flow})
}

// newRoutedHarness returns a harness with two workers of function f, whose route uses a task's routing key as the
// worker index.
func newRoutedHarness(t *testing.T, flow model.FlowControl) (h *harness, a, b *fakeWorker) {
	h = newHarness(t)
	h.config.Routes["numbered"] = func() schedulers.Strategy {
		return func(task schedulers.Task, _ []schedulers.Worker) int {
			workerIndex, _ := strconv.Atoi(task.Key)
			return workerIndex
		}
	}
	return h, h.joinWorker(1, declareWithRoute("numbered", flow)), h.joinWorker(1, declareWithRoute("numbered", flow))
}

func TestRoutePreservesPriorityAndKeyRoundRobin(t *testing.T) {
	for _, bufferBytes := range []int{1 << 20, 256 << 10} { // the pool queues can contain all tasks, or only some
		h := newHarnessWithBuffer(t, bufferBytes)
		w := h.joinWorker(1, declareWithRoute("round-robin", model.FlowControl{}))
		h.submitWithKeys(generateKeys(600, 300)...)
		h.submitWithKeys("new")
		h.submitTask("f", model.SubmitOptions{Key: "urgent", Priority: 1})
		var keys []string
		for range 70 {
			keys = append(keys, w.completeFirstAttemptSlowly().Key)
		}
		if !slices.Contains(keys[:3], "urgent") || !slices.Contains(keys, "new") {
			t.Fatalf("with BufferBytes %d the keys of the first tasks are %v, expected urgent among the first 3 and "+
				"new among all", bufferBytes, keys)
		}
	}
}

func TestRoutePreservesRoundRobinOfOrderedKeys(t *testing.T) {
	h, w, _ := newRoutedHarness(t, model.FlowControl{Ordered: new(true)})
	h.submitWithKeys(generateKeys(400, 40)...)
	startsByKey := map[string]int{}
	for range 120 {
		startsByKey[w.completeFirstAttemptSlowly().Key]++
	}
	for _, key := range generateKeys(40, 40) {
		if startsByKey[key] < 2 || startsByKey[key] > 4 {
			t.Fatalf("start counts by key are %v, expected 2 to 4 for each key", startsByKey)
		}
	}
}

func TestBusyWorkerDoesNotBlockTaskRoutedToIdleWorker(t *testing.T) {
	for _, options := range []model.SubmitOptions{{Key: "x"}, {Priority: 1}} {
		h, _, idle := newRoutedHarness(t, model.FlowControl{})
		for range 10 {
			h.submitTask("f", options)
		}
		options.RoutingKey = "1"
		idle.expectInFlightTasks(h.submitTask("f", options).ID)
	}
}

func TestConcurrencyLimitPreservesPriorityAcrossRoutedWorkers(t *testing.T) {
	h, a, b := newRoutedHarness(t, model.FlowControl{Concurrency: new(1)})
	h.submitTask("f", model.SubmitOptions{RoutingKey: "1"})
	h.submitTask("f", model.SubmitOptions{})
	for range 4 {
		h.submitTask("f", model.SubmitOptions{RoutingKey: "1", Priority: 1})
	}
	for range 4 {
		b.completeFirstAttemptSlowly()
		a.expectInFlightCount(0)
	}
}
