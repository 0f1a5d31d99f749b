package streams

import (
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
)

const (
	// EventStreamName is the name of a group's event stream.
	EventStreamName = model.EventStreamName
	// MaxEvents is the number of events that the stream keeps, apart from those that a durable consumer still needs.
	MaxEvents = 100_000
	// ConsumerOwnerKey is the consumer metadata key whose value is the name of the token that created the consumer.
	ConsumerOwnerKey = "rondo.owner"
	// maxEventConsumers limits the consumers of the stream, including ephemeral ones and those of the node's admin.
	maxEventConsumers = 1000
)

// FormatEventSubject returns the subject on which the node publishes an event. If isReplay is true, the subject has a
// prefix that core NATS subscribers do not match, and the stream rewrites it to the regular subject when storing it.
func FormatEventSubject(group, kind, name, state string, isReplay bool) string {
	return formatEventPrefix(group, isReplay) + kind + "." + model.EncodeSubjectName(name) + "." + state
}

// FormatConsumerRestoreSubject returns the subject on which a group's owner announces that it has restored durable
// consumers of the event stream.
func FormatConsumerRestoreSubject(group string) string { return "rondo." + group + ".restored" }

func formatEventPrefix(group string, isReplay bool) string {
	if isReplay {
		return "rondo." + group + ".refill."
	}
	return "rondo." + group + ".events."
}

// NewEventStreamConfig returns the configuration of a group's event stream. The stream is a copy of the ledger's
// outbox, and is stored in files only so that the backlog of a consumer takes no memory. The node deletes its old
// events.
func NewEventStreamConfig(group string) jetstream.StreamConfig {
	eventSubjects, replaySubjects := formatEventPrefix(group, false)+">", formatEventPrefix(group, true)+">"
	return jetstream.StreamConfig{
		Name:             EventStreamName,
		Subjects:         []string{eventSubjects, replaySubjects},
		SubjectTransform: &jetstream.SubjectTransformConfig{Source: replaySubjects, Destination: eventSubjects},
		Storage:          jetstream.FileStorage,
		MaxConsumers:     maxEventConsumers,
	}
}
