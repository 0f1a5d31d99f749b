package controlplane_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

func TestOutsideTriggerCreatesEachTaskOnceAcrossRestarts(t *testing.T) {
	runForEachRetention(t, func(t *testing.T, f *outsideFixture) {
		f.startTrigger(model.MessageTrigger{})
		for _, restart := range []func(){f.restartNode, f.restartServer, f.restartNode, f.restartServer} {
			f.publishNumbers("orders.eu", 1000)
			restart()
		}
		f.expectTasks(1, 4000)
		f.expectAcknowledged()
		assert.Zero(t, f.getStreamStatus().Discarded)
	})
}

// A frozen former owner has the same effect as this test's client: it takes deliveries and never commits them.
func TestOutsideTriggerRereadsMessagesDeliveredElsewhere(t *testing.T) {
	runForEachRetention(t, func(t *testing.T, f *outsideFixture) {
		f.startTrigger(model.MessageTrigger{})
		for _, laterCount := range []int{10, 0} {
			var name string
			waitUntil(t, "the reader is pulling", func() bool {
				consumers := f.listConsumers()
				if len(consumers) != 1 {
					return false
				}
				name = consumers[0].Name
				return consumers[0].NumWaiting == 1
			})
			consumer := must.For(t).Get(f.stream.Consumer(f.ctx, name))
			taken := must.For(t).Get(consumer.Fetch(1, jetstream.FetchMaxWait(waitTimeout))).Messages()
			for len(taken) == 0 {
				f.publishNumbers("orders.eu", 1)
				time.Sleep(10 * time.Millisecond)
			}
			f.publishNumbers("orders.eu", laterCount)
			f.expectTasks(1, f.publishedCount)
			f.expectAcknowledged()
		}
	})
}

// startOutsideProxy routes the connection "production" through a new tcpProxy.
func (f *outsideFixture) startOutsideProxy() (proxy *tcpProxy, reconnect func()) {
	proxy = new(tcpProxy)
	reconnect = func() { proxy.connectToURL(f.server.URL()) }
	reconnect()
	f.saveConnection(model.Connection{URL: model.NewSecret("nats://" + proxy.startListener(f.t, "127.0.0.1:0"))})
	return proxy, reconnect
}

func TestOutsideTriggerRereadsMessagesLostInTransit(t *testing.T) {
	runForEachRetention(t, func(t *testing.T, f *outsideFixture) {
		proxy, reconnect := f.startOutsideProxy()
		f.startTrigger(model.MessageTrigger{})
		f.publishNumbers("orders.eu", 10)
		f.expectTasks(1, 10)
		waitUntil(t, "the reader is pulling", func() bool { return f.listConsumers()[0].NumWaiting == 1 })
		proxy.dropsReplies.Store(true)
		f.publishNumbers("orders.eu", 10)
		proxy.disconnectClients()
		f.publishNumbers("orders.eu", 10)
		reconnect()
		f.expectTasks(1, 30)
		f.expectAcknowledged()
	})
}

// A changed filter makes a trigger read a work-queue stream from its start, where the committed messages still are.
func TestOutsideTriggerRepeatsLostAcknowledgementsBeforeFilterChange(t *testing.T) {
	f := startOutsideFixture(t, jetstream.WorkQueuePolicy, func(o *server.Options) {
		permissions := &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"$JS.ACK.>"}}}
		o.NoAuthUser = "admin"
		o.Users = []*server.User{{Username: "admin"}, {Username: "rondo", Password: "p", Permissions: permissions}}
	})
	f.saveConnection(model.Connection{URL: model.NewSecret(f.server.URL()), User: "rondo", Password: model.NewSecret("p")})
	f.publishNumbers("orders.eu", 5)
	f.saveTrigger(model.MessageTrigger{Subject: "orders.eu"})
	f.expectTasks(1, 5)
	f.saveTrigger(model.MessageTrigger{})
	f.publishNumbers("orders.us", 5)
	f.saveConnection(model.Connection{URL: model.NewSecret(f.server.URL())})
	f.expectTasks(1, 10)
	f.expectAcknowledged()
}

func TestOutsideTriggerRecreatesDeletedConsumer(t *testing.T) {
	runForEachRetention(t, func(t *testing.T, f *outsideFixture) {
		f.startTrigger(model.MessageTrigger{})
		f.publishNumbers("orders.eu", 10)
		f.expectTasks(1, 10)
		require.NoError(t, f.stream.DeleteConsumer(f.ctx, f.listConsumers()[0].Name))
		f.expectAcknowledged()
		f.publishNumbers("orders.eu", 10)
		f.expectTasks(1, 20)
		isInterest := f.stream.CachedInfo().Config.Retention == jetstream.InterestPolicy
		assert.Equal(t, isInterest, strings.Contains(f.getStreamStatus().Notice, "consumer was deleted"))
	})
}

func TestOutsideTriggerReadsRecreatedStream(t *testing.T) {
	runForEachRetention(t, func(t *testing.T, f *outsideFixture) {
		f.startTrigger(model.MessageTrigger{})
		f.publishNumbers("orders.eu", 10)
		f.expectTasks(1, 10)
		require.NoError(t, f.js.DeleteStream(f.ctx, "ORDERS"))
		f.createStream(jetstream.StreamConfig{Retention: f.stream.CachedInfo().Config.Retention})
		f.expectAcknowledged()
		f.publishNumbers("orders.eu", 15)
		f.expectTasks(1, 25)
		assert.Contains(t, f.getStreamStatus().Notice, "deleted and created again")
	})
}

// A server that loses power returns without its newest messages, and gives their sequences to new ones.
func TestOutsideTriggerReadsReusedSequences(t *testing.T) {
	t.Parallel()
	for name, newCount := range map[string]int{"below the position": 3, "past the position": 20} {
		t.Run(name, func(t *testing.T) {
			f, backup := startOutsideFixture(t, jetstream.LimitsPolicy), t.TempDir()
			f.publishNumbers("orders.eu", 10)
			f.server.Stop()
			require.NoError(t, os.CopyFS(backup, os.DirFS(f.server.Options.StoreDir)))
			f.restartServer()
			f.publishNumbers("orders.eu", 10)
			f.saveTrigger(model.MessageTrigger{})
			f.expectTasks(1, 20)

			require.NoError(t, f.Close())
			f.server.Options.StoreDir = backup
			f.restartServer()
			f.publishNumbers("orders.eu", newCount)
			f.restartNode()
			f.expectTasks(1, 20+newCount)
			assert.Contains(t, f.getStreamStatus().Notice, "has lost messages")
			f.server.Stop()
		})
	}
}

func TestDeletedOutsideTriggerLosesConsumerAfterOutage(t *testing.T) {
	f := startOutsideFixture(t, jetstream.InterestPolicy)
	f.startTrigger(model.MessageTrigger{})
	f.server.Stop()
	must.For(t).Get(f.api.DeleteResource(f.ctx, "trigger", "index"))
	f.restartNode()
	f.restartServer()
	waitUntil(t, "the consumer is removed", func() bool { return len(f.listConsumers()) == 0 })
}

func TestOutsideTriggerFollowsGroupToNewOwner(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	first := startClusterNode(t, url)
	f := attachOutsideServer(first, jetstream.InterestPolicy)
	f.startTrigger(model.MessageTrigger{})
	f.fixture = startClusterNode(t, url)
	f.publishNumbers("orders.eu", 3000)
	require.NoError(t, first.Close())
	f.publishNumbers("orders.eu", 1000)
	f.waitForGroupCounts("[0 1]")
	f.expectTasks(1, 4000)
	f.expectAcknowledged()
}

func TestPausedNodeDoesNotReadOutsideStream(t *testing.T) {
	f := startOutsideFixture(t, jetstream.WorkQueuePolicy)
	f.config.Paused = true
	f.restartNode()
	f.publishNumbers("orders.eu", 5)
	f.saveTrigger(model.MessageTrigger{})
	assert.Nil(t, must.For(t).Get(api.NewTriggerClient(f.api).GetTrigger(f.ctx, "index")).Status.Stream)
	f.config.Paused = false
	f.restartNode()
	f.expectTasks(1, 5)
}
