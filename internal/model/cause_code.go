package model

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file recognizes the codes that [ExtractCause] keeps.

var (
	// prefixedCode matches the codes that need no label. An arbitrary prefix would also match ids, such as ORD-00001.
	prefixedCode = regexp.MustCompile(`^((ORA|PLS|TNS|DPI|DPY|NJS)-\d{3,5}|E1\d{4}|SIGUSR\d|(?i:http|status)[_-]?\d{3})$`)
	// symbolicCode matches what is a code after a label: 42P01, E42, ERR_42 or 0xC0000005.
	symbolicCode = regexp.MustCompile(`^([0-9A-Z]{5}|[A-Z][A-Z_-]{0,19}\d{1,5}|0x[0-9a-fA-F]{1,8})$`)
	// enhancedStatus matches an SMTP status of RFC 3463, such as 5.1.1.
	enhancedStatus = regexp.MustCompile(`^[45]\.\d{1,3}\.\d{1,3}$`)

	codeLabelSuffixes = strings.Fields("status code errno signal sqlstate")
	codeLabels        = strings.Fields("http https smtp grpc exit exited rc")
	// ambiguousLabels also precede quantities, as in "returned 404 rows".
	ambiguousLabels = strings.Fields("error err answered returned responded replied response got received failed")
	// dataQualifiers make "code" the name of a value, as in "zip code 94107".
	dataQualifiers = strings.Fields("zip post postal area country bar promo coupon discount product item sku " +
		"verification confirmation invite tracking")
)

// isCodeLabel reports whether a word, in lower case, is followed by a code.
func isCodeLabel(word string) bool {
	return slices.Contains(codeLabels, word) || hasAnySuffix(word, codeLabelSuffixes...)
}

// isCode reports whether the token is a numeric status, exit or error code. Codes without digits are never masked.
func (t *errorToken) isCode() bool {
	const maxCodeLength, maxSeparatorLength = 25, len(`\": \"`)
	if len(t.text) > maxCodeLength || !hasDigit(t.text) || t.isTransparent() {
		return false
	}
	label, qualifier := strings.ToLower(t.label), strings.ToLower(t.qualifier)
	if len(t.separator) > maxSeparatorLength || strings.ContainsAny(t.separator, ",;/") {
		label = ""
	}
	if prefix, isCode := strings.CutSuffix(label, "code"); isCode {
		if prefix = strings.TrimRight(prefix, "_-"); prefix != "" {
			qualifier = prefix
		}
		if slices.Contains(dataQualifiers, qualifier) {
			return false
		}
	}
	digits := strings.TrimPrefix(t.text, "-")
	if !consistsOf(digits, decimalDigits) {
		return isCodeLabel(label) && symbolicCode.MatchString(t.text) ||
			isLetter(t.text[0]) && prefixedCode.MatchString(t.text) ||
			(t.followsCode || isCodeLabel(label)) && enhancedStatus.MatchString(t.text)
	}
	if isCodeLabel(label) {
		return len(digits) <= 5 || qualifier == "exit" || qualifier == "error" // Windows has exit codes of 32 bits
	}
	if (label == "error" || label == "err") && t.separator == " " {
		return len(digits) <= 5 && !t.precedesUnit()
	}
	return t.isReplyStatus(label)
}

// isReplyStatus reports whether a number without a code label is the status of an HTTP or SMTP reply.
func (t *errorToken) isReplyStatus(label string) bool {
	status, _ := strconv.Atoi(t.text)
	if len(t.text) != 3 || status < 100 || status > 599 || isIDLabel(t.label) {
		return false
	}
	// The capitalization of the reason phrase distinguishes "404 Not Found" from "order 404 not found".
	reason := http.StatusText(status)
	if reason != "" && strings.HasPrefix(strings.TrimLeft(t.after, " :(-"), reason) {
		return true
	}
	if status < http.StatusMultipleChoices || t.precedesUnit() {
		return false
	}
	return t.before == "" || slices.Contains(ambiguousLabels, label) || hasAnySuffix(label, "error", "exception") ||
		strings.HasSuffix(t.before, ": ") && strings.HasPrefix(t.after, " ") ||
		t.separator == " (" && strings.HasPrefix(t.after, ")") && strings.HasSuffix(t.before, reason+" (") && reason != ""
}

// precedesUnit reports whether the token is a quantity, as in "500 rows" and "404 of 1000".
func (t *errorToken) precedesUnit() bool {
	rest, hasSpace := strings.CutPrefix(t.after, " ")
	word := rest[:measureToken(rest)]
	isPlural := strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss") && word == strings.ToLower(word)
	return hasSpace && (isPlural || word == "of")
}
