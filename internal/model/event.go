package model

import "time"

// EventID numbers the events of a group consecutively. It equals the event's sequence in the event stream.
type EventID int64

// ReplayPeriod is the retention period of events, unless the node's retention is shorter.
const ReplayPeriod = 24 * time.Hour

// EventStreamName is the name of the JetStream stream to which the events of a group are copied.
const EventStreamName = "RONDO_EVENTS"

// An event that a durable consumer has not acknowledged is kept beyond its retention period: while it is one of the
// group's last MaxEventBacklog events, and not older than MaxEventBacklogAge.
const (
	MaxEventBacklog    = 5_000_000
	MaxEventBacklogAge = 7 * 24 * time.Hour
)

// Limits of the consumers that a group's tokens create on the event stream.
const (
	// MaxEventConsumers limits the durable consumers of a group.
	MaxEventConsumers = 100
	// MaxConsumerConfigBytes limits the JSON of a create request.
	MaxConsumerConfigBytes = 8 << 10
)

// EventPage holds the events of one commit. It is one row of the outbox.
type EventPage struct {
	First, Last EventID
	At          Time
	// Data is an encoded wire.EventPage message.
	Data []byte
}
