package chaos

import (
	"slices"

	"github.com/rondo/rondo/internal/model"
)

// checkTaskOutcome verifies that the final state and result of t match its input. Only a broadcast task may become dead
// because its worker died.
func (c *checker) checkTaskOutcome(t *task, in input) {
	switch {
	case in.FailedAttempts == failAlways && t.state == model.Dead && t.failures == maxAttempts:
	case in.FailedAttempts != failAlways && t.state == model.Succeeded && t.failures <= in.FailedAttempts:
	case in.FailedAttempts == failAlways && t.state == model.Dead && t.function == durableFunction.Name() &&
		t.failures == 0: // its compensations have a count of their own
	case t.function == calledFunction && t.state == model.Succeeded: // a killed service causes further failures
	case t.function == publicationFunction && t.state == model.Succeeded: // so does a timeout while the node is frozen
	case t.target != "" && t.state == model.Dead && t.failures == 0:
	default:
		c.addViolation(RuleExpectedFinalState, "task %d of %s with payload %s is %s after attempts %v",
			t.id, t.function, t.payload, t.state, t.attempts)
	}
	if t.result != nil && t.result.Nonce != in.Nonce {
		c.addViolation(RuleSingleResult, "task %d with payload %s has the result of another task: %+v",
			t.id, t.payload, *t.result)
	}
}

func (c *checker) checkNotBefore(t *task, due model.Time) {
	for _, s := range c.starts[t.id] {
		if s.At < due {
			c.addViolation(RuleNoEarlyStart, "task %d started %s early", t.id, due.Sub(s.At))
		}
	}
}

func (c *checker) checkAttempts() {
	for id := range c.starts {
		if c.taskByID[id] == nil {
			c.addViolation(RuleNoLostTask, "a worker ran task %d, which is not in the ledger", id)
		}
	}
	for _, t := range c.tasks {
		if t.function != publicationFunction { // the node runs it, and has no journal
			c.checkResult(t)
		}
		for i, a := range t.attempts {
			if a.number != i+1 {
				c.addViolation(RuleUniqueAttempts, "task %d has non-consecutive attempts %v", t.id, t.attempts)
			}
			if a.isLost() {
				c.counts.LostAttempts++
			}
			if a.duration > stallTimeout {
				c.addViolation(RuleLiveness, "attempt %s of task %d held its slot for %s", a, t.id, a.duration)
			}
		}
		starts := c.starts[t.id]
		for i, s := range starts {
			isRepeated := slices.ContainsFunc(starts[:i], func(other handlerStart) bool { return other.Attempt == s.Attempt })
			if isRepeated || t.state.IsTerminal() && s.Attempt > len(t.attempts) {
				c.addViolation(RuleUniqueAttempts, "task %d has attempts %v, but its handler starts are %+v",
					t.id, t.attempts, starts)
			}
		}
	}
}

func (c *checker) checkResult(t *task) {
	successIndex := slices.IndexFunc(t.attempts, func(a attempt) bool { return a.outcome == model.OutcomeSucceeded })
	if t.state != model.Succeeded && t.result == nil && successIndex < 0 {
		return
	}
	result := model.OrZero(t.result)
	if t.function == pulledAckFunction && t.result == nil {
		// An ack carries no result, so the journal's record of the last attempt replaces it.
		for _, s := range c.starts[t.id] {
			if s.Attempt == len(t.attempts) {
				result = output{Attempt: s.Attempt, StartedAt: s.At}
			}
		}
	}
	isLastAttempt := successIndex >= 0 && successIndex == len(t.attempts)-1 &&
		t.attempts[successIndex].number == result.Attempt
	isInJournal := slices.Contains(c.starts[t.id], handlerStart{result.Attempt, result.StartedAt})
	if t.state != model.Succeeded || !isLastAttempt || !isInJournal {
		c.addViolation(RuleSingleResult, "task %d is %s with result %+v after attempts %v, and its handler starts are %+v",
			t.id, t.state, result, t.attempts, c.starts[t.id])
	}
}
