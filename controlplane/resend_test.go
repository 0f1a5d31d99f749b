package controlplane_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestMessageIDDeduplicatesAfterTaskEnds(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	startHandler(t, f.newSDKClient(), echo, returnInput)
	js := must.For(t).Get(jetstream.New(f.connectAdminNATS()))
	publish := func(header nats.Header) *jetstream.PubAck {
		ack := must.For(t).Get(js.PublishMsg(ctx, &nats.Msg{Subject: "rondo.default.submit.echo", Data: []byte(`""`), Header: header}))
		must.For(t).Get(f.api.WaitForTask(ctx, fmt.Sprint(ack.Sequence)))
		return ack
	}
	for _, header := range []nats.Header{{"Nats-Msg-Id": {"a"}}, {"Nats-Msg-Id": {"b"}, "Rondo-Idempotent-Id": {"k"}}} {
		if first, resent := publish(header), publish(header); !resent.Duplicate || resent.Sequence != first.Sequence {
			t.Errorf("%v: the first publish got %+v, and the resend %+v", header, first, resent)
		}
	}
	if publish(nats.Header{"Nats-Msg-Id": {"c"}, "Rondo-Idempotent-Id": {"k"}}).Duplicate {
		t.Error("an idempotent id without dedupFor is still reserved after its task has ended")
	}
}

func TestIdempotencyKeyWithAnotherRequestIsRejected(t *testing.T) {
	f := startParallelNode(t)
	const single, bulk = "functions/f/tasks", "functions/f/tasks/bulk"
	f.expectPost(200, `"duplicate":false`, single, `{"a":1,"b":9007199254740993}`, "Idempotency-Key", "one")
	f.expectPost(200, `"duplicate":true`, single+"?wait=1ms", `{ "b": 9007199254740993, "a": 1 }`, "Idempotency-Key", "one")
	f.expectPost(422, "another body", single, `{"a":1,"b":9007199254740992}`, "Idempotency-Key", "one")
	f.expectPost(422, "another body", single+"?delay=1h", `{"a":1,"b":9007199254740993}`, "Idempotency-Key", "one")
	f.expectPost(200, `"duplicate":false`, bulk, `{"tasks":[{"payload":"A"}]}`, "Idempotency-Key", "many")
	f.restartNode()
	f.expectPost(422, "another body", bulk, `{"tasks":[{"payload":"X"},{"payload":"A"}]}`, "Idempotency-Key", "many")
	f.expectPost(200, `"duplicate":true`, bulk, `{"tasks":[{"payload":"A"}]}`, "Idempotency-Key", "many")
	f.expectPost(422, "another body", bulk, `{"tasks":[{"payload":"A"}]}`, "Idempotency-Key", "one")
	f.expectPost(422, "another body", single, `"A"`, "Idempotency-Key", "many")
	// single-submit keys that resemble the keys derived for a bulk submit
	for _, key := range []string{"order:1", "order"} {
		f.expectPost(200, `"duplicate":false`, single, `"`+key+`"`, "Idempotency-Key", key)
	}
	if tasks := f.listTasks(); len(tasks) != 4 {
		t.Errorf("there are %d tasks, expected 4", len(tasks))
	}
}

func TestManualTriggerRunsWaitsOrIsRejected(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	f.applyManifest(`
jobs:
  - {name: parallel, function: echo, args: a, blocking: parallel}
  - {name: discard, function: echo, args: a}
  - {name: broadcast, function: echo, mode: broadcast}
workflows: [{name: w, blocking: parallel, maxRuns: 100, steps: [{name: s, function: echo, args: a}]}]`)
	countByStatus := func(path string, count int) map[int]int {
		counts := map[int]int{}
		for range count {
			status, _ := f.sendAdminPost(path+"/trigger", "")
			counts[status]++
		}
		return counts
	}
	for path, expected := range map[string]map[int]int{
		"workflows/w": {200: 100, 429: 50}, "jobs/parallel": {200: 5}, "jobs/discard": {200: 1, 409: 2}, "jobs/broadcast": {409: 1},
	} {
		if counts := countByStatus(path, expected[200]+expected[409]+expected[429]); !maps.Equal(counts, expected) {
			t.Errorf("%s: the statuses are %v, expected %v", path, counts, expected)
		}
	}
	startHandler(t, f.newSDKClient(), echo, returnInput)
	waitUntil(t, "every acknowledged trigger has succeeded", func() bool {
		runs, runErr := f.api.ListRuns(ctx, api.FiringFilter{State: "succeeded"}, "", 1000)
		batches, batchErr := f.api.ListBatches(ctx, api.FiringFilter{State: "succeeded"}, "", 1000)
		require.NoError(t, cmp.Or(runErr, batchErr))
		return len(runs.Items) == 100 && len(batches.Items) == 6
	})
}

func TestTriggerAcceptsIdempotentIDAndBizNoOnEveryTransport(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	f.applyManifest(`{jobs: [{name: j, function: echo, args: a, blocking: parallel}], workflows: [{name: w, steps: [{name: s, job: j}]}]}`)
	job, client := echo.Job("j"), f.newSDKClient()
	first := must.For(t).Get(job.Trigger(ctx, client, functions.IdempotentID("k"), functions.BizNo("B1")))
	f.expectPost(200, `"duplicate":true`, "jobs/j/trigger?idempotentId=k", "")
	js := must.For(t).Get(jetstream.New(f.connectAdminNATS()))
	publish := func(subject string, header nats.Header) *jetstream.PubAck {
		ack := must.For(t).Get(js.PublishMsg(ctx, &nats.Msg{Subject: "rondo.default.trigger." + subject, Header: header}))
		return ack
	}
	if ack := publish("job.j", nats.Header{"Rondo-Idempotent-Id": {"k"}}); !ack.Duplicate || fmt.Sprint(ack.Sequence) != first.ID {
		t.Errorf("over NATS: got %+v, expected a duplicate of batch %s", ack, first.ID)
	}
	_, err := job.Trigger(ctx, client, functions.Delay(time.Hour))
	expectErrorClass(t, "trigger with a delay", err, model.Invalid)

	startHandler(t, client, echo, returnInput)
	must.For(t).Get(first.Wait(ctx))
	again, err := job.Trigger(ctx, client, functions.IdempotentID("k"))
	if err != nil || again.Duplicate {
		t.Errorf("after the batch has ended: got %+v (%v), expected a new batch", again, err)
	}

	// A Nats-Msg-Id or an Idempotency-Key stays reserved after the run has ended.
	header := nats.Header{"Nats-Msg-Id": {"m"}, "Rondo-Biz-No": {"B2"}}
	must.For(t).Get(f.api.WaitForRun(ctx, fmt.Sprint(publish("workflow.w", header).Sequence)))
	if !publish("workflow.w", header).Duplicate {
		t.Error("a resend with the same Nats-Msg-Id started another run")
	}
	run, err := f.api.TriggerWorkflow(api.WithIdempotencyKey(ctx, "r"), "w", api.TriggerRequest{Args: []byte("1")})
	require.NoError(t, cmp.Or(err, getError(f.api.WaitForRun(ctx, run.ID))))
	f.expectPost(200, `"id":"`+run.ID+`"`, "workflows/w/trigger", "1", "Idempotency-Key", "r")
	f.expectPost(422, "another body", "workflows/w/trigger", "2", "Idempotency-Key", "r")

	for _, bizNo := range []string{"B1", "B2"} {
		batches, batchErr := f.api.ListBatches(ctx, api.FiringFilter{BizNo: bizNo}, "", 10)
		tasks, taskErr := f.api.ListTasks(ctx, api.TaskFilter{BizNo: bizNo}, "", 10)
		if err := cmp.Or(batchErr, taskErr); err != nil || len(batches.Items) != 1 || len(tasks.Items) != 1 {
			t.Errorf("%s finds %d batches and %d tasks (%v), expected one of each", bizNo, len(batches.Items), len(tasks.Items), err)
		}
	}
}

func TestResendOfTriggerCreatesOneBatch(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	f.applyManifest(`jobs: [{name: j, function: echo, args: a, blocking: parallel}]`)
	target, _ := url.Parse(f.URL())
	proxy, lostCount := httputil.NewSingleHostReverseProxy(target), new(atomic.Int32)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy.ModifyResponse = func(response *http.Response) error {
		if strings.HasSuffix(response.Request.URL.Path, "/trigger") && lostCount.Add(1) <= 2 {
			return errors.New("the reply is lost")
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	defer server.Close()
	defer http.DefaultClient.CloseIdleConnections()
	batch := must.For(t).Get(echo.Job("j").Trigger(ctx, f.newSDKClient(functions.URL(server.URL))))
	if batches, err := f.api.ListBatches(ctx, api.FiringFilter{}, "", 10); err != nil || len(batches.Items) != 1 || batches.Items[0].ID != batch.ID {
		t.Errorf("the batches are %+v (%v), expected only %s", batches.Items, err, batch.ID)
	}
}

func TestIdempotencyKeyDeduplicatesAfterTaskEnds(t *testing.T) {
	f := startParallelNode(t)
	startHandler(t, f.newSDKClient(), echo, returnInput)
	for _, s := range []struct{ path, body, key, expected string }{
		{"?wait=1m", `"a"`, "k", `"id":"1","duplicate":false`},
		{"?wait=1m", `"a"`, "k", `"result":"a"`},
		{"", `"a"`, "k", `"id":"1","duplicate":true`},
		{"/bulk", `{"tasks": [{}]}`, `""`, "Idempotency-Key: the value is empty"},
		{"/bulk", `{"tasks": [{"payload": "b"}, {"payload": "c"}]}`, "many", `"id":"3","duplicate":false`},
		{"/bulk", `{"tasks": [{"payload": "b"}, {"payload": "c"}]}`, "many", `"id":"3","duplicate":true`},
	} {
		response := f.sendHTTP(f.Token(), "POST", "/v1/groups/default/functions/echo/tasks"+s.path, s.body, "Idempotency-Key", s.key)
		assert.Contains(t, response.readBody(), s.expected, "scenario %+v", s)
	}
}
