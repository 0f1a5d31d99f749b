package controlplane_test

import (
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/streams"
)

// A subscriber needs 5 s for bufferedCount messages, which exceeds the leases and timeouts in this file.
const bufferedCount, handlerDuration = 50, 100 * time.Millisecond

// fillBuffer submits bufferedCount tasks of function, and returns their messages in order of delivery.
func fillBuffer[T any](s *subscriber, function string, messages chan T) []T {
	must.For(s.t).Get(s.api.SubmitTasks(s.ctx, "function", function, make([]api.Submission, bufferedCount)))
	return receiveBuffer(s, messages)
}

func receiveBuffer[T any](s *subscriber, messages chan T) (buffered []T) {
	for range bufferedCount {
		buffered = append(buffered, receiveValue(s.t, "a task", messages))
	}
	return buffered
}

func (s *subscriber) ackSlowly(messages []jetstream.Msg) {
	for _, msg := range messages {
		time.Sleep(handlerDuration)
		require.NoError(s.t, s.conn.Publish(msg.Reply(), []byte("+ACK")))
	}
}

func TestJetStreamKeepsLeasesBehindExpiredMessages(t *testing.T) {
	s := startWithSubscriber(t, "functions: [{name: scan, executor: jetstream, lease: 3s, lostReruns: 1}]")
	messages, _ := s.consume(s.getConsumer("scan"))
	expired := fillBuffer(s, "scan", messages)
	rerun := receiveValue(t, "a second attempt", messages) // the subscriber has stalled for a lease
	s.ackSlowly(expired)
	require.NoError(t, rerun.Ack())
	s.expectTaskEnd(rerun.Headers().Get("Rondo-Task-Id"), "succeeded", "lost", "succeeded")
}

func TestJetStreamKeepsLeasesOfBuffersAcrossRestart(t *testing.T) {
	s := startWithSubscriber(t, "functions: [{name: scan, executor: jetstream, lease: 3s, lostReruns: 0}]")
	messages, _ := s.consume(s.getConsumer("scan"))
	recovered := fillBuffer(s, "scan", messages)
	s.restartNode()
	s = s.connectSubscriber(s.conn.Opts.Token)
	messages, _ = s.consume(s.getConsumer("scan"))
	s.submitTask("scan", "1")
	// The last of the recovered messages stands for one that another subscriber has received.
	buffered := slices.Concat(recovered[bufferedCount-1:], recovered[:bufferedCount-1])
	buffered = append(buffered, receiveValue(t, "the new task", messages))
	s.ackSlowly(buffered)
	for _, msg := range buffered[bufferedCount-1:] {
		s.expectTaskEnd(msg.Headers().Get("Rondo-Task-Id"), "succeeded", "succeeded")
	}
}

func TestJetStreamKeepsAckWaitAcrossRestart(t *testing.T) {
	s := startWithSubscriber(t, "functions: [{name: scan, executor: jetstream, lostReruns: 0}]")
	config := jetstream.ConsumerConfig{Durable: "scan", AckWait: 6 * time.Second}
	consumer := must.For(t).Get(s.js.CreateOrUpdateConsumer(s.ctx, streams.TaskStreamName, config))
	id := s.submitTask("scan", "1")
	s.fetchOne(consumer)
	s.restartNode()
	assert.Contains(t, s.expectTaskEnd(id, "dead", "lost").Error, "within the lease of 6s")
}

func TestNATSKeepsTimeoutsOfRequestsAtSlowerSubscriber(t *testing.T) {
	s := startWithSubscriber(t, "functions: [{name: greet, executor: nats, timeout: 3s, maxAttempts: 1}]")
	requests := make(chan *nats.Msg, bufferedCount)
	for range 2 {
		must.For(t).Get(s.conn.ChanQueueSubscribe("rondo.default.invoke.greet.*", "workers", requests))
	}
	s.waitForSlots(2 * 64)
	buffered := fillBuffer(s, "greet", requests)
	require.NoError(t, buffered[bufferedCount-1].Respond(nil)) // as if the other subscriber had received only this one
	for _, msg := range buffered[:bufferedCount-1] {
		time.Sleep(handlerDuration)
		require.NoError(t, msg.Respond(nil))
	}
	s.expectTaskEnd(buffered[bufferedCount-2].Header.Get("Rondo-Task-Id"), "succeeded", "succeeded")
}
