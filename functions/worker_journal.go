package functions

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/rondo/rondo/functions/internal/durable"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/wire"
)

// attemptJournal connects the steps of an attempt to the node. It implements [durable.Store].
type attemptJournal struct {
	attempt   *attempt
	execution *durable.Execution
	// clockOffset is a lower bound on the node's time when the attempt's envelope arrived, as a [model.Time].
	clockOffset atomic.Int64
	// Worker.mu guards the following fields. resumeRequest is set if one must follow the attempt's result.
	recordCount   int32
	resumeRequest *wire.ResumeRequest
}

// GetExecution implements [durable.Provider].
func (a *attempt) GetExecution() *durable.Execution {
	if j := a.journal.Load(); j != nil {
		return j.execution
	}
	a.worker.mu.Lock()
	defer a.worker.mu.Unlock()
	if a.journal.Load() == nil {
		j := &attemptJournal{attempt: a}
		j.clockOffset.Store(a.assignment.GrantedAt)
		j.execution = durable.NewExecution(j, a.assignment, a.worker.journalCache.Take(a.assignment.Id))
		j.execution.NotifyLength(a.noticedJournalLength)
		a.journal.Store(j)
	}
	return a.journal.Load().execution
}

// closeJournal ends the steps of a, and returns the conditions for its next attempt if it is suspended.
func (a *attempt) closeJournal(handlerErr error) []*wire.ResumeCondition {
	j := a.journal.Load()
	if j == nil {
		return nil
	}
	condition, state := j.execution.Close()
	if state != nil && (condition != nil || handlerErr != nil) {
		a.worker.journalCache.Put(a.assignment.Id, state)
	}
	if condition == nil {
		return nil
	}
	return []*wire.ResumeCondition{condition}
}

// applyJournalNotices passes each notice to its attempt. The caller must hold w.mu.
func (w *Worker) applyJournalNotices(notices []*wire.JournalNotice) {
	for _, notice := range notices {
		c := w.claims[notice.ClaimId]
		for i := 0; c != nil && i < len(c.attempts); i++ {
			if a := &c.attempts[i]; a.assignment.Id == notice.TaskId {
				a.noticedJournalLength = int(notice.JournalLength)
				if j := a.journal.Load(); j != nil {
					j.execution.NotifyLength(a.noticedJournalLength)
				}
			}
		}
	}
}

// applyStepReceipts passes the receipts of a status to the attempts whose records are among its items.
func applyStepReceipts(items []outboxItem, receipts []*wire.StepReceipt) {
	updateIndex := int32(-1)
	for _, item := range items {
		if item.update == nil {
			continue
		}
		var receipt *wire.StepReceipt
		if updateIndex++; len(receipts) > 0 && receipts[0].UpdateIndex == updateIndex {
			receipt, receipts = receipts[0], receipts[1:]
		}
		if record := item.update.StepRecord; record != nil {
			item.attempt.journal.Load().applyReceipt(record, receipt)
		}
	}
}

// applyReceipt passes the stored entry of record to the execution. receipt is nil if the node has sent none.
func (j *attemptJournal) applyReceipt(record *wire.StepRecord, receipt *wire.StepReceipt) {
	switch {
	case record.Entry == nil:
	case receipt == nil:
		j.execution.MarkStale()
	default:
		j.observeNodeTime(model.Time(receipt.Time))
		j.execution.ApplyStored(record.ToStoredEntry(int(j.attempt.assignment.Attempt), receipt))
	}
}

// observeNodeTime records that the node's clock has reached nodeTime.
func (j *attemptJournal) observeNodeTime(nodeTime model.Time) {
	if nodeTime > j.GetTime() {
		j.clockOffset.Store(int64(nodeTime.Add(-time.Since(j.attempt.claim.receivedAt))))
	}
}

// GetTime implements [durable.Store]. The worker's wall clock is not used, so that its error cannot end a sleep early.
func (j *attemptJournal) GetTime() model.Time {
	return model.Time(j.clockOffset.Load()).Add(time.Since(j.attempt.claim.receivedAt))
}

// AppendRecords implements [durable.Store].
func (j *attemptJournal) AppendRecords(records []*wire.StepRecord) error {
	updates := make([]*wire.AttemptUpdate, len(records))
	for i, record := range records {
		updates[i] = &wire.AttemptUpdate{StepRecord: record}
	}
	return j.attempt.storeUpdates(j.attempt.ctx, updates...)
}

// ListEntries implements [durable.Store].
func (j *attemptJournal) ListEntries(after int) (entries []*model.JournalEntry, err error) {
	for a := j.attempt; ; {
		request := &wire.JournalRequest{TaskId: a.assignment.Id, After: int32(after + len(entries))}
		page := new(wire.JournalPage)
		trip := &roundTrip{operation: streams.OpJournal, request: request, reply: page}
		if err := a.worker.client.sendWithRetry(a.ctx, trip); err != nil {
			return nil, cmp.Or(context.Cause(a.ctx), err)
		}
		for _, entry := range page.Entries {
			entries = append(entries, entry.ToModel())
			j.observeNodeTime(model.Time(entry.Time))
		}
		if !page.HasMore {
			return entries, nil
		}
	}
}

// GetTimeout implements [durable.Store].
func (j *attemptJournal) GetTimeout() (timeout, elapsed time.Duration) {
	return j.attempt.claim.timeout, time.Since(j.attempt.startedAt)
}

// GetMaxPayload implements [durable.Store].
func (j *attemptJournal) GetMaxPayload() int { return j.attempt.worker.client.MaxPayload() }

// CancelAttempt implements [durable.Store].
func (j *attemptJournal) CancelAttempt(cause error) { j.attempt.cancel(cause) }

// IsCancelled implements [durable.Store].
func (j *attemptJournal) IsCancelled() bool { return j.attempt.ctx.Err() != nil }

// RequestResume implements [durable.Store]. It uses a goroutine, because Worker.mu is locked before an execution's.
func (j *attemptJournal) RequestResume(idleTimeout time.Duration) {
	a := j.attempt
	go func() {
		a.worker.mu.Lock()
		defer a.worker.mu.Unlock()
		j.resumeRequest = &wire.ResumeRequest{
			TaskId: a.assignment.Id, Attempt: a.assignment.Attempt, IdleTimeoutMicros: wire.ToMicros(idleTimeout),
		}
		a.enqueueResumeRequest()
	}()
}

// enqueueResumeRequest adds the request of a to the outbox, if it has one and has finished. The caller must hold w.mu.
func (a *attempt) enqueueResumeRequest() {
	if j := a.journal.Load(); j != nil && j.resumeRequest != nil && a.phase == phaseFinished {
		a.worker.resumeRequests = append(a.worker.resumeRequests, j.resumeRequest)
		sendWakeup(a.worker.wakeCh)
	}
}
