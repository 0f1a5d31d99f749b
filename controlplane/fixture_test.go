package controlplane_test

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/freeport"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a running node with an HTTP API client for its default group. Unless a method's comment states
// otherwise, only the test's goroutine may call it.
type fixture struct {
	*controlplane.Node
	t *testing.T
	// ctx is the result of newTestContext. It bounds every blocking call of the test.
	ctx    context.Context
	config controlplane.Config
	api    *api.Client
}

// newConfig returns the configuration of a node that uses free ports and a temporary data directory, and logs to t.
func newConfig(t *testing.T) controlplane.Config {
	return controlplane.Config{
		Data: t.TempDir(), HTTP: "127.0.0.1:0", NATS: "127.0.0.1:0", Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
}

// findFreeAddress returns an unused loopback address, whose port the system assigns to no other socket.
func findFreeAddress(t *testing.T) string {
	return fmt.Sprint("127.0.0.1:", must.For(t).Get(freeport.Find(t.Context())))
}

// newRestartableConfig returns a configuration with fixed ports, so that clients reconnect after a restart.
func newRestartableConfig(t *testing.T) controlplane.Config {
	config := newConfig(t)
	config.HTTP, config.NATS = findFreeAddress(t), findFreeAddress(t)
	return config
}

// startParallelNode marks the test as parallel and starts a node with the default configuration.
func startParallelNode(t *testing.T) *fixture {
	t.Parallel()
	return startNode(t, newConfig(t))
}

func startNode(t *testing.T, config controlplane.Config) *fixture {
	f := &fixture{t: t, ctx: newTestContext(t), config: config}
	f.openNode()
	t.Cleanup(func() {
		f.api.Close()
		require.NoError(t, f.Close())
	})
	return f
}

// openNode starts the node on its existing data directory, on new ports.
func (f *fixture) openNode() {
	f.Node = must.For(f.t).Get(controlplane.Start(f.ctx, f.config))
	f.api = must.For(f.t).Get(api.NewClient(api.Target{URL: f.URL(), Token: f.Token(), Group: "default"}))
}

func (f *fixture) restartNode() {
	f.api.Close()
	require.NoError(f.t, f.Close())
	f.openNode()
}

// newAPIClient returns an HTTP API client for group. An empty token selects the node's admin token.
func (f *fixture) newAPIClient(group, token string) *api.Client {
	client := must.For(f.t).Get(api.NewClient(api.Target{URL: f.URL(), Token: cmp.Or(token, f.Token()), Group: group}))
	f.t.Cleanup(client.Close)
	return client
}

func (f *fixture) newSDKClient(options ...functions.ClientOption) *functions.Client {
	client := must.For(f.t).Get(f.Client(f.ctx, options...))
	f.t.Cleanup(client.Close)
	return client
}

// connectNATS returns a stock NATS client that is closed when the test ends. It does not print permission errors.
func (f *fixture) connectNATS(token string, options ...nats.Option) *nats.Conn {
	f.t.Helper()
	ignoreErrors := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	options = append(options, nats.Token(token), nats.Timeout(waitTimeout), ignoreErrors)
	conn := must.For(f.t).Get(nats.Connect(f.NATSURL(), options...))
	f.t.Cleanup(conn.Close)
	return conn
}

func (f *fixture) connectAdminNATS() *nats.Conn { return f.connectNATS(f.Token()) }

// openLedgerFile returns an application's connection pool to the node's SQLite ledger.
func (f *fixture) openLedgerFile() *sql.DB {
	db := must.For(f.t).Get(sql.Open("sqlite3", filepath.Join(f.config.Data, controlplane.LedgerFile)))
	f.t.Cleanup(func() { require.NoError(f.t, db.Close()) })
	return db
}

func (f *fixture) getStatus() api.GroupStatus { return must.For(f.t).Get(f.api.GetStatus(f.ctx)) }

func (f *fixture) listTasks() []api.Task {
	return must.For(f.t).Get(f.api.ListTasks(f.ctx, api.TaskFilter{}, "", 1000)).Items
}

var echo = functions.Define[string, string]("echo")

// startHandler runs a worker with handler for function until the test ends.
func startHandler(t *testing.T, client *functions.Client, function *functions.Function[string, string], handler func(context.Context, string) (string, error)) {
	worker := functions.NewWorker(client)
	function.Handle(worker, handler)
	functionstest.Run(t, worker)
}

func returnInput(_ context.Context, text string) (string, error) { return text, nil }

func (f *fixture) createToken(name, roles string, scope ...string) string {
	f.t.Helper()
	return must.For(f.t).Get(f.api.CreateToken(f.ctx, name, roles, scope...)).Token
}

func (f *fixture) applyManifest(text string) api.ApplyResult {
	f.t.Helper()
	return must.For(f.t).Get(f.api.ApplyManifest(f.ctx, "-", []byte(text), false))
}

func expectErrorClass(t *testing.T, action string, err error, expected model.Code) {
	t.Helper()
	if !errors.Is(err, expected) {
		t.Errorf("%s: got %v, expected an error of class %s", action, err, expected)
	}
}

// createGroup creates the group name and returns the group's admin token.
func (f *fixture) createGroup(name string) (token string) {
	f.t.Helper()
	return must.For(f.t).Get(f.newAPIClient(name, "").CreateGroup(f.ctx, api.GroupPatch{})).Token
}

// submitAndWait submits one task of function through client and returns its result.
func (f *fixture) submitAndWait(client *functions.Client, function *functions.Function[string, string], input string) string {
	f.t.Helper()
	task := must.For(f.t).Get(function.Submit(f.ctx, client, input))
	return must.For(f.t).Get(task.Wait(f.ctx))
}

// submitAndCancel submits one task of echo and cancels it.
func (f *fixture) submitAndCancel() {
	f.t.Helper()
	task := must.For(f.t).Get(echo.Submit(f.ctx, f.newSDKClient(), ""))
	must.For(f.t).Get(f.api.ApplyTaskAction(f.ctx, model.ActionCancel, task.ID))
}

// emitEvent submits and cancels a task of the scene s, which publishes one event.
func (f *fixture) emitEvent() {
	f.t.Helper()
	receipts := must.For(f.t).Get(f.api.SubmitTasks(f.ctx, "scene", "s", make([]api.Submission, 1)))
	must.For(f.t).Get(f.api.ApplyTaskAction(f.ctx, model.ActionCancel, receipts[0].ID))
}

// getError returns the error of a call with two results.
func getError[T any](_ T, err error) error { return err }

// measureLiveHeapBytes returns the size of the heap after garbage collection.
func measureLiveHeapBytes() int {
	runtime.GC()
	runtime.GC() // a sync.Pool is emptied only by the second collection
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// sendNATSRequest sends a request to subject in the default group, and returns an error reply as an error.
func (f *fixture) sendNATSRequest(subject, body string, header nats.Header) error {
	msg := &nats.Msg{Subject: "rondo.default." + subject, Data: []byte(body), Header: header}
	if reply := must.For(f.t).Get(f.connectAdminNATS().RequestMsgWithContext(f.ctx, msg)); reply.Header.Get("Rondo-Error") != "" {
		return errors.New(string(reply.Data))
	}
	return nil
}

// listAuditEntries returns the newest 100 audit entries that match filter, newest first.
func (f *fixture) listAuditEntries(filter api.AuditFilter) []api.AuditEntry {
	f.t.Helper()
	return must.For(f.t).Get(api.NewSearchClient(f.api).ListAuditEntries(f.ctx, filter, "", 100)).Items
}
