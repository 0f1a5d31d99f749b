package workflows

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/rondo/rondo/internal/model"
)

// copyTaskOutcome copies the outcome of the ended task t to its step s, and returns the step's terminal state.
func copyTaskOutcome(s *model.RunStep, t *model.Task) model.StepState {
	switch t.State {
	case model.Succeeded:
		s.Succeeded, s.Result = 1, t.Result
		copyResultError(s, t)
		return model.StepSucceeded
	case model.Dead:
		s.Failed, s.Error = 1, t.LastAttempt.Error
		return model.StepFailed
	}
	s.Failed, s.Error = 1, "its task "+t.ID.String()+" was "+t.State.String()
	return model.StepCancelled
}

// copyBatchOutcome is copyTaskOutcome for an ended batch. results has the succeeded tasks that make up the step's
// result. isComplete is false if they were too large to read.
func copyBatchOutcome(s *model.RunStep, b *model.Batch, results []*model.Task, isComplete bool) model.StepState {
	s.Succeeded, s.Failed, s.Error = b.Succeeded, b.Dead+b.Cancelled, b.Reason
	s.IsResultList, s.IsResultTooLarge = b.Mode == model.ModeShard || b.Mode == model.ModeBroadcast, !isComplete
	switch {
	case !isComplete:
	case len(results) < countExpectedResults(b):
		s.Error, s.Fatal = "the cleaner has removed results of its batch "+b.ID.String(), true
		return model.StepFailed
	case s.IsResultList:
		s.Result = buildResultList(b.Tasks, results)
	case len(results) > 0:
		s.Result = results[0].Result
	}
	for _, t := range results {
		copyResultError(s, t)
	}
	switch b.State {
	case model.BatchSucceeded:
		return model.StepSucceeded
	case model.BatchCancelled:
		return model.StepCancelled
	default:
		return model.StepFailed
	}
}

// buildResultList returns a JSON array with the result of each shard, or null for a shard without one.
func buildResultList(shardCount int, results []*model.Task) []byte {
	elements := slices.Repeat([][]byte{[]byte("null")}, shardCount)
	for _, t := range results {
		if len(t.Result) > 0 {
			elements[t.Shard] = t.Result
		}
	}
	return slices.Concat([]byte("["), bytes.Join(elements, []byte(",")), []byte("]"))
}

// copyResultError omits the result of s if the result of t could not be stored, so that no expression reads null
// instead of it.
func copyResultError(s *model.RunStep, t *model.Task) {
	if reason := t.ResultError(); reason != "" {
		s.Result, s.IsResultTooLarge = nil, true
		s.Error = cmp.Or(s.Error, "task "+t.ID.String()+" has no result: "+reason)
	}
}

// countExpectedResults returns how many results of b a step is known to need. A map has a single one.
func countExpectedResults(b *model.Batch) int {
	switch {
	case !b.Mode.IsMap():
		return b.Succeeded
	case b.State == model.BatchSucceeded:
		return 1
	}
	return 0
}
