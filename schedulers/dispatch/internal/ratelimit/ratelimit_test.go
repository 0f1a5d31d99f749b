package ratelimit_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/schedulers/dispatch/internal/ratelimit"
)

const startTime model.Time = 2e15

func drawRate(t *rapid.T) model.Rate {
	count := rapid.IntRange(1, 12).Draw(t, "count")
	periods := []time.Duration{time.Millisecond, time.Second, time.Minute, 24 * time.Hour}
	return model.Rate{
		Count: count, Period: rapid.SampledFrom(periods).Draw(t, "period"), Burst: rapid.IntRange(0, count).Draw(t, "burst"),
	}
}

// The reference is a log of all start times.
func TestStartsStayWithinSlidingWindow(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		rate, state, now := drawRate(t), model.RateLimitState(0), startTime
		maxStartsPerPeriod, interval := rate.Count+max(1, rate.Burst)-1, rate.Period/time.Duration(rate.Count)
		delays := rapid.SampledFrom([]time.Duration{0, 0, 0, interval / 100, interval / 2, 2 * rate.Period})
		var startTimes []model.Time
		for i := range 60 {
			allowedAt := ratelimit.NextStartTime(&state, rate, now)
			require.LessOrEqual(t, allowedAt, now.Add(interval*102/100)+1, "a start waits one interval plus 2% at most")
			now = max(now, allowedAt).Add(delays.Draw(t, "delay"))
			ratelimit.Consume(&state, rate, now)
			startTimes = append(startTimes, now)
			if i >= maxStartsPerPeriod {
				require.GreaterOrEqual(t, now.Sub(startTimes[i-maxStartsPerPeriod]), rate.Period, "start %d", i)
			}
		}
	})
}

func TestRefilledStateEqualsUnusedState(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		rate := drawRate(t)
		state, unusedState := ratelimit.NewExhaustedState(rate, startTime), model.RateLimitState(0)
		require.Greater(t, ratelimit.NextStartTime(&state, rate, startTime), startTime)

		now := ratelimit.ComputeRefillTime(state, rate, startTime)
		for range max(1, rate.Burst) {
			require.LessOrEqual(t, ratelimit.NextStartTime(&state, rate, now), now, "the whole burst is available")
			ratelimit.Consume(&state, rate, now)
			ratelimit.Consume(&unusedState, rate, now)
			require.Equal(t, unusedState, state)
		}
		require.Greater(t, ratelimit.NextStartTime(&state, rate, now), now)
	})
}

func TestFasterRateClampsExistingState(t *testing.T) {
	state := ratelimit.NewExhaustedState(model.Rate{Count: 1, Period: time.Hour}, startTime)
	actual := ratelimit.NextStartTime(&state, model.Rate{Count: 1, Period: time.Second}, startTime)
	assert.Equal(t, startTime.Add(1020*time.Millisecond), actual)
}

func TestOnlySlowRefillNeedsPersistence(t *testing.T) {
	for rate, expected := range map[model.Rate]bool{
		{}:                                false,
		{Count: 1, Period: time.Second}:   false,
		{Count: 1, Period: time.Minute}:   true,
		{Count: 600, Period: time.Minute}: false,
		{Count: 600, Period: time.Minute, Burst: 20}: true,
	} {
		assert.Equal(t, expected, ratelimit.NeedsPersistence(rate), rate.String())
	}
}
