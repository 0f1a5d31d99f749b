package controlplane_test

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/ledger/dialect"
)

func TestOutsideTriggerPausesResumesAndRemovesConsumer(t *testing.T) {
	runForEachRetention(t, func(t *testing.T, f *outsideFixture) {
		f.startTrigger(model.MessageTrigger{})
		f.publishNumbers("orders.eu", 300)
		f.expectTasks(1, 300)
		f.expectAcknowledged()

		f.pauseTrigger()
		f.publishNumbers("orders.eu", 20)
		f.waitForStatus("the lag is 20", func(s api.StreamStatus) bool { return s.Lag == 20 })
		assert.Equal(t, api.StreamStatus{Connected: true, Position: 300, Lag: 20}, f.getStreamStatus())
		f.expectTasks(1, 300)

		f.resumeTrigger()
		f.expectTasks(1, 320)
		f.expectAcknowledged()
		must.For(t).Get(f.api.DeleteResource(f.ctx, "trigger", "index"))
		must.For(t).Get(f.api.DeleteResource(f.ctx, "connection", "production"))
		waitUntil(t, "the consumer is removed", func() bool { return len(f.listConsumers()) == 0 })
	})
}

func TestOutsideTriggerEvaluatesStartOnce(t *testing.T) {
	t.Parallel()
	for start, expectedFirst := range map[string]int{"all": 1, "new": 11, "4": 4, "13": 13, "time": 7} {
		t.Run(start, func(t *testing.T) {
			f := startOutsideFixture(t, jetstream.LimitsPolicy)
			f.publishNumbers("orders.eu", 10)
			if start == "time" {
				start = must.For(t).Get(f.stream.GetMsg(f.ctx, 7)).Time.Format(time.RFC3339Nano)
			}
			f.startTrigger(model.MessageTrigger{Start: start})
			require.NoError(t, f.Close())
			f.publishNumbers("orders.eu", 10)
			f.restartNode()
			f.expectTasks(expectedFirst, 20)

			f.saveTrigger(model.MessageTrigger{Start: "2"})
			f.waitForStatus("the new start has a notice", func(s api.StreamStatus) bool {
				return strings.Contains(s.Notice, "keeps its position")
			})
			f.publishNumbers("orders.eu", 1)
			f.expectTasks(expectedFirst, 21)
			assert.Zero(t, f.getStreamStatus().Discarded)
		})
	}
}

func TestOutsideTriggerFollowsChangedFilter(t *testing.T) {
	runForEachRetention(t, func(t *testing.T, f *outsideFixture) {
		f.startTrigger(model.MessageTrigger{Subject: "orders.eu"})
		f.publishNumbers("orders.us", 5)
		f.publishNumbers("orders.eu", 5)
		f.expectTasks(6, 10)
		f.startTrigger(model.MessageTrigger{Subject: "orders.*"})
		f.publishNumbers("orders.us", 5)
		if f.stream.CachedInfo().Config.Retention == jetstream.WorkQueuePolicy {
			f.expectTasks(6, 10, 1, 5, 11, 15) // the unread messages are still work to do
		} else {
			f.expectTasks(6, 15)
		}
		f.expectAcknowledged()
		assert.Zero(t, f.getStreamStatus().Discarded)
	})
}

func TestOutsideTriggerMovesToAnotherStream(t *testing.T) {
	f := startOutsideFixture(t, jetstream.LimitsPolicy)
	must.For(t).Get(f.js.CreateStream(f.ctx, jetstream.StreamConfig{Name: "RETURNS", Subjects: []string{"returns"}}))
	f.publishNumbers("orders.eu", 10)
	f.publishNumbers("returns", 5)
	f.saveTrigger(model.MessageTrigger{})
	f.expectTasks(1, 10)
	f.saveTrigger(model.MessageTrigger{Stream: "RETURNS"})
	f.expectTasks(1, 15)
	waitUntil(t, "the consumer of ORDERS is removed", func() bool { return len(f.listConsumers()) == 0 })
}

func TestOutsideTriggersShareStream(t *testing.T) {
	f := startOutsideFixture(t, jetstream.InterestPolicy)
	otherGroup, otherLedger := *f, *f
	otherGroup.fixture = &fixture{Node: f.Node, t: t, ctx: f.ctx}
	f.createGroup("other")
	otherGroup.api, otherLedger.fixture = f.newAPIClient("other", ""), startNode(t, newConfig(t))
	readers := []*outsideFixture{f, &otherGroup, &otherLedger}
	for _, reader := range readers {
		reader.saveConnection(model.Connection{URL: model.NewSecret(f.server.URL())})
		reader.saveTrigger(model.MessageTrigger{})
	}
	f.applyManifest(`triggers: [{name: second, connection: production, stream: ORDERS, function: f, when: "false"}]`)
	waitUntil(t, "there are four consumers", func() bool { return len(f.listConsumers()) == 4 })
	f.publishNumbers("orders.eu", 200)
	for _, reader := range readers {
		reader.expectTasks(1, 200)
	}
	waitUntil(t, "the stream is empty", func() bool { return must.For(t).Get(f.stream.Info(f.ctx)).State.Msgs == 0 })
}

func TestOutsideTriggerCountsDiscardedMessages(t *testing.T) {
	runForEachRetention(t, func(t *testing.T, f *outsideFixture) {
		f.createStream(jetstream.StreamConfig{Retention: f.stream.CachedInfo().Config.Retention, MaxMsgs: 10})
		f.startTrigger(model.MessageTrigger{})
		f.publishNumbers("orders.eu", 5)
		f.expectTasks(1, 5)
		f.pauseTrigger()
		f.publishNumbers("orders.eu", 30)
		f.resumeTrigger()
		f.expectTasks(1, 5, 26, 35)
		f.waitForStatus("20 are discarded", func(s api.StreamStatus) bool { return s.Discarded == 20 })

		require.NoError(t, f.Close())
		f.publishNumbers("orders.eu", 3)
		require.NoError(t, f.stream.Purge(f.ctx))
		f.restartNode()
		f.waitForStatus("23 are discarded", func(s api.StreamStatus) bool { return s.Discarded == 23 })
	})
}

func TestOutsideTriggerWithFilterReportsDiscardedRange(t *testing.T) {
	f := startOutsideFixture(t, jetstream.LimitsPolicy)
	f.createStream(jetstream.StreamConfig{MaxMsgs: 10})
	f.publishNumbers("orders.eu", 5)
	f.saveTrigger(model.MessageTrigger{Subject: "orders.eu"})
	f.expectTasks(1, 5)
	require.NoError(t, f.Close())
	f.publishNumbers("orders.eu", 30)
	f.restartNode()
	f.expectTasks(1, 5, 26, 35)
	assert.Contains(t, f.getStreamStatus().Notice, "discarded the sequences 6 to 25")
}

func TestOutsideTriggerReadsNothingWhileGroupIsDisabled(t *testing.T) {
	f := startOutsideFixture(t, jetstream.WorkQueuePolicy)
	f.publishNumbers("orders.eu", 500)
	must.For(t).Get(f.api.PatchGroup(f.ctx, api.GroupPatch{Disabled: new(true)}))
	f.startTrigger(model.MessageTrigger{})
	f.waitForError("disabled")
	assert.EqualValues(t, 500, f.getStreamStatus().Lag)
	assert.Zero(t, f.listConsumers()[0].Delivered.Consumer)
	must.For(t).Get(f.api.PatchGroup(f.ctx, api.GroupPatch{Disabled: new(false)}))
	f.expectTasks(1, 500)
	f.expectAcknowledged()
}

func TestOutsideTriggerReadsNothingWhileDiskIsLow(t *testing.T) {
	t.Parallel()
	config := newConfig(t)
	db := setInterceptedLedger(t, &config)
	f := attachOutsideServer(startNode(t, config), jetstream.LimitsPolicy)
	f.publishNumbers("orders.eu", 500)
	db.diskLevel.Store(uint32(dialect.DiskLow))
	f.startTrigger(model.MessageTrigger{})
	f.waitForError("disk is nearly full")
	assert.Zero(t, f.listConsumers()[0].Delivered.Consumer)
	problems := f.listProblems(api.TriggerProblem)
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0].Text, "trigger index cannot read its stream: the ledger's disk")

	db.diskLevel.Store(uint32(dialect.DiskOK))
	f.expectTasks(1, 500)
	assert.Empty(t, f.listProblems(api.TriggerProblem))
}

func TestOutsideTriggerReadsNothingWhileGroupIsOverloaded(t *testing.T) {
	t.Parallel()
	config := newConfig(t)
	db := setInterceptedLedger(t, &config)
	f := attachOutsideServer(startNode(t, config), jetstream.LimitsPolicy)
	f.startTrigger(model.MessageTrigger{})
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	db.interceptCommit.Store(new(func(commit func() error) error {
		<-released
		return commit()
	}))
	conn, payload := f.connectAdminNATS(), []byte(strconv.Quote(strings.Repeat("x", 200<<10)))
	waitUntil(t, "submits have overloaded the group", func() bool {
		for range 20 {
			require.NoError(t, conn.PublishRequest(echoSubmitSubject, "_INBOX.unread", payload))
		}
		return f.getStreamStatus().Error != ""
	})
	f.publishNumbers("orders.eu", 500)
	f.waitForStatus("the lag is known", func(status api.StreamStatus) bool { return status.Lag == 500 })
	assert.Zero(t, f.listConsumers()[0].Delivered.Consumer)

	release()
	f.waitForStatus("the stream has been read", func(status api.StreamStatus) bool { return status.Position == 500 })
}

func TestOutsideTriggerReadsMessagesLargerThanPage(t *testing.T) {
	f := startOutsideFixture(t, jetstream.WorkQueuePolicy, func(o *server.Options) { o.MaxPayload = 16 << 20 })
	for _, size := range []int{100 << 10, 3 << 20, 10, 9 << 20} {
		must.For(t).Get(f.js.Publish(f.ctx, "orders.eu", bytes.Repeat([]byte("x"), size)))
	}
	f.startTrigger(model.MessageTrigger{})
	f.expectAcknowledged()
	var states []string
	for _, task := range f.listTasks() {
		states = append(states, task.State)
	}
	assert.Equal(t, []string{"dead", "ready", "dead", "ready"}, states)
}

func TestOutsideTriggerRespectsServerLimitsAndDomain(t *testing.T) {
	f := startOutsideFixture(t, jetstream.LimitsPolicy, func(o *server.Options) {
		o.JetStreamDomain, o.JetStreamLimits = "hub", server.JSLimitOpts{MaxAckPending: 100, MaxRequestBatch: 10}
	})
	f.createStream(jetstream.StreamConfig{MaxConsumers: 1})
	f.saveConnection(model.Connection{URL: model.NewSecret(f.server.URL()), Domain: "hub"})
	f.publishNumbers("orders.eu", 300)
	f.saveTrigger(model.MessageTrigger{})
	f.expectTasks(1, 300)
}

func TestOutsideTriggerErrorsNameRemedy(t *testing.T) {
	f := startOutsideFixture(t, jetstream.WorkQueuePolicy)
	f.publishNumbers("orders.eu", 3)
	f.saveTrigger(model.MessageTrigger{Stream: "ODRERS"})
	f.waitForError(`the stream "ODRERS" does not exist`)
	f.saveTrigger(model.MessageTrigger{Start: "new"})
	f.waitForError("set start to all")
	must.For(t).Get(f.stream.CreateConsumer(f.ctx, jetstream.ConsumerConfig{Durable: "billing"}))
	f.saveTrigger(model.MessageTrigger{})
	f.waitForError("another consumer reads the same subjects")
	require.NoError(t, f.stream.DeleteConsumer(f.ctx, "billing"))
	f.expectTasks(1, 3)

	f.server.Stop()
	f.waitForStatus("the connection is down", func(s api.StreamStatus) bool {
		return !s.Connected && strings.Contains(s.Error, "that the server is running") && !s.ErrorSince.IsZero()
	})
	f.server.Options.JetStream = false
	require.NoError(t, f.server.Start())
	f.waitForError("JetStream is not enabled")
}

// The allowed subjects are those that docs/connections.md lists.
func TestOutsideTriggerNamesMissingPermission(t *testing.T) {
	t.Parallel()
	for _, denied := range []string{"", "_INBOX", "$JS.API.STREAM.INFO", "$JS.API.CONSUMER.MSG.NEXT", "$JS.ACK"} {
		t.Run("denied="+denied, func(t *testing.T) {
			permissions := &server.Permissions{
				Publish: &server.SubjectPermission{Allow: []string{
					"$JS.API.STREAM.INFO.ORDERS", "$JS.API.CONSUMER.NAMES.ORDERS", "$JS.API.CONSUMER.*.ORDERS.>",
					"$JS.API.CONSUMER.MSG.NEXT.ORDERS.*", "$JS.ACK.>",
				}},
				Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>"}},
			}
			if denied != "" {
				permissions.Publish.Deny, permissions.Subscribe.Deny = []string{denied + ".>"}, []string{denied + ".>"}
			}
			f := startOutsideFixture(t, jetstream.WorkQueuePolicy, func(o *server.Options) {
				o.NoAuthUser = "admin"
				o.Users = []*server.User{{Username: "admin"}, {Username: "rondo", Password: "p", Permissions: permissions}}
			})
			f.saveConnection(model.Connection{URL: model.NewSecret(f.server.URL()), User: "rondo", Password: model.NewSecret("p")})
			f.publishNumbers("orders.eu", 3)
			if f.saveTrigger(model.MessageTrigger{}); denied != "" {
				f.waitForError(fmt.Sprintf(`to "%s.`, denied))
				f.saveConnection(model.Connection{URL: model.NewSecret(f.server.URL())})
			}
			f.expectTasks(1, 3)
			f.expectAcknowledged()
			f.waitForStatus("there is no error", func(s api.StreamStatus) bool { return s.Error == "" })
			must.For(t).Get(f.api.DeleteResource(f.ctx, "trigger", "index"))
			waitUntil(t, "the consumer is removed", func() bool { return len(f.listConsumers()) == 0 })
		})
	}
}

func TestOutsideTriggerRunsEachKeyInStreamOrder(t *testing.T) {
	const keyCount, messagesPerKey = 3, 40
	f := startOutsideFixture(t, jetstream.LimitsPolicy)
	for i := range keyCount * messagesPerKey {
		f.publishNumbers(fmt.Sprint("orders.", i%keyCount), 1)
	}
	f.applyManifest("functions: [{name: index, ordered: true}]")
	worker, handled := functions.NewWorker(f.newSDKClient()), make(chan int, keyCount*messagesPerKey)
	functions.DefineNoResult[int]("index").Handle(worker, func(_ context.Context, number int) error {
		time.Sleep(time.Duration(number%4) * time.Millisecond)
		handled <- number
		return nil
	})
	functionstest.Run(t, worker)
	f.saveTrigger(model.MessageTrigger{Key: "tokens[1]"})
	var numbersByKey [keyCount][]int
	for range keyCount * messagesPerKey {
		number := receiveValue(t, "a handled number", handled)
		numbersByKey[number%keyCount] = append(numbersByKey[number%keyCount], number)
	}
	for _, numbers := range numbersByKey {
		assert.IsIncreasing(t, numbers)
	}
}
