package publishing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
)

// errCodeMessageTooLarge is JetStream's error code for a message over its stream's size limit.
const errCodeMessageTooLarge jetstream.ErrorCode = 10054

// outsideBatch publishes messages to an outside broker without waiting between them, and collects the confirmations.
// It does not use JetStream's asynchronous publisher, which mistakes a subscriber's reply for the stream's.
type outsideBatch struct {
	conn     *nats.Conn
	messages []*message
	// routes has the route of each message, by subject.
	routes map[string]*route
	// inboxPrefix, followed by the index of a message, is its reply subject.
	inboxPrefix string
	// lastConnErr is the connection's last error at the time of the last flush.
	lastConnErr error
}

// publishMessages returns an error if the connection fails.
func (b *outsideBatch) publishMessages(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	b.inboxPrefix, b.lastConnErr = b.conn.NewInbox()+".", b.conn.LastError()
	reconnectCount, replies := b.conn.Stats().Reconnects, make(chan *nats.Msg, len(b.messages))
	if b.expectsAcknowledgements() {
		subscription, err := b.conn.Subscribe(b.inboxPrefix+"*", func(reply *nats.Msg) {
			select {
			case replies <- reply:
			case <-ctx.Done():
			}
		})
		if err != nil {
			return err
		}
		defer subscription.Unsubscribe() //nolint:errcheck // fails only if the connection is closed
	}
	for i := range b.messages {
		if err := b.sendMessage(ctx, i); err != nil {
			return err
		}
	}
	if err := b.flushConnection(ctx); err != nil {
		return err
	} else if b.conn.Stats().Reconnects != reconnectCount {
		return nats.ErrDisconnected
	}
	return b.collectConfirmations(ctx, replies)
}

func (b *outsideBatch) expectsAcknowledgements() bool {
	for _, r := range b.routes {
		if r.stream != "" {
			return true
		}
	}
	return false
}

func (b *outsideBatch) sendMessage(ctx context.Context, index int) error {
	m := b.messages[index]
	r := b.routes[m.Subject]
	if r.err != nil {
		return nil //nolint:nilerr // the route's error is the message's outcome, not the batch's
	} else if r.stream != "" {
		m.Reply = b.inboxPrefix + strconv.Itoa(index)
	}
	err := b.conn.PublishMsg(m.Msg)
	if errors.Is(err, nats.ErrMaxPayload) {
		m.setOutcome(model.OutcomePermanent, fmt.Errorf(
			"the message on %s has %d bytes, over the server's max_payload of %d", m.Subject, m.Size(), b.conn.MaxPayload()))
		return nil
	} else if err != nil || r.isPermitted {
		return err
	}
	// The client keeps only its last denial, so each new subject is checked by itself.
	err = b.flushConnection(ctx)
	r.isPermitted = err == nil
	return err
}

// flushConnection waits until the server has processed the messages sent so far, and marks a route that it has denied.
func (b *outsideBatch) flushConnection(ctx context.Context) error {
	if err := b.conn.FlushWithContext(ctx); err != nil {
		return err
	}
	previousErr, err := b.lastConnErr, b.conn.LastError()
	b.lastConnErr = err
	if !errors.Is(err, nats.ErrPermissionViolation) || errors.Is(err, previousErr) {
		return nil
	}
	var wasPermitted bool
	for subject, r := range b.routes {
		if strings.Contains(err.Error(), strconv.Quote(subject)) {
			r.err = fmt.Errorf("the server denied the publish on %s: grant that permission to the connection's user", subject)
			wasPermitted = r.isPermitted
		}
	}
	if !wasPermitted {
		return nil
	}
	// The permissions have changed, and this denial may have replaced another, so every subject must be checked again.
	for _, r := range b.routes {
		r.isPermitted = false
	}
	return err
}

// collectConfirmations sets the outcome of each message after a successful flush. It returns an error if ctx is
// cancelled before its deadline.
func (b *outsideBatch) collectConfirmations(ctx context.Context, replies <-chan *nats.Msg) error {
	var pendingCount int
	for _, m := range b.messages {
		switch r := b.routes[m.Subject]; {
		case !m.isPending():
		case r.err != nil:
			m.setOutcome(model.OutcomeFailed, r.err)
		case r.stream == "":
			m.setOutcome(model.OutcomeSucceeded, nil)
		default:
			pendingCount++
		}
	}
	for pendingCount > 0 {
		select {
		case reply := <-replies:
			index, err := strconv.Atoi(strings.TrimPrefix(reply.Subject, b.inboxPrefix))
			if err == nil && 0 <= index && index < len(b.messages) && b.applyReply(b.messages[index], reply) {
				pendingCount--
			}
		case <-ctx.Done():
			if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return ctx.Err()
			}
			for _, m := range b.messages {
				if m.isPending() {
					b.failUnacknowledged(m)
				}
			}
			return nil
		}
	}
	return nil
}

// applyReply sets the outcome of m, and reports whether it has done so. It ignores the reply of a plain subscriber.
func (b *outsideBatch) applyReply(m *message, reply *nats.Msg) bool {
	const statusNoResponders = "503"
	var ack struct {
		Stream string              `json:"stream"`
		Error  *jetstream.APIError `json:"error"`
	}
	switch stream := b.routes[m.Subject].stream; {
	case !m.isPending():
		return false
	case reply.Header.Get("Status") == statusNoResponders:
		b.failUnacknowledged(m)
	case json.Unmarshal(reply.Data, &ack) != nil || ack.Stream != stream:
		return false
	case ack.Error == nil:
		m.setOutcome(model.OutcomeSucceeded, nil)
	default:
		outcome := model.OutcomeFailed
		if ack.Error.ErrorCode == errCodeMessageTooLarge {
			outcome = model.OutcomePermanent
		}
		err := fmt.Errorf("stream %s rejected the message on %s: %s", stream, m.Subject, ack.Error.Description)
		m.setOutcome(outcome, err)
	}
	return true
}

// failUnacknowledged fails m and its route, because the stream may have been deleted.
func (b *outsideBatch) failUnacknowledged(m *message) {
	r := b.routes[m.Subject]
	r.err = fmt.Errorf("stream %s did not acknowledge the message on %s", r.stream, m.Subject)
	m.setOutcome(model.OutcomeFailed, r.err)
}
