package executors

import (
	"cmp"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/broker"
)

// inbox is the reply subject of a subscriber's pulls. The messages that it receives share one buffer in the client.
type inbox struct {
	queue *pullQueue
	inboxKey
	// label describes the connection. deliverySubject must carry statuses as well as messages: any other subject uses
	// another route between brokers, and a client that receives the final status of a pull first loses the message.
	label, deliverySubject string
	pulls                  []*pull
	buffer                 clientBuffer
	// interestDeadline is the uptime until which the pulls wait for the client's subscription, or 0 once that is known. In
	// a cluster, a pull can arrive before the subscription, because the two take different routes.
	interestDeadline time.Duration
	tokenInboxes     broker.PullInboxes
	// observer receives a copy of each delivery. It is nil until the first one.
	observer *nats.Subscription
	// sendingCount is the number of messages of an open round that the inbox has not received yet.
	sendingCount     int
	lastMessageBytes int
	lastAckSubject   string
	// lastSentAt is the time of the last delivery or heartbeat.
	lastDeliveryAt, lastSentAt time.Time
}

type inboxKey struct{ token, subject string }

// countAccepted returns the number of messages that the pulls ask for, other than those being sent.
func (in *inbox) countAccepted() (count int) {
	if in.interestDeadline != 0 {
		return 0
	}
	for _, p := range in.pulls {
		accepted := p.remainingCount
		if p.hasByteLimit {
			accepted = min(accepted, max(1, p.remainingBytes/cmp.Or(in.lastMessageBytes, p.remainingBytes)))
		}
		count += min(accepted, maxAttemptsInFlight)
	}
	return max(0, count-in.sendingCount)
}

// isSubscribed reports whether the client still subscribes to the inbox. It must not be called during a round, when
// the broker may not have registered the observer yet.
func (in *inbox) isSubscribed() bool {
	ownCount := 0
	if in.observer != nil && in.token == model.NodeOwner { // only the admin's deliverySubject is the inbox itself
		ownCount = 1
	}
	return countInboxSubscribers(in.queue.loop.config, in.inboxKey) > ownCount
}

// updateInterest clears interestDeadline if the subscription has arrived or the deadline has passed.
func (in *inbox) updateInterest() {
	if in.interestDeadline == 0 {
		return
	}
	if in.queue.loop.uptime >= in.interestDeadline || in.isSubscribed() && in.tokenInboxes.IsRouted(in.subject) {
		in.interestDeadline = 0
		in.queue.endpoint.markDirty()
	}
}

func countInboxSubscribers(config *Config, key inboxKey) int {
	prefix := streams.FormatTokenDeliverySubject(key.token, "")
	return config.Broker.CountSubscribers(config.Group, prefix+key.subject, prefix)
}

// recordDelivery charges msg to the oldest pull.
func (in *inbox) recordDelivery(msg *nats.Msg) {
	now, messageBytes := in.queue.loop.now, msg.Size()
	in.lastAckSubject = msg.Reply
	in.sendingCount, in.lastMessageBytes, in.lastDeliveryAt, in.lastSentAt = in.sendingCount-1, messageBytes, now, now
	if len(in.pulls) == 0 {
		return
	}
	p := in.pulls[0]
	p.remainingCount, p.remainingBytes, p.hasReceived = p.remainingCount-1, p.remainingBytes-messageBytes, true
	switch {
	case p.remainingCount == 0 && p.remainingBytes > 0:
		in.endPull(p, statusBatchCompleted)
	case p.remainingCount == 0:
		in.endPull(p, "")
	case p.hasByteLimit && p.remainingBytes <= 0:
		in.endPull(p, statusMaxBytesReached)
	}
}

// expirePulls ends the pulls that are due, and schedules the others. A round defers that until it ends.
func (in *inbox) expirePulls() {
	q := in.queue
	for i := len(in.pulls) - 1; i >= 0 && in.sendingCount == 0; i-- {
		switch p := in.pulls[i]; {
		case p.noWait && p.hasReceived && q.endpoint.queuedCount == 0:
			in.endPull(p, statusExpired)
		case p.expiresAt.IsZero() || q.loop.now.Before(p.expiresAt):
			q.executor.scheduleExpiry(p.expiresAt)
		case p.noWait && !p.hasReceived:
			in.endPull(p, statusNoMessages)
		default:
			in.endPull(p, statusExpired)
		}
	}
}

// endPull removes p. Unless status is empty, it sends that to the client, with what p has not received.
func (in *inbox) endPull(p *pull, status string) {
	q := in.queue
	in.pulls = slices.DeleteFunc(in.pulls, func(other *pull) bool { return other == p })
	q.pullCount--
	q.lastActivityAt = q.loop.uptime
	q.endpoint.markDirty()
	if status != "" && !p.isPush {
		q.loop.sendStatus(in.deliverySubject, status, broker.FormatPendingHeaders(p.remainingCount, max(0, p.remainingBytes)))
	}
}

func (in *inbox) endAllPulls(status string) {
	for len(in.pulls) > 0 {
		in.endPull(in.pulls[len(in.pulls)-1], status)
	}
}

func (in *inbox) sendHeartbeatIfDue() {
	l := in.queue.loop
	if len(in.pulls) > 0 && in.pulls[0].heartbeat > 0 && l.now.Sub(in.lastSentAt) >= in.pulls[0].heartbeat-tickInterval/2 {
		in.lastSentAt = l.now
		l.sendStatus(in.deliverySubject, statusHeartbeat, appendLastSequence(nil, in.lastAckSubject))
	}
}
