package jobs

import (
	"fmt"

	"github.com/rondo/rondo/internal/model"
)

// maxUnstartedRuns bounds the runs of a workflow that wait in memory because they are triggered faster than cycles
// can start them.
const maxUnstartedRuns = 20_000

// admission is the effect of a job's blocking strategy on a firing.
type admission uint8

const (
	// admit creates a batch, which starts as soon as mayStartBatch allows.
	admit admission = iota
	// admitReplacing cancels the job's unfinished batches, and creates a batch.
	admitReplacing
	// rejectOverlap skips the firing, because the job allows no second unfinished batch.
	rejectOverlap
	// rejectOverLimit skips the firing, because the job has MaxBatches unfinished batches.
	rejectOverLimit
)

// decideAdmission applies the job's blocking strategy to a new firing.
func (j *job) decideAdmission() admission {
	switch {
	case j.countUnfinished() == 0:
		return admit
	case j.spec.Blocking == model.BlockingDiscard:
		return rejectOverlap
	case j.spec.Blocking == model.BlockingOverwrite:
		return admitReplacing
	case j.countUnfinished() >= *j.spec.MaxBatches, len(j.unfinished) >= maxUnstartedRuns:
		return rejectOverLimit
	}
	return admit
}

// explainRejection returns why decision creates no batch, or "" if it creates one.
func (j *job) explainRejection(decision admission) string {
	switch {
	case decision == rejectOverlap:
		return fmt.Sprintf("blocked by %s, which was unfinished (blocking: discard)", j.describeBlocker())
	case decision != rejectOverLimit:
		return ""
	case j.countUnfinished() < *j.spec.MaxBatches:
		return fmt.Sprintf("the node had not started %d earlier runs yet", len(j.unfinished))
	case j.Ref.Workflow:
		return fmt.Sprintf("the workflow had its limit of %d unfinished runs (maxRuns)", *j.spec.MaxBatches)
	}
	return fmt.Sprintf("the job had its limit of %d unfinished batches (maxBatches)", *j.spec.MaxBatches)
}

// mayStartBatch reports whether a batch may have tasks while earlierCount batches before it are unfinished.
func (j *job) mayStartBatch(earlierCount int) bool {
	return earlierCount == 0 || j.spec.Blocking == model.BlockingParallel && earlierCount < *j.spec.MaxBatches
}
