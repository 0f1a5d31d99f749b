package controlplane_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

func (f *fixture) getJournal(id string) api.Journal {
	f.t.Helper()
	return must.For(f.t).Get(api.NewJournalClient(f.api).GetJournal(f.ctx, id, api.JournalFilter{}, "", 1000))
}

// listSignals returns the name and the payload of each signal of the task with id.
func (f *fixture) listSignals(id string) (signals []string) {
	f.t.Helper()
	for _, signal := range f.getJournal(id).Signals {
		signals = append(signals, signal.Name+"="+string(signal.Payload))
	}
	return signals
}

func TestHTTPSignalResumesTheTask(t *testing.T) {
	f := startParallelNode(t)
	startHandler(t, f.newSDKClient(), echo, func(ctx context.Context, _ string) (string, error) {
		return functions.WaitForSignal[string](ctx, "approval", 0)
	})
	must.For(t).Get(f.api.SubmitTask(f.ctx, "echo", []byte(`""`), "order 1"))
	const byID, byKey = "tasks/1/signals/", "functions/echo/signals/"
	f.expectPost(200, `{"taskId":"1","duplicate":false}`, byID+"note?dedupId=a", "")
	f.expectPost(200, `{"taskId":"1","duplicate":true}`, byKey+"note?idempotentId=order+1", "2", "Idempotency-Key", "a")
	f.expectPost(400, "differs from dedupId", byID+"note?dedupId=a", "", "Idempotency-Key", "b")
	f.expectPost(400, "not valid JSON", byID+"note", "{")
	f.expectPost(400, "signal name", byID+"a%20b", "")
	f.expectPost(422, "idempotentId", byKey+"note?idempotentId=", "")
	f.expectPost(404, "no live task", byKey+"note?idempotentId=other", "")
	f.expectPost(404, "no task 0", "tasks/0/signals/note", "")

	f.expectPost(200, `"duplicate":false`, byKey+"approval?idempotentId=order+1", `"secret"`)
	assert.Equal(t, `"secret"`, string(must.For(t).Get(f.api.WaitForTask(f.ctx, "1")).Result))
	assert.Equal(t, []string{"note=", `approval="secret"`}, f.listSignals("1"))
	f.expectPost(409, "already ended", byID+"note", "")
	f.expectPost(200, `"duplicate":true`, byID+"note?dedupId=a", "")
}

func TestSignalRequiresOwnershipAndIsAuditedForOperators(t *testing.T) {
	f := startParallelNode(t)
	owner, other := f.createToken("shop", "submitter"), f.createToken("other", "submitter")
	must.For(t).Get(f.newAPIClient("default", owner).SubmitTask(f.ctx, "echo", nil, "k"))
	sendSignal := func(token, name string) error {
		signal := model.Signal{Name: name, Payload: []byte(`"secret"`), DedupID: "d"}
		return getError(api.NewJournalClient(f.newAPIClient("default", token)).SignalFunction(f.ctx, "echo", "k", signal))
	}
	require.NoError(t, sendSignal(owner, "by-owner"))
	require.ErrorIs(t, sendSignal(other, "by-other"), model.Forbidden)
	assert.Contains(t, f.requestMessage(f.connectNATS(other), "rondo.default.signal.task.1.s", ""), "does not own")
	require.NoError(t, sendSignal("", "by-admin"))
	require.NoError(t, sendSignal("", "by-admin"))
	ownTask := must.For(t).Get(echo.Submit(f.ctx, f.newSDKClient(), ""))
	require.NoError(t, ownTask.Signal(f.ctx, "by-application", 1))

	var audited []string
	for _, entry := range f.listAuditEntries(api.AuditFilter{}) {
		if entry.Action == "signal" {
			audited = append(audited, entry.Kind+" "+entry.Name+" "+string(entry.After))
		}
	}
	require.Len(t, audited, 1)
	assert.Regexp(t, `^task 1 {"payload":"\(8 bytes, checksum \w+\)","signal":"by-admin"}$`, audited[0])
}

func TestNATSSignalReachesTasksAndRuns(t *testing.T) {
	forEachPublisher(t, func(t *testing.T, f *fixture, conn *nats.Conn) {
		f.applyManifest("workflows: [{name: w.x, steps: [{name: a, signal: one}, {name: b, signal: two, after: [a]}]}]")
		js := must.For(t).Get(jetstream.New(conn))
		publish := func(subject, body, idempotentID, messageID string) (*jetstream.PubAck, error) {
			msg := &nats.Msg{Subject: "rondo.default." + subject, Data: []byte(body), Header: nats.Header{}}
			if idempotentID != "" {
				msg.Header.Set("Rondo-Idempotent-Id", idempotentID)
			}
			return js.PublishMsg(f.ctx, msg, jetstream.WithMsgID(messageID))
		}
		must.For(t).Get(publish("submit.billing.charge", "", "k", ""))
		must.For(t).Get(publish("trigger.workflow.w.x", "", "k", ""))
		for _, isDuplicate := range []bool{false, true} {
			expected := &jetstream.PubAck{Stream: "RONDO", Sequence: 1, Duplicate: isDuplicate}
			assert.Equal(t, expected, must.For(t).Get(publish("signal.task.1.a%2Eb", "1", "", "m")))
			assert.Equal(t, expected, must.For(t).Get(publish("signal.function.billing%2Echarge.c", "", "k", "m")))
			assert.Equal(t, expected, must.For(t).Get(publish("signal.run.1.one", "1", "", "m")))
			assert.Equal(t, expected, must.For(t).Get(publish("signal.workflow.w%2Ex.two", "2", "k", "m")))
		}
		assert.Equal(t, []string{"a.b=1", "c="}, f.listSignals("1"))
		require.NoError(t, must.For(t).Get(f.api.WaitForRun(f.ctx, "1")).CheckSucceeded())

		for _, c := range []struct{ subject, idempotentID, expected string }{
			{"function.billing.charge.c", "k", "write a dot inside a name as %2E"},
			{"job.j.c", "k", "KIND.TARGET"},
			{"function.f.c", "", "requires the header Rondo-Idempotent-Id"},
			{"task.1.c", "k", "cannot be combined"},
			{"task.x.c", "", "not a task id"},
			{"run.x.c", "", "not a run id"},
			{"task.9.c", "", "no task 9"},
		} {
			require.ErrorContains(t, getError(publish("signal."+c.subject, "", c.idempotentID, "")), c.expected)
		}
	})
}

func TestPlainSignalsSurviveFailedCommitsOnceAndInOrder(t *testing.T) {
	t.Parallel()
	config := newConfig(t)
	db := setInterceptedLedger(t, &config)
	f := startNode(t, config)
	conn := f.connectNATS(f.createToken("shop", "submitter"))
	var commitCount atomic.Int64
	db.interceptCommit.Store(new(func(commit func() error) error {
		switch commitCount.Add(1) {
		case 1:
			return errInjected
		case 3: // the commit succeeds, and the node does not learn of it
			return errors.Join(errInjected, commit())
		}
		return commit()
	}))
	header := nats.Header{"Rondo-Idempotent-Id": {"k"}}
	require.NoError(t, conn.PublishMsg(&nats.Msg{Subject: "rondo.default.submit.f", Header: header}))
	var expected []string
	for i := range 3 {
		body := strconv.Itoa(i)
		require.NoError(t, conn.PublishMsg(&nats.Msg{Subject: "rondo.default.signal.function.f.s", Header: header, Data: []byte(body)}))
		expected = append(expected, "s="+body)
		waitUntil(t, "the signal is stored", func() bool {
			journal, _ := api.NewJournalClient(f.api).GetJournal(f.ctx, "1", api.JournalFilter{}, "", 10)
			return journal.SignalCount > i
		})
	}
	assert.Equal(t, expected, f.listSignals("1"))
	assert.Greater(t, commitCount.Load(), int64(3))
}
