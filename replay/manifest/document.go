package manifest

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"github.com/cockroachdb/errors"
	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// document is one value of the input: an object, or a list of them.
type document struct {
	place place
	json  []byte
	tree  *yaml.Node // nil if the input was JSON
	// implied is the type of a typed list's items, which need not repeat it.
	implied metav1.TypeMeta
}

// split cuts a file into its documents, leaving out the empty ones.
func split(file string, data []byte) ([]document, error) {
	if start := bytes.TrimSpace(data); len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return splitYAML(file, data)
	}
	documents, jsonErr := splitJSON(file, data)
	if jsonErr == nil {
		return documents, nil
	}
	// YAML may start with a bracket too.
	documents, err := splitYAML(file, data)
	if err != nil && !hasExtension(file, ".yaml", ".yml") {
		return nil, jsonErr
	}
	return documents, err
}

func splitJSON(file string, data []byte) ([]document, error) {
	whole := document{place: place{file, 1}, json: data}
	if json.Valid(data) {
		return whole.parts([]json.RawMessage{bytes.TrimSpace(data)}, nil), nil
	}
	var values []json.RawMessage
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return whole.parts(values, nil), nil
		}
		if err != nil {
			end := int64(len(bytes.TrimRight(data, "\n")))
			if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) {
				end = min(end, syntax.Offset)
			}
			return nil, errors.Wrapf(err, "%s: invalid JSON", place{file, 1 + lines(data[:end])})
		}
		values = append(values, value)
	}
}

func splitYAML(file string, data []byte) ([]document, error) {
	var documents []document
	writer := newJSONWriter(len(data))
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, yamlError(file, err)
		}
		if len(root.Content) == 0 || root.Content[0].ShortTag() == "!!null" {
			continue
		}
		tree := root.Content[0]
		value, err := writer.convert(tree)
		if err != nil {
			return nil, errors.Wrapf(err, "%s", file)
		}
		documents = append(documents, document{place: place{file, tree.Line}, json: value, tree: tree})
	}
}

// yamlError adds the line that the parser leaves out when it is the first. An unknown anchor has none.
func yamlError(file string, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if !strings.HasPrefix(message, "line ") && !strings.Contains(message, "anchor") {
		message = "line 1: " + message
	}
	return errors.Newf("%s: invalid YAML: %s", file, message)
}

// asYAML returns the document's tree, or nil, and what to add to the tree's lines.
func (d *document) asYAML() (tree *yaml.Node, offset int) {
	if d.tree != nil {
		return d.tree, 0
	}
	var root yaml.Node
	if yaml.Unmarshal(d.json, &root) != nil || len(root.Content) == 0 {
		return nil, 0
	}
	return root.Content[0], d.place.line - 1
}

// normalized is the document with a number such as 1.0 written as 1, which is how kubectl sends it.
func (d *document) normalized() []byte {
	if tree, _ := d.asYAML(); tree != nil {
		if data, err := newJSONWriter(len(d.json)).convert(tree); err == nil {
			return data
		}
	}
	return d.json
}

// parts makes documents of values that stand in d in this order. sequence is their YAML, if known.
func (d *document) parts(values []json.RawMessage, sequence *yaml.Node) []document {
	parts := make([]document, 0, len(values))
	rest, line := d.json, d.place.line
	for i, value := range values {
		part := document{place: d.place, json: value}
		if sequence != nil && i < len(sequence.Content) {
			part.tree = resolve(sequence.Content[i])
			part.place.line = sequence.Content[i].Line
		} else if at := bytes.Index(rest, value); at >= 0 {
			part.place.line = line + lines(rest[:at])
			rest, line = rest[at+len(value):], part.place.line+lines(value)
		}
		if string(value) != "null" {
			parts = append(parts, part)
		}
	}
	return parts
}

func lines(data []byte) int { return bytes.Count(data, []byte("\n")) }
