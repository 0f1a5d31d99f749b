// Package natsapi is the NATS transport of the service. It serves the SDK's requests, accepts tasks and triggers from
// plain NATS clients, and sends envelopes to workers.
package natsapi

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/broker"
	"github.com/rondo/rondo/streams/wire"
)

const (
	// maxConcurrentRequests is the capacity of requestPermits and of waitPermits.
	maxConcurrentRequests = 20_000
	// A large request takes one additional permit for each bytesPerPermit of memory. Each function in a join request
	// counts as declarationOverheadBytes more than its encoded size.
	bytesPerPermit, declarationOverheadBytes = 4 << 10, 512
)

// Server serves one group over connections to that group's NATS account.
type Server struct {
	groupName string
	// id identifies this start of the group.
	id     string
	broker *broker.Broker
	// conn receives the SDK's requests other than submits, and sends all replies.
	conn *nats.Conn
	// The SDK's submit frames, and the publishes that other nodes forward, each have their own connection. The broker
	// closes a connection that falls too far behind, and that must not drop a heartbeat or an acknowledgement.
	// publishIngress is connected only in a cluster.
	frameIngress, publishIngress ingressConn
	// envelopeConn sends envelopes. It has no write buffer, and replies cannot delay it.
	envelopeConn *nats.Conn
	statuses     *statusSender
	js           jetstream.JetStream
	// deliversDirectly makes envelopes bypass the work stream, which in a cluster stalls during each leader election.
	deliversDirectly bool
	logger           *slog.Logger

	// rejectionLogLimiter limits the rate at which rejected publishes without a reply subject are logged.
	rejectionLogLimiter rate.Sometimes

	service *service.Service
	group   *service.Group
	// replySubscription is a subscription on conn that receives nothing. It is set as the Sub of each request, so that
	// requests from the ingress connections are also replied to on conn.
	replySubscription *nats.Subscription
	// ctx is cancelled by Close.
	ctx context.Context
	// subscriptions has the request subscriptions on conn.
	subscriptions []*nats.Subscription

	// These limit the requests that run in their own goroutine. Waits for a task have a separate limit, so that they
	// cannot block the join of the worker that would complete the task.
	requestPermits, waitPermits *semaphore.Weighted

	mu                  sync.Mutex
	isClosing           bool
	cancel              context.CancelFunc
	stopDisconnectWatch func()
	handlers            sync.WaitGroup
}

// Connect returns a Server that can deliver envelopes. It accepts no requests until [Server.Start].
func Connect(b *broker.Broker, group string, isClustered bool, logger *slog.Logger) (s *Server, err error) {
	s = &Server{
		id: rand.Text(), groupName: group, broker: b, deliversDirectly: isClustered, logger: logger,
		requestPermits: semaphore.NewWeighted(maxConcurrentRequests),
		waitPermits:    semaphore.NewWeighted(maxConcurrentRequests),
		cancel:         func() {}, stopDisconnectWatch: func() {},
	}
	s.statuses = newStatusSender(b, group)
	s.rejectionLogLimiter.First, s.rejectionLogLimiter.Interval = 10, time.Second
	connect := func(options ...nats.Option) (conn *nats.Conn) {
		if err == nil {
			conn, err = connectWithLogging(b, group, logger, options...)
		}
		return conn
	}
	s.conn, s.envelopeConn = connect(), connect(nats.WriteBufferSize(1))
	s.frameIngress.conn = connect(s.frameIngress.applyBackpressure)
	if isClustered {
		s.publishIngress.conn = connect(s.publishIngress.applyBackpressure)
	}
	if err == nil {
		s.replySubscription, err = s.conn.ChanSubscribe(s.conn.NewInbox(), make(chan *nats.Msg))
	}
	if err == nil {
		s.js, err = jetstream.New(s.conn)
	}
	if err != nil {
		s.closeConnections()
		return nil, err
	}
	return s, nil
}

func (s *Server) closeConnections() {
	s.statuses.close()
	for _, conn := range []*nats.Conn{s.frameIngress.conn, s.publishIngress.conn, s.conn, s.envelopeConn} {
		conn.Close()
	}
}

// Start subscribes to the group's request subjects, and announces this node as the group's owner.
func (s *Server) Start(svc *service.Service, group *service.Group, events EventStream) (err error) {
	s.service, s.group = svc, group
	s.ctx, s.cancel = context.WithCancel(context.Background())
	subscribe := func(
		conn *nats.Conn, subject string, required model.Permission, handle handler,
	) (subscriptions []*nats.Subscription) {
		if err == nil {
			subscriptions, err = s.subscribeAuthorized(conn, subject, required, handle)
		}
		return subscriptions
	}
	for op, handle := range s.buildSDKHandlers() {
		subject := streams.FormatRequestSubject(s.groupName, op)
		s.subscriptions = append(s.subscriptions, subscribe(s.conn, subject, op.GetRequiredPermission(), handle)...)
	}
	frameSubject := streams.FormatRequestSubject(s.groupName, streams.OpSubmit)
	frames := subscribe(s.frameIngress.conn, frameSubject, model.PermissionSubmit, s.newFrameHandler())
	if err != nil {
		return err
	}
	consumers, err := newConsumerProxy(s.conn, s.statuses, events).subscribeToRequests(s.ctx)
	if err != nil {
		return err
	}
	s.subscriptions = append(s.subscriptions, consumers)
	if err := errors.Join(s.frameIngress.setSubscriptions(frames...), s.serveOtherNodes()); err != nil {
		return err
	}
	s.stopDisconnectWatch = s.broker.OnDisconnect(s.groupName, group.NotifyDisconnect)
	return errors.Join(s.conn.Publish(streams.FormatOwnerChangeSubject(s.groupName), []byte(s.id)), s.conn.Flush())
}

// DeliverEnvelope publishes envelope to a worker. owner is the [model.Caller.Owner] of the worker's token.
func (s *Server) DeliverEnvelope(owner, workerID string, envelope *wire.Envelope) {
	worker := streams.WorkerAddress{Group: s.groupName, Owner: owner, ID: workerID}
	if worker.Owner == "" {
		// The claim is from ledger format 1, which stores no owner, and the worker has sent no message since the upgrade.
		// The reply to its next heartbeat carries any stop request.
		return
	}
	subject := worker.GetWorkSubject
	if s.deliversDirectly {
		subject = worker.GetDeliverySubject
	}
	data, err := proto.Marshal(envelope)
	if err == nil {
		err = s.envelopeConn.Publish(subject(), data)
	}
	if err != nil {
		s.logger.Warn("an envelope was not sent; its tasks will be granted again", "error", err)
	}
}

// Close cancels the requests in progress, flushes the replies, and closes the connections.
func (s *Server) Close() {
	// Unsubscribe first: another node may already own the group, and this node's rejections would arrive before its
	// replies.
	for _, subscription := range slices.Concat(
		s.frameIngress.listSubscriptions(), s.publishIngress.listSubscriptions(), s.subscriptions,
	) {
		_ = subscription.Drain() // fails only if the connection is closed
	}
	s.mu.Lock()
	s.isClosing = true
	s.mu.Unlock()
	s.cancel()
	s.stopDisconnectWatch()
	s.handlers.Wait()
	_ = s.conn.FlushTimeout(time.Second) // a client that misses a reply resends its request
	s.closeConnections()
}

// runInBackground runs handle, which may block, in a goroutine that holds weight of permits. It rejects msg if the
// permits are not available or the server is closing.
func (s *Server) runInBackground(msg *nats.Msg, permits *semaphore.Weighted, weight int64, handle func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosing {
		sendSDKError(msg, model.Unavailable.Errorf("the node is stopping"))
		return
	}
	if !permits.TryAcquire(weight) {
		sendSDKError(msg, model.Overloaded.Errorf("the group has too many requests in progress: reduce their number"))
		return
	}
	s.handlers.Go(func() {
		handle()
		permits.Release(weight)
	})
}
