package jobs

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/manifest"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/schedulers/cron"
)

// parseTrigger returns the trigger of a job with the given YAML keys.
func parseTrigger(keys string) (Trigger, error) {
	file, err := manifest.Parse("m.yaml", []byte("jobs: [{name: j, "+keys+"}]"), cron.Validate)
	if err != nil {
		return Trigger{}, err
	}
	return NewTrigger("j", new(model.Job{Override: &file.Jobs[0].JobSpec}).EffectiveSpec())
}

func TestTriggerFollowsZone(t *testing.T) {
	// In New York, daylight saving time starts on 14 March and ends on 7 November.
	after := model.FromTime(time.Date(2027, time.March, 13, 0, 0, 0, 0, time.UTC))
	const newYork = "timezone: America/New_York, "
	for keys, expected := range map[string]string{
		`cron: "CRON_TZ=Asia/Shanghai 0 9,18 * * *"`:            "03-13T01:00 03-13T10:00 03-14T01:00",
		`cron: "TZ=Asia/Tokyo @midnight"`:                       "03-13T15:00 03-14T15:00 03-15T15:00",
		`cron: "CRON_TZ='GMT+8'\n@daily", timezone: "+08:00"`:   "03-13T16:00 03-14T16:00 03-15T16:00",
		`cron: "@every 1h30m"`:                                  "03-13T01:30 03-13T03:00 03-13T04:30",
		`cron: "TZ=America/New_York @every 24h"`:                "03-13T05:00 03-14T05:00 03-15T04:00",
		`cron: "TZ=Asia/Tokyo @daily", start: 2027-04-01 00:00`: "03-31T15:00 04-01T15:00 04-02T15:00",
		"every: 1d":           "03-14T00:00 03-15T00:00 03-16T00:00",
		newYork + "every: 1d": "03-13T05:00 03-14T05:00 03-15T04:00",
		newYork + "every: P1D, start: 2027-03-13 02:30:00":       "03-13T07:30 03-14T07:00 03-15T06:30",
		newYork + "every: 1d, start: 2027-11-06 01:30:00":        "11-06T05:30 11-07T05:30 11-08T06:30",
		newYork + "every: 1d, start: 2027-11-07 01:30:00 EST":    "11-07T06:30 11-08T06:30 11-09T06:30",
		newYork + "every: 2w, start: 2027-01-04 09:00":           "03-15T13:00 03-29T13:00 04-12T13:00",
		newYork + "every: 36h, start: 2027-03-13 00:00":          "03-13T05:00 03-14T17:00 03-16T05:00",
		"at: [2027-04-01 09:00:00], timezone: America/New_York":  "04-01T13:00",
		newYork + "every: 1d, end: Sun Mar 14 00:00:00 EST 2027": "03-13T05:00 03-14T05:00",
	} {
		trigger, err := parseTrigger(keys)
		require.NoError(t, err, keys)
		var times []string
		for _, scheduled := range trigger.ListUpcoming(trigger.Next(after), 3) {
			times = append(times, scheduled.ToTime().Format("01-02T15:04"))
		}
		assert.Equal(t, expected, strings.Join(times, " "), keys)
	}
}

func TestTriggerRejectsInvalidPrefixAndDescriptor(t *testing.T) {
	for keys, expected := range map[string]string{
		`cron: "TZ=Asia/Tokyo @daily", timezone: UTC`: "prefix names the zone Asia/Tokyo",
		`cron: "TZ=GMT+8 @daily"`:                     "POSIX and Java",
		`cron: "CRON_TZ=Tokyo @daily"`:                "is not a time zone",
		`cron: "CRON_TZ= 0 0 * * *"`:                  "has no time zone",
		`cron: "CRON_TZ=UTC"`:                         "has 0 fields",
		`cron: "MAILTO=me 0 0 * * *"`:                 "the only prefixes",
		`cron: "@every 5"`:                            "has no unit",
		`cron: "@every 0s"`:                           "must be from 100ms",
		`cron: "@every"`:                              "is not a duration",
	} {
		_, err := parseTrigger(keys)
		assert.ErrorContains(t, err, expected, keys)
	}
}

func TestDailyIntervalMatchesDailyCron(t *testing.T) {
	zones := []string{"America/New_York", "America/Havana", "Australia/Lord_Howe", "Pacific/Kiritimati", "GMT-12"}
	proptest.Check(t, func(t *rapid.T) {
		hour, minute := rapid.SampledFrom([]int{0, 1, 2, 23}).Draw(t, "hour"), rapid.IntRange(0, 59).Draw(t, "minute")
		zone := rapid.SampledFrom(zones).Draw(t, "zone")
		sharedKeys := fmt.Sprintf("timezone: %s, start: 2020-01-15 %02d:%02d, ", zone, hour, minute)
		interval := must.For(t).Get(parseTrigger(sharedKeys + "every: 1d"))
		reference := must.For(t).Get(parseTrigger(sharedKeys + fmt.Sprintf("cron: %d %d * * *", minute, hour)))
		after := model.Time(rapid.Int64Range(1.5e15, 3e15).Draw(t, "after"))
		first, last := interval.Next(after), after
		const firingCount = 400
		for range firingCount {
			expected := reference.Next(last)
			if actual := interval.Next(last); actual != expected {
				t.Fatalf("after %s: actual %s, expected %s", last.FormatRFC3339(), actual.FormatRFC3339(), expected.FormatRFC3339())
			}
			last = expected
		}
		plan := interval.planMissedFirings(first, last, 1)
		require.Equal(t, firingCount-1, plan.skipped.count)
		require.Equal(t, []model.Time{last}, plan.toRun)
		year, month, day := after.ToTime().Date()
		require.Equal(t, reference.FindFirstOnDate(year, month, day), interval.FindFirstOnDate(year, month, day))
	})
}

func TestOverrideZoneReplacesDeclaredPrefix(t *testing.T) {
	job := model.Job{Declared: &model.JobSpec{Cron: "TZ=Asia/Tokyo @daily"}, Override: &model.JobSpec{TimeZone: "UTC+8"}}
	assert.Equal(t, "@daily UTC+8", job.EffectiveSpec().DescribeTrigger())
}

func TestRealignCursorMovesStoredTimeToNearestFiring(t *testing.T) {
	for _, c := range []struct{ keys, stored, expected string }{
		{"every: 1d, timezone: America/New_York", "2027-01-31T00:00:00Z", "2027-01-31T05:00:00Z"},
		{"every: 1d, timezone: America/New_York", "2027-03-15T04:00:00Z", "2027-03-15T04:00:00Z"},
		{"every: 1d, timezone: America/New_York, start: 2026-07-01 09:00", "2027-01-31T13:00:00Z", "2027-01-31T14:00:00Z"},
		{"every: 1w, timezone: Pacific/Auckland", "2027-01-28T00:00:00Z", "2027-01-27T11:00:00Z"},
		{"every: 5h, timezone: Pacific/Auckland", "2027-01-28T00:01:00Z", "2027-01-28T00:01:00Z"},
	} {
		trigger, stored := must.For(t).Get(parseTrigger(c.keys)), must.For(t).Get(model.ParseTime(c.stored))
		assert.Equal(t, c.expected, trigger.realignCursor(stored).FormatRFC3339(), c.keys)
	}
}
