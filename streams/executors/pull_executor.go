package executors

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/broker"
)

// maintenanceInterval is the time between two checks of the stream and of the unused consumers.
const maintenanceInterval = 2 * time.Second

// pullExecutor is the executor jetstream: it matches the pulls of subscribers with attempts.
type pullExecutor struct {
	loop      *loop
	consumers *consumerRegistry
	stream    *taskStream
	// queues has the consumers that are in use, by name. carriers is by filter subject.
	queues   map[string]*pullQueue
	carriers map[string]*carrier
	// nextExpiryAt is at most the earliest expiry of a pull. It is zero if there is none.
	nextExpiryAt time.Time

	// openRoundCount counts the carriers with a round. deferred holds the messages that wait for those rounds.
	openRoundCount int
	deferred       []deferredMessage
	// replayedAt is the receivedAt of the deferred message that is being handled again, or 0. oldestRoundAt is then the
	// start of the oldest open round.
	replayedAt, oldestRoundAt time.Duration

	// No round starts while onSuspended is set. It is called whenever no round is open.
	onSuspended func()

	nextMaintenanceAt time.Duration
	isMaintaining     bool
	failureCount      int
}

// deferredMessage is a subscriber's message that arrived at the uptime receivedAt. retry handles it again.
type deferredMessage struct {
	receivedAt time.Duration
	retry      func()
}

func newPullExecutor(l *loop, consumers *consumerRegistry, stream *taskStream) *pullExecutor {
	return &pullExecutor{
		loop: l, consumers: consumers, stream: stream, queues: map[string]*pullQueue{}, carriers: map[string]*carrier{},
	}
}

// resolveQueue returns the queue of c, and creates it if necessary.
func (x *pullExecutor) resolveQueue(c *consumer) *pullQueue {
	q := x.queues[c.name]
	if q != nil && q.consumer != c && !q.setConsumer(c) {
		x.closeQueue(q)
		q = nil
	}
	if q == nil {
		q = newPullQueue(x, c)
		x.queues[c.name] = q
	}
	return q
}

// openConsumer counts c as having a subscriber, which is about to pull, and calls done once the engine knows that.
func (x *pullExecutor) openConsumer(c *consumer, done func()) {
	q := x.resolveQueue(c)
	q.recordActivity()
	q.endpoint.callAfterCommit(done)
}

// closeDeletedConsumer ends the pulls of the consumer name if it no longer exists, and then calls done.
func (x *pullExecutor) closeDeletedConsumer(name string, done func()) {
	if q := x.queues[name]; q != nil && x.consumers.findConsumer(name) == nil {
		x.closeQueue(q)
		q.endpoint.callAfterCommit(done)
	} else {
		done()
	}
}

func (x *pullExecutor) closeQueue(q *pullQueue) {
	status := statusConsumerDeleted
	if q.consumer.isShared {
		status = statusLeadershipChange // a client keeps pulling after that, and the function may get its executor back
	}
	q.close(status)
	q.endpoint.isDeleted = true
}

func (x *pullExecutor) handlePull(token, consumerName string, msg *nats.Msg) {
	client := server.ClientInfo{Reply: msg.Reply}
	if token != model.NodeOwner {
		client.Reply = ""
		_ = json.Unmarshal([]byte(msg.Header.Get(server.ClientInfoHdr)), &client) // on failure, client.Reply stays empty
	}
	if !server.IsValidPublishSubject(client.Reply) || streams.IsReservedSubject(client.Reply) {
		return
	}
	reject := func(status string) {
		x.loop.sendStatus(streams.FormatTokenDeliverySubject(token, client.Reply), status, nil)
	}
	c := x.consumers.findConsumer(consumerName)
	if c == nil {
		reject(statusNoResponders)
		return
	}
	caller, err := x.consumers.authorizeUse(x.loop.ctx, token, c)
	if err == nil && token != model.NodeOwner && !server.SubjectMatchesFilter(client.Reply, streams.AllInboxes) {
		err = model.Invalid.Errorf("the reply subject of a pull must match %s", streams.AllInboxes)
	}
	if err == nil && len(client.Reply) > streams.MaxSubjectBytes {
		err = model.Invalid.Errorf("the reply subject of a pull must have at most %d bytes", streams.MaxSubjectBytes)
	}
	var inboxes broker.PullInboxes
	if err == nil {
		inboxes, err = x.loop.config.Broker.OpenPullInboxes(caller)
	}
	var p *pull
	if err == nil {
		p, err = parsePull(msg.Data, x.loop.now)
	}
	if err != nil {
		description := strings.Join(strings.Fields(err.Error()), " ")
		reject(fmt.Sprintf("%d %s", api.GetHTTPStatus(model.GetErrorCode(err)), description))
	} else if c.isPush() {
		reject(statusPushConsumer)
	} else if q := x.resolveQueue(c); q.pullCount >= maxWaitingPulls {
		reject(statusTooManyPulls)
	} else {
		q.addPull(token, inboxes, &client, p)
	}
}

func (x *pullExecutor) handleAck(token string, msg *nats.Msg) {
	deliveryID := parseDeliveryID(msg.Subject)
	isAck, isInProgress, err := parseAck(msg.Data)
	a := x.loop.attempts.byDeliveryID[deliveryID]
	if a == nil || !a.acceptsMessageFrom(token) {
		if !x.deferWhileSending(func() { x.handleAck(token, msg) }) {
			x.loop.recordLateMessage(token, attemptKey{deliveryID: deliveryID}, !isInProgress)
			// An unidentified attempt will run again, so an acknowledgement that may be its own must not be confirmed.
			if !x.loop.attempts.hasUnidentified() {
				x.loop.confirmUnknown(msg)
			}
		}
		return
	}
	if q, isConnected := a.endpoint.destination.(*pullQueue); isConnected {
		q.recordAck()
	}
	switch {
	case !isAck:
		a.completeWithResponse(msg)
		return
	case isInProgress:
		a.renewLease()
	default:
		a.complete(nil, err)
	}
	a.endpoint.confirmAfterCommit(msg)
}

// parseDeliveryID returns the stream sequence in the reply subject of a message of the task stream, or 0.
func parseDeliveryID(ackSubject string) int64 {
	rest := strings.TrimPrefix(ackSubject, streams.TaskAckPrefix)
	for range 2 { // the consumer and the delivery count
		_, rest, _ = strings.Cut(rest, ".")
	}
	sequence, _, _ := strings.Cut(rest, ".")
	id, _ := strconv.ParseInt(sequence, 10, 64)
	return id
}

// deferWhileSending calls retry when a round ends, and reports whether it will. A subscriber's message about an attempt
// can overtake the loop's own copy of the delivery, so it waits for all the rounds that were open when it arrived.
func (x *pullExecutor) deferWhileSending(retry func()) bool {
	if x.openRoundCount == 0 || len(x.deferred) >= maxAttemptsInFlight ||
		x.replayedAt != 0 && x.replayedAt < x.oldestRoundAt {
		return false
	}
	x.deferred = append(x.deferred, deferredMessage{cmp.Or(x.replayedAt, x.loop.uptime), retry})
	return true
}

func (x *pullExecutor) replayDeferred() {
	if len(x.deferred) == 0 {
		return
	}
	deferred := x.deferred
	x.deferred, x.oldestRoundAt = nil, x.loop.uptime
	for _, c := range x.carriers {
		if c.round != nil {
			x.oldestRoundAt = min(x.oldestRoundAt, c.round.startedAt)
		}
	}
	for _, message := range deferred {
		x.replayedAt = message.receivedAt
		message.retry()
	}
	x.replayedAt = 0
}

// scheduleExpiry makes the loop call expireDuePulls at expiresAt, which may be zero.
func (x *pullExecutor) scheduleExpiry(expiresAt time.Time) {
	x.nextExpiryAt = minTime(x.nextExpiryAt, expiresAt)
}

func (x *pullExecutor) expireDuePulls() {
	if x.nextExpiryAt.IsZero() || x.loop.now.Before(x.nextExpiryAt) {
		return
	}
	x.nextExpiryAt = time.Time{}
	for _, q := range x.queues {
		for _, in := range q.inboxes {
			in.expirePulls()
		}
	}
	// Each call visits every pull, so pulls that expire close together share one.
	const minInterval = 5 * time.Millisecond
	if earliest := x.loop.now.Add(minInterval); !x.nextExpiryAt.IsZero() && x.nextExpiryAt.Before(earliest) {
		x.nextExpiryAt = earliest
	}
}

func (x *pullExecutor) runTick() {
	for _, c := range x.carriers {
		c.runTick()
	}
	for name, q := range x.queues {
		if c := x.consumers.findConsumer(name); c == nil || c != q.consumer && !q.setConsumer(c) {
			x.closeQueue(q)
		} else {
			q.runTick()
		}
	}
	x.startPushing()
	if x.loop.uptime >= x.nextMaintenanceAt && !x.isMaintaining {
		x.isMaintaining = true
		x.prepareStream(func() { x.isMaintaining, x.nextMaintenanceAt = false, x.loop.uptime+maintenanceInterval })
	}
}

// prepareStream creates the stream if a function needs it, deletes unused consumers, and then calls done.
func (x *pullExecutor) prepareStream(done func()) {
	x.loop.runInBackground(func(ctx context.Context) func() {
		var err error
		for _, binding := range x.loop.config.Engine.GetBindings() {
			if binding.Executor == model.ExecutorJetStream {
				_, err = x.stream.ensureStream(ctx)
				break
			}
		}
		err = errors.Join(err, x.consumers.deleteUnusedConsumers(ctx))
		return func() {
			// A leader election causes a few failures.
			if x.failureCount++; err == nil {
				x.failureCount = 0
			} else if x.failureCount%30 == 5 {
				x.loop.config.Logger.Warn("the task stream is unavailable; its tasks wait in the ledger", "error", err)
			}
			done()
		}
	})
}
