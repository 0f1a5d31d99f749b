// Package jsonl reads JSON Lines files. It tolerates comments, blank lines, and the encodings and line endings that
// editors produce.
package jsonl

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rondo/rondo/internal/model"
)

// Line is one line of a file. Number starts at 1. If Err is nil, Value is a valid JSON value.
type Line struct {
	Number int
	Value  []byte
	Err    error
}

// maxScannedLineBytes bounds the search for a line ending, so that infinite input such as /dev/zero fails.
const maxScannedLineBytes = 1 << 30

var ignoredLine = regexp.MustCompile("^(#|//|(```+|~~~+) *[\\w-]*$)")

const onePerLineHint = "write one payload per line; jq -c '.[]' converts an array"

// ReadLines yields every line of file that is not blank, a comment (# or //) or a Markdown fence. Lines end in LF, CRLF
// or CR. A line that is invalid or longer than maxLineBytes has Line.Err set, and iteration continues. An error yielded
// as the second value is fatal and ends the iteration.
func ReadLines(file io.Reader, maxLineBytes int) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
		reader := bufio.NewReader(transform.NewReader(decoded, new(lineEndNormalizer)))
		// A line inside an indented multi-line document can be valid JSON by itself, but must not be accepted as a value.
		// documentStart is the number of the line that opened such a document, or 0. The document continues while lines are
		// indented by more than documentIndent.
		documentStart, documentIndent := 0, 0
		for number, isFirst := 1, true; ; number++ {
			rawLine, size, err := readLine(reader, maxLineBytes)
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(Line{Number: number}, err)
				}
				return
			}
			text := bytes.TrimSpace(rawLine)
			if size <= maxLineBytes && len(text) == 0 || ignoredLine.Match(text) {
				continue
			}
			line := Line{Number: number, Value: text, Err: model.ValidateSize("payload", size, maxLineBytes)}
			if line.Err == nil {
				line.Err = model.ValidateJSON("payload", text, maxLineBytes)
			}
			switch indent, isInvalid := len(rawLine)-len(bytes.TrimLeft(rawLine, " \t")), errors.Is(line.Err, model.Invalid); {
			case documentStart > 0 && indent > documentIndent:
				line.Err = model.Invalid.Errorf("this line continues the JSON value that starts on line %d: %s", documentStart,
					onePerLineHint)
			case isFirst && isInvalid && (string(text) == "{" || text[0] == '[' && isIncompleteJSON(text)):
				yield(line, model.Invalid.Errorf("the JSON value spans multiple lines: %s", onePerLineHint))
				return
			case isInvalid && isIncompleteJSON(text):
				documentStart, documentIndent = number, indent
			case isFirst && size > maxLineBytes && bytes.HasPrefix(text, []byte("[")):
				line.Err = model.TooLarge.Errorf("%v: %s", line.Err, onePerLineHint)
			default:
				documentStart = 0
			}
			if isFirst = false; !yield(line, nil) {
				return
			}
		}
	}
}

// isIncompleteJSON reports whether text is a valid but unterminated prefix of a JSON value.
func isIncompleteJSON(text []byte) bool {
	return errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

// readLine returns the next line and its full size in bytes. text is truncated slightly above maxLineBytes. A line that
// is interrupted by a read error is discarded, because its prefix could also be valid JSON.
func readLine(reader *bufio.Reader, maxLineBytes int) (text []byte, size int, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		if size > maxScannedLineBytes {
			return nil, 0, model.TooLarge.Errorf("the line has no line ending within %d bytes; the limit is %d bytes",
				maxScannedLineBytes, maxLineBytes)
		}
		var part []byte
		part, err = reader.ReadSlice('\n')
		if size += len(part); len(text) <= maxLineBytes+len(byteOrderMark+"\n") {
			text = append(text, part...)
		}
	}
	if err != nil && (size == 0 || !errors.Is(err, io.EOF)) {
		return nil, 0, err
	}
	// Concatenated files have a byte order mark at the start of each part.
	trimmed := bytes.TrimRight(bytes.TrimPrefix(text, []byte(byteOrderMark)), "\n")
	return trimmed, size - (len(text) - len(trimmed)), nil
}

const byteOrderMark = "\uFEFF"
