package retry

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// maxRetryAfter is the maximum delay that a response can request.
	maxRetryAfter = 24 * time.Hour
	// A number of at least minUnixSeconds (the year 2001) is a timestamp. From minUnixMilliseconds, its unit is
	// milliseconds.
	minUnixSeconds, minUnixMilliseconds = 1e9, 1e12
)

// After returns the delay that the Retry-After field of header requests, clamped to between 0 and one day. It accepts
// seconds, an HTTP or RFC 3339 date, and a Unix timestamp in seconds or milliseconds. requested is false if the field
// is absent or invalid.
func After(header http.Header) (delay time.Duration, requested bool) {
	seconds, requested := parseRetryAfter(strings.TrimSpace(header.Get("Retry-After")), time.Now())
	return time.Duration(max(0, min(seconds, maxRetryAfter.Seconds())) * float64(time.Second)), requested
}

func parseRetryAfter(text string, now time.Time) (seconds float64, valid bool) {
	if text != "" && strings.Trim(text, "0123456789.") == "" {
		number, _ := strconv.ParseFloat(text, 64) // +Inf on overflow
		if number >= minUnixMilliseconds {
			number /= 1000
		}
		if number >= minUnixSeconds {
			number -= float64(now.UnixMilli()) / 1000
		}
		return number, text != "." && strings.Count(text, ".") <= 1
	}
	at, err := http.ParseTime(text)
	if err != nil {
		at, err = time.Parse(time.RFC3339, text)
	}
	return at.Sub(now).Seconds(), err == nil
}
