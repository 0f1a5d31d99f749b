package manifest

import (
	"bytes"
	"regexp"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rondo/rondo/internal/model"
)

var errTooManyValues = model.TooLarge.Errorf("there are more values than the limit of %d: split it", MaxValues)

// CountValues returns an upper bound on the number of values in YAML or JSON text, or an error if that exceeds
// [MaxValues]. It must be called before parsing, because the parser allocates several hundred bytes per value. The
// bound holds because every value follows one of the counted indicator characters.
func CountValues(text []byte) (count int, err error) {
	for i, c := range text {
		switch c {
		case ',', ':', '[', '{', '?':
			count++
		case '-':
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= utf8.RuneSelf {
				count++
			}
		}
	}
	if count > MaxValues {
		return 0, errTooManyValues
	}
	return count, nil
}

// normalizeText converts data to UTF-8 with LF line endings, and removes an enclosing Markdown fence. It rejects data
// that exceeds the size limits.
func normalizeText(file string, data []byte) ([]byte, error) {
	if len(data) > MaxBytes {
		return nil, model.TooLarge.Errorf("%s: the manifest is over the limit of %d bytes: split it", file, MaxBytes)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err == nil {
		_, err = CountValues(text)
	}
	if err != nil {
		return nil, model.TooLarge.Errorf("%s: %v", file, err)
	}
	// YAML treats CR and CRLF as LF, so the line numbers in errors must count them too.
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	lineNumber := 0
	for line := range bytes.Lines(text) {
		if lineNumber++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, model.Invalid.Errorf("%s:%d: this is not UTF-8 text: save the file as UTF-8", file, lineNumber)
		}
	}
	return removeFence(text), nil
}

// commonMistakes lists patterns of lines that are frequent causes of a YAML syntax error, with the advice for each.
var commonMistakes = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`: +(\*[^\w]|@)`), `put a value that starts with * or @ in quotes, like cron: "*/5 * * * *"`},
	{regexp.MustCompile(`\\u[dD][89abAB]`), `write the character itself, or one escape for it, like \U0001F600`},
	{regexp.MustCompile(`^[ -]*\w+:\S`), "put a space after the colon"},
	{regexp.MustCompile(`: +[“”„‘’]`), quoteAdvice},
}

const (
	noBreakAdvice = "it has a no-break space: replace it with an ASCII space"
	quoteAdvice   = `it has typographic quotes: write straight ones (")`
)

var parserErrorPrefix = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)

// convertSyntaxError converts err, an error of the YAML parser, to the format file:line: message. It appends advice if
// a line near the error matches commonMistakes.
func convertSyntaxError(file string, text []byte, err error) error {
	parts := parserErrorPrefix.FindStringSubmatch(err.Error())
	reportedLine, _ := strconv.Atoi(parts[1]) // 0 if the error has no line number
	reason := err.Error()[len(parts[0]):]
	lineNumber := 0
	for line := range bytes.Lines(text) {
		// The parser reports the line on which the failed construct starts, and omits the number if that is line 1.
		if lineNumber++; lineNumber > reportedLine+1 {
			break
		}
		for i := 0; i < len(commonMistakes) && lineNumber >= reportedLine; i++ {
			if commonMistakes[i].pattern.Match(line) {
				return model.Invalid.Errorf("%s:%d: %s; %s", file, lineNumber, reason, commonMistakes[i].advice)
			}
		}
	}
	if reportedLine == 0 {
		return model.Invalid.Errorf("%s: %s", file, reason)
	}
	return model.Invalid.Errorf("%s:%d: %s", file, reportedLine, reason)
}

var (
	typographicQuotesPattern = regexp.MustCompile(`^[“”„‘’].*[“”‘’]$`)
	noBreakSpacePattern      = regexp.MustCompile(`^([\pL\pN_.-]+:)?[\x{A0}\x{2007}\x{202F}]`)
)

// describeAmbiguity returns advice if text, an unquoted scalar, has typographic quotes or a no-break space that its
// author probably did not intend. Otherwise it returns "".
func describeAmbiguity(text string) string {
	switch {
	case len(text) == utf8.RuneCountInString(text):
	case typographicQuotesPattern.MatchString(text):
		return quoteAdvice + ", around these if they belong to the text"
	case noBreakSpacePattern.MatchString(text):
		return noBreakAdvice
	}
	return ""
}
