package model

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rondo/rondo/internal/timezone"
)

// abbreviationOffsets maps each unambiguous zone abbreviation to its offset. CST, CDT, PST, IST, BST and AST are
// ambiguous.
var abbreviationOffsets = map[string]string{
	"UTC": "Z", "UT": "Z", "GMT": "Z", "WET": "Z", "WEST": "+1", "CET": "+1", "CEST": "+2", "EET": "+2", "EEST": "+3",
	"MSK": "+3", "WAT": "+1", "CAT": "+2", "SAST": "+2", "EAT": "+3", "PKT": "+5", "WIB": "+7", "ICT": "+7",
	"HKT": "+8", "SGT": "+8", "JST": "+9", "KST": "+9", "AWST": "+8", "ACST": "+9:30", "ACDT": "+10:30",
	"AEST": "+10", "AEDT": "+11", "NZST": "+12", "NZDT": "+13", "HST": "-10", "AKST": "-9", "AKDT": "-8",
	"PDT": "-7", "MST": "-7", "MDT": "-6", "EST": "-5", "EDT": "-4", "BRT": "-3",
}

var (
	// zonePartsPattern matches an offset, a region and an abbreviation, each optional, followed by the optional
	// zone name in parentheses that JavaScript prints.
	zonePartsPattern = regexp.MustCompile(`(?i)^ ?(?:((?:GMT|UTC?)?[+-][\d:]+|Z\b) ?)?` +
		`(?:\[!?([^\]]+)\]|([a-z]+/[\w/+-]+))? ?([a-z]{2,5}|[+-]\d+)?(?: \([^()]*\))?$`)
	unsignedOffsetPattern = regexp.MustCompile(`^ ?(?:GMT|UTC)? \d[\d:]*(?:$|[ \[])`)
	upperCaseWordPattern  = regexp.MustCompile(`[A-Z]{3,}`)
)

// resolveZone returns the instant of the local time wall. text is the zone text that followed it. defaultZone, which
// may be nil, applies if text has neither an offset nor a region.
func resolveZone(wall time.Time, text string, defaultZone *time.Location) (time.Time, error) {
	parts := zonePartsPattern.FindStringSubmatch(text)
	if unsignedOffsetPattern.MatchString(text) {
		return wall, errors.New("the zone offset requires a + or a -; in a URL, write + as %2B")
	} else if parts == nil || text != "" && strings.Join(parts[1:], "") == "" {
		return wall, fmt.Errorf("%q is not a zone: write one like Z, +08:00 or Asia/Shanghai", strings.TrimSpace(text))
	}
	offset, region, abbreviation := parts[1], cmp.Or(parts[2], parts[3]), strings.ToUpper(parts[4])
	if strings.EqualFold(offset, "Z") {
		region = "" // RFC 9557: after Z, the region specifies only how to display the time
	}
	// Go repeats a numeric offset where a zone has no abbreviation.
	abbreviationOffset, isFixed := timezone.ParseOffset(cmp.Or(abbreviationOffsets[abbreviation], abbreviation))
	var zones []*time.Location
	for _, name := range []string{offset, region} {
		if name != "" {
			zone, err := loadPrintedZone(name)
			if err != nil {
				return wall, err
			}
			zones = append(zones, zone)
		}
	}
	if isFixed {
		zones = append(zones, abbreviationOffset)
	}
	if isFixed || offset != "" {
		abbreviation = ""
	}
	if zones == nil && defaultZone != nil {
		zones = append(zones, defaultZone)
	}
	return findCommonInstant(wall, zones, abbreviation)
}

// loadPrintedZone is like [timezone.Load], but also accepts a region in upper case, as Oracle prints it.
func loadPrintedZone(name string) (*time.Location, error) {
	zone, err := timezone.Load(name)
	if err == nil {
		return zone, nil
	}
	toTitle := func(word string) string { return word[:1] + strings.ToLower(word[1:]) }
	if zone, titleErr := timezone.Load(upperCaseWordPattern.ReplaceAllStringFunc(name, toTitle)); titleErr == nil {
		return zone, nil
	}
	return nil, err
}

// findCommonInstant returns the unique instant at which the local time in all zones is wall. If abbreviation is not
// empty, it must be the abbreviation of the first zone at that instant.
func findCommonInstant(wall time.Time, zones []*time.Location, abbreviation string) (time.Time, error) {
	var instants []time.Time
	for i, zone := range zones {
		inZone := timezone.ListInstants(wall, zone)
		if inZone == nil {
			return wall, fmt.Errorf("this local time does not exist in %s, because the clocks skip it", zone)
		} else if i == 0 {
			instants = inZone
		}
		instants = slices.DeleteFunc(instants, func(at time.Time) bool { return !slices.ContainsFunc(inZone, at.Equal) })
		if len(instants) == 0 {
			return wall, fmt.Errorf("the zones %s and %s have different offsets at that time", zones[0], zone)
		}
	}
	if abbreviation != "" {
		instants = slices.DeleteFunc(instants, func(at time.Time) bool {
			return !strings.EqualFold(at.Format("MST"), abbreviation)
		})
	}
	switch {
	case len(instants) == 1:
		return instants[0], nil
	case len(instants) > 1:
		return wall, fmt.Errorf("this local time is ambiguous, because it occurs twice in %s: add the offset %s or %s",
			zones[0], instants[0].Format("-07:00"), instants[1].Format("-07:00"))
	case abbreviation != "":
		return wall, fmt.Errorf("the zone abbreviation %s is ambiguous or unknown: "+
			"replace it with an offset or a name, like +08:00 or Asia/Shanghai", abbreviation)
	}
	return wall, fmt.Errorf("write it with its zone, like %sZ for UTC, or set timezone in the job or workflow",
		wall.Format("2006-01-02T15:04:05"))
}
