package expr

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// Args is a parsed JSON document. Its numbers keep all their digits.
type Args struct{ value any }

// ParseArgs parses document, which must be valid JSON or empty. An empty document is null.
func ParseArgs(document []byte) (args Args) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	_ = decoder.Decode(&args.value)
	return args
}

// Hash returns a hash of the document that ignores white space, escape sequences and the order of keys.
func (a Args) Hash() string {
	canonical, _ := json.Marshal(a.value) // a value that was parsed from JSON always encodes
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:16])
}

// jsonAdapter converts parsed JSON to CEL values without rounding large integers, which CEL's default adapter does.
// It converts a member of an object or an array each time the expression reads that member.
type jsonAdapter struct {
	budget *Budget
	// roundsToDouble selects the representation of a number that 64 bits may not hold exactly: the nearest double if
	// it is true, and otherwise a string.
	roundsToDouble bool
}

// NativeToValue implements [types.Adapter].
func (a *jsonAdapter) NativeToValue(value any) ref.Val {
	switch value := value.(type) {
	case map[string]any:
		return types.NewStringInterfaceMap(a, value)
	case []any:
		return types.NewDynamicList(a, value)
	case json.Number:
		return a.convertNumber(string(value))
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

func (a *jsonAdapter) convertNumber(text string) ref.Val {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return types.Int(n)
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return types.Uint(n)
	}
	// The adapter also runs outside an evaluation, where addCost must not panic. Its next call enforces the limit.
	a.budget.cost += estimateParseCost(text)
	const maxExactLength = 16 // 15 digits and a decimal point
	if n, err := strconv.ParseFloat(text, 64); err == nil && (a.roundsToDouble || len(text) <= maxExactLength) {
		return types.Double(n)
	}
	return types.String(text)
}

// estimateParseCost returns the cost of parsing text as a double. It is 0 for an ordinary number. With more than 19
// significant digits, [strconv.ParseFloat] may fall back to arbitrary-precision arithmetic.
func estimateParseCost(text string) int {
	const maxFastDigits, slowParseCost = 19, 50
	digits := strings.TrimLeft(text, "+-0.")
	if exponentIndex := strings.IndexAny(digits, "eE"); exponentIndex >= 0 {
		digits = digits[:exponentIndex]
	}
	if len(digits)-strings.Count(digits, ".") > maxFastDigits {
		return slowParseCost + len(text)/bytesPerOperation
	}
	return len(text) / (2 * bytesPerOperation)
}
