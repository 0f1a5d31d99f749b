package controlplane_test

import (
	"cmp"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/wire"
)

// collectMessages subscribes to subjects, and returns a function that lists the bodies received so far.
func collectMessages(t *testing.T, conn *nats.Conn, subjects ...string) func() []string {
	received := make(chan *nats.Msg, 1000)
	for _, subject := range subjects {
		must.For(t).Get(conn.ChanSubscribe(subject, received))
	}
	require.NoError(t, conn.Flush())
	return func() (bodies []string) {
		require.NoError(t, conn.Flush())
		for len(received) > 0 {
			bodies = append(bodies, string((<-received).Data))
		}
		return bodies
	}
}

func TestSubscriptionsAreIsolatedBetweenTokens(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	otherTokenConn := f.connectNATS(f.createToken("eve", "submitter,worker"))
	listReceived := collectMessages(t, otherTokenConn, "_INBOX.>", "rondo.default.deliver.*")

	app := f.newSDKClient(functions.Token(f.createToken("app", "worker")))
	startHandler(t, app, echo, returnInput)
	for _, client := range []*functions.Client{app, f.newSDKClient()} {
		task := must.For(t).Get(echo.Submit(ctx, client, "secret"))
		must.For(t).Get(task.Wait(ctx))
	}
	f.emitEvent()
	js := must.For(t).Get(jetstream.New(f.connectNATS(f.createToken("viewer", "viewer"))))
	consumer := must.For(t).Get(js.OrderedConsumer(ctx, streams.EventStreamName, jetstream.OrderedConsumerConfig{}))
	must.For(t).Get(consumer.Next())

	if received := listReceived(); len(received) > 0 {
		t.Errorf("another token has received %q", received)
	}
	reply, err := otherTokenConn.RequestWithContext(ctx, "rondo.default.submit.echo", []byte(`"own"`))
	if err != nil || !strings.Contains(string(reply.Data), `"id"`) {
		t.Errorf("a stock client's request with the default inbox got %v, %v", reply, err)
	}
}

func TestTokenCannotUseWorkerIDOfAnotherToken(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	client := f.newSDKClient(functions.Token(f.createToken("app", "worker")))
	worker := functions.NewWorker(client)
	echo.Handle(worker, returnInput)
	functionstest.Run(t, worker)

	impostor := f.connectNATS(f.createToken("impostor", "worker", "other"))
	listReceived := collectMessages(t, impostor, streams.FormatDeliverySubject("default", worker.ID()))
	for op, request := range map[streams.Operation]proto.Message{
		streams.OpJoin:         &wire.JoinRequest{WorkerId: worker.ID(), Slots: 1, Functions: map[string][]byte{"other": []byte("{}")}},
		streams.OpWorkerStatus: &wire.WorkerStatus{WorkerId: worker.ID(), Sequence: 1 << 40, IsDraining: true},
	} {
		data, _ := proto.Marshal(request)
		reply, err := impostor.RequestMsgWithContext(ctx, streams.NewRequest("default", op, data))
		if err != nil || reply.Header.Get(streams.HeaderError) != string(model.Forbidden) {
			t.Errorf("%s: got %v, %v, expected a rejection", op, reply, err)
		}
	}
	task := must.For(t).Get(echo.Submit(ctx, client, "secret"))
	must.For(t).Get(task.Wait(ctx))
	if received := listReceived(); len(received) > 0 {
		t.Errorf("another token has received %q", received)
	}
}

func TestViewerConsumesEventsWithStockClients(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	conn := f.connectNATS(f.createToken("viewer", "viewer"))
	plain, err := conn.SubscribeSync("rondo.default.events.>")
	require.NoError(t, cmp.Or(err, conn.Flush()))
	f.emitEvent()
	const expectedSubject = "rondo.default.events.retry.s.cancelled"
	checkSubject := func(consumerKind, subject string) {
		t.Helper()
		if subject != expectedSubject {
			t.Errorf("%s: the subject is %s, expected %s", consumerKind, subject, expectedSubject)
		}
	}
	msg := must.For(t).Get(plain.NextMsgWithContext(ctx))
	checkSubject("plain", msg.Subject)

	js := must.For(t).Get(jetstream.New(conn))
	pull := must.For(t).Get(js.CreateOrUpdateConsumer(ctx, streams.EventStreamName, jetstream.ConsumerConfig{Durable: "pull", FilterSubject: "rondo.default.events.retry.>"}))
	pulled, err := pull.Next()
	require.NoError(t, err)
	checkSubject("pull", pulled.Subject())
	require.NoError(t, pulled.DoubleAck(ctx))
	if info, err := pull.Info(ctx); err != nil || info.AckFloor.Stream != 1 {
		t.Errorf("the consumer is %+v (%v), expected the event acknowledged", info, err)
	}
	require.NoError(t, js.DeleteConsumer(ctx, streams.EventStreamName, "pull"))
	if _, err := js.Consumer(ctx, streams.EventStreamName, "pull"); !errors.Is(err, jetstream.ErrConsumerNotFound) {
		t.Errorf("after the deletion: %v", err)
	}

	legacy, _ := conn.JetStream()
	for _, option := range []nats.SubOpt{nats.OrderedConsumer(), nats.Durable("push")} {
		push := must.For(t).Get(legacy.SubscribeSync("rondo.default.events.>", option))
		msg, err = push.NextMsgWithContext(ctx)
		require.NoError(t, err)
		checkSubject("push", msg.Subject)
	}
}

func TestViewerModifiesOnlyItsOwnConsumers(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	f.emitEvent()
	ownerConn, viewerConn := f.connectNATS(f.createToken("owner", "viewer")), f.connectNATS(f.createToken("viewer", "viewer"))
	owner, _ := jetstream.New(ownerConn)
	viewer, _ := jetstream.New(viewerConn)
	nextEvent := func(js jetstream.JetStream, name string) (jetstream.Consumer, jetstream.Msg) {
		consumer := must.For(t).Get(js.CreateOrUpdateConsumer(ctx, streams.EventStreamName, jetstream.ConsumerConfig{Durable: name}))
		msg, err := consumer.Next()
		require.NoError(t, err)
		return consumer, msg
	}
	ownerConsumer, ownerEvent := nextEvent(owner, "theirs")
	viewerConsumer, viewerEvent := nextEvent(viewer, "mine")
	listEvents := collectMessages(t, ownerConn, "rondo.default.events.>")

	for _, reply := range []string{"rondo.default.submit.f", "rondo.default.events.task.f.dead", "rondo.default.sdk.cancel"} {
		require.NoError(t, viewerConn.PublishRequest(viewerEvent.Reply(), reply, []byte("+WPI")))
		require.NoError(t, viewerConn.PublishRequest("$JS.API.INFO", reply, nil))
		require.NoError(t, viewerConn.PublishRequest("$JS.API.CONSUMER.MSG.NEXT.RONDO_EVENTS.mine", reply, nil))
		_, err := viewer.CreatePushConsumer(ctx, streams.EventStreamName, jetstream.ConsumerConfig{Name: "push", DeliverSubject: reply})
		if err == nil {
			t.Errorf("a push consumer with the deliver subject %s was accepted", reply)
		}
	}
	require.NoError(t, viewerConn.Publish(ownerEvent.Reply(), []byte("+TERM")))
	require.NoError(t, viewerConn.PublishRequest("$JS.API.CONSUMER.MSG.NEXT.RONDO_EVENTS.theirs", nats.NewInbox(), nil))
	_, updateErr := viewer.CreateOrUpdateConsumer(ctx, streams.EventStreamName, jetstream.ConsumerConfig{Durable: "theirs", Description: "modified"})
	for _, err := range []error{updateErr, viewer.DeleteConsumer(ctx, streams.EventStreamName, "theirs")} {
		if err == nil || !strings.Contains(err.Error(), "belongs to another token") {
			t.Errorf("a change of another token's consumer got %v", err)
		}
	}
	require.NoError(t, viewerEvent.DoubleAck(ctx)) // the consumer has processed all earlier messages when this returns
	must.For(t).Get(viewerConsumer.Info(ctx))

	info, err := ownerConsumer.Info(ctx)
	if err != nil || info.NumAckPending != 1 || info.NumWaiting != 0 || info.Config.Description != "" {
		t.Errorf("the other token's consumer is %+v (%v), expected it unchanged", info, err)
	}
	if tasks, events := f.listTasks(), listEvents(); len(tasks) != 1 || len(events) != 0 {
		t.Errorf("there are %d tasks and the forged events %q, expected 1 and none", len(tasks), events)
	}
}

func TestTokensWorkThroughNonOwnerNode(t *testing.T) {
	t.Parallel()
	url, ctx := testenv.StartPostgres(t).URL, newTestContext(t)
	owner, other := startClusterNode(t, url), startClusterNode(t, url)
	appToken, viewerToken := other.createToken("app", "worker"), other.createToken("viewer", "viewer")
	listReceived := collectMessages(t, owner.connectNATS(owner.createToken("eve", "worker")), "_INBOX.>", "rondo.default.deliver.*")

	app := other.newSDKClient(functions.Token(appToken))
	startHandler(t, app, echo, returnInput)
	task := must.For(t).Get(echo.Submit(ctx, app, "routed"))
	if result, err := task.Wait(ctx); err != nil || result != "routed" {
		t.Fatalf("the result is %q (%v)", result, err)
	}
	owner.emitEvent()
	js := must.For(t).Get(jetstream.New(other.connectNATS(viewerToken)))
	waitUntil(t, "the event stream has a leader, and an event is acknowledged", func() bool {
		ctx := other.newPollContext(2 * time.Second)
		consumer, err := js.CreateConsumer(ctx, streams.EventStreamName, jetstream.ConsumerConfig{})
		if err != nil {
			return false
		}
		msg, err := consumer.Next(jetstream.FetchContext(ctx))
		return err == nil && msg.Subject() == "rondo.default.events.retry.s.cancelled" && msg.DoubleAck(ctx) == nil
	})
	if received := listReceived(); len(received) > 0 {
		t.Errorf("another token has received %q", received)
	}
}
