package natsapi

import (
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/streams/broker"
)

func TestIngressConnDropsNoMessageWhileHandlerLags(t *testing.T) {
	b, err := broker.Start(broker.Config{
		Address: "127.0.0.1:0", StoreDirectory: t.TempDir(), Secret: "test", Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	defer b.Stop()
	var in ingressConn
	in.conn, err = b.Connect("default", in.applyBackpressure)
	require.NoError(t, err)
	defer in.conn.Close()
	const messages, size = 6 * maxPendingBytes / (16 << 10), 16 << 10
	handled := make(chan struct{})
	subscription, err := in.conn.Subscribe("in", func(*nats.Msg) { handled <- struct{}{} })
	require.NoError(t, err)
	require.NoError(t, subscription.SetPendingLimits(-1, 2*maxPendingBytes))
	require.NoError(t, in.setSubscriptions(subscription))

	publisher, err := b.Connect("default")
	require.NoError(t, err)
	defer publisher.Close()
	for range messages {
		require.NoError(t, publisher.Publish("in", make([]byte, size)))
	}
	require.NoError(t, publisher.Flush())
	for n := range messages {
		select {
		case <-handled:
		case <-time.After(time.Minute):
			t.Fatalf("received %d messages, expected %d", n, messages)
		}
	}
}
