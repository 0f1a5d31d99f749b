package controlplane_test

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/sqlite"
)

// connectToShop returns a connection to the group shop that does not reconnect.
func (f *fixture) connectToShop(token string) *nats.Conn {
	return f.connectNATS("", nats.UserInfo("shop", token), nats.NoReconnect())
}

// waitForEventStream returns the event stream of the group of conn.
func (f *fixture) waitForEventStream(conn *nats.Conn) (stream jetstream.Stream) {
	js := must.For(f.t).Get(jetstream.New(conn))
	waitUntil(f.t, "the event stream exists", func() bool {
		var err error
		stream, err = js.Stream(f.newPollContext(time.Second), model.EventStreamName)
		return err == nil
	})
	return stream
}

// listEventStreamDirectories returns the directories of the event streams that are stored under dataDirectories.
func listEventStreamDirectories(t *testing.T, dataDirectories []string) (paths []string) {
	for _, directory := range dataDirectories {
		for _, store := range []string{"streams", "streams/cluster"} {
			pattern := filepath.Join(directory, store, "jetstream/*/streams", model.EventStreamName)
			paths = append(paths, must.For(t).Get(filepath.Glob(pattern))...)
		}
	}
	return paths
}

// checkGroupDeletion fills the group shop, deletes it through a node that does not own it if there is one, and creates
// it again. The clients connect to every node.
func checkGroupDeletion(t *testing.T, nodes []*fixture, dataDirectories []string) {
	f := nodes[0]
	ctx, oldToken, shop := f.ctx, f.createGroup("shop"), f.newAPIClient("shop", "")
	must.For(t).Get(shop.ApplyManifest(ctx, "-", []byte("functions: [{name: f, events: true}]"), false))
	oldTasks := must.For(t).Get(shop.SubmitTasks(ctx, "function", "f", make([]api.Submission, 2)))
	must.For(t).Get(shop.ApplyTaskAction(ctx, model.ActionCancel, oldTasks[0].ID))
	waitUntil(t, "both groups have an event stream", func() bool { return len(listEventStreamDirectories(t, dataDirectories)) == 2 })
	oldDirectories := listEventStreamDirectories(t, dataDirectories)
	must.For(t).Get(shop.PatchGroup(ctx, api.GroupPatch{Disabled: new(true)}))
	var conns []*nats.Conn
	for _, node := range nodes {
		must.For(t).Get(node.newAPIClient("shop", oldToken).GetStatus(ctx))
		conns = append(conns, node.connectToShop(oldToken), node.connectToShop(node.Token()))
	}
	for _, conn := range conns { // the node holds these messages, because the group is disabled
		require.NoError(t, errors.Join(conn.Publish("rondo.shop.submit.f", []byte(`"held"`)), conn.Flush()))
	}

	for _, peer := range must.For(t).Get(f.api.ListNodes(ctx)).Items {
		for _, node := range nodes {
			if node.Name() == peer.Name && !slices.Contains(peer.Groups, "shop") {
				shop = node.newAPIClient("shop", "")
			}
		}
	}
	assert.ErrorIs(t, getError(f.newAPIClient("shop", oldToken).DeleteGroup(ctx, true)), model.Forbidden)
	assert.ErrorIs(t, getError(f.api.DeleteGroup(ctx, true)), model.Invalid)
	assert.ErrorContains(t, getError(shop.DeleteGroup(ctx, false)), "unfinished tasks (1)")
	must.For(t).Get(shop.DeleteGroup(ctx, true))
	assert.ErrorIs(t, getError(shop.DeleteGroup(ctx, true)), model.NotFound)
	newToken := must.For(t).Get(shop.CreateGroup(ctx, api.GroupPatch{})).Token

	for _, conn := range conns {
		waitUntil(t, "a client of the deleted group is disconnected", conn.IsClosed)
	}
	for _, node := range nodes {
		client := node.newAPIClient("shop", newToken)
		must.For(t).Get(client.GetStatus(ctx))
		assert.ErrorIs(t, getError(node.newAPIClient("shop", oldToken).GetStatus(ctx)), model.Unauthorized)
		assert.ErrorIs(t, getError(client.GetTask(ctx, oldTasks[1].ID, 0)), model.NotFound)
		// A message that was still held would be delivered before this one.
		conn := node.connectToShop(newToken)
		require.NoError(t, conn.Publish("rondo.shop.submit.f", []byte(`"new"`)))
		assert.Zero(t, node.waitForEventStream(conn).CachedInfo().State.Msgs)
	}
	var tasks []api.Task
	waitUntil(t, "the new messages are tasks", func() bool {
		tasks = must.For(t).Get(shop.ListTasks(ctx, api.TaskFilter{}, "", 100)).Items
		return len(tasks) >= len(nodes)
	})
	for _, task := range tasks {
		assert.Equal(t, `"new"`, string(task.Payload))
		assert.Greater(t, task.ID, oldTasks[1].ID)
	}
	waitUntil(t, "the old event stream is deleted, and the new one is in another account", func() bool {
		directories := listEventStreamDirectories(t, dataDirectories)
		return len(directories) == 2 && !slices.Equal(directories, oldDirectories)
	})
}

func TestDeletedGroupIsCreatedAgainEmpty(t *testing.T) {
	f := startParallelNode(t)
	checkGroupDeletion(t, []*fixture{f}, []string{f.config.Data})
}

func TestGroupIsDeletedThroughAnyNodeOfCluster(t *testing.T) {
	t.Parallel()
	url, dataDirectories := testenv.StartPostgres(t).URL, []string{t.TempDir(), t.TempDir(), t.TempDir()}
	var nodes []*fixture
	for _, directory := range dataDirectories {
		nodes = append(nodes, must.For(t).Get(startPostgresNode(t, url, directory, "127.0.0.1:0")))
	}
	checkGroupDeletion(t, nodes, dataDirectories)
}

func TestGroupDeletionResumesAfterRestart(t *testing.T) {
	f := startParallelNode(t)
	f.createGroup("shop")
	must.For(t).Get(f.newAPIClient("shop", "").SubmitTasks(f.ctx, "function", "f", make([]api.Submission, 1000)))
	f.api.Close()
	require.NoError(t, f.Close())

	// This is the state after a crash directly after the first transaction of a deletion.
	path := filepath.Join(f.config.Data, controlplane.LedgerFile)
	store := ledger.New(must.For(t).Get(sqlite.Open(path)))
	groups := must.For(t).Get(store.ListGroups(f.ctx))
	require.NoError(t, errors.Join(store.DeleteGroup(f.ctx, ledger.GroupDeletion{
		Group: groups[1].Group, Force: true, AuditGroup: groups[0].Group,
		AuditEntry: &model.AuditEntry{Actor: "a", Transport: "api", Action: "delete", Kind: "group", Name: "shop"},
	}), store.Close()))

	f.openNode()
	_, err := nats.Connect(f.NATSURL(), nats.UserInfo("shop", f.Token()))
	require.ErrorIs(t, err, nats.ErrAuthorization, "a client of the deleted group must not join the default group")
	application := inboxFixture{fixture: f, db: f.openLedgerFile()}
	application.waitForInt("SELECT COUNT(*) FROM rondo_deleted_group WHERE purging_no IS NULL", 1)
	assert.Zero(t, application.queryInt("SELECT COUNT(*) FROM rondo_task"))
}

func TestLockedInboxRowNeverReachesNewGroupWithSameName(t *testing.T) {
	t.Parallel()
	f := startInboxFixture(t, testenv.StartPostgres(t).URL)
	shop := f.newAPIClient("shop", "")
	must.For(t).Get(shop.CreateGroup(f.ctx, api.GroupPatch{Disabled: new(true)}))
	tx := f.insertAndLock("INSERT INTO rondo_inbox (group_name, function_name, payload) VALUES ('shop', 'f', '1'), ('shop', 'f', '2')",
		"SELECT 1 FROM rondo_inbox WHERE payload = '1' FOR UPDATE")
	assert.ErrorContains(t, getError(shop.DeleteGroup(f.ctx, false)), "pending inbox rows")
	must.For(t).Get(shop.DeleteGroup(f.ctx, true))
	assert.ErrorIs(t, getError(shop.CreateGroup(f.ctx, api.GroupPatch{})), model.Conflict)
	require.NoError(t, tx.Rollback())
	waitUntil(t, "the name can be used again", func() bool { return getError(shop.CreateGroup(f.ctx, api.GroupPatch{})) == nil })
	assert.Zero(t, f.queryInt("SELECT (SELECT COUNT(*) FROM rondo_inbox) + (SELECT COUNT(*) FROM rondo_task)"))
}
