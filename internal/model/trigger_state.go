package model

import "time"

// TriggerState is what the engine stores about the messages of one [MessageTrigger].
type TriggerState struct {
	Name     string         `json:"name"`
	Position StreamPosition `json:"position,omitzero"`
	// The held messages, which were stored while the trigger was paused, have the ids above LastReleasedID and up to
	// LastHeldID.
	LastReleasedID int64 `json:"lastReleasedId,omitempty"`
	LastHeldID     int64 `json:"lastHeldId,omitempty"`
	// Staged is the number of messages in open batches.
	Staged int64 `json:"staged,omitempty"`

	// Received counts all messages, including those in Filtered, Duplicates and Failed. A failed message was rejected,
	// or became a dead task.
	Received   int64 `json:"received,omitempty"`
	Filtered   int64 `json:"filtered,omitempty"`
	Duplicates int64 `json:"duplicates,omitempty"`
	Failed     int64 `json:"failed,omitempty"`
	// Tasks counts the tasks that were created, including the dead ones.
	Tasks int64 `json:"tasks,omitempty"`
	// Signals counts the messages that a task has received as a signal.
	Signals int64 `json:"signals,omitempty"`

	LastMessageAt Time `json:"lastMessageAt,omitempty"`
	// LastError is the cause of the most recent failed message.
	LastError   string `json:"lastError,omitempty"`
	LastErrorAt Time   `json:"lastErrorAt,omitempty"`
}

// CountHeldMessages returns the number of messages that wait for the trigger to be resumed, or for their release.
func (s *TriggerState) CountHeldMessages() int64 { return s.LastHeldID - s.LastReleasedID }

// TriggerMessage is a message with the results of the expressions of one trigger.
// It has a row while it is staged in an open batch, or held for a paused trigger.
type TriggerMessage struct {
	Trigger string
	// ID orders the rows of a trigger. The engine sets it and StoredAt.
	ID       int64
	StoredAt Time
	// Submission describes the message's task. If IsBatched is set, its Payload is one element of the task's payload,
	// and its Origin is one encoded [MessageInfo].
	Submission
	IsBatched bool
	// Signal, if set, is the name under which the task with Function and IdempotentID receives Payload.
	Signal string
	// MessageIDWindow is how long MessageID stays reserved after the task has ended.
	MessageIDWindow time.Duration
	// Sequence is that of [Message]. It is not stored.
	Sequence uint64
	// IsFiltered is set if the trigger's when is false. Such a message has only a Trigger and a Sequence.
	IsFiltered bool
	// Owner is the [Caller.Owner] of the publisher.
	Owner string
	// Error, if set, is why the message cannot run. It then becomes a dead task, and IsBatched is false.
	Error string
}

// EstimateSize returns the approximate memory use of m in bytes.
func (m *TriggerMessage) EstimateSize() int {
	const overheadBytes = 448
	return overheadBytes + m.CountBytes()
}

// CountBytes returns the total size of the variable-length fields that are specific to m.
func (m *TriggerMessage) CountBytes() int {
	return len(m.Payload) + len(m.Origin) + len(m.IdempotentID) + len(m.MessageID) + len(m.Key) + len(m.BizNo) +
		len(m.Trace) + len(m.Error)
}

// ListAliases returns the ids that m reserves outside its task's row: its Nats-Msg-Id and, in a batch, its idempotent
// id. They are specific to the trigger; no function name starts with !. The caller sets their target.
func (m *TriggerMessage) ListAliases() (aliases []Alias) {
	if m.MessageID != "" {
		key := IdempotencyKey{Function: "!" + m.Trigger, IdempotentID: m.MessageID}
		aliases = append(aliases, Alias{Key: key, DedupFor: m.MessageIDWindow})
	}
	if m.IsBatched && m.IdempotentID != "" {
		aliases = append(aliases, Alias{Key: IdempotencyKey{Function: "!!" + m.Trigger, IdempotentID: m.IdempotentID}})
	}
	return aliases
}

// GetSignalAddress returns the address of the task that receives m, whose Signal is set.
func (m *TriggerMessage) GetSignalAddress() TaskAddress {
	return TaskAddress{Key: IdempotencyKey{Function: m.Function, IdempotentID: m.IdempotentID}}
}

// MessageOutcome is what one trigger has done with a message.
type MessageOutcome string

// The message outcomes.
const (
	// MessageCreated means that the message is in a new task.
	MessageCreated MessageOutcome = "created"
	// MessageSignalled means that an existing task has received the message as a signal.
	MessageSignalled MessageOutcome = "signalled"
	// MessageDead means that the message cannot run, and is in a new dead task.
	MessageDead MessageOutcome = "dead"
	// MessageDuplicate means that one of the message's ids is reserved, or that it was merged into a debounced task.
	MessageDuplicate MessageOutcome = "duplicate"
	// MessageFiltered means that the trigger's when is false.
	MessageFiltered MessageOutcome = "filtered"
	// MessageBatched means that the message is stored in a batch that is still open.
	MessageBatched MessageOutcome = "batched"
	// MessageHeld means that the message is stored until the trigger is resumed and its earlier messages are released.
	MessageHeld MessageOutcome = "held"
)

// MessageReceipt acknowledges a message for one trigger. Task is 0 if the message has no task, or none yet.
type MessageReceipt struct {
	Trigger string
	Outcome MessageOutcome
	Task    TaskID
}
