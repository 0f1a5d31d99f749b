package cluster

import (
	"context"
	"time"
)

// An acquisition or a release holds a database connection while it waits for the lock on its group's row, and a frozen
// node can hold the locks of many groups. The first attempts therefore time out quickly, and the groups that they find
// blocked are retried one at a time. That leaves connections for heartbeats, commits and the other groups.
const (
	maxFirstAttempts    = 4
	firstAttemptTimeout = 500 * time.Millisecond
	// blockedRetryTimeout exceeds PostgreSQL's lock timeout, after which its dialect ends the session of a frozen node.
	blockedRetryTimeout = 5 * time.Second
)

// ownerWriteLimiter limits the number and the duration of a node's concurrent acquisitions and releases.
type ownerWriteLimiter struct {
	firstAttemptSlots, blockedRetrySlot chan struct{}
	// hasTimeouts is false on a ledger that no other node can lock.
	hasTimeouts bool
}

func newOwnerWriteLimiter(isLedgerShared bool) ownerWriteLimiter {
	return ownerWriteLimiter{make(chan struct{}, maxFirstAttempts), make(chan struct{}, 1), isLedgerShared}
}

// runWrite waits for a slot, and calls write with the value for [ledger.AcquireRequest.WriteTimeout]. isBlocked is true
// if an earlier attempt for the same group has timed out.
func (l ownerWriteLimiter) runWrite(ctx context.Context, isBlocked bool, write func(time.Duration) error) error {
	slots, timeout := l.firstAttemptSlots, firstAttemptTimeout
	if isBlocked {
		slots, timeout = l.blockedRetrySlot, blockedRetryTimeout
	} else if !l.hasTimeouts {
		timeout = 0
	}
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
		return write(timeout)
	case <-ctx.Done():
		return ctx.Err()
	}
}
