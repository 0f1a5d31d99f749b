package model

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// wordPunctuation is punctuation that occurs inside words, from table 3 of Unicode's UAX #31: the Catalan and
// katakana middle dots, the Tibetan tsheg, and the Hebrew geresh and gershayim.
const wordPunctuation = "\u00B7\u30FB\u0F0B\u05F3\u05F4"

// NormalizeName returns name in Unicode NFC, the form in which names are stored and compared.
func NormalizeName(name string) string { return norm.NFC.String(name) }

// ValidateName rejects an invalid name of a function, scene, job, workflow, step, trigger, connection, channel
// or alert. kind is used in the error. name must have passed through [NormalizeName].
//
// A valid name is a valid URL path segment and a valid suffix of a NATS subject.
func ValidateName(kind, name string) error {
	if err := validateNameLength(kind, name); err != nil {
		return err
	}
	previous, isASCII := rune(0), true
	for _, r := range name {
		if r >= utf8.RuneSelf {
			isASCII = false
		}
		if !isASCIIAlphanumeric(r) {
			if reason := diagnoseNameCharacter(previous, r); reason != "" {
				return Invalid.Errorf("the %s name %q has %q (%U): %s", kind, name, r, r, reason)
			}
		}
		previous = r
	}
	switch {
	case previous == '.':
		return Invalid.Errorf("the %s name %q ends with a dot", kind, name)
	case !isASCII && !norm.NFC.IsNormalString(name):
		return Invalid.Errorf("the %s name %+q is not in Unicode NFC: write it as %q", kind, name, NormalizeName(name))
	}
	return nil
}

// diagnoseNameCharacter returns the reason why r cannot follow previous, or "". previous is 0 at the start of a name.
func diagnoseNameCharacter(previous, r rune) (reason string) {
	switch {
	case r == '.' && previous == '.':
		return "two dots cannot be adjacent"
	case r == '_':
	case r == '.', r == '-', r == ':', strings.ContainsRune(wordPunctuation, r):
		if previous == 0 {
			return "a name must start with a letter, a digit or '_'"
		}
	case r == utf8.RuneError:
		return "the text is not UTF-8, or was decoded with the wrong charset"
	case unicode.IsSpace(r):
		return "use '-' or '_' between words; a description can have any text"
	case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector):
		return "remove this invisible character"
	case unicode.In(r, unicode.Mn, unicode.Mc):
		if !unicode.In(previous, unicode.L, unicode.M, unicode.N) {
			return "a combining mark must follow a letter or a digit"
		}
	case !unicode.In(r, unicode.L, unicode.Nd, unicode.Nl):
		return "use letters and digits of any script, '_', '-', ':' and '.'; a description can have any text"
	}
	return ""
}

// ValidateIdentifier rejects an invalid name of a group, token, node, worker or client. kind is used in the error.
// These are used unescaped as NATS subject tokens, accounts and consumer names.
func ValidateIdentifier(kind, name string) error {
	if err := validateNameLength(kind, name); err != nil {
		return err
	}
	for i, r := range name {
		if !isASCIIAlphanumeric(r) && (i == 0 || r != '-' && r != '_' && r != ':') {
			return Invalid.Errorf("the %s name %q has %q: use ASCII letters and digits, "+
				"and after the first character also '-', '_' and ':'", kind, name, r)
		}
	}
	return nil
}

func validateNameLength(kind, name string) error {
	if name == "" {
		return Invalid.Errorf("the %s name is empty", kind)
	}
	if len(name) > MaxNameLength && utf8.RuneCountInString(name) > MaxNameLength {
		return Invalid.Errorf("the %s name %.20q… is longer than %d characters", kind, name, MaxNameLength)
	}
	return nil
}

func isASCIIAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// EncodeSubjectName returns a valid name as one token of a NATS subject, with %2E for each dot.
// No name has a percent sign, so any URL decoder reverses it.
func EncodeSubjectName(name string) string { return strings.ReplaceAll(name, ".", "%2E") }

// DecodeSubjectName returns the normalized name that text, a part of a subject, encodes. Any character may be
// percent-encoded. Malformed text is returned undecoded, so that [ValidateName] rejects it.
func DecodeSubjectName(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		text = decoded
	}
	return NormalizeName(text)
}
