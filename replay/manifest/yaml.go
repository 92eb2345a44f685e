package manifest

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"go.yaml.in/yaml/v3"
)

const maxDepth = 200

// jsonWriter converts YAML trees to JSON by kubectl's rules. The tree is what
// gives errors their lines, which the usual conversion loses.
type jsonWriter struct {
	// budget bounds the output, because aliases can make a small file enormous.
	budget int
}

func newJSONWriter(inputSize int) *jsonWriter {
	return &jsonWriter{budget: 16<<20 + 64*inputSize}
}

type pair struct{ key, value *yaml.Node }

func (w *jsonWriter) convert(node *yaml.Node) ([]byte, error) { return w.append(nil, node, 0) }

func (w *jsonWriter) spend(node *yaml.Node, depth int) error {
	if w.budget -= 4 + len(node.Value); w.budget < 0 || depth > maxDepth {
		return errors.Newf("line %d: aliases or nesting make the document too large", node.Line)
	}
	return nil
}

func (w *jsonWriter) append(out []byte, node *yaml.Node, depth int) ([]byte, error) {
	node = resolve(node)
	err := w.spend(node, depth)
	switch {
	case err != nil:
		return nil, err
	case node.Kind == yaml.MappingNode:
		return w.appendMapping(out, node, depth)
	case node.Kind != yaml.SequenceNode:
		return appendScalar(out, node)
	}
	out = append(out, '[')
	for i, item := range node.Content {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = w.append(out, item, depth+1); err != nil {
			return nil, err
		}
	}
	return append(out, ']'), nil
}

func (w *jsonWriter) appendMapping(out []byte, node *yaml.Node, depth int) ([]byte, error) {
	pairs, err := w.pairs(node, depth)
	if err != nil {
		return nil, err
	}
	out = append(out, '{')
	for i, p := range pairs {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = w.append(append(appendString(out, p.key.Value), ':'), p.value, depth+1); err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

// pairs returns a mapping's own entries, then those that "<<" merges in and no earlier one overrides.
func (w *jsonWriter) pairs(mapping *yaml.Node, depth int) ([]pair, error) {
	pairs := make([]pair, 0, len(mapping.Content)/2)
	seen := map[string]int{}
	var merged []*yaml.Node
	for both := range slices.Chunk(mapping.Content, 2) {
		key, value := resolve(both[0]), resolve(both[1])
		switch err := w.spend(key, depth); {
		case err != nil:
			return nil, err
		case key.Kind != yaml.ScalarNode:
			return nil, errors.WithHint(errors.Newf("line %d: a key must be text", key.Line), "If this is a template, render it first.")
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case seen[key.Value] > 0:
			return nil, errors.WithHint(errors.Newf("line %d: %q is already set on line %d", key.Line, key.Value, seen[key.Value]),
				"Remove one of them. If they belong to two objects, put a line of --- between these.")
		default:
			pairs, seen[key.Value] = append(pairs, pair{key, value}), key.Line
		}
	}
	for _, source := range merged {
		if source = resolve(source); source.Kind != yaml.MappingNode {
			return nil, errors.Newf("line %d: only a mapping can be merged", source.Line)
		}
		if err := w.spend(source, depth); err != nil {
			return nil, err
		}
		inherited, err := w.pairs(source, depth+1)
		if err != nil {
			return nil, err
		}
		for _, p := range inherited {
			if seen[p.key.Value] == 0 {
				pairs, seen[p.key.Value] = append(pairs, p), p.key.Line
			}
		}
	}
	return pairs, nil
}

func appendScalar(out []byte, node *yaml.Node) ([]byte, error) {
	if node.Style == 0 {
		// kubectl reads YAML 1.1, which has more words for true and false.
		switch node.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			return append(out, "true"...), nil
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			return append(out, "false"...), nil
		}
	}
	switch node.ShortTag() {
	case "!!null":
		return append(out, "null"...), nil
	case "!!bool", "!!int", "!!float":
		var value any
		if err := node.Decode(&value); err != nil {
			return nil, errors.Wrapf(err, "line %d", node.Line)
		}
		encoded, err := json.Marshal(value)
		return append(out, encoded...), errors.Wrapf(err, "line %d", node.Line)
	}
	return appendString(out, node.Value), nil
}

func appendString(out []byte, s string) []byte {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return strconv.AppendQuote(out, s)
	}
	encoded, _ := json.Marshal(s) // a string always marshals
	return append(out, encoded...)
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// child returns the value of a key of a mapping, or nil.
func child(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping != nil && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return resolve(mapping.Content[i+1])
		}
	}
	return nil
}
