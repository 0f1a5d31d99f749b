package cron_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/internal/timezone"
	"github.com/rondo/rondo/schedulers/cron"
)

const layout = "2006-01-02 15:04:05 -0700"

func TestNextFollowsDialectRules(t *testing.T) {
	// expected lists a prefix of each successive firing time, separated by |.
	for _, c := range []struct{ rule, dialect, expression, zone, after, expected string }{
		{"a macro", "", "@Weekly", "", "2031-01-01 00:00:00 +0000", "2031-01-05 00:00|2031-01-12"},
		{"strictly after", "", "0 9 * * *", "", "2031-01-01 09:00:00 +0000", "2031-01-02 09:00"},
		{"unix matches either day field", "", "0 0 13 * fri", "", "2031-01-09 00:00:00 +0000", "2031-01-10|2031-01-13|2031-01-17"},
		{"unix matches both day fields if one starts with *", "", "0 0 */2 * fri", "", "2031-01-01 00:00:00 +0000", "2031-01-03|2031-01-17"},
		{"spring matches both day fields", "spring", "0 0 0 13 * FRI", "", "2031-01-01 00:00:00 +0000", "2031-06-13|2032-02-13"},
		{"quartz counts from Sunday", "quartz", "0 0 0 ? * 2", "", "2031-01-01 00:00:00 +0000", "2031-01-06"},
		{"spring counts from Monday", "spring", "0 0 0 ? * 2", "", "2031-01-01 00:00:00 +0000", "2031-01-07"},
		{"only spring has a weekday 0", "", "0 0 0 * * 0", "", "2031-01-01 00:00:00 +0000", "2031-01-05"},
		{"a year means quartz", "", "0 0 0 ? * 2 2033", "", "2031-01-01 00:00:00 +0000", "2033-01-03"},
		{"no firing after the last year", "", "0 0 0 1 1 ? 2032", "", "2031-01-01 00:00:00 +0000", "2032-01-01|0001"},
		{"the last day", "", "0 0 0 L * ?", "", "2032-02-01 00:00:00 +0000", "2032-02-29|2032-03-31"},
		{"before the last day", "", "0 0 0 L-30 * ?", "", "2031-01-02 00:00:00 +0000", "2031-03-01|2031-05-01"},
		{"W stays in its month", "", "0 0 0 1W * ?", "", "2031-01-02 00:00:00 +0000", "2031-02-03|2031-03-03|2031-04-01"},
		{"W skips a short month", "", "0 0 0 31W * ?", "", "2031-08-01 00:00:00 +0000", "2031-08-29|2031-10-31"},
		{"the last weekday", "", "0 0 0 lw * ?", "", "2031-05-01 00:00:00 +0000", "2031-05-30|2031-06-30"},
		{"the last Friday", "", "0 0 0 ? * friL", "", "2031-01-01 00:00:00 +0000", "2031-01-31|2031-02-28"},
		{"the fifth Monday", "", "0 0 0 ? * Monday#5", "", "2031-01-01 00:00:00 +0000", "2031-03-31|2031-06-30"},
		{"hours wrap", "", "0 22-3/2 * * *", "", "2031-01-01 12:00:00 +0000", "2031-01-01 22|2031-01-02 00|2031-01-02 02|2031-01-02 22"},
		{"weekdays wrap", "", "0 0 0 ? * sat-mon", "", "2031-01-01 00:00:00 +0000", "2031-01-04|2031-01-05|2031-01-06|2031-01-11"},
		{"2100 is no leap year", "", "0 0 29 2 *", "Europe/Paris", "2096-03-01 00:00:00 +0000", "2104-02-29"},
		{"a fixed time fires once after a gap", "", "10,40 2 * * *", "Europe/Paris", "2031-03-30 00:00:00 +0100", "2031-03-30 03:00:00|2031-03-31 02:10"},
		{"a fixed time fires once in an overlap", "", "10 2 * * *", "Europe/Paris", "2031-10-26 00:00:00 +0200", "2031-10-26 02:10:00 +0200|2031-10-27"},
		{"a fixed time does not repeat for a start within the overlap", "", "10 2 * * *", "Europe/Paris", "2031-10-26 02:05:00 +0100", "2031-10-27"},
		{"a wildcard skips a gap", "", "*/30 2 * * *", "Europe/Paris", "2031-03-30 00:00:00 +0100", "2031-03-31 02:00"},
		{"a wildcard repeats in an overlap", "", "0 10 0/1 * * ?", "Europe/Paris", "2031-10-26 02:00:00 +0200", "2031-10-26 02:10:00 +0200|2031-10-26 02:10:00 +0100"},
		{"the end of a leap year", "", "0 12 * * *", "Europe/Paris", "2048-12-31 02:00:00 +0100", "2048-12-31 12|2049-01-01 12"},
	} {
		schedule := must.For(t).Get(cron.Parse(c.expression, cron.Dialect(c.dialect)))
		at := must.For(t).Get(time.Parse(layout, c.after)).In(must.For(t).Get(timezone.Load(c.zone)))
		for expected := range strings.SplitSeq(c.expected, "|") {
			if at = schedule.Next(at); !strings.HasPrefix(at.Format(layout), expected) {
				t.Errorf("%s: %q fires at %s, expected %s", c.rule, c.expression, at.Format(layout), expected)
			}
		}
	}
}

func TestParseRejectsInvalidExpression(t *testing.T) {
	for _, c := range [][3]string{
		{"", "0 0 9 * * 1-5", "1-5 is SUN,MON,TUE,WED,THU in quartz and MON,TUE,WED,THU,FRI in spring"},
		{"", "0 0 9 ? * 6#3", "FRI#3 in quartz and SAT#3 in spring"},
		{"", "0 0 9 13 * FRI", "spring fires on day 13 only if that is FRI, while quartz rejects"},
		{"quartz", "0 0 9 13 * FRI", "write ? for the other"},
		{"", "0 0 30 2 *", "can never fire"},
		{"", "0 0 0 29 2 ? 2031", "can never fire"},
		{"", "60 * * * *", `the minute is "60", but must be from 0 to 59`},
		{"", "*/0 * * * *", "step of the minute"},
		{"", "*/90 * * * *", "step of the minute"},
		{"", "0 0 * * fry", "or a name such as MON"},
		{"", "0 0 1, * *", "day of the month"},
		{"", "0 0 0 1 1 ? 2033-2031", "ends before it starts"},
		{"", "* * * *", "the expression has 4 fields"},
		{"", "", "the expression has 0 fields"},
		{"unix", "0 * * * * *", "the expression has 6 fields"},
		{"", "@fortnightly", "@hourly and @every"},
		{"", "0 9 * * * /usr/bin/backup", "remove its command"},
		{"", "@reboot", "trigger the job"},
		{"", "CRON_TZ=UTC 0 0 * * *", "time zone"},
		{"vixie", "* * * * *", "not a dialect"},
	} {
		if _, err := cron.Parse(c[1], cron.Dialect(c[0])); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: actual %v, expected %q", c[1], err, c[2])
		}
	}
}

// The reference implementation polls the local time every minute across a clock change, as a cron daemon does.
func TestNextMatchesReferenceAcrossClockChanges(t *testing.T) {
	zones := []string{"America/Chicago", "Australia/Lord_Howe", "America/Havana", "Antarctica/Troll", "Europe/Dublin"}
	proptest.Check(t, func(t *rapid.T) {
		zone := must.For(t).Get(timezone.Load(rapid.SampledFrom(zones).Draw(t, "zone")))
		_, change := time.Date(rapid.IntRange(2020, 2060).Draw(t, "year"), time.Month(rapid.IntRange(1, 9).Draw(t, "month")), 1, 0, 0, 0, 0, zone).ZoneBounds()
		minute, hour := rapid.IntRange(0, 59).Draw(t, "minute"), rapid.IntRange(-1, 4).Draw(t, "hour")
		expression := strings.Replace(fmt.Sprintf("%d %d * * *", minute, hour), "-1", "*", 1)
		matches := func(wall time.Time) bool { return wall.Minute() == minute && (hour < 0 || wall.Hour() == hour) }
		toWallTime := func(at time.Time) time.Time {
			return must.For(t).Get(time.Parse(time.DateTime, at.Format(time.DateTime)))
		}

		from, until := change.Add(-6*time.Hour), change.Add(30*time.Hour)
		var expected, actual []int64
		for at, latestWall := from.Add(time.Minute), toWallTime(from); at.Before(until); at = at.Add(time.Minute) {
			fires := hour < 0 && matches(at)
			for wall := toWallTime(at); latestWall.Before(wall); {
				latestWall = latestWall.Add(time.Minute)
				fires = fires || hour >= 0 && matches(latestWall)
			}
			if fires {
				expected = append(expected, at.Unix())
			}
		}
		schedule := must.For(t).Get(cron.Parse(expression, ""))
		for at := schedule.Next(from); at.Before(until); at = schedule.Next(at) {
			actual = append(actual, at.Unix())
		}
		if !slices.Equal(actual, expected) {
			t.Fatalf("%q around %s:\nactual   %v\nexpected %v", expression, change, actual, expected)
		}
	})
}
