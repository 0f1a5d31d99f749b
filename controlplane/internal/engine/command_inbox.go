package engine

import (
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// InboxOrderKey identifies inbox rows that must become tasks in the order of their ids: those of one function with the
// same idempotent id, or with the same key if the function is ordered or debounced.
type InboxOrderKey struct {
	function, idempotentID, flowKey string
}

// SubmitInbox creates tasks from inbox rows, and deletes those rows in the same commit. It skips a row that the driver
// could not lock unchanged, and each later row that shares an [InboxOrderKey] with a skipped one.
type SubmitInbox struct {
	// Rows are in id order, and Submissions has the validated submission of each.
	Rows        []*model.InboxRow
	Submissions []model.Submission
	// BlockedKeys has the keys of the rows that earlier commands have skipped. The command adds to it.
	BlockedKeys map[InboxOrderKey]bool
	// UnchangedIDs is set by the driver before the command is applied: see [ledger.Store.CommitWithInbox].
	UnchangedIDs map[int64]bool

	SkippedIDs []int64
	Err        error
}

// Cost implements [Command].
func (c *SubmitInbox) Cost() Cost { return computeSubmissionCost(c.Submissions) }

func (c *SubmitInbox) planReads(e *Engine, reads *ledger.ReadSet) {
	e.submitter.planSubmissionReads(reads, c.Submissions)
}

func (c *SubmitInbox) apply(e *Engine) {
	if c.Err != nil {
		return
	}
	consumedRows, submissions := make([]*model.InboxRow, 0, len(c.Rows)), make([]model.Submission, 0, len(c.Rows))
	for i, row := range c.Rows {
		if c.skipIfBlocked(e, i) {
			c.SkippedIDs = append(c.SkippedIDs, row.ID)
		} else {
			consumedRows, submissions = append(consumedRows, row), append(submissions, c.Submissions[i])
		}
	}
	if _, _, c.Err = e.submitter.createTasks(submissions, model.NodeOwner); c.Err == nil {
		e.cycle.Changes.Inbox = append(e.cycle.Changes.Inbox, consumedRows...)
	}
}

// skipIfBlocked reports whether the row at index must be skipped, and then adds its keys to c.BlockedKeys.
func (c *SubmitInbox) skipIfBlocked(e *Engine, index int) bool {
	isUnchanged := c.UnchangedIDs[c.Rows[index].ID]
	if isUnchanged && len(c.BlockedKeys) == 0 {
		return false
	}
	keys := listInboxOrderKeys(e, &c.Submissions[index])
	if isUnchanged && !slices.ContainsFunc(keys, func(key InboxOrderKey) bool { return c.BlockedKeys[key] }) {
		return false
	}
	for _, key := range keys {
		c.BlockedKeys[key] = true
	}
	return true
}

func listInboxOrderKeys(e *Engine, s *model.Submission) (keys []InboxOrderKey) {
	if s.IdempotentID != "" {
		keys = append(keys, InboxOrderKey{function: s.Function, idempotentID: s.IdempotentID})
	}
	if rules := &e.functions.GetPolicy(s.Function).KeyRules; rules.Ordered || rules.Debounce > 0 {
		flowKey, _ := e.submitter.keys.resolveSubmittedKey(s)
		keys = append(keys, InboxOrderKey{function: s.Function, flowKey: flowKey})
	}
	return keys
}
