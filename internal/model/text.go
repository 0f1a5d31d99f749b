package model

import (
	"strings"
	"unicode/utf8"
)

// ValidateSize returns a [TooLarge] error if sizeBytes exceeds maxBytes. kind names the document in the error.
func ValidateSize(kind string, sizeBytes, maxBytes int) error {
	if sizeBytes > maxBytes {
		return TooLarge.Errorf("the %s is %d bytes, over the limit of %d", kind, sizeBytes, maxBytes)
	}
	return nil
}

// ValidateCount returns a [TooLarge] error if count exceeds maxCount. pluralKind names the counted items in the error.
func ValidateCount(pluralKind string, count, maxCount int) error {
	if count > maxCount {
		return TooLarge.Errorf("there would be %d %s, over the limit of %d", count, pluralKind, maxCount)
	}
	return nil
}

// SanitizeText converts text to a form that every ledger can store: valid UTF-8 without NUL, of at most [MaxTextBytes].
func SanitizeText(text string) string {
	return TruncateText(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD"), MaxTextBytes)
}

// TruncateText shortens text to at most maxBytes, including the ellipsis that marks a truncation.
func TruncateText(text string, maxBytes int) string {
	const ellipsis = "…"
	if len(text) > maxBytes {
		return strings.ToValidUTF8(text[:maxBytes-len(ellipsis)], "") + ellipsis
	}
	return text
}

// ValidateKey rejects a key that exceeds [MaxKeyBytes], is not UTF-8 or contains NUL. kind names the key in the error.
func ValidateKey(kind, key string) error { return validateText(kind, key, MaxKeyBytes) }

func validateText(kind, text string, maxBytes int) error {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return Invalid.Errorf("the %s is not text: it must be UTF-8 without NUL", kind)
	}
	return ValidateSize(kind, len(text), maxBytes)
}
