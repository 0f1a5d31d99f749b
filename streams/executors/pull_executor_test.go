package executors

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/broker"
	"github.com/rondo/rondo/streams/wire"
)

func TestDeferredAckWaitsForRoundOfItsAttempt(t *testing.T) {
	l := newTestLoop()
	x, e := l.pulls, l.resolveEndpoint("jetstream/f")
	openRound := func(name string) *carrier {
		x.carriers[name] = &carrier{executor: x, round: &round{startedAt: l.uptime}}
		x.openRoundCount++
		l.uptime++
		return x.carriers[name]
	}
	own, other := openRound("own"), openRound("other")
	a := addSentAttempt(e, new(wire.Envelope), 1)
	for _, deliveryID := range []int{7, 8} { // 8 belongs to no attempt
		x.handleAck(testToken, &nats.Msg{Subject: fmt.Sprintf("%sf.1.%d.1.0.0", streams.TaskAckPrefix, deliveryID)})
	}
	l.uptime++
	openRound("later")
	other.endRound()
	a.markDelivered(new(clientBuffer), testToken, 7)
	own.endRound()
	assert.Equal(t, []model.Outcome{model.OutcomeSucceeded}, listOutcomes(e))
	assert.Empty(t, x.deferred, "no message waits for a round that started after it arrived")
}

func TestHandleAckWithholdsConfirmationForUnidentifiedAttempt(t *testing.T) {
	l := newTestLoop()
	e := l.resolveEndpoint("jetstream/f")
	e.recoverEnvelope(&wire.Envelope{ClaimId: 1, Tasks: []*wire.TaskAssignment{{Id: 1}, {Id: 2, DeliveryId: 20}}})
	e.isReporting = true // a confirmation then waits in e.unreported.callbacks
	ack := &nats.Msg{Subject: streams.TaskAckPrefix + "f.1.19.1.0.0", Reply: "_INBOX.1", Data: []byte("+ACK")}

	l.pulls.handleAck(testToken, ack)
	assert.Empty(t, e.unreported.callbacks, "the acknowledgement may be that of task 1, which will run again")

	e.attempts[1].fail(model.OutcomeLost, "")
	l.pulls.handleAck(testToken, ack)
	assert.Len(t, e.unreported.callbacks, 1, "the acknowledgement is now late or repeated")
}

func TestPlanDeliveriesBalancesLoadWithinDemand(t *testing.T) {
	b := must.For(t).Get(broker.Start(broker.Config{
		Address: "127.0.0.1:0", StoreDirectory: t.TempDir(), Secret: "secret", Logger: slog.New(slog.DiscardHandler),
	}))
	defer b.Stop()
	conn := must.For(t).Get(b.Connect("g"))
	defer conn.Close()
	must.For(t).Get(conn.SubscribeSync("_INBOX.true"))
	require.NoError(t, conn.Flush())

	proptest.Check(t, func(t *rapid.T) {
		l := newTestLoop()
		l.config.Broker = b
		q := &pullQueue{executor: l.pulls, loop: l, endpoint: l.resolveEndpoint("f"), inboxes: map[inboxKey]*inbox{}}
		demands, totalDemand := map[*inbox]int{}, 0
		for i := range rapid.IntRange(0, 8).Draw(t, "inboxCount") {
			isSubscribed := rapid.Bool().Draw(t, "isSubscribed")
			in := &inbox{queue: q, inboxKey: inboxKey{model.NodeOwner, fmt.Sprint("_INBOX.", isSubscribed)}}
			in.buffer.inFlightCount, demands[in] = rapid.IntRange(0, 6).Draw(t, "inFlightCount"), 0
			for _, batch := range rapid.SliceOfN(rapid.IntRange(1, 5), 0, 3).Draw(t, "batches") {
				in.pulls, q.pullCount = append(in.pulls, &pull{remainingCount: batch}), q.pullCount+1
				if isSubscribed {
					demands[in], totalDemand = demands[in]+batch, totalDemand+batch
				}
			}
			q.inboxes[inboxKey{subject: fmt.Sprint(i)}] = in
		}
		attemptCount := rapid.IntRange(1, 40).Draw(t, "attemptCount")
		chosen, plannedCount := q.planDeliveries(attemptCount)
		require.Equal(t, min(attemptCount, totalDemand), plannedCount)
		for _, in := range chosen {
			plannedCount -= in.sendingCount
			require.LessOrEqual(t, in.sendingCount, demands[in])
			for other, demand := range demands {
				if other.sendingCount < demand {
					require.LessOrEqual(t, in.buffer.inFlightCount+in.sendingCount, other.buffer.inFlightCount+other.sendingCount+1,
						"an inbox with a lower load accepts another message")
				}
			}
		}
		require.Zero(t, plannedCount, "messages that are planned for none of the chosen inboxes")
	})
}
