package config

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/eventlog/text"
)

// document is one YAML or JSON object. Its values follow YAML 1.1, as in all of Kubernetes.
type document struct {
	name string
	json []byte
	// tree knows the lines of the fields. It may be nil.
	tree *yamlv3.Node
}

func parseDocument(name string, data []byte) (*document, error) {
	data, err := text.Decode(data)
	if err != nil {
		return nil, errors.Wrapf(err, "%s", name)
	}
	if json.Valid(data) {
		data = plainJSON(data)
	}
	object, err := toJSON(data)
	if err != nil {
		return nil, errors.Wrapf(err, "%s", name)
	}
	return &document{name: name, json: object, tree: parseTree(data)}, nil
}

func toJSON(data []byte) ([]byte, error) {
	decoder := yamlv2.NewDecoder(bytes.NewReader(data))
	decoder.SetStrict(true)
	var values []any
	for {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, withSyntaxHint(err, data)
		}
		if value != nil {
			values = append(values, value)
		}
	}
	switch {
	case len(values) == 0:
		return nil, errors.New("is empty")
	case len(values) > 1:
		return nil, errors.Newf("holds %d YAML documents, and a configuration is one", len(values))
	}
	single, err := yamlv2.Marshal(values[0])
	if err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(single)
}

// withSyntaxHint names the causes that an editor does not show.
func withSyntaxHint(err error, data []byte) error {
	switch {
	case bytes.ContainsRune(data, '\u00a0'):
		return errors.WithHint(err, "the file has no-break spaces, as text copied from a web page can; use plain spaces")
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte{'{'}):
		return errors.WithHint(err, "if this is JSON, look for a missing comma, quote or bracket, or a comment")
	case bytes.Contains(data, []byte("\n\t")):
		return errors.WithHint(err, "YAML is indented with spaces, not tabs")
	}
	return err
}

// plainJSON rewrites, line for line, what valid JSON may have and YAML may not:
// tabs between tokens, and the escapes \/ and \uD83D\uDE00.
func plainJSON(data []byte) []byte {
	var out []byte
	for len(data) > 0 {
		before, _, found := bytes.Cut(data, []byte{'"'})
		out = append(out, bytes.ReplaceAll(before, []byte{'\t'}, []byte{' '})...)
		if !found {
			break
		}
		var s string
		decoder := json.NewDecoder(bytes.NewReader(data[len(before):]))
		if decoder.Decode(&s) != nil {
			return append(out, data[len(before):]...)
		}
		out = strconv.AppendQuoteToASCII(out, s)
		data = data[len(before)+int(decoder.InputOffset()):]
	}
	return out
}

func parseTree(data []byte) *yamlv3.Node {
	decoder := yamlv3.NewDecoder(bytes.NewReader(data))
	for {
		var root yamlv3.Node
		if decoder.Decode(&root) != nil {
			return nil
		}
		if len(root.Content) == 1 && root.Content[0].Kind == yamlv3.MappingNode {
			return root.Content[0]
		}
	}
}

// place gives "file:line" for a field such as a.b[2].c, or for its nearest parent in the text.
func (d *document) place(path string) string {
	node, line := d.tree, 0
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		if node == nil {
			break
		}
		var at int
		if node, at = child(node, step); node != nil {
			line = at
		}
	}
	if line == 0 {
		return d.name
	}
	return d.name + ":" + strconv.Itoa(line)
}

func child(node *yamlv3.Node, step string) (_ *yamlv3.Node, line int) {
	for i, c := range node.Content {
		if node.Kind == yamlv3.SequenceNode && strconv.Itoa(i) == step {
			return c, c.Line
		}
		if node.Kind == yamlv3.MappingNode && i%2 == 0 && strings.EqualFold(c.Value, step) {
			return node.Content[i+1], c.Line
		}
	}
	return nil, 0
}
