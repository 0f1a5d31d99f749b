package controlplane_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/streams"
)

func TestJetStreamSurvivesPullWithLongInbox(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest("functions: [{name: scan, executor: jetstream, lostReruns: 0}]")
	s := f.connectSubscriber(f.createToken(strings.Repeat("t", 60), "worker"))
	inbox := "_INBOX." + strings.Repeat("x", 4030) // the node's prefixes would take it past the broker's control line
	must.For(t).Get(s.conn.SubscribeSync(inbox))
	require.NoError(t, s.conn.PublishRequest(streams.TaskPullPrefix+"scan", inbox, nil))
	consumer := s.getConsumer("scan")
	id := s.submitTask("scan", "1")
	messages, _ := s.consume(consumer)
	go func() {
		select {
		case msg := <-messages:
			assert.NoError(t, msg.Ack())
		case <-s.ctx.Done():
		}
	}()
	s.expectTaskEnd(id, "succeeded", "succeeded")

	inbox = inbox[:2000]
	statuses := must.For(t).Get(s.conn.SubscribeSync(inbox))
	require.NoError(t, s.conn.PublishRequest(streams.TaskPullPrefix+"scan", inbox, nil))
	assert.Contains(t, must.For(t).Get(statuses.NextMsg(waitTimeout)).Header.Get("Description"), "at most 1024 bytes")
}

func TestEventConsumerRequestWithLongSubjectIsRejected(t *testing.T) {
	f := startParallelNode(t)
	conn := f.connectNATS(f.createToken("viewer", "viewer"))
	replies := must.For(t).Get(conn.SubscribeSync("_INBOX.a"))
	subject := "$JS.API.CONSUMER.INFO.RONDO_EVENTS." + strings.Repeat("x", 4040)
	require.NoError(t, conn.PublishRequest(subject, replies.Subject, nil))
	assert.Contains(t, string(must.For(t).Get(replies.NextMsg(waitTimeout)).Data), "at most 1024 bytes")
}

func TestExecutorsAcceptEveryFunctionName(t *testing.T) {
	f := startParallelNode(t)
	s := f.connectSubscriber(f.createToken("app", "worker"))
	const manifest = "functions: [{name: %q, executor: jetstream}, {name: %q, executor: nats}]"
	for _, name := range []string{"bill.v2:charge", "größe", strings.Repeat("字", 99), strings.Repeat("a.", 49) + "b"} {
		f.applyManifest(fmt.Sprintf(manifest, name, name+"n"))
		id := s.submitTask(name, "1")
		require.NoError(t, s.fetchOne(s.getConsumer(model.EncodeSubjectName(name))).Ack())
		s.expectTaskEnd(id, "succeeded", "succeeded")
		s.serve(streams.FormatInvokeSubject("default", name+"n", streams.AnyPartition), func(msg *nats.Msg) {
			assert.NoError(t, msg.Respond(nil))
		})
		s.expectTaskEnd(s.submitTask(name+"n", "1"), "succeeded", "succeeded")
	}
}

func TestSubscribersRunStepsScenesAndCallbacks(t *testing.T) {
	s := startWithSubscriber(t, `
functions: [{name: ended, executor: nats}, {name: scan, executor: jetstream}]
scenes: [{name: notify, executor: jetstream, callback: ended}]
workflows: [{name: flow, steps: [{name: first, function: scan}]}]`)
	run := must.For(t).Get(s.api.TriggerWorkflow(s.ctx, "flow", api.TriggerRequest{}))
	step := s.fetchOne(s.getConsumer("scan"))
	assert.Equal(t, "first", step.Headers().Get("Rondo-Step"))
	require.NoError(t, step.Ack())
	assert.EqualValues(t, "succeeded", must.For(t).Get(s.api.WaitForRun(s.ctx, run.ID)).State)

	callbacks := make(chan *nats.Msg, 1)
	s.serve("rondo.default.invoke.ended.*", func(msg *nats.Msg) { callbacks <- msg })
	s.submitTask("notify", `"order 7"`)
	require.NoError(t, s.fetchOne(s.getConsumer("notify")).Ack())
	assert.Contains(t, string(receiveValue(t, "the callback", callbacks).Data), "succeeded")
}

func TestJetStreamKeepsOrderOfKeyAcrossRetry(t *testing.T) {
	s := startWithSubscriber(t, "functions: [{name: scan, executor: jetstream, ordered: true, backoff: {fixed: 10ms}}]")
	messages, _ := s.consume(s.getConsumer("scan"))
	s.submitTask("scan", "1", "Rondo-Key", "a")
	s.submitTask("scan", "2", "Rondo-Key", "a")
	require.NoError(t, receiveValue(t, "the first task", messages).Nak())
	for _, expected := range []string{"1", "2"} {
		msg := receiveValue(t, "a task", messages)
		assert.Equal(t, expected, string(msg.Data()))
		require.NoError(t, msg.Ack())
	}
}

func TestJetStreamServesTokenThatReplacesRevokedOne(t *testing.T) {
	s := startWithSubscriber(t, scanManifest)
	for _, roles := range []string{"worker,viewer", "worker"} {
		messages, _ := s.consume(s.getConsumer("scan"))
		id := s.submitTask("scan", "1")
		require.NoError(t, receiveValue(t, "a task", messages).Ack())
		s.expectTaskEnd(id, "succeeded", "succeeded")
		must.For(t).Get(s.api.DeleteResource(s.ctx, "token", "app"))
		waitUntil(t, "the subscriber has left", func() bool { return len(s.listWorkers()) == 0 })
		assert.Empty(t, messages)
		s = s.connectSubscriber(s.createToken("app", roles))
	}
}

func TestExecutorChangeEndsBroadcastThatWaitsForConsumer(t *testing.T) {
	s := startWithSubscriber(t, scanManifest+`
jobs: [{name: all, function: scan, mode: broadcast, backoff: {fixed: 10ms}, maxAttempts: 2}]`)
	messages, _ := s.consume(s.createConsumer("mine", "rondo.default.broadcast.scan"))
	batch := s.triggerJob("all")
	msg := receiveValue(t, "the broadcast", messages)
	s.applyManifest("functions: [{name: scan}]")
	require.NoError(t, msg.Nak())
	assert.Equal(t, model.BatchCounts{Total: 1, Dead: 1}, s.waitForBatch(batch).Tasks)
}

func TestJetStreamConfirmsAckOnlyAfterFailedCommitIsRepeated(t *testing.T) {
	s := startWithSubscriber(t, scanManifest)
	messages, _ := s.consume(s.getConsumer("scan"))
	id := s.submitTask("scan", "1")
	msg := receiveValue(t, "the first task", messages)
	db := s.openLedgerFile()
	must.For(t).Get(db.ExecContext(s.ctx,
		"CREATE TRIGGER fail_commit BEFORE DELETE ON rondo_claim BEGIN SELECT RAISE(ABORT, 'injected'); END"))
	confirmations := must.For(t).Get(s.conn.SubscribeSync(nats.NewInbox()))
	for range 2 { // the second acknowledgement finds no attempt
		require.NoError(t, s.conn.PublishRequest(msg.Reply(), confirmations.Subject, []byte("+ACK")))
	}
	assert.ErrorIs(t, getError(confirmations.NextMsg(time.Second)), nats.ErrTimeout)
	must.For(t).Get(db.ExecContext(s.ctx, "DROP TRIGGER fail_commit"))
	must.For(t).Get(confirmations.NextMsg(waitTimeout))
	assert.Equal(t, "succeeded", s.getTask(id).State)

	id = s.submitTask("scan", "2")
	require.NoError(t, receiveValue(t, "a task of the reloaded engine", messages).Ack())
	s.expectTaskEnd(id, "succeeded", "succeeded")
}

func TestJetStreamDeliversNothingInDisabledGroup(t *testing.T) {
	s := startWithSubscriber(t, scanManifest)
	running, waiting := s.submitTask("scan", "1"), s.submitTask("scan", "2")
	msg := s.fetchOne(s.getConsumer("scan"))
	must.For(t).Get(s.api.PatchGroup(s.ctx, api.GroupPatch{Disabled: new(true)}))
	messages, _ := s.consume(s.getConsumer("scan"))
	require.NoError(t, msg.Ack())
	s.expectTaskEnd(running, "succeeded", "succeeded")
	s.waitForSlots(500)
	assert.Equal(t, "ready", s.getTask(waiting).State)
	must.For(t).Get(s.api.PatchGroup(s.ctx, api.GroupPatch{Disabled: new(false)}))
	assert.Equal(t, waiting, receiveValue(t, "the waiting task", messages).Headers().Get("Rondo-Task-Id"))
}

func TestJetStreamDoesNotTakeMonitorForSubscriber(t *testing.T) {
	forEachTokenKind(t, scanManifest, func(t *testing.T, f *fixture, token string) {
		collectMessages(t, f.connectAdminNATS(), ">")
		s := f.connectSubscriber(token)
		inbox := must.For(t).Get(s.conn.SubscribeSync(nats.NewInbox()))
		require.NoError(t, s.conn.PublishRequest(streams.TaskPullPrefix+"scan", inbox.Subject, nil)) // it never expires
		f.waitForSlots(1)
		s.conn.Close()
		f.waitForSlots(0)
	})
}

func TestNATSRenewsLeaseAfterMonitorLeaves(t *testing.T) {
	s := startWithSubscriber(t, `
functions: [{name: greet, executor: nats}, {name: clock, executor: nats, lease: 17s, lostReruns: 0}]`)
	monitor := s.connectAdminNATS()
	collectMessages(t, monitor, ">")
	requests := make(chan *nats.Msg, 10)
	s.serve("rondo.default.invoke.*.*", func(msg *nats.Msg) { requests <- msg })
	id := s.submitTask("greet", "1")
	request := receiveValue(t, "the task", requests)
	monitor.Close()
	s.expectTaskEnd(s.submitTask("clock", "1"), "dead", "lost") // the default lease of 15 s has now passed
	require.NoError(t, request.Respond(nil))
	s.expectTaskEnd(id, "succeeded", "succeeded")
}

func TestIntakeSurvivesAdminPublishWithLongSubject(t *testing.T) {
	s := startWithSubscriber(t, scanManifest)
	admin := s.connectAdminNATS()
	listReceived := collectMessages(t, admin, "orders")
	require.NoError(t, admin.Publish(strings.Repeat("x", 4090), nil))
	require.NoError(t, admin.Publish("orders", nil))
	waitUntil(t, "the next message arrives", func() bool { return len(listReceived()) > 0 })
	s.submitTask("scan", "1")
	s.fetchOne(s.getConsumer("scan"))
}
