package controlplane_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestAdminTokenIsPrivateAndPersistent(t *testing.T) {
	f := startParallelNode(t)
	token := f.Token()
	if mode := must.For(t).Get(os.Stat(f.TokenFile())).Mode(); mode.Perm() != 0o600 || len(token) < 26 {
		t.Errorf("the token is %q and its file has the mode %v, expected at least 26 characters and 0600", token, mode)
	}
	require.NoError(t, f.Close())
	if f.openNode(); f.Token() != token {
		t.Error("the token changed with a restart")
	}
}

func TestStartRejectsDataDirectoryInUse(t *testing.T) {
	f := startParallelNode(t)
	require.ErrorContains(t, getError(controlplane.Start(f.ctx, f.config)), "in use by another node")
	must.For(t).Get(echo.Submit(f.ctx, f.newSDKClient(), "the first node still works"))
}

func TestStartReportsPortInUseAndCleansUp(t *testing.T) {
	f := startParallelNode(t)
	for _, config := range []controlplane.Config{
		{HTTP: strings.TrimPrefix(f.URL(), "http://"), NATS: "127.0.0.1:0"},
		{HTTP: "127.0.0.1:0", NATS: strings.TrimPrefix(f.NATSURL(), "nats://")},
	} {
		config.Data, config.Logger = t.TempDir(), f.config.Logger
		assert.ErrorContains(t, getError(controlplane.Start(f.ctx, config)), "address already in use")
	}
}

func TestEveryTransportRequiresToken(t *testing.T) {
	f := startParallelNode(t)
	for _, option := range []nats.Option{nil, nats.Token("wrong"), nats.UserInfo("default", ""), nats.UserInfo("$SYS", "wrong")} {
		if _, err := nats.Connect(f.NATSURL(), option); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("nats.Connect returned %v, expected ErrAuthorization", err)
		}
	}
	if _, err := f.Client(f.ctx, functions.Token("wrong")); !errors.Is(err, functions.ErrUnauthorized) {
		t.Errorf("the SDK returned %v, expected ErrUnauthorized", err)
	}
}

func TestTaskLogIsReadableDuringAttemptAndCapped(t *testing.T) {
	f := startParallelNode(t)
	client, read := f.newSDKClient(), make(chan struct{})
	startHandler(t, client, echo, func(ctx context.Context, text string) (string, error) {
		functions.Log(ctx).Error("first", "text", text)
		f.blockUntilClosed(read)
		for range 5000 {
			functions.Log(ctx).Info("more")
		}
		return text, nil
	})
	task := must.For(t).Get(echo.Submit(f.ctx, client, "a b"))
	var lines []api.LogLine
	waitUntil(t, "the first line is stored", func() bool {
		lines = must.For(t).Get(api.NewTaskClient(f.api).GetLogPage(f.ctx, task.ID, api.LogQuery{})).Lines
		return len(lines) > 0
	})
	close(read)
	assert.Equal(t, `first text="a b"`, lines[0].Text)
	assert.Equal(t, "ERROR", lines[0].Level)
	must.For(t).Get(task.Wait(f.ctx))
	end := must.For(t).Get(api.NewTaskClient(f.api).GetLogPage(f.ctx, task.ID, api.LogQuery{Attempt: 1, After: 1999})).Lines
	if len(end) < 4 || !strings.Contains(end[1].Text, "log is full") || end[2].Text != "2001 lines are omitted here" {
		t.Errorf("the log ends with %+v", end)
	}
}

func TestCleanerDeletesTasksAfterRetention(t *testing.T) {
	f := startParallelNode(t)
	require.NoError(t, f.Close())
	f.config.Retention = time.Second
	f.openNode()
	client := f.newSDKClient()
	startHandler(t, client, echo, returnInput)
	must.For(t).Get(echo.Submit(f.ctx, client, "x")) // a wait for the result could come after the deletion
	waitUntil(t, "the cleaner has deleted the task", func() bool { return len(f.listTasks()) == 0 })
}
