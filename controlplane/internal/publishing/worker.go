package publishing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc64"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/backoff"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

const (
	// workerIDPrefix is not valid in the id of a token's worker, so no token can take over a publishing worker.
	workerIDPrefix = "node/publish-"
	slotCount      = 4096
	publishTimeout = 5 * time.Second
	rejoinDelay    = time.Second
)

// declaredSettings retry a message until it is delivered.
var declaredSettings = model.Settings{
	Description: new("Publishes the results and failures of functions that have the publish setting"),
	Timeout:     new(model.Duration(publishTimeout)),
	RetryFor:    new(model.Duration(model.MaxDelay)),
	LostReruns:  new(1_000_000),
	// Without jitter, messages that have failed together are retried in their original order.
	Backoff: &backoff.Backoff{
		Exponential: &backoff.Range{From: model.Duration(time.Second), To: model.Duration(5 * time.Minute)},
	},
}

// destination is a broker.
type destination interface {
	// isReachable reports whether publishMessages is worth calling after it has returned an error.
	isReachable(ctx context.Context) bool
	// publishMessages publishes messages in order, and sets the outcome of each. If the broker as a whole fails, it
	// returns the cause and leaves the unconfirmed messages pending. timeout limits the wait for the broker.
	publishMessages(ctx context.Context, messages []*message, timeout time.Duration) error
}

// worker runs the tasks of one publish function. Unlike a worker of the SDK, it handles all its tasks as one ordered
// batch. It is joined only while its broker is reachable, so during an outage the messages keep their order and spend
// no attempts.
type worker struct {
	id, function string
	destination  destination
	driver       Driver
	logger       *slog.Logger
	logLimiter   rate.Sometimes
	// failure is the cause of the last failure. It is nil after a batch without one.
	failure atomic.Pointer[string]
	// stopCh is closed to stop the worker after its current batch, and done is closed once it has stopped.
	stopCh, done chan struct{}

	wakeCh    chan struct{}
	mu        sync.Mutex
	envelopes []*wire.Envelope

	lastSeenClaimID int64
	// unreported holds the results that the engine has not confirmed.
	unreported []*wire.AttemptResult
}

// formatWorkerID returns the same id on every node, so that a new owner can release the claims of the previous one
// before it publishes later messages.
func formatWorkerID(function string) string {
	return fmt.Sprintf("%s%016x", workerIDPrefix, crc64.Checksum([]byte(function), crc64.MakeTable(crc64.ISO)))
}

func (w *worker) enqueueEnvelope(envelope *wire.Envelope) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.envelopes = append(w.envelopes, envelope)
	sendWakeup(w.wakeCh)
}

func (w *worker) takeEnvelopes() (envelopes []*wire.Envelope) {
	w.mu.Lock()
	defer w.mu.Unlock()
	envelopes, w.envelopes = w.envelopes, nil
	return envelopes
}

// run returns when stopCh is closed or ctx is cancelled.
func (w *worker) run(ctx context.Context) {
	defer close(w.done)
	// The first session starts unconditionally, so that the oldest messages record why the broker is unreachable.
	for isReachable := true; ; isReachable = w.destination.isReachable(ctx) {
		if isReachable {
			if err := w.runSession(ctx); err != nil && ctx.Err() == nil {
				w.recordFailure(err.Error())
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-w.stopCh:
			return
		case <-time.After(rejoinDelay):
		}
	}
}

func (w *worker) recordFailure(cause string) {
	w.failure.Store(&cause)
	w.logLimiter.Do(func() { w.logger.Warn("publishing failed; the messages are kept", "error", cause) })
}

// runSession joins, publishes until the broker fails or the worker is stopped, and leaves.
func (w *worker) runSession(ctx context.Context) (err error) {
	if err := w.releaseClaims(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.releaseClaims(ctx)) }()
	join := &engine.JoinWorker{
		Worker: w.id, Client: w.id, Slots: slotCount, Grace: model.DefaultGracePeriod,
		Functions: []model.Declaration{{Name: w.function, Settings: declaredSettings}},
	}
	if err := w.executeCommand(ctx, join, &join.Err); err != nil {
		return err
	}
	for {
		select {
		case <-w.stopCh:
			return nil
		case <-w.wakeCh:
		case <-time.After(model.HeartbeatInterval):
		}
		if err := w.publishEnvelopes(ctx, w.takeEnvelopes()); err != nil {
			return err
		}
		// An envelope is lost only together with the engine's state, and a new engine asks the worker to rejoin.
		if reply, err := w.reportStatus(ctx, &wire.WorkerStatus{}); err != nil || reply.MustRejoin {
			return err
		}
	}
}

// publishEnvelopes runs the tasks in envelopes, and adds their results to w.unreported.
func (w *worker) publishEnvelopes(ctx context.Context, envelopes []*wire.Envelope) error {
	var messages []*message
	var timeout time.Duration
	for _, envelope := range envelopes {
		w.lastSeenClaimID = max(w.lastSeenClaimID, envelope.ClaimId)
		timeout = max(timeout, wire.ToDuration(envelope.TimeoutMicros))
		for _, task := range envelope.Tasks {
			m := decodeMessage(envelope, task)
			if w.unreported = append(w.unreported, m.result); m.isPending() {
				messages = append(messages, m)
			}
		}
	}
	if len(messages) == 0 {
		return nil
	}
	startedAt := time.Now()
	err := w.destination.publishMessages(ctx, messages, cmp.Or(timeout, publishTimeout))
	duration := time.Since(startedAt)
	for _, m := range messages {
		if m.result.RunDurationMicros = wire.ToMicros(duration); m.isPending() {
			m.setOutcome(model.OutcomeInterrupted, err) // the task keeps its queue position
		}
	}
	if i := slices.IndexFunc(messages, func(m *message) bool { return m.result.Error != "" }); i < 0 {
		w.failure.Store(nil)
	} else if err == nil {
		w.recordFailure(messages[i].result.Error)
	}
	return err
}

// releaseClaims reports the remaining results, returns all other tasks to their queue positions, and leaves.
func (w *worker) releaseClaims(ctx context.Context) error {
	_, err := w.reportStatus(ctx, &wire.WorkerStatus{IsHeartbeat: true, IsDraining: true, IsFinal: true})
	w.takeEnvelopes() // the driver delivers envelopes before the replies of later commands
	return err
}

func (w *worker) reportStatus(ctx context.Context, status *wire.WorkerStatus) (*wire.WorkerStatusReply, error) {
	status.WorkerId, status.LastSeenClaimId, status.Results = w.id, w.lastSeenClaimID, w.unreported
	command := &engine.ReportWorkerStatus{Status: status}
	if err := w.executeCommand(ctx, command, &command.Err); err != nil {
		return nil, err
	}
	w.unreported = nil
	return command.Reply, nil
}

// executeCommand returns the driver's error, or else *commandErr, which may be read only after the commit.
func (w *worker) executeCommand(ctx context.Context, command engine.Command, commandErr *error) error {
	if err := w.driver.Execute(ctx, command); err != nil {
		return err
	}
	return *commandErr
}

func sendWakeup(wakeCh chan<- struct{}) {
	select {
	case wakeCh <- struct{}{}:
	default:
	}
}
