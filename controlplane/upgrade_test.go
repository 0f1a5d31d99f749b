package controlplane_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/ledgertest/format1"
	"github.com/rondo/rondo/ledger/postgres"
	"github.com/rondo/rondo/ledger/sqlite"
	"github.com/rondo/rondo/streams"
)

func TestFormat1LedgerCompletesPendingWork(t *testing.T) {
	t.Parallel()
	config, ctx := newConfig(t), newTestContext(t)
	config.Retention = model.MaxDelay // keeps the cleaner from deleting the fixture's old tasks
	conn := must.For(t).Get(sqlite3.Open(filepath.Join(config.Data, controlplane.LedgerFile)))
	statements := strings.Join(format1.ListStatements(sqlite.Schema, "X'%x'"), ";\n")
	require.NoError(t, conn.Exec("PRAGMA journal_mode = WAL; BEGIN;"+statements+"; PRAGMA user_version = 1; COMMIT"))
	require.NoError(t, conn.Close())
	f := startNode(t, config)
	app := f.newSDKClient(functions.Token(format1.Token))

	// Format 1 records no submitter for a task, so any submitter token may read it.
	submitter := f.newAPIClient("default", f.createToken("new", "submitter"))
	if task, err := submitter.GetTask(ctx, "1", 0); err != nil || string(task.Result) != `{"n":1}` {
		t.Errorf("task 1 is %+v (%v)", task, err)
	}
	f.expectPost(200, `"id":"1","duplicate":true`, "functions/plain/tasks?idempotentId=done", "")

	var mu sync.Mutex
	payloads := map[string][]string{}
	worker := functions.NewWorker(app, functions.Concurrency(1))
	for _, name := range []string{"plain", "late-key", "part"} {
		functions.DefineNoResult[json.RawMessage](name).Handle(worker, func(_ context.Context, payload json.RawMessage) error {
			mu.Lock()
			defer mu.Unlock()
			payloads[name] = append(payloads[name], string(payload))
			return nil
		})
	}
	functionstest.Run(t, worker)
	for _, id := range []string{"2", "4"} {
		if batch, err := f.api.WaitForBatch(ctx, id); err != nil || batch.State != "succeeded" {
			t.Errorf("batch %s is %+v (%v)", id, batch, err)
		}
	}
	if run, err := f.api.WaitForRun(ctx, "1"); err != nil || run.State != "succeeded" {
		t.Errorf("the run is %+v (%v)", run, err)
	}
	for _, id := range []string{"18", "26"} { // the last task of each function
		must.For(t).Get(f.api.WaitForTask(ctx, id))
	}

	mu.Lock()
	defer mu.Unlock()
	prioritized := slices.DeleteFunc(payloads["plain"], func(payload string) bool { return !strings.HasPrefix(payload, `"p`) })
	if expected := `"p100" "p5" "p0" "p0b" "p-3"`; strings.Join(prioritized, " ") != expected {
		t.Errorf("the tasks with priorities ran as %s, expected %s", prioritized, expected)
	}
	// The first three tasks were queued without a key, before the function was set to ordered.
	if ordered := payloads["late-key"]; len(ordered) != 5 || !slices.IsSorted(ordered) {
		t.Errorf("the ordered tasks ran as %s", ordered)
	}
}

func TestNodeFailsWhenAnotherUpgradesLedger(t *testing.T) {
	t.Parallel()
	url, config := testenv.StartPostgres(t).URL, newConfig(t)
	db := must.For(t).Get(postgres.Open(newTestContext(t), url))
	config.Ledger = db
	node := must.For(t).Get(controlplane.Start(newTestContext(t), config))
	conn, err := pgx.Connect(newTestContext(t), url)
	require.NoError(t, err)
	must.For(t).Get(conn.Exec(newTestContext(t), "UPDATE rondo_group SET schema_version = schema_version + 1"))
	require.NoError(t, conn.Close(newTestContext(t)))

	group := ledger.Group{Name: model.DefaultGroup}
	if _, err := ledger.New(db).Acquire(newTestContext(t), group, ledger.AcquireRequest{Node: node.Name()}); !errors.Is(err, ledger.ErrUpgraded) {
		t.Errorf("Acquire got %v, expected ErrUpgraded", err)
	}
	receiveValue(t, "the node to fail", node.Failed())
	if err := node.Close(); !errors.Is(err, ledger.ErrUpgraded) {
		t.Errorf("Close got %v, expected ErrUpgraded", err)
	}
}

func TestRestoredBackupNeverReusesIDs(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	f.applyManifest(`jobs: [{name: j, function: echo, blocking: parallel}]`)
	f.emitEvent()
	backup := filepath.Join(t.TempDir(), "backup.db")
	require.NoError(t, controlplane.Backup(ctx, f.config.Data, backup))
	snapshot := must.For(t).Get(os.ReadFile(backup))

	issued := map[string]bool{}
	issueIDs := func(node *fixture) {
		receipts, submitErr := node.api.SubmitTasks(ctx, "function", "f", make([]api.Submission, 1))
		batch, triggerErr := node.api.TriggerJob(ctx, "j", api.TriggerRequest{})
		require.NoError(t, cmp.Or(submitErr, triggerErr))
		js := must.For(t).Get(jetstream.New(node.connectAdminNATS()))
		events := must.For(t).Get(js.OrderedConsumer(ctx, streams.EventStreamName, jetstream.OrderedConsumerConfig{DeliverPolicy: jetstream.DeliverNewPolicy}))
		messages, err := events.Messages()
		require.NoError(t, err)
		defer messages.Stop()
		node.emitEvent()
		msg := must.For(t).Get(messages.Next(jetstream.NextContext(ctx)))
		for _, id := range []string{"task " + receipts[0].ID, "batch " + batch.ID, "event " + gjson.GetBytes(msg.Data(), "id").String()} {
			if issued[id] {
				t.Errorf("%s was issued twice", id)
			}
			issued[id] = true
		}
	}
	issueIDs(f)
	for range 2 {
		config := newConfig(t)
		require.NoError(t, os.WriteFile(filepath.Join(config.Data, controlplane.LedgerFile), snapshot, 0o600))
		issueIDs(startNode(t, config))
	}
}
