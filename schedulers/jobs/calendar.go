package jobs

import (
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/timezone"
)

// calendarInterval is an interval of whole days, which keeps its local time of day when a zone's offset changes.
type calendarInterval struct {
	days int
	// anchor is the local time of one firing, expressed as if it were UTC.
	anchor time.Time
}

// newCalendarInterval is anchored at start or, if start is 0, at local midnight on 1 January 1970.
func newCalendarInterval(days int, start model.Time, zone *time.Location) *calendarInterval {
	anchor := time.Unix(0, 0).UTC()
	if start != 0 {
		_, offset := start.ToTime().In(zone).Zone()
		anchor = start.ToTime().Add(time.Duration(offset) * time.Second)
	}
	return &calendarInterval{days, anchor}
}

// findNext returns the first firing later than after. At a daylight saving transition it behaves like a cron
// expression with a fixed time.
func (c *calendarInterval) findNext(after model.Time, zone *time.Location) model.Time {
	const secondsPerDay = 24 * 3600
	from := time.UnixMicro(int64(after))
	// An offset is less than a day, so no firing before this index is after from.
	index := int((from.Unix()-c.anchor.Unix())/secondsPerDay)/c.days - 1
	for ; ; index++ {
		if at := timezone.FindFirstInstant(c.anchor.AddDate(0, 0, index*c.days), zone); at.After(from) {
			return model.FromTime(at)
		}
	}
}

// realignCursor returns the firing of a calendar interval that corresponds to next, a stored scheduled time that may
// have been computed under other rules for the zone. Otherwise a job could fire twice in a day.
// For any other trigger it returns next.
func (t *Trigger) realignCursor(next model.Time) model.Time {
	if t.calendar == nil || next == model.Never {
		return next
	}
	return t.Next(next.Add(-min(t.interval/2, 24*time.Hour)))
}
