package scale

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/loadtest"
)

const (
	// waitDuration is the duration of each sleep and the timeout of each wait for a signal. No run lasts that long.
	waitDuration = 24 * time.Hour
	signalName   = "resume"
	// maxTimedSignals limits the number of signals whose latency is measured.
	maxTimedSignals = 1000
)

var waitingFunction = functions.DefineNoResult[loadtest.Payload]("scale-waiting")

// waitingCase fills a node with tasks that wait for a signal (those with an even Payload.N) or sleep (the others),
// kills and restarts the node, and then signals randomly chosen tasks, one at a time.
type waitingCase struct {
	run     *caseRun
	clients *clientSet
	// signalTargetIDs holds the ids of the tasks that wait for a signal, indexed by Payload.N / 2.
	signalTargetIDs []string
	signalClient    *functions.Client
	resumptions     chan resumption
}

// resumption records that WaitForSignal has returned in a handler.
type resumption struct {
	taskIndex, signalValue int
	resumedAt              time.Time
}

func runWaiting(ctx context.Context, run *caseRun) error {
	w := &waitingCase{
		run: run, clients: newClientSet(1, 0, 1), resumptions: make(chan resumption, 1),
		signalTargetIDs: make([]string, (run.Size+1)/2),
	}
	return run.runWithNode(ctx, w.clients, run.Size, nil, func() error {
		// The first signal ends the measurement of the restart, and the others are timed.
		targetIndexes := rand.Perm(len(w.signalTargetIDs))[:min(len(w.signalTargetIDs), 1+maxTimedSignals)]
		run.logStage("filling")
		if err := w.fillNode(ctx); err != nil {
			return err
		}
		run.logStage("restarting and signalling")
		if err := w.measureRestart(ctx, targetIndexes[0]); err != nil {
			return err
		}
		if err := w.measureSignals(ctx, targetIndexes[1:]); err != nil {
			return err
		}
		w.clients.idleTaskCount = run.Size - len(targetIndexes)
		return w.clients.waitForCompletion(ctx, len(targetIndexes))
	})
}

func (w *waitingCase) registerHandler(worker *functions.Worker) {
	waitingFunction.Handle(worker, func(ctx context.Context, p loadtest.Payload) error {
		if p.N%2 == 1 {
			return functions.Sleep(ctx, "sleep", waitDuration)
		}
		value, err := functions.WaitForSignal[int](ctx, signalName, waitDuration)
		if err != nil {
			return err
		}
		select {
		case w.resumptions <- resumption{taskIndex: p.N, signalValue: value, resumedAt: time.Now()}:
		case <-ctx.Done():
			return ctx.Err()
		}
		return w.clients.handleTask(ctx, p)
	})
}

// fillNode submits all tasks while a worker runs, and returns when each has started its wait.
func (w *waitingCase) fillNode(ctx context.Context) error {
	if err := w.clients.startWorkers(ctx, w.registerHandler); err != nil {
		return err
	}
	startedAt := time.Now()
	submitRange := func(ctx context.Context, from, to int) error {
		tasks, err := waitingFunction.SubmitMany(ctx, w.clients.submitters[0], buildPayloads(from, to))
		for i, task := range tasks {
			if n := from + i; n%2 == 0 && task != nil {
				w.signalTargetIDs[n/2] = task.ID
			}
		}
		return err
	}
	if err := loadtest.SubmitConcurrently(ctx, 4, w.run.Size, loadtest.BatchSize, submitRange); err != nil {
		return err
	}
	err := w.waitUntilAllTasksWait(ctx)
	w.run.FillRate = calculateRate(w.run.Size, startedAt)
	return err
}

func (w *waitingCase) waitUntilAllTasksWait(ctx context.Context) error {
	for previousCount, lastProgressAt := 0, time.Now(); ; time.Sleep(50 * time.Millisecond) {
		scraped, err := w.run.node.scrapeMetrics(ctx)
		if err != nil {
			return err
		}
		switch count := int(scraped.countAttempts(model.OutcomeWaiting)); {
		case count == w.run.Size:
			return scraped.checkLeases()
		case count > w.run.Size:
			return fmt.Errorf("%d attempts ended with a wait, expected one for each of %d tasks", count, w.run.Size)
		case count != previousCount:
			previousCount, lastProgressAt = count, time.Now()
		case time.Since(lastProgressAt) > stallTimeout:
			return fmt.Errorf("stalled: %d of %d tasks are waiting", count, w.run.Size)
		}
	}
}

// measureRestart kills the node and measures the time from its restart until a signal has resumed one task.
func (w *waitingCase) measureRestart(ctx context.Context, targetIndex int) error {
	if err := w.clients.stopWorkers(); err != nil {
		return err
	}
	startedAt, err := w.run.node.restart(ctx)
	if err != nil {
		return err
	}
	// New connections keep the SDK's reconnect backoff out of the measurement.
	if err := w.clients.startWorkers(ctx, w.registerHandler); err != nil {
		return err
	}
	if w.signalClient, err = w.clients.connectSDK(ctx, 0); err != nil {
		return err
	}
	_, err = w.resumeTask(ctx, targetIndex)
	w.run.RestartSeconds = time.Since(startedAt).Seconds()
	return err
}

func (w *waitingCase) measureSignals(ctx context.Context, targetIndexes []int) error {
	var latencies []time.Duration
	for _, targetIndex := range targetIndexes {
		time.Sleep(loadtest.LatencyInterval)
		latency, err := w.resumeTask(ctx, targetIndex)
		if err != nil {
			return err
		}
		latencies = append(latencies, latency)
	}
	slices.Sort(latencies)
	w.run.SignalP50 = loadtest.GetPercentileMillis(latencies, 50)
	w.run.SignalP99 = loadtest.GetPercentileMillis(latencies, 99)
	return nil
}

// resumeTask signals one task and returns the time from before the call until its handler continues.
func (w *waitingCase) resumeTask(ctx context.Context, targetIndex int) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	task, taskIndex := waitingFunction.Task(w.signalClient, w.signalTargetIDs[targetIndex]), 2*targetIndex
	sentAt := time.Now()
	if err := task.Signal(ctx, signalName, taskIndex); err != nil {
		return 0, err
	}
	select {
	case r := <-w.resumptions:
		if r.taskIndex != taskIndex || r.signalValue != taskIndex {
			return 0, fmt.Errorf("task %d resumed with the signal %d, expected %d for both",
				r.taskIndex, r.signalValue, taskIndex)
		}
		return r.resumedAt.Sub(sentAt), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("task %s did not resume after its signal: %w", task.ID, ctx.Err())
	}
}
