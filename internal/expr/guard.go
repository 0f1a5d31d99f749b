package expr

import (
	"cmp"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// Some CEL operations take much longer than the size of their result suggests. A guard is a call that is inserted
// around an operand of such an operation. It charges for the operation before that runs, and returns the operand.
// The names of the guards are not valid identifiers, so no expression can call them.
const (
	guardFixedCost    = "#fixedCost"
	guardRange        = "#range"
	guardListLength   = "#listLength"
	guardOptional     = "#optional"
	guardSubstring    = "#substring"
	guardMessageField = "#messageField"
	guardDouble       = "#double"
)

var guards = map[string]customFunction{
	guardFixedCost:    chargeFixedCost,
	guardRange:        sortRange,
	guardListLength:   chargeListLength,
	guardOptional:     chargeNonOptional,
	guardSubstring:    chargeSubstringSearch,
	guardMessageField: chargeMessageField,
	guardDouble:       chargeDoubleParse,
}

const (
	// timeZoneCost is the cost of a time zone argument. CEL loads and parses the zone's file on every call.
	timeZoneCost = 50
	// nodesPerOperation is the number of syntax nodes in a loop body that add one operation to each iteration.
	// It covers the nodes that are not charged individually: literals and field selections.
	nodesPerOperation = 16
	// maxLinearSubstringBytes is the length up to which the search for a substring is charged as linear.
	maxLinearSubstringBytes = 1 << 10
	// comparedBytesPerOperation is the number of bytes that a substring search compares for one operation.
	comparedBytesPerOperation = 32 << 10
)

// timestampGetters lists the methods that have an optional time zone argument.
var timestampGetters = []string{
	overloads.TimeGetFullYear, overloads.TimeGetMonth, overloads.TimeGetDayOfYear, overloads.TimeGetDayOfMonth,
	overloads.TimeGetDate, overloads.TimeGetDayOfWeek, overloads.TimeGetHours, overloads.TimeGetMinutes,
	overloads.TimeGetSeconds, overloads.TimeGetMilliseconds,
}

// guardInserter rewrites a syntax tree in place.
type guardInserter struct {
	factory ast.ExprFactory
	lastID  int64
}

// insertGuards adds the guards to a checked expression.
func insertGuards(checked *ast.AST) {
	g := &guardInserter{factory: ast.NewExprFactory(), lastID: ast.MaxID(checked)}
	ast.PostOrderVisit(checked.Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		switch node.Kind() {
		case ast.ComprehensionKind:
			g.guardLoop(node.AsComprehension())
		case ast.CallKind:
			g.guardCall(node.AsCall())
		case ast.ListKind:
			for _, index := range node.AsList().OptionalIndices() {
				g.wrapInGuard(node.AsList().Elements()[index], guardOptional)
			}
		case ast.StructKind:
			for _, field := range node.AsStruct().Fields() {
				g.wrapInGuard(field.AsStructField().Value(), guardMessageField)
			}
		case ast.MapKind:
			for _, entry := range node.AsMap().Entries() {
				if entry := entry.AsMapEntry(); entry.IsOptional() {
					g.wrapInGuard(entry.Key(), guardOptional)
					g.wrapInGuard(entry.Value(), guardOptional)
				}
			}
		}
	}))
}

func (g *guardInserter) guardLoop(loop ast.ComprehensionExpr) {
	g.wrapInGuard(loop.IterRange(), guardRange)
	if cost := countNodes(loop.LoopStep()) / nodesPerOperation; cost > 0 {
		g.wrapWithCost(loop.LoopCondition(), cost)
	}
}

func (g *guardInserter) guardCall(call ast.CallExpr) {
	switch name, args := call.FunctionName(), call.Args(); {
	case name == operators.Index || name == operators.OptIndex:
		// CEL resolves a variable that is used as an index without evaluating its node. As the argument of a guard,
		// the node is evaluated, and so the length of the key is charged.
		if args[1].Kind() != ast.LiteralKind {
			g.wrapWithCost(args[1], 0)
		}
	case name == overloads.Contains || name == "split":
		g.wrapInGuard(args[0], guardSubstring)
	case name == overloads.TypeConvertDouble && args[0].Kind() != ast.LiteralKind: // CEL converts a literal once
		g.wrapInGuard(args[0], guardDouble)
	case name == "optional.unwrap":
		g.wrapInGuard(args[0], guardListLength)
	case name == "unwrapOpt":
		g.wrapInGuard(call.Target(), guardListLength)
	case slices.Contains(timestampGetters, name) && len(args) == 1:
		g.wrapWithCost(args[0], timeZoneCost)
	}
}

// wrapInGuard replaces node with the call guard(node, extraArgs...).
func (g *guardInserter) wrapInGuard(node ast.Expr, guard string, extraArgs ...ast.Expr) {
	// The type checker's annotations are indexed by id, so the operand keeps the id and the call gets a new one.
	operand := g.factory.CopyExpr(node)
	call := g.factory.NewCall(0, guard, append([]ast.Expr{operand}, extraArgs...)...)
	node.SetKindCase(g.factory.NewUnspecifiedExpr(0))
	node.RenumberIDs(func(int64) int64 { return g.allocateID() })
	node.SetKindCase(call)
}

func (g *guardInserter) wrapWithCost(node ast.Expr, cost int) {
	g.wrapInGuard(node, guardFixedCost, g.factory.NewLiteral(g.allocateID(), types.Int(cost)))
}

func (g *guardInserter) allocateID() int64 {
	g.lastID++
	return g.lastID
}

// countNodes returns the number of syntax nodes in root. A string or bytes literal counts as one node per byte.
func countNodes(root ast.Expr) (count int) {
	ast.PostOrderVisit(root, ast.NewExprVisitor(func(node ast.Expr) {
		count++
		switch literal := node.AsLiteral().(type) {
		case types.String:
			count += len(literal)
		case types.Bytes:
			count += len(literal)
		}
	}))
	return count
}

func chargeFixedCost(budget *Budget, operand, cost ref.Val) ref.Val {
	budget.addCost(int(cost.(types.Int)))
	return operand
}

// sortRange returns the sorted keys of a map that a loop iterates over, and any other operand unchanged.
// CEL would iterate in Go's random order, and would copy all keys even if the loop ends after the first.
func sortRange(budget *Budget, operand, _ ref.Val) ref.Val {
	object, isMap := operand.(traits.Mapper)
	if !isMap {
		return operand
	}
	return types.NewRefValList(types.DefaultTypeAdapter, slices.SortedFunc(budget.iterateMembers(object), compareKeys))
}

// compareKeys orders map keys by the name of their type, and then by value.
func compareKeys(a, b ref.Val) int {
	if comparer, isOrdered := a.(traits.Comparer); isOrdered && a.Type() == b.Type() {
		order, _ := comparer.Compare(b).(types.Int)
		return int(order)
	}
	return cmp.Compare(a.Type().TypeName(), b.Type().TypeName())
}

// chargeListLength charges for a function that reads every element of a list, but may return none of them.
func chargeListLength(budget *Budget, operand, _ ref.Val) ref.Val {
	if list, isList := operand.(traits.Lister); isList {
		budget.addCost(int(list.Size().(types.Int)))
	}
	return operand
}

// chargeNonOptional charges for an operand of [?x] or {?key: x} that is not optional: CEL formats all of it into the
// error message.
func chargeNonOptional(budget *Budget, operand, _ ref.Val) ref.Val {
	if _, isOptional := operand.(*types.Optional); !isOptional {
		budget.chargeContents(operand)
	}
	return operand
}

// chargeSubstringSearch charges for the worst case of a search for a long substring, which compares the substring at
// every offset. The searched string has already been evaluated, so its length is at most maxStringBytes.
func chargeSubstringSearch(budget *Budget, operand, _ ref.Val) ref.Val {
	if substring, _ := operand.(types.String); len(substring) > maxLinearSubstringBytes {
		offsetCount := max(0, budget.maxStringBytes-len(substring))
		budget.addCost(int(int64(offsetCount) * int64(len(substring)) / comparedBytesPerOperation))
	}
	return operand
}

// chargeDoubleParse charges for the conversion of a string to a double.
func chargeDoubleParse(budget *Budget, operand, _ ref.Val) ref.Val {
	if text, isString := operand.(types.String); isString {
		budget.addCost(estimateParseCost(string(text)))
	}
	return operand
}

// chargeMessageField charges for a field of a message literal, such as google.protobuf.ListValue{values: x}: CEL makes
// a deep copy of its value.
func chargeMessageField(budget *Budget, operand, _ ref.Val) ref.Val {
	budget.chargeContents(operand)
	return operand
}
