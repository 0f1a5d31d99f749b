// Package relay copies a group's events from the ledger's outbox to its JetStream event stream, and stores the stream's
// durable consumers in the ledger. Whenever the stream is lost, it recreates the stream and those consumers.
package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/streams"
)

const (
	// checkInterval is the time between checks of a stream that is unhealthy or has durable consumers. Each check stores
	// their progress. idleCheckInterval applies to other streams.
	checkInterval     = time.Second
	idleCheckInterval = 5 * time.Second
	jetStreamTimeout  = 2 * time.Second
	// checkTimeout bounds one check, which may recreate the stream.
	checkTimeout = time.Minute
)

// Config configures a [Relay].
type Config struct {
	// Conn is a connection to the group's account. Closing it ends the relay's subscriptions.
	Conn   *nats.Conn
	Ledger *ledger.Ledger
	Group  ledger.Group
	// Node is the name of this node, which fences the relay's writes.
	Node string
	// RecentEventCount is the number of events that the stream keeps regardless of its consumers. It keeps up to
	// MaxBacklog events for a durable consumer that has not acknowledged them.
	RecentEventCount, MaxBacklog model.EventID
	Logger                       *slog.Logger
}

// Relay maintains the event stream as a copy of the newest part of the outbox. An event's stream sequence equals its
// id. Its methods are safe for concurrent use.
type Relay struct {
	// Only the run goroutine uses stream and consumers, and Stop after that has returned.
	stream    *eventStream
	consumers *consumerRegistry
	conn      *nats.Conn
	logger    *slog.Logger

	// statuses is the result of ListConsumers.
	statuses atomic.Pointer[[]api.EventConsumer]
	// wakeCh signals new events, and checkCh a change of the stream or its consumers. syncRequests carries the channels
	// on which SyncConsumers receives the result of a check.
	wakeCh, checkCh chan struct{}
	syncRequests    chan chan error
	// ready is closed after the first successful check, and stopped before the final one.
	ready, stopped chan struct{}
	cancel         context.CancelFunc
	running        sync.WaitGroup
}

// New returns a relay that is not started yet.
func New(config Config) *Relay {
	js, _ := jetstream.New(config.Conn, jetstream.WithDefaultTimeout(jetStreamTimeout)) // the option is valid
	source := outbox{reader: config.Ledger, group: config.Group}
	consumers := &consumerRegistry{config: config, js: js, outbox: source}
	r := &Relay{
		stream: &eventStream{config: config, js: js, outbox: source, consumers: consumers}, consumers: consumers,
		conn: config.Conn, logger: config.Logger,
		wakeCh: make(chan struct{}, 1), checkCh: make(chan struct{}, 1), syncRequests: make(chan chan error),
		ready: make(chan struct{}), stopped: make(chan struct{}),
	}
	r.publishStatuses()
	return r
}

// Start starts the relay, without waiting for the stream. The node must own the group.
func (r *Relay) Start(ctx context.Context) error {
	err := errors.Join(r.stream.load(ctx), r.consumers.load(ctx), r.consumers.acks.subscribe(r.conn))
	for _, subject := range []string{
		server.JSAdvisoryStreamDeletedPre + "." + streams.EventStreamName,
		server.JSAdvisoryConsumerCreatedPre + "." + streams.EventStreamName + ".*",
		server.JSAdvisoryConsumerDeletedPre + "." + streams.EventStreamName + ".*",
	} {
		if err == nil {
			_, err = r.conn.Subscribe(subject, func(*nats.Msg) { sendSignal(r.checkCh) })
		}
	}
	if err != nil {
		return fmt.Errorf("start the event relay: %w", err)
	}
	r.publishStatuses()
	ctx, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	r.running.Go(func() { r.run(ctx) })
	return nil
}

// Wake signals that the outbox has new events. It does not block.
func (r *Relay) Wake() { sendSignal(r.wakeCh) }

func sendSignal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

var errStopped = model.Unavailable.Errorf("the group is stopping on this node")

// WaitForStream returns once this relay has created or adopted the stream. It returns an error when the relay has
// stopped, because a later acknowledgement would not be stored.
func (r *Relay) WaitForStream(ctx context.Context) error {
	select {
	case <-r.ready:
	case <-r.stopped:
	case <-ctx.Done():
		return model.Unavailable.Errorf("the stream %s is not available yet", streams.EventStreamName)
	}
	select {
	case <-r.stopped:
		return errStopped
	default:
		return nil
	}
}

// SyncConsumers returns once the ledger contains the durable consumers as they were at the time of the call, or later.
func (r *Relay) SyncConsumers(ctx context.Context) (err error) {
	result := make(chan error, 1)
	for requests := r.syncRequests; ; requests = nil {
		select {
		case requests <- result:
			continue
		case <-r.stopped:
			return errStopped
		case err = <-result:
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return model.Unavailable.Errorf("the durable consumers could not be stored in the ledger: %v", err)
		}
		return nil
	}
}

// ListConsumers returns the durable consumers as of the last check, in name order. The caller must not modify them.
func (r *Relay) ListConsumers() []api.EventConsumer { return *r.statuses.Load() }

func (r *Relay) publishStatuses() { r.statuses.Store(new(r.consumers.listStatuses())) }

// run publishes events until ctx is cancelled. It continues while the stream is missing, for core NATS subscribers.
func (r *Relay) run(ctx context.Context) {
	markReady, failureCount := sync.OnceFunc(func() { close(r.ready) }), 0
	timer := time.NewTimer(0)
	defer timer.Stop()
	check := func() error {
		err := r.checkStream(ctx)
		if r.stream.isHealthy {
			markReady()
		}
		if err == nil {
			failureCount = 0
		} else if failureCount++; failureCount == 15 && ctx.Err() == nil { // a leader election causes a few failures
			r.logger.Warn("the event stream is unavailable; it will be restored from the ledger", "error", err)
		}
		if err == nil && r.consumers.isEmpty() {
			timer.Reset(idleCheckInterval)
		} else {
			timer.Reset(checkInterval)
		}
		return err
	}
	_ = check() // the first check determines which events the previous owner has announced
	for ctx.Err() == nil {
		wasHealthy := r.stream.isHealthy
		// The next check detects the cause of an error, and publishing resumes after it.
		if hasMore, err := r.stream.publishBatch(ctx); hasMore && err == nil {
			r.Wake()
		} else if wasHealthy && !r.stream.isHealthy {
			timer.Reset(checkInterval)
			r.Wake()
		}
		select {
		case <-ctx.Done():
		case <-r.wakeCh:
		case <-r.checkCh:
			_ = check()
		case <-timer.C:
			_ = check()
		case result := <-r.syncRequests:
			result <- check()
		}
	}
}

// checkStream repairs the stream, stores its durable consumers, and deletes the events that they no longer need.
func (r *Relay) checkStream(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	defer r.publishStatuses()
	stream, err := r.stream.reconcile(ctx)
	if err != nil {
		return err
	}
	if err := r.consumers.sync(ctx, stream); err != nil {
		return err
	}
	return errors.Join(r.stream.trim(ctx, stream), r.consumers.save(ctx))
}

// Stop stops the relay. If isGraceful is set, it first publishes the remaining events, waits briefly for outstanding
// acknowledgements, and stores the progress of the durable consumers.
func (r *Relay) Stop(isGraceful bool) {
	if r.cancel == nil {
		return
	}
	r.cancel()
	r.running.Wait()
	if isGraceful {
		r.flushEvents()
	}
	if !isGraceful || !r.stream.wasAvailable {
		close(r.stopped)
		return
	}
	if !r.consumers.isEmpty() {
		drainConsumers(r.stream.js)
	}
	close(r.stopped)
	if err := r.saveFinalProgress(); err != nil && !r.consumers.isEmpty() {
		r.logger.Warn("the last acknowledgements were not stored, so their events may be redelivered", "error", err)
	}
}

func (r *Relay) saveFinalProgress() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*jetStreamTimeout)
	defer cancel()
	if r.consumers.isEmpty() && !r.stream.isHealthy {
		return nil
	}
	stream, err := fetchStream(ctx, r.stream.js)
	if err == nil {
		err = r.consumers.sync(ctx, stream)
	}
	return errors.Join(err, r.consumers.save(ctx))
}

// flushEvents spends up to 200 ms publishing the remaining events. The next owner publishes the rest.
func (r *Relay) flushEvents() {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	for {
		if hasMore, err := r.stream.publishBatch(ctx); !hasMore || err != nil {
			return
		}
	}
}
