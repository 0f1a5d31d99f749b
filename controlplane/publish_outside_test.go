package controlplane_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/natsserver"
)

const (
	outsidePublishFunction = "publish:production"
	outsideReview          = `{name: review, publish: {subject: done, connection: production}}`
)

// connectOutside defines the connection production for outside, and returns a client of that server. If there are
// subjects, the stream OUT captures them.
func (f *fixture) connectOutside(outside *natsserver.Server, subjects ...string) jetstream.JetStream {
	f.applyManifest(fmt.Sprintf(`connections: [{name: production, url: %q}]`, outside.URL()))
	js := outside.ConnectForTest(f.t)
	if len(subjects) > 0 {
		must.For(f.t).Get(js.CreateStream(f.ctx, jetstream.StreamConfig{Name: "OUT", Subjects: subjects}))
	}
	return js
}

func (f *fixture) waitForPublications(state, errorText string, count int) []api.Task {
	f.t.Helper()
	return f.waitForFilteredTasks(api.TaskFilter{Function: outsidePublishFunction, State: state, Error: errorText}, count)
}

func TestPublishOutsideSendsEachMessageOnce(t *testing.T) {
	for name, c := range map[string]struct {
		stream               *jetstream.StreamConfig
		noJetStream, replies bool
	}{
		"no stream":                        {},
		"no JetStream":                     {noJetStream: true},
		"stream":                           {stream: &jetstream.StreamConfig{}},
		"stream and a replying subscriber": {stream: &jetstream.StreamConfig{}, replies: true},
		"stream without acknowledgements":  {stream: &jetstream.StreamConfig{NoAck: true}},
	} {
		t.Run(name, func(t *testing.T) {
			const count = 300
			f := startParallelNode(t)
			js := f.connectOutside(natsserver.StartForTest(t, func(o *server.Options) { o.JetStream = !c.noJetStream }))
			if c.stream != nil {
				c.stream.Name, c.stream.Subjects = "OUT", []string{"done"}
				must.For(t).Get(js.CreateStream(f.ctx, *c.stream))
			}
			if c.replies {
				must.For(t).Get(js.Conn().Subscribe("done", func(msg *nats.Msg) { _ = msg.Respond([]byte(`{"ok":1}`)) }))
			}
			messages := subscribeToChannel(t, js.Conn(), "done")
			f.applyManifest(`functions: [` + outsideReview + `]`)
			f.startJSONEcho("review")
			f.submitNumbers("review", 1, count)

			expectNumbers(t, messages, 1, count)
			for _, task := range f.waitForPublications("succeeded", "", count) {
				require.Equal(t, 1, task.Attempt)
			}
		})
	}
}

func TestPublishOutsideKeepsOrderAcrossOutageAndRestart(t *testing.T) {
	t.Parallel()
	config := newConfig(t)
	config.Retention = time.Second
	f, outside := startNode(t, config), natsserver.StartForTest(t)
	f.connectOutside(outside, "done").Conn().Close()
	outside.Stop()
	f.applyManifest(`functions: [` + outsideReview + `, {name: local, publish: {subject: done}}]`)

	t.Run("while the broker is down", func(t *testing.T) {
		outage := *f // its worker stops before the restart
		outage.t = t
		outage.startJSONEcho("review", "local")
		outage.submitNumbers("review", 1, 200)
		waiting := outage.waitForPublications("ready", "", 200)
		oldest := waiting[len(waiting)-1].ID
		waitUntil(t, "the oldest message explains the outage", func() bool {
			explanation := fmt.Sprint(must.For(t).Get(f.api.ExplainTask(f.ctx, oldest)))
			return strings.Contains(explanation, `reachable, after the failure: connection "production"`)
		})
		problems := f.listProblems(api.PublishProblem)
		require.Len(t, problems, 1)
		assert.Contains(t, problems[0].Text, `publishing fails: connection "production"`)

		embedded := subscribeToChannel(t, outage.connectAdminNATS(), "done")
		outage.submitNumbers("local", 1, 3)
		expectNumbers(t, embedded, 1, 3)
		outage.waitForFilteredTasks(api.TaskFilter{Function: "review"}, 0) // the retention has passed
	})
	require.ErrorContains(t, f.sendAdminRequest("DELETE", "connections/production", ""),
		"unpublished messages (200), function review")
	f.applyManifest(`functions: [{name: review}]`)
	f.restartNode()
	require.NoError(t, outside.Start())

	consumer := must.For(t).Get(outside.ConnectForTest(t).OrderedConsumer(f.ctx, "OUT", jetstream.OrderedConsumerConfig{}))
	stored := make(chan *nats.Msg, 1000)
	defer must.For(t).Get(consumer.Consume(func(msg jetstream.Msg) { stored <- &nats.Msg{Data: msg.Data()} })).Stop()
	expectNumbers(t, stored, 1, 200)
	waitUntil(t, "no problem is shown", func() bool { return len(f.listProblems(api.PublishProblem)) == 0 })
}

func TestPublishOutsideRetriesRejectedMessageWithSameID(t *testing.T) {
	f := startParallelNode(t)
	js := f.connectOutside(natsserver.StartForTest(t))
	stream := must.For(t).Get(js.CreateStream(f.ctx, jetstream.StreamConfig{
		Name: "OUT", Subjects: []string{"done"}, MaxMsgs: 1, Discard: jetstream.DiscardNew,
	}))
	must.For(t).Get(js.Publish(f.ctx, "done", nil))
	messages := subscribeToChannel(t, js.Conn(), "done")
	f.applyManifest(`functions: [` + outsideReview + `]`)
	f.startJSONEcho("review")
	f.submitNumbers("review", 1, 1)

	f.waitForPublications("", "stream OUT rejected the message on done: maximum messages exceeded", 1)
	require.NoError(t, stream.Purge(f.ctx))
	f.waitForPublications("succeeded", "", 1)
	stored := must.For(t).Get(stream.GetLastMsgForSubject(f.ctx, "done"))
	rejected := receiveValue(t, "the rejected message", messages)
	assert.NotEmpty(t, stored.Header.Get(nats.MsgIdHdr))
	assert.Equal(t, rejected.Header.Get(nats.MsgIdHdr), stored.Header.Get(nats.MsgIdHdr))

	require.NoError(t, js.DeleteStream(f.ctx, "OUT"))
	f.submitNumbers("review", 2, 2)
	f.waitForPublications("succeeded", "", 2)
}

func TestPublishOutsideMakesOversizedMessageDead(t *testing.T) {
	f := startParallelNode(t)
	js := f.connectOutside(natsserver.StartForTest(t, func(o *server.Options) { o.MaxPayload = 8000 }))
	limited := jetstream.StreamConfig{Name: "OUT", Subjects: []string{"done"}, MaxMsgSize: 1000}
	must.For(t).Get(js.CreateStream(f.ctx, limited))
	f.applyManifest(`functions: [` + outsideReview + `]`)
	f.startJSONEcho("review")
	for _, size := range []int{10_000, 2000, 10} {
		f.submitTask("review", `"`+strings.Repeat("x", size)+`"`)
	}
	f.waitForPublications("dead", "max_payload of 8000", 1)
	f.waitForPublications("succeeded", "", 1)
	dead := f.waitForPublications("dead", "message size exceeds maximum", 1)[0]

	f.applyManifest(`functions: [{name: review}]`)
	must.For(t).Get(js.UpdateStream(f.ctx, jetstream.StreamConfig{Name: "OUT", Subjects: []string{"done"}}))
	must.For(t).Get(f.api.ApplyTaskAction(f.ctx, model.ActionRetry, dead.ID))
	f.waitForPublications("succeeded", "", 2)
}

func TestPublishOutsideKeepsDeniedMessages(t *testing.T) {
	f := startParallelNode(t)
	outside := natsserver.StartForTest(t, func(o *server.Options) {
		permissions := &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"denied.*"}}}
		o.Users, o.NoAuthUser = []*server.User{{Username: "rondo", Password: "test", Permissions: permissions}}, "rondo"
	})
	messages := subscribeToChannel(t, f.connectOutside(outside, "denied.captured").Conn(), "done")
	f.applyManifest(`functions:
  - ` + outsideReview + `
  - {name: plain, publish: {subject: denied.plain, connection: production}}
  - {name: captured, publish: {subject: denied.captured, connection: production}}
  - {name: "publish:production", paused: true}`)
	f.startJSONEcho("plain", "captured", "review")
	for _, function := range []string{"plain", "captured", "review"} {
		f.submitNumbers(function, 1, 5)
	}
	f.waitForPublications("ready", "", 15)
	must.For(t).Get(f.api.PatchFunction(f.ctx, outsidePublishFunction, api.FunctionPatch{Paused: new(false)}))

	expectNumbers(t, messages, 1, 5)
	f.waitForPublications("", "denied the publish on denied.plain", 5)
	f.waitForPublications("", "denied the publish on denied.captured", 5)
	f.waitForPublications("succeeded", "", 5)
}
