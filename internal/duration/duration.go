// Package duration parses and formats the durations of manifests, flags and headers.
package duration

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// Duration is a [time.Duration] whose text form has units up to weeks: 500ms, 30s, 1h30m, 7d. It is also parsed from
// ISO 8601, such as PT30S.
type Duration time.Duration

// Parse parses a non-negative duration. Every number except 0 requires a unit.
func Parse(text string) (Duration, error) {
	text = strings.TrimSpace(text)
	withUnits := text
	if parts := matchISODuration(text); parts != nil {
		if strings.Trim(parts[1]+parts[2], "0.YM") != "" {
			return 0, fmt.Errorf("duration %.40s has years or months, whose length varies: "+
				"write days, like P30D, or a cron expression; minutes follow a T, like PT5M", text)
		}
		withUnits = strings.ToLower(strings.Join(parts[3:], "")) + "0s"
	}
	d, err := str2duration.ParseDuration(withUnits)
	if err == nil && d >= 0 {
		return Duration(d), nil
	}
	switch {
	case negativePattern.MatchString(text):
		return 0, fmt.Errorf("duration %.40q is negative", text)
	case unitlessPattern.MatchString(text):
		return 0, fmt.Errorf("duration %[1]s has no unit: write %[1]ss for seconds, %[1]sm for minutes "+
			"or %[1]sms for milliseconds", text)
	case unitsPattern.MatchString(withUnits):
		return 0, fmt.Errorf("duration %.40s is over the limit of 100 years", text)
	}
	return 0, fmt.Errorf("%.40q is not a duration: write one like 500ms, 30s, 1h30m, 7d or PT30S", text)
}

var (
	unitlessPattern = regexp.MustCompile(`^\d{1,9}(\.\d{1,9})?$`)
	unitsPattern    = regexp.MustCompile(`^(\d+(\.\d+)?(ms|s|m|h|d|w))+$`)
	negativePattern = regexp.MustCompile(`^(-|[Pp].*-)`)
	isoPattern      = regexp.MustCompile(
		strings.ReplaceAll(`^P(#Y)?(#M)?(#W)?(#D)?(?:T(#H)?(#M)?(#S)?)?$`, "#", `\d+(?:\.\d+)?`))
)

// matchISODuration returns the match and the components of an ISO 8601 duration, from years to seconds, or nil.
func matchISODuration(text string) []string {
	if !strings.HasPrefix(text, "P") && !strings.HasPrefix(text, "p") {
		return nil
	}
	text = strings.ReplaceAll(strings.ToUpper(text), ",", ".")
	if text == "P" || strings.HasSuffix(text, "T") {
		return nil
	}
	return isoPattern.FindStringSubmatch(text)
}

// String returns the shortest text that [Parse] parses to d.
func (d Duration) String() string { return str2duration.String(time.Duration(d)) }

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = Parse(string(text))
	return err
}
