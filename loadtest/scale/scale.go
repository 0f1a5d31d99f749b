// Package scale measures a node's throughput and memory at large sizes: long backlogs, many keys, functions, workers or
// groups, long runs, and overload. The node runs in a separate process, so that its memory is measured in isolation.
// The package implements `rondo loadtest scale` and is not a public API.
package scale

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
)

// defaultMaxResidentBytes limits the node's resident set size unless a case raises the limit.
const defaultMaxResidentBytes = 512 << 20

// Config describes a run.
type Config struct {
	// Case names an element of [Cases]. Size is given in that case's Unit.
	Case string
	Size int
	// Executable is the path of the rondo binary. The node's data directory is created in ParentDirectory, which defaults
	// to the system's temporary directory.
	Executable, ParentDirectory string
	// PostgresURL, if set, is a database in which the node gets a temporary schema. Otherwise the node uses SQLite.
	PostgresURL string
	// SoakRate is the number of tasks per second in the soak case. SoakBacklog is the number of tasks that it submits
	// first, and that are not due before it ends.
	SoakRate, SoakBacklog int
	// Progress receives one line per stage.
	Progress io.Writer
}

// Result holds the measurements of one run. Fields that do not apply to the case are 0.
type Result struct {
	Case string `json:"case"`
	Size int    `json:"size"`
	// PeakMiB is the node's maximum resident set size across restarts.
	PeakMiB float64 `json:"peak_mib"`

	// The rates are in tasks per second. FillRate is for submitting the backlog in batches, DuplicateRate for resubmitting
	// it as duplicates, and DrainRate for executing it. SingleRate is measured afterwards with 64 submitters that each
	// wait for every acknowledgement.
	FillRate      float64 `json:"fill_per_second,omitempty"`
	DuplicateRate float64 `json:"duplicates_per_second,omitempty"`
	DrainRate     float64 `json:"drain_per_second,omitempty"`
	SingleRate    float64 `json:"single_per_second,omitempty"`
	// RestartSeconds is the time from starting the node's process after a SIGKILL until the first handler starts.
	RestartSeconds float64 `json:"restart_seconds,omitempty"`
	// SignalP50 and SignalP99 describe the time from sending a signal until the handler continues, in the waiting case.
	// The FillRate of that case also includes running each task until it waits.
	SignalP50 float64 `json:"signal_p50_ms,omitempty"`
	SignalP99 float64 `json:"signal_p99_ms,omitempty"`

	// UsageByQuarter holds the peak usage in each quarter of the soak case.
	UsageByQuarter []ResourceUsage `json:"levels,omitempty"`
	// Tables holds the usage of the largest tables at the end of the soak case, on PostgreSQL.
	Tables []TableUsage `json:"tables,omitempty"`
	// Acknowledged, Rejected and Unanswered count the tasks of the flood case.
	Acknowledged int `json:"acknowledged,omitempty"`
	Rejected     int `json:"refused,omitempty"`
	Unanswered   int `json:"unanswered,omitempty"`
}

// Case is a test of one dimension of deployment size.
type Case struct {
	Name, Description string
	// DefaultSize is given in Unit.
	DefaultSize int
	Unit        string

	run func(context.Context, *caseRun) error
}

// Cases lists all cases.
var Cases = []Case{
	{"ready", "a backlog of tasks that are all due", 10_000_000, "tasks", backlog{}.run},
	{"delayed", "a backlog with rising due times", 10_000_000, "tasks", backlog{dueOffsetMicros: getSequentialOffset}.run},
	{"scattered", "a backlog with random due times", 1_000_000, "tasks", backlog{dueOffsetMicros: getRandomOffset}.run},
	{"lanes", "a backlog distributed over 10,000 keys", 10_000_000, "tasks", backlog{keyCount: 10_000}.run},
	{"ids", "a backlog with random idempotent ids", 1_000_000, "tasks", backlog{idempotent: true}.run},
	{"waiting", "tasks that sleep or wait for a signal", 1_000_000, "tasks", runWaiting},
	{"functions", "1,000 tasks per function", 1000, "functions", runManyFunctions},
	{"workers", "2,000 tasks per worker", 500, "workers", runManyWorkers},
	{"groups", "30,000 tasks per group", 100, "groups", runManyGroups},
	{"soak", "steady mixed load with a short retention", 1200, "seconds", runSoak},
	{"flood", "overload through every transport", 300, "submitters", runFlood},
	{"blast", "one unthrottled publisher that requests no replies", 3_000_000, "tasks", runBlast},
}

// FindCase returns the case with the given name.
func FindCase(name string) (Case, error) {
	if i := slices.IndexFunc(Cases, func(c Case) bool { return c.Name == name }); i >= 0 {
		return Cases[i], nil
	}
	var names []string
	for _, c := range Cases {
		names = append(names, c.Name)
	}
	return Case{}, fmt.Errorf("unknown case %q: use one of %s", name, strings.Join(names, ", "))
}

// caseRun holds the state and the result of one run of a case.
type caseRun struct {
	Result
	node             *node
	maxResidentBytes uint64
	progress         io.Writer

	soakRate, soakBacklog int
}

func (run *caseRun) logStage(stage string) {
	_, _ = fmt.Fprintf(run.progress, "%s %d: %s\n", run.Case, run.Size, stage)
}

// Run runs a case on a temporary node. It returns an error if a task is lost or repeated, a lease expires, or the node
// exceeds its memory limit. Timings are reported but never cause an error.
func Run(ctx context.Context, config Config) (_ Result, err error) {
	c, err := FindCase(config.Case)
	if err != nil {
		return Result{}, err
	}
	if config.Size < 1 {
		return Result{}, fmt.Errorf("size is %d %s: it must be at least 1", config.Size, c.Unit)
	}
	if config.SoakRate < soakRateStep || config.SoakRate%soakRateStep != 0 {
		return Result{}, fmt.Errorf("rate is %d: it must be a positive multiple of %d", config.SoakRate, soakRateStep)
	}
	if config.SoakBacklog < 0 {
		return Result{}, fmt.Errorf("backlog is %d: it must not be negative", config.SoakBacklog)
	}
	if runtime.GOOS != "linux" {
		return Result{}, errors.New("scale tests require Linux to read the peak memory of a process")
	}
	var schema *scratchSchema
	if config.PostgresURL != "" {
		if schema, err = createScratchSchema(ctx, config.PostgresURL); err != nil {
			return Result{}, err
		}
		defer func() { err = errors.Join(err, schema.drop(ctx)) }()
	}
	dataDirectory, err := os.MkdirTemp(config.ParentDirectory, "rondo-scale-")
	if err != nil {
		return Result{}, err
	}
	run := &caseRun{
		Case: c.Name, Size: config.Size,
		maxResidentBytes: defaultMaxResidentBytes, progress: config.Progress,
		soakRate: config.SoakRate, soakBacklog: config.SoakBacklog,
	}
	if run.node, err = newNode(ctx, config.Executable, dataDirectory, schema); err == nil {
		err = errors.Join(c.run(ctx, run), run.node.kill())
		run.PeakMiB = toMebibytes(run.node.peakResidentBytes)
		if run.node.peakResidentBytes > run.maxResidentBytes {
			err = errors.Join(err, fmt.Errorf("peak memory %.0f MiB exceeds the limit of %d MiB",
				run.PeakMiB, run.maxResidentBytes>>20))
		}
	}
	return run.Result, errors.Join(err, os.RemoveAll(dataDirectory))
}

func toMebibytes[N int64 | uint64 | float64](bytes N) float64 { return float64(bytes) / (1 << 20) }
