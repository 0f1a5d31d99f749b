package triggers

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/rondo/rondo/internal/wallclock"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
)

const (
	// maxQueuedPages is the number of pages of one reader that may wait behind the one that is being committed.
	maxQueuedPages = 2
	// pagesPerAckWindow covers those pages, the one being pulled, and acknowledgements in transit.
	pagesPerAckWindow = maxQueuedPages + 4
	// checkInterval is the time between two comparisons of a reader's state with the server's.
	checkInterval = 2 * time.Second
	// checksPerAudit is the number of checks for each search for obsolete consumers.
	checksPerAudit = 15
	// admissionRetryDelay is the time after which a reader that was denied admission asks again.
	admissionRetryDelay = 250 * time.Millisecond
)

var (
	errStreamChanged  = errors.New("the stream was replaced, or has lost its newest messages")
	errOtherConsumers = errors.New("another node has created a consumer for this trigger")
)

// pagePipeline copies the messages of one consumer into the ledger. One goroutine pulls pages and submits them, and
// another waits for their commits in order and acknowledges them.
type pagePipeline struct {
	*outsideReader
	consumer *outsideConsumer
	puller   *puller
	pages    chan pendingPage
	// cursor is after the messages that have been pulled, and submitted is the cursor of the last submitted page.
	cursor, submitted streamCursor
	// pendingCount is that of the last new delivery.
	pendingCount uint64
	checkedAt    time.Time
	checkCount   int
}

// pendingPage is a submitted page that has not been acknowledged.
type pendingPage struct {
	deliveries   []delivery
	cursor       streamCursor
	commitResult chan error
	holdsSlot    bool
}

// copyMessages runs until ctx is cancelled or an error occurs. It returns after the last submitted page has been
// acknowledged or has failed.
func (p *pagePipeline) copyMessages(ctx context.Context) (err error) {
	if p.puller, err = newPuller(p.consumer); err != nil {
		return err
	}
	defer p.puller.close()
	p.pages = make(chan pendingPage, maxQueuedPages)
	pullCtx, stopPulling := context.WithCancel(ctx)
	defer stopPulling()
	acknowledgeResult := make(chan error)
	go func() { acknowledgeResult <- p.acknowledgePages(ctx, stopPulling) }()
	pullErr := p.pullPages(pullCtx)
	close(p.pages)
	return cmp.Or(<-acknowledgeResult, pullErr)
}

func (p *pagePipeline) pullPages(ctx context.Context) error {
	// The first pull does not wait, so that the reader's status is known at once.
	for maxWait := time.Duration(0); ; {
		if time.Since(p.checkedAt) >= checkInterval {
			if err := p.checkServerState(ctx); err != nil {
				return err
			}
		}
		denial := p.config.CheckAdmission()
		if p.settings.isPaused {
			denial = nil
		}
		p.status.setDenial(denial)
		if denial == nil && !p.settings.isPaused {
			if err := p.copyPage(ctx, maxWait); err != nil {
				return err
			}
			maxWait = checkInterval
			continue
		}
		p.status.clearError()
		if !wallclock.Sleep(ctx, admissionRetryDelay) {
			return ctx.Err()
		}
	}
}

// copyPage pulls one page, submits it, and passes it to acknowledgePages.
func (p *pagePipeline) copyPage(ctx context.Context, maxWait time.Duration) (err error) {
	page, limits := pendingPage{commitResult: make(chan error, 1), holdsSlot: p.puller.hasBacklog}, smallPage
	if page.holdsSlot {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case p.pageSlots <- struct{}{}:
			limits = fullPage
		}
	}
	after := p.cursor.sequence
	var messages []model.Message
	if page.deliveries, err = p.puller.pullPage(ctx, limits, maxWait); err == nil {
		messages, err = p.extractNewMessages(page.deliveries)
	}
	if err != nil {
		p.releaseSlot(page)
		return err
	}
	if page.cursor = p.cursor; p.cursor == p.submitted {
		page.commitResult <- nil
	} else {
		p.submitted = p.cursor
		p.config.Ingester.IngestStreamPage(model.StreamPage{
			Trigger: p.trigger, Source: p.cursor.source, After: after, Last: p.cursor.sequence,
			ReaderState: p.cursor.encodePosition().ReaderState, Messages: messages,
		}, func(err error) { page.commitResult <- err })
	}
	p.pages <- page
	return nil
}

func (p *pagePipeline) releaseSlot(page pendingPage) {
	if page.holdsSlot {
		<-p.pageSlots
	}
}

// extractNewMessages returns the messages of deliveries that have not been read before, and moves the cursor past them.
func (p *pagePipeline) extractNewMessages(deliveries []delivery) ([]model.Message, error) {
	messages := make([]model.Message, 0, len(deliveries))
	for i, d := range deliveries {
		deliveries[i].msg = nil
		if p.cursor.isSequenceReused(d.sequence, d.timestamp) {
			return nil, errSequenceReused
		} else if p.cursor.hasRead(d) {
			continue
		}
		skippedCount := p.cursor.countSkipped(d.sequence)
		if p.settings.filter != "" {
			// Other subjects leave gaps too. Only a fall of the pending count shows that matching messages are gone.
			skippedCount = min(skippedCount, p.pendingCount-min(p.pendingCount, d.pendingCount+1))
		}
		p.cursor.Discarded += skippedCount
		p.cursor.sequence, p.cursor.Timestamp = d.sequence, max(p.cursor.Timestamp, d.timestamp)
		p.pendingCount = d.pendingCount
		messages = append(messages,
			model.Message{Subject: d.msg.Subject, Headers: d.msg.Header, Body: d.msg.Data, Sequence: d.sequence})
	}
	return messages, nil
}

// acknowledgePages acknowledges each page after its commit. After the first error it calls stopPulling, and
// acknowledges nothing more.
func (p *pagePipeline) acknowledgePages(ctx context.Context, stopPulling func()) (err error) {
	var last []delivery
	for page := range p.pages {
		commitErr := <-page.commitResult
		if err = cmp.Or(err, commitErr); err == nil {
			// The first acknowledgement is confirmed, which shows that the connection's user may acknowledge.
			err = p.consumer.acknowledge(ctx, page.deliveries, last == nil && ctx.Err() == nil)
		}
		if p.releaseSlot(page); err != nil {
			stopPulling()
			continue
		}
		if count := len(page.deliveries); count > 0 {
			last = []delivery{page.deliveries[count-1]}
			p.status.setLag(last[0].pendingCount)
		}
		p.status.recordPosition(page.cursor)
		p.status.clearError()
	}
	if p.consumer.stream.isWorkQueue() {
		// The consumer may be deleted next, and its unapplied acknowledgements with it. If this fails, the trigger's next
		// consumer repeats them.
		_ = p.consumer.acknowledge(context.WithoutCancel(ctx), last, true)
	}
	return err
}

// checkServerState updates the lag, and finds what no delivery reveals. No pull request may be in progress.
func (p *pagePipeline) checkServerState(ctx context.Context) error {
	stream, err := p.consumer.stream.Info(ctx)
	if err != nil {
		return err
	}
	consumer, err := p.consumer.Info(ctx)
	switch {
	case err != nil:
		return err
	case !p.cursor.isOnStream(stream), p.cursor.isAheadOf(&stream.State):
		return errStreamChanged
	case consumer.Delivered.Consumer > p.puller.deliveryCount+uint64(len(p.puller.received)):
		return errDeliveryLost
	}
	p.status.setLag(consumer.NumPending + uint64(consumer.NumAckPending))
	if consumer.NumPending == 0 && consumer.Delivered.Consumer == p.puller.deliveryCount {
		p.countDiscardedTail(&stream.State)
	}
	p.checkedAt = time.Now()
	if p.checkCount++; p.checkCount%checksPerAudit != 1 {
		return nil
	}
	return p.auditConsumers(ctx)
}

// countDiscardedTail counts the discarded messages that no later message follows. Every message of state that is still
// in the stream has been pulled.
func (p *pagePipeline) countDiscardedTail(state *jetstream.StreamState) {
	if p.settings.filter == "" {
		if count := p.cursor.countSkipped(state.FirstSeq); count > 0 {
			p.cursor.Discarded, p.cursor.Checked = p.cursor.Discarded+count, state.FirstSeq-1
		}
	} else if count := p.cursor.countSkipped(state.LastSeq + 1); count > 0 {
		p.cursor.Discarded, p.cursor.Checked = p.cursor.Discarded+min(count, p.pendingCount), state.LastSeq
		p.pendingCount = 0
	}
}

// auditConsumers finds the consumers that would make a stream keep messages that nobody reads: one that a former owner
// created late, and those on the trigger's earlier streams.
func (p *pagePipeline) auditConsumers(ctx context.Context) error {
	current := p.consumer.CachedInfo().Name
	names, err := p.consumer.stream.listConsumers(ctx)
	if err != nil {
		return err
	} else if len(names) > 1 {
		return errOtherConsumers
	}
	if err := p.registration.removeConsumers(ctx, p.settings.streamLocation, current); err != nil && ctx.Err() == nil {
		p.status.recordNotice("retrying to " + err.Error())
	}
	return nil
}
