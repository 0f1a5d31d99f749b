package controlplane_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/streams"
)

// subscriber is a stock NATS client with a worker token.
type subscriber struct {
	*fixture
	conn *nats.Conn
	js   jetstream.JetStream
}

func (f *fixture) connectSubscriber(token string) *subscriber {
	conn := f.connectNATS(token)
	return &subscriber{f, conn, must.For(f.t).Get(jetstream.New(conn))}
}

// forEachTokenKind runs test on a new node with manifest, once with a worker token and once with the admin token.
func forEachTokenKind(t *testing.T, manifest string, test func(t *testing.T, f *fixture, token string)) {
	t.Parallel()
	for _, kind := range []string{"worker", "admin"} {
		t.Run(kind, func(t *testing.T) {
			f := startParallelNode(t)
			f.applyManifest(manifest)
			token := f.Token()
			if kind == "worker" {
				token = f.createToken("app", "worker")
			}
			test(t, f, token)
		})
	}
}

// startWithSubscriber starts a node with manifest, and connects a subscriber with a worker token.
func startWithSubscriber(t *testing.T, manifest string) *subscriber {
	f := startParallelNode(t)
	f.applyManifest(manifest)
	return f.connectSubscriber(f.createToken("app", "worker"))
}

func (s *subscriber) getConsumer(name string) jetstream.Consumer {
	return must.For(s.t).Get(s.js.Consumer(s.ctx, streams.TaskStreamName, name))
}

func (s *subscriber) createConsumer(name string, filters ...string) jetstream.Consumer {
	config := jetstream.ConsumerConfig{Durable: name, FilterSubjects: filters}
	if len(filters) == 1 {
		config = jetstream.ConsumerConfig{Durable: name, FilterSubject: filters[0]}
	}
	return must.For(s.t).Get(s.js.CreateOrUpdateConsumer(s.ctx, streams.TaskStreamName, config))
}

// consume runs an ordinary consumer loop until the test ends, and returns a channel with its messages.
func (s *subscriber) consume(consumer jetstream.Consumer) (messages chan jetstream.Msg, stop func()) {
	messages = make(chan jetstream.Msg, 10_000)
	loop := must.For(s.t).Get(consumer.Consume(func(msg jetstream.Msg) { messages <- msg }))
	s.t.Cleanup(loop.Stop)
	return messages, loop.Stop
}

func (s *subscriber) fetchOne(consumer jetstream.Consumer) jetstream.Msg {
	s.t.Helper()
	return must.For(s.t).Get(consumer.Next(jetstream.FetchMaxWait(waitTimeout)))
}

// serve answers the requests on subject in a queue group.
func (s *subscriber) serve(subject string, handle nats.MsgHandler) {
	must.For(s.t).Get(s.conn.QueueSubscribe(subject, "workers", handle))
	require.NoError(s.t, s.conn.Flush())
}

// sendUpdate sends body as an update of the attempt with header, and returns the reply.
func (s *subscriber) sendUpdate(header nats.Header, body string) string {
	subject := "rondo.default.attempt." + header.Get("Rondo-Task-Id") + "." + header.Get("Rondo-Attempt")
	return string(must.For(s.t).Get(s.conn.RequestWithContext(s.ctx, subject, []byte(body))).Data)
}

// submitTask submits a task of function with the JSON payload, and returns its id. options are NATS headers.
func (f *fixture) submitTask(function, payload string, options ...string) string {
	f.t.Helper()
	submission := api.Submission{Payload: json.RawMessage(payload)}
	for i := 0; i < len(options); i += 2 {
		index := slices.IndexFunc(api.AllSubmitOptions, func(o api.SubmitOption) bool { return o.Header == options[i] })
		require.NoError(f.t, api.AllSubmitOptions[index].SetValue(&submission.SubmitOptions, options[i+1]))
	}
	return must.For(f.t).Get(f.api.SubmitTasks(f.ctx, "function", function, []api.Submission{submission}))[0].ID
}

func (f *fixture) getTask(id string) api.Task { return must.For(f.t).Get(f.api.GetTask(f.ctx, id, 0)) }

// expectTaskEnd waits for the task with id to end, and compares its state and the outcomes of its attempts.
func (f *fixture) expectTaskEnd(id, expectedState string, expectedOutcomes ...string) api.Task {
	f.t.Helper()
	must.For(f.t).Get(f.api.WaitForTask(f.ctx, id))
	task := f.getTask(id)
	var outcomes []string
	for _, attempt := range task.Attempts {
		outcomes = append(outcomes, attempt.Outcome)
	}
	assert.Equal(f.t, expectedState, task.State, "state of task %s, whose error is %q", id, task.Error)
	assert.Equal(f.t, expectedOutcomes, outcomes, "outcomes of task %s", id)
	return task
}

func (f *fixture) triggerJob(name string) (batchID string) {
	return must.For(f.t).Get(f.api.TriggerJob(f.ctx, name, api.TriggerRequest{})).ID
}

func (f *fixture) waitForBatch(id string) api.Batch {
	return must.For(f.t).Get(f.api.WaitForBatch(f.ctx, id))
}

func (f *fixture) listWorkers() []api.Worker {
	return must.For(f.t).Get(f.api.ListResources[api.Worker](f.ctx, "worker")).Items
}

// waitForSlots waits until the workers have slotCount slots in total.
func (f *fixture) waitForSlots(slotCount int) {
	f.t.Helper()
	waitUntil(f.t, fmt.Sprintf("the workers have %d slots", slotCount), func() bool {
		total := 0
		for _, worker := range f.listWorkers() {
			total += worker.Slots
		}
		return total == slotCount
	})
}

func (f *fixture) explainTask(id string) string {
	return fmt.Sprint(must.For(f.t).Get(f.api.ExplainTask(f.ctx, id)))
}
