package audit

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// isPairwise reports whether an expression holds for a set of neighbours exactly if it holds for none and for each
// alone. That is so of neighbours.all(p, ...) and of !neighbours.exists(p, ...), and it stays so if such parts are
// joined by &&, or with something that does not depend on the neighbours. CEL's errors do not disturb it, because
// false && error is false in either order.
//
// negated says that the question is about the expression's negation.
func isPairwise(e ast.NavigableExpr, source *ast.SourceInfo, negated bool) bool {
	if !mentionsNeighbours(e) {
		return true
	}
	macro := operators.All
	conjunction := operators.LogicalAnd
	if negated {
		macro = operators.Exists
		conjunction = operators.LogicalOr
	}
	parts := e.Children()
	dependent := slices.DeleteFunc(slices.Clone(parts), func(part ast.NavigableExpr) bool { return !mentionsNeighbours(part) })
	if call, isMacro := source.GetMacroCall(e.ID()); isMacro {
		return functionOf(call) == macro && isNeighbours(parts[0]) && len(dependent) == 1
	}
	function := functionOf(e)
	if function == operators.LogicalNot {
		return isPairwise(parts[0], source, !negated)
	}
	partsArePairwise := !slices.ContainsFunc(dependent, func(part ast.NavigableExpr) bool { return !isPairwise(part, source, negated) })
	switch function {
	case conjunction:
		return partsArePairwise
	case operators.LogicalAnd, operators.LogicalOr:
		return partsArePairwise && len(dependent) == 1
	case operators.Conditional:
		return partsArePairwise && !mentionsNeighbours(parts[0])
	default:
		return false
	}
}

func mentionsNeighbours(e ast.NavigableExpr) bool {
	return isNeighbours(e) || slices.ContainsFunc(e.Children(), mentionsNeighbours)
}

// isNeighbours also knows the variable by its absolute name, which begins with a dot.
func isNeighbours(e ast.NavigableExpr) bool {
	return e.Kind() == ast.IdentKind && (e.AsIdent() == neighboursVariable || e.AsIdent() == "."+neighboursVariable)
}
