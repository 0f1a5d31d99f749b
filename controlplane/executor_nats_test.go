package controlplane_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

const greetManifest = "functions: [{name: greet, executor: nats, maxAttempts: 2, backoff: {fixed: 10ms}}]"

func TestNATSReplyIsResult(t *testing.T) {
	forEachTokenKind(t, greetManifest, func(t *testing.T, f *fixture, token string) {
		early := f.submitTask("greet", `"{\"a\":1}"`)
		assert.Contains(t, f.explainTask(early), "rondo.default.invoke.greet.*")
		assert.Contains(t, must.For(t).Get(f.api.SubmitTask(f.ctx, "greet", []byte(`""`), "")).Warning, "no subscriber")
		s := f.connectSubscriber(token)
		s.serve("rondo.default.invoke.greet.*", func(msg *nats.Msg) {
			var text string
			assert.NoError(t, json.Unmarshal(msg.Data, &text))
			assert.NoError(t, msg.Respond([]byte(strings.ReplaceAll(text, "binary", "\xff"))))
		})
		assert.JSONEq(t, `{"a":1}`, string(f.expectTaskEnd(early, "succeeded", "succeeded").Result))
		assert.JSONEq(t, `"hello"`, string(f.expectTaskEnd(f.submitTask("greet", `"hello"`), "succeeded", "succeeded").Result))
		assert.JSONEq(t, "null", string(f.expectTaskEnd(f.submitTask("greet", `""`), "succeeded", "succeeded").Result))
		assert.Contains(t, f.expectTaskEnd(f.submitTask("greet", `"binary"`), "dead", "failed-permanently").Error, "not UTF-8")

		workers := f.listWorkers()
		require.Len(t, workers, 1)
		assert.Equal(t, model.ExecutorNATS, workers[0].Executor)
		assert.Len(t, workers[0].Subscribers, 1)
	})
}

func TestNATSCallsExistingMicroService(t *testing.T) {
	manifest := "functions: [{name: greet, executor: nats, subject: svc.greet, maxAttempts: 2, backoff: {fixed: 10ms}}]"
	forEachTokenKind(t, manifest, func(t *testing.T, f *fixture, token string) {
		service := must.For(t).Get(micro.AddService(f.connectNATS(token), micro.Config{
			Name: "greeter", Version: "1.0.0",
			Endpoint: &micro.EndpointConfig{Subject: "svc.greet", Handler: micro.HandlerFunc(func(request micro.Request) {
				if code := string(request.Data()); code == "200" || code == "429" && request.Headers().Get("Rondo-Attempt") == "3" {
					assert.NoError(t, request.RespondJSON("hello"))
				} else {
					assert.NoError(t, request.Error(code, "no", nil, micro.WithHeaders(micro.Headers{"Retry-After": {"0.01"}})))
				}
			})},
		}))
		defer func() { assert.NoError(t, service.Stop()) }()
		f.expectTaskEnd(f.submitTask("greet", "200"), "succeeded", "succeeded")
		assert.Equal(t, "500: no", f.expectTaskEnd(f.submitTask("greet", "500"), "dead", "failed", "failed").Error)
		f.expectTaskEnd(f.submitTask("greet", "422"), "dead", "failed-permanently")
		f.expectTaskEnd(f.submitTask("greet", "429"), "succeeded", "snoozed", "snoozed", "succeeded")
	})
}

func TestNATSSendsShardsToTheirPartitions(t *testing.T) {
	s := startWithSubscriber(t, greetManifest+"\njobs: [{name: split, function: greet, shards: 3}]")
	subjects := make(chan string, 10)
	respond := func(msg *nats.Msg) {
		subjects <- msg.Subject
		assert.NoError(t, msg.Respond(nil))
	}
	s.serve("rondo.default.invoke.greet.1", respond)
	batch := s.triggerJob("split")
	assert.Equal(t, "rondo.default.invoke.greet.1", receiveValue(t, "the pinned shard", subjects))
	s.serve("rondo.default.invoke.greet.*", respond)
	assert.Equal(t, model.BatchCounts{Total: 3, Succeeded: 3}, s.waitForBatch(batch).Tasks)
	assert.Len(t, subjects, 2)
}

func TestNATSRerunsTaskOfDeadSubscriberOnly(t *testing.T) {
	s := startWithSubscriber(t, "functions: [{name: greet, executor: nats}, {name: slow, executor: nats}]")
	requests, slowRequests := make(chan *nats.Msg, 10), make(chan *nats.Msg, 10)
	s.serve("rondo.default.invoke.slow.*", func(msg *nats.Msg) { slowRequests <- msg })
	slow := s.submitTask("slow", "1")
	slowRequest := receiveValue(t, "the slow task", slowRequests)

	dead := s.connectSubscriber(s.conn.Opts.Token)
	dead.serve("rondo.default.invoke.greet.*", func(msg *nats.Msg) { requests <- msg })
	lost := s.submitTask("greet", "1")
	receiveValue(t, "the first attempt", requests)
	s.serve("rondo.default.invoke.greet.*", func(msg *nats.Msg) { assert.NoError(t, msg.Respond(nil)) })
	dead.conn.Close()
	s.expectTaskEnd(lost, "succeeded", "lost", "succeeded")
	require.NoError(t, slowRequest.Respond(nil)) // it has now run for longer than a lease
	s.expectTaskEnd(slow, "succeeded", "succeeded")
}

func TestNATSIgnoresMonitorsAndUnauthorizedSubscribers(t *testing.T) {
	s := startWithSubscriber(t, "functions: [{name: greet, executor: nats, subject: svc.greet}, {name: other, executor: nats}]")
	listReceived := collectMessages(t, s.connectNATS(s.createToken("viewer", "viewer")), "svc.greet")
	scoped := s.connectSubscriber(s.createToken("scoped", "worker", "other"))
	listScopedReceived := collectMessages(t, scoped.conn, "svc.greet")
	collectMessages(t, s.connectAdminNATS(), ">")
	id := s.submitTask("greet", `"secret"`)
	scoped.serve("rondo.default.invoke.*.*", func(msg *nats.Msg) { assert.NoError(t, msg.Respond(nil)) })
	s.expectTaskEnd(s.submitTask("other", "1"), "succeeded", "succeeded") // the subscriptions have been listed
	assert.Equal(t, "ready", s.getTask(id).State)
	s.serve("svc.*", func(msg *nats.Msg) { assert.NoError(t, msg.Respond(nil)) })
	s.expectTaskEnd(id, "succeeded", "succeeded")
	assert.Empty(t, append(listReceived(), listScopedReceived()...))
}

func TestSubscriberUpdatesItsAttempt(t *testing.T) {
	s := startWithSubscriber(t, greetManifest)
	requests := make(chan *nats.Msg, 10)
	s.serve("rondo.default.invoke.greet.*", func(msg *nats.Msg) { requests <- msg })
	id := s.submitTask("greet", "1")
	first := receiveValue(t, "the first attempt", requests)
	const update = `{"log": "halfway", "level": "warn", "progress": 50, "note": "page 5", "checkpoint": {"page": 5}}`
	assert.JSONEq(t, `{"cancelled":false}`, s.sendUpdate(first.Header, update))
	assert.Equal(t, &model.Progress{Percent: 50, Note: "page 5"}, s.getTask(id).Progress)
	assert.Contains(t, fmt.Sprint(must.For(t).Get(api.NewTaskClient(s.api).GetLogPage(s.ctx, id, api.LogQuery{}))), "halfway")
	for body, expected := range map[string]string{`{"progres": 1}`: "progres", `{"progress": 101}`: "from 0 to 100", "+WPI": "not an object"} {
		assert.Contains(t, s.sendUpdate(first.Header, body), expected)
	}
	require.NoError(t, first.RespondMsg(&nats.Msg{Header: nats.Header{"rondo-error": {"again"}}}))

	second := receiveValue(t, "the second attempt", requests)
	assert.JSONEq(t, `{"cancelled":true}`, s.sendUpdate(first.Header, `{"checkpoint": 0}`))
	assert.JSONEq(t, `{"cancelled":false,"checkpoint":{"page":5}}`, s.sendUpdate(second.Header, ""))
	must.For(t).Get(s.api.ApplyTaskAction(s.ctx, model.ActionCancel, id))
	assert.JSONEq(t, `{"cancelled":true}`, s.sendUpdate(second.Header, `{"log": "stopping"}`))
	require.NoError(t, second.Respond(nil))
	s.expectTaskEnd(id, "cancelled", "failed", "cancelled")
}

func TestExecutorChangeAppliesToQueuedTasks(t *testing.T) {
	s := startWithSubscriber(t, "functions: [{name: echo, executor: jetstream}]")
	startHandler(t, s.newSDKClient(), echo, returnInput)
	first, second := s.submitTask("echo", `"a"`), s.submitTask("echo", `"b"`)
	require.NoError(t, s.fetchOne(s.getConsumer("echo")).Ack())
	assert.Equal(t, "jetstream/echo", s.expectTaskEnd(first, "succeeded", "succeeded").Attempts[0].Worker)
	assert.Equal(t, "ready", s.getTask(second).State)
	s.applyManifest("functions: [{name: echo}]")
	assert.JSONEq(t, `"b"`, string(s.expectTaskEnd(second, "succeeded", "succeeded").Result))
}

func TestManifestRejectsInvalidExecutors(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest("functions: [{name: greet, executor: nats}]\njobs: [{name: all, function: scan, mode: broadcast}]")
	for manifest, expected := range map[string]string{
		"jobs: [{name: j, function: greet, mode: broadcast}]":           "the executor jetstream",
		"functions: [{name: scan, executor: nats}]":                     "the executor jetstream",
		"functions: [{name: f, executor: kafka}]":                       "worker, jetstream",
		"functions: [{name: f, subject: a.b}]":                          "requires executor: nats",
		"functions: [{name: f, executor: nats, subject: 'a.*'}]":        "wildcard",
		"functions: [{name: f, executor: nats, subject: $JS.API.INFO}]": "reserved",
		"jobs: [{name: j, function: f, executor: nats}]":                "only a function",
	} {
		assert.ErrorContains(t, getError(f.api.ApplyManifest(f.ctx, "-", []byte(manifest), false)), expected, manifest)
	}
	declared := api.Declarations{Scenes: []model.SceneEntry{{Name: "s", Executor: new(model.ExecutorNATS)}}}
	assert.ErrorContains(t, getError(f.newAPIClient("default", f.createToken("app", "worker")).DeclareDefinitions(f.ctx, declared)),
		"operator's manifest")
}
