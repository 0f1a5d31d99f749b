package cron

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
)

// bitSet is a set of integers from 0 to 63.
type bitSet uint64

func (s *bitSet) add(n int) { *s |= 1 << n }

func (s bitSet) has(n int) bool { return s>>n&1 == 1 }

// findNext returns the smallest member that is at least n, or notFound.
func (s bitSet) findNext(n int) int { return bits.TrailingZeros64(uint64(s >> n << n)) }

// notFound is the result of findNext if the set has no such member.
const notFound = 64

// field describes the values that one field of an expression accepts.
type field struct {
	name               string
	minValue, maxValue int
	// wildcardStart is the first value of *.
	wildcardStart int
	// period is the modulus with which a range such as 22-2 wraps around, or 0 if ranges cannot wrap.
	period int
	// names are the aliases of the values from minValue upward. Each can be abbreviated to its first three letters.
	names []string
}

var (
	secondField   = field{name: "second", maxValue: 59, period: 60}
	minuteField   = field{name: "minute", maxValue: 59, period: 60}
	hourField     = field{name: "hour", maxValue: 23, period: 24}
	monthDayField = field{name: "day of the month", minValue: 1, wildcardStart: 1, maxValue: 31, period: 31}
	monthField    = field{name: "month", minValue: 1, wildcardStart: 1, maxValue: 12, period: 12, names: strings.Fields(
		"JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER")}
	yearField = field{name: "year", minValue: 1970, wildcardStart: 1970, maxValue: maxYearFieldValue}

	weekDayNames  = strings.Fields("SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY")
	weekDayFields = map[Dialect]field{
		Unix:   {name: "weekday", maxValue: 7, period: 7, names: weekDayNames},
		Spring: {name: "weekday", wildcardStart: 1, maxValue: 7, period: 7, names: weekDayNames},
		Quartz: {name: "weekday", minValue: 1, wildcardStart: 1, maxValue: 7, period: 7, names: weekDayNames},
	}
)

const maxYearFieldValue = 2199

// parseList parses a comma-separated list of values, ranges and steps, and calls add for each matching value.
func (f field) parseList(list string, add func(int)) error {
	for item := range strings.SplitSeq(list, ",") {
		rangeText, stepText, hasStep := strings.Cut(item, "/")
		from, to, err := f.parseRange(rangeText, hasStep)
		step := 1
		if err == nil && hasStep {
			stepField := field{name: "step of the " + f.name, minValue: 1, maxValue: f.maxValue - f.minValue + 1}
			step, err = stepField.parseValue(stepText)
		}
		if err != nil {
			return err
		}
		for n := from; n <= to; n += step {
			if n > f.maxValue {
				add(n - f.period)
			} else {
				add(n)
			}
		}
	}
	return nil
}

// parseRange parses *, a single value or a range. If the range wraps around, to is greater than f.maxValue.
func (f field) parseRange(text string, hasStep bool) (from, to int, err error) {
	if isUnrestricted(text) || text == "" && hasStep {
		return f.wildcardStart, f.maxValue, nil
	}
	fromText, toText, isRange := strings.Cut(text, "-")
	if from, err = f.parseValue(fromText); err != nil || !isRange && !hasStep {
		return from, from, err
	}
	if !isRange {
		return from, f.maxValue, nil
	}
	if to, err = f.parseValue(toText); err == nil && to < from {
		if to += f.period; to < from {
			err = fmt.Errorf("the range %s of the %s ends before it starts", text, f.name)
		}
	}
	return from, to, err
}

// parseValue parses one number or name, and checks that it is in the range of f.
func (f field) parseValue(text string) (int, error) {
	for i, name := range f.names {
		if text == name || text == name[:3] {
			return f.minValue + i, nil
		}
	}
	n, err := strconv.ParseUint(text, 10, 16)
	if err == nil && f.minValue <= int(n) && int(n) <= f.maxValue {
		return int(n), nil
	}
	hint := ""
	if f.names != nil {
		hint = ", or a name such as " + f.names[1][:3]
	}
	return 0, fmt.Errorf("the %s is %q, but must be from %d to %d%s", f.name, text, f.minValue, f.maxValue, hint)
}
