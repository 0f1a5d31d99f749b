package executors

import (
	"time"
)

// clientBuffer estimates when the attempts that one subscriber has received start to run. A client library prefetches
// messages and hands them to the application in order, and the node is told of neither step.
//
// Any message about an attempt shows that it, and every attempt before it, has started. The attempts behind it may
// still be waiting, so their leases and timeouts start again. A subscriber that works steadily through a long buffer
// therefore loses no lease, and a dead one loses all of them within one lease.
type clientBuffer struct {
	key inboxKey
	// unstarted lists, in order of delivery, the attempts that are not known to have started. Its first one has not ended.
	unstarted []*attempt
	// lastActivityAt is the uptime of the last message about any attempt.
	lastActivityAt time.Duration
	// These are the uptimes of the last answer, and of the last message of any kind, about an attempt that had ended.
	lateAnswerAt, lateMessageAt time.Duration
	// restartedAt is the uptime of the last message about a recovered attempt that may be ahead in the same buffer.
	restartedAt   time.Duration
	inFlightCount int
}

// bufferPosition is the state of a delivered attempt within its buffer.
type bufferPosition struct {
	buffer *clientBuffer
	// Until hasStarted is set, startedAt and renewedAt are lower bounds.
	hasStarted           bool
	startedAt, renewedAt time.Duration
	// lastMessageAt is the uptime of the last message about the attempt itself, or 0.
	lastMessageAt time.Duration
	// hasPredecessor is set while the attempt may be waiting behind one that has not started either.
	hasPredecessor bool
}

func (b *clientBuffer) addAttempt(a *attempt, now time.Duration) {
	a.bufferPosition = bufferPosition{buffer: b, startedAt: now, renewedAt: now, hasPredecessor: b.inFlightCount > 0}
	b.unstarted = append(b.unstarted, a)
	b.inFlightCount++
}

// recordActivity records that a message about a has arrived at now.
func (b *clientBuffer) recordActivity(a *attempt, now time.Duration) {
	for !a.hasStarted {
		first := b.removeFirst()
		first.startedAt, first.renewedAt = b.estimateTimes(first)
		first.hasStarted, first.hasPredecessor = true, false
	}
	a.renewedAt, a.lastMessageAt, b.lastActivityAt = now, now, now
	if b.removeEndedPrefix(); len(b.unstarted) > 0 {
		b.unstarted[0].hasPredecessor = false
	}
}

// recordLateActivity records that a message about an ended attempt has arrived at now.
func (b *clientBuffer) recordLateActivity(now time.Duration, isAnswer bool) {
	if b.lateMessageAt = now; isAnswer {
		b.lateAnswerAt = now
	}
}

// restartAfter is for attempts that several subscribers may have received, where a message about one does not show that
// earlier ones have started. It is called for each of them in order of delivery. predecessorActivityAt is the uptime of
// the last message about an earlier one, and the result is that value for the next.
func (p *bufferPosition) restartAfter(predecessorActivityAt time.Duration) time.Duration {
	if p.lastMessageAt == 0 {
		p.startedAt, p.renewedAt = max(p.startedAt, predecessorActivityAt), max(p.renewedAt, predecessorActivityAt)
	}
	return max(predecessorActivityAt, p.lastMessageAt)
}

// estimateTimes returns the latest uptimes at which a can have started, and at which its lease was renewed.
func (b *clientBuffer) estimateTimes(a *attempt) (startedAt, renewedAt time.Duration) {
	if a.hasStarted {
		return a.startedAt, a.renewedAt
	}
	startedAt = max(a.startedAt, b.lastActivityAt, b.lateAnswerAt, b.restartedAt)
	return startedAt, max(a.renewedAt, startedAt, b.lateMessageAt)
}

// extendTimeout allows for a predecessor that uses up its own timeout, which must not fail the attempts behind it.
func (p *bufferPosition) extendTimeout(timeout time.Duration) time.Duration {
	if p.hasPredecessor {
		return 2 * timeout
	}
	return timeout
}

// removeEndedAttempt is called once for each attempt of b that has ended.
func (b *clientBuffer) removeEndedAttempt() {
	b.inFlightCount--
	b.removeEndedPrefix()
}

func (b *clientBuffer) removeEndedPrefix() {
	for len(b.unstarted) > 0 && b.unstarted[0].state == attemptEnded {
		b.removeFirst()
	}
}

func (b *clientBuffer) removeFirst() *attempt {
	first := b.unstarted[0]
	b.unstarted[0], b.unstarted = nil, b.unstarted[1:]
	return first
}
