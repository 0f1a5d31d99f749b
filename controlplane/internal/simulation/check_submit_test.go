package simulation

import (
	"bytes"
	"slices"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

func (ic invariantChecker) checkSubmits(c *commit) {
	h := &ic.history
	ic.checkTriggers(c)
	for _, t := range c.Changes.Tasks.Created {
		if t.Parent == 0 && !bytes.HasPrefix(t.Payload, []byte(submittedPrefix)) {
			continue
		}
		if first := h.taskIDByPayload[string(t.Payload)]; first != 0 {
			ic.failf("resending: payload %s created both task %d and task %d", t.Payload, first, t.ID)
		}
		h.taskIDByPayload[string(t.Payload)] = t.ID
	}
	// latestPayloads maps each task to the payload of the last submission that created or replaced it.
	latestPayloads := map[*task][]byte{}
	for _, command := range c.commands {
		submit, isSubmit := command.(*engine.Submit)
		if !isSubmit || submit.Err != nil {
			continue
		}
		id := frameID{submit.Frame.Client, submit.Frame.Sequence}
		if first, resent := h.receiptsByFrame[id]; resent {
			ic.coverage["frame deduplicated"]++
			if !slices.Equal(first, submit.Receipts) {
				ic.failf("resending: frame %v first returned receipts %v and now returns %v", id, first, submit.Receipts)
			}
			continue
		}
		h.receiptsByFrame[id] = submit.Receipts
		for i, receipt := range submit.Receipts {
			s := &submit.Submissions[i]
			if ic.checkDebouncedID(s, receipt) {
				ic.coverage["debounced submit resent"]++
			} else if t := ic.checkReceipt(c, s, receipt); !receipt.Duplicate || s.Function == debouncedFunction {
				latestPayloads[t] = s.Payload
			}
		}
	}
	for t, payload := range latestPayloads {
		if !bytes.Equal(t.Payload, payload) {
			ic.failf("acknowledged: task %d has payload %s, expected %s", t.ID, t.Payload, payload)
		}
	}
}

func (ic invariantChecker) checkReceipt(c *commit, s *model.Submission, receipt model.Receipt) *task {
	h := &ic.history
	if receipt.ID < 1 || int(receipt.ID) > len(h.tasks) || h.getTask(receipt.ID).Function != s.Function {
		ic.failf("acknowledged: function %s has no task with the receipt's id %d", s.Function, receipt.ID)
	}
	t := h.getTask(receipt.ID)
	before := c.getTaskBefore(t)
	switch due, _ := s.ResolveTimes(c.now); {
	case receipt.Duplicate && s.Function == debouncedFunction:
		ic.coverage["submit debounced"]++
		if t.FlowKey != s.Key || t.lastStartedAttempt > 0 || before.LastAttempt.Number > 0 {
			ic.failf("debounce: a submit was coalesced into task %d, which has a different key or has already started", t.ID)
		}
	case receipt.Duplicate:
		ic.coverage["duplicate idempotent id"]++
		if s.IdempotentID == "" ||
			(t.IdempotentID != s.IdempotentID || !isIdempotentIDReserved(&before, c.now)) && c.actions[t.ID] == nil {
			ic.failf("one live task: a submit was reported as a duplicate of task %d, which does not reserve its idempotent id",
				t.ID)
		}
	case before.ID != 0 || t.ScheduledAt < due:
		ic.failf("acknowledged: task %d is not new, or is scheduled before the requested time", t.ID)
	default:
		t.isDelayed, t.explicitKey = s.Delay != 0 || s.RunAt != 0, s.Key
		for _, other := range h.tasks[:t.ID-1] {
			otherBefore := c.getTaskBefore(other)
			if s.IdempotentID != "" && other.IdempotencyKey() == t.IdempotencyKey() && otherBefore.HoldsKey &&
				otherBefore.State.IsTerminal() && isIdempotentIDReserved(&otherBefore, c.now) &&
				!other.deleted && c.actions[other.ID] == nil {
				ic.failf("one live task: task %d was created within the dedupFor period of task %d", t.ID, other.ID)
			}
		}
	}
	return t
}

// isIdempotentIDReserved reports whether t is live, or terminal but within its dedupFor period at now.
func isIdempotentIDReserved(t *model.Task, now model.Time) bool {
	return !t.State.IsTerminal() || t.DedupFor > 0 && now < t.EndedAt.Add(t.DedupFor)
}

// checkSubmitReply verifies that a successful reply received by a client contains the committed receipts.
func (ic invariantChecker) checkSubmitReply(reply *engine.Submit) {
	id := frameID{reply.Frame.Client, reply.Frame.Sequence}
	if reply.Err == nil && (len(reply.Receipts) != len(reply.Submissions) ||
		!slices.Equal(reply.Receipts, ic.history.receiptsByFrame[id])) {
		ic.failf("acknowledged: the reply to frame %v contains receipts %v, which were never committed", id, reply.Receipts)
	}
}

// longDedupFor is a dedupFor period that exceeds the sum of all wall clock steps in a simulation.
const longDedupFor = 10_000 * time.Hour

// checkDebouncedID reports whether s repeats the idempotent id of an earlier debounced submission. It verifies that
// receipt names the same task as the earlier receipt, unless that task was deleted.
func (ic invariantChecker) checkDebouncedID(s *model.Submission, receipt model.Receipt) (isRepeat bool) {
	if s.Function != debouncedFunction || s.IdempotentID == "" {
		return false
	}
	firstTaskID := ic.history.taskIDByDebouncedID[s.IdempotentID]
	if firstTaskID != 0 && firstTaskID != receipt.ID && !ic.history.getTask(firstTaskID).deleted {
		ic.failf("debounce: idempotent id %s first resolved to task %d and now resolves to task %d",
			s.IdempotentID, firstTaskID, receipt.ID)
	}
	ic.history.taskIDByDebouncedID[s.IdempotentID] = receipt.ID
	return firstTaskID == receipt.ID
}

// checkTriggers verifies that no acknowledged trigger in c was skipped or created a batch with the idempotent id of an
// unfinished batch.
func (ic invariantChecker) checkTriggers(c *commit) {
	for _, command := range c.commands {
		trigger, isTrigger := command.(*engine.TriggerJob)
		if !isTrigger || trigger.Err != nil {
			continue
		}
		b := ic.history.getBatch(trigger.Batch)
		if b.State == model.BatchSkipped || b.Job != trigger.Job || b.IdempotentID != trigger.IdempotentID {
			ic.failf("acknowledged: a trigger of job %s returned a skipped or unrelated batch: %+v", trigger.Job.Name, b.Batch)
		}
		if trigger.Duplicate {
			ic.coverage["duplicate trigger"]++
			continue
		}
		// Only the newest batch with the id reserves it. An older batch may be unfinished because an operator retried it.
		for _, earlier := range slices.Backward(ic.history.batches[:b.ID-1]) {
			if b.IdempotentID == "" || earlier.Job != b.Job || earlier.IdempotentID != b.IdempotentID {
				continue
			}
			if !c.getBatchBefore(earlier).State.IsTerminal() {
				ic.failf("one live task: %s has the same idempotent id as the unfinished %s", b.Title(), earlier.Title())
			}
			break
		}
	}
}
