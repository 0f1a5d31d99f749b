package functions_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/natsserver"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/wire"
)

// startDiscoveryServer starts a fake node whose HTTP API advertises broker and peerURLs, and returns its URL.
func startDiscoveryServer(t *testing.T, broker *natsserver.Server, peerURLs ...string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(api.ConnectionInfo{
			ProtocolVersions: []int{wire.ProtocolVersion},
			Broker:           strings.TrimPrefix(broker.URL(), "nats://"), Nodes: append([]string{"http://" + r.Host}, peerURLs...),
			MaxPayload: model.DefaultMaxPayloadBytes, Caller: model.Caller{Roles: model.AllRoles},
		})
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestClientFailsOverFromNodePartitionedFromOwner(t *testing.T) {
	t.Parallel()
	owner := startNode(t)
	// A partitioned node has a healthy broker without responders, and still lists its peers from the ledger.
	partitionedURL := startDiscoveryServer(t, natsserver.StartForTest(t), owner.URL())

	client := must.For(t).Get(owner.Client(t.Context(), functions.URL(partitionedURL), functions.Patience(time.Minute)))
	defer client.Close()
	_, err := functions.DefineBare("f").Submit(t.Context(), client)
	assert.NoError(t, err)
}

func TestOwnerChangeEndsSession(t *testing.T) {
	t.Parallel()
	broker := natsserver.StartForTest(t)
	newOwner := broker.ConnectForTest(t).Conn()
	client := must.For(t).Get(functions.Connect(t.Context(),
		functions.URL(startDiscoveryServer(t, broker)), functions.Group("g"), functions.Token("t")))
	defer client.Close()
	sessionDone := functions.GetSessionDone(client)

	// The announcement is repeated because the broker may not have received the client's subscription yet.
	require.Eventually(t, func() bool {
		select {
		case <-sessionDone:
			return true
		default:
			assert.NoError(t, newOwner.Publish(streams.FormatOwnerChangeSubject("g"), nil))
			return false
		}
	}, testTimeout, 10*time.Millisecond, "the session must end, so that its requests are resent to the new owner")
}

func TestWaitUsesShortFirstLongPollAndResendsAfterLostReply(t *testing.T) {
	t.Parallel()
	broker := natsserver.StartForTest(t)
	owner := broker.ConnectForTest(t).Conn()
	reply := must.For(t).Get(proto.Marshal(&wire.TaskStatus{Function: "f", State: wire.TaskState(model.Succeeded)}))
	firstRequest, requestCount := make(chan []byte, 1), 0
	_, err := owner.Subscribe(streams.FormatRequestSubject("g", streams.OpGet), func(msg *nats.Msg) {
		if requestCount++; requestCount == 1 {
			firstRequest <- msg.Data // not responding simulates a lost reply
		} else {
			assert.NoError(t, msg.Respond(reply))
		}
	})
	require.NoError(t, err)
	require.NoError(t, owner.Flush())

	client := must.For(t).Get(functions.Connect(t.Context(),
		functions.URL(startDiscoveryServer(t, broker)), functions.Group("g"), functions.Token("t")))
	defer client.Close()
	waitForResult(t, functions.DefineBare("f").Task(client, "1"))

	// The long-poll timeout determines how soon the client detects the lost reply.
	var request wire.TaskRequest
	require.NoError(t, proto.Unmarshal(requireReceive(t, firstRequest, "the first request"), &request))
	assert.Equal(t, 5*time.Second, wire.ToDuration(request.WaitTimeoutMicros))
}
