package expr

import (
	"fmt"
	"iter"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// Budget bounds the total cost of one or more evaluations. The unit of cost is an operation, which takes at most about
// a microsecond. Cost depends only on the expression and its input, never on the clock, so an evaluation has the same
// result on every node and in every replay.
//
// CEL's own cost limit is not used: its tracker takes quadratic time in the length of a list, and it charges for a
// call only after the call has returned.
type Budget struct {
	cost, maxCost int
	// maxStringBytes is the length of the longest string that has been charged for.
	maxStringBytes int
}

const (
	// bytesPerOperation is the number of bytes of a string that cost one operation.
	bytesPerOperation = 16
	// budgetVariable is the name of the CEL variable that holds the Budget. It is not a valid identifier, so no
	// expression can read it.
	budgetVariable = "#budget"
)

func newBudget(maxCost int) *Budget { return &Budget{maxCost: maxCost} }

// Cost returns the number of operations charged so far.
func (b *Budget) Cost() int { return b.cost }

// addCost adds operations to the cost, and aborts the evaluation if the cost exceeds maxCost. It aborts with a panic,
// which CEL recovers, because || and && can discard an error value.
func (b *Budget) addCost(operations int) {
	if b.cost += operations; b.cost > b.maxCost {
		b.cost = b.maxCost + 1 // the exact excess can depend on the iteration order of a Go map
		message := fmt.Sprintf("the evaluation exceeds the limit of %d operations", b.maxCost)
		panic(interpreter.EvalCancelledError{Message: message})
	}
}

// chargeValue charges for value, excluding the members of a list or a map, and returns value.
func (b *Budget) chargeValue(value ref.Val) ref.Val {
	length := 0
	switch value := value.(type) {
	case types.String:
		length = len(value)
		b.maxStringBytes = max(b.maxStringBytes, length)
	case types.Bytes:
		length = len(value)
	}
	b.addCost(1 + length/bytesPerOperation)
	return value
}

// chargeContents charges for everything that value contains, recursively. That can be far more than the cost of
// constructing value, because its members can be shared.
func (b *Budget) chargeContents(value ref.Val) {
	switch value := value.(type) {
	case *types.Optional:
		if value.HasValue() {
			b.chargeContents(value.GetValue())
		}
	case traits.Mapper:
		for key := range b.iterateMembers(value) {
			b.chargeContents(b.chargeValue(value.Get(key)))
		}
	case traits.Lister:
		for element := range b.iterateMembers(value) {
			b.chargeContents(element)
		}
	}
}

// iterateMembers yields the elements of a list or the keys of a map, and charges for each.
func (b *Budget) iterateMembers(container traits.Iterable) iter.Seq[ref.Val] {
	return func(yield func(ref.Val) bool) {
		for iterator := container.Iterator(); iterator.HasNext() == types.True; {
			if !yield(b.chargeValue(iterator.Next())) {
				return
			}
		}
	}
}

func getBudget(frame *interpreter.ExecutionFrame) *Budget {
	if budget, found := frame.ResolveName(budgetVariable); found {
		return budget.(*Budget)
	}
	return newBudget(maxKeyCost) // the planner is folding a constant
}
