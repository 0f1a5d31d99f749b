package controlplane_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/schedulers"
	"github.com/rondo/rondo/streams"
)

// replayEvents reads the first eventCount events of the event stream, each as "sequence id subject". It retries if its
// consumer disappears, as happens when the stream is recreated.
func (f *fixture) replayEvents(eventCount int) (events []string) {
	js := must.For(f.t).Get(jetstream.New(f.connectAdminNATS()))
	waitUntil(f.t, "the event stream has the expected number of events", func() bool {
		consumer, err := js.CreateConsumer(f.newPollContext(5*time.Second), streams.EventStreamName, jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy})
		if events = nil; err != nil {
			return false
		}
		batch := must.For(f.t).Get(consumer.Fetch(eventCount, jetstream.FetchMaxWait(5*time.Second)))
		for msg := range batch.Messages() {
			var event api.Event
			require.NoError(f.t, json.Unmarshal(msg.Data(), &event))
			events = append(events, fmt.Sprint(must.For(f.t).Get(msg.Metadata()).Sequence.Stream, " ", event.ID, " ", msg.Subject()))
		}
		if len(events) < eventCount {
			f.t.Log("the fetch returned too few events:", batch.Error())
		}
		return len(events) == eventCount
	})
	return events
}

func TestEventsArePublishedAgainAfterStreamLossOrRestart(t *testing.T) {
	f := startParallelNode(t)
	ctx, client := f.ctx, f.newSDKClient()
	check := functions.DefineNoResult[bool]("check")
	worker := functions.NewWorker(client)
	check.Handle(worker, func(_ context.Context, fail bool) error { return map[bool]error{true: context.Canceled}[fail] })
	stop := functionstest.Run(t, worker)
	job := check.Job("j")
	require.NoError(t, client.Declare(ctx, job))
	conn := f.connectAdminNATS()
	live := must.For(t).Get(conn.SubscribeSync("rondo.default.events.batch.j.*"))
	require.NoError(t, conn.Flush())

	batch := must.For(t).Get(job.Trigger(ctx, client))
	must.For(t).Get(batch.Wait(ctx))
	f.replayEvents(2)
	js := must.For(t).Get(jetstream.New(conn))
	require.NoError(t, js.DeleteStream(ctx, streams.EventStreamName))
	must.For(t).Get(job.Trigger(ctx, client, functions.OtherArgs(true)))
	for _, expected := range []string{"1 started 1", "2 succeeded 1", "3 started 2", "5 failed 2"} {
		var event api.Event
		require.NoError(t, json.Unmarshal(must.For(t).Get(live.NextMsg(time.Minute)).Data, &event))
		if actual := fmt.Sprint(event.ID, " ", event.State, " ", event.BatchID); actual != expected || event.Tasks.Total != 1 {
			t.Fatalf("got %+v, expected %s", event, expected)
		}
	}

	expected := []string{
		"1 1 rondo.default.events.batch.j.started", "2 2 rondo.default.events.batch.j.succeeded",
		"3 3 rondo.default.events.batch.j.started", "4 4 rondo.default.events.task.check.dead",
		"5 5 rondo.default.events.batch.j.failed",
	}
	waitUntil(t, "the recreated stream has all five events", func() bool {
		stream, err := js.Stream(f.newPollContext(5*time.Second), streams.EventStreamName)
		return err == nil && stream.CachedInfo().State.Msgs == 5
	})
	afterRecreation := f.replayEvents(5)
	stop()
	f.restartNode()
	if afterRestart := f.replayEvents(5); !slices.Equal(afterRecreation, expected) || !slices.Equal(afterRestart, expected) {
		t.Errorf("events after recreating the stream: %q\nevents after a restart: %q", afterRecreation, afterRestart)
	}
}

func TestCustomRouteSelectsWorker(t *testing.T) {
	f := startParallelNode(t)
	f.config.Routes = schedulers.Routes{"by-region": func() schedulers.Strategy {
		return func(task schedulers.Task, workers []schedulers.Worker) int {
			return max(0, slices.IndexFunc(workers, func(w schedulers.Worker) bool { return w.Labels["region"] == task.Key }))
		}
	}}
	f.restartNode()
	client, getRegion := f.newSDKClient(), functions.DefineNoInput[string]("where", functions.Route("by-region"))
	regions := []string{"north", "south", "west"}
	for _, region := range regions {
		worker := functions.NewWorker(client, functions.Labels(map[string]string{"region": region}))
		getRegion.Handle(worker, func(context.Context) (string, error) { return region, nil })
		functionstest.Run(t, worker)
	}
	for _, region := range slices.Concat(regions, regions) {
		task := must.For(t).Get(getRegion.Submit(f.ctx, client, functions.RoutingKey(region)))
		if actual := must.For(t).Get(task.Wait(f.ctx)); actual != region {
			t.Errorf("the task for %s ran in %s", region, actual)
		}
	}
}

func TestApplyCreatesFunctionReferencedOnlyByBatch(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest("jobs: [{name: j, function: f}]")
	must.For(t).Get(f.api.TriggerJob(f.ctx, "j", api.TriggerRequest{}))
	assert.EqualValues(t, "created", f.applyManifest("functions: [{name: f}]").Changes[0].Action)
}

func TestRetryBatchReturnsUpdatedCounts(t *testing.T) {
	f := startParallelNode(t)
	const shardCount = 5000 // retrying this many tasks needs more than one commit cycle
	ctx := f.ctx
	f.applyManifest(fmt.Sprintf("jobs: [{name: j, function: f, shards: %d}]", shardCount))
	id := must.For(t).Get(f.api.TriggerJob(ctx, "j", api.TriggerRequest{})).ID
	must.For(t).Get(f.api.CancelBatch(ctx, id))
	must.For(t).Get(f.api.WaitForBatch(ctx, id))
	counts := must.For(t).Get(f.api.RetryBatch(ctx, id)).Tasks
	assert.Equal(t, shardCount, counts.CountLive(), "the task counts are %+v", counts)
}
