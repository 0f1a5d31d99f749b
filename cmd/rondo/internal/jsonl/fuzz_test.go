package jsonl_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/rondo/rondo/cmd/rondo/internal/jsonl"
)

const maxLineBytes = 40

// readAllLines returns the outcome of each yielded line, and its value by line number ("" if the line is invalid).
// fatalLine is the number of the line with a fatal error, or 0.
func readAllLines(file string) (outcomes []string, values map[int]string, fatalLine int) {
	values = map[int]string{}
	for line, err := range jsonl.ReadLines(strings.NewReader(file), maxLineBytes) {
		if outcomes = append(outcomes, fmt.Sprint(line.Number, line.Err == nil, err == nil)); err != nil {
			return outcomes, values, line.Number
		}
		if values[line.Number] = ""; line.Err == nil {
			values[line.Number] = string(line.Value)
		}
	}
	return outcomes, values, 0
}

func FuzzReadLinesLosesNoLineInAnyEncoding(f *testing.F) {
	for _, seed := range []string{
		"1\n2", "# a\n\n {\"é\": \"😀\"} \n// b\n{\n  2\n}\n", "[\n1\n]", "{oops\n[1]\n", strings.Repeat("1", 41) + "\n" + strings.Repeat("2", 40),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		outcomes, values, fatalLine := readAllLines(file)
		if !utf8.ValidString(file) || strings.ContainsAny(file, "\uFEFF\r`~") {
			return
		}
		for i, line := range strings.Split(file, "\n") {
			text := strings.TrimSpace(line)
			value, wasYielded := values[i+1]
			switch isValid := json.Valid([]byte(text)); {
			case i+1 == fatalLine:
				return
			case value != "" && (value != text || !isValid || len(value) > maxLineBytes):
				t.Fatalf("line %d (%q) yielded the incorrect value %q", i+1, line, value)
			case value == "" && isValid && line == text && len(line) <= maxLineBytes:
				t.Fatalf("line %d (%q) is valid but yielded no value", i+1, line)
			case !wasYielded && text != "" && text[0] != '#' && !strings.HasPrefix(text, "//"):
				t.Fatalf("line %d (%q) was skipped without an error", i+1, line)
			}
		}
		withCRLF := strings.ReplaceAll(file, "\n", "\r\n")
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(withCRLF)
		for _, variant := range []string{file + "\n", "\uFEFF" + withCRLF, utf16,
			strings.ReplaceAll(file, "\n", "\r"), strings.ReplaceAll(file, "\n", "\r\r\n")} {
			if actual, _, _ := readAllLines(variant); !slices.Equal(actual, outcomes) {
				t.Fatalf("%q yields %v, but its variant %q yields %v", file, outcomes, variant, actual)
			}
		}
	})
}
