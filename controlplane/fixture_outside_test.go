package controlplane_test

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/natsserver"
)

// outsideFixture is a node whose connection "production" reaches an outside server with the stream ORDERS. The
// messages are consecutive numbers from 1. No worker runs, so the tasks stay in the ledger as they were created.
type outsideFixture struct {
	*fixture
	server *natsserver.Server
	js     jetstream.JetStream
	// stream is the handle of ORDERS, and publishedCount the number in the newest message.
	stream         jetstream.Stream
	publishedCount int
}

func startOutsideFixture(
	t *testing.T, retention jetstream.RetentionPolicy, configure ...func(*server.Options),
) *outsideFixture {
	return attachOutsideServer(startParallelNode(t), retention, configure...)
}

func attachOutsideServer(
	node *fixture, retention jetstream.RetentionPolicy, configure ...func(*server.Options),
) *outsideFixture {
	f := &outsideFixture{fixture: node, server: natsserver.StartForTest(node.t, configure...)}
	f.js = f.server.ConnectForTest(f.t)
	f.createStream(jetstream.StreamConfig{Retention: retention})
	f.saveConnection(model.Connection{URL: model.NewSecret(f.server.URL())})
	return f
}

// runForEachRetention runs body as a parallel subtest for each retention policy.
func runForEachRetention(t *testing.T, body func(*testing.T, *outsideFixture)) {
	t.Parallel()
	for _, retention := range []jetstream.RetentionPolicy{
		jetstream.LimitsPolicy, jetstream.InterestPolicy, jetstream.WorkQueuePolicy,
	} {
		t.Run(retention.String(), func(t *testing.T) { body(t, startOutsideFixture(t, retention)) })
	}
}

// createStream creates or updates ORDERS.
func (f *outsideFixture) createStream(config jetstream.StreamConfig) {
	config.Name, config.Subjects = "ORDERS", []string{"orders.>"}
	f.stream = must.For(f.t).Get(f.js.CreateOrUpdateStream(f.ctx, config))
}

func (f *outsideFixture) saveConnection(connection model.Connection) {
	connection.Name = "production"
	must.For(f.t).Get(api.NewTriggerClient(f.api).PutConnection(f.ctx, connection))
}

// saveTrigger saves the trigger "index", which reads ORDERS unless trigger names another stream.
func (f *outsideFixture) saveTrigger(trigger model.MessageTrigger) {
	trigger.Name, trigger.Function, trigger.Connection = "index", "index", "production"
	trigger.Stream = cmp.Or(trigger.Stream, "ORDERS")
	must.For(f.t).Get(api.NewTriggerClient(f.api).PutTrigger(f.ctx, "index", api.TriggerOverride{MessageTrigger: trigger}))
}

// startTrigger saves trigger, and waits until its consumer exists.
func (f *outsideFixture) startTrigger(trigger model.MessageTrigger) {
	f.saveTrigger(trigger)
	waitUntil(f.t, "the consumer has the filter "+trigger.Subject, func() bool {
		consumers := f.listConsumers()
		return len(consumers) == 1 && consumers[0].Config.FilterSubject == trigger.Subject
	})
}

// pauseTrigger returns once the paused trigger has replaced the consumer that it was pulling from.
func (f *outsideFixture) pauseTrigger() {
	previous := f.listConsumers()[0].Name
	must.For(f.t).Get(f.api.SetPaused[api.TriggerDetails](f.ctx, "trigger", "index", true))
	waitUntil(f.t, "the consumer is replaced", func() bool {
		consumers := f.listConsumers()
		return len(consumers) == 1 && consumers[0].Name != previous
	})
}

func (f *outsideFixture) resumeTrigger() {
	must.For(f.t).Get(f.api.SetPaused[api.TriggerDetails](f.ctx, "trigger", "index", false))
}

func (f *outsideFixture) listConsumers() (consumers []*jetstream.ConsumerInfo) {
	lister := f.stream.ListConsumers(f.ctx)
	for consumer := range lister.Info() {
		consumers = append(consumers, consumer)
	}
	require.NoError(f.t, lister.Err())
	return consumers
}

// publishNumbers stores the next count numbers on subject.
func (f *outsideFixture) publishNumbers(subject string, count int) {
	for i := range count {
		f.publishedCount++
		if body := []byte(strconv.Itoa(f.publishedCount)); i < count-1 {
			require.NoError(f.t, f.js.Conn().Publish(subject, body))
		} else {
			must.For(f.t).Get(f.js.Publish(f.ctx, subject, body))
		}
	}
}

func (f *outsideFixture) restartServer() {
	f.server.Stop()
	waitUntil(f.t, "the client has disconnected", f.js.Conn().IsReconnecting)
	require.NoError(f.t, f.server.Start())
	waitUntil(f.t, "the client has reconnected", f.js.Conn().IsConnected)
}

func (f *outsideFixture) getStreamStatus() api.StreamStatus {
	return model.OrZero(must.For(f.t).Get(api.NewTriggerClient(f.api).GetTrigger(f.ctx, "index")).Status.Stream)
}

func (f *outsideFixture) waitForStatus(description string, isExpected func(api.StreamStatus) bool) {
	f.t.Helper()
	var status api.StreamStatus
	defer func() {
		if f.t.Failed() {
			f.t.Logf("the last status is %+v", status)
		}
	}()
	waitUntil(f.t, description, func() bool {
		status = f.getStreamStatus()
		return isExpected(status)
	})
}

func (f *outsideFixture) waitForError(text string) {
	f.t.Helper()
	f.waitForStatus("the error contains "+text, func(s api.StreamStatus) bool { return strings.Contains(s.Error, text) })
}

// listPayloads returns the payloads of all tasks, oldest first.
func (f *outsideFixture) listPayloads() (payloads []string) {
	for page, err := range api.IteratePages(math.MaxInt, func(cursor string, limit int) (api.Page[api.Task], error) {
		return f.api.ListTasks(f.ctx, api.TaskFilter{}, cursor, limit)
	}) {
		require.NoError(f.t, err)
		for _, task := range page.Items {
			payloads = append(payloads, string(task.Payload))
		}
	}
	slices.Reverse(payloads)
	return payloads
}

// expectTasks waits until the last number has a task, and checks that the tasks are exactly ranges, in order. Each
// pair in ranges is a first and a last number.
func (f *outsideFixture) expectTasks(ranges ...int) {
	f.t.Helper()
	var expected []string
	for pair := range slices.Chunk(ranges, 2) {
		for number := pair[0]; number <= pair[1]; number++ {
			expected = append(expected, strconv.Itoa(number))
		}
	}
	waitUntil(f.t, "the newest task is "+expected[len(expected)-1], func() bool {
		newest := must.For(f.t).Get(f.api.ListTasks(f.ctx, api.TaskFilter{}, "", 1)).Items
		return len(newest) == 1 && string(newest[0].Payload) == expected[len(expected)-1]
	})
	actual := f.listPayloads()
	require.Equal(f.t, len(expected), len(actual), "the number of tasks")
	require.Equal(f.t, expected, actual)
}

// expectAcknowledged waits until the trigger has one consumer with nothing outstanding, and the stream has dropped
// what its retention policy does not keep.
func (f *outsideFixture) expectAcknowledged() {
	f.t.Helper()
	waitUntil(f.t, "every message is acknowledged", func() bool {
		consumers, stream := f.listConsumers(), must.For(f.t).Get(f.stream.Info(f.ctx))
		return len(consumers) == 1 && consumers[0].NumAckPending == 0 && consumers[0].NumPending == 0 &&
			(stream.Config.Retention == jetstream.LimitsPolicy || stream.State.Msgs == 0)
	})
}
