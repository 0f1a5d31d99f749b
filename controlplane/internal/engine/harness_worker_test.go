package engine_test

import (
	"slices"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// fakeWorker implements the SDK's side of the worker protocol. It completes an attempt only when the test calls it.
type fakeWorker struct {
	// fencingTimeouts is from the last reply.
	fencingTimeouts map[int64]int64
	harness         *harness
	id              string
	joinCommand     engine.JoinWorker
	lastSeenClaimID int64
	inFlight        []*inFlightAttempt
	// dropsHeartbeats and dropsEnvelopes simulate the loss of outgoing heartbeats and of incoming envelopes.
	dropsHeartbeats, dropsEnvelopes bool
	hasLeaseExtension               bool
	// runDuration is the handler duration that the worker reports in each result.
	runDuration time.Duration
}

// GoString returns only the id, which keeps rapid's log of drawn values short.
func (w *fakeWorker) GoString() string { return w.id }

// inFlightAttempt is a task that a fakeWorker has received and not yet reported.
type inFlightAttempt struct {
	*wire.TaskAssignment
	claimID                  int64
	function                 string
	stopRequested, succeeded bool
	childCount               int
}

func (attempt *inFlightAttempt) taskID() model.TaskID { return model.TaskID(attempt.Id) }

func (h *harness) joinWorker(slots int, functions ...model.Declaration) *fakeWorker {
	w := h.newWorker(slots, functions...)
	w.sendJoin()
	return w
}

// newWorker returns a worker that has not joined yet.
func (h *harness) newWorker(slots int, functions ...model.Declaration) *fakeWorker {
	w := &fakeWorker{harness: h, id: "w" + model.TaskID(len(h.workers)).String()}
	w.joinCommand = engine.JoinWorker{
		Worker: w.id, Client: w.id, Slots: slots, Grace: model.DefaultGracePeriod, Functions: functions,
	}
	h.workers = append(h.workers, w)
	return w
}

func (w *fakeWorker) sendJoin() {
	join := w.joinCommand
	join.LastSeenClaimID = model.ClaimID(w.lastSeenClaimID)
	w.harness.runCycles(&join)
	w.harness.requireNoError(join.Err)
}

func (w *fakeWorker) receiveEnvelope(envelope *wire.Envelope) {
	if w.dropsEnvelopes {
		return
	}
	w.applyStopRequests(envelope.Stops)
	if envelope.ClaimId > w.lastSeenClaimID {
		w.lastSeenClaimID = envelope.ClaimId
		for _, assignment := range envelope.Tasks {
			w.inFlight = append(w.inFlight, &inFlightAttempt{
				TaskAssignment: assignment, claimID: envelope.ClaimId, function: envelope.Function,
			})
		}
	}
}

func (w *fakeWorker) applyStopRequests(stops []*wire.StopRequest) {
	for _, stop := range stops {
		for _, attempt := range w.inFlight {
			attempt.stopRequested = attempt.stopRequested ||
				stop.ClaimId == attempt.claimID && (stop.TaskId == 0 || stop.TaskId == attempt.Id)
		}
	}
}

func (w *fakeWorker) sendStatus(status *wire.WorkerStatus) {
	status.WorkerId, status.LastSeenClaimId, status.HasLeaseExtension = w.id, w.lastSeenClaimID, w.hasLeaseExtension
	command := &engine.ReportWorkerStatus{Status: status}
	w.harness.runCycles(command)
	w.lastSeenClaimID = max(w.lastSeenClaimID, command.Reply.ClaimWatermark)
	w.fencingTimeouts = command.Reply.FencingTimeoutsMicros
	w.hasLeaseExtension = command.Reply.LeaseExtensionMicros > 0
	w.applyStopRequests(command.Reply.Stops)
	if command.Reply.MustRejoin && !w.hasLeaseExtension {
		w.sendJoin()
	}
}

func (w *fakeWorker) sendHeartbeat() {
	status := &wire.WorkerStatus{IsHeartbeat: true}
	for _, attempt := range w.inFlight {
		status.InFlightClaimIds = append(status.InFlightClaimIds, attempt.claimID)
	}
	w.sendStatus(status)
}

// completeAttempts reports outcome for attempts, and returns the status that it sent.
func (w *fakeWorker) completeAttempts(outcome model.Outcome, attempts ...*inFlightAttempt) *wire.WorkerStatus {
	status := w.buildResultStatus(outcome, attempts...)
	w.sendStatus(status)
	return status
}

// buildResultStatus removes attempts from w.inFlight, and returns a status that reports outcome for them. The result
// value of each attempt is its attempt number.
func (w *fakeWorker) buildResultStatus(outcome model.Outcome, attempts ...*inFlightAttempt) *wire.WorkerStatus {
	status := &wire.WorkerStatus{WorkerId: w.id}
	ended := map[*inFlightAttempt]bool{}
	for _, attempt := range attempts {
		ended[attempt], attempt.succeeded = true, outcome == model.OutcomeSucceeded
		result := &wire.AttemptResult{
			ClaimId: attempt.claimID, TaskId: attempt.Id, Outcome: wire.Outcome(outcome), RunDurationMicros: wire.ToMicros(w.runDuration),
			Result: []byte(model.TaskID(attempt.Attempt).String()),
		}
		switch outcome {
		case model.OutcomeFailed, model.OutcomePermanent:
			result.Error = "failed"
		case model.OutcomeSnoozed:
			result.RetryDelayMicros = new(wire.ToMicros(time.Second))
		}
		status.Results = append(status.Results, result)
	}
	w.inFlight = slices.DeleteFunc(slices.Clone(w.inFlight), func(attempt *inFlightAttempt) bool {
		return ended[attempt]
	})
	return status
}

func (w *fakeWorker) completeAllAttempts(outcome model.Outcome) {
	w.completeAttempts(outcome, w.inFlight...)
}

func (w *fakeWorker) hasInFlightAttempts() bool { return len(w.inFlight) > 0 }

// completeUntilIdle reports outcome for all in-flight attempts until the engine assigns no more tasks to w.
func (w *fakeWorker) completeUntilIdle(outcome model.Outcome) {
	w.harness.t.Helper()
	w.harness.repeatWhile("worker "+w.id+" to become idle", w.hasInFlightAttempts, func() {
		w.completeAllAttempts(outcome)
	})
}

// completeFirstAttemptSlowly reports the first in-flight attempt as succeeded, and returns it. It sets runDuration to
// one second, so that the engine prefetches no tasks beyond the worker's slots.
func (w *fakeWorker) completeFirstAttemptSlowly() *inFlightAttempt {
	attempt := w.inFlight[0]
	w.runDuration = time.Second
	w.completeAttempts(model.OutcomeSucceeded, attempt)
	return attempt
}

// killProcess simulates a crash: the worker loses its in-flight attempts, and its connection closes.
func (w *fakeWorker) killProcess() {
	w.dropsHeartbeats, w.dropsEnvelopes, w.inFlight = true, true, nil
	w.harness.runCycles(&engine.DisconnectClient{Client: w.id})
}

func (w *fakeWorker) expectInFlightCount(expectedCount int) {
	w.harness.t.Helper()
	if len(w.inFlight) != expectedCount {
		w.harness.t.Fatalf("worker %s has %d in-flight tasks, expected %d", w.id, len(w.inFlight), expectedCount)
	}
}

func (w *fakeWorker) expectInFlightTasks(expected ...model.TaskID) {
	w.harness.t.Helper()
	var actual []model.TaskID
	for _, attempt := range w.inFlight {
		actual = append(actual, attempt.taskID())
	}
	if !slices.Equal(actual, expected) {
		w.harness.t.Fatalf("in-flight tasks of worker %s are %v, expected %v", w.id, actual, expected)
	}
}

// warmUpDurationEstimate completes enough zero-duration tasks of function for the engine to prefetch its tasks.
func warmUpDurationEstimate(h *harness, function string) {
	h.submitTasks(function, 300)
	h.completeByVersion(func(string) model.Outcome { return model.OutcomeSucceeded })
}

func (w *fakeWorker) expectOnlyFunction(function string, expectedCount int) {
	w.harness.t.Helper()
	w.expectInFlightCount(expectedCount)
	i := slices.IndexFunc(w.inFlight, func(attempt *inFlightAttempt) bool { return attempt.function != function })
	if i >= 0 {
		w.harness.t.Fatalf("worker %s has a task of function %s at index %d, expected only function %s",
			w.id, w.inFlight[i].function, i, function)
	}
}
