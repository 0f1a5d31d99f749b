package natsapi

import (
	"errors"
	"log/slog"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/streams/broker"
)

const droppedMessagesLog = "messages arrive faster than the node can read them, " +
	"and some were dropped unacknowledged; publishers should wait for replies"

// connectWithLogging returns a connection to the account of group that logs its errors.
func connectWithLogging(
	b *broker.Broker, group string, logger *slog.Logger, options ...nats.Option,
) (*nats.Conn, error) {
	logError := func(_ *nats.Conn, sub *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrSlowConsumer) {
			logger.Error(droppedMessagesLog, "subject", sub.Subject)
		} else {
			logger.Warn("NATS error", "error", err)
		}
	}
	// A disconnect has an error only when the broker closes a connection that has fallen behind.
	logDisconnect := func(_ *nats.Conn, err error) {
		if err != nil {
			logger.Error(droppedMessagesLog, "error", err)
		}
	}
	return b.Connect(group, append(options, nats.ErrorHandler(logError), nats.DisconnectErrHandler(logDisconnect))...)
}
