package main

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/natsserver"
)

// resultCount exceeds one batch of a publishing worker.
const resultCount = 10_000

func (n *testNode) listPayloadsOldestFirst(t *testing.T, filter api.TaskFilter) (payloads []string) {
	for _, task := range listTasks(t, n.api, filter) {
		payloads = append(payloads, string(task.Payload))
	}
	return payloads
}

// crashWhilePublishing makes the function count queue a message for each of resultCount results, kills the node as
// soon as conn receives the first one, and returns the restarted node once it has published all of them.
func crashWhilePublishing(t *testing.T, n *testNode, directory, publishFunction string, conn *nats.Conn) *testNode {
	n.applyManifest(t, fmt.Sprintf("functions: [{name: %q, paused: true}]", publishFunction))
	for first := 0; first < resultCount; first += 1000 {
		submissions := make([]api.Submission, 1000)
		for i := range submissions {
			submissions[i].Payload = []byte(strconv.Itoa(first + i))
		}
		must.For(t).Get(n.api.SubmitTasks(t.Context(), "function", "count", submissions))
	}
	var callCount int
	t.Run("produce results", func(t *testing.T) {
		worker := functions.NewWorker(n.connectSDK(t), functions.Concurrency(1))
		functions.Define[int, int]("count").Handle(worker, func(context.Context, int) (int, error) {
			callCount++
			return callCount, nil
		})
		functionstest.Run(t, worker)
		waitUntil(t, "all messages are queued", func() bool {
			return len(n.listPayloadsOldestFirst(t, api.TaskFilter{Function: "count", State: "ready"})) == 0 &&
				len(n.listPayloadsOldestFirst(t, api.TaskFilter{Function: publishFunction})) == resultCount
		})
	})

	subscription := must.For(t).Get(conn.SubscribeSync("counted"))
	require.NoError(t, conn.Flush())
	must.For(t).Get(n.api.PatchFunction(t.Context(), publishFunction, api.FunctionPatch{Paused: new(false)}))
	must.For(t).Get(subscription.NextMsgWithContext(newWaitContext(t)))
	n.killAndWait(t)
	conn.Close()

	n = startNodeAt(t, directory, "127.0.0.1:0")
	waitUntil(t, "all messages are published", func() bool {
		return len(n.listPayloadsOldestFirst(t, api.TaskFilter{Function: publishFunction, State: "succeeded"})) == resultCount
	})
	return n
}

func requireConsecutiveResults(t *testing.T, results []string) {
	require.Equal(t, resultCount, len(results))
	for i, result := range results {
		require.Equal(t, strconv.Itoa(i+1), result)
	}
}

func TestPublishCreatesOneTriggerTaskForEachResultAcrossCrash(t *testing.T) {
	directory := t.TempDir()
	n := startNodeAt(t, directory, "127.0.0.1:0")
	n.applyManifest(t, `
functions: [{name: count, publish: {subject: counted}}, {name: next}]
triggers: [{name: next, subject: counted, function: next}]`)
	n = crashWhilePublishing(t, n, directory, "publish:-", n.connectNATS(t))
	requireConsecutiveResults(t, n.listPayloadsOldestFirst(t, api.TaskFilter{Function: "next"}))
}

func TestPublishStoresEachResultOnceInOutsideStreamAcrossCrash(t *testing.T) {
	directory, outside := t.TempDir(), natsserver.StartForTest(t)
	config := jetstream.StreamConfig{Name: "OUT", Subjects: []string{"counted"}}
	stream := must.For(t).Get(outside.ConnectForTest(t).CreateStream(t.Context(), config))
	n := startNodeAt(t, directory, "127.0.0.1:0")
	n.applyManifest(t, fmt.Sprintf(`
connections: [{name: production, url: %q}]
functions: [{name: count, publish: {subject: counted, connection: production}}]`, outside.URL()))
	crashWhilePublishing(t, n, directory, "publish:production", outside.ConnectForTest(t).Conn())

	var results []string
	for sequence := range must.For(t).Get(stream.Info(t.Context())).State.LastSeq {
		results = append(results, string(must.For(t).Get(stream.GetMsg(t.Context(), sequence+1)).Data))
	}
	requireConsecutiveResults(t, results)
}
