package model

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rondo/rondo/internal/timezone"
)

// ExpandCron returns a copy of s in which the zone prefix of Cron is moved to TimeZone, and @every to Every. It returns
// s itself if s is nil, or if Cron has neither or is invalid.
func (s *JobSpec) ExpandCron() *JobSpec {
	if s == nil {
		return nil
	}
	parts, err := splitCron(s.Cron)
	if err != nil || parts.Fields == s.Cron || parts.Fields == "" && parts.Every == nil {
		return s
	}
	expanded := *s
	expanded.Cron, expanded.TimeZone = parts.Fields, cmp.Or(parts.Zone, s.TimeZone)
	if parts.Every != nil {
		expanded.Trigger = Trigger{Every: parts.Every}
	}
	return &expanded
}

// ValidateCron rejects an invalid expression, and an expression whose zone prefix contradicts timeZone. It handles the
// zone prefix and @every itself, and passes the remaining fields to validateFields.
func ValidateCron(expression string, dialect CronDialect, timeZone string, validateFields CronValidator) error {
	parts, err := splitCron(expression)
	if err != nil {
		return err
	}
	if parts.Zone != "" && timeZone != "" {
		prefixZone, _ := timezone.Load(parts.Zone) // splitCron has validated it
		if zone, err := timezone.Load(timeZone); err == nil && zone.String() != prefixZone.String() {
			return fmt.Errorf("the expression's prefix names the zone %s, but the timezone is %s: remove one",
				parts.Zone, timeZone)
		}
	}
	if parts.Every != nil {
		return cmp.Or(dialect.Validate(), validateRange("@every", parts.Every, Duration(MinInterval), Duration(MaxDelay)))
	}
	return validateFields(parts.Fields, dialect)
}

// ZoneKeys holds the keys of a job or a workflow entry that set the default zone for the times in that entry.
type ZoneKeys struct {
	Cron     string `json:"cron"`
	TimeZone string `json:"timezone"`
}

// ParseTime calls [ParseTimeIn] with the zone that k names, or with nil if it names none.
func (k ZoneKeys) ParseTime(text string) (Time, error) {
	parts, err := splitCron(k.Cron)
	var zone *time.Location
	if name := cmp.Or(k.TimeZone, parts.Zone); name != "" && err == nil {
		zone, err = timezone.Load(name)
	}
	at, parseErr := ParseTimeIn(text, zone)
	if parseErr != nil && err != nil {
		return 0, Invalid.Errorf("%.100q requires a valid timezone: %v", text, err)
	}
	return at, parseErr
}

// DescribeUnusedZone returns a warning if s has a time zone that has no effect on the alignment of Every, and otherwise
// "".
func (s *JobSpec) DescribeUnusedZone() string {
	s = s.ExpandCron()
	if OrZero(s.Every) <= Duration(time.Hour) || s.CountCalendarDays() > 0 || s.Start != 0 {
		return ""
	}
	if zone, err := timezone.Load(s.TimeZone); err != nil || zone == time.UTC {
		return ""
	}
	return fmt.Sprintf("every: %s is not whole days, so it counts from 1970 in UTC and not in %s: "+
		"set start, or use cron for local times of day", s.Every, s.TimeZone)
}

// CountCalendarDays returns Every in days if it is a whole number of days, and otherwise 0.
func (t *Trigger) CountCalendarDays() int {
	const day = Duration(24 * time.Hour)
	if every := OrZero(t.Every); every%day == 0 {
		return int(every / day)
	}
	return 0
}
