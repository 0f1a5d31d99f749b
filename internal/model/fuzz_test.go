package model_test

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/rondo/rondo/internal/model"
)

// roundTripText parses text into value. If text is accepted, it formats value and parses the output into reparsed.
func roundTripText[T encoding.TextMarshaler, P interface {
	*T
	encoding.TextUnmarshaler
}](t *testing.T, text string) (value, reparsed T, accepted bool) {
	if P(&value).UnmarshalText([]byte(text)) != nil {
		return value, reparsed, false
	}
	formatted, err := value.MarshalText()
	if err = errors.Join(err, P(&reparsed).UnmarshalText(formatted)); err != nil {
		t.Fatalf("%q is formatted as %q: %v", text, formatted, err)
	}
	return value, reparsed, true
}

func FuzzDurationRoundTrip(f *testing.F) {
	for _, seed := range []string{"1d", "1w2d3h4m5s6ms7µs8ns", "1.5h", "30", "0", "-1s", "NaN", "106751d23h47m16s854ms", "9999999d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, reparsed, accepted := roundTripText[model.Duration](t, text)
		if d < 0 || d != reparsed {
			t.Fatalf("%q parses to %d, but reparses to %d", text, d, reparsed)
		}
		if expected, err := time.ParseDuration(text); err == nil && expected >= 0 && (!accepted || time.Duration(d) != expected) {
			t.Fatalf("%q parses to %d, but time.ParseDuration returns %d", text, d, expected)
		}
	})
}

func FuzzRateRoundTrip(f *testing.F) {
	for _, seed := range []string{"100/s", "5 / 10m", "100/S, burst 20", "1/s burst 1", "none", "0/s", "1/0.5d", "1/1w", "99999999999999999999/s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rate, reparsed, accepted := roundTripText[model.Rate](t, text)
		if accepted && (rate.Count != reparsed.Count || rate.Period != reparsed.Period || max(1, rate.Burst) != max(1, reparsed.Burst)) {
			t.Fatalf("%q parses to %#v, but reparses to %#v", text, rate, reparsed)
		}
		if err := (model.Settings{RateLimit: &rate}).ValidateSettings(nil); accepted && err != nil {
			t.Fatalf("%q parses, but fails validation: %v", text, err)
		}
	})
}

func FuzzTimeRoundTripRoundsUp(f *testing.F) {
	for _, seed := range []string{
		"2030-01-31T09:00:00Z", "2030-01-31 09:00:00.0000001+05:45", "2030-01-31t09:00:00z", "0000-01-01T00:00:00Z",
		"0001-01-01T00:00:00Z", "9998-12-31T23:59:59-23:00", "2030-01-31T09:00:00 01:00",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at, reparsed, _ := roundTripText[model.Time](t, text)
		if at != reparsed || at < 0 || at >= model.MaxTime {
			t.Fatalf("%q parses to %d, but reparses to %d", text, at, reparsed)
		}
		if expected, err := time.Parse(time.RFC3339, text); err == nil && expected.Unix() > 0 && expected.Year() < 9998 {
			if roundingError := at.ToTime().Sub(expected); roundingError < 0 || roundingError >= time.Microsecond {
				t.Fatalf("%q parses to %s", text, at.FormatRFC3339())
			}
		}
	})
}

// The input is nested two levels below MaxJSONDepth, so that an off-by-one error in the depth changes the result.
func FuzzValidateJSONEnforcesExactDepthLimit(f *testing.F) {
	for _, seed := range []string{`[[1]]`, `[[{"a": []}]]`, `"[[[\"[[[\\"`, `"\\",[[[]]]`, `{“a”: 1}`, "\uFEFF1", "\"\xff\"",
		"01", "-", "1.", "1e", "1,", "\"\t\"", `"\u12"`, `"\x"`, "nul", `{"a"}`, `{"a":1,}`, "\f1", "-0.5E+3", `"\ud800"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const outerDepth = model.MaxJSONDepth - 2
		document := []byte(strings.Repeat("[", outerDepth) + text + strings.Repeat("]", outerDepth))
		expected := utf8.Valid(document) && json.Valid(document)
		tokens, depth := json.NewDecoder(bytes.NewReader(document)), 0
		tokens.UseNumber()
		for token, err := tokens.Token(); err == nil && expected; token, err = tokens.Token() {
			switch token {
			case json.Delim('['), json.Delim('{'):
				depth++
			case json.Delim(']'), json.Delim('}'):
				depth--
			}
			expected = depth <= model.MaxJSONDepth
		}
		if err := model.ValidateJSON("payload", document, len(document)); (err == nil) != expected {
			t.Fatalf("%q: actual %v", text, err)
		}
	})
}
