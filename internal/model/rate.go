package model

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rondo/rondo/internal/duration"
)

// Rate allows Count evenly spaced task starts per Period. After an idle period, up to Burst tasks may start at once.
// The zero Rate means no limit.
type Rate struct {
	Count  int
	Period time.Duration
	Burst  int
}

const maxRatePeriod = 366 * 24 * time.Hour

var ratePattern = regexp.MustCompile(`^(\d+) */ *([\w.]+)(?:,? +burst +(\d+))?$`)

var periodsByUnit = map[string]string{
	"ms": "1ms", "s": "1s", "sec": "1s", "second": "1s", "m": "1m", "min": "1m", "minute": "1m",
	"h": "1h", "hour": "1h", "d": "1d", "day": "1d",
}

// UnmarshalText parses a rate such as "100/s", "5/10m", "100/s burst 20" or "none".
func (r *Rate) UnmarshalText(text []byte) error {
	normalized := strings.ToLower(strings.TrimSpace(string(text)))
	*r = (Rate{})
	if normalized == "none" || normalized == "0" {
		return nil
	}
	syntaxErr := Invalid.Errorf(`%.40q is not a rate: write it like 100/s, 5/10m or "100/s burst 20", or none`, text)
	parts := ratePattern.FindStringSubmatch(normalized)
	if parts == nil {
		return syntaxErr
	}
	count, countErr := strconv.Atoi(parts[1])
	period, periodErr := duration.Parse(cmp.Or(periodsByUnit[parts[2]], parts[2]))
	burst, burstErr := strconv.Atoi(cmp.Or(parts[3], "0"))
	if cmp.Or(countErr, periodErr, burstErr) != nil || period == 0 {
		return syntaxErr
	}
	*r = Rate{Count: count, Period: time.Duration(period), Burst: burst}
	return r.validate()
}

// MarshalText implements [encoding.TextMarshaler].
func (r Rate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

func (r Rate) String() string {
	if r == (Rate{}) {
		return "none"
	}
	period := Duration(r.Period).String()
	if periodsByUnit[period[1:]] == period {
		period = period[1:]
	}
	if r.Burst > 1 {
		return fmt.Sprintf("%d/%s burst %d", r.Count, period, r.Burst)
	}
	return fmt.Sprintf("%d/%s", r.Count, period)
}

func (r Rate) validate() error {
	switch {
	case r == Rate{}:
	case r.Count < 1 || r.Count > maxCountSetting:
		return Invalid.Errorf("the count of a rate must be from 1 to %d: to allow no starts, pause the function",
			maxCountSetting)
	case r.Period < time.Millisecond || r.Period > maxRatePeriod:
		return Invalid.Errorf("the period of a rate must be from 1ms to 366d")
	case r.Burst < 0 || r.Burst > r.Count:
		return Invalid.Errorf("a burst cannot be more than %d, the count of the rate", r.Count)
	}
	return nil
}

// RateLimitState is the state of a rate limiter (GCRA): the time, in nanoseconds since the Unix epoch, at which its
// full burst is available again.
type RateLimitState int64
