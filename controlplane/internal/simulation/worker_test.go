package simulation

import (
	"slices"
	"strconv"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

const gracePeriod = 2 * time.Second

// worker models the SDK's side of the worker protocol, or an executor's side for one endpoint.
type worker struct {
	peer
	reportCount         int64
	slots, runningCount int
	version             string
	// fencingTimeouts has those of the claims whose lease has grown, by claim id.
	fencingTimeouts map[int64]int64
	// endpoint is nil for a worker of the SDK. An endpoint reports no subscriber until unsubscribedUntil, and no slots
	// until saturatedUntil.
	endpoint                          *model.Endpoint
	unsubscribedUntil, saturatedUntil time.Duration
	// attempts holds each attempt, in order of arrival, until the node acknowledges its result.
	attempts        []*attempt
	lastSeenClaimID int64

	// unsentUpdates and unreportedAttempts wait for the next report. At most one report is in flight.
	unsentUpdates                []*wire.AttemptUpdate
	unreportedAttempts           []*attempt
	reportInFlight, heartbeatDue bool
	draining                     bool

	// renewedAt and pingedAt are the send times of the last answered report and the last answered ping.
	renewedAt, pingedAt, leaseExtendedUntil time.Duration
	// forwardStepCount is at most the value that clock.forwardStepCount had at renewedAt.
	forwardStepCount int
}

func (sim *simulation) startWorker() {
	w := &worker{sim: sim, name: "w" + strconv.Itoa(len(sim.workers)), slots: sim.drawInt(1, 4), reportInFlight: true}
	if len(sim.versions) > 0 {
		w.version = sim.pickOne(sim.versions...)
	}
	sim.workers = append(sim.workers, w)
	sendWithRetry(&w.peer, w.buildJoinCommand, func(c *engine.JoinWorker, sentAt time.Duration) {
		sim.requireNoError(c.Err)
		w.renewedAt, w.reportInFlight = sentAt, false
		w.runHeartbeat()
	})
}

func (sim *simulation) getWorker(name string) *worker {
	return sim.workers[slices.IndexFunc(sim.workers, func(w *worker) bool { return w.name == name })]
}

func (w *worker) buildJoinCommand() *engine.JoinWorker {
	join := &engine.JoinWorker{Worker: w.name, Client: w.name, Slots: w.slots, Grace: gracePeriod,
		LastSeenClaimID: model.ClaimID(w.lastSeenClaimID), Version: w.version}
	for _, name := range w.sim.listWorkerFunctions() {
		join.Functions = append(join.Functions, model.Declaration{Name: name})
	}
	return join
}

func (sim *simulation) deliverEnvelope(d engine.Delivery) {
	w := sim.getWorker(d.Worker)
	w.transmitMessage(func() { w.receiveEnvelope(d.Envelope) })
}

func (w *worker) receiveEnvelope(envelope *wire.Envelope) {
	if w.dead {
		return
	}
	w.applyStops(envelope.Stops)
	w.applyJournalNotices(envelope.JournalNotices)
	if envelope.ClaimId > w.lastSeenClaimID && !w.isLeaving() {
		w.lastSeenClaimID = envelope.ClaimId
		for _, assignment := range envelope.Tasks {
			w.attempts = append(w.attempts, &attempt{TaskAssignment: assignment, worker: w, envelope: envelope,
				receivedAt: w.sim.elapsed})
		}
		w.fillSlots()
		if w.runningCount >= w.slots {
			w.sim.scheduleAfter(50*time.Millisecond, w.releaseWaitingAttempts)
		}
	}
}

func (w *worker) isLeaving() bool { return w.draining && w.runningCount == 0 }

func (w *worker) fillSlots() {
	for _, a := range w.attempts {
		if a.phase == phaseWaiting && (w.runningCount < w.slots || w.draining) {
			a.start()
		}
	}
}

func (w *worker) releaseWaitingAttempts() {
	for _, a := range w.attempts {
		if a.phase == phaseWaiting {
			a.stop()
		}
	}
}

func (w *worker) applyStops(stops []*wire.StopRequest) {
	for _, stop := range stops {
		for _, a := range w.attempts {
			if stop.ClaimId == a.envelope.ClaimId && (stop.TaskId == 0 || stop.TaskId == a.Id) {
				a.stop()
			}
		}
	}
}

// stopExpiredAttempts stops the attempts whose leases have expired. Expiry has no timer, so this method must be called
// before any code that depends on it.
func (w *worker) stopExpiredAttempts() {
	for _, a := range w.attempts {
		if a.isLeaseExpired(max(w.renewedAt, w.pingedAt)) {
			a.stop()
		}
	}
}

func (w *worker) runHeartbeat() {
	if w.dead {
		return
	}
	w.sim.scheduleAfter(model.HeartbeatInterval, w.runHeartbeat)
	w.heartbeatDue = true
	w.stopExpiredAttempts()
	w.sendReport()
	if len(w.attempts) > 0 && w.sim.elapsed-w.renewedAt > 2*model.HeartbeatInterval {
		w.sendPing()
	}
}

// sendPing sends a ping, which the owner answers on receipt without waiting for a commit.
func (w *worker) sendPing() {
	sentAt := w.sim.elapsed
	w.transmitMessage(func() {
		if n := w.sim.owner; n != nil {
			n.enqueueCommand(&engine.PingWorker{Worker: w.name}, nil)
			w.transmitMessage(func() {
				w.stopExpiredAttempts()
				w.pingedAt = max(w.pingedAt, sentAt)
			})
		}
	})
}

func (w *worker) sendReport() {
	if w.reportInFlight || w.dead || !w.heartbeatDue && len(w.unsentUpdates)+len(w.unreportedAttempts) == 0 {
		return
	}
	w.reportCount++
	report := &wire.WorkerStatus{
		WorkerId: w.name, Sequence: w.reportCount, LastSeenClaimId: w.lastSeenClaimID, Updates: w.unsentUpdates,
		HasLeaseExtension: w.leaseExtendedUntil != 0, IsDraining: w.draining,
		IsFinal: w.isLeaving(), IsHeartbeat: w.heartbeatDue || w.isLeaving(),
	}
	ended, forwardStepCount := w.unreportedAttempts, w.sim.forwardStepCount
	for _, a := range ended {
		report.Results = append(report.Results, a.result)
		if a.result.ResumeConditions != nil && a.result.TaskId%7 == 0 { // as if a goroutine had called a step too late
			report.ResumeRequests = append(report.ResumeRequests,
				&wire.ResumeRequest{TaskId: a.result.TaskId, Attempt: a.Attempt, IdleTimeoutMicros: wire.ToMicros(time.Second)})
		}
	}
	for _, a := range w.attempts {
		if report.IsHeartbeat && !slices.Contains(report.InFlightClaimIds, a.envelope.ClaimId) {
			report.InFlightClaimIds = append(report.InFlightClaimIds, a.envelope.ClaimId)
		}
	}
	w.unsentUpdates, w.unreportedAttempts, w.reportInFlight, w.heartbeatDue = nil, nil, true, false
	onReply := func(c *engine.ReportWorkerStatus, sentAt time.Duration) {
		w.stopExpiredAttempts()
		w.attempts = slices.DeleteFunc(w.attempts, func(a *attempt) bool { return slices.Contains(ended, a) })
		w.forwardStepCount = forwardStepCount
		w.handleReportReply(c, sentAt)
	}
	if w.endpoint != nil {
		w.sendEndpointStatus(report, onReply)
	} else {
		buildCommand := func() *engine.ReportWorkerStatus { return &engine.ReportWorkerStatus{Status: report} }
		sendWithRetry(&w.peer, buildCommand, onReply)
	}
}

func (w *worker) handleReportReply(c *engine.ReportWorkerStatus, sentAt time.Duration) {
	reply := c.Reply
	w.heartbeatDue = w.heartbeatDue || reply.LeaseExtensionMicros > 0 && w.leaseExtendedUntil == 0
	w.renewedAt, w.leaseExtendedUntil, w.lastSeenClaimID = sentAt, 0, max(w.lastSeenClaimID, reply.ClaimWatermark)
	if reply.LeaseExtensionMicros > 0 {
		w.leaseExtendedUntil = sentAt + wire.ToDuration(reply.LeaseExtensionMicros)
	}
	if c.Status.IsHeartbeat {
		w.fencingTimeouts = reply.FencingTimeoutsMicros
	}
	w.applyStops(reply.Stops)
	w.applyStepReceipts(c.Status, reply)
	w.dead = c.Status.IsFinal
	if reply.MustRejoin && !c.Status.IsDraining && reply.LeaseExtensionMicros == 0 && w.endpoint == nil {
		// if the join is lost, the node requests a rejoin again
		sendOnce(&w.peer, w.buildJoinCommand, func(*engine.JoinWorker) {})
	}
	w.reportInFlight = false
	w.sendReport()
}

// findAttempt returns nil if w no longer has the attempt.
func (w *worker) findAttempt(claimID, taskID int64) *attempt {
	index := slices.IndexFunc(w.attempts, func(a *attempt) bool { return a.envelope.ClaimId == claimID && a.Id == taskID })
	if index < 0 {
		return nil
	}
	return w.attempts[index]
}
