package loadtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// BatchSize is the maximum number of tasks in a batch. Large payloads reduce the size.
	BatchSize = 1000
	// LatencyInterval is the time between submits in the latency workload, whether or not the previous submit has
	// returned.
	LatencyInterval = time.Second / 200
	// DelayedSpread is the period over which the due times of delayed tasks are evenly distributed.
	DelayedSpread = 5 * time.Second
)

// EstimateLeadTime returns the time to allow for submitting the given number of tasks or jobs before the first is due.
func EstimateLeadTime(tasks int) time.Duration {
	return time.Second + time.Duration(tasks)*300*time.Microsecond
}

type workload struct {
	defaultTasks, defaultSubmitters int
	run                             func(context.Context, *runState) error
	// prepare, if not nil, runs before the measurement starts.
	prepare func(context.Context, *runState) error
	// tasksArePerSecond is true if Config.Tasks counts tasks per second instead of tasks in total.
	tasksArePerSecond bool
	// supportsAllTransports is true if the workload only submits tasks and so does not require the SDK.
	supportsAllTransports bool
	// executor is empty unless the workload is named after it. A workload that supports all transports accepts any.
	executor string
}

var workloads = map[string]workload{
	"bulk":    {defaultTasks: 300_000, defaultSubmitters: 4, run: runBulkWorkload, supportsAllTransports: true},
	"single":  {defaultTasks: 100_000, defaultSubmitters: 64, run: runSingleWorkload, supportsAllTransports: true},
	"keyed":   {defaultTasks: 100_000, defaultSubmitters: 64, run: runKeyedWorkload, supportsAllTransports: true},
	"latency": {defaultTasks: 2000, defaultSubmitters: 64, run: runLatencyWorkload, supportsAllTransports: true},
	"delayed": {defaultTasks: 10_000, defaultSubmitters: 4, run: runDelayedWorkload, supportsAllTransports: true},
	"wait":    {defaultTasks: 50_000, defaultSubmitters: 64, run: runWaitWorkload},
	"steps":   {defaultTasks: 30_000, defaultSubmitters: 64, run: runStepsWorkload},
	"retry":   {defaultTasks: 50_000, defaultSubmitters: 64, run: runRetryWorkload},
	"fair":    {defaultTasks: 300_000, defaultSubmitters: 4, run: runFairWorkload},
	"chain":   {defaultTasks: 100, defaultSubmitters: 1, run: runOrchestrationWorkload},
	"map":     {defaultTasks: 100_000, defaultSubmitters: 1, run: runOrchestrationWorkload},
	"cron":    {defaultTasks: 10_000, defaultSubmitters: 1, run: runCronWorkload, tasksArePerSecond: true},
	"jetstream": {
		defaultTasks:          100_000,
		defaultSubmitters:     64,
		run:                   runSingleWorkload,
		supportsAllTransports: true,
		executor:              "jetstream",
	},
	"nats": {
		defaultTasks: 100_000, defaultSubmitters: 64, run: runSingleWorkload, supportsAllTransports: true, executor: "nats",
	},
	"trigger": {
		defaultTasks: 300_000, defaultSubmitters: 4,
		prepare: requireMessageSystem(prepareTriggerWorkload), run: requireMessageSystem(runTriggerWorkload),
	},
	"publish": {
		defaultTasks: 100_000, defaultSubmitters: 64,
		prepare: requireMessageSystem(preparePublishWorkload), run: requireMessageSystem(runPublishWorkload),
	},
}

func runBulkWorkload(ctx context.Context, r *runState) error { return r.submitBatches(ctx, nil) }

func runSingleWorkload(ctx context.Context, r *runState) error {
	return r.submitIndividually(ctx, func(p Payload) error { return r.system.Submit(ctx, p, "") })
}

func runKeyedWorkload(ctx context.Context, r *runState) error {
	return r.submitIndividually(ctx, func(p Payload) error { return r.system.Submit(ctx, p, generateIdempotentID()) })
}

func runLatencyWorkload(ctx context.Context, r *runState) error {
	return SubmitConcurrently(ctx, r.Submitters, r.Tasks, 1, func(ctx context.Context, n, _ int) error {
		time.Sleep(time.Until(r.startedAt.Add(time.Duration(n) * LatencyInterval)))
		return r.system.Submit(ctx, r.preparePayload(n, time.Now()), "")
	})
}

func runDelayedWorkload(ctx context.Context, r *runState) error {
	firstDueAt := r.startedAt.Add(EstimateLeadTime(r.Tasks))
	return r.submitBatches(ctx, func(p Payload) time.Time {
		return firstDueAt.Add(DelayedSpread * time.Duration(p.N) / time.Duration(r.Tasks))
	})
}

func runWaitWorkload(ctx context.Context, r *runState) error {
	caller, ok := r.system.(Caller)
	if !ok {
		return newUnsupportedError("results")
	}
	return r.submitIndividually(ctx, func(p Payload) error { return caller.SubmitAndWait(ctx, p) })
}

func runRetryWorkload(ctx context.Context, r *runState) error {
	retrier, ok := r.system.(Retrier)
	if !ok {
		return newUnsupportedError("callbacks")
	}
	return r.submitIndividually(ctx, func(p Payload) error {
		return retrier.ReportFailure(ctx, p, generateIdempotentID())
	})
}

func runCronWorkload(ctx context.Context, r *runState) error {
	scheduler, ok := r.system.(Scheduler)
	if !ok {
		return newUnsupportedError("jobs")
	}
	jobs := make([]Payload, r.Tasks/r.Seconds)
	firstDueAt := r.startedAt.Add(EstimateLeadTime(len(jobs))).Truncate(time.Second).Add(time.Second)
	for n := range r.Tasks {
		if payload := r.preparePayload(n, firstDueAt.Add(time.Duration(n/len(jobs))*time.Second)); n < len(jobs) {
			jobs[n] = payload
		}
	}
	r.startedAt = firstDueAt
	return scheduler.ScheduleJobs(ctx, jobs, firstDueAt, firstDueAt.Add(time.Duration(r.Seconds-1)*time.Second))
}

func runOrchestrationWorkload(ctx context.Context, r *runState) error {
	orchestrator, ok := r.system.(Orchestrator)
	if !ok {
		return newUnsupportedError("workflows")
	}
	var payloads []Payload
	for n := range r.Tasks {
		if payload := r.preparePayload(n, r.startedAt); n == 0 || r.Workload == "chain" {
			payloads = append(payloads, payload)
		}
	}
	if r.Workload == "chain" {
		return orchestrator.RunChain(ctx, payloads)
	}
	reducedCount, err := orchestrator.RunMapReduce(ctx, payloads[0], r.Tasks)
	if err == nil && reducedCount != r.Tasks {
		return fmt.Errorf("the reducer read %d of %d results", reducedCount, r.Tasks)
	}
	return err
}

func newUnsupportedError(feature string) error {
	return errors.New("the system under test does not support " + feature)
}

func generateIdempotentID() string { return strconv.FormatUint(rand.Uint64(), 16) }

func (r *runState) submitIndividually(ctx context.Context, submit func(Payload) error) error {
	return SubmitConcurrently(ctx, r.Submitters, r.Tasks, 1, func(_ context.Context, n, _ int) error {
		return submit(r.preparePayload(n, time.Now()))
	})
}

func (r *runState) submitBatches(ctx context.Context, due func(Payload) time.Time) error {
	return r.forEachBatch(ctx, due, func(ctx context.Context, payloads []Payload) error {
		return r.system.SubmitMany(ctx, payloads, due)
	})
}

func (r *runState) forEachBatch(
	ctx context.Context,
	due func(Payload) time.Time,
	submit func(context.Context, []Payload) error,
) error {
	// Reduce the batch size for large payloads, so that a batch fits in one request.
	rangeSize := max(1, min(BatchSize, (4<<20)/r.PayloadBytes))
	return SubmitConcurrently(ctx, r.Submitters, r.Tasks, rangeSize, func(ctx context.Context, from, to int) error {
		payloads, expectedAt := make([]Payload, 0, to-from), time.Now()
		for n := from; n < to; n++ {
			if due != nil {
				expectedAt = due(Payload{N: n})
			}
			payloads = append(payloads, r.preparePayload(n, expectedAt))
		}
		return submit(ctx, payloads)
	})
}

// SubmitConcurrently splits the task indexes [0, tasks) into ranges of rangeSize and calls submit for each range from
// submitters goroutines. A goroutine starts its next range only after submit returns.
func SubmitConcurrently(
	ctx context.Context, submitters, tasks, rangeSize int, submit func(ctx context.Context, from, to int) error,
) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range submitters {
		group.Go(func() error {
			for {
				from := int(next.Add(int64(rangeSize))) - rangeSize
				if from >= tasks {
					return nil
				}
				if err := submit(ctx, from, min(from+rangeSize, tasks)); err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}
