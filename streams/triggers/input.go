package triggers

import (
	"cmp"

	"github.com/rondo/rondo/internal/expr"
	"github.com/rondo/rondo/internal/model"
)

// messageIDHeader is the header by which a publisher identifies a message that it may resend.
const messageIDHeader = "Nats-Msg-Id"

// Input is a message with what all of its triggers derive from it. It is not safe for concurrent use.
type Input struct {
	scope    expr.MessageScope
	encoding model.BodyEncoding
	// info is the encoded [model.MessageInfo], or nil until a trigger needs it.
	info      []byte
	depth     int
	messageID string
	trace     string
	// err is why no trigger can run the message.
	err error
}

// NewInput returns the input for message, and takes ownership of it.
func NewInput(message *model.Message) *Input {
	in := &Input{scope: expr.MessageScope{Message: message}}
	headerBytes := message.CountHeaderBytes()
	if size := headerBytes + len(message.Body); size > model.MaxMessageBytes && message.Sequence != 0 {
		in.scope.Message = &model.Message{Subject: message.Subject, Sequence: message.Sequence}
		in.scope.Payload, in.encoding = []byte("null"), model.BodyOmitted
		in.err = model.TooLarge.Errorf("the message is %d bytes, over the limit of %d that can be stored: "+
			"read sequence %d from its stream", size, model.MaxMessageBytes, message.Sequence)
		return in
	}
	in.scope.Payload, in.encoding = message.EncodeBody()
	if len(message.Headers) == 0 {
		return in
	}
	in.trace = model.JoinTrace(message.GetHeader("traceparent"), message.GetHeader("tracestate"))
	var depthErr, idErr error
	in.depth, depthErr = message.ParseDepth()
	if message.Sequence == 0 { // an outside stream has deduplicated its messages itself
		id := message.GetHeader(messageIDHeader)
		if idErr = model.ValidateKey(messageIDHeader, id); idErr == nil {
			in.messageID = id
		}
	}
	in.err = cmp.Or(depthErr, idErr, model.ValidateSize("block of headers", headerBytes, model.MaxHeaderBytes))
	return in
}

// IsLooping reports whether the message is past [model.MaxMessageDepth].
func (in *Input) IsLooping() bool { return in.depth > model.MaxMessageDepth }

func (in *Input) encodeInfo() []byte {
	if m := in.scope.Message; in.info == nil {
		info := model.MessageInfo{Subject: m.Subject, Headers: m.Headers, Encoding: in.encoding, Sequence: m.Sequence}
		in.info, _ = model.EncodeJSON(&info) // cannot fail: bytes that are not UTF-8 are replaced
	}
	return in.info
}
