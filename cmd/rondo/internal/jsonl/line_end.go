package jsonl

import "golang.org/x/text/transform"

// lineEndNormalizer is a [transform.Transformer] that converts CR, CRLF and CRCRLF to LF. A Windows program writes
// CRCRLF when it translates line endings twice. The LF is emitted at the first CR, so that a line read from a pipe is
// available without further input.
type lineEndNormalizer struct {
	// pendingCRs counts the consecutive CRs just read, up to 2. The second CR has not been emitted yet.
	pendingCRs int
}

// Reset implements [transform.Transformer].
func (n *lineEndNormalizer) Reset() { n.pendingCRs = 0 }

// Transform implements [transform.Transformer].
func (n *lineEndNormalizer) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	out := dst[:0]
	for i, c := range src {
		if len(out)+2 > len(dst) {
			return len(out), i, transform.ErrShortDst
		}
		if n.pendingCRs == 2 && c != '\n' {
			out = append(out, '\n')
		}
		switch {
		case c == '\r' && n.pendingCRs == 0:
			out = append(out, '\n')
		case c != '\r' && (c != '\n' || n.pendingCRs == 0):
			out = append(out, c)
		}
		if n.pendingCRs = min(2, n.pendingCRs+1); c != '\r' {
			n.pendingCRs = 0
		}
	}
	return len(out), len(src), nil
}
