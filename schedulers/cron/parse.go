// Package cron parses Unix, Quartz and Spring cron expressions and computes their firing times.
//
// Applications use only [Dialect] and its constants, with functions.CronDialect. The rest is not a public API.
package cron

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// Dialect is a string that selects the syntax of an expression. If it is empty, the dialect is detected from the
// expression.
type Dialect = model.CronDialect

// The supported dialects.
const (
	// Unix has five fields. Sunday is 0 or 7. If both day fields are set, a day may match either.
	Unix = model.CronUnix
	// Quartz starts with seconds and may end with a year. Sunday is 1. Only one day field may be set.
	Quartz = model.CronQuartz
	// Spring starts with seconds. Sunday is 0 or 7. If both day fields are set, a day must match both.
	Spring = model.CronSpring
)

var macros = map[string]string{
	"@YEARLY": "0 0 1 1 *", "@ANNUALLY": "0 0 1 1 *", "@MONTHLY": "0 0 1 * *", "@WEEKLY": "0 0 * * 0",
	"@DAILY": "0 0 * * *", "@MIDNIGHT": "0 0 * * *", "@HOURLY": "0 * * * *",
}

// crontabLine matches five fields or a descriptor, followed by text with a path in it.
var crontabLine = regexp.MustCompile(`(@\w+|(\S+\s+){4}\S+)\s.*[/.][a-zA-Z]`)

var errBothDayFields = errors.New(
	"in Quartz only one of the day of the month and the weekday may be set: write ? for the other",
)

// Parse parses expression. It rejects an expression that can never fire. If dialect is empty, it also rejects an
// expression whose meaning differs between dialects. It accepts neither a zone prefix nor @every, which
// [model.JobSpec.ExpandCron] removes first.
func Parse(expression string, dialect Dialect) (*Schedule, error) {
	if err := model.ValidateCronLength(expression); err != nil {
		return nil, err
	}
	if err := dialect.Validate(); err != nil {
		return nil, err
	}
	s, err := parseFields(strings.Fields(strings.ToUpper(expression)), dialect)
	if err != nil && crontabLine.MatchString(expression) {
		return nil, fmt.Errorf("%q: %w; if this is a line of a crontab, remove its command", expression, err)
	} else if err != nil {
		return nil, fmt.Errorf("%q: %w", expression, err)
	}
	if _, fires := s.findNextWallTime(0); !fires {
		return nil, fmt.Errorf("%q can never fire: no date matches its day, month and year fields", expression)
	}
	return s, nil
}

// Validate returns the error of [Parse] for expression, if there is one. It is a [model.CronValidator].
func Validate(expression string, dialect Dialect) error {
	_, err := Parse(expression, dialect)
	return err
}

func parseFields(fields []string, dialect Dialect) (*Schedule, error) {
	switch n := len(fields); {
	case n == 1 && macros[fields[0]] != "":
		return parseFields(strings.Fields(macros[fields[0]]), Unix)
	case n > 0 && fields[0] == "@REBOOT":
		return nil, errors.New("@reboot is not a schedule: trigger the job when your program starts")
	case n > 0 && strings.HasPrefix(fields[0], "@"):
		return nil, errors.New("a descriptor is the whole expression, and is one of " +
			"@yearly, @annually, @monthly, @weekly, @daily, @midnight, @hourly and @every DURATION")
	case n > 0 && strings.Contains(fields[0], "TZ="):
		return nil, errors.New("a time zone is not allowed among the fields")
	case n == 5 && (dialect == "" || dialect == Unix):
		return parseInDialect(append([]string{"0"}, fields...), Unix)
	case n == 6 && dialect == "":
		return parseSixFields(fields)
	case n == 6 && dialect != Unix:
		return parseInDialect(fields, dialect)
	case n == 7 && (dialect == "" || dialect == Quartz):
		return parseInDialect(fields, Quartz)
	}
	return nil, fmt.Errorf("the expression has %d fields: unix has 5 (minute hour day month weekday), "+
		"spring has 6 (seconds first), and quartz has 6 or 7 (a year last)", len(fields))
}

// parseSixFields parses six fields, which can be Quartz or Spring. It rejects them if the two dialects disagree.
func parseSixFields(fields []string) (*Schedule, error) {
	quartz, quartzErr := parseInDialect(fields, Quartz)
	spring, springErr := parseInDialect(fields, Spring)
	switch {
	case springErr != nil:
		return quartz, quartzErr
	case errors.Is(quartzErr, errBothDayFields):
		return nil, fmt.Errorf("set a dialect, because both day fields are set: spring fires on day %s only if that is "+
			"%s, while quartz rejects the expression and requires ? in one of them", fields[3], spring.weekDays)
	case quartzErr == nil && quartz.weekDays != spring.weekDays:
		return nil, fmt.Errorf("set a dialect or write the weekday's name: %s is %s in quartz and %s in spring",
			fields[5], quartz.weekDays, spring.weekDays)
	}
	return spring, nil
}

// parseInDialect parses six or seven fields, of which the first is the seconds.
func parseInDialect(fields []string, dialect Dialect) (*Schedule, error) {
	minute, hour, monthDay, weekDay := fields[1], fields[2], fields[3], fields[5]
	if dialect == Quartz && !isUnrestricted(monthDay) && !isUnrestricted(weekDay) {
		return nil, errBothDayFields
	}
	s := &Schedule{
		isFixedTime:      !isWildcard(minute) && !isWildcard(hour),
		matchesEitherDay: dialect == Unix && !isWildcard(monthDay) && !isWildcard(weekDay),
	}
	errs := []error{
		secondField.parseList(fields[0], s.seconds.add), minuteField.parseList(minute, s.minutes.add),
		hourField.parseList(hour, s.hours.add), s.monthDays.parse(monthDay),
		monthField.parseList(fields[4], s.months.add), s.weekDays.parse(weekDay, dialect),
	}
	if len(fields) == 7 && !isUnrestricted(fields[6]) {
		s.years = map[int]bool{}
		errs = append(errs, yearField.parseList(fields[6], func(year int) { s.years[year] = true }))
	}
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func isUnrestricted(field string) bool { return field == "*" || field == "?" }

// isWildcard reports whether field is a wildcard by the rule of Debian's cron, which tests only the first character.
// Quartz's 0/5 is equivalent to */5.
func isWildcard(field string) bool {
	return field[0] == '*' || field[0] == '?' || strings.HasPrefix(field, "0/")
}
