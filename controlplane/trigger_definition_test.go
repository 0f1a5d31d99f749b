package controlplane_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/natsserver"
)

func TestDeclaredTriggerKeepsOperatorChangesAcrossRestarts(t *testing.T) {
	f := startParallelNode(t)
	token := functions.Token(f.createToken("app", "worker"))
	trigger := functions.Define[string, string]("review").OnSubject("large", "orders.*", functions.Filter("args.total > 1"),
		functions.IdempotentIDFrom("args.id"), functions.KeyFrom("tokens[1]"), functions.BizNoFrom("args.no"),
		functions.Label("team", "a"), functions.Label("tier", "b"))
	require.NoError(t, f.newSDKClient(token).Declare(f.ctx, trigger))
	f.applyManifest("triggers: [{name: large, when: args.total > 2, paused: true}]")

	f.restartNode()
	client := f.newSDKClient(token)
	require.NoError(t, client.Declare(f.ctx, trigger))
	assert.ErrorIs(t, trigger.Resume(f.ctx, client), functions.ErrForbidden)
	assert.ErrorIs(t, trigger.Delete(f.ctx, client), functions.ErrForbidden)
	actual := must.For(t).Get(api.NewTriggerClient(f.api).GetTrigger(f.ctx, "large"))
	assert.Equal(t, api.TriggerPaused, actual.State)
	assert.Equal(t, model.MessageTrigger{
		Subject: "orders.*", Function: "review", When: "args.total > 2", IdempotentID: "args.id", Key: "tokens[1]",
		BizNo: "args.no", Labels: model.Labels{"team": "a", "tier": "b"},
	}, actual.Definition)
	assert.Equal(t, []model.MessageTrigger{{Name: "large", When: "args.total > 2", Paused: new(true)}},
		must.For(t).Get(f.api.ExportManifest(f.ctx)).Triggers)

	f.applyManifest("triggers: [{name: large, paused: false}]")
	require.NoError(t, trigger.Pause(f.ctx, client))
	require.NoError(t, trigger.Delete(f.ctx, client))
	var actions []string
	for _, entry := range f.listAuditEntries(api.AuditFilter{}) {
		if entry.Kind == "trigger" {
			actions = append(actions, entry.Action)
		}
	}
	assert.Equal(t, []string{"delete", "pause", "configure", "configure", "declare"}, actions)
}

func TestDeclareRejectsInvalidTrigger(t *testing.T) {
	f := startParallelNode(t)
	client, single := f.newSDKClient(), functions.Define[string, string]("f")
	for expected, trigger := range map[string]*functions.MessageTrigger{
		"use a slice":                  single.OnSubject("t", "a", functions.InBatches(10, time.Second)),
		"accepts only the settings":    single.OnSubject("t", "a", functions.MaxAttempts(2)),
		"when:":                        single.OnSubject("t", "a", functions.Filter("order.total >")),
		"key:":                         single.OnSubject("t", "a", functions.KeyFrom("unknown")),
		"only a trigger with a stream": single.OnSubject("t", "a", functions.StartAtNew()),
		`there is no connection "c"`:   single.OnStream("t", "c", "S"),
	} {
		err := client.Declare(f.ctx, trigger)
		assert.ErrorIs(t, err, functions.ErrInvalid, expected)
		assert.ErrorContains(t, err, expected)
	}
}

func TestPutTriggerChecksNameAndRevision(t *testing.T) {
	f := startParallelNode(t)
	put := func(body string, headers ...string) httpResponse {
		return f.sendHTTP(f.Token(), http.MethodPut, "/v1/groups/default/triggers/t", body, headers...)
	}
	const body = `{"subject": "a", "function": "f", "batch": {"size": 2, "wait": "5s"}}`
	assert.Contains(t, put(body, "If-Match", "none").readBody(), `there is no function \"f\" yet`)
	assert.Equal(t, http.StatusConflict, put(body, "If-Match", "none").StatusCode)
	assert.Contains(t, put(`{"name": "u", "subject": "a", "function": "f"}`).readBody(), "differs from")
	assert.Contains(t, put(`{"subjcet": "a"}`).readBody(), "subjcet")
	revision := must.For(t).Get(api.NewTriggerClient(f.api).GetTrigger(f.ctx, "t")).Revision
	assert.Equal(t, http.StatusOK, put(`{"subject": "b", "function": "f"}`, "If-Match", revision).StatusCode)
	assert.Equal(t, http.StatusConflict, put(body, "If-Match", revision).StatusCode)
}

func TestConnectionSecretsAppearInNoResponse(t *testing.T) {
	f := startParallelNode(t)
	seed := string(must.For(t).Get(must.For(t).Get(nkeys.CreateUser()).Seed()))
	var responses strings.Builder
	send := func(method, path, body string) {
		response := f.sendHTTP(f.Token(), method, "/v1/groups/default"+path, body)
		text := response.readBody()
		require.Equal(t, http.StatusOK, response.StatusCode, text)
		responses.WriteString(text)
	}
	for _, fields := range []string{
		`"url": "nats://u:SECRET@127.0.0.1:1"`,
		`"url": "nats://127.0.0.1:1", "user": "u", "password": "SECRET"`,
		`"url": "nats://127.0.0.1:1", "credentials": "` + seed + `"`,
		`"url": "nats://127.0.0.1:1", "token": "SECRET"`,
	} {
		manifest := `{"connections": [{"name": "c", ` + fields + `}],
			"triggers": [{"name": "t", "connection": "c", "stream": "S", "function": "f"}]}`
		send("POST", "/apply?dryRun=true", manifest)
		send("POST", "/apply", manifest)
		send("PUT", "/connections/c", "{"+fields+"}")
		for _, path := range []string{"/connections", "/connections/c", "/export", "/triggers", "/triggers/t/why"} {
			send("GET", path, "")
		}
	}
	send("DELETE", "/connections/c?force=true", "")
	send("GET", "/audit", "")
	assert.Contains(t, responses.String(), "nats://127.0.0.1:1")
	assert.NotContains(t, responses.String(), "SECRET")
	assert.NotContains(t, responses.String(), seed)
}

func TestOnlyNodeAdminAppliesConnection(t *testing.T) {
	f := startParallelNode(t)
	client := f.newAPIClient("default", f.createToken("owner", "admin"))
	_, err := client.ApplyManifest(f.ctx, "m", []byte("connections: [{name: c, url: 'nats://127.0.0.1:1'}]"), false)
	assert.ErrorIs(t, err, model.Forbidden)
}

func TestTriggerStatusAppearsInMetricsAndExplanation(t *testing.T) {
	f, outside := startParallelNode(t), natsserver.StartForTest(t)
	js := outside.ConnectForTest(t)
	must.For(t).Get(js.CreateStream(f.ctx, jetstream.StreamConfig{Name: "S", Subjects: []string{"s"}}))
	for _, body := range []string{"1", "2", "3"} {
		must.For(t).Get(js.Publish(f.ctx, "s", []byte(body)))
	}
	f.applyManifest(`{connections: [{name: c, url: "` + outside.URL() + `"}],
  triggers: [{name: t, connection: c, stream: S, function: f, when: args > 2}]}`)
	waitForSample := func(name, value string) {
		sample := "rondo_trigger_" + name + `{group="default",trigger="t"} ` + value + "\n"
		waitUntil(t, sample, func() bool {
			return strings.Contains(f.getResponseText("/metrics"), sample)
		})
	}
	waitForSample("messages_received_total", "3")
	waitForSample("messages_filtered_total", "2")
	waitForSample("stream_failing", "0")

	outside.Stop()
	waitForSample("stream_failing", "1")
	reasons := strings.Join(must.For(t).Get(api.NewTriggerClient(f.api).ExplainTrigger(f.ctx, "t")).Reasons, "\n")
	assert.Contains(t, reasons, "it cannot read its stream")
	assert.Contains(t, reasons, "was false for 2 of 3 messages")
}
