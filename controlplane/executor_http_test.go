package controlplane_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestHTTPExecutorSignsRequestsAndInterpretsResponses(t *testing.T) {
	s := startParallelNode(t).startManualService("backoff: {fixed: 1ms}, description: Makes thumbnails, headers: {X-Key: abcd}")
	verifier := must.For(t).Get(webhooks.NewWebhook(must.For(t).Get(api.GetSigningSecret(s.ctx, s.api, "f")).Secret))
	id, webhookIDs := s.submitTask("f", `{"n":1}`), map[string]bool{}
	for i, respond := range []func(*serviceCall){
		func(c *serviceCall) { c.respond(500, `{"message":"disk full"}`) },
		func(c *serviceCall) { c.respond(307, "", "Location", s.url+"/other") },
		func(c *serviceCall) { c.respond(200, "caf\xe9", "Content-Type", "text/plain; charset=latin1") },
	} {
		call := s.receiveCall()
		assert.Equal(t, []string{"/run", `{"n":1}`, fmt.Sprint(i + 1), "abcd"},
			[]string{call.URL.Path, call.body, call.Header.Get("Rondo-Attempt"), call.Header.Get("X-Key")})
		require.NoError(t, verifier.Verify([]byte(call.body), call.Header))
		webhookIDs[call.Header.Get("Webhook-Id")] = true
		respond(call)
	}
	task := s.expectTaskEnd(id, "succeeded", "failed", "failed", "succeeded")
	assert.JSONEq(t, `"café"`, string(task.Result))
	assert.Contains(t, task.Attempts[0].Error, "500 Internal Server Error: disk full")
	assert.Len(t, webhookIDs, 3)

	id = s.submitTask("f", "2")
	s.receiveCall().respond(422, strings.Repeat("no such image\n", 200))
	s.expectTaskEnd(id, "dead", "failed-permanently")
	assert.Len(t, must.For(t).Get(api.NewTaskClient(s.api).GetLogPage(s.ctx, id, api.LogQuery{})).Lines, 201, "a long body is logged")

	s.restartNode()
	s.submitTask("f", "3")
	call := s.receiveCall()
	require.NoError(t, verifier.Verify([]byte(call.body), call.Header), "the generated secret must survive a restart")
	call.respond(204, "")
	function := must.For(t).Get(s.api.ListResources[api.Function](s.ctx, "function")).Items[0]
	assert.Equal(t, []string{s.url + "/run", "Makes thumbnails"}, []string{function.Settings.URL.String(), function.Settings.GetDescription()})
}

func TestHTTPExecutorClosesTheRequestOfAnEndedAttempt(t *testing.T) {
	s := startParallelNode(t).startManualService("")
	id := s.submitTask("f", "1")
	call := s.receiveCall()
	must.For(t).Get(s.api.ApplyTaskAction(s.ctx, model.ActionCancel, id))
	receiveValue(t, "the cancelled request's end", call.Context().Done())
	s.expectTaskEnd(id, "cancelled", "cancelled")

	s = s.startManualService("timeout: 500ms, maxAttempts: 1")
	id = s.submitTask("f", "2")
	receiveValue(t, "the timed-out request's end", s.receiveCall().Context().Done())
	s.expectTaskEnd(id, "dead", "timed-out")
}

func TestHTTPExecutorWaitsForAServiceThatIsDown(t *testing.T) {
	f := startParallelNode(t)
	address := findFreeAddress(t)
	f.applyManifest("functions: [{name: f, executor: http, url: 'http://" + address + "', maxAttempts: 1}]")
	var ids []string
	for range 20 {
		ids = append(ids, f.submitTask("f", "1"))
	}
	f.waitForEndpointProblem("is down: cannot connect to the service")
	assert.Contains(t, f.explainTask(ids[19]), "connection refused")
	assert.Equal(t, "down", f.listWorkers()[0].State)

	server := &httptest.Server{
		Listener: must.For(t).Get(new(net.ListenConfig).Listen(f.ctx, "tcp", address)),
		Config:   &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})},
	}
	server.Start()
	defer server.Close()
	for _, id := range ids {
		assert.Equal(t, 1, f.expectTaskEnd(id, "succeeded", "succeeded").Attempts[0].Number)
	}
	waitUntil(t, "the endpoint is working", func() bool { return f.listWorkers()[0].State == "working" })
}

func TestHTTPExecutorSpendsNoAttemptOnATLSFailure(t *testing.T) {
	f := startParallelNode(t)
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	f.applyManifest("functions: [{name: f, executor: http, url: '" + server.URL + "', maxAttempts: 1}]")
	id := f.submitTask("f", "1")
	f.waitForEndpointProblem("certificate")
	f.startService("maxAttempts: 1", func(http.ResponseWriter, *http.Request) {})
	f.expectTaskEnd(id, "succeeded", "succeeded")
}

func TestHTTPExecutorProbesAnUnavailableService(t *testing.T) {
	f := startParallelNode(t)
	var isUp atomic.Bool
	var rejectedCount atomic.Int64
	f.startService("maxAttempts: 1, concurrency: 4, paused: true", func(w http.ResponseWriter, _ *http.Request) {
		if !isUp.Load() {
			rejectedCount.Add(1)
			http.Error(w, "deploying", http.StatusServiceUnavailable)
		}
	})
	receipts := must.For(t).Get(f.api.SubmitTasks(f.ctx, "function", "f", make([]api.Submission, 200)))
	must.For(t).Get(f.api.PatchFunction(f.ctx, "f", api.FunctionPatch{Paused: new(false)}))
	f.waitForEndpointProblem("is down: the service answered 503 Service Unavailable: deploying")
	countAtOutage := rejectedCount.Load()
	waitUntil(t, "two probes have been rejected", func() bool { return rejectedCount.Load() >= countAtOutage+2 })
	isUp.Store(true)
	for _, receipt := range receipts {
		assert.Equal(t, "succeeded", must.For(t).Get(f.api.WaitForTask(f.ctx, receipt.ID)).State)
	}
	assert.Less(t, rejectedCount.Load(), int64(20))
}

func TestHTTPExecutorIsolatesATaskThatIsAlwaysThrottled(t *testing.T) {
	f := startParallelNode(t)
	var rejectedCount atomic.Int64
	f.startService("maxAttempts: 1", func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); string(body) {
		case `"often"`:
			rejectedCount.Add(1)
			w.Header().Set("Retry-After", "0.01")
			w.WriteHeader(http.StatusServiceUnavailable)
		case `"long"`:
			w.Header().Set("Retry-After", "86400")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	oftenID, longID := f.submitTask("f", `"often"`), f.submitTask("f", `"long"`)
	waitUntil(t, "one task has been rejected 20 times", func() bool { return rejectedCount.Load() >= 20 })
	f.expectTaskEnd(f.submitTask("f", "1"), "succeeded", "succeeded")
	assert.LessOrEqual(t, len(f.getTask(oftenID).Attempts), 2, "the last rejection and the attempt in flight")
	assert.Regexp(t, `it is scheduled for \S+; attempt 1 was postponed: the service answered 429`, f.explainTask(longID))
	assert.GreaterOrEqual(t, f.listWorkers()[0].Slots, 16)
}

func TestHTTPExecutorRunsJobsWorkflowsCallbacksAndTriggers(t *testing.T) {
	f := startParallelNode(t)
	headers := make(chan http.Header, 100)
	address := f.startService("", func(_ http.ResponseWriter, r *http.Request) { headers <- r.Header })
	f.applyManifest(`
functions: [{name: ended, executor: http, url: '` + address + `'}]
jobs: [{name: j, function: f, shards: 2, callback: ended}]
workflows: [{name: w, steps: [{name: s, function: f}]}]
triggers: [{name: t, function: f, subject: orders}]`)
	receiveHeader := func(name string) string { return receiveValue(t, "a request", headers).Get(name) }
	f.triggerJob("j")
	assert.ElementsMatch(t, []string{"0", "1"}, []string{receiveHeader("Rondo-Shard-Index"), receiveHeader("Rondo-Shard-Index")})
	assert.Equal(t, "ended", receiveHeader("Rondo-Function"))
	run := must.For(t).Get(f.api.TriggerWorkflow(f.ctx, "w", api.TriggerRequest{}))
	assert.Equal(t, "s", receiveHeader("Rondo-Step"))
	assert.Equal(t, "succeeded", must.For(t).Get(f.api.WaitForRun(f.ctx, run.ID)).State)
	require.NoError(t, f.connectAdminNATS().Publish("orders", []byte("1")))
	assert.Equal(t, "orders", receiveHeader("Rondo-Subject"))

	for settings, expectedError := range map[string]string{
		"mode: broadcast": "a broadcast cannot run", "mode: map": "emits no child tasks", "selector: {a: b}": "has no labels",
	} {
		_, err := f.api.ApplyManifest(f.ctx, "-", []byte("jobs: [{name: k, function: f, "+settings+"}]"), false)
		assert.ErrorContains(t, err, expectedError)
	}
}

func TestHTTPExecutorKeepsTheOrderOfAThrottledKey(t *testing.T) {
	s := startParallelNode(t).startManualService("ordered: true, key: '1'")
	s.submitTask("f", "1")
	s.submitTask("f", "2")
	s.receiveCall().respond(429, "", "Retry-After", "0.05")
	for _, expectedPayload := range []string{"1", "2"} {
		call := s.receiveCall()
		assert.Equal(t, expectedPayload, call.body)
		call.respond(200, "")
	}
}

func TestHTTPExecutorDrainsRequestsAtShutdown(t *testing.T) {
	s := startParallelNode(t).startManualService("")
	id := s.submitTask("f", "1")
	call, closed := s.receiveCall(), make(chan error, 1)
	go func() { closed <- s.Close() }()
	s.waitForSlots(1) // the endpoint accepts no further task
	s.expectReport(call, "", `{"progress": 50}`, 200, "{}")
	call.respond(200, "7")
	require.NoError(t, receiveValue(t, "the node's stop", closed))
	s.config.Drain = 1
	s.restartNode()
	s.expectTaskEnd(id, "succeeded", "succeeded")

	id = s.submitTask("f", "2")
	s.receiveCall()
	s.restartNode()
	s.receiveCall().respond(200, "")
	s.expectTaskEnd(id, "succeeded", "interrupted", "succeeded")
}
