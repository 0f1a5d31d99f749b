package console_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/ledger/postgres"
)

const (
	// testTimeout bounds all blocking calls of one test, so that a hang becomes a failure.
	testTimeout = 5 * time.Minute
	// markup creates an x-injected element on any page that does not escape it.
	markup    = `"'></textarea></script><x-injected>`
	groupPath = "/console/default"
)

var charge = functions.Define[string, string]("charge")

// consoleFixture is a running node with an API client. The handler of charge fails until handlerSucceeds is set.
type consoleFixture struct {
	*controlplane.Node
	t               *testing.T
	ctx             context.Context
	config          controlplane.Config
	api             *api.Client
	handlerSucceeds atomic.Bool
}

// startEmptyNode marks the test as parallel and starts a node without tasks or workers.
func startEmptyNode(t *testing.T) *consoleFixture {
	t.Parallel()
	return startNodeOn(t, nil)
}

// startEmptyPostgresNode is like startEmptyNode, with a PostgreSQL ledger.
func startEmptyPostgresNode(t *testing.T) *consoleFixture {
	t.Parallel()
	return startNodeOn(t, must.For(t).Get(postgres.Open(t.Context(), testenv.StartPostgres(t).URL)))
}

func startNodeOn(t *testing.T, database dialect.Database) *consoleFixture {
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	f := &consoleFixture{t: t, ctx: ctx, config: controlplane.Config{
		Data: t.TempDir(), HTTP: "127.0.0.1:0", NATS: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler),
		Ledger: database,
	}}
	f.Node = must.For(t).Get(controlplane.Start(ctx, f.config))
	t.Cleanup(func() { assert.NoError(t, f.Close()) })
	f.api = must.For(t).Get(api.NewClient(api.Target{URL: f.URL(), Token: f.Token(), Group: "default"}))
	return f
}

// startConsoleFixture starts a node with the dead task of addDeadTask.
func startConsoleFixture(t *testing.T) *consoleFixture {
	f := startEmptyNode(t)
	f.addDeadTask()
	return f
}

// addDeadTask starts a worker for charge, and submits one task that dies. Its payload, log and error contain markup.
func (f *consoleFixture) addDeadTask() {
	t := f.t
	client := must.For(t).Get(f.Client(f.ctx))
	t.Cleanup(client.Close)
	worker := functions.NewWorker(client)
	charge.Handle(worker, func(ctx context.Context, text string) (string, error) {
		if functions.Log(ctx).Info(markup); f.handlerSucceeds.Load() {
			return text, nil
		}
		return "", functions.Permanent(errors.New("declined " + markup))
	})
	functionstest.Run(t, worker)
	task := must.For(t).Get(charge.Submit(f.ctx, client, markup))
	must.For(t).Get(f.api.WaitForTask(f.ctx, task.ID))
}

// httpClient simulates a browser with cookies and without JavaScript. Any goroutine may call its methods.
type httpClient struct {
	*consoleFixture
	client *http.Client
}

func (f *consoleFixture) newHTTPClient() httpClient {
	return httpClient{f, &http.Client{Jar: must.For(f.t).Get(cookiejar.New(nil)), Transport: &http.Transport{DisableKeepAlives: true}}}
}

func (f *consoleFixture) signIn(token string) httpClient {
	c := f.newHTTPClient()
	c.postForm("/sign-in", "token="+token)
	return c
}

type httpResponse struct {
	status     int
	path, body string
	header     http.Header
}

// sendRequest sends form to path and follows redirects. modifyRequest may change the request first. On an error, it
// marks the test as failed and returns an empty response.
func (c httpClient) sendRequest(method, path, form string, modifyRequest func(*http.Request)) httpResponse {
	request, err := http.NewRequestWithContext(c.ctx, method, c.URL()+path, strings.NewReader(form))
	if !assert.NoError(c.t, err) {
		return httpResponse{}
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	modifyRequest(request)
	response, err := c.client.Do(request)
	if !assert.NoError(c.t, err) {
		return httpResponse{}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	assert.NoError(c.t, err)
	return httpResponse{response.StatusCode, response.Request.URL.Path, string(body), response.Header}
}

func (c httpClient) getPage(path string) httpResponse {
	return c.sendRequest(http.MethodGet, path, "", func(*http.Request) {})
}

// postForm posts a form to path. Each of fields has the format name=value.
func (c httpClient) postForm(path string, fields ...string) httpResponse {
	form := url.Values{}
	for _, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		form.Add(name, value)
	}
	return c.sendRequest(http.MethodPost, path, form.Encode(), func(*http.Request) {})
}

// expectPage requires page to have status, and its main element to contain each of texts.
func (f *consoleFixture) expectPage(page httpResponse, status int, texts ...string) {
	f.t.Helper()
	_, content, _ := strings.Cut(page.body, "<main")
	require.Equal(f.t, status, page.status, "the status of %s: %.3000s", page.path, content)
	for _, text := range texts {
		if !strings.Contains(content, text) {
			f.t.Fatalf("%s does not contain %q: %.3000s", page.path, text, content)
		}
	}
}

func (f *consoleFixture) applyManifest(text string) {
	f.t.Helper()
	must.For(f.t).Get(f.api.ApplyManifest(f.ctx, "-", []byte(text), false))
}

func (f *consoleFixture) expectOverrides(expected string) {
	f.t.Helper()
	exported, err := f.api.ExportManifest(f.ctx)
	if actual := string(api.MustEncodeJSON(exported.Functions)); err != nil || actual != expected {
		f.t.Fatalf("overrides are %s (%v), expected %s", actual, err, expected)
	}
}
