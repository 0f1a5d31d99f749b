package cron_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/timezone"
	"github.com/rondo/rondo/schedulers/cron"
)

var fuzzedZones = []string{"UTC", "America/Havana", "Australia/Lord_Howe", "Pacific/Apia", "Europe/Dublin", "Asia/Kathmandu"}

// Successive firings increase, and Next returns the same firing for every start time since the previous firing.
func FuzzNextIsMonotonicAndSkipsNoFiring(f *testing.F) {
	for i, seed := range []string{
		"*/5 1-3 L,15W jan-MAR *", "0 0/5 22-2 ? * 6L,2#3 2030-2040", "@daily", "/ - L- # W", "30 2 * 3,10 SUN", "0 0 0 LW * ?",
	} {
		f.Add(seed, uint8(i), uint8(i), uint32(1_900_000_000))
	}
	f.Fuzz(func(t *testing.T, expression string, dialect, zone uint8, start uint32) {
		schedule, err := cron.Parse(expression, []cron.Dialect{"", cron.Unix, cron.Quartz, cron.Spring}[dialect%4])
		if err != nil {
			return
		}
		if schedule.Next(time.Unix(-1, 0).UTC()).IsZero() {
			t.Fatal("the expression was accepted, but never fires")
		}
		last := time.Unix(int64(start), 0).In(must.For(t).Get(timezone.Load(fuzzedZones[int(zone)%len(fuzzedZones)])))
		for range 8 {
			next := schedule.Next(last)
			if next.IsZero() {
				return
			}
			if !next.After(last) {
				t.Fatalf("%s follows %s", next, last)
			}
			for _, between := range []time.Time{last.Add(next.Sub(last) / 2), next.Add(-time.Nanosecond)} {
				if nextFromBetween := schedule.Next(between); !nextFromBetween.Equal(next) {
					t.Fatalf("%s follows %s, but %s follows %s", next, last, nextFromBetween, between)
				}
			}
			last = next
		}
	})
}

// Three input bytes give the start, length and step of each field. The reference implementation tests every minute.
func FuzzNextMatchesReferenceImplementation(f *testing.F) {
	f.Add([]byte{0, 59, 14, 22, 4, 0, 0, 30, 0, 10, 3, 1, 5, 2, 0}, uint32(1_900_000_000))
	f.Add([]byte{30, 0, 0, 2, 0, 0, 28, 5, 0, 1, 0, 0, 0, 0, 0}, uint32(1_961_000_000))
	f.Fuzz(func(t *testing.T, numbers []byte, start uint32) {
		fields := []struct{ minValue, count int }{{0, 60}, {0, 24}, {1, 31}, {1, 12}, {0, 7}}
		if len(numbers) < 3*len(fields) {
			return
		}
		var texts []string
		var members [5][]int
		for i, field := range fields {
			from, length, step := int(numbers[3*i])%field.count, int(numbers[3*i+1])%field.count, 1+int(numbers[3*i+2])%field.count
			texts = append(texts, fmt.Sprintf("%d-%d/%d", field.minValue+from, field.minValue+(from+length)%field.count, step))
			for n := from; n <= from+length; n += step {
				members[i] = append(members[i], field.minValue+n%field.count)
			}
		}
		has, after := slices.Contains[[]int], time.Unix(int64(start), 0).UTC()
		expected := after.Truncate(time.Minute).Add(time.Minute)
		isMatchingDay := func() bool {
			return has(members[3], int(expected.Month())) && (has(members[2], expected.Day()) || has(members[4], int(expected.Weekday())))
		}
		for !isMatchingDay() || !has(members[1], expected.Hour()) || !has(members[0], expected.Minute()) {
			if isMatchingDay() {
				expected = expected.Add(time.Minute)
			} else {
				expected = expected.Truncate(24*time.Hour).AddDate(0, 0, 1)
			}
		}
		if actual := must.For(t).Get(cron.Parse(strings.Join(texts, " "), "")).Next(after); !actual.Equal(expected) {
			t.Fatalf("%q after %s: actual %s, expected %s", texts, after, actual, expected)
		}
	})
}
