package chaos

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/model"
)

// matchSubmits returns the task created by each submission, indexed by serial, with nil where there is none. It also
// checks the tasks that Rondo created itself.
func (c *checker) matchSubmits() []*task {
	taskBySerial := make([]*task, len(c.history.submissions)+1)
	for _, t := range c.tasks {
		if slices.ContainsFunc(triggers, func(definition trigger) bool { return definition.function == t.function }) {
			continue // see checkTriggers
		}
		if t.function == invokedFunction.Name() {
			continue // see checkDurableTasks
		}
		if isJobFunction(t.function) ||
			slices.Contains([]string{stepFunction.Name(), callbackFunction.Name(), publicationFunction}, t.function) {
			c.checkTaskOutcome(t, input{})
			continue
		}
		var in input
		switch err := json.Unmarshal(t.payload, &in); {
		case err != nil || in.Serial < 1 || in.Serial >= len(taskBySerial):
			c.addViolation(RuleNoDuplicateTask, "task %d with payload %s matches no submission", t.id, t.payload)
		case taskBySerial[in.Serial] != nil:
			c.addViolation(RuleNoDuplicateTask, "tasks %d and %d have the same payload %s",
				taskBySerial[in.Serial].id, t.id, t.payload)
		default:
			taskBySerial[in.Serial] = t
		}
	}
	return taskBySerial
}

func (c *checker) checkSubmits() {
	taskBySerial, lastTaskByKey := c.matchSubmits(), map[string]*task{}
	for _, s := range c.history.submissions {
		t := taskBySerial[s.Serial]
		c.checkReceipt(s, t)
		if t == nil {
			continue
		}
		if t.function != s.function || t.idempotentID != s.idempotentID || !bytes.Equal(t.payload, s.encodePayload()) {
			c.addViolation(RuleNoLostTask, "task %d of %s has payload %s, but was submitted to %s with %s",
				t.id, t.function, t.payload, s.function, s.encodePayload())
		}
		c.checkTaskOutcome(t, s.input)
		c.checkNotBefore(t, s.runAt)
		if s.waitResult != nil {
			c.counts.Waits++
			if stored := (taskOutcome{t.state == model.Dead, model.OrZero(t.result)}); stored != *s.waitResult {
				c.addViolation(RuleSingleResult, "waiting for task %d returned %+v, but the ledger has %+v",
					t.id, *s.waitResult, stored)
			}
		}
		if s.flowKey != "" && t.result != nil {
			if last := lastTaskByKey[s.flowKey]; last != nil && t.result.StartedAt < last.result.EndedAt {
				c.addViolation(RuleFlowControl, "task %d of key %s started before task %d ended", t.id, s.flowKey, last.id)
			}
			lastTaskByKey[s.flowKey] = t
		}
	}
}

// checkReceipt compares the receipt of s with created, the task that has the payload of s, or nil if there is none.
func (c *checker) checkReceipt(s *submission, created *task) {
	switch returned := c.taskByID[s.id]; {
	case s.id == 0:
		c.counts.Unanswered++
	case !s.duplicate:
		c.counts.Acknowledged++
		if created == nil || created != returned {
			c.addViolation(RuleNoLostTask, "acknowledged task %d does not exist with payload %s", s.id, s.encodePayload())
		}
	case created != nil:
		c.addViolation(RuleNoDuplicateTask, "task %d was created, but its submission was reported as a duplicate of task %d",
			created.id, s.id)
	case returned == nil || returned.function != s.function || returned.idempotentID != s.idempotentID:
		c.addViolation(RuleNoLostTask, "a submission with idempotent id %s to %s returned the unrelated task %d",
			s.idempotentID, s.function, s.id)
	case returned.state.IsTerminal() && returned.endedAt < s.sentAt:
		c.addViolation(RuleIdempotency, "task %d still reserved its idempotent id %s after it ended",
			returned.id, s.sentAt.Sub(returned.endedAt))
	default:
		c.counts.Duplicates++
	}
}

func (c *checker) checkIdempotentIDs() {
	lastTaskByKey := map[model.IdempotencyKey]*task{}
	for _, t := range c.tasks {
		if t.idempotentID == "" || t.function == callbackFunction.Name() {
			continue
		}
		key := model.IdempotencyKey{Function: t.function, IdempotentID: t.idempotentID}
		if last := lastTaskByKey[key]; last != nil && (!last.state.IsTerminal() || last.endedAt > t.createdAt) {
			c.addViolation(RuleIdempotency, "tasks %d and %d were live concurrently with idempotent id %s",
				last.id, t.id, t.idempotentID)
		}
		lastTaskByKey[key] = t
		if t.state.IsTerminal() && t.liveKey != "" {
			c.addViolation(RuleIdempotency, "task %d is terminal but still has live key %s", t.id, t.liveKey)
		}
	}
}

// checkConcurrencyLimit counts only attempts whose results were accepted, because those occupied a slot for their whole
// duration. A lost attempt may have continued after its slot was released.
func (c *checker) checkConcurrencyLimit() {
	var results, running []*output
	for _, t := range c.tasks {
		if t.function == limitedFunction.Name() && t.result != nil {
			results = append(results, t.result)
		}
	}
	slices.SortFunc(results, func(a, b *output) int { return cmp.Compare(a.StartedAt, b.StartedAt) })
	for _, next := range results {
		running = slices.DeleteFunc(running, func(r *output) bool { return r.EndedAt <= next.StartedAt })
		running = append(running, next)
		if len(running) > concurrencyLimit {
			c.addViolation(RuleFlowControl, "%d tasks were running at %s, over the limit of %d",
				len(running), next.StartedAt.FormatRFC3339(), concurrencyLimit)
		}
	}
}

func (c *checker) checkCallbacks() {
	outcomesByTask := map[string][]functions.State{}
	for _, t := range c.tasks {
		if t.function == callbackFunction.Name() {
			var ended functions.Ended[input]
			_ = json.Unmarshal(t.payload, &ended) // an invalid payload leaves TaskID empty, which is reported below
			outcomesByTask[ended.TaskID] = append(outcomesByTask[ended.TaskID], ended.Outcome)
			c.counts.Callbacks++
		}
	}
	for _, t := range c.tasks {
		if t.function != sceneName || !t.state.IsTerminal() {
			continue
		}
		id := t.id.String()
		if !slices.Equal(outcomesByTask[id], []functions.State{functions.State(t.state.String())}) {
			c.addViolation(RuleSingleCallback, "task %s is %s, but its callbacks report %v", id, t.state, outcomesByTask[id])
		}
		delete(outcomesByTask, id)
	}
	for id := range outcomesByTask {
		c.addViolation(RuleSingleCallback, "a callback refers to %q, which is not a terminal retry task", id)
	}
}
