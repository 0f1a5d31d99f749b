package retry_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo/rondo/retry"
)

func TestDoFollowsAttemptsBudgetAndJudge(t *testing.T) {
	failure := errors.New("call failed")
	newJudge := func(again bool, wait *time.Duration) func(error) (bool, *time.Duration) {
		return func(error) (bool, *time.Duration) { return again, wait }
	}
	for expected, policy := range map[string]retry.Policy{
		"[0s 1s 3s 7s]":    {Attempts: 4, Backoff: retry.Exponential(time.Second, time.Hour)},
		"[0s 1s 3s]":       {Attempts: 9, Budget: 7 * time.Second, Backoff: retry.Exponential(time.Second, time.Hour)},
		"[0s 2s 3s 4s]":    {Attempts: 4, Backoff: retry.List(2*time.Second, time.Second)},
		"[0s]":             {Attempts: 9, Backoff: retry.Fixed(0), Judge: newJudge(false, nil)},
		"[0s 1m0s 2m0s]":   {Attempts: 3, Backoff: retry.Fixed(0), Judge: newJudge(true, new(time.Minute))},
		"[0s 10s 25s 55s]": {Attempts: 4, Backoff: retry.Levels()},
	} {
		synctest.Test(t, func(t *testing.T) {
			var callTimes []time.Duration
			startedAt := time.Now()
			err := retry.Do(t.Context(), policy, func(ctx context.Context) error {
				if callTimes = append(callTimes, time.Since(startedAt)); !retry.Marked(ctx) {
					t.Error("the context is not marked")
				}
				return failure
			})
			if fmt.Sprint(callTimes) != expected || !errors.Is(err, failure) || time.Since(startedAt) != callTimes[len(callTimes)-1] {
				t.Errorf("Do called try at %v and returned %v after %s, expected %s", callTimes, err, time.Since(startedAt), expected)
			}
		})
	}
}
