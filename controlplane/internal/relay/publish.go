package relay

import (
	"context"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
)

// publishBatch announces one batch of new events, and adds one batch of older events to a stream that is behind. A long
// refill therefore delays no core NATS subscriber. hasMore is true if another call may find events.
func (s *eventStream) publishBatch(ctx context.Context) (hasMore bool, _ error) {
	events, err := s.outbox.readBatch(ctx, s.lastAnnouncedID)
	if err == nil && len(events) > 0 {
		hasMore, err = true, s.publishEvents(ctx, events, s.isHealthy && s.lastStoredID == s.lastAnnouncedID)
	}
	if err != nil || !s.isHealthy || s.lastStoredID == s.lastAnnouncedID {
		return hasMore, err
	}
	if events, err = s.outbox.readBatch(ctx, s.lastStoredID); err != nil || len(events) == 0 {
		return hasMore, err
	}
	return true, s.publishEvents(ctx, events, true)
}

// publishEvents publishes events, under the refill subject if they have been announced. If confirm is set, it waits for
// the acknowledgement of the last event, which implies that all earlier events are stored.
func (s *eventStream) publishEvents(ctx context.Context, events []event, confirm bool) (err error) {
	for i, e := range events {
		msg := nats.NewMsg(e.formatSubject(e.id <= s.lastAnnouncedID))
		if msg.Data, err = e.encodeBody(); err != nil {
			return err
		}
		// With this header, a stream that is behind rejects the event instead of assigning it a wrong sequence.
		msg.Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatInt(int64(e.id-1), 10))
		s.lastAnnouncedID = max(s.lastAnnouncedID, e.id)
		if confirm && i == len(events)-1 {
			return s.publishConfirmed(ctx, msg, e.id)
		}
		if err := s.js.Conn().PublishMsg(msg); err != nil {
			return err
		}
	}
	return nil
}

func (s *eventStream) publishConfirmed(ctx context.Context, msg *nats.Msg, id model.EventID) error {
	_, err := s.js.PublishMsg(ctx, msg, jetstream.WithRetryAttempts(0))
	switch {
	case err == nil:
		s.lastStoredID, s.failureCount = id, 0
	case ctx.Err() == nil:
		s.isHealthy = false
		s.failureCount++
	}
	return err
}
