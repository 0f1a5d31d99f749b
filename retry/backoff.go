package retry

import (
	"time"

	"github.com/rondo/rondo/internal/backoff"
)

const (
	// MaxDelay is the maximum delay in a [Backoff]: 365 days.
	MaxDelay = backoff.MaxDelay
	// MaxList is the maximum number of delays in a [List]: 1,000.
	MaxList = backoff.MaxList
)

// Backoff defines the delay between a failure and the next attempt. Create one with [Fixed], [Exponential], [Random],
// [List], [Levels] or [Cron]. It is a struct in which exactly one of the first six fields is set:
//
//	Fixed       *Duration  // the same delay after every failure
//	Exponential *Range     // From after the first failure, doubled after each further failure, at most To
//	Random      *Range     // a uniformly distributed delay between From and To
//	List        []Duration // the nth delay after the nth failure; the last delay repeats
//	Levels      bool       // the predefined list of the function Levels
//	Cron        string     // until the expression's next firing; only a node evaluates it, so Do rejects it
//
//	Dialect  string  // the dialect of Cron: unix, quartz or spring; detected from the expression if empty
//	TimeZone string  // the time zone of Cron; UTC if empty
//	Jitter   float64 // from 0 to 1: the maximum fraction of a delay that is randomly added to it
//
// It has these methods:
//
//	// WithJitter returns a copy of b whose Jitter is fraction. Jitter spreads the retries of tasks that
//	// failed at the same time.
//	func (b Backoff) WithJitter(fraction float64) Backoff
//
//	// Validate returns an error for the first invalid field of b. It does not parse Cron.
//	func (b Backoff) Validate() error
//
//	// Delay returns the delay after the given number of failures, which starts at 1. The caller supplies
//	// random, in [0, 1), so that the result is reproducible. b must be valid, and Cron must be empty.
//	func (b Backoff) Delay(failures int, random float64) time.Duration
//
//	// String describes a valid backoff, for example "exponential 1s to 1h +20%".
//	func (b Backoff) String() string
type Backoff = backoff.Backoff

// Range bounds the delays of an exponential or random [Backoff]. It is a struct with two fields:
//
//	From Duration // the minimum delay
//	To   Duration // the maximum delay
type Range = backoff.Range

// Fixed returns a backoff whose delay is always d.
func Fixed(d time.Duration) Backoff { return Backoff{Fixed: new(Duration(d))} }

// Exponential returns a backoff whose first delay is from. Each further failure doubles the delay, up to the limit to.
func Exponential(from, to time.Duration) Backoff {
	return Backoff{Exponential: &Range{From: Duration(from), To: Duration(to)}}
}

// Random returns a backoff whose delays are uniformly distributed between from and to.
func Random(from, to time.Duration) Backoff {
	return Backoff{Random: &Range{From: Duration(from), To: Duration(to)}}
}

// List returns a backoff that uses delays in order, and then repeats the last delay.
func List(delays ...time.Duration) (b Backoff) {
	for _, delay := range delays {
		b.List = append(b.List, Duration(delay))
	}
	return b
}

// Levels returns a backoff with 26 predefined delays: 10s 15s 30s 35s 40s 50s 1m 2m 4m 6m 8m 10m 20m 40m, then 1h to
// 12h in steps of one hour. The last delay repeats.
func Levels() Backoff { return Backoff{Levels: true} }

// Cron returns a backoff that waits for the next firing of expression. timeZone is an IANA name, or empty for UTC.
func Cron(expression, timeZone string) Backoff { return Backoff{Cron: expression, TimeZone: timeZone} }
