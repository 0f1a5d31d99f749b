package relay_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/streams"
)

func TestOfflineConsumerReceivesBacklogAfterRestart(t *testing.T) {
	f := newFixture(t)
	offlineConfig, liveConfig := jetstream.ConsumerConfig{Durable: "offline"}, jetstream.ConsumerConfig{Durable: "live"}
	f.createConsumer(offlineConfig)
	live := f.createConsumer(liveConfig)
	expected := slices.Concat(f.commitEvents("retry", 1100), f.commitEvents("callback", 100))
	require.Equal(t, expected, f.consumeEvents(live, len(expected)))
	assert.EqualValues(t, len(expected), f.waitForStream().Msgs)
	assert.EqualValues(t, len(expected), f.relay.ListConsumers()[1].Undelivered)

	f.stop(true)
	f.start()
	newest := f.commitEvents("retry", 1)
	assert.Equal(t, newest, f.consumeEvents(f.createConsumer(liveConfig), 1))
	assert.Equal(t, append(expected, newest...), f.consumeEvents(f.createConsumer(offlineConfig), len(expected)+1))
	assert.EqualValues(t, recentEventCount, f.waitForStream().Msgs)
	assert.Zero(t, f.relay.ListConsumers()[1].Lost)
}

func TestEventsBeyondMaxBacklogAreReportedAsLost(t *testing.T) {
	f := newFixture(t)
	config := jetstream.ConsumerConfig{Durable: "slow"}
	f.createConsumer(config)
	f.createConsumer(jetstream.ConsumerConfig{Durable: "unmatched", FilterSubject: retryFilter})
	ids := f.commitEvents("task", maxBacklog+5)
	assert.EqualValues(t, maxBacklog, f.waitForStream().Msgs)
	assert.EqualValues(t, 5, f.relay.ListConsumers()[0].Lost)

	f.stop(true)
	f.commitEvents("task", 2)
	f.start()
	f.waitForStream()
	consumers := f.relay.ListConsumers()
	assert.EqualValues(t, []int64{7, 0}, []int64{consumers[0].Lost, consumers[1].Lost})
	assert.Equal(t, ids[7:8], f.consumeEvents(f.createConsumer(config), 1))
}

func TestConsumerContinuesAfterLedgerRestore(t *testing.T) {
	f := newFixture(t)
	config := jetstream.ConsumerConfig{Durable: "c"}
	f.commitEvents("retry", 2)
	f.consumeEvents(f.createConsumer(config), 2)
	f.stop(true)
	must.For(t).Get(f.ledger.MarkRestored(f.ctx))
	f.snapshot = must.For(t).Get(f.ledger.Acquire(f.ctx, f.snapshot.Fence.Group, ledger.AcquireRequest{Node: "node"}))
	f.start()
	assert.Equal(t, f.commitEvents("retry", 1), f.consumeEvents(f.createConsumer(config), 1))
	assert.NotZero(t, f.relay.ListConsumers()[0].Lost)
}

func TestRestoredConsumerKeepsPositionWithEachDeliverPolicy(t *testing.T) {
	f := newFixture(t)
	first := f.commitEvents("retry", 1)[0]
	f.waitForStream()
	configs := []jetstream.ConsumerConfig{
		{Durable: "all", Metadata: map[string]string{"key": "value"}},
		{Durable: "last", DeliverPolicy: jetstream.DeliverLastPolicy, AckPolicy: jetstream.AckAllPolicy},
		{Durable: "lastPerSubject", DeliverPolicy: jetstream.DeliverLastPerSubjectPolicy, FilterSubject: retryFilter},
		{Durable: "sequence", DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: first},
		{Durable: "time", DeliverPolicy: jetstream.DeliverByStartTimePolicy, OptStartTime: new(time.Now().Add(-time.Hour))},
		{Durable: "filters", FilterSubjects: []string{retryFilter, "rondo.g.events.callback.>"}},
		{Durable: "noAcks", AckPolicy: jetstream.AckNonePolicy},
		{Durable: "new", DeliverPolicy: jetstream.DeliverNewPolicy},
	}
	for _, config := range configs {
		if consumer := f.createConsumer(config); config.Durable != "new" {
			require.Equal(t, []uint64{first}, f.consumeEvents(consumer, 1), config.Durable)
		}
	}
	f.stop(true)
	expected := f.commitEvents("retry", 2)
	f.start()
	for _, config := range configs {
		assert.Equal(t, expected, f.consumeEvents(f.createConsumer(config), 2), config.Durable)
	}
}

func TestConsumerOutlivesItsStreamButNotItsDeletion(t *testing.T) {
	f := newFixture(t)
	kept := f.createConsumer(jetstream.ConsumerConfig{Durable: "kept", DeliverPolicy: jetstream.DeliverNewPolicy})
	f.createConsumer(jetstream.ConsumerConfig{Durable: "deleted"})
	ids := f.commitEvents("retry", 2)
	f.consumeEvents(kept, 1)
	require.NoError(t, f.js.DeleteConsumer(f.ctx, streams.EventStreamName, "deleted"))
	f.waitForStream()

	require.NoError(t, f.js.DeleteStream(f.ctx, streams.EventStreamName))
	assert.Equal(t, 1, f.waitForStream().Consumers)
	assert.Equal(t, ids[1:], f.consumeEvents(kept, 1))
	f.stop(false)
	f.start()
	assert.Equal(t, 1, f.waitForStream().Consumers)
}

func TestReplacedConsumerStartsAtItsOwnPosition(t *testing.T) {
	f := newFixture(t)
	config := jetstream.ConsumerConfig{Durable: "c"}
	ids := f.commitEvents("retry", 3)
	f.consumeEvents(f.createConsumer(config), 3)
	f.waitForStream()
	must.For(t).Get(f.js.ResetConsumerToSequence(f.ctx, streams.EventStreamName, "c", ids[1]))
	f.stop(true)
	f.start()
	assert.Equal(t, ids[1:], f.consumeEvents(f.createConsumer(config), 2))
}

// TestRandomAcksSurviveRestarts acknowledges events in a random order. After a graceful restart the consumer must
// deliver exactly the unacknowledged events, and after a crash at least those.
func TestRandomAcksSurviveRestarts(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f, rng := newFixture(t), rand.New(rand.NewPCG(seed, 0))
			config := jetstream.ConsumerConfig{Durable: "c", FilterSubject: retryFilter, AckWait: time.Hour}
			f.createConsumer(config)
			unacknowledged, isGraceful := map[uint64]bool{}, true
			for range 5 {
				for range 3 {
					f.commitEvents("task", 1+rng.IntN(2*recentEventCount))
					for _, id := range f.commitEvents("retry", 1+rng.IntN(5)) {
						unacknowledged[id] = true
					}
				}
				consumer := f.createConsumer(config)
				for missing := maps.Clone(unacknowledged); len(missing) > 0; {
					msg := f.fetchEvents(consumer, 1)[0]
					id := f.getEventID(msg)
					require.Contains(t, msg.Subject(), ".retry.")
					require.True(t, missing[id] || !isGraceful, "event %d was delivered after its acknowledgement", id)
					delete(missing, id)
					if !unacknowledged[id] || rng.IntN(3) > 0 {
						require.NoError(t, msg.DoubleAck(f.ctx))
						delete(unacknowledged, id)
					}
					if rng.IntN(4) == 0 {
						require.NoError(t, f.relay.SyncConsumers(f.ctx))
					}
				}
				// After a crash, acknowledged events may still be pending, so no later round can require exactness.
				wasGraceful := rng.IntN(4) > 0
				isGraceful = isGraceful && wasGraceful
				f.stop(wasGraceful)
				f.start()
			}
		})
	}
}
