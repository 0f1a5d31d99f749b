package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/wallclock"
)

// messageManifest defines functions that run on stock NATS clients, and a trigger that runs one of them.
const messageManifest = `
functions:
  - {name: review, executor: jetstream, description: Runs on an ordinary JetStream consumer}
  - {name: quote, executor: nats, description: Runs on a core NATS queue subscriber}
triggers:
  - {name: large-orders, subject: "orders.*.created", function: review, when: "args.total > 100"}
`

type order struct {
	ID    int64 `json:"id"`
	Total int64 `json:"total"`
}

// startSubscribers applies messageManifest, and serves its functions with only the NATS client.
func startSubscribers(ctx context.Context, client *api.Client, conn *nats.Conn) error {
	if _, err := client.ApplyManifest(ctx, "demo", []byte(messageManifest), false); err != nil {
		return err
	}
	// A reply that is lost leaves its task to be retried, so the handlers ignore the errors of replies.
	_, err := conn.QueueSubscribe("rondo.default.invoke.quote.*", "demo", func(msg *nats.Msg) {
		_ = msg.Respond(fmt.Appendf(nil, `{"shippingCents": %d}`, 490+len(msg.Data)))
	})
	if err != nil {
		return err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	consumer, err := js.Consumer(ctx, "RONDO_TASKS", "review")
	if err != nil {
		return err
	}
	_, err = consumer.Consume(func(msg jetstream.Msg) {
		var received order
		if err := json.Unmarshal(msg.Data(), &received); err != nil {
			_ = msg.TermWithReason(err.Error())
		} else {
			_ = conn.Publish(msg.Reply(), fmt.Appendf(nil, `{"approved": %t}`, received.Total < 1000))
		}
	})
	return err
}

// publishSampleOrders publishes an order every few seconds, as an application would, until ctx is cancelled.
func publishSampleOrders(ctx context.Context, conn *nats.Conn) error {
	for id := int64(1); ; id++ {
		body := fmt.Appendf(nil, `{"id": %d, "total": %d}`, id, id*370%1200)
		if err := conn.Publish("orders.eu.created", body); err != nil {
			return err
		}
		if !wallclock.Sleep(ctx, 3*time.Second) {
			return nil
		}
	}
}
