package natsapi

import (
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

func FuzzParseHeadersIgnoresNoRondoHeader(f *testing.F) {
	for _, seed := range []string{
		"Rondo-Delay:1d\nrondo-expires-in:2d\nNats-Msg-Id:k\nRondo-Dedup-For:1h", "Rondo-Run-At:2030-01-31T09:00:00Z\nRondo-Priority:-3",
		"Rondo-Key:é\nRONDO-KEY:b", "Rondo-Key:\nRONDO-KEY:b", "Rondo-Dealy:5s", "Rondo-Failure:x\nRondo-Biz-No:7\nRondo-Routing-Key:r",
		"traceparent:00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01\ntracestate:a=b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, block string) {
		header, lowered := nats.Header{}, nats.Header{}
		for line := range strings.SplitSeq(block, "\n") {
			name, value, _ := strings.Cut(line, ":")
			header.Add(name, value)
			lowered.Add(strings.Map(toLowerASCII, name), value)
		}
		options, err := parseHeaders(header, true)
		if err != nil && !errors.Is(err, model.Invalid) {
			t.Fatalf("the error is not of class invalid: %v", err)
		}
		if loweredOptions, loweredErr := parseHeaders(lowered, true); (err == nil) != (loweredErr == nil) || err == nil && loweredOptions != options {
			t.Fatalf("the result is %+v, %v, but with lowercase names it is %+v, %v", options, err, loweredOptions, loweredErr)
		}
		textByHeader := map[string]string{
			"rondo-key": options.Key, "rondo-biz-no": options.BizNo, "rondo-routing-key": options.RoutingKey,
			"rondo-idempotent-id": options.IdempotentID, "rondo-failure": options.Failure,
		}
		for name, values := range lowered {
			if err != nil || !strings.HasPrefix(name, "rondo-") || values[0] == "" {
				continue
			}
			if actual, isText := textByHeader[name]; isText && actual != values[0] {
				t.Fatalf("%s is %q, but was parsed as %q", name, values[0], actual)
			}
			// If the header were ignored, an invalid value would be accepted.
			if _, isText := textByHeader[name]; !isText {
				if _, err := parseHeaders(nats.Header{name: {"?"}}, true); err == nil {
					t.Fatalf("the header %s is ignored", name)
				}
			}
		}
	})
}

func toLowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

func countDecodedEntries(message protoreflect.Message) (count int) {
	for field, value := range message.Range {
		switch {
		case field.IsMap():
			count += value.Map().Len()
		case field.IsList():
			count += value.List().Len()
			for i := 0; i < value.List().Len() && field.Message() != nil; i++ {
				count += countDecodedEntries(value.List().Get(i).Message())
			}
		case field.Message() != nil:
			count += countDecodedEntries(value.Message())
		}
	}
	return count
}

func FuzzCountEntriesBoundsDecodedEntries(f *testing.F) {
	for _, seed := range []proto.Message{
		&wire.SubmitRequest{Submissions: []*wire.Submission{{Function: "f"}, {}}},
		&wire.JoinRequest{Functions: map[string][]byte{"f": nil}, Labels: map[string]string{"a": "b"}},
		&wire.WorkerStatus{InFlightClaimIds: []int64{1, -1, 300}, Updates: []*wire.AttemptUpdate{{Children: &wire.ChildTaskChunk{Payloads: [][]byte{nil, {1}}}}}},
	} {
		data, _ := proto.Marshal(seed)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, frame := range []proto.Message{new(wire.SubmitRequest), new(wire.JoinRequest), new(wire.WorkerStatus)} {
			counted := countEntries(data, frame.ProtoReflect().Descriptor())
			if proto.Unmarshal(data, frame) != nil {
				continue
			}
			// The re-encoded message has no repeated keys and no fields of the wrong wire type, so its count must be exact.
			_ = proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, frame)
			reencoded, _ := proto.Marshal(frame)
			expected := countDecodedEntries(frame.ProtoReflect())
			if exact := countEntries(reencoded, frame.ProtoReflect().Descriptor()); counted < expected || exact != expected {
				t.Fatalf("%T has %d entries, but the count is %d, and %d after re-encoding", frame, expected, counted, exact)
			}
		}
	})
}
