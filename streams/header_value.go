package streams

import (
	"fmt"
	"strings"
)

// EscapeHeaderValue percent-encodes spaces, control characters, non-ASCII bytes and "%". Typical values are unchanged.
func EscapeHeaderValue(text string) string {
	var escaped strings.Builder
	for _, b := range []byte(text) {
		if b <= ' ' || b > '~' || b == '%' {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}
