// Package expr compiles and evaluates users' CEL expressions over the arguments of a task, a message or the state of a
// workflow run. Evaluation is deterministic and bounded by a [Budget]. No other package imports CEL.
package expr

import (
	"fmt"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/ext"
)

// forbiddenFunctions lists the functions whose time or memory can be quadratic in the size of their arguments.
// They would be charged only after they have returned.
var forbiddenFunctions = []string{"replace", "join", "format", "matches", "indexOf", "lastIndexOf"}

// newEnvironment returns a CEL environment for expressions of at most maxLength characters.
func newEnvironment(maxLength int, options ...cel.EnvOption) (*cel.Env, error) {
	return cel.NewEnv(slices.Concat(
		[]cel.EnvOption{cel.OptionalTypes(), ext.Strings(), cel.ParserExpressionSizeLimit(maxLength)}, options)...)
}

// compileSource parses and type-checks source, and rejects calls of forbiddenFunctions.
// hint describes the available variables, and is appended to a syntax or type error.
func compileSource(env *cel.Env, source, hint string) (*cel.Ast, error) {
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("at column %d: %s (%s)", max(0, first.Location.Column())+1, first.Message, hint)
	}
	for _, call := range ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), ast.KindMatcher(ast.CallKind)) {
		if name := call.AsCall().FunctionName(); slices.Contains(forbiddenFunctions, name) {
			return nil, fmt.Errorf("%s cannot be used: its cost is unbounded", name)
		}
	}
	return checked, nil
}
