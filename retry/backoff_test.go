package retry_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/retry"
)

func TestExponentialDoublesUpToMaximum(t *testing.T) {
	b := retry.Exponential(time.Second, 10*time.Second)
	for failures, expected := range map[int]time.Duration{1: 1, 2: 2, 3: 4, 4: 8, 5: 10, math.MaxInt32: 10} {
		if actual := b.Delay(failures, 0.5); actual != expected*time.Second {
			t.Errorf("after %d failures: %v, expected %v", failures, actual, expected*time.Second)
		}
	}
}

func TestDelayIsMonotonicAndJitterIsNonNegative(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		from := time.Duration(rapid.Int64Range(1, int64(retry.MaxDelay)).Draw(t, "from"))
		to := time.Duration(rapid.Int64Range(int64(from), int64(retry.MaxDelay)).Draw(t, "to"))
		b := retry.Exponential(from, to).WithJitter(rapid.Float64Range(0, 1).Draw(t, "jitter"))
		n := rapid.IntRange(1, 200).Draw(t, "failures")
		base, jittered := b.Delay(n, 0), b.Delay(n, rapid.Float64Range(0, 0.999).Draw(t, "random"))
		if base < from || base > to || b.Delay(n+1, 0) < base || jittered < base || jittered > 2*base {
			t.Fatalf("base %v, with jitter %v, next %v", base, jittered, b.Delay(n+1, 0))
		}
	})
}

func TestValidateRejectsInvalidBackoff(t *testing.T) {
	for expected, b := range map[string]retry.Backoff{
		"exactly one":  {},
		"negative":     retry.Fixed(-time.Second),
		"above 0":      retry.Exponential(0, time.Second),
		"shorter than": retry.Exponential(time.Minute, time.Second),
		"365d":         retry.Fixed(2 * retry.MaxDelay),
		"from 0 to 1":  retry.Fixed(time.Second).WithJitter(math.NaN()),
	} {
		if err := b.Validate(); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %v, expected an error with %q", err, expected)
		}
	}
}

func TestLevelsAndRandomDelays(t *testing.T) {
	var waits []retry.Duration
	for failures := 1; failures <= 27; failures++ {
		waits = append(waits, retry.Duration(retry.Levels().Delay(failures, 0.5)))
	}
	const expected = "[10s 15s 30s 35s 40s 50s 1m 2m 4m 6m 8m 10m 20m 40m 1h 2h 3h 4h 5h 6h 7h 8h 9h 10h 11h 12h 12h]"
	if random := retry.Random(time.Second, 3*time.Second); fmt.Sprint(waits) != expected || random.Delay(9, 0.25) != 1500*time.Millisecond {
		t.Error(waits, random.Delay(9, 0.25))
	}
}
