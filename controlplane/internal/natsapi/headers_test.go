package natsapi

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
)

func TestParseHeadersRejectsUnsupportedHeaders(t *testing.T) {
	for _, c := range []struct{ name, value, expectedError string }{
		{"Idempotency-Key", "a", "use Rondo-Idempotent-Id"},
		{"Nats-Expected-Stream", "OTHER", "cannot be met"},
		{"Nats-Expected-Last-Sequence", "1", "cannot be met"},
		{"Nats-Expected-Stream", "RONDO", ""},
		{"tracestate", "", ""},
	} {
		_, err := parseHeaders(nats.Header{c.name: {c.value}}, false)
		if (err == nil) != (c.expectedError == "") || err != nil && !strings.Contains(err.Error(), c.expectedError) {
			t.Errorf("%s: %q gave %v, expected %q", c.name, c.value, err, c.expectedError)
		}
	}
}
