package console

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/rondo/rondo/internal/api"
)

// valueScale is the unit of a value axis.
type valueScale int

const (
	countScale valueScale = iota
	// durationScale has values in seconds.
	durationScale
)

// formatValue returns a dash for nil.
func (s valueScale) formatValue(value *float64) string {
	switch {
	case value == nil:
		return "–"
	case s == durationScale:
		return formatDuration(time.Duration(math.Round(*value * float64(time.Second))))
	}
	return formatNumber(int(*value))
}

// computeAxisMax returns a round number that is at least value, or 1 if value is 0.
func (s valueScale) computeAxisMax(value float64) float64 {
	if value == 0 {
		return 1
	}
	unit := 1.0
	if s == durationScale {
		value = max(value, time.Millisecond.Seconds())
		for _, candidate := range []time.Duration{time.Minute, time.Hour, dayLength} {
			if value > candidate.Seconds() {
				unit = candidate.Seconds()
			}
		}
	}
	power := unit * math.Pow(10, math.Floor(math.Log10(value/unit)))
	for _, factor := range []float64{1, 1.5, 2, 3, 4, 5, 6, 8} {
		if value <= factor*power {
			return factor * power
		}
	}
	return 10 * power
}

const dayLength = 24 * time.Hour

// timeTick is a label of a time axis. X is a percentage of the axis.
type timeTick struct{ X, Label string }

var tickSteps = []time.Duration{
	time.Second, 10 * time.Second, 30 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, dayLength, 2 * dayLength, 7 * dayLength,
}

// listTimeTicks returns labels at round times in the location of since. The span must be at most six weeks.
func listTimeTicks(since, until time.Time) (ticks []timeTick) {
	const maxTicks, marginPercent = 6, 3
	span := until.Sub(since)
	step := tickSteps[slices.IndexFunc(tickSteps, func(step time.Duration) bool { return span <= maxTicks*step })]
	stepSeconds := int(step.Seconds())
	firstSecond := (since.Hour()*3600 + since.Minute()*60 + since.Second()) / stepSeconds * stepSeconds
	for second := firstSecond; ; second += stepSeconds {
		// time.Date counts seconds on the wall clock, so the ticks stay round across a change of the zone's offset.
		t := time.Date(since.Year(), since.Month(), since.Day(), 0, 0, second, 0, since.Location())
		percent := 100 * t.Sub(since).Seconds() / span.Seconds()
		if percent > 100-marginPercent {
			return ticks
		}
		if percent >= marginPercent {
			layout := selectText(second%int(dayLength.Seconds()) == 0, "Jan 2", getClockLayout(step))
			ticks = append(ticks, timeTick{fmt.Sprintf("%.2f%%", percent), t.Format(layout)})
		}
	}
}

func getClockLayout(precision time.Duration) string {
	return selectText(precision < time.Minute, time.TimeOnly, "15:04")
}

// formatInterval formats the length of an interval, as in "10 s" and "1 h".
func formatInterval(length time.Duration) string {
	switch {
	case length >= time.Hour:
		return fmt.Sprint(length.Hours(), " h")
	case length >= time.Minute:
		return fmt.Sprint(length.Minutes(), " min")
	}
	return fmt.Sprint(length.Seconds(), " s")
}

func describeInterval(item *api.HistoryInterval, location *time.Location) string {
	layout := getClockLayout(item.End.Sub(item.Time))
	return item.Time.In(location).Format("Jan 2 "+layout) + " – " +
		selectText(item.Open, "now", item.End.In(location).Format(layout))
}
