package controlplane_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/natsserver"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

// startJSONEcho runs a worker with one slot for each of names. Its handler returns its payload, or fails permanently
// if that is "fail" or a completion.
func (f *fixture) startJSONEcho(names ...string) {
	worker := functions.NewWorker(f.newSDKClient(), functions.Concurrency(1))
	for _, name := range names {
		functions.Define[json.RawMessage, json.RawMessage](name).Handle(worker,
			func(_ context.Context, payload json.RawMessage) (json.RawMessage, error) {
				var completion model.Completion
				if string(payload) == `"fail"` || json.Unmarshal(payload, &completion) == nil && completion.Outcome != "" {
					return nil, functions.Permanent(errors.New("out of stock"))
				}
				return payload, nil
			})
	}
	functionstest.Run(f.t, worker)
}

// submitNumbers submits a task of function for each payload from first to last.
func (f *fixture) submitNumbers(function string, first, last int) {
	var submissions []api.Submission
	for number := first; number <= last; number++ {
		submissions = append(submissions, api.Submission{Payload: []byte(strconv.Itoa(number))})
	}
	must.For(f.t).Get(f.api.SubmitTasks(f.ctx, "function", function, submissions))
}

// waitForFilteredTasks returns the tasks that match filter, newest first, once there are exactly count.
func (f *fixture) waitForFilteredTasks(filter api.TaskFilter, count int) (tasks []api.Task) {
	f.t.Helper()
	waitUntil(f.t, fmt.Sprintf("%d tasks match %+v", count, filter), func() bool {
		tasks = must.For(f.t).Get(f.api.ListTasks(f.ctx, filter, "", 1000)).Items
		return len(tasks) == count
	})
	return tasks
}

func subscribeToChannel(t *testing.T, conn *nats.Conn, subject string) <-chan *nats.Msg {
	messages := make(chan *nats.Msg, 10_000)
	must.For(t).Get(conn.ChanSubscribe(subject, messages))
	require.NoError(t, conn.Flush())
	return messages
}

// expectNumbers asserts that the next messages have the bodies from first to last, in order.
func expectNumbers(t *testing.T, messages <-chan *nats.Msg, first, last int) {
	t.Helper()
	for number := first; number <= last; number++ {
		require.Equal(t, strconv.Itoa(number), string(receiveValue(t, "a published result", messages).Data))
	}
}

func TestPublishSendsResultsAndFailures(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(`functions: [{name: review, publish: {subject: orders.reviewed, failureSubject: orders.failed}}]`)
	messages := subscribeToChannel(t, f.connectAdminNATS(), "orders.>")
	f.startJSONEcho("review")

	const traceParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	require.NoError(t, f.sendNATSRequest("submit.review", `{"note":"a<b"}`,
		nats.Header{"Rondo-Biz-No": {"order 7"}, "traceparent": {traceParent}}))
	result := receiveValue(t, "the result", messages)
	assert.Equal(t, `orders.reviewed {"note":"a<b"}`, result.Subject+" "+string(result.Data))
	for name, expected := range map[string]string{
		"Rondo-Task-Id":  f.waitForFilteredTasks(api.TaskFilter{Function: "review"}, 1)[0].ID,
		"Rondo-Function": "review", "Rondo-State": "succeeded", "Rondo-Biz-No": "order%207", "Rondo-Depth": "1",
		"traceparent": traceParent,
	} {
		assert.Equal(t, expected, result.Header.Get(name), name)
	}

	deadID := f.submitTask("review", `"fail"`)
	failure := receiveValue(t, "the failure", messages)
	var ended functions.Ended[string]
	require.NoError(t, json.Unmarshal(failure.Data, &ended))
	assert.Equal(t, []string{"orders.failed", "dead", deadID, "fail", "out of stock"},
		[]string{failure.Subject, failure.Header.Get("Rondo-State"), ended.TaskID, ended.Args, ended.Error})

	must.For(t).Get(f.api.ApplyTaskAction(f.ctx, model.ActionRetry, deadID))
	repeated := receiveValue(t, "the failure of the manual retry", messages)
	assert.NotEqual(t, failure.Header.Get(nats.MsgIdHdr), repeated.Header.Get(nats.MsgIdHdr))
}

func TestPublishCreatesOneTriggerTaskForEachResult(t *testing.T) {
	const count = 500
	f := startParallelNode(t)
	f.applyManifest(`
functions: [{name: review, publish: {subject: orders.reviewed}}, {name: ship}]
triggers: [{name: ship, subject: "orders.*", function: ship}]`)
	messages := subscribeToChannel(t, f.connectAdminNATS(), "orders.reviewed")
	f.startJSONEcho("review")
	f.submitNumbers("review", 1, count)

	expectNumbers(t, messages, 1, count)
	f.waitForFilteredTasks(api.TaskFilter{Function: "publish:-", State: "succeeded"}, count)
	for i, task := range f.waitForFilteredTasks(api.TaskFilter{Function: "ship"}, count) {
		require.Equal(t, strconv.Itoa(count-i), string(task.Payload))
	}
}

func TestPublishReachesOnlyTokensThatMayReadTheFunction(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(`functions: [{name: review, publish: {subject: done}}, {name: other, publish: {subject: done}}]`)
	subscribe := func(name, role string, scope ...string) <-chan *nats.Msg {
		return subscribeToChannel(t, f.connectNATS(f.createToken(name, role, scope...)), "done")
	}
	viewer, submitter := subscribe("v", "viewer"), subscribe("s", "submitter")
	reviewWorker, otherWorker := subscribe("r", "worker", "review"), subscribe("o", "worker", "other")
	f.startJSONEcho("review", "other")
	for number, function := range []string{"review", "other", "review"} {
		f.submitNumbers(function, number, number)
		expectNumbers(t, viewer, number, number)
	}
	expectNumbers(t, reviewWorker, 0, 0)
	expectNumbers(t, reviewWorker, 2, 2)
	expectNumbers(t, otherWorker, 1, 1)
	assert.Empty(t, submitter)
}

func TestPublishDeclarationIsRestrictedByRoleAndScope(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(fmt.Sprintf(`connections: [{name: production, url: %q}]`, natsserver.StartForTest(t).URL()))
	embedded := functions.DefineBare("review", functions.Publish("a"), functions.PublishFailures("b"))
	outside := functions.DefineBare("review", functions.Publish("a"), functions.PublishConnection("production"))
	newClient := func(name, role string, scope ...string) *functions.Client {
		return f.newSDKClient(functions.Token(f.createToken(name, role, scope...)))
	}
	scoped, worker, operator := newClient("s", "worker", "review"), newClient("w", "worker"), newClient("o", "operator")

	expectErrorClass(t, "a scoped worker declares publish", scoped.Declare(f.ctx, embedded), model.Forbidden)
	joining := functions.NewWorker(scoped)
	embedded.Handle(joining, func(context.Context) error { return nil })
	expectErrorClass(t, "a scoped worker joins with publish", joining.Run(f.ctx), model.Forbidden)
	expectErrorClass(t, "a worker declares a connection", worker.Declare(f.ctx, outside), model.Forbidden)
	require.NoError(t, worker.Declare(f.ctx, embedded))
	require.NoError(t, operator.Declare(f.ctx, outside))
}

func TestPublishFunctionAcceptsNoOtherTasks(t *testing.T) {
	f := startParallelNode(t)
	const publication = `{"subject": "chosen", "body": 1}`
	require.ErrorContains(t, f.sendNATSRequest("submit.publish:-", publication, nil), "is reserved")
	worker := functions.NewWorker(f.newSDKClient())
	functions.DefineBare("publish:-").Handle(worker, func(context.Context) error { return nil })
	expectErrorClass(t, "a worker joins for a publish function", worker.Run(f.ctx), model.Forbidden)

	f.applyManifest(`
functions: [{name: review, publish: {subject: done}}]
jobs: [{name: j, function: "publish:-", every: 200ms, args: ` + publication + `}]`)
	waitUntil(t, "a task of the job is dead", func() bool {
		filter := api.TaskFilter{Function: "publish:-", State: "dead", Error: "is reserved"}
		return len(must.For(t).Get(f.api.ListTasks(f.ctx, filter, "", 1)).Items) > 0
	})
}

func TestPublishLoopStopsAtMaximumDepth(t *testing.T) {
	for _, broker := range []string{"embedded", "outside"} {
		for field, payload := range map[string]string{"subject": "1", "failureSubject": `"fail"`} {
			t.Run(broker+" "+field, func(t *testing.T) {
				f := startParallelNode(t)
				publishFunction, publishSuffix, triggerSuffix := "publish:-", "", ""
				if broker == "outside" {
					f.connectOutside(natsserver.StartForTest(t), "loop")
					publishFunction, publishSuffix = "publish:production", ", connection: production"
					triggerSuffix = publishSuffix + ", stream: OUT, start: all"
				}
				f.applyManifest(fmt.Sprintf(`
functions: [{name: again, publish: {%s: loop%s}}]
triggers: [{name: again, subject: loop, function: again%s}]`, field, publishSuffix, triggerSuffix))
				f.startJSONEcho("again")
				f.submitTask("again", payload)

				stopped := f.waitForFilteredTasks(api.TaskFilter{Function: "again", State: "dead", Error: "depth"}, 1)[0]
				assert.Zero(t, stopped.Attempt)
				const runCount = 1 + model.MaxMessageDepth
				f.waitForFilteredTasks(api.TaskFilter{Function: publishFunction, State: "succeeded"}, runCount)
				assert.Len(t, f.listTasks(), 2*runCount+1)
			})
		}
	}
}

func TestPublishContinuesOnNextOwner(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	var nodes []*fixture
	for range 3 {
		nodes = append(nodes, startClusterNode(t, url))
	}
	owner, f := nodes[0], nodes[2]
	f.waitForGroupCounts("[0 0 1]")
	messages := subscribeToChannel(t, f.connectNATS(f.createToken("v", "viewer")), "done")
	f.applyManifest(`
functions: [{name: review, publish: {subject: done}}, {name: ship}]
triggers: [{name: ship, subject: done, function: ship}]`)
	f.startJSONEcho("review")
	f.submitNumbers("review", 1, 50)
	expectNumbers(t, messages, 1, 50)

	must.For(t).Get(f.api.PatchFunction(f.ctx, "publish:-", api.FunctionPatch{Paused: new(true)}))
	f.submitNumbers("review", 51, 100)
	f.waitForFilteredTasks(api.TaskFilter{Function: "publish:-", State: "ready"}, 50)
	require.NoError(t, owner.Close())
	f.waitForGroupCounts("[0 0 1]")
	waitUntil(t, "the next owner has resumed publishing", func() bool {
		return getError(f.api.PatchFunction(f.ctx, "publish:-", api.FunctionPatch{Paused: new(false)})) == nil
	})
	expectNumbers(t, messages, 51, 100)
	f.waitForFilteredTasks(api.TaskFilter{Function: "ship"}, 100)
}
