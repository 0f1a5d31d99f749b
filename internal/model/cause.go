package model

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// maxCauseTextBytes bounds the text of a cause, and maxTrailingCodes the codes that are appended to it.
	maxCauseTextBytes, maxTrailingCodes = 200, 3
	// causeMask replaces each value that differs between occurrences of one error.
	causeMask = "#"
)

// ExtractCause returns a key that groups similar error texts: the start of the first line, with # in place of ids,
// addresses, times and quantities. Status, exit and error codes are kept. Codes in the rest of text are appended, so
// that truncation does not merge errors that differ in them.
func ExtractCause(text string) string {
	line, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	masked, codes := maskErrorLine(line)
	cause := TruncateText(strings.TrimSpace(masked), maxCauseTextBytes)
	codes = slices.DeleteFunc(codes, func(code errorCode) bool { return code.end <= len(strings.TrimSuffix(cause, "…")) })
	for line := range strings.Lines(rest) {
		_, lineCodes := maskErrorLine(strings.TrimSpace(line))
		codes = append(codes, lineCodes...)
	}
	for _, code := range codes[:min(len(codes), maxTrailingCodes)] {
		cause += " [" + code.text + "]"
	}
	return cmp.Or(cause, "(no error)")
}

// errorCode is a code in a masked line, with the offset at which it ends.
type errorCode struct {
	text string
	end  int
}

// errorToken is a word or a value in a line of an error, with the context that classifies it.
type errorToken struct {
	text string
	// before and after are the rest of the line. separator is the text since the previous token.
	before, separator, after string
	// label is the previous word and qualifier the one before it. Both are empty after a value.
	label, qualifier string
	followsCode      bool
}

// maskErrorLine replaces the variable values of line with causeMask, and returns the codes that it has kept.
func maskErrorLine(line string) (masked string, codes []errorCode) {
	output := make([]byte, 0, len(line))
	var token errorToken
	previousEnd, followsMask := 0, false
	for start := 0; start < len(line); {
		addressLength := measureAddress(line[start:], token.label)
		end := start + addressLength
		if addressLength == 0 {
			end += measureToken(line[start:])
		}
		if end == start {
			start++
			continue
		}
		token.text, token.before, token.after = line[start:end], line[:start], line[end:]
		token.separator = line[previousEnd:start]
		isCode := addressLength == 0 && token.isCode()
		isMasked := !isCode && (addressLength > 0 || token.isVariable())
		switch {
		case !isMasked:
			output = append(append(output, token.separator...), token.text...)
		case !followsMask || len(token.separator) > 2 || strings.Trim(token.separator, ":/, ") != "":
			output = append(append(output, token.separator...), causeMask...)
		} // adjacent values, such as the parts of a timestamp, share one mask
		if isCode {
			codes = append(codes, errorCode{token.text, len(output)})
		}
		switch {
		case token.isTransparent():
		case isCode || isMasked:
			token.label, token.qualifier = "", ""
		default:
			token.label, token.qualifier = token.text, token.label
		}
		token.followsCode, followsMask = isCode, isMasked
		start, previousEnd = end, end
	}
	return string(append(output, line[previousEnd:]...)), codes
}

// isTransparent reports whether the token can stand between a label and its code, as in "status of 404" and
// "HTTP/1.1 404".
func (t *errorToken) isTransparent() bool {
	return t.text == "of" || t.text == "is" || t.text == "was" || t.text == "with" ||
		t.separator == "/" && strings.EqualFold(t.label, "http")
}

// measureToken returns the length of the word, number, host name or e-mail address that text starts with, or 0.
func measureToken(text string) int {
	length := 0
	for length < len(text) {
		if c := text[length]; isDigit(c) || isLetter(c) || strings.IndexByte("_-+%", c) >= 0 ||
			length > 0 && (c == '.' || c == '@') {
			length++
		} else if strings.HasPrefix(text[length:], "µ") {
			length += len("µ")
		} else {
			break
		}
	}
	return len(strings.TrimRight(text[:length], ".@"))
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

const (
	decimalDigits = "0123456789"
	hexDigits     = decimalDigits + "abcdefABCDEF"
)

func hasDigit(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return '0' <= r && r <= '9' })
}

// consistsOf reports whether text is not empty and has only characters of alphabet.
func consistsOf(text, alphabet string) bool {
	return text != "" && strings.TrimLeft(text, alphabet) == ""
}

func hasAnySuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}
