package model

import (
	"math"
	"time"

	"github.com/rondo/rondo/internal/duration"
)

// Time is an instant in microseconds since the Unix epoch. Zero means unset.
type Time int64

// Never is later than every real instant.
const Never Time = math.MaxInt64

// MaxTime is the start of the year 9999, the exclusive upper bound of valid times. RFC 3339 cannot represent all later
// ones.
const MaxTime Time = 253370764800_000000

// Duration is a duration with the text format of manifests, flags and headers.
type Duration = duration.Duration

// FromTime converts t. It rounds up, so that a task that is due at the result never starts before t.
func FromTime(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(max(1, t.Add(time.Microsecond-1).UnixMicro()))
}

// FormatRFC3339 returns t in RFC 3339 format, in UTC.
func (t Time) FormatRFC3339() string { return t.ToTime().Format(time.RFC3339Nano) }

// MarshalText implements [encoding.TextMarshaler].
func (t Time) MarshalText() ([]byte, error) { return t.ToTime().MarshalText() }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Time) UnmarshalText(text []byte) (err error) {
	*t, err = ParseTime(string(text))
	return err
}

// ToTime converts t to a [time.Time] in UTC. It returns the zero time for 0 and for [Never].
func (t Time) ToTime() time.Time {
	if t == 0 || t == Never {
		return time.Time{}
	}
	return time.UnixMicro(int64(t)).UTC()
}

// Add returns t+d, rounded up to a microsecond.
func (t Time) Add(d time.Duration) Time {
	if d%time.Microsecond > 0 {
		t++
	}
	return t + Time(d/time.Microsecond)
}

// Sub returns t-u. Like [time.Time.Sub], it saturates instead of overflowing.
func (t Time) Sub(u Time) time.Duration {
	const limit = math.MaxInt64 / Time(time.Microsecond)
	return time.Duration(max(-limit, min(limit, t-u))) * time.Microsecond
}
