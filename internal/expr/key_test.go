package expr_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/expr"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/proptest"
)

var orderArgs = expr.ParseArgs([]byte(`{
	"order": 9007199254740993123, "big": 9999999999999999999, "huge": 123456789012345678901234, "price": 2.50,
	"long": 1234567890123456789.0, "shop": {"id": "Nord"}, "none": null, "many": ` + buildList(301) + `}`))

func TestKeyEvaluateKeepsAllDigits(t *testing.T) {
	for source, expected := range map[string]string{
		"args.order": "9007199254740993123",
		"args.big":   "9999999999999999999",
		"args.huge":  "123456789012345678901234",
		"args.long":  "1234567890123456789.0",
		"args.price": "2.5",
		`args.shop.id.lowerAscii() + "/" + string(args.order)`: "nord/9007199254740993123",
		`args.?missing.orValue("other")`:                       "other",
	} {
		actual, err := must.For(t).Get(expr.CompileKey(source)).Evaluate(orderArgs)
		assert.NoError(t, err, source)
		assert.Equal(t, expected, actual, source)
	}
}

func TestKeyEvaluateReportsWhyThereIsNoKey(t *testing.T) {
	for source, expected := range map[string]string{
		"args.missing": "no such key: missing",
		"args.none":    "the result has type null_type",
		"args.shop":    "the result has type map",
		`""`:           "the result is an empty string",
		"size(args.many.map(a, args.many.map(b, a + b)))": "the evaluation exceeds the limit of 10000 operations",
	} {
		_, err := must.For(t).Get(expr.CompileKey(source)).Evaluate(orderArgs)
		assert.ErrorContains(t, err, expected, source)
	}
}

func TestCompileKeyRejectsInvalidSource(t *testing.T) {
	for source, expected := range map[string]string{
		`args.s.replace("a", args.s)`:   "replace cannot be used",
		"orderId":                       "at column 1: undeclared reference to 'orderId'",
		"args.":                         "at column 6: Syntax error",
		"args.order > 1":                "the result has type bool",
		strings.Repeat("1+", 600) + "1": "at column 1: expression code point size exceeds limit",
	} {
		_, err := expr.CompileKey(source)
		assert.ErrorContains(t, err, expected, "%.60s", source)
	}
}

func TestHashIgnoresOnlyKeyOrderAndWhiteSpace(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		var members []string
		for _, key := range rapid.SliceOfNDistinct(rapid.String(), 1, 5, rapid.ID).Draw(t, "keys") {
			quotedKey := must.For(t).Get(json.Marshal(key))
			members = append(members, fmt.Sprintf("%s:%d", quotedKey, 1<<60+rapid.IntRange(0, 9).Draw(t, "n")*10))
		}
		computeHash := func(members []string, space string) string {
			return expr.ParseArgs([]byte("[{" + space + strings.Join(members, ","+space) + "}]")).Hash()
		}
		expected := computeHash(members, "")
		require.Equal(t, expected, computeHash(rapid.Permutation(members).Draw(t, "order"), "\r\n\t "))

		members[0] = strings.TrimSuffix(members[0], "6") + "7"
		require.NotEqual(t, expected, computeHash(members, ""), "the last of 19 digits must change the hash")
	})
}
