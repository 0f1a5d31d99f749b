// Package chaos runs real nodes, workers, subscribers and an outside NATS server under mixed load, injects faults, and
// then checks the ledger against what the clients observed. It implements `rondo loadtest chaos` and is not a public
// API.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/subprocess"
	"github.com/rondo/rondo/loadtest/chaos/internal/testnet"
)

// stallTimeout is how long any operation may make no progress before it violates [RuleLiveness].
const stallTimeout = 2 * time.Minute

// Config describes a run.
type Config struct {
	// Executable is the path of the rondo binary. When started with ChildArgs followed by a role and a directory, it
	// must call [RunChild].
	Executable string
	ChildArgs  []string
	// Nodes is 1 for a single node on SQLite, or the size of a cluster on a temporary PostgreSQL server.
	Nodes int
	// UsesNamespaces runs each node of a cluster, the PostgreSQL primary and a synchronous standby in a network namespace
	// of its own. [Run] then first restarts the program, with the same arguments, in a further one.
	UsesNamespaces bool
	// HasAsyncStandby makes that standby asynchronous, so that its promotion loses acknowledged tasks and the run fails.
	HasAsyncStandby bool
	// The load continues until at least Tasks tasks are acknowledged. Faults is the number of faults, which are spread
	// evenly over those tasks.
	Tasks, Faults int
	// FaultKinds, if not empty, restricts the kinds of fault to inject. See [ListFaultKinds].
	FaultKinds []string
	// FaultInterval is the duration of load between two faults, excluding outages.
	FaultInterval time.Duration
	// MinFaultDuration and MaxFaultDuration limit the duration of a fault. For comparison, worker leases expire after 3 s
	// and node leases after 5 s.
	MinFaultDuration, MaxFaultDuration time.Duration
	// IsSequential starts each fault only after the recovery from the previous one, so that each outage has one cause.
	IsSequential bool
	// Seed determines the order and durations of the faults. Their effects also depend on timing.
	Seed uint64
	// ParentDirectory is where the run's directory is created. The default is the system's temporary directory.
	ParentDirectory string
	// Logf receives a progress message for each phase and fault.
	Logf func(format string, args ...any)
}

// Report is the result of a run.
type Report struct {
	Nodes   int     `json:"nodes"`
	Seed    uint64  `json:"seed,string"`
	Seconds float64 `json:"seconds"`
	// Faults counts the faults by kind. FaultReports lists them in chronological order.
	Faults       map[string]int `json:"faults"`
	FaultReports []FaultReport  `json:"fault_reports"`
	Counts
	Violations []Violation `json:"violations"`
	// RetainedDirectories lists the log and ledger directories of a failed run, which are not deleted.
	RetainedDirectories []string `json:"kept,omitempty"`
}

func (c *Config) validate() error {
	switch {
	case !subprocess.CanSuspend:
		return errors.New("fault injection requires Unix signals")
	case c.Nodes < 1 || c.Nodes == 2 || c.Nodes > 9:
		return fmt.Errorf("nodes is %d: it must be 1, or 3 to 9 for a cluster", c.Nodes)
	case c.Tasks < 1 || c.Faults < 1 || c.FaultInterval <= 0 || c.MaxFaultDuration <= 0:
		return fmt.Errorf("tasks (%d), faults (%d), pace (%s) and longest (%s) must all be positive",
			c.Tasks, c.Faults, c.FaultInterval, c.MaxFaultDuration)
	case c.MinFaultDuration < 0 || c.MinFaultDuration > c.MaxFaultDuration:
		return fmt.Errorf("shortest is %s: it must be from 0 to longest (%s)", c.MinFaultDuration, c.MaxFaultDuration)
	case c.UsesNamespaces && c.Nodes == 1:
		return errors.New("--namespaces requires a cluster: add --nodes 3")
	case c.HasAsyncStandby && !c.UsesNamespaces:
		return errors.New("--async-standby requires --namespaces")
	}
	for _, name := range c.FaultKinds {
		if !c.UsesNamespaces && slices.ContainsFunc(namespaceFaultKinds, func(k faultKind) bool { return k.name == name }) {
			return fmt.Errorf("fault kind %s requires --namespaces", name)
		}
		if err := model.ValidateChoice(name, ListFaultKinds(*c)); err != nil {
			return fmt.Errorf("fault kind: %w", err)
		}
	}
	return nil
}

// Run performs one chaos test. It returns an error only if the test could not be completed. Violated rules are listed
// in the report.
func Run(ctx context.Context, config Config) (report Report, err error) {
	if err := config.validate(); err != nil {
		return report, err
	}
	if config.UsesNamespaces {
		if err := testnet.IsolateProcess(ctx); err != nil {
			return report, fmt.Errorf("%w (without --namespaces, the run uses loopback and no privileges)", err)
		}
	}
	startedAt, violations := time.Now(), new(violationLog)
	report = Report{Nodes: config.Nodes, Seed: config.Seed, Faults: map[string]int{}}
	cluster := &testCluster{violations: violations}
	if cluster.directory, err = os.MkdirTemp(config.ParentDirectory, "rondo-chaos-"); err != nil {
		return report, err
	}
	defer func() {
		directories := cluster.close()
		report.Seconds, report.Violations = time.Since(startedAt).Seconds(), violations.listViolations()
		if ctx.Err() == nil && (err != nil || len(report.Violations) > 0) {
			report.RetainedDirectories = directories
			return
		}
		for _, directory := range directories {
			err = errors.Join(err, os.RemoveAll(directory))
		}
	}()

	config.Logf("starting in %s with seed %d", cluster.directory, config.Seed)
	if err := cluster.start(ctx, &config); err != nil {
		return report, err
	}
	load, err := newLoadGenerator(ctx, cluster.clientTarget, cluster.getBrokerAddresses(), cluster.outsideURL, violations)
	if err != nil {
		return report, fmt.Errorf("connect the clients: %w", err)
	}
	defer load.close()
	load.start(ctx, float64(config.Tasks)/float64(config.Faults+1)/config.FaultInterval.Seconds())
	scheduler := &faultScheduler{config: &config, cluster: cluster, load: load}
	report.FaultReports = scheduler.injectFaults(ctx)
	for _, f := range report.FaultReports {
		report.Faults[f.Kind]++
	}
	config.Logf("fault injection finished; draining tasks, then probing every key and slot")
	load.drainAndProbe(ctx, len(cluster.workers)*workerSlots)
	load.close()
	load.outages.measureOutages(report.FaultReports)
	if ctx.Err() != nil {
		return report, ctx.Err()
	}

	config.Logf("checking the ledger")
	db, err := cluster.killAndOpenLedger(ctx)
	if err != nil {
		return report, err
	}
	report.Counts, err = checkInvariants(ctx, db, cluster.directory, &load.clientHistory, violations)
	return report, err
}

// sleepContext waits for d or until ctx is done, and reports whether ctx is still active.
func sleepContext(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return ctx.Err() == nil
	}
}

// retryUntilTimeout calls attemptFunc until it succeeds or stallTimeout elapses. On timeout it returns the last error
// that was not caused by the timeout itself, if there is one.
func retryUntilTimeout(ctx context.Context, attemptFunc func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	err := attemptFunc(ctx)
	for err != nil && sleepContext(ctx, 50*time.Millisecond) {
		if nextErr := attemptFunc(ctx); nextErr == nil || ctx.Err() == nil {
			err = nextErr
		}
	}
	return err
}
