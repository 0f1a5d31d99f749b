package forwarding

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
)

// fakeOwner applies frames in order, as the engine does. decideFault chooses what happens to each frame.
type fakeOwner struct {
	decideFault func() fault

	mu           sync.Mutex
	lastSequence int64
	subjects     []string
}

type fault int

const (
	noFault fault = iota
	lostFrame
	lostResult
	failedCommit
	unknownCommitOutcome
	faultCount
)

func (o *fakeOwner) ID() string { return "fake" }

func (o *fakeOwner) HandleMessage(m Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.subjects = append(o.subjects, m.Subject)
}

func (o *fakeOwner) HandleFrame(frame Frame, done func(error)) {
	injected := o.decideFault()
	var err error
	if injected != lostFrame && injected != failedCommit {
		var isNext bool
		if isNext, err = frame.ID.CheckOrder(o.lastSequence); isNext {
			o.lastSequence = frame.ID.Sequence
			for _, m := range frame.Messages {
				o.HandleMessage(m)
			}
		}
	}
	if injected == failedCommit || injected == unknownCommitOutcome {
		err = errors.New("injected failure")
	}
	if injected != lostFrame && injected != lostResult {
		time.AfterFunc(5*time.Millisecond, func() { done(err) })
	}
}

// startLocalQueue returns a queue whose local owner is owner.
func startLocalQueue(t *testing.T, owner Owner, config Config) *Queue {
	config.Logger = slog.New(slog.DiscardHandler)
	q := newQueue(config)
	q.SetLocalOwner(owner)
	q.startSender()
	t.Cleanup(q.Close)
	return q
}

func TestQueueDeliversEachMessageOnceInOrder(t *testing.T) {
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			faults, delays := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
			owner := &fakeOwner{decideFault: func() fault { return max(noFault, fault(faults.IntN(20)-20)+faultCount) }}
			var nodeBytes atomic.Int64
			q := startLocalQueue(t, owner, Config{NodeBytes: &nodeBytes})
			var expected []string
			for i := range 300 {
				expected = append(expected, strconv.Itoa(i))
				q.Add(Message{Subject: expected[i]}, NoTimeout)
				if time.Sleep(time.Duration(delays.ExpFloat64() * float64(20*time.Millisecond))); delays.IntN(50) == 0 {
					q.ResendFrames()
				}
			}
			time.Sleep(time.Hour)
			synctest.Wait()
			assert.Equal(t, expected, owner.subjects, "seed %d", seed)
			assert.Zero(t, nodeBytes.Load(), "seed %d", seed)
		})
	}
}

func TestQueueExpiresOnlyMessagesWithTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var currentFault atomic.Int32
		currentFault.Store(int32(lostFrame))
		owner, rejections := &fakeOwner{decideFault: func() fault { return fault(currentFault.Load()) }}, make(chan error, 9)
		q := startLocalQueue(t, owner, Config{
			NodeBytes: new(atomic.Int64), Reject: func(_ Message, err error) { rejections <- err },
		})
		q.Add(Message{Subject: "expired", Reply: "inbox"}, RequestTimeout)
		q.Add(Message{Subject: "plain"}, NoTimeout)
		time.Sleep(time.Hour)
		require.False(t, q.TryHandleLocally(Message{}), "a request must not overtake a held message")
		q.Add(Message{Subject: "recent", Reply: "inbox"}, RequestTimeout)
		currentFault.Store(int32(noFault))
		time.Sleep(time.Hour)
		require.True(t, q.TryHandleLocally(Message{Subject: "direct"}))
		assert.Equal(t, []string{"plain", "recent", "direct"}, owner.subjects)
		require.Len(t, rejections, 1)
		assert.ErrorIs(t, <-rejections, model.Unavailable)
	})
}

func TestQueueSlowsPublisherWhileOwnerConfirms(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		owner := &fakeOwner{decideFault: func() fault { return noFault }}
		q := startLocalQueue(t, owner, Config{NodeBytes: new(atomic.Int64)})
		m := Message{Data: make([]byte, maxFrameBytes)}
		for range 2 * MaxNodeBytes / maxFrameBytes {
			q.WaitForCapacity(m)
			q.Add(m, NoTimeout)
			heldBytes, droppedCount := q.GetUsage()
			require.LessOrEqual(t, heldBytes, maxBacklogBytes+estimateBytes(m))
			require.Zero(t, droppedCount)
		}
	})
}
