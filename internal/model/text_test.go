package model_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
)

func TestSanitizeTextReturnsStorableText(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		text := strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")), rapid.IntRange(1, 500).Draw(t, "n"))
		actual := model.SanitizeText(text)
		if !utf8.ValidString(actual) || strings.Contains(actual, "\x00") || len(actual) > model.MaxTextBytes {
			t.Fatalf("not storable: %q", actual)
		}
		if sanitizedTwice := model.SanitizeText(actual); sanitizedTwice != actual {
			t.Fatalf("sanitized text changed from %q to %q", actual, sanitizedTwice)
		}
	})
}
