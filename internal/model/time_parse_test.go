package model_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/internal/timezone"
)

func TestParseTimeAcceptsPrintedFormats(t *testing.T) {
	const expected = "2027-01-31T01:00:00Z"
	for timeZone, texts := range map[string][]string{
		"": {
			// Java
			"2027-01-31T09:00+08:00", "2027-01-31T09:00+08:00[Asia/Shanghai]", "2027-01-31T01:00Z[UTC]",
			"2027-01-31T09:00+08:00[GMT+08:00]", "2027-01-31T01:00:00Z[Asia/Tokyo]", "2027-01-31T09:00:00.000+0800",
			"Sun Jan 31 09:00:00 GMT+08:00 2027", "Sun Jan 31 10:00:00 JST 2027", "Sun, 31 Jan 2027 01:00:00 GMT",
			"January 30, 2027 at 8:00:00\u202fPM EST", "20270131T010000Z",
			// SQL clients
			"2027-01-31 09:00:00+08", "2027-01-31 06:30:00+05:30", "2027-01-31 09:00:00.0000000 +08:00",
			"2027-01-31 09:00:00.000 +0800", "2027-01-31 01:00:00 UTC", "2027-01-31 09:00:00.000 Asia/Shanghai",
			"31-JAN-27 09.00.00.000000 AM +08:00", "30-JAN-27 08.00.00.000000000 PM AMERICA/NEW_YORK",
			"2027-01-30 20:00:00 America/New_York EST", "31.01.2027 02:00:00 CET", "Sun Jan 31 01:00:00 2027 UTC",
			// date(1), Go and JavaScript
			"Sun Jan 31 01:00:00 UTC 2027", "Sun Jan 31 01:00:00 AM UTC 2027\n", "Sun 31 Jan 2027 01:00:00 AM UTC",
			"Sun 31 Jan 01:00:00 GMT 2027", "Sun Jan 31 09:00:00 +08 2027", "Sat, 30 Jan 2027 22:00:00 -0300",
			"2027-01-31T01:00:00,000000000+00:00", "@1801357200", "2027-01-31 09:00:00 +0800 CST",
			"2027-01-31 09:00:00 +0800 +08", "Sun Jan 31 2027 09:00:00 GMT+0800 (China Standard Time)",
			"2027-01-31t01:00:00z", "1/31/2027 12:00:00 AM -01:00", "31/01/2027 12:00 PM +11:00",
		},
		"Asia/Shanghai": {
			"2027-01-31 09:00:00", "2027-01-31T09:00", "2027-01-31 09:00:00.0", "2027/1/31 9:00", "2027-01-31 01:00:00Z",
			"Sun Jan 31 09:00:00 CST 2027", "2027年 01月 31日 星期日 09:00:00 CST", "Jan 31, 2027, 9:00:00\u202fAM",
			"2027-01-31-09.00.00.000000", "Jan 31 2027  9:00AM", "Sun Jan 31 09:00:00 2027",
		},
		"America/Chicago": {"Sat Jan 30 19:00:00 CST 2027"},
		"Pacific/Guam":    {"Sun Jan 31 11:00:00 ChST 2027"},
		"UTC+9":           {"2027-01-31 10:00:00"},
	} {
		for _, text := range texts {
			if actual, err := (model.ZoneKeys{TimeZone: timeZone}).ParseTime(text); err != nil || actual.FormatRFC3339() != expected {
				t.Errorf("%q in %q: actual %s, %v", text, timeZone, actual.FormatRFC3339(), err)
			}
		}
	}
}

func TestParseTimeRejectsAmbiguousAndInvalidText(t *testing.T) {
	for _, c := range []struct{ timeZone, text, expected string }{
		{"", "2027-01-31 09:00:00", "write it with its zone"},
		{"", "Sun Jan 31 09:00:00 CST 2027", "CST is ambiguous"},
		{"Europe/Berlin", "Sun Jan 31 09:00:00 IST 2027", "IST is ambiguous"},
		{"UTC", "01/02/2027 09:00:00", "order of the day and the month"},
		{"UTC", "31-JAN-27 09:00:00", "write a date and a time of day"},
		{"UTC", "2027-01-31", "write a date and a time of day"},
		{"UTC", "1801357200", "bare number"},
		{"UTC", "@1801357200000", "past the year 9998"},
		{"America/New_York", "2027-03-14 02:30:00", "skip it"},
		{"America/New_York", "2027-11-07 01:30:00", "add the offset -04:00 or -05:00"},
		{"", "2027-01-31T09:00+01:00[Asia/Shanghai]", "different offsets"},
		{"", "Mon Jan 31 09:00:00 UTC 2027", "is a Sunday"},
		{"", "2027-02-30 09:00:00Z", "no day 30"},
		{"", "2027-01-31 13:00:00 PM UTC", "out of range"},
		{"", "2027-01-31 09:00:00+25", "is not a time zone"},
		{"UTC", "2027-01-31T09:00:00 01:00", "%2B"},
		{"UTC", "2027-01-31 09:00:00 (Tokyo)", "is not a zone"},
		{"Shanghai", "2027-01-31 09:00:00", "use an IANA name"},
	} {
		actual, err := model.ZoneKeys{TimeZone: c.timeZone}.ParseTime(c.text)
		if err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%q in %q: actual %s, %v; expected %q", c.text, c.timeZone, actual.FormatRFC3339(), err, c.expected)
		}
	}
}

func TestParseTimeInRoundTripsAroundClockChanges(t *testing.T) {
	names := []string{"America/Chicago", "America/Havana", "Australia/Lord_Howe", "Europe/Dublin", "Pacific/Chatham"}
	layouts := []string{time.UnixDate, time.RubyDate, time.RFC1123, "2006-01-02 15:04:05 -0700 MST", "Mon Jan _2 03:04:05 PM MST 2006"}
	proptest.Check(t, func(t *rapid.T) {
		zone, err := timezone.Load(rapid.SampledFrom(names).Draw(t, "zone"))
		if err != nil {
			t.Fatal(err)
		}
		month := time.Month(rapid.IntRange(1, 8).Draw(t, "month"))
		_, change := time.Date(rapid.IntRange(2020, 2036).Draw(t, "year"), month, 1, 0, 0, 0, 0, zone).ZoneBounds()
		expected := change.Add(time.Duration(rapid.IntRange(-200, 200).Draw(t, "minutes")) * time.Minute)
		text := expected.Format(rapid.SampledFrom(layouts).Draw(t, "layout"))
		if actual, err := model.ParseTimeIn(text, zone); err != nil || !actual.ToTime().Equal(expected) {
			t.Fatalf("%q in %s: actual %s, %v", text, zone, actual.FormatRFC3339(), err)
		}
	})
}
