package retry

import "github.com/rondo/rondo/internal/duration"

// Duration is a [time.Duration] whose text form has units up to weeks: 500ms, 30s, 1h30m, 7d. It has these methods:
//
//	// String returns the shortest text that ParseDuration parses to d.
//	func (d Duration) String() string
//
//	// MarshalText and UnmarshalText use the formats of String and ParseDuration.
//	func (d Duration) MarshalText() ([]byte, error)
//	func (d *Duration) UnmarshalText(text []byte) error
type Duration = duration.Duration

// ParseDuration parses a non-negative duration, such as 1h30m or 7d, or its ISO 8601 form, such as PT30S.
// Every number except 0 requires a unit. Years and months are rejected, because their length varies.
func ParseDuration(text string) (Duration, error) { return duration.Parse(text) }
