package timers_test

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/internal/timers"
)

func TestQueueMatchesMapOfExpiryTimes(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		queue, expiryByID := timers.NewQueue[int64](), map[int64]model.Time{}
		allTimers := make([]*timers.Timer[int64], 6)
		for id := range int64(len(allTimers)) {
			allTimers[id], expiryByID[id] = &timers.Timer[int64]{ID: id, Owner: id}, model.Never
		}
		timerGenerator := rapid.SampledFrom(allTimers)
		timeGenerator := rapid.SampledFrom([]model.Time{1, 2, 3, 4, 5})
		expiryGenerator := rapid.OneOf(timeGenerator, rapid.Just(model.Never))
		listExpired := func(now model.Time) (ids []int64) {
			for _, id := range slices.Sorted(maps.Keys(expiryByID)) {
				if expiryByID[id] <= now {
					ids = append(ids, id)
				}
			}
			slices.SortStableFunc(ids, func(a, b int64) int { return cmp.Compare(expiryByID[a], expiryByID[b]) })
			return ids
		}
		t.Repeat(map[string]func(*rapid.T){
			"Set": func(t *rapid.T) {
				timer, expiresAt := timerGenerator.Draw(t, "timer"), expiryGenerator.Draw(t, "expiresAt")
				queue.Set(timer, expiresAt)
				expiryByID[timer.ID] = expiresAt
			},
			"SetIfEarlier": func(t *rapid.T) {
				timer, expiresAt := timerGenerator.Draw(t, "timer"), expiryGenerator.Draw(t, "expiresAt")
				queue.SetIfEarlier(timer, expiresAt)
				expiryByID[timer.ID] = min(expiryByID[timer.ID], expiresAt)
			},
			"PopExpired": func(t *rapid.T) {
				now := timeGenerator.Draw(t, "now")
				expected := listExpired(now)
				id, ok := queue.PopExpired(now)
				require.Equal(t, len(expected) > 0, ok)
				if ok {
					require.Equal(t, expected[0], id)
					expiryByID[id] = model.Never
				}
			},
			"": func(t *rapid.T) {
				now := timeGenerator.Draw(t, "now")
				require.Equal(t, listExpired(now), slices.Collect(queue.Expired(now)))
				require.Equal(t, slices.Min(slices.Collect(maps.Values(expiryByID))), queue.NextExpiry())
			},
		})
	})
}
