package controlplane_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger/postgres"
	"github.com/rondo/rondo/ledger/sqlite"
	"github.com/rondo/rondo/streams"
)

func TestSQLiteNodeMigratesToThreeNodeCluster(t *testing.T) {
	sqliteNode := startParallelNode(t)
	ctx, url := sqliteNode.ctx, testenv.StartPostgres(t).URL
	tokens, waitingTaskIDs := map[string]string{"default": sqliteNode.Token()}, map[string]string{}
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		tokens[name] = sqliteNode.createGroup(name)
	}
	for name, token := range tokens {
		waitingTaskIDs[name] = must.For(t).Get(sqliteNode.newAPIClient(name, token).SubmitTasks(ctx, "function", "echo", []api.Submission{{Payload: []byte(`"` + name + `"`)}}))[0].ID
	}
	sqliteNode.emitEvent()
	require.NoError(t, sqliteNode.Close())
	from, to := must.For(t).Get(sqlite.Open(filepath.Join(sqliteNode.config.Data, controlplane.LedgerFile))), must.For(t).Get(postgres.Open(ctx, url))
	require.NoError(t, errors.Join(controlplane.CopyLedger(ctx, from, to, func(string, int) {}), from.Close(), to.Close()))

	var nodes []*fixture
	for _, dataDirectory := range []string{sqliteNode.config.Data, t.TempDir(), t.TempDir()} {
		nodes = append(nodes, must.For(t).Get(startPostgresNode(t, url, dataDirectory, "127.0.0.1:0")))
	}
	nodes[0].waitForGroupCounts("[2 2 2]")
	for i, node := range nodes { // two of them do not own the group
		id := waitingTaskIDs["default"]
		must.For(t).Get(api.NewJournalClient(node.api).SignalTask(ctx, id, model.Signal{Name: "http"}))
		require.NoError(t, node.connectAdminNATS().Publish("rondo.default.signal.task."+id+".nats", nil))
		waitUntil(t, "both signals are stored", func() bool { return node.getJournal(id).SignalCount == 2*(i+1) })
	}
	for name, token := range tokens {
		worker := functions.NewWorker(nodes[1].newSDKClient(functions.Group(name), functions.Token(token)))
		echo.Handle(worker, returnInput)
		stop := functionstest.Run(t, worker)
		for i, node := range nodes {
			if task := must.For(t).Get(node.newAPIClient(name, token).WaitForTask(ctx, waitingTaskIDs[name])); string(task.Result) != `"`+name+`"` {
				t.Errorf("the task read through node %d is %+v, expected the group's name as its result", i, task)
			}
		}
		stop()
	}
	assert.Equal(t, "1 1 rondo.default.events.retry.s.cancelled", nodes[2].replayEvents(1)[0])
	if err := controlplane.Backup(ctx, sqliteNode.config.Data, filepath.Join(t.TempDir(), "b")); err == nil {
		t.Error("Backup accepted the SQLite ledger after it had been copied to PostgreSQL")
	}
	require.NoError(t, nodes[0].Close())
	nodes[1].waitForGroupCounts("[0 3 3]")
	must.For(t).Get(nodes[2].api.DeleteNode(ctx, nodes[0].Name()))
	if _, err := nodes[2].newAPIClient("default", nodes[0].Token()).ListNodes(ctx); !errors.Is(err, model.Unauthorized) {
		t.Error("the token of a removed node was not rejected as unauthorized:", err)
	}
}

func TestSharedLedgerRequiresClusterMode(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	must.For(t).Get(startPostgresNode(t, url, t.TempDir(), ""))
	for _, clusterAddress := range []string{"", "127.0.0.1:0"} {
		assert.ErrorContains(t, getError(startPostgresNode(t, url, t.TempDir(), clusterAddress)), "start both with --cluster")
	}
	_, err := controlplane.Start(newTestContext(t), controlplane.Config{Data: t.TempDir(), Cluster: "127.0.0.1:0"})
	assert.ErrorContains(t, err, "cannot run on SQLite")
}

func TestClusterRouteRequiresClientCertificate(t *testing.T) {
	t.Parallel()
	clusterAddress := findFreeAddress(t)
	must.For(t).Get(startPostgresNode(t, testenv.StartPostgres(t).URL, t.TempDir(), clusterAddress))
	conn := must.For(t).Get((&tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}).DialContext(newTestContext(t), "tcp", clusterAddress))
	defer conn.Close() //nolint:errcheck // the node has closed it
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(waitTimeout)))
	assert.ErrorContains(t, getError(conn.Read(make([]byte, 1))), "certificate required")
}

func TestClusterRejectsDuplicateNameOrPauseMismatch(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	first := startClusterNode(t, url)
	for expected, overrideConfig := range map[string]func(*controlplane.Config){
		"its own name":      func(c *controlplane.Config) { c.Name = first.Name() },
		"paused or none is": func(c *controlplane.Config) { c.Paused = true },
	} {
		assert.ErrorContains(t, getError(startPostgresNode(t, url, t.TempDir(), "127.0.0.1:0", overrideConfig)), expected)
	}
	nodes := must.For(t).Get(first.api.ListNodes(first.ctx)).Items
	require.Len(t, nodes, 1)
	assert.Equal(t, first.URL(), nodes[0].URL)
}

func TestEventStreamSurvivesNodeReplacementAndRestart(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	var dataDirectories [3]string
	var nodes [3]*fixture
	eventCount := 0
	logTo, removedPeerLog := countLogLines(t, "removed a replaced node")
	startMember := func(i int) {
		nodes[i] = must.For(t).Get(startPostgresNode(t, url, dataDirectories[i], "127.0.0.1:0", logTo))
	}
	addEvent := func(node *fixture) {
		node.emitEvent()
		eventCount++
		js := must.For(t).Get(jetstream.New(node.connectAdminNATS()))
		waitUntil(t, "the event stream has every event", func() bool {
			stream, err := js.Stream(node.newPollContext(time.Second), streams.EventStreamName)
			return err == nil && stream.CachedInfo().State.LastSeq == uint64(eventCount) && stream.CachedInfo().State.Msgs == uint64(eventCount)
		})
	}
	for i := range nodes {
		dataDirectories[i] = t.TempDir()
		startMember(i)
	}
	addEvent(nodes[0])
	for i := range nodes {
		require.NoError(t, nodes[i].Close())
		dataDirectories[i] = t.TempDir()
		startMember(i)
		addEvent(nodes[i])
		waitUntil(t, "JetStream has removed the replaced node", func() bool { return int(removedPeerLog.Load()) > i })
	}
	for _, node := range nodes {
		require.NoError(t, node.Close())
	}
	for i := range nodes {
		startMember(i)
	}
	addEvent(nodes[0])
}

func TestNewTokenConnectsToAnyNodeAtOnce(t *testing.T) {
	t.Parallel()
	url := testenv.StartPostgres(t).URL
	var nodes [2]*fixture
	for i := range nodes {
		nodes[i] = startClusterNode(t, url, func(c *controlplane.Config) { c.Name = fmt.Sprint("node", i) })
	}
	for i := range 5 {
		token := nodes[0].createToken(fmt.Sprint("app", i), "viewer")
		conn := nodes[1].connectNATS(token, nats.IgnoreDiscoveredServers())
		assert.Equal(t, nodes[1].NATSURL(), conn.ConnectedUrl())
		conn.Close()
	}
	_, err := nats.Connect(nodes[1].NATSURL(), nats.Token("unknown"))
	assert.ErrorIs(t, err, nats.ErrAuthorization)
}
