package functions_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/testkit/must"
)

var stringFunction = functions.Define[string, string]("string-function")

// workerFixture is a node with three workers of stringFunction, named a, b and c. Workers a and b have the label
// zone=eu, and c has zone=us.
type workerFixture struct {
	t          *testing.T
	ctx        context.Context
	client     *functions.Client
	stopWorker map[string]func()
}

func newWorkerFixture(t *testing.T, handler func(ctx context.Context, workerName, in string) (string, error)) *workerFixture {
	f := &workerFixture{t: t, ctx: newTestContext(t), client: functionstest.Connect(t), stopWorker: map[string]func(){}}
	for name, zone := range map[string]string{"a": "eu", "b": "eu", "c": "us"} {
		f.stopWorker[name] = startWorker(t, f.client, stringFunction,
			func(ctx context.Context, in string) (string, error) { return handler(ctx, name, in) },
			functions.WorkerName(name), functions.Labels(map[string]string{"zone": zone}), functions.DrainFor(0))
	}
	return f
}

func returnWorkerName(_ context.Context, workerName, _ string) (string, error) {
	return workerName, nil
}

// declareJob declares a job of stringFunction with the name "job".
func (f *workerFixture) declareJob(options ...functions.JobOption) *functions.Job[string, string] {
	f.t.Helper()
	job := stringFunction.Job("job", options...)
	require.NoError(f.t, f.client.Declare(f.ctx, job))
	return job
}

func (f *workerFixture) triggerJob(job *functions.Job[string, string], options ...functions.TriggerOption) *functions.Batch[string] {
	f.t.Helper()
	return must.For(f.t).Get(job.Trigger(f.ctx, f.client, options...))
}

// runBatches runs batchCount batches of job sequentially, and returns the concatenation of all task results.
func (f *workerFixture) runBatches(job *functions.Job[string, string], batchCount int, options ...functions.TriggerOption) string {
	f.t.Helper()
	var results []string
	for range batchCount {
		results = append(results, must.For(f.t).Get(f.triggerJob(job, options...).Wait(f.ctx))...)
	}
	return strings.Join(results, "")
}

func requireBatchError(t *testing.T, err error, expectedState functions.BatchState, expectedReason string) {
	t.Helper()
	var batchErr *functions.BatchError
	require.ErrorAs(t, err, &batchErr)
	require.Equal(t, expectedState, batchErr.State)
	require.Contains(t, batchErr.Reason, expectedReason)
}

func TestRouteSelectsExpectedWorkers(t *testing.T) {
	// Each predicate receives the names of the workers that ran 30 consecutive batches.
	isRoundRobin := func(names string) bool {
		return names == strings.Repeat(names[:3], 10) && names[0] != names[1] && names[1] != names[2] && names[0] != names[2]
	}
	hasAllWorkers := func(names string) bool {
		return strings.Contains(names, "a") && strings.Contains(names, "b") && strings.Contains(names, "c")
	}
	for route, isExpected := range map[string]func(string) bool{
		"queue":           hasAllWorkers,
		"round-robin":     isRoundRobin,
		"lru":             isRoundRobin,
		"lfu":             isRoundRobin,
		"id-hash":         func(names string) bool { return names == strings.Repeat("bca", 10) },
		"random":          func(names string) bool { return hasAllWorkers(names) && !isRoundRobin(names) },
		"consistent-hash": func(names string) bool { return names == strings.Repeat(names[:1], 30) },
		"first":           func(names string) bool { return names == strings.Repeat("a", 30) },
		"last":            func(names string) bool { return names == strings.Repeat("c", 30) },
	} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			f := newWorkerFixture(t, returnWorkerName)
			actual := f.runBatches(f.declareJob(functions.Route(route)), 30)
			assert.True(t, isExpected(actual), "unexpected worker sequence %s", actual)
		})
	}
}

func TestConsistentHashMovesOnlyKeysOfStoppedWorker(t *testing.T) {
	t.Parallel()
	client, stopWorker := functionstest.Connect(t), map[string]func(){}
	function := functions.Define[int, string]("cached", functions.Route("consistent-hash"))
	for _, name := range []string{"a", "b", "c"} {
		stopWorker[name] = startWorker(t, client, function, func(context.Context, int) (string, error) { return name, nil })
	}
	keyNumbers := make([]int, 90)
	for i := range keyNumbers {
		keyNumbers[i] = i + 1
	}
	getWorkerForEachKey := func() (workerNames []string) {
		tasks, err := function.SubmitEach(t.Context(), client, keyNumbers, func(keyNumber int) []functions.SubmitOption {
			return []functions.SubmitOption{functions.RoutingKey(fmt.Sprint("key", keyNumber))}
		})
		require.NoError(t, err)
		for _, task := range tasks {
			workerNames = append(workerNames, waitForResult(t, task))
		}
		return workerNames
	}

	before := getWorkerForEachKey()
	require.Contains(t, before, "b")
	stopWorker["b"]()
	after := getWorkerForEachKey()
	require.NotContains(t, after, "b")
	for i := range before {
		if before[i] != "b" {
			assert.Equal(t, before[i], after[i], "worker of key %d", keyNumbers[i])
		}
	}
}

func TestJobModeCreatesExpectedTasks(t *testing.T) {
	t.Parallel()
	euSelector := functions.Selector(map[string]string{"zone": "eu"})
	f := newWorkerFixture(t, func(ctx context.Context, workerName, in string) (string, error) {
		info := functions.TaskInfo(ctx)
		return fmt.Sprintf("%s%s:%d/%d ", workerName, in, info.ShardIndex, info.ShardTotal), nil
	})
	shardListJob := stringFunction.Job("job", functions.Route("first")).WithShards("x", "y")
	for expected, job := range map[string]*functions.Job[string, string]{
		"bx:0/1 ":            stringFunction.Job("job", functions.Route("last"), euSelector).WithArgs("x"),
		"a:0/3 b:1/3 c:2/3 ": stringFunction.Job("job", functions.Broadcast()),
		"a:0/2 b:1/2 ":       stringFunction.Job("job", functions.Broadcast(), euSelector),
		"ax:0/2 ay:1/2 ":     shardListJob,
	} {
		require.NoError(t, f.client.Declare(f.ctx, job))
		assert.Equal(t, expected, f.runBatches(job, 1))
	}

	require.NoError(t, f.client.Declare(f.ctx, shardListJob))
	assert.Equal(t, "az:0/1 ", f.runBatches(shardListJob, 1, functions.OtherArgs([]string{"z"})))

	results := f.runBatches(f.declareJob(functions.Shards(1500)), 1)
	assert.Equal(t, 500, strings.Count(results, "a"), "shards on worker a")
	assert.Equal(t, 500, strings.Count(results, "b"), "shards on worker b")
	assert.Regexp(t, ":1499/1500 $", results)
}

func TestWorkerStopReassignsShardButNotBroadcastTask(t *testing.T) {
	// stopWorkerDuringBatch triggers a job with the given mode, and stops worker b while its task is running.
	stopWorkerDuringBatch := func(t *testing.T, mode functions.JobOption) (*workerFixture, *functions.Batch[string]) {
		started := make(chan struct{})
		f := newWorkerFixture(t, func(ctx context.Context, workerName, _ string) (string, error) {
			if workerName == "b" {
				close(started)
				<-ctx.Done()
			}
			return workerName, ctx.Err()
		})
		batch := f.triggerJob(f.declareJob(mode))
		requireReceive(t, started, "the task on worker b to start")
		f.stopWorker["b"]()
		return f, batch
	}
	t.Run("shard", func(t *testing.T) {
		t.Parallel()
		f, batch := stopWorkerDuringBatch(t, functions.Shards(3))
		results := must.For(t).Get(batch.Wait(f.ctx))
		assert.Len(t, results, 3)
		assert.NotContains(t, results, "b")
	})
	t.Run("broadcast", func(t *testing.T) {
		t.Parallel()
		f, batch := stopWorkerDuringBatch(t, functions.Broadcast())
		_, err := batch.Wait(f.ctx)
		requireBatchError(t, err, functions.BatchFailed, "1 of 3 tasks failed; task 2 is dead: worker gone")
		assert.Equal(t, "ac", f.runBatches(stringFunction.Job("job"), 1), "workers of the next batch")
	})
}

func TestParallelismAppliesAcrossWorkers(t *testing.T) {
	t.Parallel()
	var runningCount, overLimitCount atomic.Int32
	rendezvous := make(chan struct{})
	f := newWorkerFixture(t, func(ctx context.Context, _, _ string) (string, error) {
		defer runningCount.Add(-1)
		if runningCount.Add(1) > 2 {
			overLimitCount.Add(1)
		}
		select { // each task waits for a second one, so the batch succeeds only if the limit is reached
		case rendezvous <- struct{}{}:
		case <-rendezvous:
		case <-ctx.Done():
		}
		return "", ctx.Err()
	})
	f.runBatches(f.declareJob(functions.Shards(40), functions.Parallelism(2)), 1)
	assert.Zero(t, overLimitCount.Load(), "tasks that started above the limit")
}

func TestBlockingStrategyHandlesOverlappingFiring(t *testing.T) {
	for _, strategy := range []functions.BlockingStrategy{functions.Discard, functions.Overwrite, functions.Parallel, functions.Serial} {
		t.Run(string(strategy), func(t *testing.T) {
			t.Parallel()
			var isFirstRunning atomic.Bool
			started, release := make(chan struct{}), make(chan struct{})
			f := newWorkerFixture(t, func(ctx context.Context, _, in string) (string, error) {
				if in != "first" {
					return strconv.FormatBool(isFirstRunning.Load()), nil
				}
				isFirstRunning.Store(true)
				defer isFirstRunning.Store(false)
				close(started)
				select {
				case <-release:
				case <-ctx.Done():
				}
				return "", ctx.Err()
			})
			job := f.declareJob(functions.Blocking(strategy))
			first := f.triggerJob(job, functions.OtherArgs("first"))
			requireReceive(t, started, "the first batch to start")

			second, err := job.Trigger(f.ctx, f.client)
			if strategy == functions.Discard {
				requireBatchError(t, err, functions.BatchSkipped, "blocked by batch "+first.ID)
				return
			}
			require.NoError(t, err)
			switch strategy {
			case functions.Overwrite:
				_, err = first.Wait(f.ctx)
				requireBatchError(t, err, functions.BatchCancelled, "overwritten by batch "+second.ID)
			case functions.Serial:
				assert.Equal(t, functions.BatchWaiting, must.For(t).Get(second.Status(f.ctx)).State)
				close(release)
			default:
			}
			expected := []string{strconv.FormatBool(strategy == functions.Parallel)}
			assert.Equal(t, expected, must.For(t).Get(second.Wait(f.ctx)), "whether the batches overlapped")
		})
	}
}

func TestFailedShardIsReroutedAndBatchRetryRerunsDeadTasks(t *testing.T) {
	t.Parallel()
	var isFixed atomic.Bool
	f := newWorkerFixture(t, func(ctx context.Context, workerName, _ string) (string, error) {
		info := functions.TaskInfo(ctx)
		if workerName == "a" || info.ShardIndex == 0 && !isFixed.Load() {
			return "", errors.New("injected failure")
		}
		return strconv.FormatBool(info.Attempt > 2), nil
	})
	batch := f.triggerJob(f.declareJob(functions.Shards(4), functions.MaxAttempts(2), noBackoff))
	_, err := batch.Wait(f.ctx)
	requireBatchError(t, err, functions.BatchFailed, "1 of 4 tasks failed")

	isFixed.Store(true)
	require.NoError(t, batch.Retry(f.ctx))
	assert.Equal(t, []string{"true", "false", "false", "false"}, must.For(t).Get(batch.Wait(f.ctx)), "whether each shard was retried")
}

func TestJobTaskHasScheduledTimeAndNeverStartsEarly(t *testing.T) {
	t.Parallel()
	scheduledTimes := make(chan time.Time, 100)
	f := newWorkerFixture(t, func(ctx context.Context, _, _ string) (string, error) {
		info := functions.TaskInfo(ctx)
		assert.False(t, time.Now().Before(info.ScheduledAt), "the task started before %s", info.ScheduledAt)
		assert.Equal(t, "job", info.Job)
		assert.NotEmpty(t, info.BatchID)
		scheduledTimes <- info.ScheduledAt
		return "", nil
	})
	const interval = 100 * time.Millisecond
	job := f.declareJob(functions.Every(interval), functions.Blocking(functions.Serial))
	first := requireReceive(t, scheduledTimes, "the first firing")
	for i := 1; i < 5; i++ {
		expected := first.Truncate(interval).Add(time.Duration(i) * interval)
		require.WithinDuration(t, expected, requireReceive(t, scheduledTimes, "the next firing"), 0, "firing %d", i)
	}

	require.NoError(t, job.Pause(f.ctx, f.client))
	pastTime := time.Date(2020, 2, 29, 2, 30, 0, 0, time.UTC)
	f.runBatches(job, 1, functions.For(pastTime))
	for len(scheduledTimes) > 1 {
		<-scheduledTimes
	}
	assert.WithinDuration(t, pastTime, requireReceive(t, scheduledTimes, "the manual firing"), 0)
}

func TestDeclareRejectsAllJobsIfOneIsInvalid(t *testing.T) {
	t.Parallel()
	f := newWorkerFixture(t, returnWorkerName)
	validJob := stringFunction.Job("good")
	for expectedMessage, job := range map[string]*functions.Job[string, string]{
		"can never fire":              stringFunction.Job("bad", functions.Cron("0 0 30 2 *")),
		"will never fire again":       stringFunction.Job("bad", functions.Cron("0 0 0 * * ? 2001")),
		"only one trigger is allowed": stringFunction.Job("bad", functions.Cron("@daily"), functions.Every(time.Hour)),
		"must be from 100ms":          stringFunction.Job("bad", functions.Every(time.Millisecond)),
		"is not a time zone":          stringFunction.Job("bad", functions.TimeZone("Berlin")),
		`did you mean "round-robin"`:  stringFunction.Job("bad", functions.Route("roundrobin")),
		"shards: the value is 0":      stringFunction.Job("bad").WithShards(),
		"over the limit of 262144":    stringFunction.Job("bad").WithArgs(strings.Repeat("x", 256<<10)),
		"listed twice":                validJob,
	} {
		assert.ErrorContains(t, f.client.Declare(f.ctx, validJob, job), expectedMessage)
	}
	unencodableJob := functions.Define[any, int]("f").Job("bad").WithArgs(make(chan int)).WithShards(1)
	assert.ErrorContains(t, f.client.Declare(f.ctx, validJob, unencodableJob), "cannot be encoded as JSON")
	_, err := validJob.Trigger(f.ctx, f.client)
	assert.ErrorIs(t, err, functions.ErrNotFound, "the valid job must not be stored")
}
