package executors

import (
	"context"
	"sync"

	"github.com/nats-io/nats.go"
)

// maxMailboxBytes bounds the messages of clients that wait for the loop. Each counts as its body plus
// messageOverheadBytes.
const maxMailboxBytes, messageOverheadBytes = 128 << 20, 512

// mailbox passes functions and the messages of clients to the goroutine of the loop. The functions need no bound,
// because each sender waits for an answer or is limited by the slots of an endpoint.
type mailbox struct {
	mu           sync.Mutex
	pending      []mailboxItem
	pendingBytes int
	wakeCh       chan struct{}
}

// mailboxItem is either run, or msg from a client of token.
type mailboxItem struct {
	run   func()
	token string
	msg   *nats.Msg
}

// post makes the loop call run. It does not block.
func (m *mailbox) post(run func()) { m.addItem(mailboxItem{run: run}, 0) }

// postMessage makes the loop handle msg, and reports whether the mailbox had capacity for it.
func (m *mailbox) postMessage(token string, msg *nats.Msg) bool {
	return m.addItem(mailboxItem{token: token, msg: msg}, len(msg.Data)+messageOverheadBytes)
}

func (m *mailbox) addItem(item mailboxItem, itemBytes int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if itemBytes > 0 && m.pendingBytes > maxMailboxBytes {
		return false
	}
	if len(m.pending) == 0 {
		select {
		case m.wakeCh <- struct{}{}:
		default:
		}
	}
	m.pending, m.pendingBytes = append(m.pending, item), m.pendingBytes+itemBytes
	return true
}

// call makes the loop call start, and waits until done has been called once, or ctx ends.
func (m *mailbox) call(ctx context.Context, start func(done func())) error {
	finished := make(chan struct{})
	m.post(func() { start(func() { close(finished) }) })
	select {
	case <-finished:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *mailbox) takePending() (pending []mailboxItem) {
	m.mu.Lock()
	defer m.mu.Unlock()
	pending, m.pending, m.pendingBytes = m.pending, nil, 0
	return pending
}
