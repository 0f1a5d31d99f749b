package expr

import (
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/rondo/rondo/internal/model"
)

const messageHint = `an expression can read the body as args, and subject, tokens[0] and headers["NAME"]`

var getMessageEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return newEnvironment(maxKeyExpressionLength, cel.CrossTypeNumericComparisons(true),
		cel.Variable("args", cel.DynType), cel.Variable("subject", cel.StringType),
		cel.Variable("tokens", cel.ListType(cel.StringType)),
		cel.Variable("headers", cel.MapType(cel.StringType, cel.StringType)))
})

// MessageFilter is the compiled when of a trigger. It is safe for concurrent use.
type MessageFilter struct{ program cel.Program }

// CompileMessageFilter compiles source. It rejects a malformed expression, and one whose result cannot be a boolean.
func CompileMessageFilter(source string) (*MessageFilter, error) {
	env, err := getMessageEnvironment()
	if err != nil {
		return nil, err
	}
	checked, err := compileSource(env, source, messageHint)
	if err != nil {
		return nil, err
	}
	if err := validateConditionType(checked.OutputType()); err != nil {
		return nil, err
	}
	program, err := buildProgram(env, checked)
	return &MessageFilter{program}, err
}

// Evaluate reports whether the message of scope passes the filter.
func (f *MessageFilter) Evaluate(scope *MessageScope) (bool, error) {
	return convertCondition(scope.evaluateProgram(f.program, true))
}

// MessageKey is the compiled idempotentId, key or bizNo of a trigger. It is safe for concurrent use.
type MessageKey struct{ program cel.Program }

// CompileMessageKey is [CompileKey] for an expression over a message.
func CompileMessageKey(source string) (*MessageKey, error) {
	env, err := getMessageEnvironment()
	if err != nil {
		return nil, err
	}
	program, err := compileKeyProgram(env, source, messageHint)
	return &MessageKey{program}, err
}

// Evaluate returns the key of the message of scope. An empty result is an error.
func (k *MessageKey) Evaluate(scope *MessageScope) (string, error) {
	result, err := scope.evaluateProgram(k.program, false)
	if err != nil {
		return "", err
	}
	return formatKey(result)
}

// MessageScope is the input of the expressions over one message. It converts a variable when an expression first reads
// it, and is not safe for concurrent use.
type MessageScope struct {
	Message *model.Message
	// Payload is the result of [model.Message.EncodeBody].
	Payload []byte

	args            *Args
	tokens, headers ref.Val
}

func (s *MessageScope) evaluateProgram(program cel.Program, roundsToDouble bool) (ref.Val, error) {
	adapter := jsonAdapter{budget: newBudget(maxKeyCost), roundsToDouble: roundsToDouble}
	result, _, err := program.Eval(&messageActivation{s, adapter})
	return result, err
}

func (s *MessageScope) getArgs() *Args {
	if s.args == nil {
		s.args = new(ParseArgs(s.Payload))
	}
	return s.args
}

func (s *MessageScope) getTokens() ref.Val {
	if s.tokens == nil {
		s.tokens = types.NewStringList(types.DefaultTypeAdapter, strings.Split(s.Message.Subject, "."))
	}
	return s.tokens
}

func (s *MessageScope) getHeaders() ref.Val {
	if s.headers == nil {
		firstValues := make(map[string]string, len(s.Message.Headers))
		for name, values := range s.Message.Headers {
			if len(values) > 0 {
				firstValues[name] = values[0]
			}
		}
		s.headers = types.NewStringStringMap(types.DefaultTypeAdapter, firstValues)
	}
	return s.headers
}

// messageActivation implements [interpreter.Activation] for one evaluation.
type messageActivation struct {
	scope   *MessageScope
	adapter jsonAdapter
}

func (a *messageActivation) Parent() interpreter.Activation { return nil }

func (a *messageActivation) ResolveName(name string) (any, bool) {
	switch name {
	case budgetVariable:
		return a.adapter.budget, true
	case "args":
		return a.adapter.NativeToValue(a.scope.getArgs().value), true
	case "subject":
		return types.String(a.scope.Message.Subject), true
	case "tokens":
		return a.scope.getTokens(), true
	case "headers":
		return a.scope.getHeaders(), true
	}
	return nil, false
}
