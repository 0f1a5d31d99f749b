package api_test

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func TestSubmitOptionsKeepDocumentedNames(t *testing.T) {
	var actual []string
	for _, option := range api.AllSubmitOptions {
		actual = append(actual, fmt.Sprint(option.Name, " ", option.Header, " --", option.Flag, " ", option.Type))
	}
	assert.Subset(t, actual, []string{
		"delay Rondo-Delay --delay duration",
		"runAt Rondo-Run-At --at time",
		"expiresIn Rondo-Expires-In --expires-in duration",
		"expiresAt Rondo-Expires-At --expires-at time",
		"idempotentId Rondo-Idempotent-Id --idempotent-id string",
		"dedupFor Rondo-Dedup-For --dedup-for duration",
		"routingKey Rondo-Routing-Key --routing-key string",
		"bizNo Rondo-Biz-No --biz-no string",
		"key Rondo-Key --key string",
		"priority Rondo-Priority --priority int",
		"error Rondo-Failure --error string",
	})
}

// parseSingleOption returns the parsed options of a report in which only option is set, to text.
func parseSingleOption(option api.SubmitOption, text string) (model.SubmitOptions, error) {
	var options api.SubmitOptions
	if err := option.SetValue(&options, text); err != nil {
		return model.SubmitOptions{}, err
	}
	return options.Parse(true)
}

func TestEverySubmitOptionIsParsedAndValidated(t *testing.T) {
	samplesByType := map[string]struct {
		valid      string
		expected   any
		malformed  string
		outOfRange string
	}{
		"duration": {"5m", 5 * time.Minute, "soon", "900000h"},
		"time":     {"2027-01-04T10:00:00Z", model.FromTime(time.Date(2027, 1, 4, 10, 0, 0, 0, time.UTC)), "noon", "9999-06-01T00:00:00Z"},
		"int":      {"7", 7, "high", "1000000000"},
		"string":   {"a", "a", "", strings.Repeat("a", model.MaxKeyBytes+1)},
	}
	for index, option := range api.AllSubmitOptions {
		t.Run(option.Name, func(t *testing.T) {
			samples, isSupported := samplesByType[option.Type]
			require.True(t, isSupported, "unsupported option type %s", option.Type)
			assert.NotEmpty(t, option.Help)

			var options api.SubmitOptions
			require.NoError(t, option.SetValue(&options, samples.valid))
			assert.Contains(t, api.EncodeFields(options), option.Name, "the JSON key must equal the query parameter")

			parsed, err := options.Parse(true)
			require.NoError(t, err)
			assert.Equal(t, samples.expected, reflect.ValueOf(parsed.SubmitFields).Field(index).Interface())
			assert.NoError(t, parsed.ValidateOptions())

			if samples.malformed != "" {
				_, err = parseSingleOption(option, samples.malformed)
				assert.ErrorContains(t, err, option.Name)
			}
			if option.Name != "error" { // the service truncates a long error text instead of rejecting it
				parsed, err = parseSingleOption(option, samples.outOfRange)
				assert.Error(t, cmp.Or(err, parsed.ValidateOptions()), "the option has no limit")
			}
		})
	}
}

func TestParseWithoutOptionsDoesNotAllocate(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		var options api.SubmitOptions
		_, _ = options.Parse(false)
	}))
}
