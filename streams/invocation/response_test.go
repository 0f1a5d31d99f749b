package invocation

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
	"github.com/rondo/rondo/streams/invocation/scope"
)

func TestConvertResultKeepsJSONAndQuotesText(t *testing.T) {
	for output, expected := range map[string]string{
		"": "", "\r\n": "", "\uFEFF[1, 2]\n": "[1, 2]", "12": "12", "two\nlines\n": `"two\nlines"`, "{": `"{"`,
	} {
		result, err := ConvertResult([]byte(output), "the reply", 100)
		require.NoError(t, err)
		assert.Equal(t, expected, string(result))
	}
}

func TestConvertResultReturnsJSONWithinLimit(t *testing.T) {
	const maxBytes = 16
	proptest.Check(t, func(t *rapid.T) {
		output := []byte(rapid.String().Draw(t, "text"))
		output = append(output, rapid.SliceOfN(rapid.Byte(), 0, 2).Draw(t, "suffix")...)
		result, err := ConvertResult(output, "the reply", maxBytes)
		switch outcome, _ := scope.ClassifyError(err); {
		case err == nil:
			require.True(t, len(result) == 0 || json.Valid(result) && utf8.Valid(result), "%q", result)
			require.LessOrEqual(t, len(result), maxBytes)
		case outcome == model.OutcomePermanent:
			require.False(t, utf8.Valid(output))
		default:
			require.ErrorIs(t, err, model.TooLarge)
			require.Equal(t, model.OutcomeSucceeded, outcome)
			require.Empty(t, result)
		}
	})
}
