package natsapi

import (
	"sync"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/broker"
)

const (
	forbiddenStatus    = "403 Forbidden"
	noRespondersStatus = "503"
)

// statusSender sends status messages in the broker's own form, which every client understands. It is safe for
// concurrent use.
type statusSender struct {
	mu sync.Mutex
	// publisher is nil after close.
	publisher *broker.RawPublisher
}

func newStatusSender(b *broker.Broker, group string) *statusSender {
	return &statusSender{publisher: b.NewRawPublisher(group)}
}

// sendStatus sends status to replySubject, a subject in the group's account. headerLines may be nil.
func (s *statusSender) sendStatus(replySubject, status string, headerLines []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.publisher != nil && server.IsValidPublishSubject(replySubject) {
		s.publisher.PublishStatus(streams.BypassTriggers(replySubject), status, headerLines)
		_ = s.publisher.Flush() // a client that misses the status times out
	}
}

func (s *statusSender) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.publisher != nil {
		s.publisher.Close()
		s.publisher = nil
	}
}
