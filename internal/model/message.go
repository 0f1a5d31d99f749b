package model

import (
	"encoding/base64"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// HeaderDepth is the header that counts the triggers through which a chain of messages has passed. Absent means 0.
const HeaderDepth = "Rondo-Depth"

// MaxMessageDepth is the highest [HeaderDepth] of a message that runs a function.
const MaxMessageDepth = 16

// Message is a NATS message that a [MessageTrigger] has received.
type Message struct {
	Subject string
	Headers map[string][]string
	Body    []byte
	// Sequence is the message's sequence in an outside stream, or 0 on the embedded broker.
	Sequence uint64
}

// GetHeader returns the first value of the header name, or "". An exact match takes precedence over one that differs
// in case.
func (m *Message) GetHeader(name string) string {
	if values := m.Headers[name]; len(values) > 0 {
		return values[0]
	}
	for candidate, values := range m.Headers {
		if len(values) > 0 && strings.EqualFold(candidate, name) {
			return values[0]
		}
	}
	return ""
}

// CountHeaderBytes returns the total size of the names and values of m.Headers.
func (m *Message) CountHeaderBytes() (byteCount int) {
	for name, values := range m.Headers {
		for _, value := range values {
			byteCount += len(name) + len(value)
		}
	}
	return byteCount
}

// ParseDepth returns the value of [HeaderDepth].
func (m *Message) ParseDepth() (int, error) {
	text := m.GetHeader(HeaderDepth)
	if text == "" {
		return 0, nil
	}
	depth, err := strconv.ParseUint(text, 10, 30)
	if err != nil {
		return 0, Invalid.Errorf("the header %s is %.40q, but must be a whole number from 0", HeaderDepth, text)
	}
	return int(depth), nil
}

// BodyEncoding is how a payload represents the body of a message.
type BodyEncoding string

// The body encodings.
const (
	// BodyJSON means that the body is JSON, and is the payload unchanged.
	BodyJSON BodyEncoding = "json"
	// BodyText means that the body is other UTF-8 text, and the payload is that text as a JSON string.
	BodyText BodyEncoding = "text"
	// BodyBase64 means that the payload is a JSON string with the standard base64 encoding of the body.
	BodyBase64 BodyEncoding = "base64"
	// BodyEmpty means that the body is empty, and the payload is null.
	BodyEmpty BodyEncoding = "empty"
	// BodyOmitted means that a message of an outside stream exceeds [MaxMessageBytes]. Its task is dead, with the
	// payload null and no headers.
	BodyOmitted BodyEncoding = "omitted"
)

// EncodeBody returns the JSON document that represents m.Body.
func (m *Message) EncodeBody() (payload []byte, encoding BodyEncoding) {
	switch body := m.Body; {
	case len(body) == 0:
		return []byte("null"), BodyEmpty
	case !utf8.Valid(body):
		return append(base64.StdEncoding.AppendEncode([]byte{'"'}, body), '"'), BodyBase64
	case measureJSONDepth(body) <= MaxJSONDepth && gjson.ValidBytes(body):
		return body, BodyJSON
	}
	payload, _ = EncodeJSON(string(m.Body)) // a string always encodes
	return payload, BodyText
}

// StreamSource identifies the messages that a trigger reads from an outside stream. Sequences of different sources
// cannot be compared.
type StreamSource struct {
	Connection string `json:"connection"`
	Stream     string `json:"stream"`
	// CreatedAt distinguishes a stream from a deleted one with the same name.
	CreatedAt Time `json:"createdAt"`
	// Filter is the trigger's subject.
	Filter string `json:"filter,omitempty"`
}

// StreamPosition is how far a trigger has read an outside stream: every message up to Sequence is in the ledger.
type StreamPosition struct {
	Source   StreamSource `json:"source"`
	Sequence uint64       `json:"sequence"`
	// ReaderState is a small document that only the reader of the stream interprets.
	ReaderState []byte `json:"readerState,omitempty"`
}

// StreamPage is all messages of Source with a sequence above After and up to Last, in order.
type StreamPage struct {
	Trigger string
	Source  StreamSource
	// If Last is 0, it is the sequence of the last message.
	After, Last uint64
	Messages    []Message
	// ReaderState, if not nil, replaces that of the position, unless the position is beyond Last.
	ReaderState []byte
}
