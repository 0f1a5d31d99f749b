package triggers

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
)

var errSequenceReused = errors.New("the stream has lost its newest messages and reused their sequences")

// streamCursor is the decoded position of a trigger: every message up to sequence has been read. While sequence is 0,
// that holds instead for every message up to Timestamp.
type streamCursor struct {
	source   model.StreamSource
	sequence uint64
	readerState
}

// readerState is the content of [model.StreamPosition.ReaderState].
type readerState struct {
	// Timestamp is at least the timestamp of every message that has been read, in Unix nanoseconds. 0 means unknown.
	Timestamp int64 `json:"timestamp,omitempty"`
	// Discarded counts the messages that left the stream unread. Those up to the sequence Checked have been counted.
	Discarded uint64 `json:"discarded,omitempty"`
	Checked   uint64 `json:"checked,omitempty"`
	// Start is the trigger's start when the position was created.
	Start       string `json:"start"`
	HasConsumer bool   `json:"hasConsumer,omitempty"`
}

func decodeCursor(position model.StreamPosition) (cursor streamCursor, err error) {
	cursor = streamCursor{source: position.Source, sequence: position.Sequence}
	if len(position.ReaderState) > 0 {
		err = json.Unmarshal(position.ReaderState, &cursor.readerState)
	}
	return cursor, err
}

func (c *streamCursor) encodePosition() model.StreamPosition {
	state, _ := json.Marshal(c.readerState) // numbers and a string always encode
	return model.StreamPosition{Source: c.source, Sequence: c.sequence, ReaderState: state}
}

// isOnStream reports whether c's sequence refers to stream, and not to another one with the same name.
func (c *streamCursor) isOnStream(stream *jetstream.StreamInfo) bool {
	return c.source.Stream == stream.Config.Name && c.source.CreatedAt == model.FromTime(stream.Created)
}

func (c *streamCursor) isTimeBased() bool { return c.sequence == 0 && c.Timestamp != 0 }

// hasRead reports whether d is before c.
func (c *streamCursor) hasRead(d delivery) bool {
	if c.isTimeBased() {
		return d.timestamp <= c.Timestamp
	}
	return d.sequence <= c.sequence && !c.isSequenceReused(d.sequence, d.timestamp)
}

// isSequenceReused reports whether a message is before c by its sequence, but was stored later.
func (c *streamCursor) isSequenceReused(sequence uint64, timestamp int64) bool {
	return c.Timestamp != 0 && sequence <= c.sequence && timestamp > c.Timestamp
}

// isAheadOf reports whether the stream has lost sequences that c has passed. A restore from a backup can cause that,
// and so can a power failure of its server.
func (c *streamCursor) isAheadOf(state *jetstream.StreamState) bool {
	return c.Timestamp != 0 && state.LastSeq < c.sequence ||
		state.Msgs > 0 && c.isSequenceReused(state.FirstSeq, state.FirstTime.UnixNano())
}

// countSkipped returns the number of sequences between c and next that have not been checked for discarded messages.
func (c *streamCursor) countSkipped(next uint64) uint64 {
	if checked := max(c.sequence, c.Checked); next > checked && !c.isTimeBased() {
		return next - checked - 1
	}
	return 0
}

// resolveCursor returns the cursor at which a trigger reads stream, given the stored one. notice, if not empty, tells
// the user about an unexpected change.
func resolveCursor(
	stored streamCursor, settings readSettings, stream *jetstream.StreamInfo, foundReusedSequence bool,
) (cursor streamCursor, notice string, err error) {
	isWorkQueue, isOnStream := stream.Config.Retention == jetstream.WorkQueuePolicy, stored.isOnStream(stream)
	cursor = stored
	switch {
	case stored.source.Stream != settings.Stream:
		cursor, err = createCursor(settings, stream)
	case isWorkQueue && (!isOnStream || stored.source.Filter != settings.filter):
		// A work-queue stream holds only unread messages, and a skipped one would be deleted by its acknowledgement.
		cursor.sequence, cursor.Timestamp, cursor.Checked = 0, 0, findFirstCheckedSequence(&stream.State)
	case !isOnStream, foundReusedSequence, stored.isAheadOf(&stream.State):
		// Timestamps outlast sequences, so no message is read twice if the stream is a copy or is in fact unchanged.
		cursor.sequence, cursor.Checked = 0, 0
		notice = "the stream has lost messages that were already read; reading continues with those stored later"
	case settings.filter != "" && stream.Config.Retention == jetstream.LimitsPolicy:
		if first, count := stream.State.FirstSeq, stored.countSkipped(stream.State.FirstSeq); count > 0 {
			cursor.Checked = first - 1
			notice = fmt.Sprintf("the stream discarded the sequences %d to %d before they were read; "+
				"some of them may have matched the trigger's subject", first-count, first-1)
		}
	}
	if stored.source.Stream == settings.Stream && !isOnStream {
		cursor.HasConsumer = false
		notice = "the stream was deleted and created again; reading continues with its new messages"
	}
	if notice == "" && cursor.Start != settings.start {
		notice = fmt.Sprintf("start is %s, but the trigger keeps its position, which began at %s; "+
			"delete the trigger and save it again to read from start", settings.start, cursor.Start)
	}
	cursor.source = model.StreamSource{
		Connection: settings.Connection, Stream: settings.Stream,
		CreatedAt: model.FromTime(stream.Created), Filter: settings.filter,
	}
	return cursor, notice, err
}

// createCursor returns the cursor for the start of a new trigger.
func createCursor(settings readSettings, stream *jetstream.StreamInfo) (streamCursor, error) {
	cursor := streamCursor{readerState: readerState{Start: settings.start}}
	sequence, startTime, err := (&model.MessageTrigger{Start: settings.start}).ParseStart()
	switch {
	case settings.start == model.StartAll:
		cursor.Checked = findFirstCheckedSequence(&stream.State)
	case stream.Config.Retention == jetstream.WorkQueuePolicy:
		err = fmt.Errorf("the stream %q has work-queue retention, which cannot skip messages: set start to all, not %s",
			settings.Stream, settings.start)
	case settings.start == model.StartNew:
		if cursor.sequence = stream.State.LastSeq; cursor.sequence > 0 {
			cursor.Timestamp = max(encodeTimestamp(stream.State.LastTime), encodeTimestamp(stream.TimeStamp))
		}
	case sequence > 0:
		cursor.sequence = sequence - 1
	default:
		cursor.Timestamp = max(encodeTimestamp(startTime)-1, 1)
	}
	return cursor, err
}

// findFirstCheckedSequence returns the sequence after which a missing message cannot have been missing from state.
func findFirstCheckedSequence(state *jetstream.StreamState) uint64 {
	if state.Msgs == 0 || state.NumDeleted > 0 {
		return state.LastSeq
	}
	return state.FirstSeq - 1
}

// encodeTimestamp returns t in Unix nanoseconds, limited to the range from 0 to the largest int64.
func encodeTimestamp(t time.Time) int64 { return max(0, t.Sub(time.Unix(0, 0)).Nanoseconds()) }
