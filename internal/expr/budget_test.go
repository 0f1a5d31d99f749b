package expr_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/expr"
	"github.com/rondo/rondo/internal/testkit/must"
)

const overLimit = "the evaluation exceeds the limit of 1000000 operations"

// evaluateJSON returns the result of source as JSON, or the text of its error, and the cost of the evaluation.
func evaluateJSON(t *testing.T, source string, context expr.Args) (result string, cost int) {
	t.Helper()
	expression := must.For(t).Get(expr.CompileWorkflowExpression(source))
	scope := expr.Scope{Context: context, ScheduledAt: time.Unix(0, 0), Budget: expr.NewStepBudget()}
	document, err := expression.EvaluateJSON(scope, 100)
	if err != nil {
		return err.Error(), scope.Budget.Cost()
	}
	return string(document), scope.Budget.Cost()
}

// buildList returns a JSON array of length ones.
func buildList(length int) string { return "[1" + strings.Repeat(",1", length-1) + "]" }

func TestBudgetStopsQuadraticAndExponentialExpressions(t *testing.T) {
	// buildDoubling returns an expression that starts with x = initial, applies step 40 times, and evaluates final.
	buildDoubling := func(initial, step, final string) string {
		return "[dyn(" + initial + ")]" + strings.Repeat(".map(x, dyn("+step+"))", 40) + ".map(x, " + final + ")"
	}
	context := expr.ParseArgs([]byte(`{"many": ` + buildList(120_000) + `}`))
	for _, c := range []struct{ source, expected string }{
		{"size(context.many)", "120000"},
		{"context.many.all(n, n > 0)", "true"},
		{"context.many.map(n, n * 2).sum()", "240000"},
		{"[2 in [1] + [2], 3 in [1], 'many' in context, [[1]] == [[1]], context != null]", "[true,false,true,true,true]"},
		{"context.many.all(a, context.many.filter(b, false) == []) || true", overLimit},
		{"context.many.exists(a, 2 in context.many)", overLimit},
		{"context.many.all(a, context.many.sum() > 0)", overLimit},
		{buildDoubling("[1]", "x + x", "x.sum()"), overLimit},
		{buildDoubling("[1]", "x + x", "2 in x"), overLimit},
		{buildDoubling("'a'", "x + x", "size(x)"), overLimit},
		{buildDoubling("1", "[x, x]", "x == x"), overLimit},
		{buildDoubling("1", "{'a': x, 'b': x}", "optional.of(x) in [optional.of(x)]"), overLimit},
	} {
		actual, _ := evaluateJSON(t, c.source, context)
		assert.Equal(t, c.expected, actual, "%.70s", c.source)
	}
}

// Each expression takes far longer than its few syntax nodes and its small result suggest.
func TestBudgetChargesForSlowOperations(t *testing.T) {
	var members []string
	for i := range 1000 {
		members = append(members, fmt.Sprintf(`"k%d": 1`, i))
	}
	context := expr.ParseArgs(fmt.Appendf(nil,
		`{"list": %s, "object": {%s}, "text": "%s", "substring": "%s", "long": 0.%s, "slow": %[6]s, "slowText": "%[6]s"}`,
		buildList(1000), strings.Join(members, ","), strings.Repeat("a", 64_000), strings.Repeat("a", 32_000),
		strings.Repeat("1", 16_000), "1.7976931348623158079372897e308"))
	_, baseCost := evaluateJSON(t, "context.list.map(n, optional.none()).size()", context)
	for _, c := range []struct {
		name, source, expected string
		minCost                int
	}{
		{"time zone", `run.scheduledAt.getHours("Asia/Tokyo")`, "9", 50},
		{"loop over a map that ends early", `context.object.exists(key, true)`, "true", 1000},
		{"long key", `context.object[?context.text].hasValue()`, "false", 4000},
		{"long number", `context.long > 0`, "true", 1000},
		{"number with many significant digits", `context.slow > 0`, "true", 50},
		{"string with many significant digits", `double(context.slowText) > 0.0`, "true", 50},
		{"long literal in a loop", `[1].all(n, "` + strings.Repeat("a", 3200) + `".size() > 0)`, "true", 200},
		{"many literals in a loop", `[1].all(n, ` + strings.Repeat("false||", 400) + `true)`, "true", 50},
		{"long substring", `context.text.contains(context.substring)`, "true", 30_000},
		{"long separator", `context.text.split(context.substring).size()`, "3", 30_000},
		{"unwrapOpt", `context.list.map(n, optional.none()).unwrapOpt()`, "[]", baseCost + 1000},
		{"optional.unwrap", `optional.unwrap(context.list.map(n, optional.none()))`, "[]", baseCost + 1000},
		{"list element that is not optional", `size([?context.list]) > 0 || true`, "true", 1000},
		{"map value that is not optional", `size({?"a": context.list}) > 0 || true`, "true", 1000},
		{"message literal", `size(google.protobuf.ListValue{values: context.list})`, "1000", 1000},
	} {
		actual, cost := evaluateJSON(t, c.source, context)
		assert.Equal(t, c.expected, actual, c.name)
		assert.GreaterOrEqual(t, cost, c.minCost, c.name)
	}
}

func TestOrdinaryLoopCostsSixOperationsPerElement(t *testing.T) {
	measureCost := func(length int) int {
		_, cost := evaluateJSON(t, "context.all(n, n > 0)", expr.ParseArgs([]byte(buildList(length))))
		return cost
	}
	assert.Equal(t, 6*100, measureCost(200)-measureCost(100))
}

func TestLoopOverMapVisitsKeysInSortedOrder(t *testing.T) {
	context := expr.ParseArgs([]byte(`{"h": 8, "c": 3, "a": 1, "g": 7, "e": 5, "b": 2, "f": 6, "d": 4}`))
	for source, expected := range map[string]string{
		"context.map(key, context[key])":                       "[1,2,3,4,5,6,7,8]",
		"{'b': 0, 10: 0, 'a': 0, true: 0, 2: 0}.map(key, key)": `[true,2,10,"a","b"]`,
	} {
		actual, _ := evaluateJSON(t, source, context)
		assert.Equal(t, expected, actual, source)
	}
}

func TestMapComparisonHasDeterministicCost(t *testing.T) {
	context := expr.ParseArgs(fmt.Appendf(nil,
		`{"a": [{"w": %[1]s, "x": %[1]s, "y": %[1]s, "z": 1}], "b": [{"w": %[1]s, "x": %[1]s, "y": %[1]s, "z": 2}]}`,
		"0."+strings.Repeat("1", 30)))
	const source = "[context.a == context.b, context.a == context.a, context.?a == context.?b, {'x': 1} == {'y': 1}]"
	result, expectedCost := evaluateJSON(t, source, context)
	assert.Equal(t, "[false,true,false,false]", result)
	for range 20 {
		_, actualCost := evaluateJSON(t, source, context)
		assert.Equal(t, expectedCost, actualCost)
	}
}
