package audit

import (
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

// mostCached bounds each cache. A rule that reads names would otherwise fill it for as long as a log is followed.
const mostCached = 1 << 18

// class stands for the objects that a rule cannot tell apart. Two classes may have one key, which costs only time.
type class struct {
	key string
	// value is one of the objects, or the error that the log does not show them.
	value ref.Val
	// facts are what the rule reads of them, in words.
	facts []string
}

type classKey struct {
	of  *objectType
	key string
}

// ruleInput is all that an evaluation of a pairwise rule depends on. neighbour is nil for a pod that is alone.
type ruleInput struct{ pod, node, namespace, neighbour *class }

// evaluation is what a rule says of a pod at one moment.
type evaluation struct {
	result Result
	reason string // why it is unknown
}

// evaluator evaluates one rule, and remembers the results.
type evaluator struct {
	*Rule
	// revision is the rules revision of the writer whose objects are judged.
	revision    uint32
	classes     map[classKey]*class
	evaluations map[ruleInput]evaluation
	scratch     []byte

	// A node's pods are often alike, so the same input tends to come many times in a row.
	lastInput      ruleInput
	lastEvaluation evaluation
}

func newEvaluator(rule *Rule, revision uint32) *evaluator {
	return &evaluator{Rule: rule, revision: revision, classes: map[classKey]*class{}, evaluations: map[ruleInput]evaluation{}}
}

// classOf returns the class of an object, which is nil if it does not exist. It returns before if that still fits.
func (e *evaluator) classOf(t *objectType, value eventlog.Object, before *class) *class {
	reads := e.reads[t]
	lack := e.lackOf(t, reads, value)
	e.scratch = append(e.scratch[:0], lack...)
	if lack == "" {
		for _, r := range reads {
			e.scratch = append(r.appendValue(e.scratch, value), ',')
		}
	}
	if before != nil && before.key == string(e.scratch) {
		return before
	}
	if known := e.classes[classKey{of: t, key: string(e.scratch)}]; known != nil {
		return known
	}
	made := &class{key: string(e.scratch), value: types.NewErrFromString(lack)}
	if lack == "" {
		made.value = object{of: t, value: value}
		for _, r := range reads {
			made.facts = append(made.facts, fmt.Sprintf("%s.%s: %s", t.variable, r, r.appendValue(nil, value)))
		}
	}
	remember(e.classes, classKey{of: t, key: made.key}, made)
	return made
}

// lackOf says why the log does not show what the rule reads of an object, or returns "" if it does.
func (e *evaluator) lackOf(t *objectType, reads []read, value eventlog.Object) string {
	for _, r := range reads {
		switch {
		case value == nil:
			return fmt.Sprintf("the pod's %s does not exist in the record", t.kind)
		case r.field.revision > e.revision:
			return fmt.Sprintf("the version of Berth that wrote this part of the log did not record %s.%s", t.variable, r)
		case !r.field.inSummary && trim.IsSummary(value):
			return fmt.Sprintf("a pod's namespace was over its limit, so the pod was logged as a summary, without %s", r)
		}
	}
	return ""
}

// ask returns the evaluation for a pod that has one neighbour, or none.
func (e *evaluator) ask(input ruleInput) evaluation {
	if input == e.lastInput {
		return e.lastEvaluation
	}
	v, known := e.evaluations[input]
	if !known {
		var neighbours []ref.Val
		if input.neighbour != nil {
			neighbours = append(neighbours, input.neighbour.value)
		}
		v = e.evaluate(input, neighbours)
		remember(e.evaluations, input, v)
	}
	e.lastInput = input
	e.lastEvaluation = v
	return v
}

// evaluate runs the rule, with these neighbours in the place of the input's.
func (e *evaluator) evaluate(input ruleInput, neighbours []ref.Val) evaluation {
	value, _, err := e.program.Eval(map[string]any{
		podVariable:        input.pod.value,
		nodeVariable:       input.node.value,
		namespaceVariable:  input.namespace.value,
		neighboursVariable: types.NewRefValList(types.DefaultTypeAdapter, neighbours),
	})
	switch {
	case err != nil:
		return evaluation{result: Unknown, reason: err.Error()}
	case value == types.True:
		return evaluation{result: Passed}
	default:
		return evaluation{result: Violated}
	}
}

func remember[Key comparable, Value any](cache map[Key]Value, key Key, value Value) {
	if len(cache) >= mostCached {
		clear(cache)
	}
	cache[key] = value
}
