package controlplane_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestChannelDoesNotCountStatus429AsAttempt(t *testing.T) {
	f := startParallelNode(t)
	var requestCount atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requestCount.Add(1) < 3 {
			w.Header().Set("Retry-After", "0.01")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer receiver.Close()
	f.applyManifest(fmt.Sprintf(`
channels: [{name: hook, type: webhook, url: "%s", secret: whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz}]
functions: [{name: "channel:hook", maxAttempts: 1}]`, receiver.URL))

	client, pay := f.newSDKClient(), functions.DefineBare("pay", functions.Webhook("hook"))
	worker := functions.NewWorker(client)
	pay.Handle(worker, func(context.Context) error { return nil })
	functionstest.Run(t, worker)
	must.For(t).Get(pay.Submit(f.ctx, client))
	waitUntil(t, "the third request has arrived", func() bool { return requestCount.Load() == 3 })
}
