package natsapi

import (
	"context"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// EventStream is the component that stores the durable consumers of a group's event stream.
type EventStream interface {
	// WaitForStream returns nil once the stream and its durable consumers have been restored, and an error after their
	// progress has been stored for the last time.
	WaitForStream(ctx context.Context) error
	// SyncConsumers returns once the ledger contains all changes that JetStream has confirmed before the call.
	SyncConsumers(ctx context.Context) error
	// ListConsumers returns the durable consumers.
	ListConsumers() []api.EventConsumer
}

// findDurable returns the durable consumer with the given name, or nil.
func (p *consumerProxy) findDurable(name string) *api.EventConsumer {
	consumers := p.events.ListConsumers()
	if i := slices.IndexFunc(consumers, func(c api.EventConsumer) bool { return c.Name == name }); i >= 0 {
		return &consumers[i]
	}
	return nil
}

// changeDurable sends a request that creates, updates or deletes a durable consumer. It returns JetStream's reply once
// the change is in the ledger.
func (p *consumerProxy) changeDurable(ctx context.Context, request jetStreamRequest, body []byte) (*nats.Msg, error) {
	var err error
	if request.kind == deleteRequest {
		err = p.events.SyncConsumers(ctx) // the deletion of a restored consumer is detected only after it has been listed
	} else if p.findDurable(request.consumer) == nil {
		err = model.ValidateCount("durable consumers", len(p.events.ListConsumers())+1, model.MaxEventConsumers)
	}
	if err != nil {
		return nil, err
	}
	reply, err := p.conn.RequestWithContext(ctx, request.subject, body)
	if err != nil {
		return nil, err
	}
	return reply, p.events.SyncConsumers(ctx)
}
