package relay

import (
	"bytes"
	"context"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

// maxLoggedAcks limits the acknowledgements that are recorded between two checks of the stream.
const maxLoggedAcks = 500_000

// ackLog records the acknowledgements that clients send to the event stream's consumers. JetStream reports only the
// oldest event that a consumer has not acknowledged, but not which of the later ones it has. A missed acknowledgement
// can cause a redelivery, but no loss.
type ackLog struct {
	conn     *nats.Conn
	mu       sync.Mutex
	acks     ackSet
	ackCount int
}

// ackSet has the ids of acknowledged events, by consumer name.
type ackSet map[string]map[model.EventID]bool

func (l *ackLog) subscribe(conn *nats.Conn) error {
	l.conn, l.acks = conn, ackSet{}
	// The long form of the subject starts with a domain and an account hash.
	for _, prefix := range []string{"$JS.ACK.", "$JS.ACK.*.*."} {
		if _, err := conn.Subscribe(prefix+streams.EventStreamName+".>", l.recordAck); err != nil {
			return err
		}
	}
	return nil
}

func (l *ackLog) recordAck(msg *nats.Msg) {
	isFinal := len(msg.Data) == 0 || bytes.Equal(msg.Data, server.AckAck) ||
		bytes.HasPrefix(msg.Data, server.AckNext) || bytes.HasPrefix(msg.Data, server.AckTerm)
	// The subject of an acknowledgement is the reply subject of the delivered message.
	metadata, err := (&nats.Msg{Reply: msg.Subject, Sub: msg.Sub}).Metadata()
	if !isFinal || err != nil || metadata.Stream != streams.EventStreamName {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ackCount++; l.ackCount > maxLoggedAcks {
		return
	}
	if l.acks[metadata.Consumer] == nil {
		l.acks[metadata.Consumer] = map[model.EventID]bool{}
	}
	l.acks[metadata.Consumer][model.EventID(metadata.Sequence.Stream)] = true
}

// takeAcks returns the acknowledgements that the connection has received since the previous call.
func (l *ackLog) takeAcks(ctx context.Context) ackSet {
	processed := make(chan struct{})
	if l.conn.Barrier(func() { close(processed) }) == nil {
		select {
		case <-processed:
		case <-ctx.Done():
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	acks := l.acks
	l.acks, l.ackCount = ackSet{}, 0
	return acks
}
