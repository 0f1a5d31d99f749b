package forwarding

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/model"
)

const (
	// A frame has one message, or several of at most maxFrameBytes in total.
	maxFrameBytes     = 1 << 20
	maxFramesInFlight = 4
	// Frames are resent retryDelay after a failure, and after confirmationTimeout without any result.
	retryDelay, confirmationTimeout = 200 * time.Millisecond, 3 * time.Second
)

// sendWindow holds the frames that no owner has confirmed, in ascending order.
type sendWindow struct {
	frames       []*Frame
	lastSequence int64
	// sentSequence is the last frame that was sent since the last rewind. isSending is set while that call is running.
	sentSequence int64
	isSending    bool
	// hasFailed is set from a failure to the next confirmation. Only the first frame is sent in that time.
	hasFailed bool
	// resendAt is the time of the next rewind. It is zero if no frame awaits a result.
	resendAt time.Time
}

// isDelivered reports whether every frame has been passed to an owner, without a failure.
func (w *sendWindow) isDelivered() bool {
	return len(w.frames) == 0 || w.sentSequence == w.lastSequence && !w.isSending && !w.hasFailed
}

func (w *sendWindow) rewindToFirstFrame() { w.sentSequence, w.resendAt = 0, time.Time{} }

// ResendFrames resends the unconfirmed frames immediately, without the messages that have expired.
func (q *Queue) ResendFrames() {
	q.discardExpiredMessages()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.window.rewindToFirstFrame()
	q.wakeSender()
}

func (q *Queue) wakeSender() {
	select {
	case q.wakeCh <- struct{}{}:
	default:
	}
}

func (q *Queue) startSender() {
	var ctx context.Context
	ctx, q.stop = context.WithCancel(context.Background())
	q.sender.Go(func() { q.sendFrames(ctx) })
}

// sendFrames sends frames, and expires requests, until ctx is cancelled. An empty queue runs no timer.
func (q *Queue) sendFrames(ctx context.Context) {
	var tick <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-q.wakeCh:
		case now := <-tick:
			tick = nil
			q.resendIfOverdue(now)
		}
		for q.sendNextFrame() {
		}
		if heldBytes, _ := q.GetUsage(); heldBytes > 0 && tick == nil {
			tick = time.After(retryDelay / 2)
		}
	}
}

func (q *Queue) resendIfOverdue(now time.Time) {
	q.mu.Lock()
	isOverdue := !q.window.resendAt.IsZero() && now.After(q.window.resendAt)
	q.window.hasFailed = q.window.hasFailed || isOverdue
	q.mu.Unlock()
	if isOverdue {
		q.ResendFrames()
	}
}

// sendNextFrame returns false if no frame may be sent now.
func (q *Queue) sendNextFrame() bool {
	frame, ok := q.takeNextFrame()
	if !ok {
		return false
	}
	q.ownerMu.RLock()
	owner := q.localOwner
	q.ownerMu.RUnlock()
	sequence := frame.ID.Sequence
	if owner != nil {
		owner.HandleFrame(frame, func(err error) { q.recordResult(sequence, owner.ID(), err) })
	} else {
		replySubject := q.getReplyPrefix() + strconv.FormatInt(sequence, 10)
		if err := publishFrame(q.config.Conn, q.config.Subject, replySubject, frame); err != nil {
			q.recordResult(sequence, "", err)
		}
	}
	return true
}

// takeNextFrame returns a copy of the first frame that has not been sent, and records that it is being sent.
func (q *Queue) takeNextFrame() (frame Frame, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	w := &q.window
	w.isSending = false
	index := slices.IndexFunc(w.frames, func(f *Frame) bool { return f.ID.Sequence > w.sentSequence })
	if index < 0 {
		index = len(w.frames)
	}
	if index >= maxFramesInFlight || w.hasFailed && index > 0 || index == len(w.frames) && len(q.unframed) == 0 {
		return Frame{}, false
	}
	if index == len(w.frames) {
		q.appendFrame()
	}
	frame = Frame{ID: w.frames[index].ID, Messages: cloneMessages(w.frames[index].Messages)}
	frame.ID.AckedSequence = w.frames[0].ID.Sequence - 1
	if w.sentSequence, w.isSending = frame.ID.Sequence, true; w.resendAt.IsZero() {
		w.resendAt = time.Now().Add(confirmationTimeout)
	}
	return frame, true
}

// appendFrame moves the first messages of q.unframed to a new frame. The caller holds mu.
func (q *Queue) appendFrame() {
	count, size := 1, q.unframed[0].heldBytes
	for ; count < len(q.unframed) && size+q.unframed[count].heldBytes <= maxFrameBytes; count++ {
		size += q.unframed[count].heldBytes
	}
	q.window.lastSequence++
	q.window.frames = append(q.window.frames, &Frame{
		ID: model.Frame{Client: q.id, Sequence: q.window.lastSequence}, Messages: slices.Clone(q.unframed[:count]),
	})
	clear(q.unframed[:count])
	if q.unframed = q.unframed[count:]; len(q.unframed) == 0 {
		q.unframed = nil // frees the array of a past backlog
	}
}

// recordResult handles the result of the frame with the given sequence.
func (q *Queue) recordResult(sequence int64, ownerID string, err error) {
	// If the first frame has not been applied, no later one has.
	if isFirst := q.updateWindow(sequence, ownerID, err == nil); isFirst && isWorkRejected(err) {
		q.discardMessages(err, func(m Message) bool { return m.Reply != "" })
	}
}

// updateWindow removes the frame with the given sequence if isConfirmed is set, and otherwise schedules a resend.
// isFirst reports whether it was the oldest unconfirmed frame.
func (q *Queue) updateWindow(sequence int64, ownerID string, isConfirmed bool) (isFirst bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	w, now := &q.window, time.Now()
	index := slices.IndexFunc(w.frames, func(f *Frame) bool { return f.ID.Sequence == sequence })
	if index < 0 {
		return false
	}
	if !isConfirmed {
		if w.hasFailed = true; w.resendAt.After(now.Add(retryDelay)) {
			w.resendAt = now.Add(retryDelay)
		}
		return index == 0
	}
	q.notifyDelivered(ownerID, w.frames[index].Messages...)
	q.updateUsage(-1, w.frames[index].Messages...)
	w.frames, q.progressAt = slices.Delete(w.frames, index, index+1), now
	if w.hasFailed || len(w.frames) == 0 {
		w.hasFailed = false
		w.rewindToFirstFrame()
	} else {
		w.resendAt = now.Add(confirmationTimeout)
	}
	q.wakeSender()
	return index == 0
}

// getReplyPrefix returns the reply subject of a frame, without the frame's sequence. It is not an inbox, because tokens
// may subscribe to those.
func (q *Queue) getReplyPrefix() string { return q.config.Subject + "." + q.id + "." }

func (q *Queue) subscribeToConfirmations() error {
	_, err := q.config.Conn.Subscribe(q.getReplyPrefix()+"*", func(reply *nats.Msg) {
		if sequence, err := strconv.ParseInt(strings.TrimPrefix(reply.Subject, q.getReplyPrefix()), 10, 64); err == nil {
			ownerID, resultErr := parseResult(reply)
			q.recordResult(sequence, ownerID, resultErr)
		}
	})
	return err
}
