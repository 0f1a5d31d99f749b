package engine

import (
	"slices"
	"time"

	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/schedulers/dispatch"
	"github.com/rondo/rondo/streams/wire"
)

// workerTracker processes the messages of workers and enforces their leases. It implements [cycle.Component].
type workerTracker struct {
	cycle.BaseComponent
	cycle        *cycle.State
	functions    *catalog.Functions
	declarations *catalog.Declarations
	dispatcher   *dispatch.Dispatcher
	sessions     *sessionSet
	claims       *claimStore
	steps        *stepRecorder

	// lastCheckUptime is the uptime of the last check of all leases.
	lastCheckUptime time.Duration
	isHandingOver   bool
	// stopLeaseUntil is the lease that a stopping engine gives each worker that contacts it, or 0.
	stopLeaseUntil model.Time
}

// HandleEvent implements [cycle.Component].
func (t *workerTracker) HandleEvent(event cycle.Event) {
	if event, ok := event.(cycle.WorkerExpected); ok {
		t.sessions.resolveSession(event.WorkerID) // the lease check deregisters it if it never appears
	}
}

// recordHeartbeat renews the leases of w, whose message confirms the envelopes up to lastSeenClaimID.
func (t *workerTracker) recordHeartbeat(w *workerSession, lastSeenClaimID model.ClaimID) {
	w.RecordHeartbeat()
	w.acknowledgeClaims(lastSeenClaimID)
	// A ledger that was restored from a backup is behind its workers, which would ignore its claim ids.
	// maxAdoptedClaimID keeps a wrong value from making the sequence overflow.
	const maxAdoptedClaimID = 1 << 62
	t.cycle.GroupState.LastClaim = max(t.cycle.GroupState.LastClaim, min(lastSeenClaimID, maxAdoptedClaimID))
}

// joinWorker applies join, and sets its Changes and Deferred.
func (t *workerTracker) joinWorker(join *JoinWorker) error {
	w, err := t.sessions.resolveOwnedSession(join.Worker, join.Owner)
	if err != nil {
		return err
	}
	if w.hasStopped { // the worker has stopped during its join, and the final status has arrived before the join
		return model.Conflict.Errorf("worker %s has sent its final status: join with a new id", w.ID())
	}
	join.Changes, join.Deferred, err = t.declarations.RegisterWorker(join.Registration, join.Version, w.owner)
	if err != nil {
		return err
	}
	t.recordHeartbeat(w, join.LastSeenClaimID)
	w.connectionName, w.gracePeriod = join.Client, join.Grace
	t.dispatcher.ActivateWorker(w.Worker, dispatch.Offer{
		SlotCount: join.Slots, Labels: join.Labels, Version: join.Version, FunctionNames: join.ListNames(),
		FunctionSlots: join.FunctionSlots,
	})
	return nil
}

func (t *workerTracker) recordPing(workerID, owner string) {
	if w, err := t.sessions.resolveOwnedSession(workerID, owner); err == nil {
		w.RecordHeartbeat()
	}
}

func (t *workerTracker) deactivateConnection(connectionName string) {
	for _, w := range t.sessions.ordered {
		if w.connectionName == connectionName {
			t.dispatcher.DeactivateWorker(w.Worker)
		}
	}
}

func (t *workerTracker) applyStatus(status *wire.WorkerStatus, owner string) (*wire.WorkerStatusReply, error) {
	w, err := t.sessions.resolveOwnedSession(status.WorkerId, owner)
	if err != nil {
		return nil, err
	}
	reply := &wire.WorkerStatusReply{ClaimWatermark: int64(w.revokedUpTo)}
	if status.Sequence < w.lastStatusSequence {
		return reply, nil // a delayed copy, whose checkpoints would overwrite newer ones
	}
	w.lastStatusSequence, w.hasStopped = status.Sequence, status.IsFinal && status.Sequence > 0
	t.recordHeartbeat(w, model.ClaimID(status.LastSeenClaimId))
	if !status.HasLeaseExtension && w.leaseExtendedUntil != 0 {
		w.leaseExtendedUntil = 0
		t.storeLeaseExtension(w, 0)
	}

	for index, update := range status.Updates {
		if receipt := t.storeStepRecord(w, update); receipt != nil {
			receipt.UpdateIndex, reply.StepReceipts = int32(index), append(reply.StepReceipts, receipt)
		}
		action := wire.StepAction_STEP_ACTION_REPEAT // the service replaces it, because only it reads journals
		if !t.claims.applyUpdate(w, update) {
			reply.Stops = append(reply.Stops, &wire.StopRequest{ClaimId: update.ClaimId, TaskId: update.TaskId})
			action = wire.StepAction_STEP_ACTION_STOP
		}
		if update.StepCall != nil {
			reply.StepDecisions = append(reply.StepDecisions, &wire.StepDecision{Action: action})
		}
	}
	for _, result := range status.Results {
		t.claims.applyReportedResult(w, result)
	}
	for _, request := range status.ResumeRequests {
		t.steps.applyResumeRequest(w.ID(), request)
	}
	if status.IsHeartbeat {
		t.reconcileClaims(w, status, reply)
		reply.FencingTimeoutsMicros = t.listGrownFencingTimeouts(w)
	}

	if status.IsDraining {
		t.dispatcher.DeregisterWorker(w.Worker)
	} else if !w.IsActive() {
		reply.MustRejoin = true
	}
	if t.cycle.IsStopping {
		w.hasConfirmedStop = status.HasLeaseExtension
		reply.LeaseExtensionMicros = toFencingTimeout(t.extendLeasesForStop(w))
	}
	return reply, nil
}

// storeStepRecord returns nil unless it has appended an entry for update.
func (t *workerTracker) storeStepRecord(w *workerSession, update *wire.AttemptUpdate) *wire.StepReceipt {
	if update.StepRecord == nil {
		return nil
	}
	a := t.claims.findReportedAttempt(w, update.ClaimId, update.TaskId)
	if a == nil {
		return nil
	}
	return t.steps.storeRecord(a, update.StepRecord)
}

// reconcileClaims resolves every difference between the claims that heartbeat lists and those granted to w.
// That is what makes the loss of an envelope or a stop request harmless.
func (t *workerTracker) reconcileClaims(w *workerSession, heartbeat *wire.WorkerStatus, reply *wire.WorkerStatusReply) {
	slices.Sort(heartbeat.InFlightClaimIds)
	for _, id := range heartbeat.InFlightClaimIds {
		if _, isGranted := w.searchClaim(model.ClaimID(id)); !isGranted {
			reply.Stops = append(reply.Stops, &wire.StopRequest{ClaimId: id})
		}
	}
	for _, c := range w.claims {
		_, isListed := slices.BinarySearch(heartbeat.InFlightClaimIds, int64(c.ID))
		if !isListed && (c.ID <= model.ClaimID(heartbeat.LastSeenClaimId) || heartbeat.IsFinal) {
			// The envelope has not arrived, and would now be ignored. Joining again repairs the worker's subscription.
			t.claims.completeClaim(c, model.OutcomeUnstarted, "")
			reply.MustRejoin = true
		}
		for _, a := range c.attempts {
			if !a.isReleased && !a.isCurrent() {
				reply.Stops = append(reply.Stops, a.newStopRequest())
			}
		}
	}
	reply.ClaimWatermark = int64(max(w.claimWatermark, w.revokedUpTo))
	w.claimWatermark = t.cycle.GroupState.LastClaim
}
