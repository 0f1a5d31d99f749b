package relay

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
)

// maxUnacknowledged limits the length of [progress.Unacknowledged]. Later events count as not delivered.
const maxUnacknowledged = 10_000

// progress records which events a consumer still needs: those in Unacknowledged, and those after LastDeliveredID.
// It may include events that the consumer has acknowledged, but never omits one that it has not.
type progress struct {
	// Position is the id up to which the consumer needs no event. It is at most LastDeliveredID.
	Position        model.EventID `json:"-"`
	LastDeliveredID model.EventID `json:"lastDeliveredId"`
	// Unacknowledged has ids after Position and up to LastDeliveredID, in increasing order.
	Unacknowledged []model.EventID `json:"unacknowledged,omitempty"`
	// DeliveryCount is the consumer sequence of the last delivery.
	DeliveryCount uint64 `json:"deliveryCount"`
}

// skipTo records that the consumer needs no event up to id.
func (p *progress) skipTo(id model.EventID) {
	p.Position, p.LastDeliveredID = max(p.Position, id), max(p.LastDeliveredID, id)
	p.Unacknowledged = slices.DeleteFunc(p.Unacknowledged, func(pending model.EventID) bool { return pending <= id })
}

// update advances p to the state in info. acks has the events that were acknowledged since the previous update, and
// before info was requested.
func (p *progress) update(
	ctx context.Context, source outbox, info *server.ConsumerInfo, acks map[model.EventID]bool,
) error {
	delivered := model.EventID(info.Delivered.Stream)
	p.DeliveryCount = info.Delivered.Consumer
	if info.NumAckPending == 0 {
		p.skipTo(delivered)
		return nil
	}
	p.skipTo(model.EventID(info.AckFloor.Stream))
	p.Unacknowledged = slices.DeleteFunc(p.Unacknowledged, func(id model.EventID) bool { return acks[id] })
	filters := listFilters(info.Config)
	return source.scanEvents(ctx, p.LastDeliveredID, delivered, func(e event) bool {
		if !acks[e.id] && matchesFilters(filters, e) {
			if len(p.Unacknowledged) == maxUnacknowledged {
				return false
			}
			p.Unacknowledged = append(p.Unacknowledged, e.id)
		}
		p.LastDeliveredID = e.id
		return true
	})
}

// skipFilteredEvents advances p over the events of stream that match none of the consumer's filters. JetStream does not
// report those as delivered, so an idle consumer would otherwise retain them.
func (p *progress) skipFilteredEvents(ctx context.Context, stream jetstream.Stream, info *server.ConsumerInfo) error {
	filters, last := listFilters(info.Config), model.EventID(stream.CachedInfo().State.LastSeq)
	// NumPending is updated asynchronously, so it only saves the requests below and cannot replace them.
	if len(filters) == 0 || info.NumPending > 0 || info.NumAckPending > 0 || p.Position >= last {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, jetStreamTimeout)
	defer cancel()
	for _, filter := range filters {
		next, err := stream.GetMsg(ctx, uint64(p.Position+1), jetstream.WithGetMsgSubject(filter))
		if err == nil {
			last = min(last, model.EventID(next.Sequence)-1)
		} else if !errors.Is(err, jetstream.ErrMsgNotFound) {
			return err
		}
	}
	p.skipTo(last)
	return nil
}

// toConsumerState returns the JetStream state of a consumer that needs the same events as p. Their acknowledgement
// deadlines have expired, because a client's acknowledgement may have been lost together with the stream.
func (p *progress) toConsumerState() *server.ConsumerState {
	pendingCount := uint64(len(p.Unacknowledged))
	delivered := server.SequencePair{Consumer: max(p.DeliveryCount, pendingCount), Stream: uint64(p.LastDeliveredID)}
	state := &server.ConsumerState{Delivered: delivered, AckFloor: delivered, Pending: map[uint64]*server.Pending{}}
	if pendingCount > 0 {
		state.AckFloor.Consumer, state.AckFloor.Stream = delivered.Consumer-pendingCount, uint64(p.Unacknowledged[0]-1)
	}
	deliveredAt := time.Now().Add(-model.MaxEventBacklogAge).UnixNano()
	for i, id := range p.Unacknowledged {
		state.Pending[uint64(id)] = &server.Pending{Sequence: state.AckFloor.Consumer + uint64(i) + 1, Timestamp: deliveredAt}
	}
	return state
}

func listFilters(config *server.ConsumerConfig) []string {
	if config.FilterSubject != "" {
		return []string{config.FilterSubject}
	}
	return config.FilterSubjects
}

func matchesFilters(filters []string, e event) bool {
	if len(filters) == 0 {
		return true
	}
	subject := e.formatSubject(false)
	return slices.ContainsFunc(filters, func(filter string) bool { return server.SubjectMatchesFilter(subject, filter) })
}
