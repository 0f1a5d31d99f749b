package relay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats-server/v2/server/archive"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
)

// The stream is created by restoring a JetStream snapshot that is built from the ledger. No other request can give a
// consumer both its original configuration, which clients send again when they start, and its progress. The stream and
// its consumers also appear together, so no client can create one of those consumers with a new position first.

// encodeSnapshot returns the snapshot of a stream with consumers, and with the events from after+1 to last.
func encodeSnapshot(
	ctx context.Context, source outbox, after, last model.EventID, consumers []server.SnapshotConsumerState,
) (_ []byte, err error) {
	var snapshot bytes.Buffer
	compressor := s2.NewWriter(&snapshot, s2.WriterConcurrency(1), s2.WriterBlockSize(snapshotChunkBytes))
	writer := archive.NewWriter(compressor)
	writeEntry := func(header archive.Header, payload []byte, encodeErr error) {
		header.PayloadSize = int64(len(payload))
		if err = cmp.Or(err, encodeErr, writer.WriteHeader(&header)); err == nil {
			_, err = writer.Write(payload)
		}
	}
	writeJSON := func(name string, value any) {
		payload, encodeErr := json.Marshal(value)
		writeEntry(archive.Header{Name: name}, payload, encodeErr)
	}
	writeJSON("state.json", server.StreamState{
		FirstSeq: uint64(after + 1), LastSeq: uint64(last), Consumers: len(consumers),
	})
	for _, consumer := range consumers {
		writeJSON("consumers/"+consumer.Durable, consumer)
	}
	readErr := source.scanEvents(ctx, after, last, func(e event) bool {
		body, encodeErr := e.encodeBody()
		writeEntry(archive.Header{
			Name: e.formatSubject(false), Sequence: uint64(e.id), Timestamp: e.committedAt.ToTime().UnixNano(),
		}, body, encodeErr)
		return err == nil
	})
	writeEntry(archive.Header{}, nil, nil) // marks the end
	err = errors.Join(err, readErr, writer.Close(), compressor.Close())
	return snapshot.Bytes(), err
}

const snapshotChunkBytes = 128 << 10

// restoreSnapshot creates the stream that config and snapshot describe.
func restoreSnapshot(ctx context.Context, conn *nats.Conn, config jetstream.StreamConfig, snapshot []byte) error {
	var restore server.JSApiStreamRestoreResponse
	request := map[string]any{"config": config}
	if err := requestJSON(ctx, conn, formatAPISubject(server.JSApiStreamRestoreT), request, &restore); err != nil {
		return fmt.Errorf("create the event stream: %w", err)
	}
	// An empty chunk ends the snapshot.
	for _, chunk := range append(slices.Collect(slices.Chunk(snapshot, snapshotChunkBytes)), nil) {
		if err := sendChunk(ctx, conn, restore.DeliverSubject, chunk); err != nil {
			return fmt.Errorf("fill the event stream: %w", err)
		}
	}
	return nil
}

// sendChunk sends one chunk of a snapshot. In a cluster, the reply that names subject can arrive before the
// subscription to it, so a request without responders is repeated.
func sendChunk(ctx context.Context, conn *nats.Conn, subject string, chunk []byte) error {
	const retryDelay = 10 * time.Millisecond
	for deadline := time.Now().Add(jetStreamTimeout); ; time.Sleep(retryDelay) {
		_, err := sendRequest(ctx, conn, subject, chunk, restoreTimeout)
		if !errors.Is(err, nats.ErrNoResponders) || time.Now().After(deadline) {
			return err
		}
	}
}
