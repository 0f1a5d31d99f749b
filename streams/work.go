package streams

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
)

// A work stream buffers a worker's envelopes until they are delivered, so that they survive a reconnect. Its content
// may be lost: the engine detects an envelope that was never delivered.
const (
	// JetStream matches each message against every consumer of its stream, so workers are sharded over this many streams.
	workStreamCount     = 32
	maxEnvelopeAge      = 30 * time.Second
	maxWorkStreamBytes  = 128 << 20
	maxWorkersPerStream = 100_000
)

// getStreamIndex returns the index of a worker's stream as a decimal string.
func getStreamIndex(workerID string) string {
	return strconv.Itoa(int(crc32.ChecksumIEEE([]byte(workerID)) % workStreamCount))
}

// GetWorkStreamName returns the name of the stream that carries a worker's envelopes.
func GetWorkStreamName(workerID string) string { return "RONDO_WORK_" + getStreamIndex(workerID) }

// WorkerAddress identifies a worker in its group's account. Owner is the worker's [model.Caller.Owner]. Every subject
// and consumer name includes Owner, so that a token cannot receive the envelopes of another token's worker by reusing
// its id.
type WorkerAddress struct{ Group, Owner, ID string }

func (w WorkerAddress) getWorkPrefix() string {
	return "rondo." + w.Group + ".work." + getStreamIndex(w.ID) + "."
}

func (w WorkerAddress) getConsumerName() string { return w.ID + "@" + w.Owner }

// GetWorkSubject returns the subject on which the node publishes the worker's envelopes to the work stream.
func (w WorkerAddress) GetWorkSubject() string { return w.getWorkPrefix() + w.getConsumerName() }

// GetDeliverySubject returns the subject in the group's account that maps to the worker's subscription to
// [FormatDeliverySubject].
func (w WorkerAddress) GetDeliverySubject() string {
	if w.Owner == model.NodeOwner {
		return FormatDeliverySubject(w.Group, w.ID)
	}
	return "rondo." + w.Group + ".deliver-to." + w.Owner + "." + w.ID
}

// AttachWorker creates or updates the consumer that forwards envelopes from the worker's work subject to its delivery
// subject. It also creates the work stream if that does not exist.
func AttachWorker(ctx context.Context, js jetstream.JetStream, worker WorkerAddress) error {
	createConsumer := func() error {
		_, err := js.CreateOrUpdatePushConsumer(ctx, GetWorkStreamName(worker.ID), jetstream.ConsumerConfig{
			Name:              worker.getConsumerName(),
			FilterSubject:     worker.GetWorkSubject(),
			DeliverSubject:    worker.GetDeliverySubject(),
			AckPolicy:         jetstream.AckNonePolicy,
			InactiveThreshold: maxEnvelopeAge,
		})
		return err
	}
	err := createConsumer()
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		_, err = js.CreateStream(ctx, jetstream.StreamConfig{
			Name:         GetWorkStreamName(worker.ID),
			Subjects:     []string{worker.getWorkPrefix() + "*"},
			Storage:      jetstream.MemoryStorage,
			Retention:    jetstream.InterestPolicy,
			MaxAge:       maxEnvelopeAge,
			MaxBytes:     maxWorkStreamBytes,
			MaxConsumers: maxWorkersPerStream,
			NoAck:        true,
		})
		if err == nil {
			err = createConsumer()
		}
	}
	if err != nil {
		return fmt.Errorf("attach worker %s to the work stream: %w", worker.ID, err)
	}
	return nil
}
