package dynamicresources

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/lru"
)

// The CEL library takes hours to parse 1e-999999999, or to compare 1e999999999 with another quantity, and no timeout
// interrupts it. A selector can put such a text together while it runs, and the library's functions cannot be replaced.
// So a selector is rewritten to check each text before it becomes a quantity.
const (
	maxQuantityLength = 1000
	hugeExponent      = `[eE][-+]?0*[1-9]\d{3}`
	// checkedText is the CEL for a text that has passed the check. CEL cannot raise an error, but it names a missing key.
	checkedText = `[%s].map(s, size(s) > %d || s.matches(%q) ? {"": ""}["the quantity is too long, or its exponent is too large"] : s)[0]`
)

var (
	hugeExponentPattern = regexp.MustCompile(hugeExponent)
	guardedExpressions  = lru.New(maxExpressions)
)

// guardedInputs returns copies of the claims and classes, with every selector guarded.
func guardedInputs(plainClaims []*resourcev1.ResourceClaim, plainClasses classes) (claims []*resourcev1.ResourceClaim, guarded classes) {
	for _, c := range plainClaims {
		copied := c.DeepCopy()
		for _, option := range optionsOf(copied.Spec.Devices.Requests...) {
			guardSelectors(option.Selectors)
		}
		claims = append(claims, copied)
	}
	for _, class := range plainClasses {
		copied := class.DeepCopy()
		guardSelectors(copied.Spec.Selectors)
		guarded = append(guarded, copied)
	}
	return claims, guarded
}

func guardSelectors(selectors []resourcev1.DeviceSelector) {
	for _, selector := range selectors {
		if selector.CEL != nil {
			selector.CEL.Expression = guard(selector.CEL.Expression)
		}
	}
}

// guard returns an expression that has the same value, but fails at once on a huge quantity.
func guard(expression string) string {
	if !strings.Contains(expression, "uantity") {
		return expression
	}
	kept, _ := guardedExpressions.Get(expression)
	if guarded, ok := kept.(string); ok {
		return guarded
	}
	guarded := insertChecks(expression)
	guardedExpressions.Add(expression, guarded)
	return guarded
}

// insertChecks leaves an expression as it is if it needs no check, or has a syntax error for the library to report.
func insertChecks(expression string) string {
	// With no macros, the tree holds only what was written, and so can be turned back into text.
	p, err := parser.NewParser(parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true))
	if err != nil {
		return expression
	}
	tree, problems := p.Parse(common.NewTextSource(expression))
	if len(problems.GetErrors()) > 0 {
		return expression
	}
	changed := false
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if argument := uncheckedArgument(e); argument != nil {
			checked := fmt.Sprintf(checkedText, unparse(argument, tree), maxQuantityLength, hugeExponent)
			// An identifier is written out as it is, so one can stand in for any piece of text.
			argument.SetKindCase(ast.NewExprFactory().NewIdent(argument.ID(), checked))
			changed = true
		}
	}))
	if !changed {
		return expression
	}
	return unparse(tree.Expr(), tree)
}

// uncheckedArgument returns the argument of a call that parses a quantity, unless that is a harmless literal.
func uncheckedArgument(e ast.Expr) ast.Expr {
	if e.Kind() != ast.CallKind {
		return nil
	}
	call := e.AsCall()
	name := strings.TrimPrefix(call.FunctionName(), ".")
	if (name != "quantity" && name != "isQuantity") || len(call.Args()) != 1 {
		return nil
	}
	argument := call.Args()[0]
	text, isLiteral := argument.AsLiteral().(types.String)
	if isLiteral && len(text) <= maxQuantityLength && !hugeExponentPattern.MatchString(string(text)) {
		return nil
	}
	return argument
}

// unparse returns "" if it fails, which the library refuses as a selector.
func unparse(e ast.Expr, tree *ast.AST) string {
	text, _ := parser.Unparse(e, tree.SourceInfo())
	return text
}
