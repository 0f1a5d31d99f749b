package model

import (
	"regexp"
	"strings"
)

var traceParentPattern = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)

// JoinTrace combines the W3C headers traceparent and tracestate into the value of [Task.Trace]. As the standard
// requires, a malformed parent is dropped without failing the request. A state that is too long or is not printable
// ASCII is also dropped.
func JoinTrace(parent, state string) string {
	const maxStateBytes = 512
	switch {
	case !traceParentPattern.MatchString(parent):
		return ""
	case state == "" || len(state) > maxStateBytes ||
		strings.ContainsFunc(state, func(r rune) bool { return r < ' ' || r > '~' }):
		return parent
	}
	return parent + " " + state
}
