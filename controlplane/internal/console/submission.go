package console

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

const (
	// nonceField is the hidden field that identifies one rendering of a form.
	nonceField = "nonce"
	// maxSubmissions bounds the number of cached submissions. Each expires after sessionLifetime.
	maxSubmissions = 100_000
	// A response can be large and can contain a new token, so it is evicted earlier than its submission: after
	// responseLifetime, or when all responses together exceed maxResponseBytes.
	responseLifetime = 10 * time.Minute
	maxResponseBytes = 32 << 20
)

// submissionKey is the hash of the session id, the URL and the posted fields, including the nonce. An edited form is
// therefore a new submission, and a session cannot read another session's response.
type submissionKey [sha256.Size]byte

func newSubmissionKey(sessionID string, r *http.Request) submissionKey {
	return sha256.Sum256([]byte(sessionID + " " + r.URL.RequestURI() + " " + r.PostForm.Encode()))
}

// deduplicateInLedger derives an Idempotency-Key for the request's API call from r.submissionKey. A repeated submit or
// trigger form then creates nothing, even after a restart or failover has emptied the submissionCache.
func (r *request) deduplicateInLedger() {
	if r.submissionKey != (submissionKey{}) {
		r.ctx = api.WithIdempotencyKey(r.ctx, fmt.Sprintf("console-%x", r.submissionKey[:16]))
	}
}

type submission struct {
	key        submissionKey
	receivedAt time.Time
	// done is closed when the first request has been handled. response is nil before that and after its eviction.
	done     chan struct{}
	response *responseRecorder
}

// submissionCache handles each submission of a form once, and replays its response for repeated requests.
type submissionCache struct {
	mu    sync.Mutex
	byKey map[submissionKey]*submission
	// received contains all values of byKey, and withResponse those that have a response. Both are oldest first.
	received, withResponse []*submission
	responseBytes          int
}

// serveOnce calls handle for the first request with key, and writes that response to w for every such request. It
// returns a [model.Conflict] error if the response has been evicted.
func (c *submissionCache) serveOnce(
	ctx context.Context, w http.ResponseWriter, key submissionKey, handle func(http.ResponseWriter),
) error {
	s, isFirst := c.findOrAdd(key, time.Now())
	if isFirst {
		c.recordResponse(s, handle).copyTo(w)
		return nil
	}
	select {
	case <-s.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	c.mu.Lock()
	response := s.response
	c.mu.Unlock()
	if response == nil {
		return model.Conflict.Errorf("this form has already been submitted, so the action was not repeated: " +
			"to repeat it, open the form again")
	}
	response.copyTo(w)
	return nil
}

func (c *submissionCache) findOrAdd(key submissionKey, now time.Time) (s *submission, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evictExpired(now)
	if s = c.byKey[key]; s != nil {
		return s, false
	}
	s = &submission{key: key, receivedAt: now, done: make(chan struct{})}
	c.byKey[key], c.received = s, append(c.received, s)
	return s, true
}

func (c *submissionCache) recordResponse(s *submission, handle func(http.ResponseWriter)) *responseRecorder {
	defer close(s.done)
	response := newResponseRecorder()
	handle(response)
	c.mu.Lock()
	defer c.mu.Unlock()
	if response.header.Get(errorPageHeader) != "" {
		// The form stays on screen with its nonce, so submitting it again must try again.
		delete(c.byKey, s.key)
	}
	s.response, c.withResponse = response, append(c.withResponse, s)
	c.responseBytes += response.Len()
	c.evictExpired(time.Now())
	return response
}

// evictExpired removes the responses and submissions that exceed their age or size limits. The caller must hold c.mu.
func (c *submissionCache) evictExpired(now time.Time) {
	for len(c.withResponse) > 0 && (c.responseBytes > maxResponseBytes || len(c.withResponse) > maxSubmissions ||
		now.Sub(c.withResponse[0].receivedAt) > responseLifetime) {
		c.responseBytes -= c.withResponse[0].response.Len()
		c.withResponse[0].response, c.withResponse = nil, c.withResponse[1:]
	}
	for len(c.received) > 0 && (len(c.received) > maxSubmissions || now.Sub(c.received[0].receivedAt) > sessionLifetime) {
		if oldest := c.received[0]; c.byKey[oldest.key] == oldest {
			delete(c.byKey, oldest.key)
		}
		c.received = c.received[1:]
	}
}
