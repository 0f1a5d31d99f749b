package cron

import (
	"time"

	"github.com/rondo/rondo/internal/timezone"
)

// Schedule is a parsed cron expression. It is safe for concurrent use.
type Schedule struct {
	seconds, minutes, hours, months bitSet
	monthDays                       monthDays
	weekDays                        weekDays
	// years is nil if every year matches.
	years map[int]bool
	// matchesEitherDay is true if a day has to match only one of monthDays and weekDays.
	matchesEitherDay bool
	// isFixedTime is true if neither the minute nor the hour is a wildcard.
	isFixedTime bool
}

// Next returns the first firing time that is later than after, in the location of after. It returns the zero time if
// there is none.
//
// Clock changes are handled as in Debian's cron. A fixed time that is skipped fires immediately after the gap, and a
// fixed time that occurs twice fires on its first occurrence. An expression with a wildcard in its minute or hour fires
// whenever the local time matches.
func (s *Schedule) Next(after time.Time) time.Time {
	zone := after.Location()
	// Each iteration searches one interval in which the zone's offset is constant.
	for from := time.Unix(after.Unix()+1, 0).In(zone); ; {
		start, end := from.ZoneBounds()
		if !end.IsZero() && !end.After(from) {
			end = from.Add(time.Hour) // ZoneBounds can end a leap year one day early
		}
		offset := timezone.GetOffsetSeconds(from)
		wall := from.Unix() + offset
		if s.isFixedTime && !start.IsZero() {
			// wallBeforeChange is the local time at start, in the offset before the clock change.
			wallBeforeChange := start.Unix() + timezone.GetOffsetSeconds(start.Add(-time.Second))
			if from.Equal(start) || wallBeforeChange > wall {
				wall = wallBeforeChange
			}
		}
		next, ok := s.findNextWallTime(wall)
		if !ok {
			return time.Time{}
		}
		if at := time.Unix(max(next-offset, from.Unix()), 0).In(zone); end.IsZero() || at.Before(end) {
			return at
		}
		from = end
	}
}

// findNextWallTime returns the first matching local time at or after wall. Both are in Unix seconds, as if the local
// time were UTC.
func (s *Schedule) findNextWallTime(wall int64) (next int64, ok bool) {
	// The rarest date, February 29 on a given weekday, recurs within this many years.
	const maxGapYears = 40
	const maxYear = 9998
	from := time.Unix(wall, 0).UTC()
	year, month, fromDay := from.Date()
	hour, minute, second := from.Clock()
	endYear := min(year+maxGapYears, maxYear)
	if s.years != nil {
		endYear = maxYearFieldValue
	}
	for year <= endYear {
		days := s.listMatchingDays(year, month)
		for day := days.findNext(fromDay); day != notFound; day = days.findNext(day + 1) {
			if day != fromDay {
				hour, minute, second = 0, 0, 0
			}
			if secondOfDay, ok := s.findNextTimeOfDay(hour, minute, second); ok {
				return time.Date(year, month, day, 0, 0, secondOfDay, 0, time.UTC).Unix(), true
			}
		}
		fromDay, hour, minute, second = 1, 0, 0, 0
		if month++; month > time.December {
			year, month = year+1, time.January
		}
	}
	return 0, false
}

// listMatchingDays returns the days of the given month on which the schedule fires.
func (s *Schedule) listMatchingDays(year int, month time.Month) bitSet {
	if !s.months.has(int(month)) || s.years != nil && !s.years[year] {
		return 0
	}
	first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	layout := monthLayout{dayCount: first.AddDate(0, 1, -1).Day(), firstWeekday: first.Weekday()}
	if s.matchesEitherDay {
		return s.monthDays.listMatches(layout) | s.weekDays.listMatches(layout)
	}
	return s.monthDays.listMatches(layout) & s.weekDays.listMatches(layout)
}

// findNextTimeOfDay returns the first matching time of day at or after hour:minute:second, in seconds since midnight.
func (s *Schedule) findNextTimeOfDay(hour, minute, second int) (secondOfDay int, ok bool) {
	for h := s.hours.findNext(hour); h != notFound; h = s.hours.findNext(h + 1) {
		if h != hour {
			minute, second = 0, 0
		}
		for m := s.minutes.findNext(minute); m != notFound; m = s.minutes.findNext(m + 1) {
			if m != minute {
				second = 0
			}
			if found := s.seconds.findNext(second); found != notFound {
				return (h*60+m)*60 + found, true
			}
		}
	}
	return 0, false
}
