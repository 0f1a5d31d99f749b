package chaos

import (
	"math/rand/v2"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
)

// clientHistory records the clients' requests and the replies that they received.
type clientHistory struct {
	mu sync.Mutex
	// submissions is indexed by Serial - 1.
	submissions []*submission

	// The schedules were active at least from firingFrom to firingUntil.
	firingFrom, firingUntil model.Time
	// embeddedMessages has the requests to the trigger on the embedded broker.
	embeddedMessages []sentMessage

	// The fields below are recorded at the end of the run. They stay zero if it stalls, which is a violation already.
	eventStream *jetstream.StreamState
	// isEventReceived is the set of the event ids that the durable consumer has received.
	isEventReceived map[int64]bool
	// If hasOutsideStreams is true, outsideMessages is the content of inputStream, and publishedResults of resultStream.
	hasOutsideStreams bool
	outsideMessages   []sentMessage
	publishedResults  []*nats.Msg
}

// sentMessage is a message for a trigger. If isStored is false, no acknowledgement arrived, and it may have no task.
type sentMessage struct {
	*nats.Msg
	isStored bool
}

// submission is one task requested by a client. Only that client may access it until the load has stopped.
type submission struct {
	input
	function              string
	idempotentID, flowKey string
	runAt, sentAt         model.Time

	// id is 0 if no reply arrived, in which case the task may or may not exist.
	id        model.TaskID
	duplicate bool
	// waitResult is the outcome returned by waiting for the task, or nil.
	waitResult *taskOutcome
}

type taskOutcome struct {
	dead   bool
	result output
}

// registerSubmissions assigns the serial, nonce and send time of each submission. Call it just before sending.
func (h *clientHistory) registerSubmissions(submissions []*submission) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range submissions {
		h.submissions = append(h.submissions, s)
		s.Serial, s.Nonce, s.sentAt = len(h.submissions), rand.Uint32(), wallclock.Now()
	}
}

func (h *clientHistory) registerEmbeddedMessage(sent sentMessage) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.embeddedMessages = append(h.embeddedMessages, sent)
}
