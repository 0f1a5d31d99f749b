package diagnostics

import (
	"github.com/rondo/rondo/internal/model"
)

// Health is what the engine knows about a group's problems, in addition to its [Stats].
type Health struct {
	Now model.Time
	// IsNodePaused is set if the node starts no tasks, because it was started with --paused or is stopping.
	IsNodePaused bool
	// Functions has an entry for each function that has live tasks or a failing version.
	Functions map[string]*FunctionHealth
	// DelayedJobs is in no particular order.
	DelayedJobs []DelayedJob
}

// FunctionHealth has the causes for which the due tasks of a function may wait.
type FunctionHealth struct {
	// MissingWorkers explains why no worker may run its tasks. It is empty if one may.
	MissingWorkers string
	// IsLimited is set if a rate, a concurrency limit or an order is expected to delay its tasks.
	IsLimited bool
	// WaitingJobCount is the number of jobs that have an unfinished batch while the function has no worker.
	// FirstWaitingJob is the first of their names.
	WaitingJobCount int
	FirstWaitingJob string
	// FailingVersion is nil unless one version fails much more often than the others.
	FailingVersion *VersionStats
}

// CollectHealth returns the health of the group, whose functions are those of stats.
func (in *Inspector) CollectHealth(stats *Stats) Health {
	health := Health{Now: in.Cycle.Now, IsNodePaused: in.Cycle.Config.Paused, Functions: map[string]*FunctionHealth{}}
	for i := range stats.Functions {
		f := &stats.Functions[i]
		if version := in.findFailingVersion(f.Function); version != nil || f.Live+f.Backlog.PendingChildCount > 0 {
			health.Functions[f.Function] = &FunctionHealth{
				MissingWorkers: in.explainMissingWorkers(f.Function), IsLimited: in.isLimited(f), FailingVersion: version,
			}
		}
	}
	in.inspectJobs(&health)
	return health
}

func (in *Inspector) explainMissingWorkers(function string) string {
	spec := new(model.JobSpec) // applies the function's selector
	if in.Dispatcher.GetFunctionStatus(function).BatchCount > 0 {
		spec = nil // a job can have another selector or mode
	}
	return in.Dispatcher.ExplainMissingWorkers(function, spec)
}

func (in *Inspector) isLimited(stats *FunctionStats) bool {
	f := in.Functions.Find(stats.Function)
	if f == nil {
		return false
	}
	keyRules := &f.Policy.KeyRules
	return in.Dispatcher.ExplainFunctionLimits(f.Name) != "" || keyRules.Rate != model.Rate{} ||
		stats.Running > 0 && (keyRules.Ordered || keyRules.Concurrency > 0 || f.Policy.Limits.Rate != model.Rate{})
}

// findFailingVersion returns a version of function that has workers, receives tasks, and fails most of its attempts
// while another version rarely fails. A canary with a small share hardly affects the function's recent attempts.
func (in *Inspector) findFailingVersion(function string) (failing *VersionStats) {
	const minAttempts = 5
	f := in.Functions.Find(function)
	if f == nil || len(f.Versions) < 2 {
		return nil
	}
	hasHealthyVersion := false
	for _, v := range in.CollectVersions([]string{function}, nil)[0].Versions {
		switch {
		case v.AttemptCount < minAttempts:
		case v.FailureCount*10 < v.AttemptCount:
			hasHealthyVersion = true
		case v.FailureCount*2 > v.AttemptCount && v.WorkerCount > 0 && !v.IsWithdrawn():
			failing = &v
		}
	}
	if !hasHealthyVersion {
		return nil
	}
	return failing
}
