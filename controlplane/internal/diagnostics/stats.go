package diagnostics

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/dispatch"
)

// Stats is the current statistics of a group.
type Stats struct {
	// DiskError is the reason why the ledger rejects new tasks. It is empty if the ledger accepts them.
	DiskError string
	// The following slices are sorted by name.
	Functions []FunctionStats
	Workers   []WorkerStats
}

// FunctionStats describes a function that has a definition or tasks.
type FunctionStats struct {
	model.TaskCounts
	model.Activity
	// Defined is set if the function has been registered or configured.
	Defined, Paused  bool
	Running, Workers int
	// IsRolledBack is set if the function has workers, and all of them have a version that is rolled back.
	IsRolledBack bool
	Backlog      BacklogSample
}

// WorkerStats describes a worker that is active or has tasks in flight.
type WorkerStats struct {
	ID, Version     string
	Functions       []string
	Labels          model.Labels
	Slots, InFlight int
	// State is working, draining, silent (unresponsive) or gone (unresponsive and disconnected).
	State      string
	LastSeenAt model.Time
	// Endpoint is nil unless the worker stands for NATS subscribers.
	Endpoint *model.Endpoint
}

// CollectStats returns a copy of the group's statistics.
func (in *Inspector) CollectStats() Stats {
	stats := Stats{Functions: in.collectFunctionStats()}
	if err := in.Cycle.CheckDiskSpace(); err != nil {
		stats.DiskError = err.Error()
	}
	for _, w := range in.Dispatcher.ListWorkers() {
		stats.Workers = append(stats.Workers, WorkerStats{
			ID: w.ID, Functions: w.Functions, Labels: w.Labels, Slots: w.SlotCount, InFlight: w.InFlightCount,
			State: classifyWorker(w), LastSeenAt: in.Cycle.Now.Add(-w.HeartbeatAge), Endpoint: w.Endpoint,
			Version: w.Version,
		})
	}
	return stats
}

func (in *Inspector) collectFunctionStats() (functions []FunctionStats) {
	for f := range in.Functions.All() {
		if f.IsStored {
			in.Counters.resolveFunction(f.Name) // it is listed even if it has had no task
		}
	}
	for name, counters := range in.Counters.byFunction {
		status := in.Dispatcher.GetFunctionStatus(name)
		stats := FunctionStats{
			TaskCounts: counters.TaskCounts, Activity: counters.Activity,
			Running: status.InFlightCount, Workers: status.WorkerCount, Backlog: in.SampleBacklog(name, false),
		}
		if f := in.Functions.FindStored(name); f != nil {
			stats.Defined, stats.Paused, stats.IsRolledBack = true, f.Paused, f.Versions.AreAllRolledBack()
		}
		if stats.Defined || stats.Live+stats.Dead+stats.Backlog.PendingChildCount > 0 {
			functions = append(functions, stats)
		}
	}
	slices.SortFunc(functions, func(a, b FunctionStats) int { return cmp.Compare(a.Function, b.Function) })
	return functions
}

func classifyWorker(w dispatch.WorkerStatus) string {
	switch isActive, isResponsive := len(w.Functions) > 0, w.HeartbeatAge < dispatch.UnresponsiveAfter; {
	case isActive && isResponsive && w.Endpoint.DescribeProblem() != "":
		return w.Endpoint.Health.State
	case isActive && isResponsive:
		return "working"
	case isResponsive:
		return "draining"
	case isActive:
		return "silent"
	}
	return "gone"
}

// FindFunction returns the statistics of the function with name, which are zero if s does not list it.
func (s *Stats) FindFunction(name string) *FunctionStats {
	compareName := func(f FunctionStats, name string) int { return strings.Compare(f.Function, name) }
	if i, found := slices.BinarySearchFunc(s.Functions, name, compareName); found {
		return &s.Functions[i]
	}
	return new(FunctionStats)
}
