package chaos

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// confirmationTimeout is longer than a failover, so that a new owner confirms reports on its predecessor's attempts.
const confirmationTimeout = 15 * time.Second

// taskMessage is an attempt as a subscriber of either executor receives it.
type taskMessage interface {
	Headers() nats.Header
	Data() []byte
	reportFailure(cause error) error
	// reportSuccess sends result, which may be nil. With awaitsConfirmation, it returns when the node has answered.
	reportSuccess(ctx context.Context, result []byte, awaitsConfirmation bool) error
}

// pulledMessage is a message of the executor jetstream.
type pulledMessage struct {
	conn *nats.Conn
	jetstream.Msg
}

func (m pulledMessage) reportFailure(error) error { return m.Nak() }

func (m pulledMessage) reportSuccess(ctx context.Context, result []byte, awaitsConfirmation bool) error {
	switch {
	case result != nil:
		return sendResult(ctx, m.conn, m.Reply(), result, awaitsConfirmation)
	case awaitsConfirmation:
		return m.DoubleAck(ctx)
	}
	return m.Ack()
}

// requestMessage is a request of the executor nats.
type requestMessage struct {
	conn *nats.Conn
	msg  *nats.Msg
}

func (m requestMessage) Headers() nats.Header { return m.msg.Header }

func (m requestMessage) Data() []byte { return m.msg.Data }

func (m requestMessage) reportFailure(cause error) error {
	return m.msg.RespondMsg(&nats.Msg{Header: nats.Header{"Rondo-Error": {cause.Error()}}})
}

func (m requestMessage) reportSuccess(ctx context.Context, result []byte, awaitsConfirmation bool) error {
	return sendResult(ctx, m.conn, m.msg.Reply, result, awaitsConfirmation)
}

func sendResult(ctx context.Context, conn *nats.Conn, subject string, result []byte, awaitsConfirmation bool) error {
	if !awaitsConfirmation {
		return conn.Publish(subject, result)
	}
	_, err := conn.RequestWithContext(ctx, subject, result)
	return err
}
