package publishing

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

// triggerDedupWindow is how long a trigger recognizes a resent message. It covers the downtime of a node that stops
// between the commit of the trigger's task and that of the publication's result.
const triggerDedupWindow = 24 * time.Hour

// Triggers passes messages to the triggers of the embedded broker.
type Triggers interface {
	// IngestInternal returns after the commit of the messages' tasks.
	IngestInternal(ctx context.Context, messages []model.Message, dedupFor time.Duration) error
}

// EmbeddedBroker is the destination of the messages that have no connection.
type EmbeddedBroker struct {
	Triggers Triggers
	// Conn is a connection to the group's account.
	Conn *nats.Conn
	// ListTokens returns the caller of each of the group's tokens.
	ListTokens func() []model.Caller
	// CountInterest returns the number of subscriptions that match subject in the group's account.
	CountInterest func(subject string) int
}

func (b *EmbeddedBroker) isReachable(context.Context) bool { return true }

// publishMessages calls the triggers directly, because over NATS a subscriber could reply in their place.
func (b *EmbeddedBroker) publishMessages(ctx context.Context, messages []*message, timeout time.Duration) error {
	ingested := make([]model.Message, len(messages))
	for i, m := range messages {
		ingested[i] = model.Message{Subject: m.Subject, Headers: m.Header, Body: m.Data}
	}
	if err := b.Triggers.IngestInternal(ctx, ingested, triggerDedupWindow); err != nil {
		return err
	}
	if err := cmp.Or(b.sendToSubscribers(messages), b.Conn.FlushTimeout(timeout)); err != nil {
		return err
	}
	for _, m := range messages {
		m.setOutcome(model.OutcomeSucceeded, nil)
	}
	return nil
}

func (b *EmbeddedBroker) sendToSubscribers(messages []*message) error {
	type source struct{ function, subject string }
	subjectsBySource := map[source][]string{}
	for _, m := range messages {
		key := source{m.function, m.Subject}
		subjects, isKnown := subjectsBySource[key]
		if !isKnown {
			subjects = b.listDeliverySubjects(m)
			subjectsBySource[key] = subjects
		}
		for _, subject := range subjects {
			subject = streams.BypassTriggers(subject) // the triggers already have the message
			if err := b.Conn.PublishMsg(&nats.Msg{Subject: subject, Header: m.Header, Data: m.Data}); err != nil {
				return err
			}
		}
	}
	return nil
}

// listDeliverySubjects returns the subjects that reach the subscribers of m: those of the node's admin, and those of
// each token that may read the tasks of m.function.
func (b *EmbeddedBroker) listDeliverySubjects(m *message) []string {
	subjects := []string{m.Subject}
	for _, caller := range b.ListTokens() {
		if caller.CanReadTasksOf(m.function) {
			subjects = append(subjects, streams.FormatTokenDeliverySubject(caller.Name, m.Subject))
		}
	}
	return slices.DeleteFunc(subjects, func(subject string) bool { return b.CountInterest(subject) == 0 })
}
