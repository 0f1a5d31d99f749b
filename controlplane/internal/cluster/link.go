package cluster

import "time"

const (
	// linkTimeout is how long all probes of a peer must fail before its link is down. It is a duration, and not a number
	// of probes, so that refused and dropped connections are detected at the same time.
	linkTimeout = 4500 * time.Millisecond
	// A link that has gone down is up again when all its probes have succeeded for a hold-down period. The period doubles,
	// up to maxHoldDown, unless the link has been up for stableLinkDuration, so that an unreliable link moves few groups.
	minHoldDown, maxHoldDown = 5 * time.Second, 30 * time.Second
	stableLinkDuration       = 5 * time.Minute
)

// link is the reachability of one peer from this node. The zero value is down, and is up after one successful probe.
type link struct {
	isUp bool
	// lastErr is the error of the last failed probe. failureCount counts the failures since the last success.
	lastErr      error
	failureCount int
	// firstSuccessAt and lastSuccessAt are the start times of the first and the last of the latest successive successes.
	firstSuccessAt, lastSuccessAt time.Time
	upSince                       time.Time
	holdDown                      time.Duration
}

// recordProbe updates the link with the result of a probe that ran from startedAt to endedAt.
func (l *link) recordProbe(startedAt, endedAt time.Time, err error) {
	if err == nil {
		if l.failureCount > 0 {
			l.firstSuccessAt = startedAt
		}
		l.failureCount, l.lastSuccessAt = 0, startedAt
		if !l.isUp && startedAt.Sub(l.firstSuccessAt) >= l.holdDown {
			l.isUp, l.upSince = true, startedAt
		}
		return
	}
	l.failureCount, l.lastErr = l.failureCount+1, err
	// A single failure is not enough, because this process may have been suspended during the probe.
	if l.isUp && l.failureCount > 1 && endedAt.Sub(l.lastSuccessAt) >= linkTimeout {
		if endedAt.Sub(l.upSince) >= stableLinkDuration {
			l.holdDown = 0
		}
		l.isUp, l.holdDown = false, min(max(2*l.holdDown, minHoldDown), maxHoldDown)
	}
}

func (l *link) hasBeenUp() bool { return !l.upSince.IsZero() }
