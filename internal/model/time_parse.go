package model

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ParseTime calls [ParseTimeIn] without a default zone, so text must include its zone.
func ParseTime(text string) (Time, error) { return ParseTimeIn(text, nil) }

// ParseTimeIn parses a time in RFC 3339, or in a format that Java, SQL clients or date(1) print. A time without a zone
// is interpreted in defaultZone, and is rejected if defaultZone is nil. Text that could denote two instants is
// rejected.
func ParseTimeIn(text string, defaultZone *time.Location) (Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = parsePrintedTime(text, defaultZone)
	}
	if err != nil {
		return 0, Invalid.Errorf("%.100q is not a time: %v", text, err)
	}
	if FromTime(t) >= MaxTime {
		return 0, Invalid.Errorf("%s is past the year 9998", text)
	}
	return FromTime(t), nil
}

var (
	unixTimePattern = regexp.MustCompile(`^@?\d{9,14}$`)
	errTimeFormat   = errors.New("write a date and a time of day with its zone, like 2030-01-31T09:00:00Z")
)

func parsePrintedTime(text string, defaultZone *time.Location) (time.Time, error) {
	const maxTimeBytes = 200
	if len(text) > maxTimeBytes {
		return time.Time{}, errTimeFormat
	}
	// Java prints U+202F before AM, and date(1) pads the day.
	text = strings.Join(strings.Fields(text), " ")
	if unixTimePattern.MatchString(text) {
		digits, isMarked := strings.CutPrefix(text, "@")
		if !isMarked {
			return time.Time{}, errors.New("a bare number is ambiguous: write @ before a Unix time in seconds")
		}
		seconds, err := strconv.ParseInt(digits, 10, 64)
		return time.Unix(min(seconds, MaxTime.ToTime().Unix()), 0), err
	}
	fields := matchTimeFormat(text)
	if fields == nil {
		return time.Time{}, errTimeFormat
	}
	wall, err := fields.buildWallTime()
	if err != nil {
		return wall, err
	}
	return resolveZone(wall, fields["zone"], defaultZone)
}
