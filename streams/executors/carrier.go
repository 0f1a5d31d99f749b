package executors

import (
	"context"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/invocation"
)

const (
	// roundTimeout is the time after which a round has failed. The broker's pulls expire well before it.
	roundTimeout = 2 * time.Second
	// carrierRetryDelay is the time between two attempts to prepare a carrier.
	carrierRetryDelay = 500 * time.Millisecond
)

// carrier is the broker's own consumer for the tasks, or for the broadcasts, of one function. It delivers in rounds:
// the node publishes the attempts of one endpoint, and pulls them on behalf of that endpoint's inboxes. The next round
// starts when all have arrived, so a message can never reach a subscriber of another endpoint.
type carrier struct {
	executor     *pullExecutor
	name, filter string
	// consumer is the result of [taskStream.resetConsumer].
	consumer brokerConsumer
	// isReady is set if the consumer should exist and be empty. hasFailed is set if the last preparation has failed, and
	// the next one starts at the uptime retryAt.
	isReady, isPreparing, hasFailed bool
	retryAt                         time.Duration
	round                           *round
	// waiting lists the queues that have attempts for a later round, in order of arrival.
	waiting     []*pullQueue
	headerLines []byte
}

// round is the deliveries that a carrier has in progress.
type round struct {
	queue   *pullQueue
	inboxes []*inbox
	// attempts has all attempts of the round. pendingCount of them have not arrived.
	attempts     []*attempt
	pendingCount int
	startedAt    time.Duration
}

// resolveCarrier returns the carrier for the tasks of endpoint, and creates it if necessary.
func (x *pullExecutor) resolveCarrier(endpoint *model.Endpoint) *carrier {
	group, name := x.loop.config.Group, model.EncodeSubjectName(endpoint.Function)
	filter := streams.FormatTaskSubject(group, endpoint.Function, streams.AnyPartition)
	if endpoint.IsBroadcast {
		name, filter = name+"~broadcast", streams.FormatBroadcastSubject(group, endpoint.Function)
	}
	c := x.carriers[filter]
	if c == nil {
		c = &carrier{executor: x, name: name, filter: filter}
		x.carriers[filter] = c
		c.prepare()
	}
	return c
}

func (c *carrier) isIdle() bool { return c.isReady && c.round == nil && c.executor.onSuspended == nil }

func (c *carrier) addWaitingQueue(q *pullQueue) {
	if !q.isWaitingForCarrier {
		q.isWaitingForCarrier, c.waiting = true, append(c.waiting, q)
	}
}

func (c *carrier) wakeWaitingQueues() {
	for _, q := range c.waiting {
		q.isWaitingForCarrier = false
		q.endpoint.markDirty()
	}
	c.waiting = nil
}

// prepare creates the consumer if it is missing, and removes the messages of a failed round.
func (c *carrier) prepare() {
	x := c.executor
	c.isReady, c.isPreparing = false, true
	x.loop.runInBackground(func(ctx context.Context) func() {
		consumer, err := x.stream.resetConsumer(ctx, c.name, c.filter)
		return func() {
			c.isPreparing, c.isReady, c.hasFailed = false, err == nil, err != nil
			c.consumer, c.retryAt = consumer, x.loop.uptime+carrierRetryDelay
			c.wakeWaitingQueues()
		}
	})
}

func (c *carrier) runTick() {
	now := c.executor.loop.uptime
	switch {
	case c.round != nil && now-c.round.startedAt >= roundTimeout:
		// A message may have arrived although its copy has not, so its attempt number must not be used again.
		c.abortRound(model.OutcomeInterrupted)
	case !c.isReady && !c.isPreparing && now >= c.retryAt:
		c.prepare()
	}
}

// startRound sends attempts to inboxes, whose sendingCount values add up to their number.
func (c *carrier) startRound(q *pullQueue, attempts []*attempt, inboxes []*inbox) {
	x, l := c.executor, q.loop
	c.round = &round{queue: q, inboxes: inboxes, attempts: attempts, pendingCount: len(attempts), startedAt: l.uptime}
	x.openRoundCount++
	subject, subjectPartition := c.consumer.publishPrefix+c.filter, streams.AnyPartition
	for _, a := range attempts {
		if partition := a.getPartition(); !q.offer.IsBroadcast && partition != subjectPartition {
			subject = c.consumer.publishPrefix + streams.FormatTaskSubject(l.config.Group, q.offer.Function, partition)
			subjectPartition = partition
		}
		a.markSent()
		a.defaultLease, c.headerLines = q.consumer.getDefaultLease(), a.appendHeaders(c.headerLines[:0])
		l.publisher.Publish(subject, "", c.headerLines, invocation.GetBody(a.task.Payload))
	}
	for _, in := range inboxes {
		if in.observer == nil {
			in.observer = l.subscribe(in.deliverySubject, func(msg *nats.Msg) { c.observeMessage(in, msg) })
		}
		// After a failure, the round times out.
		_ = x.stream.requestDelivery(c.consumer.name, in.deliverySubject, in.sendingCount)
	}
}

// observeMessage handles the copy of a message that in has received. JetStream decides which attempt of a round goes to
// which of its inboxes.
func (c *carrier) observeMessage(in *inbox, msg *nats.Msg) {
	r := c.round
	if r == nil || in.sendingCount == 0 {
		return
	}
	if msg.Reply == "" {
		if msg.Header.Get("Status") == statusNoResponders { // the stream or the consumer has been deleted
			c.abortRound(model.OutcomeUnstarted)
		}
		return
	}
	taskID, _ := strconv.ParseInt(msg.Header.Get(invocation.HeaderTaskID), 10, 64) // no task has the id 0
	a := r.queue.endpoint.attempts[taskID]
	if a == nil || a.state != attemptSent {
		return
	}
	a.markDelivered(&in.buffer, in.token, parseDeliveryID(msg.Reply))
	in.recordDelivery(msg)
	if r.pendingCount--; r.pendingCount == 0 {
		c.endRound()
	}
}

// abortRound ends the attempts that have not arrived with outcome, and resets the consumer.
func (c *carrier) abortRound(outcome model.Outcome) {
	for _, a := range c.round.attempts {
		if a.state == attemptSent {
			a.fail(outcome, "the task stream did not confirm the delivery")
		}
	}
	c.endRound()
	c.isReady, c.retryAt = false, 0
}

func (c *carrier) endRound() {
	r, x := c.round, c.executor
	c.round = nil
	x.openRoundCount--
	for _, in := range r.inboxes {
		in.sendingCount = 0
		in.expirePulls()
	}
	c.wakeWaitingQueues()
	x.replayDeferred()
	x.notifyIfSuspended()
}
