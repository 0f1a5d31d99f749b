// Package ratelimit implements rate limits with the generic cell rate algorithm (GCRA).
// A [model.RateLimitState] is the time, in nanoseconds, at which a limit's whole burst is available again.
package ratelimit

import (
	"time"

	"github.com/rondo/rondo/internal/model"
)

// nanosecondsPerTimeUnit converts between [model.RateLimitState] and [model.Time], which counts microseconds.
const nanosecondsPerTimeUnit = 1000

func toState(t model.Time) model.RateLimitState {
	return model.RateLimitState(t) * nanosecondsPerTimeUnit
}

func toTimeRoundedUp(state model.RateLimitState) model.Time {
	return model.Time((state + nanosecondsPerTimeUnit - 1) / nanosecondsPerTimeUnit)
}

// computeTolerance returns how late a start may be without delaying the next one.
func computeTolerance(rate model.Rate) model.RateLimitState {
	return model.RateLimitState(min(rate.Period/50, 20*time.Millisecond))
}

// computeInterval returns the time between two starts. It includes the tolerance,
// so that no period has more than rate.Count starts.
func computeInterval(rate model.Rate) model.RateLimitState {
	count := model.RateLimitState(rate.Count)
	return (model.RateLimitState(rate.Period) + computeTolerance(rate) + count - 1) / count
}

// computeRefillDuration returns how long an exhausted limit takes to allow its whole burst again.
func computeRefillDuration(rate model.Rate) model.RateLimitState {
	return model.RateLimitState(max(1, rate.Burst)) * computeInterval(rate)
}

// NeedsPersistence reports whether the state of rate must be stored in the ledger. Any other limit starts as
// exhausted after a restart, which delays tasks by about a second at most and saves a write for each start.
func NeedsPersistence(rate model.Rate) bool {
	return rate.Count > 0 && computeRefillDuration(rate) > model.RateLimitState(1100*time.Millisecond)
}

// NewExhaustedState returns the state of a limit whose whole burst was consumed at exhaustedAt.
func NewExhaustedState(rate model.Rate, exhaustedAt model.Time) model.RateLimitState {
	return toState(exhaustedAt) + computeRefillDuration(rate)
}

// NextStartTime returns when rate next allows a start, or 0 if there is no limit.
// It clamps a state that was accumulated under a slower rate.
func NextStartTime(state *model.RateLimitState, rate model.Rate, now model.Time) model.Time {
	if rate.Count == 0 {
		return 0
	}
	*state = min(*state, NewExhaustedState(rate, now))
	return toTimeRoundedUp(*state - computeRefillDuration(rate) + computeInterval(rate))
}

// Consume records a start that [NextStartTime] allows.
func Consume(state *model.RateLimitState, rate model.Rate, now model.Time) {
	*state = max(*state, toState(now)-computeTolerance(rate)) + computeInterval(rate)
}

// ComputeRefillTime returns when state stops affecting starts, and can be discarded.
func ComputeRefillTime(state model.RateLimitState, rate model.Rate, now model.Time) model.Time {
	return toTimeRoundedUp(min(state, NewExhaustedState(rate, now)) + computeTolerance(rate))
}

// ComputeRefilledThreshold returns the value below which a state of any rate can be discarded at now.
func ComputeRefilledThreshold(now model.Time) model.RateLimitState {
	return toState(now.Add(-time.Second))
}
