package expr

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/rondo/rondo/internal/model"
)

const (
	// maxStepCost is the maximum number of operations in all expressions of one step. It allows several passes over
	// the results of [model.MaxShards] shards.
	maxStepCost = 1_000_000
	// resultBytesPerOperation is the number of bytes of a step's result that cost one operation to parse.
	resultBytesPerOperation = 64
)

// NewStepBudget returns the budget that all expressions of one workflow step share.
func NewStepBudget() *Budget { return newBudget(maxStepCost) }

// typeProvider declares the types Step and Run, so that the type checker rejects a misspelled or misused field.
// At run time, the values of both types are maps.
type typeProvider struct{ *types.Registry }

var fieldTypesByStruct = map[string]map[string]*types.Type{
	"Step": {
		"state": cel.StringType, "error": cel.StringType, "succeeded": cel.IntType, "failed": cel.IntType,
		"result": cel.DynType, "results": cel.ListType(cel.DynType), "endedAt": cel.TimestampType,
	},
	"Run": {"id": cel.StringType, "scheduledAt": cel.TimestampType, "error": cel.StringType, "timedOut": cel.BoolType},
}

// FindStructType implements [types.Provider].
func (p typeProvider) FindStructType(name string) (*types.Type, bool) {
	if fieldTypesByStruct[name] == nil {
		return p.Registry.FindStructType(name)
	}
	return types.NewTypeTypeWithParam(cel.ObjectType(name)), true
}

// FindStructFieldType implements [types.Provider].
func (p typeProvider) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	if fieldTypesByStruct[name] == nil {
		return p.Registry.FindStructFieldType(name, field)
	}
	fieldType := fieldTypesByStruct[name][field]
	return &types.FieldType{Type: fieldType}, fieldType != nil
}

var getWorkflowEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	registry, err := types.NewRegistry()
	if err != nil {
		return nil, err
	}
	return newEnvironment(model.MaxExpressionLength,
		cel.CustomTypeProvider(typeProvider{registry}), cel.CrossTypeNumericComparisons(true),
		cel.Variable("context", cel.DynType), cel.Variable("run", cel.ObjectType("Run")),
		cel.Variable("steps", cel.MapType(cel.StringType, cel.ObjectType("Step"))),
		cel.Function("sum", cel.MemberOverload("sum", []*cel.Type{cel.ListType(cel.DynType)}, cel.DynType)))
})

// WorkflowExpression is the compiled input or condition of a workflow step. It is safe for concurrent use.
type WorkflowExpression struct {
	// StepNames lists the steps that the expression reads.
	StepNames []string

	program    cel.Program
	resultType *types.Type
	// literal is the value of an expression that is only a literal, and otherwise nil.
	literal ref.Val
}

var hyphenatedStepPattern = regexp.MustCompile(`\bsteps\.(\w+(?:-\w+)+)`)

// CompileWorkflowExpression compiles source. It rejects an expression that is malformed or has a type error.
func CompileWorkflowExpression(source string) (*WorkflowExpression, error) {
	env, err := getWorkflowEnvironment()
	if err != nil {
		return nil, err
	}
	hint := `an expression can read context.FIELD, run.id, run.scheduledAt, run.error, run.timedOut, ` +
		`and steps.NAME or steps["NAME"] with state, result, results, succeeded, failed, error and endedAt`
	if match := hyphenatedStepPattern.FindStringSubmatch(source); match != nil {
		hint = fmt.Sprintf("a hyphen is the subtraction operator: write steps[%q] for a step of that name", match[1])
	}
	checked, err := compileSource(env, source, hint)
	if err != nil {
		return nil, err
	}
	e := &WorkflowExpression{resultType: checked.OutputType(), literal: checked.NativeRep().Expr().AsLiteral()}
	for _, ident := range ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), ast.KindMatcher(ast.IdentKind)) {
		if ident.AsIdent() != "steps" {
			continue
		}
		name, found := findStepName(ident)
		if !found {
			return nil, errors.New(`steps must be followed by a step name, as in steps.NAME or steps["NAME"]`)
		} else if !slices.Contains(e.StepNames, name) {
			e.StepNames = append(e.StepNames, name)
		}
	}
	e.program, err = buildProgram(env, checked)
	return e, err
}

// findStepName returns the field or the literal index that is applied to stepsIdent, the identifier steps.
func findStepName(stepsIdent ast.NavigableExpr) (name string, found bool) {
	switch parent, hasParent := stepsIdent.Parent(); {
	case !hasParent:
	case parent.Kind() == ast.SelectKind:
		return parent.AsSelect().FieldName(), true
	case parent.Kind() == ast.CallKind && parent.AsCall().FunctionName() == operators.Index:
		index, isString := parent.AsCall().Args()[1].AsLiteral().(types.String)
		return string(index), isString
	}
	return "", false
}

// ValidateCondition rejects an expression whose result cannot be a boolean.
func (e *WorkflowExpression) ValidateCondition() error { return validateConditionType(e.resultType) }

func validateConditionType(resultType *types.Type) error {
	if kind := resultType.Kind(); kind != types.BoolKind && kind != types.DynKind {
		return newConditionTypeError(resultType.String())
	}
	return nil
}

// convertCondition converts the outcome of an evaluation to a boolean.
func convertCondition(value ref.Val, err error) (bool, error) {
	if err == nil && value.Type() != types.BoolType {
		err = newConditionTypeError(value.Type().TypeName())
	}
	return value == types.True, err
}

func newConditionTypeError(typeName string) error {
	return fmt.Errorf("the result has type %s, but must be true or false", typeName)
}

// Scope is the input of a [WorkflowExpression].
type Scope struct {
	RunID       string
	ScheduledAt time.Time
	Context     Args
	// RunError is why the run has failed, or "". IsRunTimedOut is true if that is its timeout.
	RunError      string
	IsRunTimedOut bool
	Budget        *Budget
	// GetStep returns a step that is in [WorkflowExpression.StepNames], including its result.
	GetStep func(name string) *model.RunStep
}

func (e *WorkflowExpression) evaluateInScope(scope Scope) (ref.Val, error) {
	steps := map[string]any{}
	for _, name := range e.StepNames {
		step := scope.GetStep(name)
		scope.Budget.cost += len(step.Result) / resultBytesPerOperation
		steps[name] = buildStepFields(name, step)
	}
	adapter := &jsonAdapter{budget: scope.Budget, roundsToDouble: true}
	run := map[string]any{
		"id": scope.RunID, "scheduledAt": scope.ScheduledAt, "error": scope.RunError, "timedOut": scope.IsRunTimedOut,
	}
	value, _, err := e.program.Eval(map[string]any{
		"context":      adapter.NativeToValue(scope.Context.value),
		"steps":        adapter.NativeToValue(steps),
		"run":          adapter.NativeToValue(run),
		budgetVariable: scope.Budget,
	})
	return value, err
}

// buildStepFields returns the value of steps[name]. A result that is unavailable is an error value, so that only an
// expression that reads it fails.
func buildStepFields(name string, step *model.RunStep) map[string]any {
	result := ParseArgs(step.Result).value
	results := result
	switch {
	case step.IsResultTooLarge && step.State == model.StepSucceeded && step.Error != "":
		result = types.NewErr("the result of step %s cannot be read: %s", name, step.Error)
		results = result
	case step.IsResultTooLarge:
		result = types.NewErr("the results of step %s are over the limit of %d bytes", name, model.MaxStepResultBytes)
		results = result
	case step.State == model.StepSkipped, step.State == model.StepPending:
		results = []any{}
	case !step.IsResultList:
		results = []any{result}
	}
	return map[string]any{
		"state": step.State.String(), "error": step.Error, "succeeded": step.Succeeded, "failed": step.Failed,
		"result": result, "results": results, "endedAt": step.EndedAt.ToTime(),
	}
}

// EvaluateCondition returns the result of the expression, which must be a boolean.
func (e *WorkflowExpression) EvaluateCondition(scope Scope) (bool, error) {
	return convertCondition(e.evaluateInScope(scope))
}

// EvaluateJSON returns the result of the expression as a JSON document of at most maxBytes.
func (e *WorkflowExpression) EvaluateJSON(scope Scope, maxBytes int) ([]byte, error) {
	value, err := e.evaluateInScope(scope)
	if err != nil {
		return nil, err
	}
	writer := &jsonWriter{maxBytes: maxBytes}
	if err := writer.writeValue(value); err != nil {
		return nil, err
	}
	return writer.Bytes(), model.ValidateJSON("value", writer.Bytes(), maxBytes)
}
