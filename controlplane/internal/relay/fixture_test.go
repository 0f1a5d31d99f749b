package relay_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/rondo/rondo/controlplane/internal/relay"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/sqlite"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/broker"
	"github.com/rondo/rondo/streams/wire"
)

const (
	recentEventCount = 10
	maxBacklog       = 3000
	waitTimeout      = time.Minute
	pollInterval     = 5 * time.Millisecond
	retryFilter      = "rondo.g.events.retry.>"
)

// fixture is a relay with its own broker and SQLite ledger. js is a client in the group's account.
type fixture struct {
	t        *testing.T
	ctx      context.Context
	ledger   *ledger.Ledger
	snapshot *ledger.Snapshot
	broker   *broker.Broker
	relay    *relay.Relay
	js       jetstream.JetStream
	conns    []*nats.Conn
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 5*waitTimeout)
	t.Cleanup(cancel)
	f := &fixture{t: t, ctx: ctx, ledger: ledger.New(must.For(t).Get(sqlite.Open(filepath.Join(t.TempDir(), "ledger"))))}
	must.For(t).Get(f.ledger.EnsureGroup(ctx, "first", model.GroupSettings{})) // so that event ids do not start at 1
	group := must.For(t).Get(f.ledger.EnsureGroup(ctx, "g", model.GroupSettings{}))
	f.snapshot = must.For(t).Get(f.ledger.Acquire(ctx, group, ledger.AcquireRequest{Node: "node"}))
	f.start()
	t.Cleanup(func() {
		f.stop(false)
		require.NoError(t, f.ledger.Close())
	})
	return f
}

// start starts a broker without streams, and a relay.
func (f *fixture) start() {
	logger := slog.New(slog.NewTextHandler(f.t.Output(), nil))
	f.broker = must.For(f.t).Get(broker.Start(broker.Config{
		Address: "127.0.0.1:0", StoreDirectory: f.t.TempDir(), Secret: "secret", Logger: logger,
	}))
	f.conns = []*nats.Conn{must.For(f.t).Get(f.broker.Connect("g")), must.For(f.t).Get(f.broker.Connect("g"))}
	f.js = must.For(f.t).Get(jetstream.New(f.conns[0]))
	f.relay = relay.New(relay.Config{
		Conn: f.conns[1], Ledger: f.ledger, Group: f.snapshot.Fence.Group, Node: "node",
		RecentEventCount: recentEventCount, MaxBacklog: maxBacklog, Logger: logger,
	})
	require.NoError(f.t, f.relay.Start(f.ctx))
	require.NoError(f.t, f.relay.WaitForStream(f.ctx))
}

func (f *fixture) stop(isGraceful bool) {
	f.relay.Stop(isGraceful)
	for _, conn := range f.conns {
		conn.Close()
	}
	f.broker.Stop()
}

// commitEvents adds count events of one kind to the outbox, and returns their ids.
func (f *fixture) commitEvents(kind string, count int) (ids []uint64) {
	state, stored := &f.snapshot.GroupState, new(wire.EventPage)
	page := &model.EventPage{First: state.LastEvent + 1, At: model.FromTime(time.Now())}
	for range count {
		state.LastEvent++
		ids = append(ids, uint64(state.LastEvent))
		stored.Events = append(stored.Events, &wire.Event{Kind: kind, Name: "f", State: "dead"})
	}
	page.Last, page.Data = state.LastEvent, must.For(f.t).Get(proto.Marshal(stored))
	changes := &ledger.Changes{GroupState: *state}
	changes.Events.Created = []*model.EventPage{page}
	require.NoError(f.t, f.ledger.Commit(f.ctx, f.snapshot.Fence, changes))
	f.relay.Wake()
	return ids
}

// waitForStream waits until the stream has the last event and has been checked, and returns its state.
func (f *fixture) waitForStream() jetstream.StreamState {
	require.Eventually(f.t, func() bool {
		stream, err := f.js.Stream(f.ctx, streams.EventStreamName)
		return err == nil && stream.CachedInfo().State.LastSeq == uint64(f.snapshot.GroupState.LastEvent)
	}, waitTimeout, pollInterval)
	require.NoError(f.t, f.relay.SyncConsumers(f.ctx))
	return must.For(f.t).Get(f.js.Stream(f.ctx, streams.EventStreamName)).CachedInfo().State
}

// createConsumer creates the consumer, unless it exists with the same configuration.
func (f *fixture) createConsumer(config jetstream.ConsumerConfig) jetstream.Consumer {
	consumer := must.For(f.t).Get(f.js.CreateConsumer(f.ctx, streams.EventStreamName, config))
	require.NoError(f.t, f.relay.SyncConsumers(f.ctx))
	return consumer
}

// fetchEvents returns the next count messages of consumer.
func (f *fixture) fetchEvents(consumer jetstream.Consumer, count int) (messages []jetstream.Msg) {
	for msg := range must.For(f.t).Get(consumer.Fetch(count, jetstream.FetchMaxWait(waitTimeout))).Messages() {
		messages = append(messages, msg)
	}
	require.Len(f.t, messages, count)
	return messages
}

// consumeEvents acknowledges the next count events of consumer, and returns their ids.
func (f *fixture) consumeEvents(consumer jetstream.Consumer, count int) (ids []uint64) {
	const batchSize = 500
	for len(ids) < count {
		for _, msg := range f.fetchEvents(consumer, min(batchSize, count-len(ids))) {
			if consumer.CachedInfo().Config.AckPolicy != jetstream.AckNonePolicy {
				require.NoError(f.t, msg.DoubleAck(f.ctx))
			}
			ids = append(ids, f.getEventID(msg))
		}
	}
	return ids
}

func (f *fixture) getEventID(msg jetstream.Msg) uint64 {
	return must.For(f.t).Get(msg.Metadata()).Sequence.Stream
}
