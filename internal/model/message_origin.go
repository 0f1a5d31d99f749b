package model

import (
	"bytes"
	"encoding/json"
	"slices"
)

// MessageOrigin describes the messages from which a trigger created a task.
type MessageOrigin struct {
	Trigger string `json:"trigger" doc:"Name of the trigger."`
	Stream  string `json:"stream,omitempty" doc:"Outside stream from which the messages were read."`
	Signal  string `json:"signal,omitempty" doc:"In a task of the kind signal, the name of the signal that was not delivered."`
	// Batch is true if the payload is an array with one element for each of Messages. Otherwise there is one message.
	Batch    bool          `json:"batch,omitempty" doc:"Whether the payload is an array with an element for each message."`
	Messages []MessageInfo `json:"messages,omitempty"`
}

// MessageInfo is a message without its body.
type MessageInfo struct {
	Subject  string              `json:"subject"`
	Headers  map[string][]string `json:"headers,omitempty"`
	Encoding BodyEncoding        `json:"encoding" doc:"How the payload represents the body: json, text, base64, empty or omitted."`
	Sequence uint64              `json:"sequence,omitempty" doc:"Sequence of the message in the outside stream."`
}

// ParseMessageOrigin decodes a [Task.Origin]. It returns nil if document is empty or malformed.
func ParseMessageOrigin(document []byte) *MessageOrigin {
	if len(document) == 0 {
		return nil
	}
	origin := new(MessageOrigin)
	if json.Unmarshal(document, origin) != nil {
		return nil
	}
	return origin
}

// OriginPrefix is the start of an encoded [MessageOrigin], up to its first message. The tasks of a trigger share it.
type OriginPrefix []byte

// EncodePrefix encodes o, which must have no Messages.
func (o MessageOrigin) EncodePrefix() OriginPrefix {
	document, _ := EncodeJSON(o) // cannot fail: all fields are scalars
	return append(bytes.TrimSuffix(document, []byte("}")), `,"messages":[`...)
}

// Complete returns the encoded [MessageOrigin] with messages, which is encoded [MessageInfo] values and commas.
func (p OriginPrefix) Complete(messages []byte) []byte {
	return slices.Concat(p, messages, []byte("]}"))
}
