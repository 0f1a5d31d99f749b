package duration_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/duration"
	"github.com/rondo/rondo/internal/testkit/proptest"
)

func TestStringRoundTrips(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		expected := duration.Duration(rapid.Int64Min(0).Draw(t, "duration"))
		if actual, err := duration.Parse(expected.String()); actual != expected || err != nil {
			t.Fatalf("%s was parsed as %s, %v", expected, actual, err)
		}
	})
}

func TestParseRejectsNumberWithoutUnit(t *testing.T) {
	if _, err := duration.Parse("30"); err == nil || !strings.Contains(err.Error(), "write 30s") {
		t.Fatalf("actual %v", err)
	}
}

func TestParseAcceptsISO8601(t *testing.T) {
	for text, expected := range map[string]string{
		"PT30S": "30s", "PT1H30M": "1h30m", "pt5m": "5m", "P1D": "1d", "P2W": "2w", "P1DT2H3M4.5S": "1d2h3m4s500ms",
		"PT0,25S": "250ms", "PT0S": "0s", "P0D": "0s", "PT48H": "2d", "P0Y0M1DT0H0M0S": "1d", "PT0.000000001S": "1ns",
	} {
		if actual, err := duration.Parse(text); err != nil || actual.String() != expected {
			t.Errorf("%s: actual %s, %v; expected %s", text, actual, err, expected)
		}
	}
}

func TestParseRejectsInvalidISO8601(t *testing.T) {
	for text, expected := range map[string]string{
		"P1M": "years or months", "P10Y": "years or months", "PT-5S": "negative", "-PT5S": "negative",
		"P": "not a duration", "PT": "not a duration", "P1DT": "not a duration", "PT30": "not a duration",
		"P30S": "not a duration", "PT1S1M": "not a duration", "P999999999999D": "over the limit",
	} {
		if actual, err := duration.Parse(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: actual %s, %v; expected %q", text, actual, err, expected)
		}
	}
}
