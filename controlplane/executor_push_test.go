package controlplane_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/streams"
)

const scanTasks = "rondo.default.tasks.scan.*"

func TestPushConsumerReceivesUpToMaxAckPending(t *testing.T) {
	forEachTokenKind(t, scanManifest, func(t *testing.T, f *fixture, token string) {
		s := f.connectSubscriber(token)
		legacy := must.For(t).Get(s.conn.JetStream())
		subscription := must.For(t).Get(legacy.SubscribeSync(scanTasks, nats.MaxAckPending(2)))
		ids := []string{f.submitTask("scan", "1"), f.submitTask("scan", "2"), f.submitTask("scan", "3")}
		receive := func() *nats.Msg { return must.For(t).Get(subscription.NextMsg(waitTimeout)) }
		first, second := receive(), receive()
		f.waitForSlots(2)
		assert.Equal(t, "ready", f.getTask(ids[2]).State)
		require.NoError(t, first.Ack())
		require.NoError(t, receive().Ack())
		require.NoError(t, second.Ack())
		for _, id := range ids {
			f.expectTaskEnd(id, "succeeded", "succeeded")
		}
	})
}

func TestPushConsumerDeliversOnlyWhileSubscribed(t *testing.T) {
	forEachTokenKind(t, scanManifest, func(t *testing.T, f *fixture, token string) {
		s, inbox := f.connectSubscriber(token), nats.NewInbox()
		config := jetstream.ConsumerConfig{
			Durable: "mine", FilterSubject: scanTasks, DeliverSubject: inbox, IdleHeartbeat: 100 * time.Millisecond,
		}
		must.For(t).Get(s.js.CreatePushConsumer(s.ctx, streams.TaskStreamName, config))
		for range 2 {
			id := f.submitTask("scan", "1")
			subscription := must.For(t).Get(s.conn.SubscribeSync(inbox))
			msg := &nats.Msg{}
			for msg.Reply == "" {
				msg = must.For(t).Get(subscription.NextMsg(waitTimeout))
			}
			require.NoError(t, msg.Ack())
			f.expectTaskEnd(id, "succeeded", "succeeded")
			heartbeat := must.For(t).Get(subscription.NextMsg(waitTimeout))
			assert.Equal(t, fmt.Sprint(must.For(t).Get(msg.Metadata()).Sequence.Consumer), heartbeat.Header.Get("Nats-Last-Consumer"))
			require.NoError(t, subscription.Unsubscribe())
			waitUntil(t, "the subscriber has left", func() bool { return len(f.listWorkers()) == 0 })
		}
	})
}

func TestPushConsumerRejectsInvalidUse(t *testing.T) {
	s := startWithSubscriber(t, scanManifest)
	create := func(name, subject string) error {
		config := jetstream.ConsumerConfig{Durable: name, FilterSubject: scanTasks, DeliverSubject: subject}
		return getError(s.js.CreateOrUpdatePushConsumer(s.ctx, streams.TaskStreamName, config))
	}
	assert.ErrorContains(t, create("scan", "_INBOX.a"), "give a push consumer another name")
	assert.ErrorContains(t, create("mine", "orders.created"), "must start with _INBOX.")
	assert.ErrorContains(t, create("mine", "_INBOX.*"), "no wildcard")
	require.NoError(t, create("mine", "_INBOX.a"))
	reply := must.For(t).Get(s.conn.RequestWithContext(s.ctx, streams.TaskPullPrefix+"mine", nil))
	assert.Equal(t, "Consumer is push based", reply.Header.Get("Description"))
	require.NoError(t, create("mine", "_INBOX.b"))
	must.For(t).Get(s.conn.SubscribeSync("_INBOX.b"))
	assert.ErrorContains(t, create("mine", "_INBOX.c"), "has a subscriber")
}
