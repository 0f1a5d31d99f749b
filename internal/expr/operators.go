package expr

import (
	"slices"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// customOperators replaces CEL's implementation of two kinds of function: those that traverse a whole list or map,
// which must be charged member by member, and arithmetic, which must accept mixed numeric types.
var customOperators = map[string]customFunction{
	operators.Add:      addValues,
	operators.Subtract: newArithmeticOperator("-", traits.Subtractor.Subtract),
	operators.Multiply: newArithmeticOperator("*", traits.Multiplier.Multiply),
	operators.Divide:   newArithmeticOperator("/", traits.Divider.Divide),
	operators.Modulo:   newArithmeticOperator("%", traits.Modder.Modulo),
	operators.Equals:   func(budget *Budget, a, b ref.Val) ref.Val { return types.Bool(isEqual(budget, a, b)) },
	operators.NotEquals: func(budget *Budget, a, b ref.Val) ref.Val {
		return types.Bool(!isEqual(budget, a, b))
	},
	operators.In: testMembership,
	"sum":        func(budget *Budget, list, _ ref.Val) ref.Val { return sumList(budget, list) },
}

func isNumber(value ref.Val) bool {
	valueType := value.Type()
	return valueType == types.IntType || valueType == types.UintType || valueType == types.DoubleType
}

// unifyNumberTypes converts two numbers to a common type, because JSON does not distinguish 1 from 1.0.
// Two integers remain integers if int or uint can represent both. Other values are returned unchanged.
func unifyNumberTypes(a, b ref.Val) (ref.Val, ref.Val) {
	if a.Type() == b.Type() || !isNumber(a) || !isNumber(b) {
		return a, b
	}
	if a.Type() != types.DoubleType && b.Type() != types.DoubleType {
		for _, integerType := range []ref.Type{types.IntType, types.UintType} {
			x, y := a.ConvertToType(integerType), b.ConvertToType(integerType)
			if !types.IsError(x) && !types.IsError(y) {
				return x, y
			}
		}
	}
	return a.ConvertToType(types.DoubleType), b.ConvertToType(types.DoubleType)
}

// newArithmeticOperator returns a function that unifies the types of its operands and then calls apply.
// symbol names the operator in the error for operands that do not support it.
func newArithmeticOperator[T any](symbol string, apply func(T, ref.Val) ref.Val) customFunction {
	return func(_ *Budget, a, b ref.Val) ref.Val {
		x, y := unifyNumberTypes(a, b)
		if operand, isSupported := x.(T); isSupported {
			return apply(operand, y)
		}
		return types.NewErr("no such overload: %s %s %s", a.Type().TypeName(), symbol, b.Type().TypeName())
	}
}

var applyAddition = newArithmeticOperator("+", traits.Adder.Add)

// addValues implements +. It concatenates two lists by copying them. CEL would return a view of both in constant time,
// so that a few operations could build a list of any length.
func addValues(budget *Budget, a, b ref.Val) ref.Val {
	first, isFirstList := a.(traits.Lister)
	second, isSecondList := b.(traits.Lister)
	if _, isAccumulator := a.(traits.MutableLister); isAccumulator || !isFirstList || !isSecondList {
		return applyAddition(budget, a, b)
	}
	elements := slices.AppendSeq(slices.Collect(budget.iterateMembers(first)), budget.iterateMembers(second))
	return types.NewRefValList(types.DefaultTypeAdapter, elements)
}

// sumList returns the sum of a list of numbers, which is an integer if all of them are.
// It skips null, which is the result of a failed shard.
func sumList(budget *Budget, value ref.Val) ref.Val {
	list, isList := value.(traits.Lister)
	if !isList {
		return types.NewErr("sum requires a list, but its operand has type %s", value.Type().TypeName())
	}
	var total ref.Val = types.IntZero
	for element := range budget.iterateMembers(list) {
		if isNumber(element) {
			total = applyAddition(budget, total, element)
		} else if element.Type() != types.NullType {
			total = types.NewErr("sum requires numbers, but an element has type %s", element.Type().TypeName())
		}
		if types.IsError(total) {
			break
		}
	}
	return total
}

// testMembership implements "value in container".
func testMembership(budget *Budget, value, container ref.Val) ref.Val {
	switch container := container.(type) {
	case traits.Mapper:
		return container.Contains(value)
	case traits.Lister:
		for element := range budget.iterateMembers(container) {
			if isEqual(budget, element, value) {
				return types.True
			}
		}
		return types.False
	}
	return types.NewErr("in requires a list or an object, but its operand has type %s", container.Type().TypeName())
}

func isEqual(budget *Budget, a, b ref.Val) bool {
	if a.Type() == b.Type() {
		budget.chargeContents(a)
	}
	return compareMembers(a, b) == types.True
}

// compareMembers is like [types.Equal], but compares all members of two maps even after a difference. CEL stops at the
// first difference in Go's random map order, so the cost of the numbers that it has parsed by then would vary.
func compareMembers(a, b ref.Val) ref.Val {
	switch a := a.(type) {
	case *types.Optional:
		if b, isOptional := b.(*types.Optional); isOptional && a.HasValue() && b.HasValue() {
			return compareMembers(a.GetValue(), b.GetValue())
		}
	case traits.Lister:
		if b, isList := b.(traits.Lister); isList && a.Size() == b.Size() {
			for i := range a.Size().(types.Int) {
				if compareMembers(a.Get(i), b.Get(i)) == types.False {
					return types.False
				}
			}
			return types.True
		}
	case traits.Mapper:
		if b, isMap := b.(traits.Mapper); isMap && a.Size() == b.Size() {
			result := types.True
			for iterator := a.Iterator(); iterator.HasNext() == types.True; {
				key := iterator.Next()
				if value, found := b.Find(key); !found || compareMembers(a.Get(key), value) == types.False {
					result = types.False
				}
			}
			return result
		}
	}
	return types.Equal(a, b)
}
