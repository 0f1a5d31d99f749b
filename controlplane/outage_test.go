package controlplane_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/streams"
)

func TestResendAfterLostReplyCreatesOneTask(t *testing.T) {
	f := startParallelNode(t)
	startHandler(t, f.newSDKClient(), echo, returnInput)
	client, proxy := f.newProxiedClient()
	must.For(t).Get(echo.Submit(f.ctx, client, "first"))
	proxy.dropsReplies.Store(true)
	submitted := make(chan *functions.Task[string], 1)
	go func() {
		task, err := echo.Submit(f.ctx, client, "once")
		assert.NoError(t, err)
		submitted <- task
	}()
	waitUntil(t, "the task has run", func() bool { return string(f.listTasks()[0].Result) == `"once"` })
	proxy.disconnectClients()
	proxy.connectTo(f)
	task := receiveValue(t, "the resent submit to return", submitted)
	require.NotNil(t, task)
	if tasks := f.listTasks(); len(tasks) != 2 || task.ID != tasks[0].ID || task.Duplicate {
		t.Fatalf("Submit returned %+v and the ledger has %+v, expected two tasks and no duplicate flag", task, tasks)
	}
}

func TestSubmitTimeoutStatesWhetherTaskWasSent(t *testing.T) {
	f := startParallelNode(t)
	client, proxy := f.newProxiedClient(functions.Patience(300 * time.Millisecond))
	proxy.dropsReplies.Store(true)
	if _, err := echo.Submit(f.ctx, client, "x"); !errors.Is(err, functions.ErrUnavailable) || !strings.Contains(err.Error(), "unknown whether") {
		t.Errorf("Submit without a reply returned %v, expected ErrUnavailable with an unknown outcome", err)
	}
	proxy.disconnectClients()
	waitUntil(t, "Submit reports that nothing was sent", func() bool {
		_, err := echo.Submit(f.ctx, client, "x")
		return errors.Is(err, functions.ErrUnavailable) && strings.Contains(err.Error(), "nothing was submitted")
	})
}

func TestPartitionedWorkerCancelsHandlerBeforeNextAttempt(t *testing.T) {
	f := startParallelNode(t)
	leased := functions.Define[string, string]("leased", functions.Lease(model.MinLease))
	proxiedClient, proxy := f.newProxiedClient()
	started := make(chan context.Context, 1)
	startHandler(t, proxiedClient, leased, func(ctx context.Context, _ string) (string, error) {
		started <- ctx
		f.blockUntilClosed(ctx.Done())
		return "from the first attempt", nil
	})
	client := f.newSDKClient()
	task := must.For(t).Get(leased.Submit(f.ctx, client, ""))
	first := receiveValue(t, "the first attempt to start", started)
	proxy.disconnectClients()
	startHandler(t, client, leased, func(context.Context, string) (string, error) {
		if cause := context.Cause(first); !errors.Is(cause, functions.ErrLeaseLost) {
			t.Errorf("the cause of the first attempt's context is %v, expected ErrLeaseLost", cause)
		}
		proxy.connectTo(f)
		return "from the second attempt", nil
	})
	assert.Equal(t, "from the second attempt", must.For(t).Get(task.Wait(f.ctx)))
}

func TestAttemptSurvivesRestartLongerThanLease(t *testing.T) {
	f := startParallelNode(t)
	leased := functions.Define[string, string]("leased", functions.Lease(model.MinLease), functions.LostReruns(0))
	client, proxy := f.newProxiedClient()
	started, restarted := make(chan struct{}), make(chan struct{})
	startHandler(t, client, leased, func(ctx context.Context, text string) (string, error) {
		close(started)
		f.blockUntilClosed(restarted)
		return text, context.Cause(ctx)
	})
	task := must.For(t).Get(leased.Submit(f.ctx, client, "survived"))
	receiveValue(t, "the handler to start", started)
	require.NoError(t, f.Close())
	time.Sleep(model.MinLease)
	f.openNode()
	proxy.connectTo(f)
	close(restarted)
	assert.Equal(t, "survived", must.For(t).Get(task.Wait(f.ctx)))
}

func TestLedgerStallLongerThanLeaseCancelsNoHandler(t *testing.T) {
	f := startParallelNode(t)
	leased := functions.Define[string, string]("leased", functions.Lease(model.MinLease), functions.LostReruns(0))
	client := f.newSDKClient()
	startHandler(t, client, leased, func(ctx context.Context, text string) (string, error) {
		db, err := sqlite3.Open(filepath.Join(f.config.Data, controlplane.LedgerFile))
		if !assert.NoError(t, err) {
			return "", functions.Permanent(err)
		}
		assert.NoError(t, errors.Join(db.BusyTimeout(time.Minute), db.Exec("BEGIN IMMEDIATE")))
		functions.Log(ctx).Info("this line waits for the ledger")
		time.Sleep(model.MinLease + time.Second)
		return text, errors.Join(context.Cause(ctx), db.Close())
	})
	assert.Equal(t, "survived", f.submitAndWait(client, leased, "survived"))
}

func TestDeletingEveryStreamLosesNothing(t *testing.T) {
	f := startParallelNode(t)
	client, once := f.newSDKClient(), functions.Define[string, string]("once", functions.LostReruns(0), functions.MaxAttempts(1))
	startHandler(t, client, once, returnInput)
	js, deletedCount := must.For(t).Get(jetstream.New(f.connectAdminNATS())), 0
	for name := range js.StreamNames(f.ctx).Name() {
		require.NoError(t, js.DeleteStream(f.ctx, name))
		deletedCount++
	}
	if actual := f.submitAndWait(client, once, "kept"); actual != "kept" || deletedCount == 0 {
		t.Errorf("got %q after deleting %d streams", actual, deletedCount)
	}
}

func TestWorkStreamDiscardsDeliveredEnvelopes(t *testing.T) {
	f := startParallelNode(t)
	client := f.newSDKClient()
	startHandler(t, client, echo, returnInput)
	f.submitAndWait(client, echo, "x")
	worker := must.For(t).Get(f.api.ListResources[api.Worker](f.ctx, "worker")).Items[0]
	js := must.For(t).Get(jetstream.New(f.connectAdminNATS()))
	stream := must.For(t).Get(js.Stream(f.ctx, streams.GetWorkStreamName(worker.ID)))
	f.submitAndWait(client, echo, "y")
	if state := must.For(t).Get(stream.Info(f.ctx)).State; state.LastSeq != 2 || state.Msgs > 1 {
		t.Errorf("the stream has received %d envelopes and retains %d, expected 2 and at most 1", state.LastSeq, state.Msgs)
	}
}
