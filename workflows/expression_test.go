package workflows

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/expr"
	"github.com/rondo/rondo/internal/model"
)

func TestEvaluateInputReturnsExactJSONOrError(t *testing.T) {
	const context = `{"big":[123456789012345678901234567890.10],"id":9007199254740993,"n":0.30000000000000004,"s":"<é>"}`
	steps := map[string]*model.RunStep{
		"shards":  {State: model.StepFailed, IsResultList: true, Failed: 1, Result: []byte(`[1,null,2.5]`)},
		"one":     {State: model.StepSucceeded, Result: []byte(`{"a":1}`)},
		"skipped": {State: model.StepSkipped},
		"large":   {State: model.StepSucceeded, IsResultTooLarge: true, Succeeded: 9},
	}
	scope := expr.Scope{
		RunID: "7", ScheduledAt: time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC), Context: expr.ParseArgs([]byte(context)),
		GetStep: func(name string) *model.RunStep { return steps[name] },
	}
	for input, expected := range map[string]string{
		`"context"`: context,
		`{"id": "context.id + 2", "list": ["run.id", 1, null, true], "at": "run.scheduledAt"}`: `{"at":"2030-01-02T00:00:00Z","id":9007199254740995,"list":["7",1,null,true]}`,
		`{"day": "2030-01-31", "at": "2030-01-31T09:00:00Z", "n": "2030-1"}`:                   `{"at":"2030-01-31T09:00:00Z","day":"2030-01-31","n":2029}`,
		`"context.n > 0.3"`: "true",
		`"[steps.one.result.a * 1.5, 1 - steps.shards.result[2], string(steps.shards.result[2] * 3)]"`: `[1.5,-1.5,"7.5"]`,
		`"[steps.one.result.a / 2, steps.one.result.a / 2.0]"`:                                         "[0,0.5]",
		`"[[1, 18446744073709551614u].sum(), [1u, -2].sum(), [1u, 0.5].sum()]"`:                        "[18446744073709551615,-1,1.5]",
		`"[steps.shards.results.sum(), steps.shards.failed]"`:                                          "[3.5,1]",
		`"[steps.one.results, steps.skipped.results, steps.skipped.result, steps.skipped.state]"`:      `[[{"a":1}],[],null,"skipped"]`,
		`"steps.large.succeeded"`: "9",
		`"steps.large.results"`:   "error: the results of step large are over the limit",
		`"steps.large"`:           "error: the results of step large are over the limit",
		`"context.missing"`:       "error: no such key: missing",
		`"[context.s].sum()"`:     "error: sum requires numbers",
		`"{1: 2}"`:                "error: the keys of a JSON object must be strings",
		`"1.0 / 0.0"`:             "error: unsupported value",
		`"[1, 2, 3].map(a, [1, 2].map(b, context))"`: "error: over the limit of 300 bytes",
	} {
		var s model.Step
		require.NoError(t, json.Unmarshal([]byte(input), &s.Input))
		scope.Budget = expr.NewStepBudget()
		actual, err := new(expressionCache).evaluateInput(&s, scope, 300)
		if expectedErr, isError := strings.CutPrefix(expected, "error: "); isError {
			assert.ErrorContains(t, err, expectedErr, input)
		} else if assert.NoError(t, err, input) {
			assert.Equal(t, expected, string(actual), input)
		}
	}
}
