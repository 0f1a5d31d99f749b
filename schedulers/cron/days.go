package cron

import (
	"fmt"
	"strings"
	"time"
)

// monthDays is the parsed day-of-month field.
type monthDays struct {
	// exact holds the days that match directly. nearest holds the days with the suffix W, which match the closest Monday
	// to Friday in the same month.
	exact, nearest dayNumbers
}

// dayNumbers is a set of days of a month. forward counts from the first day as 1. backward counts from the last day (L)
// as 0.
type dayNumbers struct{ forward, backward bitSet }

func (m *monthDays) parse(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		item, nearest := strings.CutSuffix(item, "W")
		days := &m.exact
		if nearest {
			days = &m.nearest
		}
		var err error
		switch offsetText, hasOffset := strings.CutPrefix(item, "L-"); {
		case hasOffset:
			err = field{name: "number after L-", maxValue: 30}.parseSingle(offsetText, days.backward.add)
		case item == "L":
			days.backward.add(0)
		case nearest:
			err = monthDayField.parseSingle(item, days.forward.add)
		default:
			err = monthDayField.parseList(item, days.forward.add)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// parseSingle is like parseList, but accepts only one value.
func (f field) parseSingle(text string, add func(int)) error {
	n, err := f.parseValue(text)
	if err == nil {
		add(n)
	}
	return err
}

// monthLayout holds the number of days and the first weekday of one month of one year.
type monthLayout struct {
	dayCount     int
	firstWeekday time.Weekday
}

func (m monthLayout) getWeekday(day int) time.Weekday {
	return (m.firstWeekday + time.Weekday(day-1)) % 7
}

func (n dayNumbers) has(day int, m monthLayout) bool {
	return n.forward.has(day) || n.backward.has(m.dayCount-day)
}

// listMatches returns the matching days of a month with the given layout.
func (m monthDays) listMatches(layout monthLayout) (days bitSet) {
	for day := 1; day <= layout.dayCount; day++ {
		if m.exact.has(day, layout) {
			days.add(day)
		}
		if !m.nearest.has(day, layout) {
			continue
		}
		switch weekday := layout.getWeekday(day); {
		case weekday == time.Saturday && day == 1:
			days.add(day + 2)
		case weekday == time.Saturday:
			days.add(day - 1)
		case weekday == time.Sunday && day == layout.dayCount:
			days.add(day - 2)
		case weekday == time.Sunday:
			days.add(day + 1)
		default:
			days.add(day)
		}
	}
	return days
}

// weekDays is the parsed day-of-week field. Sunday is 0 in each set.
type weekDays struct {
	every, last bitSet
	// nth[n-1] holds the weekdays with the suffix #n, which match their nth occurrence in a month.
	nth [5]bitSet
}

func (w *weekDays) parse(list string, dialect Dialect) error {
	f := weekDayFields[dialect]
	addTo := func(days *bitSet) func(int) { return func(n int) { days.add((n - f.minValue) % 7) } }
	for item := range strings.SplitSeq(list, ",") {
		var err error
		if day, count, ok := strings.Cut(item, "#"); ok {
			var n int
			if n, err = (field{name: "number after #", minValue: 1, maxValue: len(w.nth)}).parseValue(count); err == nil {
				err = f.parseSingle(day, addTo(&w.nth[n-1]))
			}
		} else if item == "L" && dialect == Quartz {
			w.every.add(int(time.Saturday))
		} else if day, ok := strings.CutSuffix(item, "L"); ok {
			err = f.parseSingle(day, addTo(&w.last))
		} else {
			err = f.parseList(item, addTo(&w.every))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// listMatches returns the matching days of a month with the given layout.
func (w weekDays) listMatches(layout monthLayout) (days bitSet) {
	for day := 1; day <= layout.dayCount; day++ {
		matching := w.every | w.nth[(day-1)/7]
		if day+7 > layout.dayCount {
			matching |= w.last
		}
		if matching.has(int(layout.getWeekday(day))) {
			days.add(day)
		}
	}
	return days
}

// String formats the field with weekday names, which have the same meaning in every dialect.
func (w weekDays) String() string {
	var items []string
	for day, name := range weekDayNames {
		if w.every.has(day) {
			items = append(items, name[:3])
		}
		if w.last.has(day) {
			items = append(items, name[:3]+"L")
		}
		for n, days := range w.nth {
			if days.has(day) {
				items = append(items, fmt.Sprintf("%s#%d", name[:3], n+1))
			}
		}
	}
	return strings.Join(items, ",")
}
