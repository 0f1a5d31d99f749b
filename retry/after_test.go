package retry_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo/rondo/retry"
)

func TestAfterIsAtMostOneDay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Unix(1_800_000_000, 0))) // 2027-01-15T08:00:00Z
		const day, invalid = 24 * time.Hour, -1
		for text, expected := range map[string]time.Duration{
			"0": 0, "120": 2 * time.Minute, "1.5": 1500 * time.Millisecond, "86401": day, strings.Repeat("9", 400): day,
			"1800000030": 30 * time.Second, "1800000030000": 30 * time.Second, "1700000000": 0, "1900000000": day,
			"Fri, 15 Jan 2027 08:01:00 GMT": time.Minute, "Fri, 31 Dec 9999 23:59:59 GMT": day, "2027-01-15T09:00:00Z": time.Hour,
			"": invalid, "soon": invalid, "-5": invalid, "NaN": invalid, "1.2.3": invalid,
		} {
			wait, requested := retry.After(http.Header{"Retry-After": {text}})
			if requested != (expected != invalid) || wait != max(0, expected) {
				t.Errorf("%.40q: actual %s, %t, expected %s", text, wait, requested, expected)
			}
		}
	})
}
