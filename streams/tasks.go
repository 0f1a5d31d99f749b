package streams

import (
	"strconv"

	"github.com/rondo/rondo/internal/model"
)

// TaskStreamName is the name of the stream that carries the tasks of the executor jetstream.
const TaskStreamName = "RONDO_TASKS"

// AnyPartition stands for the wildcard that matches every partition of a function.
const AnyPartition = -1

// FormatTaskSubject returns the subject of a function's cluster and shard tasks under the executor jetstream.
func FormatTaskSubject(group, function string, partition int) string {
	return formatFunctionSubject(group, "tasks", function) + "." + formatPartition(partition)
}

// FormatBroadcastSubject returns the subject of a function's broadcast tasks under the executor jetstream.
func FormatBroadcastSubject(group, function string) string {
	return formatFunctionSubject(group, "broadcast", function)
}

// FormatInvokeSubject returns the subject of a function's requests under the executor nats.
func FormatInvokeSubject(group, function string, partition int) string {
	return formatFunctionSubject(group, "invoke", function) + "." + formatPartition(partition)
}

func formatFunctionSubject(group, verb, function string) string {
	return "rondo." + group + "." + verb + "." + model.EncodeSubjectName(function)
}

func formatPartition(partition int) string {
	if partition == AnyPartition {
		return "*"
	}
	return strconv.Itoa(partition)
}

// TaskConsumerSubjects matches the requests that create, read, list and delete consumers of the task stream.
// The node answers them, and pulls and acknowledgements, itself, so that the ledger decides each delivery.
var TaskConsumerSubjects = []string{
	"$JS.API.CONSUMER.*." + TaskStreamName,
	"$JS.API.CONSUMER.*." + TaskStreamName + ".>",
	"$JS.API.CONSUMER.DURABLE.CREATE." + TaskStreamName + ".*",
}

const (
	// TaskAckPrefix starts the reply subject of each message of the task stream.
	TaskAckPrefix = "$JS.ACK." + TaskStreamName + "."
	// TaskPullPrefix precedes the consumer's name in the subject of a pull.
	TaskPullPrefix   = "$JS.API.CONSUMER.MSG.NEXT." + TaskStreamName + "."
	taskPullSubjects = TaskPullPrefix + "*"
	// TaskStreamDeleteSubject is the request that deletes the task stream. The node answers that of its admin.
	TaskStreamDeleteSubject = "$JS.API.STREAM.DELETE." + TaskStreamName
	// BrokerAPIPrefix replaces "$JS.API." in a request that must reach JetStream although a mapping matches it.
	BrokerAPIPrefix = "rondo-broker."
)

// FormatTaskPullSubject returns the subject in the group's account on which the pull requests of the token named token
// for a consumer of the task stream arrive.
func FormatTaskPullSubject(token, consumer string) string {
	return ConsumerPrefix + token + ".tasks." + consumer
}

// ListGroupMappings returns the subject mappings of a group's account, by source subject.
func ListGroupMappings() map[string]string {
	return map[string]string{BrokerAPIPrefix + ">": "$JS.API.>", UnmappedPrefix + ">": AllSubjects}
}

const pullInboxPrefix = "rondo-pull."

// FormatPullInbox returns the subject in the group's account to which JetStream must deliver a message that a client
// of the token named token expects on inbox.
func FormatPullInbox(token, inbox string) string {
	if token == model.NodeOwner {
		return inbox
	}
	return pullInboxPrefix + token + "." + inbox
}

// FormatAttemptSubject returns the subject on which a subscriber sends messages about an attempt. verb is "reply" for
// the response to a core NATS request, and "attempt" for an update.
func FormatAttemptSubject(group, verb, taskID, attemptNumber string) string {
	return "rondo." + group + "." + verb + "." + taskID + "." + attemptNumber
}
