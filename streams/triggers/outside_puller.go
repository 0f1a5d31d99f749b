package triggers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// pageLimits bound one pull request. A single message may exceed byteCount.
type pageLimits struct{ messageCount, byteCount int }

var (
	// A reader waits for new messages with a smallPage, and needs one of the group's slots for a fullPage.
	smallPage = pageLimits{messageCount: 128, byteCount: 32 << 10}
	fullPage  = pageLimits{messageCount: 1000, byteCount: 2 << 20}
)

// pullTimeout is how long the server may send nothing, after a pull request should have expired.
const pullTimeout = 10 * time.Second

var (
	errDeliveryLost = errors.New("a message was lost in transit, or went to another client of the trigger's consumer")
	errPullTimeout  = fmt.Errorf("the server sent no response to a pull request for %s", pullTimeout)
)

// delivery is a message as a consumer has delivered it.
type delivery struct {
	msg        *nats.Msg
	ackSubject string
	sequence   uint64
	timestamp  int64 // Unix nanoseconds
	// pendingCount is the number of later messages that matched the consumer's filter at the time of the delivery.
	pendingCount uint64
}

// puller receives every delivery of a new consumer, in order, or fails. The jetstream package does not fit: it hides
// lost deliveries, and cannot return the available messages up to both a count and a size.
type puller struct {
	consumer       *outsideConsumer
	requestSubject string
	inbox          string
	subscription   *nats.Subscription
	received       chan *nats.Msg
	// maxMessageCount is the largest page that the server's limits allow.
	maxMessageCount int

	requestCount, deliveryCount uint64
	// hasBacklog is true if the last page left messages in the stream.
	hasBacklog bool
}

func newPuller(consumer *outsideConsumer) (p *puller, err error) {
	session, info := consumer.stream.session, consumer.CachedInfo()
	prefix := jetstream.DefaultAPIPrefix
	if domain := session.Definition.Domain; domain != "" {
		prefix = "$JS." + domain + ".API."
	}
	p = &puller{
		consumer: consumer, requestSubject: prefix + "CONSUMER.MSG.NEXT." + info.Stream + "." + info.Name,
		inbox: session.Conn.NewInbox() + ".", received: make(chan *nats.Msg, 2*fullPage.messageCount),
		maxMessageCount: min(
			max(1, info.Config.MaxAckPending/pagesPerAckWindow), cmp.Or(info.Config.MaxRequestBatch, fullPage.messageCount)),
	}
	p.subscription, err = session.Conn.ChanSubscribe(p.inbox+"*", p.received)
	return p, err
}

func (p *puller) close() { _ = p.subscription.Unsubscribe() } // it fails only on a closed connection

// pullPage returns the available messages within limits. If there are none, it waits for the first for up to maxWait.
func (p *puller) pullPage(ctx context.Context, limits pageLimits, maxWait time.Duration) ([]delivery, error) {
	deliveries, err := p.sendRequest(ctx, min(limits.messageCount, p.maxMessageCount), limits.byteCount, maxWait)
	if err == nil && len(deliveries) == 0 && p.hasBacklog && limits == fullPage {
		return p.sendRequest(ctx, 1, 0, maxWait) // the next message is larger than a page
	}
	return deliveries, err
}

// sendRequest sends one pull request and collects its response. A maxBytes of 0 means no limit.
func (p *puller) sendRequest(
	ctx context.Context, maxCount, maxBytes int, maxWait time.Duration,
) (deliveries []delivery, err error) {
	p.requestCount++
	reply := p.inbox + strconv.FormatUint(p.requestCount, 10)
	request, _ := json.Marshal(map[string]any{ // numbers always encode
		"batch": maxCount, "max_bytes": maxBytes, "expires": maxWait, "no_wait": true,
	})
	if err := p.consumer.stream.session.Conn.PublishRequest(p.requestSubject, reply, request); err != nil {
		return nil, err
	}
	ticker := time.NewTicker(maxWait + pullTimeout)
	defer ticker.Stop()
	p.hasBacklog = false
	for byteCount, countAtTick := 0, 0; len(deliveries) < maxCount && (maxBytes == 0 || byteCount < maxBytes); {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ticker.C:
			if len(deliveries) == countAtTick {
				return nil, errPullTimeout
			}
			countAtTick = len(deliveries)
		case msg := <-p.received:
			if msg.Reply == "" && msg.Subject == reply {
				return deliveries, p.handleStatus(msg.Header)
			} else if msg.Reply == "" {
				continue // the status of an earlier request
			}
			d, err := p.parseDelivery(msg)
			if err != nil {
				return nil, err
			}
			if deliveries == nil {
				deliveries = make([]delivery, 0, min(uint64(maxCount), d.pendingCount+1))
			}
			deliveries, byteCount, p.hasBacklog = append(deliveries, d), byteCount+msg.Size(), d.pendingCount > 0
		}
	}
	return deliveries, nil
}

func (p *puller) parseDelivery(msg *nats.Msg) (delivery, error) {
	metadata, err := msg.Metadata()
	if err != nil {
		return delivery{}, err
	}
	// The server numbers the deliveries of a consumer from 1, so a gap shows that one did not arrive here.
	if p.deliveryCount++; metadata.Sequence.Consumer != p.deliveryCount {
		return delivery{}, errDeliveryLost
	}
	return delivery{msg, msg.Reply, metadata.Sequence.Stream, metadata.Timestamp.UnixNano(), metadata.NumPending}, nil
}

// handleStatus returns nil if the status message with header is a normal end of a pull request.
func (p *puller) handleStatus(header nats.Header) error {
	switch code, description := header.Get("Status"), header.Get("Description"); {
	case code == "404", description == "Request Timeout", description == "Batch Completed":
		return nil
	case strings.Contains(description, "Exceeds MaxBytes"):
		p.hasBacklog = true
		return nil
	case code == "503", description == "Consumer Deleted":
		return jetstream.ErrConsumerNotFound
	default:
		return fmt.Errorf("the server ended a pull request with the status %s %s", code, description)
	}
}
