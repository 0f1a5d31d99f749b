package simulation

import (
	"bytes"
	"slices"

	"github.com/rondo/rondo/internal/model"
)

// recordChildStarts notes what the parents in c have requested for their children. A parent that starts an existing
// child again has the same effect on it as an operator's retry.
func (sim *simulation) recordChildStarts(c *commit) {
	for _, entry := range c.Changes.Journals.Entries {
		if entry.Kind != model.EntryChildStarted {
			continue
		}
		child, record := sim.history.getTask(entry.Child), sim.history.getRecord(entry)
		if record.Entry.ChildId == int64(child.ID) {
			sim.coverage["child retried"]++
			c.actions[child.ID], child.hasOperatorAction = append(c.actions[child.ID], model.ActionRetry), true
		} else {
			child.explicitKey = record.Child.Key
			child.isDelayed = record.Child.DelayMicros != 0 || record.Child.RunAt != 0 || child.Function == debouncedFunction
		}
	}
}

// checkChildStartEntry verifies that a step of parent gets a new child only if it has none.
func (ic invariantChecker) checkChildStartEntry(c *commit, parent *task, entry *model.JournalEntry) {
	child, step := ic.history.getTask(entry.Child), parent.steps[entry.Name]
	switch isNew := c.getTaskBefore(child).ID == 0; {
	case child.Parent != parent.ID || child.Function != entry.Target,
		isNew && !bytes.Equal(child.Payload, ic.history.getRecord(entry).Child.Payload):
		ic.failf("children: step %s of task %d has started the unrelated task %d", entry.Name, parent.ID, child.ID)
	case step != nil && (step.hasSucceeded || isNew && !ic.history.getTask(step.last.Child).deleted):
		ic.failf("children: step %s of task %d has task %d, and starts task %d",
			entry.Name, parent.ID, step.last.Child, child.ID)
	case parent.IsInvoked():
		ic.coverage["nested child"]++
	}
}

// checkChildEndEntry verifies that entry has the state and the result of a child of parent.
func (ic invariantChecker) checkChildEndEntry(c *commit, parent *task, entry *model.JournalEntry) {
	child := ic.history.getTask(entry.Child)
	isExact := entry.State == child.State && bytes.Equal(entry.Result, child.Result)
	if child.Parent != parent.ID || !isExact && !child.deleted && c.actions[child.ID] == nil {
		ic.failf("children: task %d is %s, but task %d records %+v", child.ID, child.State, parent.ID, *entry)
	}
}

// checkInvokedTasks verifies that the end of each child reaches its parent, and that a parent's cancellation reaches
// each child. Until then, the ledger must have a child event.
func (ic invariantChecker) checkInvokedTasks(c *commit) {
	h, changes := &ic.history, &c.Changes.Journals
	for _, event := range changes.ChildEvents.Deleted {
		delete(h.childEvents, *event)
	}
	for _, event := range changes.ChildEvents.Created {
		h.childEvents[*event] = true
	}
	for _, child := range h.tasks {
		if !child.IsInvoked() {
			continue
		}
		parent, before := h.getTask(child.Parent), c.getTaskBefore(child)
		hasEntry := func(kind model.EntryKind) bool {
			return slices.ContainsFunc(changes.Entries, func(e *model.JournalEntry) bool {
				return e.Kind == kind && e.Child == child.ID && (kind != model.EntryChildEnded || e.State == child.State)
			})
		}
		if before.ID == 0 && !hasEntry(model.EntryChildStarted) {
			ic.failf("children: no step of task %d has started its child %d", parent.ID, child.ID)
		}
		child.hasUnreportedEnd = (child.hasUnreportedEnd && !child.deleted || hasNewTerminalState(child, &before)) &&
			child.State.IsTerminal() && !parent.deleted && !hasEntry(model.EntryChildEnded)
		if child.hasUnreportedEnd && !h.childEvents[model.ChildEvent{Parent: parent.ID, Child: child.ID}] {
			ic.failf("children: the end of task %d has not reached its parent %d", child.ID, parent.ID)
		}
		ic.checkChildCancellation(c, parent, child)
	}
}

func (ic invariantChecker) checkChildCancellation(c *commit, parent, child *task) {
	parentBefore := c.getTaskBefore(parent)
	if !parentBefore.IsCompensating() && !parentBefore.State.IsTerminal() &&
		(parent.State == model.Cancelled || parent.IsCompensating()) && child.isLive() {
		ic.coverage["child cancelled with parent"]++
		child.mustBeCancelled = true
	}
	isPending := ic.history.childEvents[model.ChildEvent{Parent: parent.ID}]
	child.hasOperatorAction = child.hasOperatorAction || isPending
	child.mustBeCancelled = child.mustBeCancelled && child.isLive() && !child.IsCompensating() &&
		!c.hasAction(child, model.ActionRetry)
	if child.mustBeCancelled && !isPending {
		ic.failf("children: the cancellation of task %d has not reached its child %d", parent.ID, child.ID)
	}
}
