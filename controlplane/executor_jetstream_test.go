package controlplane_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/streams"
)

const scanManifest = "functions: [{name: scan, executor: jetstream, maxAttempts: 3, backoff: {fixed: 10ms}}]"

func TestJetStreamAcknowledgementsCompleteAttempts(t *testing.T) {
	forEachTokenKind(t, scanManifest, func(t *testing.T, f *fixture, token string) {
		s := f.connectSubscriber(token)
		messages, _ := s.consume(s.getConsumer("scan"))
		receive := func() jetstream.Msg { return receiveValue(t, "a task", messages) }

		id := f.submitTask("scan", `{"n":1}`, "Rondo-Biz-No", "order 7")
		msg := receive()
		assert.Equal(t, "rondo.default.tasks.scan.0", msg.Subject())
		assert.JSONEq(t, `{"n":1}`, string(msg.Data()))
		assert.Equal(t, []string{id, "1", "order%207"},
			[]string{msg.Headers().Get("Rondo-Task-Id"), msg.Headers().Get("Rondo-Attempt"), msg.Headers().Get("Rondo-Biz-No")})
		assert.Equal(t, "RONDO_TASKS", must.For(t).Get(msg.Metadata()).Stream)
		require.NoError(t, msg.DoubleAck(f.ctx))
		assert.Equal(t, "succeeded", f.getTask(id).State, "a confirmed acknowledgement has been committed")

		id = f.submitTask("scan", "2")
		first := receive()
		require.NoError(t, first.Nak())
		msg = receive()
		assert.Equal(t, "2", msg.Headers().Get("Rondo-Attempt"))
		require.NoError(t, s.conn.Publish(first.Reply(), []byte("+ACK"))) // the first attempt is fenced
		require.NoError(t, msg.TermWithReason("the file is corrupt"))
		assert.Equal(t, "the file is corrupt", f.expectTaskEnd(id, "dead", "failed", "failed-permanently").Error)

		id = f.submitTask("scan", "3")
		require.NoError(t, receive().NakWithDelay(time.Hour))
		waitUntil(t, "the task waits for its retry", func() bool { return f.getTask(id).State == "retrying" })
		task := f.getTask(id)
		assert.InDelta(t, time.Hour, task.DueAt.Sub(task.CreatedAt), float64(waitTimeout))

		id = f.submitTask("scan", "4")
		require.NoError(t, s.conn.PublishMsg(&nats.Msg{Subject: receive().Reply(), Header: nats.Header{"Rondo-Error": {"busy"}}}))
		require.NoError(t, s.conn.Publish(receive().Reply(), []byte(`{"pages":9}`)))
		task = f.expectTaskEnd(id, "succeeded", "failed", "succeeded")
		assert.JSONEq(t, `{"pages":9}`, string(task.Result))
		assert.Equal(t, "busy", task.Attempts[0].Error)
	})
}

func TestJetStreamServesEveryKindOfPull(t *testing.T) {
	forEachTokenKind(t, scanManifest, func(t *testing.T, f *fixture, token string) {
		s := f.connectSubscriber(token)
		consumer := s.getConsumer("scan")
		ackAll := func(batch jetstream.MessageBatch, err error) (count int) {
			require.NoError(t, err)
			for msg := range batch.Messages() {
				require.NoError(t, msg.DoubleAck(f.ctx))
				count++
			}
			require.NoError(t, batch.Error())
			return count
		}
		submit := func(count int) {
			for range count {
				f.submitTask("scan", "1")
			}
		}
		assert.Zero(t, ackAll(consumer.FetchNoWait(5)))
		assert.Zero(t, ackAll(consumer.Fetch(5, jetstream.FetchMaxWait(50*time.Millisecond))))
		submit(5)
		assert.EqualValues(t, 5, must.For(t).Get(consumer.Info(f.ctx)).NumPending)
		assert.Equal(t, 3, ackAll(consumer.Fetch(3, jetstream.FetchMaxWait(waitTimeout))))
		remaining := 2
		waitUntil(t, "pulls that do not wait have received the rest", func() bool {
			remaining -= ackAll(consumer.FetchNoWait(5))
			return remaining == 0
		})
		submit(2)
		assert.Equal(t, 1, ackAll(consumer.FetchBytes(100, jetstream.FetchMaxWait(waitTimeout))))

		legacy := must.For(t).Get(s.conn.JetStream())
		subscription := must.For(t).Get(legacy.PullSubscribe("rondo.default.tasks.scan.*", "scan"))
		msg := must.For(t).Get(subscription.Fetch(1, nats.MaxWait(waitTimeout)))[0]
		require.NoError(t, msg.AckSync())
		f.expectTaskEnd(msg.Header.Get("Rondo-Task-Id"), "succeeded", "succeeded")
	})
}

// In a cluster, a pull can reach the group's owner before the subscription to its inbox does.
func TestJetStreamKeepsPullUntilItsInboxIsSubscribed(t *testing.T) {
	forEachTokenKind(t, scanManifest, func(t *testing.T, f *fixture, token string) {
		s, inbox := f.connectSubscriber(token), nats.NewInbox()
		consumer := s.getConsumer("scan")
		require.NoError(t, s.conn.PublishRequest(streams.TaskPullPrefix+"scan", inbox, nil))
		// This pull expires after the node has checked the subscriptions of all inboxes.
		assert.Nil(t, <-must.For(t).Get(consumer.Fetch(1, jetstream.FetchMaxWait(250*time.Millisecond))).Messages())
		messages := must.For(t).Get(s.conn.SubscribeSync(inbox))
		f.submitTask("scan", "7")
		assert.Equal(t, "7", string(must.For(t).Get(messages.NextMsg(waitTimeout)).Data))
	})
}

func TestJetStreamSharesTasksAmongSubscribers(t *testing.T) {
	forEachTokenKind(t, scanManifest, func(t *testing.T, f *fixture, token string) {
		const subscriberCount, taskCount = 3, 3000
		received := make(chan [2]string, 2*taskCount)
		for i := range subscriberCount {
			loop := must.For(t).Get(f.connectSubscriber(token).getConsumer("scan").Consume(func(msg jetstream.Msg) {
				received <- [2]string{strconv.Itoa(i), msg.Headers().Get("Rondo-Task-Id")}
				assert.NoError(t, msg.Ack())
			}, jetstream.PullMaxMessages(20)))
			t.Cleanup(loop.Stop)
		}
		f.waitForSlots(subscriberCount * 20)
		must.For(t).Get(f.api.SubmitTasks(f.ctx, "function", "scan", make([]api.Submission, taskCount)))
		subscribers, tasks := map[string]bool{}, map[string]bool{}
		for range taskCount {
			delivery := receiveValue(t, "a task", received)
			subscribers[delivery[0]], tasks[delivery[1]] = true, true
		}
		waitUntil(t, "all tasks have ended", func() bool { return f.getStatus().Waiting+f.getStatus().Running == 0 })
		assert.Len(t, subscribers, subscriberCount)
		assert.Len(t, tasks, taskCount)
		assert.Empty(t, received)
	})
}

func TestJetStreamDeliversNothingWithoutDemand(t *testing.T) {
	manifest := "functions: [{name: scan, executor: jetstream, maxAttempts: 1, timeout: 1s, lostReruns: 0}]"
	forEachTokenKind(t, manifest, func(t *testing.T, f *fixture, token string) {
		s := f.connectSubscriber(token)
		consumer := s.getConsumer("scan")
		_, stop := s.consume(consumer)
		f.waitForSlots(500)
		stop() // its pull is still waiting, and its connection stays open
		waitUntil(t, "the subscriber has left", func() bool { return len(f.listWorkers()) == 0 })
		cancelled, expired := f.submitTask("scan", "1"), f.submitTask("scan", "2", "Rondo-Expires-In", "1500ms")
		waiting := f.submitTask("scan", "3")
		assert.Contains(t, f.explainTask(waiting), "no subscriber")
		must.For(t).Get(f.api.ApplyTaskAction(f.ctx, model.ActionCancel, cancelled))
		f.expectTaskEnd(expired, "expired")
		f.applyManifest(scanManifest) // removes the timeout, which an earlier delivery would have exceeded by now
		msg := s.fetchOne(consumer)
		assert.Equal(t, waiting, msg.Headers().Get("Rondo-Task-Id"))
		require.NoError(t, msg.Ack())
		f.expectTaskEnd(waiting, "succeeded", "succeeded")
		f.expectTaskEnd(cancelled, "cancelled")
	})
}

func TestJetStreamRerunsTaskOfDeadSubscriber(t *testing.T) {
	s := startWithSubscriber(t, "functions: [{name: scan, executor: jetstream, lease: 3s}]")
	dead := s.connectSubscriber(s.createToken("dead", "worker"))
	lost, renewed := s.submitTask("scan", "1"), s.submitTask("scan", "2")
	dead.fetchOne(dead.getConsumer("scan"))
	dead.conn.Close()
	consumer := s.getConsumer("scan")
	slow := s.fetchOne(consumer)
	messages, _ := s.consume(consumer)
	for range 2 { // the second pass lasts longer than a lease
		waitUntil(t, "the lost task is delivered again", func() bool {
			require.NoError(t, slow.InProgress())
			return len(messages) > 0
		})
		if msg := <-messages; msg.Headers().Get("Rondo-Attempt") == "3" {
			require.NoError(t, msg.Ack())
		}
	}
	require.NoError(t, slow.Ack())
	s.expectTaskEnd(lost, "succeeded", "lost", "lost", "succeeded")
	s.expectTaskEnd(renewed, "succeeded", "succeeded")
}

func TestJetStreamKeepsLeasesOfPrefetchedTasks(t *testing.T) {
	s := startWithSubscriber(t, "functions: [{name: scan, executor: jetstream, lease: 3s, timeout: 3s}]")
	receipts := must.For(t).Get(s.api.SubmitTasks(s.ctx, "function", "scan", make([]api.Submission, 70)))
	loop := must.For(t).Get(s.getConsumer("scan").Consume(func(msg jetstream.Msg) {
		time.Sleep(100 * time.Millisecond) // the last task waits in the client for longer than two timeouts
		assert.NoError(t, msg.Ack())
	}))
	defer loop.Stop()
	for _, receipt := range receipts {
		s.expectTaskEnd(receipt.ID, "succeeded", "succeeded")
	}
}

func TestJetStreamAppliesTimeoutAndConcurrency(t *testing.T) {
	s := startWithSubscriber(t, "functions: [{name: scan, executor: jetstream, timeout: 200ms, maxAttempts: 1, concurrency: 1}]")
	first, second := s.submitTask("scan", "1"), s.submitTask("scan", "2")
	messages, _ := s.consume(s.getConsumer("scan"))
	receiveValue(t, "the first task", messages)
	receiveValue(t, "the second task", messages)
	assert.Equal(t, "dead", s.getTask(first).State, "state of the first task when the second starts")
	s.expectTaskEnd(first, "dead", "timed-out")
	s.expectTaskEnd(second, "dead", "timed-out")
}

func TestJetStreamLosesNothingWhenStreamIsDeleted(t *testing.T) {
	s := startWithSubscriber(t, scanManifest)
	messages, _ := s.consume(s.getConsumer("scan"))
	before := s.submitTask("scan", "1")
	inFlight := receiveValue(t, "the first task", messages)
	require.NoError(t, s.connectSubscriber(s.Token()).js.DeleteStream(s.ctx, streams.TaskStreamName))
	after := s.submitTask("scan", "2")
	require.NoError(t, receiveValue(t, "the second task", messages).Ack())
	require.NoError(t, inFlight.Ack())
	s.expectTaskEnd(before, "succeeded", "succeeded")
	s.expectTaskEnd(after, "succeeded", "succeeded")
}

func TestJetStreamLoopSurvivesDeletionsUnderLoad(t *testing.T) {
	const roundCount, tasksPerRound = 10, 200
	s := startWithSubscriber(t, "functions: [{name: scan, executor: jetstream, lease: 3s}]")
	admin, received := s.connectSubscriber(s.Token()), make(chan string, 2*roundCount*tasksPerRound)
	loop := must.For(t).Get(s.getConsumer("scan").Consume(func(msg jetstream.Msg) {
		received <- msg.Headers().Get("Rondo-Task-Id")
		assert.NoError(t, msg.Ack())
	}, jetstream.PullMaxMessages(4), jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) {
		assert.NotErrorIs(t, err, jetstream.ErrConsumerDeleted)
	})))
	defer loop.Stop()
	for range roundCount {
		must.For(t).Get(s.api.SubmitTasks(s.ctx, "function", "scan", make([]api.Submission, tasksPerRound)))
		receiveValue(t, "a task before the deletion", received)
		require.NoError(t, admin.js.DeleteStream(s.ctx, streams.TaskStreamName))
		for range tasksPerRound - 1 {
			receiveValue(t, "a task after the deletion", received)
		}
	}
}

func TestJetStreamCompletesAttemptAcrossRestart(t *testing.T) {
	s := startWithSubscriber(t, scanManifest+"\njobs: [{name: all, function: scan, mode: broadcast}]")
	s.createConsumer("mine", "rondo.default.broadcast.scan")
	id := s.submitTask("scan", "1")
	ackSubject, token := s.fetchOne(s.getConsumer("scan")).Reply(), s.conn.Opts.Token
	s.restartNode()
	s = s.connectSubscriber(token)
	must.For(t).Get(s.conn.RequestWithContext(s.ctx, ackSubject, []byte("+ACK")))
	s.expectTaskEnd(id, "succeeded", "succeeded")

	messages, _ := s.consume(s.getConsumer("mine"))
	s.waitForSlots(500)
	batch := s.triggerJob("all")
	require.NoError(t, receiveValue(t, "the broadcast", messages).Ack())
	assert.Equal(t, "succeeded", s.waitForBatch(batch).State)
}

func TestExecutorChangeEndsWaitingBroadcast(t *testing.T) {
	const job = "\njobs: [{name: all, function: echo, mode: broadcast}]"
	f := startParallelNode(t)
	f.applyManifest("functions: [{name: echo, paused: true}]" + job)
	startHandler(t, f.newSDKClient(), echo, returnInput)
	waitUntil(t, "the worker has joined", func() bool { return len(f.listWorkers()) == 1 })
	batch := f.triggerJob("all")
	f.applyManifest("functions: [{name: echo, executor: jetstream, paused: false}]" + job)
	assert.Equal(t, model.BatchCounts{Total: 1, Dead: 1}, f.waitForBatch(batch).Tasks)
}

func TestJetStreamBroadcastHasTaskForEachConsumer(t *testing.T) {
	manifest := scanManifest + "\njobs: [{name: all, function: scan, mode: broadcast, lease: 3s, backoff: {fixed: 10ms}}]"
	forEachTokenKind(t, manifest, func(t *testing.T, f *fixture, token string) {
		const subject = "rondo.default.broadcast.scan"
		s, leaving := f.connectSubscriber(token), f.connectSubscriber(token)
		shared, _ := s.consume(s.getConsumer("scan"))
		steady, _ := s.consume(s.createConsumer("steady", subject))
		flaky := s.createConsumer("flaky", subject) // it pulls only after the firing
		doomed, _ := leaving.consume(leaving.createConsumer("doomed", subject))
		s.createConsumer("deleted", subject)

		batch := f.triggerJob("all")
		require.NoError(t, s.js.DeleteConsumer(f.ctx, streams.TaskStreamName, "deleted"))
		msg := receiveValue(t, "the broadcast", steady)
		assert.Equal(t, subject, msg.Subject())
		require.NoError(t, msg.Ack())
		require.NoError(t, s.fetchOne(flaky).Nak())
		require.NoError(t, s.fetchOne(flaky).Ack())
		receiveValue(t, "the broadcast", doomed)
		leaving.conn.Close()
		assert.Equal(t, model.BatchCounts{Total: 4, Succeeded: 2, Dead: 2}, f.waitForBatch(batch).Tasks)
		assert.Empty(t, steady, "the retry of one subscriber has reached another")
		assert.Empty(t, shared)

		require.NoError(t, s.js.DeleteConsumer(f.ctx, streams.TaskStreamName, "flaky"))
		batch = f.triggerJob("all")
		require.NoError(t, receiveValue(t, "the second broadcast", steady).Ack())
		assert.Equal(t, model.BatchCounts{Total: 1, Succeeded: 1}, f.waitForBatch(batch).Tasks)
	})
}

func TestJetStreamPinnedShardsReachOnlyTheirConsumer(t *testing.T) {
	forEachTokenKind(t, scanManifest+"\njobs: [{name: split, function: scan, shards: 4}]", func(t *testing.T, f *fixture, token string) {
		s := f.connectSubscriber(token)
		pinned, stopPinned := s.consume(s.createConsumer("odd", "rondo.default.tasks.scan.1", "rondo.default.tasks.scan.3"))
		ackPartitions := func(messages chan jetstream.Msg, count int) (partitions []string) {
			for range count {
				msg := receiveValue(t, "a shard", messages)
				assert.Equal(t, "rondo.default.tasks.scan."+msg.Headers().Get("Rondo-Shard-Index"), msg.Subject())
				partitions = append(partitions, msg.Headers().Get("Rondo-Shard-Index"))
				require.NoError(t, msg.Ack())
			}
			return partitions
		}
		batch := f.triggerJob("split")
		assert.ElementsMatch(t, []string{"1", "3"}, ackPartitions(pinned, 2), "the unpinned shards have no subscriber yet")
		shared, _ := s.consume(s.getConsumer("scan"))
		assert.ElementsMatch(t, []string{"0", "2"}, ackPartitions(shared, 2))
		f.waitForBatch(batch)

		batch = f.triggerJob("split")
		assert.ElementsMatch(t, []string{"0", "2"}, ackPartitions(shared, 2))
		assert.ElementsMatch(t, []string{"1", "3"}, ackPartitions(pinned, 2))
		f.waitForBatch(batch)

		stopPinned()
		batch = f.triggerJob("split")
		assert.ElementsMatch(t, []string{"0", "1", "2", "3"}, ackPartitions(shared, 4))
		assert.Equal(t, model.BatchCounts{Total: 4, Succeeded: 4}, f.waitForBatch(batch).Tasks)
	})
}

func TestJetStreamRejectsInvalidConsumers(t *testing.T) {
	s := startWithSubscriber(t, "functions: [{name: scan, executor: jetstream}, {name: index, executor: jetstream}, {name: plain}]")
	const tasks = "rondo.default.tasks."
	for expected, config := range map[string]jetstream.ConsumerConfig{
		"does not select tasks of one function": {FilterSubjects: []string{tasks + "scan.0", tasks + "index.1"}},
		`the filter "rondo.default.tasks.>"`:    {FilterSubject: tasks + ">"},
		`the filter ""`:                         {Durable: "mine"},
		"does not have the executor jetstream":  {FilterSubject: tasks + "plain.*"},
		"it must be explicit":                   {FilterSubject: tasks + "scan.*", AckPolicy: jetstream.AckNonePolicy},
		"is the shared consumer":                {Durable: "scan", FilterSubject: tasks + "scan.1"},
	} {
		assert.ErrorContains(t, getError(s.js.CreateOrUpdateConsumer(s.ctx, streams.TaskStreamName, config)), expected)
	}
	assert.ErrorIs(t, getError(s.js.Consumer(s.ctx, streams.TaskStreamName, "plain")), jetstream.ErrConsumerNotFound)

	config := jetstream.ConsumerConfig{Durable: "scan", AckWait: time.Minute, MaxDeliver: 5}
	info := must.For(t).Get(s.js.CreateOrUpdateConsumer(s.ctx, streams.TaskStreamName, config)).CachedInfo()
	assert.Equal(t, time.Minute, info.Config.AckWait)
	assert.Equal(t, -1, info.Config.MaxDeliver, "the function's maxAttempts applies")
}

func TestJetStreamIsolatesTokens(t *testing.T) {
	s := startWithSubscriber(t, "functions: [{name: scan, executor: jetstream}, {name: other, executor: jetstream}]")
	s.createConsumer("mine", "rondo.default.broadcast.other")
	scoped := s.connectSubscriber(s.createToken("scoped", "worker", "other"))
	listReceived := collectMessages(t, scoped.conn, "_INBOX.pull", "rondo.default.tasks.>")
	id := s.submitTask("scan", `"secret"`)

	assert.ErrorContains(t, getError(scoped.js.Consumer(s.ctx, streams.TaskStreamName, "scan")), "its scope is other")
	assert.ErrorContains(t, scoped.js.DeleteConsumer(s.ctx, streams.TaskStreamName, "mine"), "belongs to another token")
	reply := must.For(t).Get(scoped.conn.RequestWithContext(s.ctx, streams.TaskPullPrefix+"scan", nil))
	assert.Equal(t, "403", reply.Header.Get("Status"))
	require.NoError(t, scoped.conn.PublishRequest(streams.TaskPullPrefix+"other", "_INBOX.pull", nil))

	msg := s.fetchOne(s.getConsumer("scan"))
	must.For(t).Get(scoped.conn.RequestWithContext(s.ctx, msg.Reply(), []byte("+TERM")))
	assert.JSONEq(t, `{"cancelled":true}`, scoped.sendUpdate(msg.Headers(), ""))
	require.NoError(t, msg.Ack())
	s.expectTaskEnd(id, "succeeded", "succeeded")
	assert.Empty(t, listReceived())
}

// A broker that restarts can briefly recreate the task stream of a former owner. A subscription with that stream's
// subjects stands in for it.
func TestJetStreamPublishesNothingToEarlierStream(t *testing.T) {
	s := startWithSubscriber(t, scanManifest)
	admin := s.connectSubscriber(s.Token())
	earlier := must.For(t).Get(admin.js.Stream(s.ctx, streams.TaskStreamName)).CachedInfo().Config.Subjects
	require.NoError(t, admin.js.DeleteStream(s.ctx, streams.TaskStreamName))
	listReceived := collectMessages(t, admin.conn, earlier...)
	id := s.submitTask("scan", "1")
	require.NoError(t, s.fetchOne(s.getConsumer("scan")).Ack())
	s.expectTaskEnd(id, "succeeded", "succeeded")
	assert.Empty(t, listReceived())
}

// A broker that returns from a partition briefly serves the task stream of a former owner. If a consumer of that stream
// received a pull, its deletion would end the subscriber's consumer loop.
func TestJetStreamPullsFromNoConsumerOfEarlierStream(t *testing.T) {
	s := startWithSubscriber(t, scanManifest)
	deliverTask := func() (brokerConsumerName string) {
		id, msg := s.submitTask("scan", "1"), s.fetchOne(s.getConsumer("scan"))
		require.NoError(t, msg.Ack())
		s.expectTaskEnd(id, "succeeded", "succeeded")
		return must.For(t).Get(msg.Metadata()).Consumer
	}
	earlier := deliverTask()
	require.NoError(t, s.connectSubscriber(s.Token()).js.DeleteStream(s.ctx, streams.TaskStreamName))
	assert.NotEqual(t, earlier, deliverTask())
}
