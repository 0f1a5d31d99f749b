package natsapi

import (
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/controlplane/internal/forwarding"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

const eventPullSubjects = streams.ConsumerPrefix + streams.EventStreamName + ".*"

// watchEventPulls records the pulls of the event stream, so that their clients can be made to pull again. A pull is
// lost together with the stream, and a token's is also lost while the group has no owner to forward it. Its client
// would notice that only after it has missed two heartbeats.
func (g *groupIntake) watchEventPulls() error {
	_, directErr := g.conn.Subscribe(eventPullSubjects, g.recordEventPull)
	_, importedErr := g.conn.Subscribe(streams.ConsumerPrefix+"*."+eventPullSubjects, g.recordEventPull)
	_, restoreErr := g.conn.Subscribe(streams.FormatConsumerRestoreSubject(g.name), g.cancelEventPulls)
	return errors.Join(directErr, importedErr, restoreErr)
}

// recordEventPull records a token's pull in the form in which [consumerProxy] forwards it, so that both count as one.
func (g *groupIntake) recordEventPull(msg *nats.Msg) {
	m := forwarding.Message{Token: model.NodeOwner, Subject: msg.Subject, Reply: msg.Reply, Data: msg.Data}
	if msg.Sub.Subject != eventPullSubjects {
		token, subject, _ := streams.ParseTokenSubject(streams.ConsumerPrefix, msg.Subject)
		m.Subject, m.Reply = subject, getClientInbox(forwarding.Message{Token: token, Header: msg.Header})
	}
	if isInbox(m.Reply) {
		g.eventPulls.recordPull(m, "")
	}
}

// cancelEventPulls cancels the pulls that have arrived before an announcement.
func (g *groupIntake) cancelEventPulls(*nats.Msg) {
	_ = g.conn.Barrier(g.eventPulls.cancelAllPulls) // fails only if the connection is closed
}
