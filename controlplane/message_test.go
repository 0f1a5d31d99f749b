package controlplane_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

const overlappingTriggers = `
triggers:
  - {name: audit, subject: "orders.>", function: audit, when: "tokens[1] != 'test'"}
  - {name: review, subject: "orders.*.created", function: review, when: "args.total > 100", bizNo: args.id}
`

// requestMessage returns the body of the reply to a request on subject.
func (f *fixture) requestMessage(conn *nats.Conn, subject, body string) string {
	f.t.Helper()
	return string(must.For(f.t).Get(conn.RequestWithContext(f.ctx, subject, []byte(body))).Data)
}

func (f *fixture) getTriggerStatus(name string) api.TriggerStatus {
	f.t.Helper()
	return must.For(f.t).Get(api.NewTriggerClient(f.api).GetTrigger(f.ctx, name)).Status
}

// forEachPublisher runs test on a new node, for a connection of the node's admin and for one of a token.
func forEachPublisher(t *testing.T, test func(*testing.T, *fixture, *nats.Conn)) {
	t.Parallel()
	t.Run("admin", func(t *testing.T) {
		f := startParallelNode(t)
		test(t, f, f.connectAdminNATS())
	})
	t.Run("token", func(t *testing.T) {
		f := startParallelNode(t)
		test(t, f, f.connectNATS(f.createToken("shop", "submitter")))
	})
}

func TestMessageRunsEachMatchingTriggerOnce(t *testing.T) {
	forEachPublisher(t, func(t *testing.T, f *fixture, conn *nats.Conn) {
		f.applyManifest(overlappingTriggers)
		assert.JSONEq(t, `{"id": "1", "duplicate": false, "stream": "RONDO", "seq": 1, "tasks": 2, "triggers": [
			{"name": "audit", "outcome": "created", "id": "1"}, {"name": "review", "outcome": "created", "id": "2"}]}`,
			f.requestMessage(conn, "orders.eu.created", `{"id": 7, "total": 101}`))
		assert.JSONEq(t, `{"duplicate": false, "stream": "RONDO", "seq": 0, "tasks": 0, "triggers": [
			{"name": "audit", "outcome": "filtered"}, {"name": "review", "outcome": "filtered"}]}`,
			f.requestMessage(conn, "orders.test.created", `{"total": 1}`))
		assert.Contains(t, f.requestMessage(conn, "orders.eu.created", "{}"), `trigger \"review\": the when expression`)

		js := must.For(t).Get(jetstream.New(conn))
		for _, isDuplicate := range []bool{false, true} {
			body := []byte(`{"id": 8, "total": 200}`)
			ack := must.For(t).Get(js.Publish(f.ctx, "orders.eu.created", body, jetstream.WithMsgID("m")))
			assert.Equal(t, &jetstream.PubAck{Stream: "RONDO", Sequence: 3, Duplicate: isDuplicate}, ack)
		}
		_, err := js.Publish(f.ctx, "orders.a", nil, jetstream.WithExpectLastSequence(1))
		assert.ErrorContains(t, err, "cannot be met")
		tasks := f.listTasks()
		require.Len(t, tasks, 4)
		assert.Equal(t, "8", tasks[0].BizNo)
		status := f.getTriggerStatus("review")
		assert.Equal(t, []int64{5, 1, 1, 1, 2},
			[]int64{status.Received, status.Filtered, status.Failed, status.Duplicates, status.Tasks})
		assert.Contains(t, status.LastError, "no such key: total")
	})
}

func TestTriggerIsInForceWhenItsSaveIsAnswered(t *testing.T) {
	forEachPublisher(t, func(t *testing.T, f *fixture, conn *nats.Conn) {
		for i := range 20 {
			subject := fmt.Sprint("subject.", i)
			assert.ErrorIs(t, getError(conn.RequestWithContext(f.ctx, subject, nil)), nats.ErrNoResponders)
			f.applyManifest(fmt.Sprintf("triggers: [{name: t, subject: %s, function: f}]", subject))
			assert.Contains(t, f.requestMessage(conn, subject, ""), `"tasks":1`)
		}
		assert.ErrorIs(t, getError(conn.RequestWithContext(f.ctx, "subject.0", nil)), nats.ErrNoResponders)
	})
}

// The Go client also accepts a status that is an ordinary header, which other clients take for an empty reply.
func TestSubjectWithoutTriggerGetsStatusInFirstHeaderLine(t *testing.T) {
	f := startParallelNode(t)
	inboxByToken := map[string]string{f.Token(): "custom.inbox", f.createToken("shop", "submitter"): "_INBOX.a"}
	for token, inbox := range inboxByToken {
		conn := must.For(t).Get(new(net.Dialer).DialContext(f.ctx, "tcp", strings.TrimPrefix(f.NATSURL(), "nats://")))
		t.Cleanup(func() { _ = conn.Close() })
		require.NoError(t, conn.SetDeadline(time.Now().Add(waitTimeout)))
		must.For(t).Get(fmt.Fprintf(conn,
			"CONNECT {\"auth_token\":%q,\"headers\":true}\r\nSUB %s 1\r\nPUB nothing %[2]s 0\r\n\r\n", token, inbox))
		lines := bufio.NewScanner(conn)
		for lines.Scan() && !strings.HasPrefix(lines.Text(), "NATS/1.0") {
			continue
		}
		assert.Equal(t, "NATS/1.0 503", lines.Text())
	}
}

func TestPlainMessagesKeepTheirOrderAndAreNeverDropped(t *testing.T) {
	forEachPublisher(t, func(t *testing.T, f *fixture, conn *nats.Conn) {
		f.applyManifest(`
triggers:
  - {name: a, subject: a, function: f, key: "args % 3"}
  - {name: b, subject: b, function: f}`)
		const count = 600
		for i := range count {
			require.NoError(t, conn.Publish([]string{"a", "b"}[i%2], []byte(strconv.Itoa(i))))
		}
		oversized := strings.Repeat("x", 300<<10)
		require.NoError(t, conn.Publish("a", []byte("text")))
		require.NoError(t, conn.Publish("b", []byte(oversized)))
		waitUntil(t, "every message has a task", func() bool { return f.getTriggerStatus("b").Tasks == count/2+1 })
		tasks := f.listTasks()
		require.Len(t, tasks, count+2)
		for i, task := range tasks[2:] {
			require.Equal(t, strconv.Itoa(count-1-i), string(task.Payload))
		}
		assert.Equal(t, []string{"dead", `"` + oversized + `"`}, []string{tasks[0].State, string(tasks[0].Payload)})
		assert.Equal(t, []string{"dead", `"text"`}, []string{tasks[1].State, string(tasks[1].Payload)})
		assert.Contains(t, tasks[1].Error, "the key expression")
	})
}

func TestTriggerOnAllSubjectsReceivesNoneOfRondo(t *testing.T) {
	forEachPublisher(t, func(t *testing.T, f *fixture, conn *nats.Conn) {
		f.applyManifest(`triggers: [{name: all, subject: ">", function: f}]`)
		client := f.newSDKClient()
		startHandler(t, client, echo, returnInput)
		f.submitAndWait(client, echo, "x")
		f.requestMessage(conn, echoSubmitSubject, `"y"`)
		require.NoError(t, conn.Publish("_INBOX.a", nil))
		f.requestMessage(conn, "a.b", "")
		assert.EqualValues(t, 1, f.getTriggerStatus("all").Received)
	})
}

func TestPublisherNeedsEveryMatchingFunctionInItsScope(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(overlappingTriggers)
	conn := f.connectNATS(f.createToken("auditor", "submitter", "audit"))
	assert.Contains(t, f.requestMessage(conn, "orders.eu.created", `{"total": 1}`), `may not use function \"review\"`)
	require.NoError(t, conn.Publish("orders.eu.created", []byte("{}")))
	waitUntil(t, "both rejections are counted", func() bool { return f.getTriggerStatus("review").Failed == 2 })
	viewer := f.connectNATS(f.createToken("viewer", "viewer"))
	require.NoError(t, viewer.Publish("orders.eu.paid", []byte("1")))
	require.NoError(t, viewer.Flush())
	assert.Contains(t, f.requestMessage(conn, "orders.eu.paid", "2"), `"tasks":1`)
	assert.Len(t, f.listTasks(), 1)
}

func TestPausedTriggerKeepsMessagesAcrossRestart(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(`triggers: [{name: t, subject: s, function: f, paused: true}]`)
	assert.Contains(t, f.requestMessage(f.connectAdminNATS(), "s", "1"), `"outcome":"held"`)
	f.restartNode()
	assert.EqualValues(t, 1, f.getTriggerStatus("t").Held)
	assert.Empty(t, f.listTasks())
	must.For(t).Get(f.api.SetPaused[api.TriggerDetails](f.ctx, "trigger", "t", false))
	waitUntil(t, "the message has a task", func() bool { return len(f.listTasks()) == 1 })
}

func TestHandlerReceivesTheSubjectsAndHeadersOfItsBatch(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(`triggers: [{name: t, subject: "s.*", function: index, batch: {size: 4, wait: 10m}}]`)
	infos, worker := make(chan functions.Info, 1), functions.NewWorker(f.newSDKClient())
	index := functions.Define[[]json.RawMessage, int]("index")
	index.Handle(worker, func(ctx context.Context, bodies []json.RawMessage) (int, error) {
		infos <- functions.TaskInfo(ctx)
		return len(bodies), nil
	})
	functionstest.Run(t, worker)
	conn, header := f.connectNATS(f.createToken("shop", "submitter")), nats.Header{"A": {"1", "2"}, "Rondo-Depth": {"2"}}
	require.NoError(t, conn.PublishMsg(&nats.Msg{Subject: "s.json", Data: []byte(`{"a": 1}`), Header: header}))
	require.NoError(t, conn.Publish("s.text", []byte("<é>")))
	require.NoError(t, conn.Publish("s.binary", []byte{0xff}))
	require.NoError(t, conn.Publish("s.empty", nil))

	info := receiveValue(t, "the attempt", infos)
	expected := &functions.MessageOrigin{Trigger: "t", Batch: true, Messages: []functions.MessageInfo{
		{Subject: "s.json", Encoding: "json", Headers: header}, {Subject: "s.text", Encoding: "text"},
		{Subject: "s.binary", Encoding: "base64"}, {Subject: "s.empty", Encoding: "empty"},
	}}
	assert.Equal(t, expected, info.Origin)
	assert.Equal(t, 2, info.Depth)
	task := must.For(t).Get(f.api.GetTask(f.ctx, info.TaskID, 0))
	assert.Equal(t, expected, task.Origin)
	assert.JSONEq(t, `[{"a": 1}, "<é>", "/w==", null]`, string(task.Payload))
	assert.Equal(t, expected, functions.TaskInfo(functionstest.NewAttempt(t, info).Context()).Origin)
}
