package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/rondo/rondo/internal/model"
)

const (
	// maxKeyExpressionLength is the maximum number of characters in a key expression.
	maxKeyExpressionLength = 1000
	// maxKeyCost is the maximum number of operations in one evaluation of a key expression.
	maxKeyCost = 10_000
)

var getKeyEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return newEnvironment(maxKeyExpressionLength, cel.Variable("args", cel.DynType))
})

// KeyExpression is a compiled expression that computes a flow control key, an idempotentId or a bizNo from the
// arguments of a task. It is safe for concurrent use.
type KeyExpression struct{ program cel.Program }

// CompileKey compiles source. It rejects a malformed expression, and one whose result cannot be a string or a number.
func CompileKey(source string) (*KeyExpression, error) {
	env, err := getKeyEnvironment()
	if err != nil {
		return nil, err
	}
	program, err := compileKeyProgram(env, source, "the arguments are args, as in args.orderId")
	return &KeyExpression{program}, err
}

// compileKeyProgram is compileSource for an expression whose result must be a string or a number.
func compileKeyProgram(env *cel.Env, source, hint string) (cel.Program, error) {
	checked, err := compileSource(env, source, hint)
	if err != nil {
		return nil, err
	}
	allowedKinds := []types.Kind{types.DynKind, types.StringKind, types.IntKind, types.UintKind, types.DoubleKind}
	if resultType := checked.OutputType(); !slices.Contains(allowedKinds, resultType.Kind()) {
		return nil, newKeyTypeError(resultType.String())
	}
	return buildProgram(env, checked)
}

func newKeyTypeError(typeName string) error {
	return fmt.Errorf("the result has type %s, but must be a string or a number: "+
		`concatenate the parts, as in args.shop + "/" + string(args.order)`, typeName)
}

// Evaluate returns the key for args. An empty result is an error.
func (k *KeyExpression) Evaluate(args Args) (string, error) {
	adapter := &jsonAdapter{budget: newBudget(maxKeyCost)}
	result, _, err := k.program.Eval(map[string]any{
		"args": adapter.NativeToValue(args.value), budgetVariable: adapter.budget,
	})
	if err != nil {
		return "", err
	}
	return formatKey(result)
}

// formatKey converts the result of an expression to a key.
func formatKey(result ref.Val) (string, error) {
	switch result := result.(type) {
	case types.String:
		if result == "" {
			return "", errors.New("the result is an empty string")
		}
		return string(result), nil
	case types.Int, types.Uint:
		return fmt.Sprint(result.Value()), nil
	case types.Double:
		return strconv.FormatFloat(float64(result), 'f', -1, 64), nil
	}
	return "", newKeyTypeError(result.Type().TypeName())
}

// KeyCache evaluates key expressions, and compiles each source only once.
// The zero value is ready for use. It is safe for concurrent use.
type KeyCache struct{ expressionsBySource sync.Map }

// Evaluate returns the result of the expression source for args. It returns an error that names field if the result
// does not pass [model.ValidateKey].
func (c *KeyCache) Evaluate(field, source string, args Args) (string, error) {
	expression, isCached := c.expressionsBySource.Load(source)
	if !isCached {
		var err error
		if expression, err = CompileKey(source); err != nil {
			return "", err
		}
		c.expressionsBySource.Store(source, expression)
	}
	key, err := expression.(*KeyExpression).Evaluate(args)
	return key, cmp.Or(err, model.ValidateKey(field, key))
}
