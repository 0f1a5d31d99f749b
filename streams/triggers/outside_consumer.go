package triggers

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/streams/connections"
)

const (
	// ackWait only repairs a lost acknowledgement. A lost message is read again by the next consumer.
	ackWait        = 5 * time.Minute
	requestTimeout = 5 * time.Second
)

// outsideStream manages the consumers of one trigger on a stream. Their names are consumerPrefix and a number that
// increases.
type outsideStream struct {
	jetstream.Stream
	session                             *connections.Session
	consumerPrefix, consumerDescription string
}

func (s *outsideStream) getRetention() jetstream.RetentionPolicy {
	return s.CachedInfo().Config.Retention
}

func (s *outsideStream) isWorkQueue() bool { return s.getRetention() == jetstream.WorkQueuePolicy }

// listConsumers returns the names of the trigger's consumers, oldest first.
func (s *outsideStream) listConsumers(ctx context.Context) (names []string, err error) {
	lister := s.ConsumerNames(ctx)
	for name := range lister.Name() {
		if strings.HasPrefix(name, s.consumerPrefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, lister.Err()
}

func (s *outsideStream) deleteConsumers(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := s.DeleteConsumer(ctx, name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return err
		}
	}
	return nil
}

// replaceConsumers creates a consumer whose first message is at cursor, and deletes the existing ones. A work-queue
// stream allows only one consumer for a subject. An interest stream drops the messages that no consumer waits for, so
// its newest consumer is deleted last.
func (s *outsideStream) replaceConsumers(
	ctx context.Context, existing []string, cursor streamCursor,
) (*outsideConsumer, error) {
	number, firstKept := time.Now().UnixMilli(), len(existing)
	if len(existing) > 0 {
		newest, _ := strconv.ParseInt(strings.TrimPrefix(existing[len(existing)-1], s.consumerPrefix), 10, 64)
		if number = max(number, newest+1); s.getRetention() == jetstream.InterestPolicy {
			firstKept--
		}
	}
	if err := s.deleteConsumers(ctx, existing[:firstKept]); err != nil {
		return nil, err
	}
	config := s.buildConsumerConfig(s.consumerPrefix+strconv.FormatInt(number, 10), cursor)
	consumer, err := s.CreateConsumer(ctx, config)
	if getErrorCode(err) == codeMaxAckPendingExceeded {
		config.MaxAckPending = 0 // the server's default respects its limit
		consumer, err = s.CreateConsumer(ctx, config)
	}
	if err != nil {
		return nil, err
	}
	return &outsideConsumer{consumer, s}, s.deleteConsumers(ctx, existing[firstKept:])
}

func (s *outsideStream) buildConsumerConfig(name string, cursor streamCursor) jetstream.ConsumerConfig {
	config := jetstream.ConsumerConfig{
		Durable: name, Description: s.consumerDescription, FilterSubject: cursor.source.Filter,
		AckPolicy: jetstream.AckAllPolicy, AckWait: ackWait, MaxAckPending: pagesPerAckWindow * fullPage.messageCount,
	}
	switch {
	case s.isWorkQueue():
		config.AckPolicy = jetstream.AckExplicitPolicy // the only policy that it allows, with delivery from its start
	case cursor.isTimeBased():
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, new(time.Unix(0, cursor.Timestamp))
	case cursor.sequence > 0:
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, cursor.sequence
	}
	return config
}

// outsideConsumer is the current consumer of a trigger.
type outsideConsumer struct {
	jetstream.Consumer
	stream *outsideStream
}

// acknowledge acknowledges deliveries. If mustConfirm is true, it returns once the server has applied that.
func (c *outsideConsumer) acknowledge(ctx context.Context, deliveries []delivery, mustConfirm bool) error {
	if len(deliveries) == 0 {
		return nil
	}
	conn, last := c.stream.session.Conn, len(deliveries)-1
	if c.stream.isWorkQueue() {
		for _, d := range deliveries[:last] {
			if err := conn.Publish(d.ackSubject, nil); err != nil {
				return err
			}
		}
	}
	if !mustConfirm {
		return conn.Publish(deliveries[last].ackSubject, nil)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := conn.RequestWithContext(ctx, deliveries[last].ackSubject, nil)
	return err
}
