package scale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/loadtest"
	"github.com/rondo/rondo/retry"
)

const (
	// Each tick submits one batch of tasks, and reports one failure to a scene per tasksPerReport tasks.
	tickInterval   = 50 * time.Millisecond
	ticksPerSecond = int(time.Second / tickInterval)
	tasksPerReport = 50
	// soakRateStep is the rate, in tasks per second, that results in one report per tick.
	soakRateStep = ticksPerSecond * tasksPerReport
	// maxGrowthFactor limits the ratio of the last quarter's usage to the third quarter's.
	maxGrowthFactor = 1.15
	// minSteadyStateSeconds is the shortest soak for which growth is checked. It is twice the time needed to fill the
	// event stream, after which usage must be constant.
	minSteadyStateSeconds = 600
)

// ResourceUsage is a node's peak resource usage over a period.
type ResourceUsage struct {
	ResidentMiB float64 `json:"resident_mib"`
	Goroutines  float64 `json:"goroutines"`
	LedgerMiB   float64 `json:"ledger_mib"`
}

var (
	soakCallback = functions.DefineCallback[int]("scale-ended")
	soakScene    = functions.DefineNoResultScene("scale-retry", func(ctx context.Context, _ int) error {
		functions.Log(ctx).Info("trying")
		if functions.TaskInfo(ctx).Attempt == 1 {
			return errors.New("intentional failure of the first attempt")
		}
		return nil
	}, functions.Backoff(retry.Fixed(100*time.Millisecond)), functions.Callback(soakCallback.Name()))
)

func runSoak(ctx context.Context, run *caseRun) error {
	clients, tickCount := newClientSet(1, 10, 2), run.Size*ticksPerSecond
	tasksPerTick := run.soakRate / ticksPerSecond
	return run.runWithNode(ctx, clients, tickCount*tasksPerTick, []string{"--retention", "10s"}, func() error {
		err := clients.startWorkers(ctx, func(w *functions.Worker) {
			soakScene.Handle(w)
			soakCallback.Handle(w, func(context.Context, functions.Ended[int]) error { return nil })
		})
		if err != nil {
			return err
		}
		if err := submitIdleTasks(ctx, clients, run.soakBacklog); err != nil {
			return err
		}
		job := clients.definitions[0].Job("scale-tick", functions.Every(200*time.Millisecond), functions.Shards(8)).
			WithArgs(loadtest.Payload{N: -1})
		if err := clients.submitters[0].Declare(ctx, job); err != nil {
			return err
		}
		startedAt := time.Now()
		group, groupCtx := errgroup.WithContext(ctx)
		group.Go(func() error { return sampleResourceUsage(groupCtx, run, clients, startedAt) })
		group.Go(func() error {
			return loadtest.SubmitConcurrently(groupCtx, 16, tickCount, 1, func(ctx context.Context, n, _ int) error {
				time.Sleep(time.Until(startedAt.Add(time.Duration(n) * tickInterval)))
				return submitSoakTick(ctx, clients, n, tasksPerTick)
			})
		})
		if err := errors.Join(group.Wait(), job.Delete(ctx, clients.submitters[0], functions.Force())); err != nil {
			return err
		}
		run.FillRate = calculateRate(tickCount*tasksPerTick, startedAt)
		if run.node.schema != nil {
			if run.Tables, err = run.node.schema.measureBloat(ctx); err != nil {
				return fmt.Errorf("measure bloat: %w", err)
			}
		}
		if err := clients.waitForCompletion(ctx, tickCount*tasksPerTick); err != nil || run.Size < minSteadyStateSeconds {
			return err
		}
		return checkUsageGrowth(run.UsageByQuarter[2], run.UsageByQuarter[3])
	})
}

// submitIdleTasks submits taskCount tasks that are due in a year.
func submitIdleTasks(ctx context.Context, clients *clientSet, taskCount int) error {
	clients.idleTaskCount = taskCount
	client, function := clients.selectDestination(0)
	return loadtest.SubmitConcurrently(ctx, 4, taskCount, 1000, func(ctx context.Context, from, to int) error {
		payloads := slices.Repeat([]loadtest.Payload{buildPayload(-1)}, to-from)
		_, err := function.SubmitEach(ctx, client, payloads, func(loadtest.Payload) []functions.SubmitOption {
			return []functions.SubmitOption{functions.Delay(365 * 24 * time.Hour)}
		})
		return err
	})
}

// submitSoakTick submits the tasks of tick n, rotating through four sets of options. Idempotent ids and keys are never
// reused, so any state that is leaked per id or key grows.
func submitSoakTick(ctx context.Context, clients *clientSet, n, tasksPerTick int) error {
	payloads := buildPayloads(n*tasksPerTick, (n+1)*tasksPerTick)
	client, function := clients.selectDestination(n / 4)
	_, err := function.SubmitEach(ctx, client, payloads, func(p loadtest.Payload) []functions.SubmitOption {
		return [][]functions.SubmitOption{
			nil,
			{functions.IdempotentID(strconv.Itoa(p.N)), functions.DedupFor(5 * time.Second)},
			{functions.Delay(time.Duration(p.N%tasksPerTick) * time.Millisecond), functions.ExpiresIn(time.Hour)},
			{functions.Key(strconv.Itoa(p.N / 10))},
		}[n%4]
	})
	for i := 0; i < tasksPerTick/tasksPerReport && err == nil; i++ {
		_, err = soakScene.Report(ctx, client, n*tasksPerTick+i)
	}
	return err
}

// sampleResourceUsage samples the node every second. After each sample it runs a short-lived worker on a new
// connection, to expose leaks per connection and per worker.
func sampleResourceUsage(ctx context.Context, run *caseRun, clients *clientSet, startedAt time.Time) error {
	run.UsageByQuarter = make([]ResourceUsage, 4)
	for second := range run.Size {
		time.Sleep(time.Until(startedAt.Add(time.Duration(second+1) * time.Second)))
		scraped, err := run.node.scrapeMetrics(ctx)
		if err != nil {
			return err
		}
		ledgerBytes, err := run.node.measureLedgerBytes(ctx)
		if err != nil {
			return err
		}
		usage := &run.UsageByQuarter[second*len(run.UsageByQuarter)/run.Size]
		usage.ResidentMiB = max(usage.ResidentMiB, toMebibytes(scraped.sumSeries("process_resident_memory_bytes", "")))
		usage.Goroutines = max(usage.Goroutines, scraped.sumSeries("go_goroutines", ""))
		usage.LedgerMiB = max(usage.LedgerMiB, toMebibytes(ledgerBytes))
		if second%60 == 0 {
			run.logStage(fmt.Sprintf("%d s, %+.0f", second, *usage))
		}
		if err := runTransientWorker(ctx, clients); err != nil {
			return err
		}
	}
	return nil
}

func runTransientWorker(ctx context.Context, clients *clientSet) error {
	client, err := clients.connectSDK(ctx, 0)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := clients.definitions[0].Submit(ctx, client, loadtest.Payload{N: -1}); err != nil {
		return err
	}
	worker := functions.NewWorker(client)
	clients.definitions[0].Handle(worker, clients.handleTask)
	ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	return worker.Run(ctx)
}

func checkUsageGrowth(before, after ResourceUsage) error {
	if after.ResidentMiB > before.ResidentMiB*maxGrowthFactor || after.Goroutines > before.Goroutines*maxGrowthFactor ||
		after.LedgerMiB > before.LedgerMiB*maxGrowthFactor {
		return fmt.Errorf("resource usage is still growing: %+.0f in the third quarter, %+.0f in the last", before, after)
	}
	return nil
}
