package natsapi

import (
	"cmp"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/controlplane/internal/forwarding"
	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/broker"
)

// A group's owner receives the frames of other nodes on subjects with forwardPrefix.
const (
	forwardPrefix            = "rondo-forward."
	publishForwardSubject    = forwardPrefix + "publish"
	subscriberForwardSubject = forwardPrefix + "subscriber"
)

// groupIntake is the part of an [Intake] for one group.
type groupIntake struct {
	broker *broker.Broker
	name   string
	// accountName distinguishes the group from a deleted or a later one with the same name.
	accountName string
	logger      *slog.Logger
	// unavailableCause is [Intake.unavailableCause].
	unavailableCause *atomic.Pointer[error]

	// ingress receives the publishes. conn does everything else, and so continues while ingress is stalled.
	ingress ingressConn
	conn    *nats.Conn
	// This node's broker prepends one of these to the subjects of its clients' messages. They are unique, so no other node
	// receives those messages.
	publishPrefix, subscriberPrefix string
	// The messages of subscribers have their own queue, so that a backlog of publishes does not delay them.
	publishes, subscribers *forwarding.Queue
	// pulls has those of the task stream, and eventPulls those of the event stream.
	pulls, eventPulls *pullTracker
	statuses          *statusSender
}

func (g *groupIntake) open(nodeBytes *atomic.Int64) (err error) {
	g.statuses = newStatusSender(g.broker, g.name)
	g.pulls, g.eventPulls = newPullTracker(g.broker, g.name, g.statuses), newPullTracker(g.broker, g.name, g.statuses)
	if g.conn, err = connectWithLogging(g.broker, g.name, g.logger); err != nil {
		return err
	}
	if g.ingress.conn, err = connectWithLogging(g.broker, g.name, g.logger, g.ingress.applyBackpressure); err != nil {
		return err
	}
	config := forwarding.Config{
		Conn: g.conn, Subject: publishForwardSubject, NodeBytes: nodeBytes, Reject: g.rejectRequest, Logger: g.logger,
	}
	if g.publishes, err = forwarding.StartQueue(config); err != nil {
		return err
	}
	config.Subject, config.OnDelivered = subscriberForwardSubject, g.pulls.recordDelivery
	if g.subscribers, err = forwarding.StartQueue(config); err != nil {
		return err
	}
	g.publishPrefix = "rondo-node." + rand.Text()[:12] + "."
	g.subscriberPrefix = streams.ConsumerPrefix + g.publishPrefix // so that the broker passes the inbox of a pull
	_, ownerErr := g.conn.Subscribe(streams.FormatOwnerChangeSubject(g.name), g.handleOwnerChange)
	_, subscriberErr := g.conn.Subscribe(g.subscriberPrefix+">", g.receiveSubscriberMessage)
	subscription, publishErr := g.ingress.conn.Subscribe(g.publishPrefix+">", g.receivePublish)
	if err := cmp.Or(ownerErr, subscriberErr, publishErr, g.watchEventPulls()); err != nil {
		return err
	}
	return errors.Join(g.ingress.setSubscriptions(subscription), g.conn.Flush(), g.addMappings())
}

func (g *groupIntake) receiveSubscriberMessage(msg *nats.Msg) {
	m, ok := parseSubscriberMessage(g.subscriberPrefix, msg)
	if !ok || g.subscribers.TryHandleLocally(m) {
		return
	}
	timeout := forwarding.RequestTimeout
	if isPull(m) {
		timeout = getPullTimeout(m)
	} else if m.Reply == "" || isAttemptResult(m.Subject) {
		timeout = forwarding.NoTimeout
	}
	g.subscribers.Add(m, timeout)
}

func (g *groupIntake) receivePublish(msg *nats.Msg) {
	m, ok := parseMappedMessage(g.publishPrefix, msg)
	if !ok {
		return
	}
	if m.Token != model.NodeOwner {
		if m.Header.Del(server.ClientInfoHdr); len(m.Header) == 0 { // added by the broker
			m.Header = nil
		}
	}
	if isTaskSubject(m.Subject) {
		ok = !isFromJetStream(msg)
	} else {
		g.deliverToAdminSubscribers(m)
		ok = model.IsApplicationSubject(m.Subject)
	}
	if !ok || streams.IsReservedSubject(m.Reply) {
		return
	}
	// A request receives its errors, so it needs the queue only to reach or to wait for an owner.
	timeout := forwarding.NoTimeout
	if m.Reply != "" {
		if g.publishes.TryHandleLocally(m) {
			return
		}
		timeout = forwarding.RequestTimeout
	}
	g.publishes.WaitForCapacity(m)
	g.publishes.Add(m, timeout)
}

// deliverToAdminSubscribers publishes a message of the node's admin again, because the mapping has hidden it from the
// subscribers of its subject. A token's message has reached them in the token's own account.
func (g *groupIntake) deliverToAdminSubscribers(m forwarding.Message) {
	if m.Token != model.NodeOwner {
		return
	}
	msg := &nats.Msg{Subject: streams.UnmappedPrefix + m.Subject, Reply: m.Reply, Header: m.Header, Data: m.Data}
	if !broker.FitsControlLine(msg.Subject, msg.Reply) {
		g.logger.Error("a message of the admin reached no subscriber: its subject is too long", "bytes", len(m.Subject))
		return
	}
	_ = g.conn.PublishMsg(msg) // fails only if the connection is closed
}

func (g *groupIntake) rejectRequest(m forwarding.Message, err error) {
	switch {
	case isPull(m):
		g.pulls.cancelPull(m)
	case strings.HasPrefix(m.Subject, streams.TaskAckPrefix): // a client would take any reply as a confirmation
	case model.IsApplicationSubject(m.Subject) && hasOwnSubscriber(g.broker, g.name, m.Token, m.Subject):
	default:
		if cause := model.OrZero(g.unavailableCause.Load()); cause != nil && errors.Is(err, model.Unavailable) {
			err = model.Unavailable.Errorf("%v; %v", err, cause)
		}
		reply := streams.NewErrorReply(m.Subject, err, 0)
		reply.Subject = streams.BypassTriggers(m.Reply)
		_ = g.conn.PublishMsg(reply) // fails only if the connection is closed
	}
}

// handleOwnerChange handles the announcement of a new owner, whose body is the ID of that owner.
func (g *groupIntake) handleOwnerChange(announcement *nats.Msg) {
	g.publishes.ResendFrames()
	g.subscribers.ResendFrames()
	g.pulls.cancelStalePulls(string(announcement.Data))
	g.cancelEventPulls(announcement)
}

func (g *groupIntake) setLocalOwners(owners localOwners) {
	g.publishes.SetLocalOwner(owners.publishes)
	g.subscribers.SetLocalOwner(owners.subscribers)
}

// listQueues omits the queues that a failed call of open has not started.
func (g *groupIntake) listQueues() []*forwarding.Queue {
	isMissing := func(q *forwarding.Queue) bool { return q == nil }
	return slices.DeleteFunc([]*forwarding.Queue{g.publishes, g.subscribers}, isMissing)
}

func (g *groupIntake) getMetrics() service.IntakeMetrics {
	metrics := service.IntakeMetrics{Group: g.name}
	for _, queue := range g.listQueues() {
		heldBytes, droppedCount := queue.GetUsage()
		metrics.HeldBytes, metrics.DroppedCount = metrics.HeldBytes+heldBytes, metrics.DroppedCount+droppedCount
	}
	return metrics
}

// waitUntilEmpty returns when owners have confirmed every message that the broker has received so far, or at deadline.
func (g *groupIntake) waitUntilEmpty(deadline time.Time) {
	for _, conn := range []*nats.Conn{g.conn, g.ingress.conn} {
		_ = conn.FlushTimeout(time.Until(deadline)) // fails only after deadline
	}
	for (g.ingress.hasPendingMessages() || g.getMetrics().HeldBytes > 0) && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
}

func (g *groupIntake) close() {
	for _, queue := range g.listQueues() {
		queue.Close()
	}
	g.ingress.drainSubscriptions() // the closed queue discards these messages
	if g.conn != nil {
		_ = g.conn.FlushTimeout(time.Second) // a client that misses its rejection times out
	}
	g.ingress.conn.Close()
	g.conn.Close()
	g.statuses.close()
}
