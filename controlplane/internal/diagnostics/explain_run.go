package diagnostics

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// maxExplainedSteps bounds the active steps that the explanation of one run describes.
const maxExplainedSteps = 20

// ExplainRun returns sentences that describe what run waits for, or how it has ended. It must not be parked.
func (in *Inspector) ExplainRun(run *model.Batch) (reasons []string) {
	switch {
	case run.State.IsTerminal():
		ending := fmt.Sprintf("it ended as %s at %s: %s", run.State, run.EndedAt.FormatRFC3339(), run.Reason)
		return []string{strings.TrimSuffix(ending, ": ")}
	case run.Stopping:
		reasons = append(reasons, fmt.Sprintf("it is stopping (%s)", run.Reason))
	case run.IsHandlingFailure:
		reasons = append(reasons, fmt.Sprintf("it runs its failure steps, and then ends as failed (%s)", run.Reason))
	case !run.IsPopulated():
		reasons = append(reasons, cmp.Or(run.Reason, "it is about to start"))
	}
	active := in.Runs.ListActiveSteps(run.ID)
	for _, s := range active[:min(len(active), maxExplainedSteps)] {
		reasons = append(reasons, in.describeActiveStep(s))
	}
	if omittedCount := len(active) - maxExplainedSteps; omittedCount > 0 {
		reasons = append(reasons, fmt.Sprintf("%d more steps have not ended", omittedCount))
	}
	if len(reasons) == 0 {
		reasons = append(reasons, "its next step is about to start")
	}
	if run.Deadline != 0 && !run.Stopping {
		reasons = append(reasons, "the run times out at "+run.Deadline.FormatRFC3339())
	}
	if in.Cycle.IsHalted() {
		reasons = append(reasons, in.explainHalt())
	}
	return reasons
}

// summarizeRun describes an unfinished run by its first active step.
func (in *Inspector) summarizeRun(run *model.Batch) string {
	summary := fmt.Sprintf("%s is %s", run.Title(), run.State)
	if active := in.Runs.ListActiveSteps(run.ID); len(active) > 0 {
		summary += ": " + in.describeActiveStep(active[0])
	}
	return summary
}

func (in *Inspector) describeActiveStep(s *model.RunStep) string {
	subject := "its step " + s.Name
	if s.Deadline != 0 && !s.IsTimingOut {
		subject += ", which times out at " + s.Deadline.FormatRFC3339() + ","
	}
	switch {
	case s.IsTimingOut:
		return subject + " has timed out, and waits for its handlers to stop"
	case s.Signal != "":
		return fmt.Sprintf("%s waits for signal %[2]s: `rondo run signal %[3]d %[2]s` sends it", subject, s.Signal, s.Run)
	case s.IsSleep():
		return subject + " sleeps until " + s.WakeAt.FormatRFC3339()
	}
	work, function, whyArgument := "task "+s.Task.String(), s.Function, s.Task.String()
	if s.Batch != 0 {
		work, whyArgument = "batch "+s.Batch.String(), s.Job
	}
	if in.Batches.IsUnfinished(s.Batch) {
		function = in.Batches.FindBatch(s.Batch).Function
	}
	var missingWorkers string
	if function != "" {
		missingWorkers = in.Dispatcher.ExplainMissingWorkers(function, nil)
	}
	return fmt.Sprintf("%s waits for %s: %s", subject, work,
		cmp.Or(missingWorkers, "`rondo why "+whyArgument+"` shows details"))
}
