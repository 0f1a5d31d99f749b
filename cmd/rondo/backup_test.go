package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

func TestBackupCanBeInspectedOnPausedNode(t *testing.T) {
	t.Parallel()
	ctx, dataDirectory, restoredDirectory := t.Context(), t.TempDir(), t.TempDir()
	n, backupPath := startNodeAt(t, dataDirectory, "127.0.0.1:0"), filepath.Join(restoredDirectory, "ledger.db")
	must.For(t).Get(n.api.SubmitTasks(ctx, "function", "f", []api.Submission{{}, {}}))
	n.applyManifest(t, "jobs: [{name: j, function: f, every: 100ms}]")
	output, err := runRondo(t, "backup", "--data", dataDirectory, backupPath)
	require.NoError(t, err, output)
	output, err = runRondo(t, "backup", "--data", dataDirectory, backupPath)
	require.Error(t, err, "a backup must not overwrite a file: %s", output)
	require.Equal(t, os.FileMode(0o600), must.For(t).Get(os.Stat(backupPath)).Mode().Perm())

	paused := startNodeAt(t, restoredDirectory, "127.0.0.1:0", "--paused")
	nextFiring := must.For(t).Get(paused.api.GetJob(ctx, "j")).NextAt
	paused.startWorker(t, "f", "--", "true")
	assert.Equal(t, "ready", must.For(t).Get(paused.api.GetTask(ctx, "1", 1500*time.Millisecond)).State)
	assert.WithinDuration(t, nextFiring, must.For(t).Get(paused.api.GetJob(ctx, "j")).NextAt, 0, "the job must not fire")
	assert.Contains(t, must.For(t).Get(paused.api.ExplainTask(ctx, "1")).Reasons[0], "--paused")
	paused.stopGracefully(t)

	resumed := startNodeAt(t, restoredDirectory, "127.0.0.1:0")
	resumed.startWorker(t, "f", "--", "true")
	require.NoError(t, resumed.waitForTask(t, "2").CheckSucceeded())
}

func TestLedgerCommandsOnPostgreSQL(t *testing.T) {
	t.Parallel()
	dataDirectory, ledgerURL := t.TempDir(), testenv.StartPostgres(t).URL
	requireOutput := func(expected string, args ...string) {
		t.Helper()
		output, _ := runRondo(t, args...)
		require.Contains(t, output, expected, "rondo %s", args)
		require.NotContains(t, output, "FAILED", "rondo %s", args)
	}
	requireOutput("CREATE TABLE rondo_inbox", "ledger", "ddl", "oracle")
	requireOutput("ok      a former owner cannot commit", "ledger", "check", ledgerURL)
	requireOutput("lost 0, repeated 0", "loadtest", "--ledger", ledgerURL, "-n", "2000")

	n := startNodeAt(t, dataDirectory, "127.0.0.1:0")
	submission := api.Submission{IdempotentID: "k"}
	n.submitTask(t, "f", submission)
	nextFiring := n.applyManifest(t, "jobs: [{name: j, function: f, cron: '@yearly'}]").Changes[0].NextTimes[0]
	requireOutput("in use by another node", "ledger", "copy", "--from", dataDirectory, "--to", ledgerURL)
	n.stopGracefully(t)
	requireOutput("rondo_group          1", "ledger", "copy", "--from", dataDirectory, "--to", ledgerURL)

	n = startNodeAt(t, dataDirectory, "127.0.0.1:0", "--ledger", ledgerURL)
	receipt := n.submitTask(t, "f", submission)
	assert.Equal(t, "1", receipt.ID)
	assert.True(t, receipt.Duplicate, "the idempotent id must be copied")
	assert.WithinDuration(t, nextFiring, must.For(t).Get(n.api.GetJob(t.Context(), "j")).NextAt, 0)
	requireOutput("is running on the ledger", "ledger", "copy", "--from", ledgerURL, "--to", "sqlite:"+filepath.Join(t.TempDir(), "back.db"))
}
