package triggers

import (
	"context"
	"errors"
	"time"

	"github.com/rondo/rondo/internal/wallclock"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	minRestartDelay = 50 * time.Millisecond
	maxRestartDelay = 3 * time.Second
)

// streamLocation names a stream of an outside deployment.
type streamLocation struct {
	Connection string `json:"connection"`
	Stream     string `json:"stream"`
}

// readSettings are the fields of a trigger that its reader depends on.
type readSettings struct {
	streamLocation
	filter, start string
	isPaused      bool
}

func (s readSettings) isDeleted() bool { return s.Stream == "" }

// outsideReader copies the stream of one trigger into the ledger.
//
// The position in the ledger is the truth. After any interruption, the reader replaces its JetStream consumer with one
// that starts at that position, because the old one counts as delivered the messages that were lost in flight, or that
// went to a former owner of the group.
type outsideReader struct {
	config       *OutsideConfig
	pageSlots    chan struct{}
	trigger      string
	settings     readSettings
	registration *registration
	status       *readerStatus
	// foundReusedSequence is true from a read that ends with errSequenceReused until the position has been rewound.
	foundReusedSequence bool

	cancel context.CancelFunc
	done   chan struct{}
}

// runUntilDone restarts the reader after each error. It returns when ctx is cancelled, or when the consumers of a
// deleted trigger have been removed.
func (r *outsideReader) runUntilDone(ctx context.Context) {
	run := r.connectAndRead
	if r.settings.isDeleted() {
		run = r.registration.removeAllConsumers
	}
	for delay := minRestartDelay; ctx.Err() == nil; delay = min(2*delay, maxRestartDelay) {
		err := run(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		if isFirstError := r.status.recordError(explainError(err, r.settings.streamLocation)); isFirstError {
			delay = minRestartDelay
		}
		wallclock.Sleep(ctx, delay)
	}
}

func (r *outsideReader) connectAndRead(ctx context.Context) error {
	session, err := r.config.Connections.GetSession(ctx, r.settings.Connection)
	if r.status.setConnected(err == nil); err != nil {
		return err
	}
	return r.registration.useStream(ctx, session, r.settings.Stream, func(ctx context.Context, s *outsideStream) error {
		consumer, cursor, err := r.openConsumer(ctx, s)
		if err != nil {
			return err
		}
		pipeline := &pagePipeline{outsideReader: r, consumer: consumer, cursor: cursor}
		err = pipeline.copyMessages(ctx)
		r.foundReusedSequence = errors.Is(err, errSequenceReused)
		return err
	})
}

// openConsumer stores the position at which reading continues, and creates a consumer for it.
func (r *outsideReader) openConsumer(
	ctx context.Context, stream *outsideStream,
) (*outsideConsumer, streamCursor, error) {
	position, err := r.config.Ingester.GetStreamPosition(ctx, r.trigger)
	if err != nil {
		return nil, streamCursor{}, err
	}
	stored, err := decodeCursor(position)
	if err != nil {
		return nil, stored, err
	}
	cursor, notice, err := resolveCursor(stored, r.settings, stream.CachedInfo(), r.foundReusedSequence)
	if err != nil {
		return nil, cursor, err
	}
	if stream.isWorkQueue() && stored.isOnStream(stream.CachedInfo()) && stored.source.Filter != r.settings.filter {
		if err := r.acknowledgeCommitted(ctx, stream, stored); err != nil {
			return nil, cursor, err
		}
	}
	if cursor != stored {
		if err := r.config.Ingester.SetStreamPosition(ctx, r.trigger, cursor.encodePosition()); err != nil {
			return nil, cursor, err
		}
	}
	r.foundReusedSequence = false
	r.status.recordNotice(notice)
	r.status.recordPosition(cursor)
	consumer, err := r.replaceConsumer(ctx, stream, cursor)
	cursor.HasConsumer = true
	return consumer, cursor, err
}

func (r *outsideReader) replaceConsumer(
	ctx context.Context, stream *outsideStream, cursor streamCursor,
) (*outsideConsumer, error) {
	existing, err := stream.listConsumers(ctx)
	if err != nil {
		return nil, err
	}
	// The write fails on a former owner, which therefore never deletes a consumer of its successor.
	if err := r.registration.storeLocation(ctx, r.settings.streamLocation, stream.session.Definition); err != nil {
		return nil, err
	}
	if len(existing) == 0 && cursor.HasConsumer && stream.getRetention() == jetstream.InterestPolicy {
		r.status.recordNotice("the trigger's consumer was deleted and has been created again; " +
			"in between, the stream kept no message for this trigger, because it has interest retention")
	}
	// The message at the cursor is delivered again, because its timestamp shows whether its sequence was reused. A reader
	// that is not about to pull skips it, so that it does not count as lag.
	if cursor.sequence > 0 && (r.settings.isPaused || r.config.CheckAdmission() != nil) {
		cursor.sequence++
	}
	return stream.replaceConsumers(ctx, existing, cursor)
}

// acknowledgeCommitted removes from a work-queue stream the messages up to cursor, whose acknowledgements may have been
// lost. Everything that remains in the stream is then unread, whatever the trigger's next filter is.
func (r *outsideReader) acknowledgeCommitted(ctx context.Context, stream *outsideStream, cursor streamCursor) error {
	consumer, err := r.replaceConsumer(ctx, stream, cursor)
	if err != nil {
		return err
	}
	puller, err := newPuller(consumer)
	if err != nil {
		return err
	}
	defer puller.close()
	for {
		deliveries, err := puller.pullPage(ctx, fullPage, 0)
		if err != nil || len(deliveries) == 0 {
			return err
		}
		committed := deliveries
		for len(committed) > 0 && !cursor.hasRead(committed[len(committed)-1]) {
			committed = committed[:len(committed)-1]
		}
		if err := consumer.acknowledge(ctx, committed, true); err != nil || len(committed) < len(deliveries) {
			return err
		}
	}
}
