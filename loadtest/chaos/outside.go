package chaos

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/testkit/natsserver"
)

// runOutsideServer runs a stock NATS server that syncs every write, until ctx is done.
func runOutsideServer(ctx context.Context, directory string, port int, onReady func()) error {
	s, err := natsserver.New(ctx, filepath.Join(directory, outsideRole), func(o *server.Options) {
		o.Port, o.SyncAlways = port, true
	})
	if err != nil {
		return err
	}
	defer s.Stop()
	onReady()
	<-ctx.Done()
	return nil
}

// outsideClient is the application's client of the outside server.
type outsideClient struct{ jetstream.JetStream }

// connectOutside connects to the outside server at url, and creates its streams.
func connectOutside(ctx context.Context, url string) (outsideClient, error) {
	conn, err := connectNATS(url, nats.ReconnectBufSize(-1))
	if err != nil {
		return outsideClient{}, err
	}
	js, _ := jetstream.New(conn) // fails only for an invalid option
	for _, name := range []string{inputStream, resultStream} {
		config := jetstream.StreamConfig{Name: name, Subjects: []string{name + ".*"}, Storage: jetstream.FileStorage}
		if _, err := js.CreateStream(ctx, config); err != nil {
			conn.Close()
			return outsideClient{}, err
		}
	}
	return outsideClient{js}, nil
}

// readStream returns all messages of the stream name, in order.
func (c outsideClient) readStream(ctx context.Context, name string) (messages []*nats.Msg, err error) {
	consumer, err := c.CreateConsumer(ctx, name, jetstream.ConsumerConfig{
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, InactiveThreshold: time.Minute,
	})
	if err != nil {
		return nil, err
	}
	for messageCount := int(consumer.CachedInfo().NumPending); len(messages) < messageCount; {
		batch, err := consumer.Fetch(min(1000, messageCount-len(messages)), jetstream.FetchContext(ctx))
		if err != nil {
			return nil, err
		}
		for msg := range batch.Messages() {
			messages = append(messages, &nats.Msg{Subject: msg.Subject(), Header: msg.Headers(), Data: msg.Data()})
		}
		if err := errors.Join(batch.Error(), ctx.Err()); err != nil {
			return nil, err
		}
	}
	return messages, nil
}
