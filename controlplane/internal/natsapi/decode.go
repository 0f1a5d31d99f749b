package natsapi

import (
	"context"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/rondo/rondo/internal/model"
)

const (
	// maxStatusEntries limits the entries of a worker status: the claims of all slots, plus more updates and results than
	// a worker sends in one message.
	maxStatusEntries = 2*model.MaxSlots + 50_000
	// maxJoinEntries limits the entries of a join request, which may list each function also as a scene.
	maxJoinEntries = 2*model.MaxFunctions + model.MaxLabels
)

// newDecodingHandler returns a handler that decodes a protobuf request and calls handle. It rejects a request whose
// lists and maps have more than maxEntries entries in total. They are counted before decoding, because a two-byte entry
// can decode to hundreds of bytes.
func newDecodingHandler[T any, M interface {
	*T
	proto.Message
}](maxEntries int, handle func(context.Context, *nats.Msg, M)) handler {
	return func(ctx context.Context, msg *nats.Msg) {
		request := M(new(T))
		if count := countEntries(msg.Data, request.ProtoReflect().Descriptor()); count > maxEntries {
			sendSDKError(msg, model.TooLarge.Errorf("the request has %d entries, over the limit of %d", count, maxEntries))
			return
		}
		if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(msg.Data, request); err != nil {
			sendSDKError(msg, model.Invalid.Errorf("the request does not decode: %v", err))
			return
		}
		msg.Data, msg.Header = nil, nil // frees the encoded request, because msg is retained until the reply
		handle(ctx, msg, request)
	}
}

// countEntries counts the entries of all lists and maps in the encoded message data, up to the first malformed field.
// No message type of the protocol is recursive, so the recursion depth is bounded.
func countEntries(data []byte, message protoreflect.MessageDescriptor) (count int) {
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return count
		}
		if field := message.Fields().ByNumber(number); field != nil {
			count += countFieldEntries(data[:size], kind, field)
		}
		data = data[size:]
	}
	return count
}

func countFieldEntries(data []byte, kind protowire.Type, field protoreflect.FieldDescriptor) (count int) {
	if field.Cardinality() == protoreflect.Repeated {
		count = 1
	}
	if kind != protowire.BytesType || field.Message() == nil && !field.IsPacked() {
		return count
	}
	_, _, tagBytes := protowire.ConsumeTag(data)
	content, _ := protowire.ConsumeBytes(data[tagBytes:])
	if field.Message() != nil {
		return count + countEntries(content, field.Message())
	}
	count = 0
	for _, b := range content {
		if b < 0x80 { // the last byte of a varint
			count++
		}
	}
	return count
}
