package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"

	"github.com/berth-scheduler/berth/eventlog/trim"
)

// absent stands for the value of a key that a map lacks.
const absent = "<none>"

var (
	accessOperators     = []string{operators.Index, operators.OptIndex, operators.OptSelect}
	comparisonOperators = []string{operators.Equals, operators.NotEquals, operators.In}
)

// read is a field that a rule reads, or just one key of it, such as one label.
type read struct {
	field *field
	key   string // empty for the whole field
}

func (r read) String() string {
	if r.key == "" {
		return r.field.name
	}
	return fmt.Sprintf("%s[%q]", r.field.name, r.key)
}

// appendValue appends what is read of an object, as text. Different values give different texts.
func (r read) appendValue(text []byte, object any) []byte {
	value := r.field.get(object)
	if r.key == "" {
		return appendValue(text, value)
	}
	entry, present := value.(map[string]string)[r.key]
	if !present {
		return append(text, absent...)
	}
	return strconv.AppendQuote(text, entry)
}

func appendValue(text []byte, value any) []byte {
	switch value := value.(type) {
	case bool:
		return strconv.AppendBool(text, value)
	case string:
		return strconv.AppendQuote(text, value)
	case []string:
		return fmt.Appendf(text, "%q", value)
	case map[string]string:
		return appendMap(text, value)
	case map[string]float64:
		return appendMap(text, value)
	case []object:
		text = append(text, '[')
		for _, item := range value {
			fields := map[string]any{}
			for _, f := range item.of.fields {
				fields[f.name] = f.get(item.value)
			}
			text = appendMap(text, fields)
		}
		return append(text, ']')
	default:
		return fmt.Append(text, value)
	}
}

func appendMap[Value any](text []byte, entries map[string]Value) []byte {
	text = append(text, '{')
	for i, key := range slices.Sorted(maps.Keys(entries)) {
		if i > 0 {
			text = append(text, ", "...)
		}
		text = append(strconv.AppendQuote(text, key), ": "...)
		text = appendValue(text, entries[key])
	}
	return append(text, '}')
}

// findReads fills in r.reads. It refuses whatever would let the rule learn more of an object than they say.
func (r *Rule) findReads(tree *ast.AST) *compileFailure {
	r.reads = map[*objectType][]read{}
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.AllMatcher()) {
		if err := cmp.Or(refuseHiddenReads(e), r.addRead(e)); err != nil {
			where, _ := tree.SourceInfo().GetOffsetRange(e.ID())
			return &compileFailure{err: err, offset: int(where.Start)}
		}
	}
	return nil
}

func refuseHiddenReads(e ast.NavigableExpr) error {
	function := functionOf(e)
	comparesObjects := slices.Contains(comparisonOperators, function) && holdsObject(e.Children()[0].Type())
	switch {
	case function == overloads.TypeConvertDyn:
		return errors.New("dyn() is not allowed, since it hides which fields the rule reads")
	case comparesObjects:
		return errors.New("whole objects cannot be compared; compare a field, such as uid")
	case e.Type().Kind() == types.DynKind && (e.Kind() == ast.SelectKind || slices.Contains(accessOperators, function)):
		return errors.New("it reads a part of a value whose type is not known, which hides which fields the rule reads")
	default:
		return nil
	}
}

func holdsObject(t *types.Type) bool {
	return typeNamed(t.TypeName()) != nil || slices.ContainsFunc(t.Parameters(), holdsObject)
}

// addRead notes the field of a pod, a node or a namespace that an expression selects, if it selects one.
func (r *Rule) addRead(e ast.NavigableExpr) error {
	operand, name := accessOf(e)
	if operand == nil {
		return nil
	}
	operandType := operand.Type()
	if operandType.TypeName() == types.OptionalType.TypeName() {
		operandType = operandType.Parameters()[0]
	}
	t := typeNamed(operandType.TypeName())
	if t == nil || t.kind == 0 {
		return nil
	}
	found := read{field: t.field(name)}
	if found.field == nil {
		return errors.Newf("it reads %s.%s, which is not among the recorded fields that a rule can read", t.variable, name)
	}
	if parent, hasParent := e.Parent(); hasParent && found.field.celType == textMap {
		_, found.key = accessOf(parent)
	}
	if err := checkAnnotation(t, found); err != nil {
		return err
	}
	if !slices.Contains(r.reads[t], found) {
		r.reads[t] = append(r.reads[t], found)
	}
	return nil
}

// accessOf takes apart x.name, has(x.name), x['name'], 'name' in x, and their optional forms. Otherwise operand is nil.
func accessOf(e ast.NavigableExpr) (operand ast.NavigableExpr, name string) {
	var key ast.NavigableExpr
	function := functionOf(e)
	switch {
	case e.Kind() == ast.SelectKind:
		return e.Children()[0], e.AsSelect().FieldName()
	case slices.Contains(accessOperators, function):
		operand = e.Children()[0]
		key = e.Children()[1]
	case function == operators.In:
		key = e.Children()[0]
		operand = e.Children()[1]
	default:
		return nil, ""
	}
	literal, isText := key.AsLiteral().(types.String)
	if !isText {
		return nil, ""
	}
	return operand, string(literal)
}

// checkAnnotation refuses an annotation that is not kept, which would always look absent.
func checkAnnotation(t *objectType, r read) error {
	kept := trim.BuiltInAnnotations(t.kind)
	if r.field.name != annotationsField || slices.Contains(kept, r.key) {
		return nil
	}
	err := errors.Newf("it reads %s.%s, which is not recorded", t.variable, r)
	if r.key == "" {
		err = errors.Newf("it reads %s.%s without naming one, and most annotations are not recorded", t.variable, r)
	}
	return errors.WithHintf(err, "All labels are recorded. Of a %s's annotations, these are: %s.", t.kind, cmp.Or(strings.Join(kept, ", "), "none"))
}
