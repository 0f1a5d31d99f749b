package functions

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/wire"
)

// outbox buffers the updates and results that have not been sent to the node. Its size is bounded by the worker's
// in-flight tasks, because the node assigns more only after it receives their results. Worker.mu guards it.
type outbox struct {
	items []outboxItem
	// resumeRequests are sent once items is empty, so that each follows the result of its attempt.
	resumeRequests []*wire.ResumeRequest
	// receivedBytes is the total size of the envelopes received since the last status was built.
	receivedBytes int
	// isDeregistering is true when the worker accepts no more claims. The status that empties items is then the final one.
	isDeregistering bool

	// wakeCh makes runStatusLoop send a status before the next heartbeat.
	wakeCh chan struct{}
	// joinedCh is closed when the node has replied to the first join request, and deregisteredCh when it has replied to
	// the final status.
	joinedCh, deregisteredCh chan struct{}
}

// outboxItem is either an update or a result of an attempt.
type outboxItem struct {
	attempt *attempt
	update  *wire.AttemptUpdate
	result  *wire.AttemptResult
	// storedCh, if not nil, receives nil when the node has stored the update, or ErrSuperseded if the node rejected it.
	storedCh chan<- error
}

func newOutbox() outbox {
	return outbox{wakeCh: make(chan struct{}, 1), joinedCh: make(chan struct{}), deregisteredCh: make(chan struct{})}
}

// enqueueUpdate appends an update of the running attempt a to the outbox. The caller must hold w.mu.
func (w *Worker) enqueueUpdate(a *attempt, update *wire.AttemptUpdate, storedCh chan<- error) {
	update.ClaimId, update.TaskId = a.claim.id, a.assignment.Id
	if update.StepRecord != nil {
		j := a.journal.Load()
		j.recordCount++
		update.StepRecord.Number = j.recordCount
	}
	w.items = append(w.items, outboxItem{attempt: a, update: update, storedCh: storedCh})
}

// finishAttempt marks a as finished and appends its result to the outbox. An empty result releases an unstarted task to
// the node. The caller must hold w.mu.
func (w *Worker) finishAttempt(a *attempt, result *wire.AttemptResult) {
	a.phase = phaseFinished
	if a.logTail != nil {
		a.enqueueLogTail()
	}
	if a.children != nil && result.Outcome == wire.Outcome_OUTCOME_SUCCEEDED {
		a.flushChildren(nil)
	}
	result.ClaimId, result.TaskId = a.claim.id, a.assignment.Id
	w.items = append(w.items, outboxItem{attempt: a, result: result})
	a.enqueueResumeRequest()
	sendWakeup(w.wakeCh)
}

// runStatusLoop sends the outbox to the node in worker status messages, with at most one in flight. It sends a status
// at every heartbeat interval even if the outbox is empty.
func (w *Worker) runStatusLoop(ctx context.Context) {
	ticker := time.NewTicker(model.HeartbeatInterval)
	defer ticker.Stop()
	var lastHeartbeatAt time.Time
	for sequence := int64(1); ; sequence++ {
		select {
		case <-ctx.Done():
			return
		case <-w.wakeCh:
		case <-ticker.C:
			lastHeartbeatAt = time.Time{}
		}
		w.yieldToHandlers()
		status, items := w.buildStatus(time.Since(lastHeartbeatAt) > 2*model.HeartbeatInterval)
		status.Sequence = sequence
		if status.IsHeartbeat {
			lastHeartbeatAt = time.Now()
		}
		reply := new(wire.WorkerStatusReply)
		trip := &roundTrip{operation: streams.OpWorkerStatus, request: status, reply: reply}
		// Results must not be dropped, so the same status is resent after any error.
		for err := w.client.sendWithRetry(ctx, trip); err != nil; err = w.client.sendWithRetry(ctx, trip) {
			if ctx.Err() != nil || w.client.lifetime.Err() != nil {
				return
			}
			w.client.logger.Error("the node rejected a worker status", "error", err)
			time.Sleep(model.HeartbeatInterval)
		}
		w.handleStatusReply(items, reply, trip.sentAt)
		if status.IsFinal {
			close(w.deregisteredCh)
			return
		}
		if reply.MustRejoin && !status.IsDraining && reply.LeaseExtensionMicros == 0 {
			_ = w.sendJoinRequest(ctx, w.client.sendOnce) // on failure, the next reply has MustRejoin set again
		}
	}
}

// yieldToHandlers lets the handlers that the last envelope or reply has made runnable add to the next status.
func (w *Worker) yieldToHandlers() {
	const maxYields = 16
	for i, previousCount := 0, -1; i < maxYields; i++ {
		runtime.Gosched()
		w.mu.Lock()
		itemCount := len(w.items)
		w.mu.Unlock()
		if itemCount == previousCount {
			return
		}
		previousCount = itemCount
	}
}

// buildStatus removes up to about [model.TargetMessageBytes] of items from the head of the outbox, and returns them
// with the status that contains them.
func (w *Worker) buildStatus(isHeartbeat bool) (*wire.WorkerStatus, []outboxItem) {
	w.mu.Lock()
	defer w.mu.Unlock()
	status := &wire.WorkerStatus{
		WorkerId: w.id, LastSeenClaimId: w.lastSeenClaimID, IsDraining: w.isDraining,
		HasLeaseExtension: !w.extendedUntil.IsZero(),
	}
	itemCount := 0
	for byteCount := 0; itemCount < len(w.items) && byteCount < model.TargetMessageBytes; itemCount++ {
		const itemOverheadBytes = 64
		item := w.items[itemCount]
		if item.result != nil {
			status.Results = append(status.Results, item.result)
			byteCount += itemOverheadBytes + item.result.EstimateSize()
			continue
		}
		status.Updates = append(status.Updates, item.update)
		byteCount += itemOverheadBytes + item.update.EstimateSize(minChildBytes)
		if item.attempt.pendingProgress == item.update {
			item.attempt.pendingProgress = nil
		}
	}
	items := w.items[:itemCount:itemCount]
	w.items, w.receivedBytes = slices.Clone(w.items[itemCount:]), 0
	if len(w.items) > 0 {
		sendWakeup(w.wakeCh)
	} else {
		status.ResumeRequests, w.resumeRequests = w.resumeRequests, nil
	}
	status.IsFinal = w.isDeregistering && len(w.items) == 0
	status.IsHeartbeat = isHeartbeat || status.IsFinal
	if status.IsHeartbeat {
		status.InFlightClaimIds = slices.Collect(maps.Keys(w.claims))
	}
	return status, items
}

// handleStatusReply processes the reply to the status that contained items and was sent at sentAt. It renews the lease,
// applies stop requests, deletes fully acknowledged claims and notifies each item's storedCh.
func (w *Worker) handleStatusReply(items []outboxItem, reply *wire.WorkerStatusReply, sentAt time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if reply.LeaseExtensionMicros > 0 && w.extendedUntil.IsZero() {
		sendWakeup(w.wakeCh) // the stopping node waits for a status that confirms the extension
	}
	w.renewedAt, w.extendedUntil, w.lastSeenClaimID = sentAt, time.Time{}, max(w.lastSeenClaimID, reply.ClaimWatermark)
	if reply.LeaseExtensionMicros > 0 {
		w.extendedUntil = sentAt.Add(wire.ToDuration(reply.LeaseExtensionMicros))
	}
	for id, timeout := range reply.FencingTimeoutsMicros {
		if c := w.claims[id]; c != nil {
			c.fencingTimeout = wire.ToDuration(timeout)
		}
	}
	w.applyStopRequests(reply.Stops)
	applyStepReceipts(items, reply.StepReceipts)
	for _, item := range items {
		c := item.attempt.claim
		if item.result != nil {
			if c.unackedCount--; c.unackedCount == 0 {
				delete(w.claims, c.id)
				c.deadlines.releaseTimers()
			}
		}
		if item.storedCh == nil {
			continue
		}
		stopsAttempt := func(stop *wire.StopRequest) bool {
			return stop.ClaimId == c.id && stop.TaskId == item.update.TaskId
		}
		if slices.ContainsFunc(reply.Stops, stopsAttempt) {
			item.storedCh <- ErrSuperseded
		} else {
			item.storedCh <- nil
		}
	}
}

// deregister flushes the outbox and waits until the node acknowledges the final status or the request timeout elapses.
// It returns an error if any result is still unacknowledged.
func (w *Worker) deregister() error {
	w.mu.Lock()
	w.isDeregistering = true
	timeout := w.client.requestTimeout
	if len(w.claims) == 0 && !w.client.natsConn.IsConnected() {
		timeout = time.Second // there is no result to lose, and no claim can be in transit
	}
	w.mu.Unlock()
	sendWakeup(w.wakeCh)
	select {
	case <-w.deregisteredCh:
	case <-time.After(timeout):
	case <-w.client.lifetime.Done():
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	unreportedCount := 0
	for _, c := range w.claims {
		unreportedCount += c.unackedCount
	}
	if unreportedCount > 0 {
		return model.Unavailable.Errorf(
			"the results of %d attempts could not be reported to the node; they will count as lost", unreportedCount)
	}
	return nil
}
