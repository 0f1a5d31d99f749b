package controlplane_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestWebhookChannelRetriesCallbacksAndAlerts(t *testing.T) {
	f := startParallelNode(t)
	const secret = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz"
	verifier := must.For(t).Get(webhooks.NewWebhook(secret))
	var rejectedIDs sync.Map
	bodies := make(chan string, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		assert.NoError(t, verifier.Verify(body, r.Header))
		if _, isRetry := rejectedIDs.LoadOrStore(r.Header.Get("Webhook-Id"), true); isRetry {
			bodies <- string(body)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer receiver.Close()
	applied := f.applyManifest(fmt.Sprintf(`
channels: [{name: hook, type: webhook, url: "%s/private", secret: "%s"}]
functions: [{name: "channel:hook", backoff: {fixed: 10ms}}]
alerts:
  - {name: deaths, on: task-dead, function: pay, channels: [hook]}
  - {name: idle, on: no-worker, function: absent, for: 0s, channels: [hook]}`, receiver.URL, secret))
	f.restartNode()

	client, pay := f.newSDKClient(), functions.DefineBare("pay", functions.Webhook("hook"))
	worker := functions.NewWorker(client)
	pay.Handle(worker, func(context.Context) error { return functions.Permanent(io.EOF) })
	functionstest.Run(t, worker)
	must.For(t).Get(pay.Submit(f.ctx, client, functions.BizNo("7")))
	var deliveries string
	for range 3 {
		deliveries += receiveValue(t, "a webhook delivery", bodies)
	}
	for _, expected := range []string{`{"kind":"task","name":"pay","outcome":"dead"`, `a task is dead\n- pay: task `, `a function has no worker\n- absent`} {
		assert.Contains(t, deliveries, expected)
	}

	changed := must.For(t).Get(f.api.ApplyManifest(f.ctx, "-", []byte(`channels: [{name: hook, type: slack, url: "http://127.0.0.1:1/private"}]`), true))
	exported := must.For(t).Get(f.api.ExportManifest(f.ctx))
	channels := must.For(t).Get(f.api.ListResources[api.ChannelSummary](f.ctx, "channel"))
	responses := string(must.For(t).Get(json.Marshal([]any{applied, changed, exported, channels, f.listTasks()})))
	if strings.Contains(responses, "private") || strings.Contains(responses, "whsec") {
		t.Errorf("a response contains a channel credential: %s", responses)
	}
}
