package triggers

import (
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
)

// streamModel is a stream with limits retention. A message is identified by its timestamp.
type streamModel struct {
	now, createdAt int64
	lastSequence   uint64
	messages       []delivery
}

func (s *streamModel) advanceClock() int64 {
	s.now += int64(time.Second)
	return s.now
}

func (s *streamModel) buildInfo() *jetstream.StreamInfo {
	info := &jetstream.StreamInfo{
		Config: jetstream.StreamConfig{Name: "ORDERS"}, Created: time.Unix(0, s.createdAt),
		State: jetstream.StreamState{Msgs: uint64(len(s.messages)), FirstSeq: s.lastSequence + 1, LastSeq: s.lastSequence},
	}
	if len(s.messages) > 0 {
		info.State.FirstSeq, info.State.FirstTime = s.messages[0].sequence, time.Unix(0, s.messages[0].timestamp)
	}
	return info
}

// listDeliveries returns what a consumer for cursor receives.
func (s *streamModel) listDeliveries(cursor streamCursor) []delivery {
	return slices.DeleteFunc(slices.Clone(s.messages), func(d delivery) bool {
		return d.sequence < cursor.sequence || cursor.isTimeBased() && d.timestamp < cursor.Timestamp
	})
}

// Whatever happens to a stream between two reads, no message is read twice or out of order, and none that remains in
// the stream is skipped.
func TestCursorReadsEachMessageOnce(t *testing.T) {
	settings := readSettings{streamLocation: streamLocation{"production", "ORDERS"}, start: model.StartAll}
	proptest.Check(t, func(t *rapid.T) {
		var stream streamModel
		var stored model.StreamPosition
		var readTimestamps []int64
		readMessages := func(maxCount int) {
			for foundReusedSequence := false; ; foundReusedSequence = true {
				cursor, err := decodeCursor(stored)
				require.NoError(t, err)
				cursor, _, err = resolveCursor(cursor, settings, stream.buildInfo(), foundReusedSequence)
				require.NoError(t, err)
				stored = cursor.encodePosition()
				pipeline := pagePipeline{outsideReader: &outsideReader{settings: settings}, cursor: cursor}
				deliveries := stream.listDeliveries(cursor)
				messages, err := pipeline.extractNewMessages(deliveries[:min(maxCount, len(deliveries))])
				if err != nil {
					require.False(t, foundReusedSequence, "the rewound cursor failed again: %v", err)
					continue
				}
				for _, m := range messages {
					readTimestamps = append(readTimestamps, stream.messages[m.Sequence-stream.messages[0].sequence].timestamp)
				}
				stored = pipeline.cursor.encodePosition()
				return
			}
		}
		drawCount := func(t *rapid.T) int { return rapid.IntRange(0, len(stream.messages)).Draw(t, "count") }
		publishMessages := func(t *rapid.T) {
			for range rapid.IntRange(0, 12).Draw(t, "count") {
				stream.lastSequence++
				stream.messages = append(stream.messages,
					delivery{msg: new(nats.Msg), sequence: stream.lastSequence, timestamp: stream.advanceClock()})
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"publish":        publishMessages,
			"discard oldest": func(t *rapid.T) { stream.messages = stream.messages[drawCount(t):] },
			"replace newest": func(t *rapid.T) {
				count := drawCount(t)
				stream.messages = stream.messages[:len(stream.messages)-count]
				stream.lastSequence -= uint64(count)
				publishMessages(t)
			},
			"recreate": func(*rapid.T) {
				stream.createdAt, stream.lastSequence, stream.messages = stream.advanceClock(), 0, nil
			},
			"read all": func(t *rapid.T) {
				readMessages(len(stream.messages))
				for _, d := range stream.messages {
					require.Contains(t, readTimestamps, d.timestamp, "the message with sequence %d", d.sequence)
				}
			},
			"restore": func(*rapid.T) { stream.createdAt = stream.advanceClock() },
			"read":    func(t *rapid.T) { readMessages(drawCount(t)) },
		})
		require.IsIncreasing(t, readTimestamps)
	})
}
