package diagnostics

import (
	"fmt"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/jobs"
)

// ExplainJob returns sentences that describe when j fires next, and what prevents it from running.
// The cycle must have read the oldest parked run of a workflow.
func (in *Inspector) ExplainJob(j *jobs.View) []string {
	unfinished := j.ListUnfinishedBatches()
	reasons := []string{explainTrigger(j, len(unfinished) > 0)}
	if in.Cycle.IsHalted() {
		reasons = append(reasons, in.explainHalt())
	}
	if function := j.Spec.Function; !j.Ref.Workflow {
		reasons = append(reasons,
			in.Dispatcher.ExplainMissingWorkers(function, j.Spec), in.Dispatcher.ExplainFunctionLimits(function))
	}
	if len(unfinished) > 0 {
		reasons = append(reasons, in.explainUnfinishedBatches(j.Spec, unfinished[0], j.CountUnfinishedBatches()-1)...)
	}
	return slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" })
}

func explainTrigger(j *jobs.View, hasUnfinishedBatches bool) string {
	switch {
	case j.TriggerErr != nil:
		return "its trigger does not work on this node: " + j.TriggerErr.Error()
	case j.Paused:
		return fmt.Sprintf("it is paused: `rondo %s resume %s` resumes it", j.Ref.Kind(), j.Ref.Name)
	case j.NextAt != model.Never:
		return "its next firing is at " + j.Trigger.AddJitter(j.NextAt).FormatRFC3339()
	case j.Spec.Kind() == model.TriggerManual:
		return fmt.Sprintf("it has no trigger: `rondo %s trigger %s` runs it", j.Ref.Kind(), j.Ref.Name)
	case j.Trigger.IsFixedDelay() && hasUnfinishedBatches:
		return fmt.Sprintf("it fires %s after its %s has ended", j.Spec.FixedDelay, j.Ref.FiringKind())
	}
	return "it will not fire again: its last time has passed"
}

var blockingEffects = map[model.Blocking]string{
	model.BlockingDiscard:   "until it ends, firings are blocked and skipped (blocking: discard)",
	model.BlockingOverwrite: "the next firing will cancel it (blocking: overwrite)",
	model.BlockingSerial:    "until it ends, firings are blocked and queued (blocking: serial)",
	model.BlockingParallel:  "it does not delay the next firing (blocking: parallel)",
}

// explainUnfinishedBatches describes b, which precedes otherCount unfinished batches, and its effect on later firings.
func (in *Inspector) explainUnfinishedBatches(spec *model.JobSpec, b *model.Batch, otherCount int) []string {
	summary, limits := in.describeProgress(spec, b), []string(nil)
	if !b.IsRun() && b.IsPopulated() {
		for _, function := range append([]string{b.Function}, b.OtherFunctions...) {
			switch {
			case function == spec.Function: // ExplainJob covers it
			case in.Dispatcher.GetFunctionStatus(function).WorkerCount == 0:
				summary += fmt.Sprintf(", and its function %s has no worker: `rondo batch cancel %d` ends it", function, b.ID)
			default:
				limits = append(limits, in.Dispatcher.ExplainFunctionLimits(function))
			}
		}
	}
	if otherCount > 0 {
		summary += fmt.Sprintf("; %d more are unfinished", otherCount)
	}
	return slices.Concat([]string{summary}, limits, []string{blockingEffects[spec.Blocking]})
}

func (in *Inspector) describeProgress(spec *model.JobSpec, b *model.Batch) string {
	switch {
	case b.Stopping:
		return fmt.Sprintf("%s is stopping (%s)", b.Title(), b.Reason)
	case b.IsRun():
		return in.summarizeRun(b)
	}
	text := fmt.Sprintf("%s is %s, with %d of %d tasks left", b.Title(), b.State, b.CountLiveTasks(), b.Tasks)
	parallelism, inFlightCount := *spec.Parallelism, in.Dispatcher.CountBatchInFlight(b.ID)
	if parallelism > 0 && inFlightCount >= parallelism && b.CountLiveTasks() > inFlightCount {
		text += fmt.Sprintf(" and limited to %d at once", parallelism)
	}
	return text
}
