package timezone_test

import (
	"testing"
	"time"

	"github.com/rondo/rondo/internal/timezone"
)

func TestLoadParsesJavaOffsets(t *testing.T) {
	for name, expected := range map[string]string{
		"GMT+8": "+08:00", "UTC+9": "+09:00", "GMT+08:00": "+08:00", "UT-3": "-03:00", "utc+5:30": "+05:30",
		"+0545": "+05:45", "-08:00": "-08:00", "Z": "+00:00", "GMT+0": "+00:00", "Etc/GMT+8": "-08:00",
	} {
		zone, err := timezone.Load(name)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if actual := time.Unix(0, 0).In(zone).Format("-07:00"); actual != expected {
			t.Errorf("%s: actual %s, expected %s", name, actual, expected)
		}
	}
	for _, name := range []string{"GMT+19", "UTC+8:60", "UTC+", "GMT8", "+8.5", "CST", "UTC+123"} {
		if zone, err := timezone.Load(name); err == nil {
			t.Errorf("%s was loaded as %s, expected an error", name, zone)
		}
	}
}
