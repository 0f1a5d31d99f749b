package controlplane_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestTokenIsRestrictedToItsGroup(t *testing.T) {
	f := startParallelNode(t)
	ctx, token := f.ctx, f.createGroup("shop")
	f.restartNode()
	shopClient, shopConn := f.newAPIClient("shop", token), f.connectNATS("", nats.UserInfo("default", token))
	events := must.For(t).Get(shopConn.SubscribeSync("rondo.shop.events.>"))
	require.NoError(t, shopConn.Flush())

	must.For(t).Get(shopClient.ApplyManifest(ctx, "-", []byte("functions: [{name: f, events: true}]"), false))
	fn := functions.DefineBare("f")
	otherGroupTask := must.For(t).Get(fn.Submit(ctx, f.newSDKClient()))
	ownTask := must.For(t).Get(fn.Submit(ctx, f.newSDKClient(functions.Group("shop"), functions.Token(token))))
	must.For(t).Get(shopClient.ApplyTaskAction(ctx, model.ActionCancel, ownTask.ID))
	if first := must.For(t).Get(events.NextMsg(time.Minute)); first.Subject != "rondo.shop.events.task.f.cancelled" {
		t.Errorf("the first event received has the subject %s, expected an event of the token's own group", first.Subject)
	}
	if reply := must.For(t).Get(shopConn.Request("rondo.default.submit.f", nil, time.Minute)); reply.Header.Get("Rondo-Error") != "forbidden" || len(f.listTasks()) != 1 {
		t.Errorf("a submit to another group returned %s, expected forbidden and no new task", reply.Data)
	}
	if _, err := shopClient.ApplyTaskAction(ctx, model.ActionCancel, otherGroupTask.ID); !errors.Is(err, model.NotFound) || len(must.For(t).Get(shopClient.ListGroups(ctx)).Items) != 1 {
		t.Errorf("cancelling another group's task returned %v, expected not found and one visible group", err)
	}
	for action, err := range map[string]error{
		"read another group": getError(f.newAPIClient("default", token).ListTasks(ctx, api.TaskFilter{}, "", 1)),
		"create a group":     getError(f.newAPIClient("new", token).CreateGroup(ctx, api.GroupPatch{})),
		"change its group":   getError(shopClient.PatchGroup(ctx, api.GroupPatch{CreateScenes: new(true)})),
		"set a channel":      getError(shopClient.ApplyManifest(ctx, "-", []byte("channels: [{name: c, type: slack, url: 'http://127.0.0.1:1'}]"), false)),
		"delete a channel":   getError(shopClient.DeleteResource(ctx, "channel", "c")),
	} {
		expectErrorClass(t, action, err, model.Forbidden)
	}
}

func TestTokenRevocationClosesConnections(t *testing.T) {
	f := startParallelNode(t)
	token, closed := f.createToken("old", "viewer"), make(chan struct{})
	f.connectNATS(token, nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { close(closed) }))
	other := f.connectAdminNATS()
	must.For(t).Get(f.api.DeleteResource(f.ctx, "token", "old"))
	receiveValue(t, "the connection of the revoked token to close", closed)
	require.NoError(t, other.Flush())
	f.restartNode()
	assert.ErrorIs(t, getError(f.newAPIClient("default", token).ListGroups(f.ctx)), model.Unauthorized)
}

func TestCreateScenesSettingControlsUnknownScenes(t *testing.T) {
	f := startParallelNode(t)
	ctx, shop := f.ctx, f.newAPIClient("shop", "")
	require.ErrorContains(t, getError(f.Client(ctx, functions.Group("shop"))), "`rondo group create shop`")
	must.For(t).Get(shop.CreateGroup(ctx, api.GroupPatch{}))
	conn := f.connectNATS("", nats.UserInfo("shop", f.Token()))
	events := must.For(t).Get(conn.SubscribeSync("rondo.shop.events.>"))
	report := func(scene, body string) string {
		return string(must.For(t).Get(conn.Request("rondo.shop.report."+scene, []byte(body), time.Minute)).Data)
	}
	require.Contains(t, report("known", "1"), `there is no scene \"known\"`)

	must.For(t).Get(shop.ApplyManifest(ctx, "-", []byte("scenes: [{name: known, bizNo: args.a, callback: ended}]"), false))
	const id = "100000000000001"
	if first, resent := report("known", `{"a": 7, "b": 2}`), report("known", `{"b":2,"a":7}`); !strings.HasPrefix(first, `{"id":"`+id+`","duplicate":false`) ||
		!strings.HasPrefix(resent, `{"id":"`+id+`","duplicate":true`) {
		t.Fatalf("the replies are %s and %s, expected a new task and its duplicate", first, resent)
	}
	must.For(t).Get(shop.ApplyTaskAction(ctx, model.ActionMarkDone, id))
	must.For(t).Get(shop.ApplyTaskAction(ctx, model.ActionCancel, "100000000000002"))
	for _, expected := range []string{"retry.known.succeeded", "callback.ended.cancelled"} {
		if event := must.For(t).Get(events.NextMsg(time.Minute)); event.Subject != "rondo.shop.events."+expected || !strings.Contains(string(event.Data), `"bizNo":"7"`) {
			t.Errorf("got the event %s on %s, expected %s with the bizNo 7", event.Data, event.Subject, expected)
		}
	}

	must.For(t).Get(shop.PatchGroup(ctx, api.GroupPatch{CreateScenes: new(true)}))
	reply := report("new", "1")
	assert.Len(t, must.For(t).Get(shop.ListResources[api.Function](ctx, "scene")).Items, 2, "the reply to the report is %s", reply)
}
