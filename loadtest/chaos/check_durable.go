package chaos

import (
	"slices"
	"strconv"

	"github.com/rondo/rondo/internal/model"
)

// checkDurableTasks compares the stored entries of each task of durableFunction with its submission, its child, and
// the calls that the workers have recorded.
func (c *checker) checkDurableTasks() {
	childrenByParent := map[model.TaskID][]*task{}
	for _, t := range c.tasks {
		if t.function == invokedFunction.Name() {
			childrenByParent[t.parent] = append(childrenByParent[t.parent], t)
		}
	}
	for _, s := range c.history.submissions {
		t := c.taskByID[s.id]
		if s.function != durableFunction.Name() || t == nil {
			continue
		}
		for index, entry := range c.entries[t.id] {
			if entry.Number != index+1 {
				c.addViolation(RuleRecordedSteps, "entry %d of task %d has the number %d", index+1, t.id, entry.Number)
			}
		}
		c.checkStepOrder(t)
		c.checkStepCalls(t)
		c.checkSignals(t, s.input)
		c.checkChild(t, s.input, childrenByParent[t.id])
		delete(childrenByParent, t.id)
	}
	for parent, children := range childrenByParent {
		c.addViolation(RuleSingleChild, "task %d has the parent %d, which was not acknowledged", children[0].id, parent)
	}
	if c.childEventCount != 0 {
		c.addViolation(RuleNoLeakedState, "%d child events remain", c.childEventCount)
	}
}

// listEntries returns the stored entries of t that have kind.
func (c *checker) listEntries(t *task, kind model.EntryKind) []model.JournalEntry {
	return slices.DeleteFunc(slices.Clone(c.entries[t.id]), func(e model.JournalEntry) bool { return e.Kind != kind })
}

// checkStepOrder verifies that each step of t has succeeded once and, if t is dead, has been undone in reverse order.
func (c *checker) checkStepOrder(t *task) {
	var names []string
	for _, entry := range c.listEntries(t, model.EntryStepSucceeded) {
		names = append(names, entry.Name)
	}
	expected, rule := []string{reserveStep, chargeStep}, RuleRecordedSteps
	if t.state == model.Dead {
		expected, rule = append(expected, refundStep, releaseStep), RuleCompensations
		c.counts.CompensatedTasks++
	}
	if c.counts.Steps += len(names); !slices.Equal(names, expected) {
		c.addViolation(rule, "task %d is %s, and has recorded the steps %v", t.id, t.state, names)
	}
}

// checkStepCalls verifies that the last call of each step's function is the recorded one, that every attempt has
// received its result, and that the step after the sleep has not started early.
func (c *checker) checkStepCalls(t *task) {
	succeeded, sleeps := c.listEntries(t, model.EntryStepSucceeded), c.listEntries(t, model.EntrySleepStarted)
	recordedCallCount := 0
	for _, event := range c.stepEvents[t.id] {
		var entry model.JournalEntry
		if i := slices.IndexFunc(succeeded, func(e model.JournalEntry) bool { return e.Name == event.Name }); i >= 0 {
			entry = succeeded[i]
		}
		switch {
		case event.IsReturn && string(entry.Result) != strconv.FormatInt(int64(event.StartedAt), 10):
			c.addViolation(RuleRecordedSteps, "attempt %d of task %d has received %d from step %s, but the ledger has %q",
				event.Attempt, t.id, event.StartedAt, event.Name, entry.Result)
		case event.IsReturn:
		case event.Attempt > entry.Attempt:
			c.addViolation(RuleRecordedSteps, "attempt %d of task %d has run step %s, which is recorded for attempt %d",
				event.Attempt, t.id, event.Name, entry.Attempt)
		case event.Attempt == entry.Attempt:
			recordedCallCount++
		default:
			c.counts.UnrecordedStepCalls++
		}
		if event.Name == chargeStep && (len(sleeps) != 1 || event.StartedAt < sleeps[0].At.Add(pauseDuration)) {
			c.addViolation(RuleNoEarlyStart, "task %d has run step %s before the end of its sleep", t.id, event.Name)
		}
	}
	if recordedCallCount != len(succeeded) {
		c.addViolation(RuleRecordedSteps, "task %d has recorded %d steps, but their attempts have called %d functions",
			t.id, len(succeeded), recordedCallCount)
	}
}

// checkSignals relies on submitAndSignal, which returns no receipt unless all signals were acknowledged.
func (c *checker) checkSignals(t *task, in input) {
	var actual, expected []string
	for _, entry := range c.listEntries(t, model.EntrySignalReceived) {
		actual = append(actual, string(entry.Result))
	}
	for index := range signalsPerTask {
		expected = append(expected, strconv.Quote(formatSignalPayload(in, index)))
	}
	if c.counts.Signals += len(expected); !slices.Equal(actual, expected) {
		c.addViolation(RuleSignalsStored, "task %d has stored the signals %v, expected %v", t.id, actual, expected)
	}
}

func (c *checker) checkChild(parent *task, in input, children []*task) {
	starts, ends := c.listEntries(parent, model.EntryChildStarted), c.listEntries(parent, model.EntryChildEnded)
	if len(children) != 1 || len(starts) != 1 || len(ends) != 1 ||
		starts[0].Child != children[0].id || ends[0].Child != children[0].id {
		c.addViolation(RuleSingleChild, "task %d has %d children, and has recorded %d starts and %d ends",
			parent.id, len(children), len(starts), len(ends))
		return
	}
	c.checkTaskOutcome(children[0], input{Nonce: in.Nonce})
}
