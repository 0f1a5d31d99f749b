package expr

import (
	"fmt"

	"cel.dev/cel-go/common/types"

	"github.com/rondo/rondo/internal/model"
)

// ValidateTime rejects an expression whose result can be neither a timestamp nor a string, and a string literal that
// is no time.
func (e *WorkflowExpression) ValidateTime() error {
	if text, isString := e.literal.(types.String); isString {
		_, err := model.ParseTime(string(text))
		return err
	}
	if kind := e.resultType.Kind(); kind != types.TimestampKind && kind != types.StringKind && kind != types.DynKind {
		return newTimeTypeError(e.resultType.String())
	}
	return nil
}

// EvaluateTime returns the result of the expression, which must be a timestamp or a string for [model.ParseTime].
func (e *WorkflowExpression) EvaluateTime(scope Scope) (model.Time, error) {
	value, err := e.evaluateInScope(scope)
	if err != nil {
		return 0, err
	}
	switch value := value.(type) {
	case types.Timestamp:
		return model.FromTime(value.Time), nil
	case types.String:
		return model.ParseTime(string(value))
	}
	return 0, newTimeTypeError(value.Type().TypeName())
}

func newTimeTypeError(typeName string) error {
	return fmt.Errorf("the result has type %s, but must be a timestamp or a string like 2030-01-31T09:00:00Z", typeName)
}
