package forwarding

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/rondo/rondo/controlplane/internal/fairshare"
	"github.com/rondo/rondo/internal/model"
)

const (
	// MaxNodeBytes limits the messages that all queues of a node hold. Each counts as its size plus messageOverheadBytes.
	MaxNodeBytes, messageOverheadBytes = 64 << 20, 256
	// maxMessageBytes leaves space for the encoding of a frame in one NATS message.
	maxMessageBytes = model.MaxMessageBytes - 2*model.MaxHeaderBytes
	// RequestTimeout is how long a request waits for an owner. It exceeds the duration of a takeover.
	RequestTimeout = 10 * time.Second
	// NoTimeout makes a message wait for an owner indefinitely.
	NoTimeout time.Duration = 0

	// While an owner confirms frames at least every activeOwnerInterval, publishers are slowed from maxBacklogBytes, so
	// that the rest of MaxNodeBytes stays free for an outage.
	maxBacklogBytes, activeOwnerInterval = 8 << 20, time.Second
	// maxStallDuration is how long a full queue slows publishers after the last confirmation. It is below the 10 s after
	// which the broker closes a connection that reads nothing, and drops its messages uncounted.
	maxStallDuration = 8 * time.Second
)

var (
	errFull = model.Overloaded.Errorf("this group is over its share of the node's %d MiB "+
		"for messages that wait for the group's owner", MaxNodeBytes>>20)
	errExpired = model.Unavailable.Errorf("no owner of the group has confirmed the request in time")
	errClosed  = model.Unavailable.Errorf("the node stopped or the group was deleted before the message was confirmed")
)

// Config configures a [Queue].
type Config struct {
	// Conn sends frames on Subject, where the owner calls [Serve], and receives the confirmations.
	Conn    *nats.Conn
	Subject string
	// NodeBytes is the size of the messages in all queues of the node.
	NodeBytes *atomic.Int64
	// Reject answers a message that has a reply subject and will not be forwarded.
	Reject func(Message, error)
	// OnDelivered, if set, is called for each message that the owner with the given ID has received. It must not call the
	// queue.
	OnDelivered func(m Message, ownerID string)
	Logger      *slog.Logger
}

// Queue holds messages until an owner confirms them, and forwards them in order. It is safe for concurrent use.
type Queue struct {
	config Config
	id     string

	// ownerMu guards localOwner, which is nil unless this node owns the group.
	ownerMu    sync.RWMutex
	localOwner Owner

	mu       sync.Mutex
	isClosed bool
	// unframed has the messages that follow those in window.
	unframed []Message
	window   sendWindow
	// heldBytes is the size of the messages in unframed and window. expiringCount is the number of those that expire.
	heldBytes, expiringCount int
	// progressAt is the time of the last confirmation, or the time at which the queue was last empty if that is later.
	progressAt time.Time

	droppedCount   atomic.Int64
	dropLogLimiter rate.Sometimes

	wakeCh chan struct{}
	stop   context.CancelFunc
	sender sync.WaitGroup
}

// StartQueue returns an empty queue. The caller must close it.
func StartQueue(config Config) (*Queue, error) {
	q := newQueue(config)
	if err := q.subscribeToConfirmations(); err != nil {
		return nil, err
	}
	q.startSender()
	return q, nil
}

func newQueue(config Config) *Queue {
	q := &Queue{config: config, id: "node-" + rand.Text(), wakeCh: make(chan struct{}, 1)}
	q.dropLogLimiter.Interval = time.Second
	return q
}

// SetLocalOwner makes the queue call owner directly or, if owner is nil, send its frames over NATS. When it returns, no
// call of the previous owner's HandleMessage is in progress.
func (q *Queue) SetLocalOwner(owner Owner) {
	q.ownerMu.Lock()
	hasChanged := q.localOwner != owner
	q.localOwner = owner
	if q.ownerMu.Unlock(); hasChanged {
		q.ResendFrames()
	}
}

// TryHandleLocally passes m to the local owner without holding it. It returns false if there is no local owner, or if m
// would overtake a held message.
func (q *Queue) TryHandleLocally(m Message) bool {
	q.ownerMu.RLock()
	defer q.ownerMu.RUnlock()
	q.mu.Lock()
	canBypass := q.localOwner != nil && len(q.unframed) == 0 && q.window.isDelivered()
	q.mu.Unlock()
	if canBypass {
		q.notifyDelivered(q.localOwner.ID(), m)
		q.localOwner.HandleMessage(m)
	}
	return canBypass
}

func (q *Queue) notifyDelivered(ownerID string, messages ...Message) {
	if q.config.OnDelivered != nil {
		for _, m := range messages {
			q.config.OnDelivered(m, ownerID)
		}
	}
}

// WaitForCapacity blocks while the publisher of m should be slowed.
func (q *Queue) WaitForCapacity(m Message) {
	for q.shouldStall(estimateBytes(m)) {
		time.Sleep(time.Millisecond)
	}
}

func (q *Queue) shouldStall(size int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.heldBytes > maxBacklogBytes && time.Since(q.progressAt) < activeOwnerInterval {
		return true
	}
	return q.heldBytes > 0 && !q.hasCapacity(size) && time.Since(q.progressAt) < maxStallDuration
}

func (q *Queue) hasCapacity(size int) bool {
	heldBytes := int64(q.heldBytes)
	return fairshare.CanAcquire(MaxNodeBytes, q.config.NodeBytes.Load()-heldBytes, heldBytes, int64(size))
}

func estimateBytes(m Message) int {
	msg := nats.Msg{Subject: m.Subject, Reply: m.Reply, Header: m.Header, Data: m.Data}
	return msg.Size() + messageOverheadBytes
}

// Add holds m until an owner confirms it or timeout has passed. If the queue is full, it rejects m or, without a reply
// subject, drops, counts and logs it.
func (q *Queue) Add(m Message, timeout time.Duration) {
	if m.heldBytes = estimateBytes(m); timeout != NoTimeout {
		m.expiresAt = time.Now().Add(timeout)
	}
	err := model.ValidateSize("message", m.heldBytes-messageOverheadBytes, maxMessageBytes)
	if err == nil {
		err = q.appendMessage(m)
	}
	if err != nil {
		q.discardMessage(m, err)
	}
}

func (q *Queue) appendMessage(m Message) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.isClosed {
		return errClosed
	}
	if !q.hasCapacity(m.heldBytes) {
		return errFull
	}
	if q.heldBytes == 0 {
		q.progressAt = time.Now()
	}
	q.unframed = append(q.unframed, m)
	q.updateUsage(1, m)
	q.wakeSender()
	return nil
}

// updateUsage adds messages to the usage if sign is 1, and subtracts them if it is -1. The caller holds mu.
func (q *Queue) updateUsage(sign int, messages ...Message) {
	size := 0
	for i := range messages {
		if size += messages[i].heldBytes; !messages[i].expiresAt.IsZero() {
			q.expiringCount += sign
		}
	}
	q.heldBytes += sign * size
	q.config.NodeBytes.Add(int64(sign * size))
}

func (q *Queue) discardMessage(m Message, cause error) {
	if m.Reply != "" {
		q.config.Reject(m, cause)
		return
	}
	droppedCount := q.droppedCount.Add(1)
	q.dropLogLimiter.Do(func() {
		q.config.Logger.Error("a published message was dropped, and it has no reply subject",
			"subject", m.Subject, "error", cause, "count", droppedCount)
	})
}

// discardMessages removes and discards the held messages for which isSelected is true. A frame may lose messages
// between resends, because the owner deduplicates whole frames.
func (q *Queue) discardMessages(cause error, isSelected func(Message) bool) {
	var removed []Message
	collect := func(m Message) bool {
		if !isSelected(m) {
			return false
		}
		removed = append(removed, m)
		return true
	}
	q.mu.Lock()
	for _, frame := range q.window.frames {
		frame.Messages = slices.DeleteFunc(frame.Messages, collect)
	}
	q.unframed = slices.DeleteFunc(q.unframed, collect)
	q.updateUsage(-1, removed...)
	q.mu.Unlock()
	for _, m := range removed {
		q.discardMessage(m, cause)
	}
}

func (q *Queue) discardExpiredMessages() {
	q.mu.Lock()
	expiringCount, now := q.expiringCount, time.Now()
	q.mu.Unlock()
	if expiringCount > 0 {
		q.discardMessages(errExpired, func(m Message) bool { return !m.expiresAt.IsZero() && now.After(m.expiresAt) })
	}
}

// GetUsage returns the size of the held messages, and the number of messages that were dropped without a reply.
func (q *Queue) GetUsage() (heldBytes int, droppedCount int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.heldBytes, q.droppedCount.Load()
}

// Close stops forwarding and discards the held messages, and all that are added later.
func (q *Queue) Close() {
	q.stop()
	q.sender.Wait()
	q.mu.Lock()
	q.isClosed = true
	q.mu.Unlock()
	q.discardMessages(errClosed, func(Message) bool { return true })
	if droppedCount := q.droppedCount.Load(); droppedCount > 0 {
		q.config.Logger.Error("published messages were dropped since the node started", "count", droppedCount)
	}
}
