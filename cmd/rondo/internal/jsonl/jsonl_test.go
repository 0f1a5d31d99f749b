package jsonl_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/rondo/rondo/cmd/rondo/internal/jsonl"
	"github.com/rondo/rondo/internal/model"
)

func TestReadLines(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("\"é\"\r\n2\r\n")
	for name, c := range map[string]struct{ file, expected string }{
		"no trailing newline":           {"1\n2", "1:1 2:2"},
		"BOM and CRLF":                  {"\uFEFF\"é\"\r\n2\r\n", `1:"é" 2:2`},
		"CR":                            {"1\r\r\r{\"a\":2}\r3\r", `1:1 4:{"a":2} 5:3`},
		"CR, total above the limit":     {strings.Repeat("\r", 9000) + "1\r2", "9001:1 9002:2"},
		"mixed line endings":            {"1\r2\r\n3\r\r\n4\n\r5", "1:1 2:2 3:3 4:4 6:5"},
		"Markdown fence":                {"```jsonl\n1\n2\n```\n", "2:1 3:2"},
		"value on a fence line":         {"```1```\n2", "1:invalid 2:2"},
		"UTF-16":                        {utf16, `1:"é" 2:2`},
		"blanks, comments":              {"# a\n\n  1  \n// b\n\t\n[2]", "3:1 6:[2]"},
		"invalid UTF-8":                 {"\"\xe9\"\n2", "1:invalid 2:2"},
		"line above the limit":          {strings.Repeat("1", 50_000) + "\n2", "1:too_large 2:2"},
		"last line fills the buffer":    {strings.Repeat("1", 8192), "1:too_large"},
		"concatenated files":            {"\uFEFF1\n\uFEFF2\n", "1:1 2:2"},
		"at the limit, CRLF":            {"1\n\uFEFF" + strings.Repeat("1", 100) + "\r\n", "1:1 2:" + strings.Repeat("1", 100)},
		"truncated line":                {"1\n{\"a\":\n2", "1:1 2:invalid 3:2"},
		"multi-line value after line 1": {"1\n{\"a\": [\n  2\n]}\n  3", "1:1 2:invalid 3:invalid 4:invalid 5:3"},
		"multi-line array":              {"[\n  1,\n  2\n]", "stop"},
		"multi-line object":             {"{\n  \"a\":\n  2\n}", "stop"},
	} {
		var actual []string
		for line, err := range jsonl.ReadLines(strings.NewReader(c.file), 100) {
			switch {
			case err != nil:
				actual = append(actual, "stop")
			case line.Err != nil:
				actual = append(actual, fmt.Sprintf("%d:%s", line.Number, model.GetErrorCode(line.Err)))
			default:
				actual = append(actual, fmt.Sprintf("%d:%s", line.Number, line.Value))
			}
		}
		assert.Equal(t, c.expected, strings.Join(actual, " "), name)
	}
}

func TestReadLinesDiscardsLineInterruptedByReadError(t *testing.T) {
	var actual []string
	for line, err := range jsonl.ReadLines(io.MultiReader(strings.NewReader("100\n20"), iotest.ErrReader(io.ErrClosedPipe)), 100) {
		actual = append(actual, fmt.Sprintf("%s %v", line.Value, err))
	}
	assert.Equal(t, []string{"100 <nil>", " " + io.ErrClosedPipe.Error()}, actual)
}

func TestReadLinesErrorNamesPastedCharacter(t *testing.T) {
	for text, expected := range map[string]string{
		"{\"a\":\u00a01}": "no-break space (U+00A0) at byte 6", "{“a”: 1}": "straight double quotes", "`1`": "Markdown fence",
	} {
		var actual error
		for line, err := range jsonl.ReadLines(strings.NewReader(text), 100) {
			require.NoError(t, err)
			actual = line.Err
		}
		assert.ErrorContains(t, actual, expected, "line %q", text)
	}
}
