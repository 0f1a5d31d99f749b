package api

import (
	"time"

	"github.com/rondo/rondo/internal/model"
)

// The states of a [TriggerDetails].
const (
	TriggerActive = "active"
	TriggerPaused = "paused"
	// TriggerFailing is the state of a trigger that cannot read its outside stream.
	TriggerFailing = "failing"
)

// TriggerDetails is a trigger with its effective definition, the layers that it is merged from, and its status.
type TriggerDetails struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
	State  string `json:"state" enum:"active,paused,failing" doc:"A failing trigger cannot read its outside stream."`

	Definition model.MessageTrigger  `json:"definition" doc:"The effective values. An override has precedence over a declared value, then the default applies."`
	Declared   *model.MessageTrigger `json:"declared,omitempty"`
	Override   *model.MessageTrigger `json:"override,omitempty"`

	Revision string `json:"revision" doc:"Changes when override or paused changes. Send it with an update to detect a conflict."`
	Warning  string `json:"warning,omitempty" doc:"Set in the response to an update that was saved but refers to an unknown name."`

	Status TriggerStatus `json:"status"`
}

// NewTriggerDetails returns the document for trigger.
func NewTriggerDetails(trigger *model.StoredTrigger, status TriggerStatus) TriggerDetails {
	document := TriggerDetails{
		Name: trigger.Name, Paused: trigger.Paused, State: TriggerActive, Revision: trigger.Revision(), Status: status,
		Definition: trigger.ResolveDefinition(), Declared: trigger.Declared, Override: trigger.Override,
	}
	document.Definition.Name, document.Definition.Paused = "", nil
	if trigger.Paused {
		document.State = TriggerPaused
	} else if status.Stream != nil && status.Stream.Error != "" {
		document.State = TriggerFailing
	}
	return document
}

// TriggerOverride is the layer of a trigger's definition that an operator sets.
type TriggerOverride struct {
	model.MessageTrigger
	Revision *string `json:"revision,omitempty" doc:"The expected current revision. A mismatch returns status 409."`
}

// TriggerStatus is the activity of a trigger since it was created.
type TriggerStatus struct {
	Received   int64 `json:"received" doc:"The number of messages that matched the trigger's subject or stream."`
	Filtered   int64 `json:"filtered" doc:"The number of received messages for which the filter was false."`
	Failed     int64 `json:"failed" doc:"The number of received messages that could not become a runnable task or a signal."`
	Duplicates int64 `json:"duplicates" doc:"The number of received messages that repeated an idempotent id."`
	Tasks      int64 `json:"tasks" doc:"The number of tasks that were created."`
	Signals    int64 `json:"signals" doc:"The number of messages that a task has received as a signal."`
	Staged     int64 `json:"staged" doc:"The number of messages in batches that are still open."`
	Held       int64 `json:"held" doc:"The number of messages that are stored until the trigger is resumed."`

	LastMessageAt time.Time `json:"lastMessageAt,omitzero"`
	LastError     string    `json:"lastError,omitempty" doc:"The cause of the most recent failed message."`
	LastErrorAt   time.Time `json:"lastErrorAt,omitzero"`

	Stream *StreamStatus `json:"stream,omitempty" doc:"Present for a trigger on an outside stream."`
}

// StreamStatus is the progress of a trigger through an outside stream.
type StreamStatus struct {
	Connected  bool      `json:"connected"`
	Position   uint64    `json:"position" doc:"The stream sequence of the last committed message."`
	Lag        uint64    `json:"lag" doc:"The number of matching messages after the position."`
	Discarded  uint64    `json:"discarded" doc:"The number of messages that the stream dropped before they were read."`
	Error      string    `json:"error,omitempty" doc:"Why the stream is not being read."`
	ErrorSince time.Time `json:"errorSince,omitzero"`
	Notice     string    `json:"notice,omitempty" doc:"An event that needs no action, such as a recreated stream."`
}
