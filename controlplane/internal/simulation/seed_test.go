package simulation

import (
	"flag"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const defaultSeedCount = 500

var (
	firstSeed   = flag.Uint64("seed", 1, "the first seed to simulate")
	seedCount   = flag.Uint64("seeds", defaultSeedCount, "the number of seeds to simulate")
	maxFailures = flag.Int("max-failures", 1, "stop after this number of failed seeds")
	stopAtRule  = flag.String("stop-at-rule", "", "also stop at a failure that starts with this regular expression")
	seedTimeout = flag.Duration("seed-timeout", 2*time.Minute, "the real time after which a seed is reported as an "+
		"infinite loop")
	durablePercent = flag.Int("durable-percent", 30, "the percentage of seeds in which handlers have steps")
	versionPercent = flag.Int("version-percent", 30, "the percentage of seeds whose workers have several versions")
	printTrace     = flag.Bool("print-trace", false, "print the trace of all simulated events")
)

// expectedCoverage lists the events that must each occur within defaultSeedCount seeds. A check proves nothing about a
// situation that never occurs.
var expectedCoverage = []string{
	"message lost", "message duplicated", "message delayed", "frame deduplicated",
	"read failed", "commit rejected", "commit stalled", "commit outcome unknown", "commit fenced",
	"node killed", "node stopped", "owner changed", "worker killed", "worker partitioned", "worker drained",
	"clock stepped back", "clock stepped forward",
	"attempt lost", "attempt timed-out", "attempt snoozed", "attempt interrupted",
	"task succeeded", "task dead", "task cancelled", "task expired", "task cleaned",
	"duplicate idempotent id", "submit debounced", "callback", "event", "child created", "decision evaluated",
	"step skipped", "message staged", "message released", "message dead",
	"task rekeyed", "batch task with key", "duplicate trigger", "debounced submit resent",
	"batch failed", "batch skipped", "mode broadcast", "mode shard", "mode map-reduce", "mode workflow",
	"trigger at", "trigger cron", "trigger every", "trigger fixed-delay",
	"step waiting", "step timed-out", "sleep ended", "run parked", "run woken by its task",
	"stored signal of a run read", "duplicate signal of a run",
	"executor jetstream", "executor nats", "executor changed with queued tasks", "endpoint broadcast",
	"endpoint partition pinned",
	"entry: step succeeded", "entry: step failed", "entry: sleep started", "entry: wait started", "entry: wait timed out",
	"entry: child started", "entry: child ended", "entry: signal received", "entry: attempt failed", "entry: task retried",
	"entry: sleeps ended", "attempt waiting", "step record resent", "journal notice", "step of superseded attempt",
	"resume request", "attempt undecodable", "task that no version decodes", "task on its pinned version",
	"task on canary version", "task on standby version",
	"duplicate signal", "signal by idempotent id", "nested child", "child cancelled with parent",
	"compensated and dead", "compensated and cancelled", "operator: retry from step", "operator: retry with edit",
	"operator: retry", "operator: delete", "operator: mark-done", "operator: retry batch", "operator: resume run",
}

func TestInvariantsHoldForAllSeeds(t *testing.T) {
	store, coverage, failureCount, startedAt := openStore(t), coverageCounts{}, 0, time.Now()
	var traceLog io.Writer
	if *printTrace {
		traceLog = os.Stdout
	}
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		if err := runSimulation(seed, store, coverage, traceLog); err != nil {
			t.Errorf("seed %d: %v\nreplay it with: -run Invariants -seed %[1]d -seeds 1 -print-trace", seed, err)
			if failureCount++; failureCount == *maxFailures || matchesStopRule(err) {
				return
			}
		}
	}
	t.Logf("%d seeds in %s", *seedCount, time.Since(startedAt).Round(time.Millisecond))
	for _, event := range slices.Sorted(maps.Keys(coverage)) {
		t.Logf("%9d %s", coverage[event], event)
	}
	for _, event := range expectedCoverage {
		if coverage[event] == 0 && *seedCount >= defaultSeedCount {
			t.Errorf("no seed covers the event %q", event)
		}
	}
}

func matchesStopRule(err error) bool {
	return *stopAtRule != "" && regexp.MustCompile(`^after \S+: (`+*stopAtRule+`)`).MatchString(err.Error())
}

func TestSimulationIsDeterministic(t *testing.T) {
	store := openStore(t)
	captureTrace := func(seed uint64) []string {
		var traceLog strings.Builder
		if err := runSimulation(seed, store, coverageCounts{}, &traceLog); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		return strings.Split(traceLog.String(), "\n")
	}
	for seed := *firstSeed; seed < *firstSeed+*seedCount/10; seed++ {
		first, second := captureTrace(seed), captureTrace(seed)
		// Only the last line of a trace is empty, so traces of different lengths differ within the shorter length.
		for i := range min(len(first), len(second)) {
			if first[i] != second[i] {
				t.Fatalf("seed %d: trace line %d differs between two runs:\n%s\n%s", seed, i+1, first[i], second[i])
			}
		}
	}
}
