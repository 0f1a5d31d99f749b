package executors

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

// brokerTimeout limits one request to JetStream.
const brokerTimeout = 2 * time.Second

// taskStream maintains the JetStream stream that carries a group's tasks, and its consumers. A message stays in it only
// until it is delivered. It is safe for concurrent use.
type taskStream struct {
	config *Config
	js     jetstream.JetStream

	mu sync.Mutex
	// isCreated is set once this node has created the stream. Any earlier stream may be on another broker.
	isCreated bool
}

func newTaskStream(config *Config) *taskStream {
	// It cannot fail: the options are valid.
	js, _ := jetstream.NewWithAPIPrefix(config.Conn, streams.BrokerAPIPrefix, jetstream.WithDefaultTimeout(brokerTimeout))
	return &taskStream{config: config, js: js}
}

// ensureStream returns the stream, and creates it if this node has not done so or if it has been deleted.
func (s *taskStream) ensureStream(ctx context.Context) (jetstream.Stream, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isCreated {
		// A request that times out, as during an election, does not show that the stream is lost.
		stream, err := s.js.Stream(ctx, streams.TaskStreamName)
		if err == nil && s.isLocal(stream) || errors.Is(err, context.DeadlineExceeded) {
			return stream, err
		}
	}
	// The error is ignored: the stream may not exist, and deleting a stream on an unreachable node gets no reply.
	_ = s.js.DeleteStream(ctx, streams.TaskStreamName)
	// An acknowledgement names only a sequence, so the sequences of successive streams must not overlap.
	prefix, firstSequence := "rondo."+s.config.Group, uint64(time.Now().UnixMicro())
	input := formatInputPrefix(firstSequence) + ">"
	stream, err := s.js.CreateStream(ctx, jetstream.StreamConfig{
		Name:             streams.TaskStreamName,
		Subjects:         []string{prefix + ".tasks.>", prefix + ".broadcast.>", input},
		SubjectTransform: &jetstream.SubjectTransformConfig{Source: input, Destination: ">"},
		FirstSeq:         firstSequence,
		// Only this broker can deliver to the inboxes of tokens; see [broker.Broker.OpenPullInboxes].
		Placement:    s.config.Broker.GetLocalPlacement(),
		Storage:      jetstream.MemoryStorage,
		Retention:    jetstream.InterestPolicy,
		MaxAge:       time.Minute,
		MaxConsumers: 2 * model.MaxFunctions,
		NoAck:        true,
	})
	s.isCreated = err == nil
	return stream, err
}

// formatInputPrefix returns the prefix under which the node publishes to the stream that starts at firstSequence. The
// stream removes it. Another broker can still have an earlier stream for a moment, and that must store no task.
func formatInputPrefix(firstSequence uint64) string {
	return "rondo-tasks." + strconv.FormatUint(firstSequence, 36) + "."
}

func (s *taskStream) isLocal(stream jetstream.Stream) bool {
	return reflect.DeepEqual(stream.CachedInfo().Config.Placement, s.config.Broker.GetLocalPlacement())
}

// brokerConsumer addresses one of the broker's consumers. Both fields are unique to the current stream, because a
// broker that returns from a partition serves an earlier stream until it has caught up.
type brokerConsumer struct {
	// name is unique so that a stale consumer receives no pull. Its deletion would send the status "Consumer Deleted" to
	// the pull's inbox, and a client library would then end its consumer loop.
	name string
	// publishPrefix is the prefix under which to publish the consumer's messages.
	publishPrefix string
}

// resetConsumer makes sure that the broker has a consumer with filter, and that it has no message to deliver.
func (s *taskStream) resetConsumer(ctx context.Context, namePrefix, filter string) (c brokerConsumer, err error) {
	stream, err := s.ensureStream(ctx)
	if err == nil {
		firstSequence := stream.CachedInfo().Config.FirstSeq
		c.name = model.AbbreviateName(namePrefix+"~"+strconv.FormatUint(firstSequence, 36), maxConsumerNameBytes)
		// UnmappedPrefix matches one of the broker's first mappings, which saves it from trying the others.
		c.publishPrefix = streams.UnmappedPrefix + formatInputPrefix(firstSequence)
		err = stream.Purge(ctx, jetstream.WithPurgeSubject(filter))
	}
	if err == nil {
		_, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Name: c.name, FilterSubject: filter, AckPolicy: jetstream.AckNonePolicy, MaxWaiting: maxWaitingPulls,
			InactiveThreshold: time.Hour,
		})
	}
	return c, err
}

// requestDelivery asks the broker's consumer name to deliver its next messageCount messages to inbox.
func (s *taskStream) requestDelivery(name, inbox string, messageCount int) error {
	subject := streams.BrokerAPIPrefix + "CONSUMER.MSG.NEXT." + streams.TaskStreamName + "." + name
	body := fmt.Appendf(nil, `{"batch":%d,"expires":%d}`, messageCount, roundTimeout/2)
	return s.config.Conn.PublishRequest(subject, inbox, body)
}
