package model_test

import (
	"strings"
	"testing"

	"github.com/rondo/rondo/internal/model"
)

func TestRateUnmarshalText(t *testing.T) {
	for text, expected := range map[string]string{
		"100/s": "100/s", " 100 / Second ": "100/s", "5/10m": "5/10m", "1/day": "1/d", "3/1.5s": "3/1s500ms", "2/1h30m": "2/1h30m",
		"60/min, burst 10": "60/m burst 10", "none": "none", "0": "none",
		"100": "is not a rate", "100/": "is not a rate", "10/5": "is not a rate", "0.5/s": "is not a rate", "1/0s": "is not a rate",
		"0/s": "pause the function", "1/999d": "from 1ms to 366d", "2/s burst 3": "a burst cannot be more",
	} {
		var rate, reparsed model.Rate
		if err := rate.UnmarshalText([]byte(text)); err != nil {
			if !strings.Contains(err.Error(), expected) {
				t.Errorf("%q: %v, expected %s", text, err, expected)
			}
		} else if rate.String() != expected || reparsed.UnmarshalText([]byte(expected)) != nil || reparsed != rate {
			t.Errorf("%q parses to %s and reparses to %s, expected %s", text, rate, reparsed, expected)
		}
	}
}
