package audit

import (
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/parser"
)

// costLimit is what Kubernetes allows one evaluation.
const costLimit = 1_000_000

// Rule is an expression that must be true of every placed pod at every moment.
type Rule struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Expression  string `json:"expression"`

	program cel.Program
	// reads are all that the expression can learn of an object. Those of the pod and of its neighbours are one list.
	reads           map[*objectType][]read
	readsNeighbours bool
	pairwise        bool
}

// compileFailure is why an expression is not accepted, and at which of its characters.
type compileFailure struct {
	err    error
	offset int
}

func newEnvironment() (*cel.Env, error) {
	base, err := cel.NewEnv(
		ext.Strings(), ext.Bindings(), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		// A list of mixed types would hide from the compiler which fields are read.
		cel.HomogeneousAggregateLiterals(),
		cel.ASTValidators(cel.ValidateRegexLiterals()),
		cel.EnableMacroCallTracking(),
	)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	env, err := base.Extend(
		cel.CustomTypeProvider(provider{Provider: base.CELTypeProvider()}),
		cel.Variable(podVariable, podType.Type),
		cel.Variable(nodeVariable, nodeType.Type),
		cel.Variable(namespaceVariable, namespaceType.Type),
		cel.Variable(neighboursVariable, cel.ListType(podType.Type)),
	)
	return env, errors.WithStack(err)
}

// compile returns nil if the rule is now ready for use.
func (r *Rule) compile(env *cel.Env) *compileFailure {
	parsed, issues := env.Parse(r.Expression)
	if issues.Err() != nil {
		return failureOf(issues.Errors()[0], r.Expression)
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return explainIssue(issues.Errors()[0], parsed)
	}
	if !checked.OutputType().IsExactType(cel.BoolType) {
		return &compileFailure{err: errors.Newf("the expression must be true or false, but its type is %s", checked.OutputType())}
	}
	tree := checked.NativeRep()
	refused := r.findReads(tree)
	if refused != nil {
		return refused
	}
	root := ast.NavigateAST(tree)
	r.readsNeighbours = mentionsNeighbours(root)
	r.pairwise = isPairwise(root, tree.SourceInfo(), false)
	var err error
	r.program, err = env.Program(checked, cel.CostLimit(costLimit), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return &compileFailure{err: errors.WithStack(err)}
	}
	return nil
}

func failureOf(issue *cel.Error, expression string) *compileFailure {
	message, _, _ := strings.Cut(issue.Message, " (in container")
	err := errors.Newf("%s", message)
	if strings.Contains(message, "undeclared reference") || strings.Contains(message, "reserved identifier") {
		err = errors.WithHint(err, "The variables are pod, node, namespaceObject and neighbours.")
	}
	offset := issue.Location.Column()
	lines := strings.SplitAfter(expression, "\n")
	for _, line := range lines[:min(max(issue.Location.Line()-1, 0), len(lines))] {
		offset += len([]rune(line))
	}
	return &compileFailure{err: err, offset: offset}
}

// explainIssue gives the whole path of an unknown field. Of pod.spec.serviceAccountName, the compiler names only spec.
func explainIssue(issue *cel.Error, parsed *cel.Ast) *compileFailure {
	refused := failureOf(issue, parsed.Source().Content())
	tree := parsed.NativeRep()
	found := ast.MatchDescendants(ast.NavigateAST(tree), func(e ast.NavigableExpr) bool { return e.ID() == issue.ExprID })
	if !strings.HasPrefix(issue.Message, "undefined field") || len(found) == 0 {
		return refused
	}
	path, err := parser.Unparse(wholePath(found[0]), tree.SourceInfo())
	if err != nil {
		return refused
	}
	refused.err = errors.Newf("it reads %s, which is not among the recorded fields that a rule can read", strings.Join(strings.Fields(path), " "))
	// Only a variable's name shows its type here. Anything else is most often a neighbour.
	candidates := []*objectType{podType, taintType, tolerationType}
	for _, t := range objectTypes {
		if t.variable != "" && strings.HasPrefix(path, t.variable+".") {
			candidates = []*objectType{t}
		}
	}
	for _, t := range candidates {
		name := strings.TrimPrefix(t.TypeName(), "berth.")
		refused.err = errors.WithHintf(refused.err, "A %s has: %s.", name, strings.Join(t.fieldNames(), ", "))
	}
	return refused
}

// wholePath extends an expression by the fields, items and macros that follow it.
func wholePath(e ast.NavigableExpr) ast.NavigableExpr {
	for {
		parent, hasParent := e.Parent()
		if !hasParent || parent.Children()[0].ID() != e.ID() {
			return e
		}
		follows := parent.Kind() == ast.SelectKind || parent.Kind() == ast.ComprehensionKind || slices.Contains(accessOperators, functionOf(parent))
		if !follows {
			return e
		}
		e = parent
	}
}

// functionOf returns the function or operator that an expression calls, or "".
func functionOf(e ast.Expr) string {
	if e.Kind() != ast.CallKind {
		return ""
	}
	return e.AsCall().FunctionName()
}
