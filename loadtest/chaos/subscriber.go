package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
	"github.com/rondo/rondo/streams"
)

// pinnedPartition is the shard for which the subscriber with index 0 has a consumer and a subscription of its own.
const pinnedPartition = 1

// subscriber runs tasks with the stock NATS client. Like any such client, it does not know when a lease expires.
type subscriber struct {
	handler
	conn *nats.Conn
	js   jetstream.JetStream
	// fail stops the subscriber with an error.
	fail context.CancelCauseFunc
	// mu prevents a call of handlers.Go during handlers.Wait.
	mu       sync.Mutex
	handlers sync.WaitGroup
}

// runSubscriber runs the subscriber with index until ctx is done. It calls onReady once it has subscribed. A consumer
// loop is never restarted, so one that the client library ends is an error.
func runSubscriber(ctx context.Context, directory string, index int, brokers, token string, onReady func()) error {
	j, err := createJournal(directory)
	if err != nil {
		return err
	}
	defer j.file.Close()
	s := &subscriber{handler: handler{j, directory}}
	if s.conn, err = connectNATS(brokers, nats.Token(token), nats.Name(fmt.Sprint("subscriber", index))); err != nil {
		return err
	}
	s.js, _ = jetstream.New(s.conn) // fails only for an invalid option
	runCtx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	s.fail = fail
	if err := s.subscribe(runCtx, index); err != nil {
		fail(err)
	} else {
		onReady()
	}
	<-runCtx.Done()
	s.conn.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.handlers.Wait(); ctx.Err() != nil {
		return nil
	}
	return context.Cause(runCtx)
}

func (s *subscriber) subscribe(ctx context.Context, index int) error {
	const group = model.DefaultGroup
	filterByConsumer := map[string]string{
		fmt.Sprint("broadcast-", index): streams.FormatBroadcastSubject(group, pulledJobFunction),
	}
	for _, function := range []string{pulledFunction, pulledAckFunction, pulledJobFunction, pulledOrderedFunction} {
		filterByConsumer[function] = streams.FormatTaskSubject(group, function, streams.AnyPartition)
	}
	var subjects []string
	for _, function := range []string{requestedFunction, requestedJobFunction, requestedOrderedFunction} {
		subjects = append(subjects, streams.FormatInvokeSubject(group, function, streams.AnyPartition))
	}
	if index == 0 {
		filterByConsumer["pinned"] = streams.FormatTaskSubject(group, pulledJobFunction, pinnedPartition)
		subjects = append(subjects, streams.FormatInvokeSubject(group, requestedJobFunction, pinnedPartition))
	}
	for name, filter := range filterByConsumer {
		if err := s.startConsumer(ctx, name, filter); err != nil {
			return fmt.Errorf("consumer %s: %w", name, err)
		}
	}
	for _, subject := range subjects {
		if _, err := s.conn.QueueSubscribe(subject, "subscribers", func(msg *nats.Msg) {
			s.startTask(ctx, delivery{Subject: msg.Subject, Filter: subject}, requestMessage{s.conn, msg})
		}); err != nil {
			return err
		}
	}
	return s.conn.Flush()
}

func (s *subscriber) startConsumer(ctx context.Context, name, filter string) error {
	config := jetstream.ConsumerConfig{Durable: name, FilterSubject: filter}
	consumer, err := s.js.CreateOrUpdateConsumer(ctx, streams.TaskStreamName, config)
	if err != nil {
		return err
	}
	loop, err := consumer.Consume(func(msg jetstream.Msg) {
		s.startTask(ctx, delivery{Subject: msg.Subject(), Filter: filter, Consumer: name}, pulledMessage{s.conn, msg})
	}, jetstream.PullMaxMessages(workerSlots), jetstream.PullExpiry(5*time.Second), jetstream.PullHeartbeat(time.Second))
	if err == nil {
		closed := loop.Closed()
		go func() {
			select {
			case <-closed:
				s.fail(fmt.Errorf("the client library has ended the loop of consumer %s", name))
			case <-ctx.Done():
				loop.Stop()
			}
		}()
	}
	return err
}

// startTask runs msg in a goroutine of its own.
func (s *subscriber) startTask(ctx context.Context, d delivery, msg taskMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		s.handlers.Go(func() {
			if err := s.runTask(ctx, d, msg); err != nil {
				s.fail(fmt.Errorf("a message on %s with the headers %v: %w", d.Subject, msg.Headers(), err))
			}
		})
	}
}

// runTask returns an error only if msg is malformed or the journal cannot be written. A reply that cannot be sent is
// the effect of a fault.
func (s *subscriber) runTask(ctx context.Context, d delivery, msg taskMessage) error {
	id, err := model.ParseTaskID(msg.Headers().Get("Rondo-Task-Id"))
	if err != nil {
		return err
	}
	if d.Attempt, err = strconv.Atoi(msg.Headers().Get("Rondo-Attempt")); err != nil {
		return err
	}
	var in input
	if err := json.Unmarshal(msg.Data(), &in); err != nil {
		return err
	}
	if err := s.journal.appendEntry(journalEntry{Task: id, Delivery: &d}); err != nil {
		return err
	}
	function := msg.Headers().Get("Rondo-Function")
	out, err := s.runAttempt(ctx, function, id, d.Attempt, in)
	if err != nil {
		_ = msg.reportFailure(err)
		return nil
	}
	var result []byte
	if function != pulledAckFunction {
		result, _ = json.Marshal(out) // a struct of numbers cannot fail to encode
	}
	ctx, cancel := context.WithTimeout(ctx, confirmationTimeout)
	defer cancel()
	awaitsConfirmation := rand.IntN(4) > 0
	if msg.reportSuccess(ctx, result, awaitsConfirmation) != nil || !awaitsConfirmation {
		return nil
	}
	return s.journal.appendEntry(journalEntry{Task: id, Confirmation: &confirmation{d.Attempt, wallclock.Now()}})
}
