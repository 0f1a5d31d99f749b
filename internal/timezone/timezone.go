// Package timezone loads time zones and converts local times to instants.
package timezone

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"sync"
	"time"
)

var zonesByName sync.Map

// Load returns the time zone for name: an IANA name, a fixed offset, or "" for UTC. Zones are cached and shared. The
// sign of an offset is as in Java and ISO 8601: GMT+8, UTC+8 and +08:00 are east of Greenwich.
func Load(name string) (*time.Location, error) {
	if zone, ok := zonesByName.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if zone, ok := ParseOffset(name); ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	// "Local" would differ between nodes. A path that is not clean has unlimited spellings, each of which would be cached.
	if err != nil || zone == time.Local || name != "" && path.Clean(name) != name {
		return nil, fmt.Errorf("%.60q is not a time zone: use an IANA name, such as Europe/Berlin or UTC, "+
			"or an offset of up to 18 hours, such as UTC+8 or -03:30", name)
	}
	zonesByName.Store(name, zone)
	return zone, nil
}

var offsetPattern = regexp.MustCompile(`^(?i:Z|(?:GMT|UTC|UT)?([+-])(?:(\d\d?)(?::([0-5]\d))?|(\d\d)([0-5]\d)))$`)

// ParseOffset returns the zone of a fixed offset, such as GMT+8, UTC-03:30, +0800 or Z.
func ParseOffset(text string) (zone *time.Location, ok bool) {
	parts := offsetPattern.FindStringSubmatch(text)
	if parts == nil {
		return nil, false
	}
	hours, _ := strconv.Atoi(cmp.Or(parts[2], parts[4])) // 0 if the group is empty
	minutes, _ := strconv.Atoi(cmp.Or(parts[3], parts[5]))
	const maxOffsetSeconds = 18 * 3600
	seconds := (hours*60 + minutes) * 60
	switch {
	case seconds == 0:
		return time.UTC, true
	case seconds > maxOffsetSeconds:
		return nil, false
	case parts[1] == "-":
		seconds = -seconds
	}
	name := fmt.Sprintf("UTC%s%02d:%02d", parts[1], hours, minutes)
	shared, _ := zonesByName.LoadOrStore(name, time.FixedZone(name, seconds))
	return shared.(*time.Location), true
}

// ListInstants returns, in ascending order, the instants at which the local time in zone is wall. wall holds a local
// time as if it were UTC. During a clock change, there can be no such instant or two.
func ListInstants(wall time.Time, zone *time.Location) (instants []time.Time) {
	for _, margin := range [...]time.Duration{-offsetMargin, offsetMargin} {
		offset := GetOffsetSeconds(wall.Add(margin).In(zone))
		at := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if GetOffsetSeconds(at) == offset && (instants == nil || !at.Equal(instants[0])) {
			instants = append(instants, at)
		}
	}
	return instants
}

// offsetMargin exceeds the offset of every zone, and is less than half the interval between two of its clock changes.
const offsetMargin = 24 * time.Hour

// FindFirstInstant returns the first instant at which the local time in zone is wall; see [ListInstants]. If a clock
// change skips wall, it returns the end of the gap.
func FindFirstInstant(wall time.Time, zone *time.Location) time.Time {
	if instants := ListInstants(wall, zone); instants != nil {
		return instants[0]
	}
	offsetBefore := time.Duration(GetOffsetSeconds(wall.Add(-offsetMargin).In(zone))) * time.Second
	gapEnd, _ := wall.Add(-offsetBefore).In(zone).ZoneBounds()
	return gapEnd
}

// GetOffsetSeconds returns the offset of t's location from UTC at the instant t.
func GetOffsetSeconds(t time.Time) int64 {
	_, offset := t.Zone()
	return int64(offset)
}
