package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

// loadFunction returns the number of its attempt. If the payload is a path, it first blocks until that file exists.
var loadFunction = functions.Define[string, int]("load")

// runLoadWorker runs a worker for loadFunction. It appends the task id of each attempt that starts to the file at
// startLogPath.
func runLoadWorker(startLogPath string) error {
	ctx := context.Background()
	startLog, err := os.OpenFile(startLogPath, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	client, err := functions.Connect(ctx)
	if err != nil {
		return err
	}
	worker := functions.NewWorker(client)
	loadFunction.Handle(worker, func(ctx context.Context, releasePath string) (int, error) {
		info := functions.TaskInfo(ctx)
		if _, err := fmt.Fprintln(startLog, info.TaskID); err != nil {
			return 0, functions.Permanent(err)
		}
		for releasePath != "" && !isExistingPath(releasePath) && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		return info.Attempt, ctx.Err()
	})
	go func() {
		<-worker.Joined()
		fmt.Println("joined")
	}()
	return worker.Run(ctx)
}

// readStartCounts returns the number of started attempts by task id, from the start log of runLoadWorker.
func readStartCounts(t *testing.T, startLogPath string) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for taskID := range strings.FieldsSeq(string(must.For(t).Get(os.ReadFile(startLogPath)))) {
		counts[taskID]++
	}
	return counts
}

func assertNoTaskStartedTwice(t *testing.T, startLogPath string) {
	t.Helper()
	for taskID, count := range readStartCounts(t, startLogPath) {
		assert.Equal(t, 1, count, "started attempts of task %s", taskID)
	}
}

// loadGenerator submits tasks of loadFunction continuously, and records the responses.
type loadGenerator struct {
	isStopped  atomic.Bool
	submitters sync.WaitGroup
	// acknowledged maps the id of each acknowledged task to its result, or to 0 if the result was not awaited.
	acknowledged      sync.Map
	acknowledgedCount atomic.Int64
	// maxLatencyNanos is the longest time from a submit to its result. resultCount counts the awaited results.
	maxLatencyNanos, resultCount atomic.Int64
}

// startLoadGenerator starts 8 submitters, which each sleep for interval between submits. The first one also waits
// for each result.
func startLoadGenerator(t *testing.T, client *functions.Client, interval time.Duration) *loadGenerator {
	g := new(loadGenerator)
	for index := range 8 {
		g.submitters.Go(func() {
			for ; !g.isStopped.Load(); time.Sleep(interval) {
				if !assert.NoError(t, g.submitTasks(t.Context(), client, 1+index, index == 0), "submitter %d", index) {
					return
				}
			}
		})
	}
	t.Cleanup(g.stopSubmitters)
	return g
}

func (g *loadGenerator) submitTasks(ctx context.Context, client *functions.Client, taskCount int, shouldWait bool) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	startedAt := time.Now()
	tasks, err := loadFunction.SubmitMany(ctx, client, make([]string, taskCount))
	if err != nil {
		return err
	}
	result := 0
	if shouldWait {
		if result, err = tasks[0].Wait(ctx); err != nil {
			return err
		}
		g.maxLatencyNanos.Store(max(g.maxLatencyNanos.Load(), int64(time.Since(startedAt))))
		g.resultCount.Add(1)
	}
	for _, task := range tasks {
		g.recordTask(task.ID, result)
	}
	return nil
}

// recordTask records an acknowledged task. result is 0 if it was not awaited.
func (g *loadGenerator) recordTask(taskID string, result int) {
	g.acknowledged.Store(taskID, result)
	g.acknowledgedCount.Add(1)
}

// waitForProgress waits until more than 1,500 further tasks are acknowledged and 2 further results have arrived.
func (g *loadGenerator) waitForProgress(t *testing.T) {
	t.Helper()
	acknowledgedCount, resultCount := g.acknowledgedCount.Load(), g.resultCount.Load()
	waitUntil(t, "further tasks are acknowledged and completed", func() bool {
		return g.acknowledgedCount.Load() > acknowledgedCount+1500 && g.resultCount.Load() > resultCount+1
	})
}

func (g *loadGenerator) stopSubmitters() {
	g.isStopped.Store(true)
	g.submitters.Wait()
}

// assertLedgerMatches asserts that the ledger contains exactly the acknowledged tasks, and that each one started,
// succeeded once, and has the result that its submitter received.
func (g *loadGenerator) assertLedgerMatches(t *testing.T, client *api.Client, startLogPath string) {
	t.Helper()
	ctx := newWaitContext(t)
	var taskIDs []string
	for _, task := range listTasks(t, client, api.TaskFilter{Function: loadFunction.Name()}) {
		if task.State != "succeeded" || task.Attempt > 1 {
			task = must.For(t).Get(client.WaitForTask(ctx, task.ID))
		}
		successCount := 0
		for _, attempt := range task.Attempts {
			if attempt.Outcome == "succeeded" {
				successCount++
			}
		}
		result, isAcknowledged := g.acknowledged.Load(task.ID)
		assert.True(t, isAcknowledged, "task %s is stored but was not acknowledged", task.ID)
		assert.Contains(t, []any{0, task.Attempt}, result, "result received for task %s", task.ID)
		assert.LessOrEqual(t, successCount, 1, "successful attempts of task %s", task.ID)
		assert.Equal(t, strconv.Itoa(task.Attempt), string(task.Result), "stored result of task %s", task.ID)
		taskIDs = append(taskIDs, task.ID)
	}
	startCounts := readStartCounts(t, startLogPath)
	for _, taskID := range taskIDs {
		assert.Positive(t, startCounts[taskID], "started attempts of task %s", taskID)
	}
	assert.EqualValues(t, g.acknowledgedCount.Load(), len(taskIDs), "stored tasks")
}
