package engine

import (
	"cmp"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/streams/wire"
)

// childTracker creates the children that tasks invoke, records the end of each in its parent's journal, and cancels
// the children of cancelled tasks. What needs a row that the cycle has not read is stored as a [model.ChildEvent],
// and applied by a later cycle. It implements [cycle.Component].
type childTracker struct {
	cycle.BaseComponent
	cycle *cycle.State
	tasks *taskStore

	// pending lists the stored events in the order in which they are applied, and pendingByEvent indexes them.
	pending        []*pendingChildEvent
	pendingByEvent map[model.ChildEvent]*pendingChildEvent
	// readCount is the number of elements at the head of pending for which the current cycle reads.
	readCount int
}

type pendingChildEvent struct {
	model.ChildEvent
	// readBytes is the estimated size of the rows that the event needs.
	readBytes int
	// nextChild is the id from which the cancellation of the children continues.
	nextChild model.TaskID
}

const (
	// minChildEventBytes is the least that an event counts against [cycle.MaxReadBytes], because the size of its parent is
	// unknown.
	minChildEventBytes = 16 << 10
	// childPageBytes is the size of one page of children to cancel.
	childPageBytes = 256 << 10
)

func newChildTracker(tasks *taskStore, stored []*model.ChildEvent) *childTracker {
	c := &childTracker{cycle: tasks.cycle, tasks: tasks, pendingByEvent: map[model.ChildEvent]*pendingChildEvent{}}
	for _, event := range stored {
		c.trackEvent(*event, tasks.cycle.Config.MaxPayload)
	}
	return c
}

func (c *childTracker) trackEvent(event model.ChildEvent, readBytes int) {
	p := &pendingChildEvent{ChildEvent: event, readBytes: max(readBytes, minChildEventBytes)}
	if event.Child == 0 {
		p.readBytes = childPageBytes
	}
	c.pending, c.pendingByEvent[event] = append(c.pending, p), p
}

func (c *childTracker) storeEvent(event model.ChildEvent, readBytes int) {
	if p := c.pendingByEvent[event]; p != nil {
		p.nextChild = 0
		return
	}
	c.trackEvent(event, readBytes)
	changes := &c.cycle.Changes.Journals.ChildEvents
	changes.Created = append(changes.Created, &event)
}

// planStatusReads requests the parents of the children whose results status has, so that their ends join the same
// commit, and the children that it retries.
func (c *childTracker) planStatusReads(reads *ledger.ReadSet, status *wire.WorkerStatus) {
	for _, update := range status.Updates {
		if id := update.StepRecord.GetEntry().GetChildId(); id != 0 {
			reads.Tasks = append(reads.Tasks, model.TaskID(id))
		}
	}
	var lastParent model.TaskID
	for _, result := range status.Results {
		a := c.tasks.findAttempt(model.TaskID(result.TaskId))
		if a != nil && a.Task.IsInvoked() && a.Task.Parent != lastParent && !c.tasks.IsInFlight(a.Task.Parent) {
			lastParent = a.Task.Parent
			reads.Tasks = append(reads.Tasks, lastParent)
		}
	}
}

// startChild appends entry, which starts a child, to the journal of a's task. If entry names an existing child of that
// task, the child is retried. Otherwise one is created from submission.
func (c *childTracker) startChild(a *attempt, entry *model.JournalEntry, submission *wire.Submission) {
	parent, child := a.Task, c.tasks.findStored(entry.Child)
	if child == nil || !child.IsInvoked() || child.Parent != parent.ID {
		child = c.createChild(a, entry.Target, submission)
	}
	entry.Child = child.ID
	c.tasks.appendEntry(parent, entry)
	if child.State.IsTerminal() && c.tasks.Retry(child) != nil {
		c.recordChildEnd(parent, child.ID, child) // an operator's retry of it has succeeded
	}
}

// checkOrder rejects a child that its ordered function would queue behind its own parent. submission may be nil.
func (c *childTracker) checkOrder(parent *model.Task, function string, submission *wire.Submission) error {
	f := c.tasks.functions.Find(function)
	if submission == nil || function != parent.Function || parent.FlowKey == "" || !f.Policy.KeyRules.Ordered ||
		cmp.Or(submission.Key, c.tasks.keys.deriveKey(f, submission.Payload, false)) != parent.FlowKey {
		return nil
	}
	return model.Invalid.Errorf(
		"the child would wait for its parent, because both have the ordered key %q",
		parent.FlowKey,
	)
}

func (c *childTracker) createChild(a *attempt, function string, message *wire.Submission) *model.Task {
	parent := a.Task
	submission := model.Submission{Function: function, Payload: message.Payload, SubmitOptions: message.ToSubmitOptions()}
	child := submission.NewTask()
	child.Parent, child.Owner, child.Depth, child.FlowKey = parent.ID, a.claim.Owner, parent.Depth, submission.Key
	child.BizNo, child.Trace = cmp.Or(child.BizNo, parent.BizNo), cmp.Or(child.Trace, parent.Trace)
	child.ScheduledAt, child.ExpiresAt = submission.ResolveTimes(c.cycle.Now)
	c.tasks.createGeneratedAt(child, max(child.ScheduledAt, c.cycle.Now))
	return child
}

// recordChildEnd appends the end of the child with id to the journal of parent. child is nil if it has been deleted.
func (c *childTracker) recordChildEnd(parent *model.Task, id model.TaskID, child *model.Task) {
	entry := &model.JournalEntry{Kind: model.EntryChildEnded, Child: id, State: model.Cancelled, Error: "it was deleted"}
	switch {
	case child == nil:
	case child.State == model.Succeeded:
		entry.State, entry.Result, entry.Error = child.State, child.Result, child.ResultError()
	default:
		entry.State, entry.Error = child.State, child.LastAttempt.Error
	}
	if err := parent.GetJournal().CheckCapacity(entry, stepCapacityPercent); err != nil && len(entry.Result) > 0 {
		entry.Result, entry.Error = nil, err.Error()
	}
	c.tasks.deliverEntry(parent, entry)
}

// HandleEvent implements [cycle.Component].
func (c *childTracker) HandleEvent(event cycle.Event) {
	switch event := event.(type) {
	case cycle.TaskEnded:
		if child := event.Task; !child.IsInvoked() || !child.State.IsTerminal() {
			return
		} else if parent := c.tasks.findStored(child.Parent); parent != nil {
			c.recordChildEnd(parent, child.ID, child)
		} else {
			c.storeEvent(model.ChildEvent{Parent: child.Parent, Child: child.ID}, child.EstimateSize())
		}
	case childrenAbandoned:
		c.storeEvent(model.ChildEvent{Parent: event.parent}, 0)
	}
}

// NextWakeTime implements [cycle.Component].
func (c *childTracker) NextWakeTime() model.Time {
	if len(c.pending) == 0 || c.cycle.Config.Paused {
		return model.Never
	}
	return c.cycle.Now
}

// PlanReads implements [cycle.Component].
func (c *childTracker) PlanReads(reads *ledger.ReadSet) {
	if c.readCount = 0; c.NextWakeTime() == model.Never {
		return
	}
	for remainingBytes := cycle.MaxReadBytes; c.readCount < len(c.pending) && remainingBytes > 0; c.readCount++ {
		p := c.pending[c.readCount]
		if remainingBytes -= p.readBytes; p.Child != 0 {
			reads.Tasks = append(reads.Tasks, p.Parent, p.Child)
		} else {
			reads.Tasks = append(reads.Tasks, p.Parent)
			reads.Children = append(reads.Children,
				ledger.ChildRange{Parent: p.Parent, From: p.nextChild, MaxBytes: p.readBytes})
		}
	}
}

// ApplyReads implements [cycle.Component].
func (c *childTracker) ApplyReads(rows *ledger.ReadResult) {
	applied, pages := c.pending[:c.readCount], rows.Children
	c.pending = c.pending[c.readCount:]
	for _, p := range applied {
		if p.Child != 0 {
			c.applyChildEnd(p.ChildEvent)
		} else {
			cancelledBy := model.DescribeParentCancellation(p.Parent, c.tasks.findStored(p.Parent))
			for _, row := range pages[0].Tasks {
				c.tasks.Cancel(c.tasks.ResolveLoaded(row), cancelledBy)
			}
			p.nextChild, pages = pages[0].Next, pages[1:]
		}
		if p.nextChild != 0 {
			c.pending = append(c.pending, p)
			continue
		}
		delete(c.pendingByEvent, p.ChildEvent)
		changes := &c.cycle.Changes.Journals.ChildEvents
		changes.Deleted = append(changes.Deleted, &p.ChildEvent)
	}
}

// applyChildEnd ignores a child that has been retried since, because that will end again.
func (c *childTracker) applyChildEnd(event model.ChildEvent) {
	parent, child := c.tasks.findStored(event.Parent), c.tasks.findStored(event.Child)
	if parent != nil && (child == nil || child.State.IsTerminal()) {
		c.recordChildEnd(parent, event.Child, child)
	}
}
