package model

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// getTimeFormats returns the patterns of the accepted time formats. They assume that white space has been reduced to
// single spaces. They are compiled on first use, because most programs parse only RFC 3339.
var getTimeFormats = sync.OnceValue(func() (formats []*regexp.Regexp) {
	const (
		year      = `(?P<year>\d{4})`
		month     = `(?P<month>\d\d?)`
		day       = `(?P<day>\d\d?)`
		monthName = `(?P<monthName>[a-z]{3,9})\.?`
		weekday   = `(?:(?P<weekday>[a-z]{3,9}),? )?`
		fraction  = `(?:[.,](?P<fraction>\d+))?`
		meridiem  = `(?: ?(?P<meridiem>[ap]m)\b)?`
		clock     = `(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)` + fraction + `)?` + meridiem
		dotClock  = `(?P<hour>\d\d?)\.(?P<minute>\d\d)\.(?P<second>\d\d)` + fraction + meridiem
		anyClock  = `(?:` + clock + `|` + dotClock + `)`
		zone      = `(?P<zone>(?:[^\d:.,].*)?)`
	)
	for _, format := range []string{
		// 2027-01-31T09:00+08:00[Asia/Shanghai], 2027-01-31 09:00:00+08, 2027-01-31-09.00.00.000000
		year + `[-/.]` + month + `[-/.]` + day + `[T -]` + anyClock + zone,
		// 20270131T090000Z
		year + `(?P<month>\d\d)(?P<day>\d\d)T(?P<hour>\d\d)(?P<minute>\d\d)(?:(?P<second>\d\d)` + fraction + `)?` + zone,
		// Sun Jan 31 09:00:00 UTC 2027, Sun 31 Jan 09:00:00 GMT 2027
		weekday + `(?:` + monthName + ` ` + day + `|` + day + ` ` + monthName + `) ` + clock + zone + ` ` + year,
		// Sun Jan 31 09:00:00 2027 UTC
		weekday + monthName + ` ` + day + ` ` + clock + ` ` + year + zone,
		// Sun, 31 Jan 2027 09:00:00 +0800
		weekday + day + `[ -]` + monthName + `[ -]` + year + `,? (?:at )?` + anyClock + zone,
		// Jan 31, 2027, 9:00:00 AM
		weekday + monthName + ` ` + day + `,? ` + year + `,? (?:at )?` + clock + zone,
		// 31-JAN-27 09.00.00.000000 AM +08:00. Only Oracle prints this, so the year is known to be last.
		day + `-` + monthName + `-(?P<shortYear>[0-4]\d) ` + dotClock + zone,
		// 31.01.2027 09:00:00
		day + `\.` + month + `\.` + year + `,? ` + clock + zone,
		// 1/31/2027 9:00:00 AM, 31/01/2027 09:00:00
		`(?P<dayOrMonth>\d\d?)[-/](?P<monthOrDay>\d\d?)[-/]` + year + `,? ` + clock + zone,
		// 2027年 01月 31日 星期日 09:00:00 CST
		year + `年 ?` + month + `月 ?` + day + `日 ?(?:星期\S |\S曜日 )?` + clock + zone,
	} {
		formats = append(formats, regexp.MustCompile(`(?i)^`+format+`$`))
	}
	return formats
})

// timeFields maps the name of each non-empty capture group of a time format to its text.
type timeFields map[string]string

// matchTimeFormat returns the fields of the first format that text matches, or nil.
func matchTimeFormat(text string) timeFields {
	for _, format := range getTimeFormats() {
		if groups := format.FindStringSubmatch(text); groups != nil {
			fields := timeFields{}
			for i, name := range format.SubexpNames() {
				if groups[i] != "" {
					fields[name] = groups[i]
				}
			}
			return fields
		}
	}
	return nil
}

// getNumber returns the field name as an integer, or 0 if it is absent.
func (f timeFields) getNumber(name string) int {
	number, _ := strconv.Atoi(f[name])
	return number
}

// buildWallTime returns the local date and time as if they were UTC.
func (f timeFields) buildWallTime() (time.Time, error) {
	date, err := f.buildDate()
	if err != nil {
		return date, err
	}
	hour, minute, second := f.getNumber("hour"), f.getNumber("minute"), f.getNumber("second")
	meridiem := strings.ToUpper(f["meridiem"])
	if hour > 23 || minute > 59 || second > 59 || meridiem != "" && (hour < 1 || hour > 12) {
		return date, errors.New("the hour, minute or second is out of range")
	}
	if meridiem != "" {
		hour %= 12
	}
	if meridiem == "PM" {
		hour += 12
	}
	nanoseconds, _ := strconv.Atoi((f["fraction"] + "000000000")[:9]) // the pattern matches only digits
	return time.Date(date.Year(), date.Month(), date.Day(), hour, minute, second, nanoseconds, time.UTC), nil
}

func (f timeFields) buildDate() (date time.Time, err error) {
	year, month, day := f.getNumber("year"), time.Month(f.getNumber("month")), f.getNumber("day")
	if f["shortYear"] != "" {
		year = 2000 + f.getNumber("shortYear")
	}
	if f["dayOrMonth"] != "" {
		first, second := f.getNumber("dayOrMonth"), f.getNumber("monthOrDay")
		if month, day = time.Month(min(first, second)), max(first, second); day <= 12 && first != second {
			return date, errors.New("the order of the day and the month is ambiguous: write the date like 2030-01-31")
		}
	}
	if name := f["monthName"]; name != "" {
		for month = time.January; !isAbbreviation(name, month.String()); month++ {
			if month == time.December {
				return date, fmt.Errorf("%s is not the English name of a month", name)
			}
		}
	}
	if date = time.Date(year, month, day, 0, 0, 0, 0, time.UTC); date.Month() != month || date.Day() != day {
		return date, fmt.Errorf("the year %d has no day %d in month %d", year, day, month)
	}
	if name := f["weekday"]; name != "" && !isAbbreviation(name, date.Weekday().String()) {
		return date, fmt.Errorf("%s is a %s, not %s", date.Format(time.DateOnly), date.Weekday(), name)
	}
	return date, nil
}

func isAbbreviation(text, name string) bool {
	return strings.EqualFold(text, name[:min(len(text), len(name))])
}
