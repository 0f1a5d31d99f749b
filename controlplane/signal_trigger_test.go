package controlplane_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

const signalTrigger = `
functions: [{name: order, callback: notify}]
triggers: [{name: paid, subject: payments.done, function: order, signal: payment, idempotentId: args.id}]
`

func TestTriggerSignalsTheTaskOncePerMessage(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(signalTrigger)
	must.For(t).Get(f.api.SubmitTask(f.ctx, "order", nil, "a"))
	conn := f.connectNATS(f.createToken("payments", "submitter"))
	assert.JSONEq(t, `{"id": "1", "duplicate": false, "stream": "RONDO", "seq": 1, "tasks": 0,
		"triggers": [{"name": "paid", "outcome": "signalled", "id": "1"}]}`, f.requestMessage(conn, "payments.done", `{"id":"a"}`))
	js := must.For(t).Get(jetstream.New(conn))
	publish := func(body, messageID string) (*jetstream.PubAck, error) {
		return js.Publish(f.ctx, "payments.done", []byte(body), jetstream.WithMsgID(messageID))
	}
	assert.False(t, must.For(t).Get(publish(`{"id":"a","n":2}`, "m")).Duplicate)
	require.ErrorContains(t, getError(publish(`{"id":"b"}`, "n")), `trigger "paid" cannot deliver the signal "payment"`)
	require.ErrorContains(t, getError(publish(`{"id":""}`, "n")), "an empty string")

	must.For(t).Get(f.api.SetPaused[api.TriggerDetails](f.ctx, "trigger", "paid", true))
	assert.Contains(t, f.requestMessage(conn, "payments.done", `{"id":"a","n":3}`), `"held"`)
	f.restartNode()
	must.For(t).Get(f.api.SetPaused[api.TriggerDetails](f.ctx, "trigger", "paid", false))
	waitUntil(t, "the held message is released", func() bool { return f.getTriggerStatus("paid").Signals == 3 })
	assert.Equal(t, []string{`payment={"id":"a"}`, `payment={"id":"a","n":2}`, `payment={"id":"a","n":3}`}, f.listSignals("1"))

	must.For(t).Get(f.api.ApplyTaskAction(f.ctx, model.ActionCancel, "1"))
	js = must.For(t).Get(jetstream.New(f.connectAdminNATS()))
	assert.True(t, must.For(t).Get(publish(`{"id":"a","n":2}`, "m")).Duplicate, "a resend after the end of the task")
	status := f.getTriggerStatus("paid")
	assert.Equal(t, []int64{6, 2, 1, 0}, []int64{status.Received, status.Failed, status.Duplicates, status.Tasks})
	assert.Len(t, f.listTasks(), 1)
}

func TestUndeliveredSignalIsADeadTaskWhoseRetrySendsIt(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(signalTrigger)
	conn := f.connectAdminNATS()
	for _, body := range []string{`{"id":"a"}`, `{}`} {
		require.NoError(t, conn.Publish("payments.done", []byte(body)))
	}
	waitUntil(t, "both messages have failed", func() bool { return f.getTriggerStatus("paid").Failed == 2 })
	dead := f.getTask("1")
	assert.Equal(t, []string{"dead", "signal", "a", "payment"}, []string{dead.State, dead.Kind, dead.IdempotentID, dead.Origin.Signal})
	assert.Contains(t, dead.Error, `no live task with the idempotentId "a"`)
	f.expectPost(409, "no live task", "tasks/1/retry", "")
	f.expectPost(409, "selects no task", "tasks/2/retry", "")

	order := must.For(t).Get(f.api.SubmitTask(f.ctx, "order", nil, "a"))
	require.Equal(t, api.Receipt{ID: "3"}, api.Receipt{ID: order.ID, Duplicate: order.Duplicate}, "no callback and no reserved id")
	f.expectPost(200, `"done":1`, "tasks/retry?function=order", "")
	f.expectPost(409, "already ended", "tasks/1/retry", "")
	assert.Equal(t, []string{`payment={"id":"a"}`}, f.listSignals("3"))
	assert.JSONEq(t, `{"taskId": "3"}`, string(f.getTask("1").Result))
	assert.Equal(t, 1, must.For(t).Get(f.api.GetStatus(f.ctx)).Dead)
	assert.True(t, must.For(t).Get(f.api.SubmitTask(f.ctx, "order", nil, "a")).Duplicate)
}

func TestMessageSignalsTheTaskThatItCreates(t *testing.T) {
	f := startParallelNode(t)
	order := functions.Define[any, any]("order")
	require.NoError(t, f.newSDKClient().Declare(f.ctx,
		order.OnSubject("add", "items.*", functions.AsSignal("item", "args.id")),
		order.OnSubject("audit", "items.*", functions.AsSignal("item", "'missing'"), functions.Filter("tokens[1] == 'b'")),
		order.OnSubject("start", "items.*", functions.IdempotentIDFrom("args.id"))))
	conn := f.connectAdminNATS()
	assert.NotContains(t, f.requestMessage(conn, "items.a", `{"id":"k"}`), "warning")
	assert.Contains(t, f.requestMessage(conn, "items.b", `{"id":"k"}`), "could not deliver its signal: see task 2")
	assert.Equal(t, []string{`item={"id":"k"}`, `item={"id":"k"}`}, f.listSignals("1"))
}

func TestOutsideStreamSignalsTasks(t *testing.T) {
	f := startOutsideFixture(t, jetstream.LimitsPolicy)
	must.For(t).Get(f.api.SubmitTask(f.ctx, "index", nil, "2"))
	f.publishNumbers("orders.a", 2)
	f.startTrigger(model.MessageTrigger{Signal: "payment", IdempotentID: "args"})
	waitUntil(t, "a signal is delivered", func() bool { return f.getTriggerStatus("index").Signals == 1 })
	assert.Equal(t, []string{"payment=2"}, f.listSignals("1"))
	assert.Equal(t, []string{"dead", "1"}, []string{f.getTask("2").State, string(f.getTask("2").Payload)})
}

func TestSignalTriggerRejectsMeaninglessSettings(t *testing.T) {
	f := startParallelNode(t)
	for settings, expected := range map[string]string{
		"signal: s":                       "requires idempotentId",
		"signal: a b, idempotentId: args": "signal name",
		"signal: s, idempotentId: args, batch: {size: 2}": "cannot be combined with signal",
		"signal: s, idempotentId: args, key: args":        "creates no task",
		"signal: s, idempotentId: args, bizNo: args":      "creates no task",
	} {
		text := "triggers: [{name: t, subject: a, function: f, " + settings + "}]"
		require.ErrorContains(t, getError(f.api.ApplyManifest(f.ctx, "-", []byte(text), false)), expected)
	}
	client := f.newSDKClient()
	require.ErrorContains(t, client.Declare(f.ctx, echo.OnSubject("t", "a", functions.AsSignal("", "args"))), "signal")
	batched := echo.OnSubject("t", "a", functions.AsSignal("s", "args"), functions.InBatches(2, time.Second))
	require.ErrorContains(t, client.Declare(f.ctx, batched), "cannot be combined with signal")
}
