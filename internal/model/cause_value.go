package model

import (
	"net"
	"net/netip"
	"slices"
	"strings"
)

// This file recognizes the values that [ExtractCause] masks.

var (
	calendarNames = strings.Fields("Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec")
	// domainSuffixes distinguish a host name without a port from a qualified identifier, such as java.io.IOException.
	domainSuffixes = strings.Fields(".com .net .org .io .dev .app .cloud .cn .de .uk .eu .local .internal .svc .test")
	// sourceSuffixes distinguish file:line from host:port.
	sourceSuffixes = strings.Fields(".go .py .js .mjs .ts .java .kt .rb .rs .c .cc .cpp .cs .php .sh")
)

// isVariable reports whether a token that is not a code differs between occurrences of one error.
func (t *errorToken) isVariable() bool {
	const minHexIDLength = 8
	switch {
	case hasDigit(t.text), strings.Contains(t.text, "@"):
		return true
	case len(t.text) >= minHexIDLength && isLetter(t.text[0]) && consistsOf(t.text, hexDigits+"-"):
		return true
	case t.label == "worker" || t.qualifier == "worker" && t.label == "gone":
		return strings.Contains(t.text, "-") // the random suffix of a worker's id may have no digit
	case strings.Contains(t.text, "."):
		return t.label == "lookup" || hasAnySuffix(t.text, domainSuffixes...)
	case len(t.text) == len("Jan") && slices.Contains(calendarNames, t.text):
		return hasDigit(t.after[:min(len(t.after), len(" Jan  2"))])
	}
	// In prose, as in "invalid id: too short", the next word is not the id.
	return isIDLabel(t.label) && strings.ContainsAny(t.separator, `="'`) && !strings.Contains(t.separator, ",")
}

func isIDLabel(word string) bool { return word == "id" || hasAnySuffix(word, "Id", "ID", "_id", "-id") }

// measureAddress returns the length of the URL, IPv6 address, MAC address or host:port that text starts with, or 0.
// label is the previous word.
func measureAddress(text, label string) int {
	if length := measureHexAddress(text); length > 0 {
		return length
	}
	name := text[:measureToken(text)]
	rest, hasColon := strings.CutPrefix(text[len(name):], ":")
	if name == "" || !hasColon {
		return 0
	}
	if strings.HasPrefix(rest, "//") {
		if end := strings.IndexAny(text, " \t\"'<>"); end >= 0 {
			text = text[:end]
		}
		return len(strings.TrimRight(text, ".,:;)"))
	}
	port := rest[:measureToken(rest)]
	isHost := name == "localhost" || label == "tcp" || label == "udp" ||
		strings.Contains(name, ".") && !hasAnySuffix(name, sourceSuffixes...) && !isCodeLabel(strings.ToLower(name))
	if isHost && consistsOf(port, decimalDigits) {
		return len(name) + len(":") + len(port)
	}
	return 0
}

// measureHexAddress returns the length of the IPv6 or MAC address that text starts with, or 0.
func measureHexAddress(text string) int {
	const maxAddressLength = 64
	text = text[:min(len(text), maxAddressLength)]
	if text[0] == '[' {
		address, _, isClosed := strings.Cut(text[1:], "]")
		if _, err := netip.ParseAddr(address); isClosed && err == nil {
			return len(address) + len("[]")
		}
		return 0
	}
	length := 0
	for length < len(text) && strings.IndexByte(hexDigits+":.", text[length]) >= 0 {
		length++
	}
	address := strings.TrimRight(text[:length], ":.")
	if strings.Count(address, ":") < 2 || length < len(text) && isLetter(text[length]) {
		return 0
	}
	if _, err := netip.ParseAddr(address); err != nil {
		if _, err := net.ParseMAC(address); err != nil {
			return 0
		}
	}
	return len(address)
}
