package chaos

import (
	"context"
	"encoding/json"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/streams"
)

// eventConsumer reads the event stream through a durable consumer that it creates only once.
type eventConsumer struct {
	conn *nats.Conn
	loop sync.WaitGroup

	mu         sync.Mutex
	isReceived map[int64]bool
}

// startEventConsumer must be called before the group's first event.
func startEventConsumer(ctx context.Context, http *api.Client, brokers string) (*eventConsumer, error) {
	token, err := http.CreateToken(ctx, "events", "viewer")
	if err != nil {
		return nil, err
	}
	c := &eventConsumer{isReceived: map[int64]bool{}}
	if c.conn, err = connectNATS(brokers, nats.Token(token.Token)); err != nil {
		return nil, err
	}
	js, _ := jetstream.New(c.conn) // fails only for an invalid option
	var consumer jetstream.Consumer
	// A cluster creates the stream after it has elected a leader.
	if err := retryUntilTimeout(ctx, func(ctx context.Context) (err error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		config := jetstream.ConsumerConfig{Durable: "chaos", AckWait: requestTimeout}
		consumer, err = js.CreateOrUpdateConsumer(ctx, streams.EventStreamName, config)
		return err
	}); err != nil {
		c.conn.Close()
		return nil, err
	}
	c.loop.Go(func() {
		for !c.conn.IsClosed() && sleepContext(ctx, 50*time.Millisecond) {
			c.fetchEvents(consumer)
		}
	})
	return c, nil
}

// fetchEvents ignores errors, because faults cause them and the check finds every event that is missed.
func (c *eventConsumer) fetchEvents(consumer jetstream.Consumer) {
	batch, err := consumer.Fetch(1000, jetstream.FetchMaxWait(time.Second))
	if err != nil {
		return
	}
	for msg := range batch.Messages() {
		var event api.Event
		_ = json.Unmarshal(msg.Data(), &event)
		id, _ := strconv.ParseInt(event.ID, 10, 64)
		c.mu.Lock()
		c.isReceived[id] = true
		c.mu.Unlock()
		_ = msg.Ack()
	}
}

// copyReceivedIDs returns the set of the ids that have been received.
func (c *eventConsumer) copyReceivedIDs() map[int64]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.isReceived)
}

// close is idempotent.
func (c *eventConsumer) close() {
	c.conn.Close()
	c.loop.Wait()
}

// listMissedEvents returns the ids from 1 to lastID that are not in isReceived.
func listMissedEvents(isReceived map[int64]bool, lastID int64) (ids []int64) {
	for id := int64(1); id <= lastID; id++ {
		if !isReceived[id] {
			ids = append(ids, id)
		}
	}
	return ids
}
