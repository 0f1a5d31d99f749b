package workflows

import (
	"errors"
	"fmt"
	"iter"

	"github.com/rondo/rondo/internal/expr"
	"github.com/rondo/rondo/internal/model"
)

const (
	maxCachedExpressions = 10_000
	// maxQuotedSourceBytes bounds the text of an expression in an error message.
	maxQuotedSourceBytes = 200
)

// expressionCache compiles and evaluates the CEL expressions of steps. The zero value is ready for use.
type expressionCache struct {
	bySource map[string]*expr.WorkflowExpression
}

func (c *expressionCache) compile(source string) (expression *expr.WorkflowExpression, err error) {
	if expression = c.bySource[source]; expression != nil {
		return expression, nil
	}
	if len(c.bySource) == 0 || len(c.bySource) == maxCachedExpressions {
		c.bySource = map[string]*expr.WorkflowExpression{}
	}
	if expression, err = expr.CompileWorkflowExpression(source); err == nil {
		c.bySource[source] = expression
	}
	return expression, err
}

// iterateExpressions yields the source of each expression of s, with the name that error messages give it.
func iterateExpressions(s *model.Step) iter.Seq2[string, string] {
	return func(yield func(field, source string) bool) {
		if s.Input != "" && !yield("input", string(s.Input)) {
			return
		}
		if s.SleepUntil != "" && !yield("sleepUntil", string(s.SleepUntil)) {
			return
		}
		for i, branch := range s.Decide {
			if branch.When != "" && !yield(fmt.Sprintf("condition %d", i+1), branch.When) {
				return
			}
		}
	}
}

// listReferencedSteps returns the names of the steps whose results the expressions of s may read.
func (c *expressionCache) listReferencedSteps(s *model.Step) (names []string) {
	for _, source := range iterateExpressions(s) {
		if expression, err := c.compile(source); err == nil { // otherwise its evaluation reports the error
			names = append(names, expression.StepNames...)
		}
	}
	return names
}

// evaluateDecision returns the name of the step that the first matching branch of s leads to.
func (c *expressionCache) evaluateDecision(s *model.Step, scope expr.Scope) (string, error) {
	for i, branch := range s.Decide {
		if branch.When == "" {
			return branch.Then, nil
		}
		expression, err := c.compile(branch.When)
		matches := false
		if err == nil {
			matches, err = expression.EvaluateCondition(scope)
		}
		if err != nil {
			return "", fmt.Errorf("condition %d, %s: %w", i+1, model.TruncateText(branch.When, maxQuotedSourceBytes), err)
		} else if matches {
			return branch.Then, nil
		}
	}
	return "", errors.New("no condition is true, and there is no default")
}

// evaluateInput returns the value of s.Input as a JSON document of at most maxBytes.
func (c *expressionCache) evaluateInput(s *model.Step, scope expr.Scope, maxBytes int) (document []byte, err error) {
	expression, err := c.compile(string(s.Input))
	if err == nil {
		document, err = expression.EvaluateJSON(scope, maxBytes)
	}
	if err != nil {
		return nil, fmt.Errorf("input %s: %w", model.TruncateText(string(s.Input), maxQuotedSourceBytes), err)
	}
	return document, nil
}

// evaluateWakeTime returns the value of s.SleepUntil.
func (c *expressionCache) evaluateWakeTime(s *model.Step, scope expr.Scope) (wakeAt model.Time, err error) {
	expression, err := c.compile(string(s.SleepUntil))
	if err == nil {
		wakeAt, err = expression.EvaluateTime(scope)
	}
	if err != nil {
		return 0, fmt.Errorf("sleepUntil %s: %w", model.TruncateText(string(s.SleepUntil), maxQuotedSourceBytes), err)
	}
	return wakeAt, nil
}
