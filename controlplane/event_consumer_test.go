package controlplane_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/postgres"
	"github.com/rondo/rondo/streams"
)

// eventRecorder records the ids of the events that a consume loop receives, and acknowledges them.
type eventRecorder struct {
	mu  sync.Mutex
	ids []uint64
}

func (r *eventRecorder) handleEvent(msg jetstream.Msg) {
	if metadata, err := msg.Metadata(); err == nil {
		_ = msg.Ack() // a failure causes a redelivery, which the test detects
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ids = append(r.ids, metadata.Sequence.Stream)
	}
}

// waitForEvent returns the ids of all received events, once those include id.
func (r *eventRecorder) waitForEvent(t *testing.T, id uint64) (ids []uint64) {
	t.Helper()
	waitUntil(t, fmt.Sprint("the consume loop has received event ", id), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		ids = slices.Clone(r.ids)
		return slices.Contains(ids, id)
	})
	return ids
}

// connectJetStream returns a client that reconnects promptly and indefinitely.
func (f *fixture) connectJetStream(token string) jetstream.JetStream {
	conn := f.connectNATS(token, nats.MaxReconnects(-1), nats.ReconnectWait(20*time.Millisecond))
	return must.For(f.t).Get(jetstream.New(conn))
}

// startConsumeLoop creates a durable pull consumer of new events, and consumes it until the test ends.
func (f *fixture) startConsumeLoop(token, name string) *eventRecorder {
	js, recorder := f.connectJetStream(token), new(eventRecorder)
	config := jetstream.ConsumerConfig{Durable: name, DeliverPolicy: jetstream.DeliverNewPolicy}
	var consumer jetstream.Consumer
	waitUntil(f.t, "the consumer is created", func() bool {
		var err error
		consumer, err = js.CreateConsumer(f.newPollContext(5*time.Second), streams.EventStreamName, config)
		return err == nil
	})
	// The node must tell the client about a lost pull, before the client detects it by a missed heartbeat.
	failOnTimeout := jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) {
		assert.NotErrorIs(f.t, err, jetstream.ErrNoHeartbeat, name)
		assert.NotErrorIs(f.t, err, jetstream.ErrConsumerDeleted, name)
	})
	loop := must.For(f.t).Get(consumer.Consume(recorder.handleEvent, jetstream.PullExpiry(time.Hour), failOnTimeout))
	f.t.Cleanup(loop.Stop)
	return recorder
}

func (f *fixture) listEventConsumers() []api.EventConsumer {
	return f.getStatus().EventConsumers
}

// createConsumerOfSize creates and deletes a token's event consumer, with a request of requestBytes.
func (f *fixture) createConsumerOfSize(requestBytes int) error {
	js := f.connectJetStream(f.createToken(fmt.Sprint("sized", requestBytes), "viewer"))
	const request = `{"stream_name": "RONDO_EVENTS", "config": {"name": "sized"}}`
	reply := must.For(f.t).Get(js.Conn().RequestWithContext(f.ctx, "$JS.API.CONSUMER.CREATE.RONDO_EVENTS.sized",
		[]byte(request+strings.Repeat(" ", requestBytes-len(request)))))
	if reply.Header.Get("Rondo-Error") != "" {
		return errors.New(string(reply.Data))
	}
	return js.DeleteConsumer(f.ctx, streams.EventStreamName, "sized")
}

// createConsumersUpTo creates event consumers with token until the stream has count of them.
func (f *fixture) createConsumersUpTo(token string, count int, isDurable bool) (err error) {
	js := f.connectJetStream(token)
	existingCount := must.For(f.t).Get(js.Stream(f.ctx, streams.EventStreamName)).CachedInfo().State.Consumers
	for i := existingCount; i < count && err == nil; i++ {
		config := jetstream.ConsumerConfig{Name: fmt.Sprint("c", i), MemoryStorage: true, InactiveThreshold: time.Hour}
		if isDurable {
			config.Durable = config.Name
		}
		_, err = js.CreateConsumer(f.ctx, streams.EventStreamName, config)
	}
	return err
}

func TestConsumeLoopsContinueAfterRestart(t *testing.T) {
	t.Parallel()
	f := startNode(t, newRestartableConfig(t))
	token, pushed := f.createToken("app", "viewer"), new(eventRecorder)
	push := must.For(t).Get(f.connectJetStream(token).CreatePushConsumer(f.ctx, streams.EventStreamName,
		jetstream.ConsumerConfig{Durable: "push", DeliverSubject: nats.NewInbox()}))
	defer must.For(t).Get(push.Consume(pushed.handleEvent)).Stop()
	recorders := []*eventRecorder{f.startConsumeLoop(token, "token"), f.startConsumeLoop(f.Token(), "admin"), pushed}

	var expected []uint64
	for id := uint64(1); id <= 3; id++ {
		if id > 1 {
			f.restartNode()
		}
		f.emitEvent()
		expected = append(expected, id)
		for _, recorder := range recorders {
			require.Equal(t, expected, recorder.waitForEvent(t, id))
		}
		waitUntil(t, "all consumers have acknowledged the event", func() bool {
			return !slices.ContainsFunc(f.listEventConsumers(), func(c api.EventConsumer) bool {
				return c.Position != fmt.Sprint(id)
			})
		})
	}
}

func TestConsumeLoopsContinueWhileNodesAreReplaced(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	var nodes [3]*fixture
	var dataDirectories [3]string
	startMember := func(i int) {
		nodes[i] = must.For(t).Get(startPostgresNode(t, url, dataDirectories[i], "127.0.0.1:0",
			func(c *controlplane.Config) { c.Name = fmt.Sprint("node", i) }))
	}
	for i := range nodes {
		dataDirectories[i] = t.TempDir()
		startMember(i)
	}
	recorders := []*eventRecorder{
		nodes[1].startConsumeLoop(nodes[1].createToken("app", "viewer"), "token"),
		nodes[1].startConsumeLoop(nodes[1].Token(), "admin"),
	}
	// One of the nodes holds the stream, so at least one of these events is published by a restored stream.
	var expected []uint64
	for i := range nodes {
		require.NoError(t, nodes[i].Close())
		survivor := nodes[(i+1)%len(nodes)]
		survivor.getStatus() // waits for an owner; a POST on a connection to the closed node would not be sent again
		survivor.emitEvent()
		expected = append(expected, uint64(i+1))
		for _, recorder := range recorders {
			require.Equal(t, expected, slices.Compact(recorder.waitForEvent(t, uint64(i+1))))
		}
		waitUntil(t, "both consumers have acknowledged the event", func() bool {
			consumers := survivor.listEventConsumers()
			return len(consumers) == 2 && consumers[0].Position == fmt.Sprint(i+1) && consumers[1].Position == fmt.Sprint(i+1)
		})
		startMember(i)
	}
}

func TestTokenConsumersAreLimitedAndDeletedWithTheirToken(t *testing.T) {
	f := startParallelNode(t)
	js := f.connectJetStream(f.createToken("app", "viewer"))
	createConsumer := func(config jetstream.ConsumerConfig) error {
		return getError(js.CreateOrUpdateConsumer(f.ctx, streams.EventStreamName, config))
	}
	assert.ErrorContains(t, createConsumer(jetstream.ConsumerConfig{
		Durable: "large", Metadata: map[string]string{"key": strings.Repeat("x", model.MaxConsumerConfigBytes)},
	}), "the limit is 8192")
	for i := range model.MaxEventConsumers {
		require.NoError(t, createConsumer(jetstream.ConsumerConfig{Durable: fmt.Sprint("c", i)}))
	}
	assert.ErrorContains(t, createConsumer(jetstream.ConsumerConfig{Durable: "excess"}), "over the limit of 100")
	assert.NoError(t, createConsumer(jetstream.ConsumerConfig{Durable: "c0", Description: "updated"}))
	require.NoError(t, js.DeleteConsumer(f.ctx, streams.EventStreamName, "c1"))
	f.emitEvent()
	js.Conn().Close()

	f.restartNode()
	consumers := f.listEventConsumers()
	require.Len(t, consumers, model.MaxEventConsumers-1)
	assert.Equal(t, api.EventConsumer{Name: "c0", Owner: "app", Undelivered: 1}, consumers[0])
	assert.Contains(t, f.getResponseText("/metrics"),
		`rondo_event_consumer_lag{consumer="c0",group="default"} 1`)

	must.For(t).Get(f.api.DeleteResource(f.ctx, "token", "app"))
	f.createToken("app", "viewer")
	waitUntil(t, "the revoked token's consumers are deleted", func() bool { return len(f.listEventConsumers()) == 0 })
	f.restartNode()
	assert.Empty(t, f.listEventConsumers())
}

func TestConsumerIsInLedgerWhenItsCreationIsConfirmed(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	f := must.For(t).Get(startPostgresNode(t, url, t.TempDir(), ""))
	store := ledger.New(must.For(t).Get(postgres.Open(f.ctx, url)))
	defer func() { require.NoError(t, store.Close()) }()
	js := f.connectJetStream(f.createToken("app", "viewer"))
	listRows := func() []*ledger.Consumer {
		return must.For(t).Get(store.ListConsumers(f.ctx, ledger.Group{Name: "default"}, streams.EventStreamName))
	}
	for range 10 {
		must.For(t).Get(js.CreateConsumer(f.ctx, streams.EventStreamName, jetstream.ConsumerConfig{Durable: "c"}))
		require.Len(t, listRows(), 1)
		require.NoError(t, js.DeleteConsumer(f.ctx, streams.EventStreamName, "c"))
		require.Empty(t, listRows())
	}
}
