package expr

import (
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// buildProgram returns a program that charges its work to the Budget in budgetVariable. It modifies checked.
func buildProgram(env *cel.Env, checked *cel.Ast) (cel.Program, error) {
	// The checker infers int for context.n * 2, although context.n may be a double. Without overload ids, the
	// interpreter selects each overload by the types of the actual arguments.
	for _, reference := range checked.NativeRep().ReferenceMap() {
		reference.OverloadIDs = nil
	}
	insertGuards(checked.NativeRep())
	return env.Program(checked, cel.CustomDecoratorV2(meterNode), cel.EvalOptions(cel.OptOptimize))
}

// meterNode wraps one node of a program so that its evaluation is charged. Each wrapper keeps the interfaces of node
// that CEL's planner tests for.
func meterNode(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	switch node := node.(type) {
	case interpreter.InterpretableConst, meteredAttribute:
		return node, nil
	case interpreter.InterpretableAttribute:
		return meteredAttribute{node}, nil
	case interpreter.InterpretableConstructor:
		return meteredNode{node, len(node.InitVals())}, nil
	case interpreter.InterpretableCall:
		if apply := guards[node.Function()]; apply != nil {
			return customCall{id: node.ID(), args: node.Args(), apply: apply, isGuard: true}, nil
		}
		if apply := customOperators[node.Function()]; apply != nil {
			return customCall{id: node.ID(), args: node.Args(), apply: apply}, nil
		}
		return meteredCall{node}, nil
	}
	return meteredNode{node, 0}, nil
}

// meteredNode charges for the result of a node, and for the members of a list or map literal.
type meteredNode struct {
	interpreter.InterpretableV2
	memberCount int
}

func (m meteredNode) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	budget := getBudget(frame)
	budget.addCost(m.memberCount)
	return budget.chargeValue(m.InterpretableV2.Exec(frame))
}

func (m meteredNode) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, m.Exec)
}

// meteredAttribute charges for the value of a variable or a field.
type meteredAttribute struct {
	interpreter.InterpretableAttribute
}

func (m meteredAttribute) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	return getBudget(frame).chargeValue(m.InterpretableAttribute.Exec(frame))
}

func (m meteredAttribute) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, m.Exec)
}

// meteredCall charges for the result of a function that CEL implements.
type meteredCall struct{ interpreter.InterpretableCall }

func (m meteredCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	return getBudget(frame).chargeValue(m.InterpretableCall.Exec(frame))
}

func (m meteredCall) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, m.Exec)
}

// customFunction implements a function of one or two arguments. b is nil if there is only one.
type customFunction func(budget *Budget, a, b ref.Val) ref.Val

// customCall is a call of a function in customOperators or guards.
type customCall struct {
	id    int64
	args  []interpreter.InterpretableV2
	apply customFunction
	// isGuard is true if the call is not in the user's expression, so that its result costs nothing.
	isGuard bool
}

func (c customCall) ID() int64 { return c.id }

func (c customCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	var values [2]ref.Val
	for i, arg := range c.args {
		if values[i] = arg.Exec(frame); types.IsError(values[i]) {
			return values[i]
		}
	}
	budget := getBudget(frame)
	result := c.apply(budget, values[0], values[1])
	if c.isGuard {
		return result
	}
	return budget.chargeValue(result)
}

func (c customCall) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, c.Exec)
}
