// Command peers runs the load test workloads on Rondo, River, Asynq, BullMQ, Celery, Restate and DBOS, prints the
// medians as tables, and writes them as a chart.
//
// Each run uses a new server in a separate process, except that dbos-sqlite has no server. Every system retains
// finished tasks and, unless its name ends in everysec, syncs every write. Run the command with `make compare`. It
// requires Node.js, Python, Java with Maven, and Debian's postgresql and redis-server packages.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/rondo/rondo/loadtest"
)

// launcher starts a server in an empty directory and returns it with a runner for workloads.
type launcher func(ctx context.Context, directory string) (*server, runner, error)

type runner func(context.Context, loadtest.Config) (loadtest.Result, error)

// newInProcessRunner returns the runner for a system whose clients and workers run in this process.
func newInProcessRunner(starter loadtest.Starter) runner {
	return func(ctx context.Context, config loadtest.Config) (loadtest.Result, error) {
		return loadtest.Run(ctx, withWarmUp(starter), config)
	}
}

type system struct {
	name   string
	launch launcher
	// suites lists the suites that the system runs. It skips the workloads of the others.
	suites []suite
	// onlyWorkloads, unless it is nil, lists the workloads of those suites that the system runs.
	onlyWorkloads []string
	// taskCounts overrides the task count of workloads whose default would take too long on this system.
	taskCounts map[string]int
	// baselines names the systems to compare with. The best measured baseline is chosen separately for each metric.
	baselines []string
	// executor is the value of [loadtest.Config.Executor].
	executor string
}

var (
	// River fetches its whole backlog in one query, which must end within the stall timeout also with large payloads.
	riverTaskCounts  = map[string]int{"bulk": 100_000, "single": 15_000, "keyed": 15_000, "payload-64k": 250}
	redisTaskCounts  = map[string]int{"bulk": 50_000, "single": 40_000, "keyed": 40_000}
	celeryTaskCounts = map[string]int{"single": 10_000}
	stepsTaskCounts  = map[string]int{"steps": 10_000}

	// A Celery worker is a process of 50 MiB, so Celery runs no fleet.
	celeryWorkloads = []string{"single", "payload-4k", "payload-64k", "http"}

	queueOnly, stepsOnly      = []suite{queueSuite}, []suite{stepsSuite}
	queueAndShapes, allSuites = []suite{queueSuite, shapeSuite}, []suite{queueSuite, shapeSuite, stepsSuite}
	durablePeers              = []string{"river", "asynq", "bullmq", "restate", "dbos", "dbos-sqlite"}

	systems = []system{
		{name: "rondo", launch: startRondo, suites: allSuites, baselines: durablePeers},
		{name: "rondo-postgres", launch: startRondoOnPostgres, suites: allSuites, baselines: []string{"river", "dbos"}},
		{name: "rondo-jetstream", launch: startRondo, suites: queueOnly, baselines: durablePeers, executor: "jetstream"},
		{name: "rondo-nats", launch: startRondo, suites: queueOnly, baselines: durablePeers, executor: "nats"},
		{name: "rondo-typescript", launch: typeScriptSDK.startNode, suites: queueOnly, baselines: []string{"bullmq"}},
		{name: "rondo-python", launch: pythonSDK.startNode, suites: queueOnly, baselines: []string{"celery"}},
		{
			name: "rondo-python-threads", launch: blockingPythonSDK.startNode, suites: queueOnly,
			onlyWorkloads: []string{"single"}, baselines: []string{"celery"},
		},
		{name: "rondo-java", launch: javaSDK.startNode, suites: queueOnly, baselines: []string{"rondo"}},
		{name: "river", launch: startRiver, suites: queueAndShapes, taskCounts: riverTaskCounts},
		{name: "asynq", launch: newAsynqLauncher("always"), suites: queueAndShapes, taskCounts: redisTaskCounts},
		{name: "bullmq", launch: newBullMQLauncher("always"), suites: queueAndShapes, taskCounts: redisTaskCounts},
		{
			name: "celery", launch: startCelery, suites: queueAndShapes, taskCounts: celeryTaskCounts,
			onlyWorkloads: celeryWorkloads,
		},
		{name: "asynq-everysec", launch: newAsynqLauncher("everysec"), suites: queueOnly, taskCounts: redisTaskCounts},
		{name: "bullmq-everysec", launch: newBullMQLauncher("everysec"), suites: queueOnly, taskCounts: redisTaskCounts},
		{name: "restate", launch: startRestate, suites: stepsOnly, taskCounts: stepsTaskCounts},
		{name: "dbos", launch: startDBOSOnPostgres, suites: stepsOnly, taskCounts: stepsTaskCounts},
		{name: "dbos-sqlite", launch: startDBOSOnSQLite, suites: stepsOnly, taskCounts: stepsTaskCounts},
	}
)

var (
	rondoBinary = flag.String("rondo", "../../bin/rondo", "the rondo binary")
	taskCount   = flag.Int("tasks", 0, "the number of tasks per run (default: depends on the system and the workload)")
)

func main() {
	var allNames []string
	for _, s := range systems {
		allNames = append(allNames, s.name)
	}
	names := flag.String("systems", strings.Join(allNames, ","), "the systems to run")
	workloads := flag.String("workloads",
		"bulk,single,keyed,latency,delayed,fleet-50,fleet-500,payload-4k,payload-64k,http,steps,steps-latency",
		"the workloads to run; each system skips those that it does not support")
	rounds := flag.Int("rounds", 5, "the number of runs per system and workload")
	chartFile := flag.String("chart", "../../bin/peers.svg", "the `file` to write the chart to")
	flag.Parse()
	debug.SetGCPercent(300) // applies equally to the clients and workers of every Go system
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	c, err := runComparison(ctx, strings.Split(*names, ","), strings.Split(*workloads, ","), max(1, *rounds))
	if stop(); err == nil {
		fmt.Print(c.renderTables())
		err = os.WriteFile(*chartFile, []byte(c.renderChart()), 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func runComparison(ctx context.Context, names, workloads []string, rounds int) (*comparison, error) {
	c := &comparison{workloads: workloads, results: map[resultKey][]loadtest.Result{}}
	for _, name := range names {
		i := slices.IndexFunc(systems, func(s system) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("unknown system %q", name)
		}
		c.systems = append(c.systems, systems[i])
	}
	if err := validateWorkloads(workloads, c.systems); err != nil {
		return nil, err
	}
	for _, workload := range workloads {
		for range rounds {
			for _, s := range c.listSystems(workload) {
				r, err := s.measureWorkload(ctx, workload)
				if err != nil {
					return nil, fmt.Errorf("%s on %s: %w", workload, s.name, err)
				}
				fmt.Fprintf(os.Stderr, "%s on %s: %.0f/s, p50 %.2f ms, p99 %.2f ms\n",
					workload, s.name, r.TasksPerSecond, r.P50, r.P99)
				c.results[resultKey{s.name, workload}] = append(c.results[resultKey{s.name, workload}], r)
			}
		}
	}
	return c, nil
}

func (s system) measureWorkload(ctx context.Context, workload string) (result loadtest.Result, err error) {
	directory, err := os.MkdirTemp("", "rondo-peers-")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(directory)) }()
	server, run, err := s.launch(ctx, directory)
	if err != nil {
		return result, err
	}
	defer server.stop()
	// Flush garbage and dirty pages from the previous run and from setup, so that they do not slow this run.
	runtime.GC()
	syscall.Sync()
	return run(ctx, s.buildConfig(workload))
}
