package model

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

var encodeOptions = jsonv2.JoinOptions(json.DefaultOptionsV1(), jsontext.EscapeForHTML(false))

// EncodeJSON is like [json.Marshal], but does not escape <, > and &, so that users' documents are returned byte for
// byte.
func EncodeJSON[T any](value T) ([]byte, error) { return jsonv2.Marshal(value, encodeOptions) }

// ValidateJSON rejects a document that exceeds maxBytes or [MaxJSONDepth], or is not JSON. An empty document is valid,
// and represents null. kind names the document in the error.
func ValidateJSON(kind string, document []byte, maxBytes int) error {
	if err := ValidateSize(kind, len(document), maxBytes); err != nil {
		return err
	}
	if !utf8.Valid(document) {
		return Invalid.Errorf("the %s is not valid JSON: it is not UTF-8 text", kind)
	}
	if len(document) > MaxJSONDepth && measureJSONDepth(document) > MaxJSONDepth {
		return TooLarge.Errorf("the %s is nested more than %d deep", kind, MaxJSONDepth)
	}
	if len(document) > 0 && !gjson.ValidBytes(document) { // faster than json.Valid, and as strict
		return Invalid.Errorf("the %s is not valid JSON: %s", kind, describeSyntaxError(document))
	}
	return nil
}

// describeSyntaxError returns the reason why document, which is valid UTF-8, is not JSON. The error of package json
// would name only the first byte of a multi-byte character.
func describeSyntaxError(document []byte) string {
	err := json.Unmarshal(document, new(json.RawMessage))
	syntaxErr, isSyntaxError := errors.AsType[*json.SyntaxError](err)
	if !isSyntaxError || syntaxErr.Offset < 1 {
		return err.Error()
	}
	for syntaxErr.Offset > 1 && !utf8.RuneStart(document[syntaxErr.Offset-1]) {
		syntaxErr.Offset--
	}
	switch r, _ := utf8.DecodeRune(document[syntaxErr.Offset-1:]); {
	case r == 0:
		return "it contains a NUL byte, as UTF-16 does: save it as UTF-8"
	case r == '\uFEFF':
		return "it has a byte order mark: save it as UTF-8 without one"
	case unicode.Is(unicode.Quotation_Mark, r) && r != '"':
		return fmt.Sprintf(`it has %c at byte %d: write straight double quotes (")`, r, syntaxErr.Offset)
	case r == '`':
		return "it has a backtick: remove the Markdown fence"
	case r == '\u00A0' || r == '\u202F':
		return fmt.Sprintf("it has a no-break space (%U) at byte %d: replace it with an ASCII space",
			r, syntaxErr.Offset)
	case r >= utf8.RuneSelf && r != utf8.RuneError:
		return fmt.Sprintf("it has %q at byte %d, outside a string", r, syntaxErr.Offset)
	}
	return err.Error()
}

// measureJSONDepth returns the nesting depth of document. If the depth does not exceed [MaxJSONDepth], it may return 0
// instead.
func measureJSONDepth(document []byte) (maxDepth int) {
	if bytes.Count(document, []byte("["))+bytes.Count(document, []byte("{")) <= MaxJSONDepth {
		return 0
	}
	for i, depth, inString := 0, 0, false; i < len(document); i++ {
		switch c := document[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
			maxDepth = max(maxDepth, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return maxDepth
}
