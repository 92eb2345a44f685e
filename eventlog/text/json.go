package text

import (
	"bytes"
	"encoding/json"

	"github.com/cockroachdb/errors"
	"go.yaml.in/yaml/v3"
)

// maxJSONDepth is the limit of encoding/json, which its Token method does not apply.
const maxJSONDepth = 10_000

// readJSON takes any number of values in a row, such as jq writes.
func readJSON(file string, data []byte) ([]Document, error) {
	var documents []Document
	reader := newJSONReader(data, 1)
	for reader.peek() != 0 {
		var err error
		documents, err = reader.appendDocument(documents)
		if err != nil {
			return nil, jsonSyntaxError(file, data)
		}
	}
	return documents, nil
}

// jsonSyntaxError reads the data again, because a decoder that has been asked for tokens reports wrong offsets.
func jsonSyntaxError(file string, data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	var err error
	for err == nil {
		err = decoder.Decode(&ignored{})
	}
	end := int64(len(bytes.TrimRight(data, "\n")))
	var syntax *json.SyntaxError
	if errors.As(err, &syntax) {
		end = min(end, syntax.Offset)
	}
	line := 1 + countLines(data[:end])
	err = errors.Wrapf(err, "%s:%d: invalid JSON", file, line)
	if bytes.HasSuffix(data[:end], []byte("/")) {
		return errors.WithHint(err, "JSON has no comments. Remove them, or write the file as YAML.")
	}
	return withNearestSlip(err, bytes.ReplaceAll(data, []byte("\t"), []byte(" ")), line) // JSON may have tabs.
}

// ignored accepts any value, and makes no copy of it.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// jsonReader is a decoder that knows on which line it is.
type jsonReader struct {
	*json.Decoder
	data []byte
	// start and line say where the value that peek last found begins.
	start, line int
	depth       int
}

func newJSONReader(data []byte, line int) *jsonReader {
	return &jsonReader{Decoder: json.NewDecoder(bytes.NewReader(data)), data: data, line: line}
}

// peek returns the first byte of the next value or key, or 0 at the end of the data.
func (r *jsonReader) peek() byte {
	separators := " \t\n,:"
	if r.depth == 0 {
		separators = " \t\n"
	}
	rest := bytes.TrimLeft(r.data[r.InputOffset():], separators)
	start := len(r.data) - len(rest)
	r.line += countLines(r.data[r.start:start])
	r.start = start
	if len(rest) == 0 {
		return 0
	}
	return rest[0]
}

// readMembers reads an array or an object. It calls readMember for each element, or for each key with its value.
func (r *jsonReader) readMembers(readMember func() error) error {
	r.depth++
	if r.depth > maxJSONDepth {
		return errors.New("nested too deeply")
	}
	_, err := r.Token()
	for err == nil && r.More() {
		err = readMember()
	}
	if err == nil {
		_, err = r.Token()
	}
	r.depth--
	return err
}

// appendDocument reads a value with all the items in it. One pass serves every level of nested Lists.
func (r *jsonReader) appendDocument(documents []Document) ([]Document, error) {
	first := r.peek()
	start := r.start
	document := Document{Line: r.line, IsArray: first == '['}
	var err error
	switch first {
	case '[':
		err = r.readItems(&document)
	case '{':
		err = r.readMembers(func() error { return r.readField(&document) })
	default:
		err = r.Decode(&ignored{})
	}
	isNull := first == 'n'
	if isNull || err != nil {
		return documents, err
	}
	document.json = r.data[start:r.InputOffset()]
	return append(documents, document), nil
}

func (r *jsonReader) readItems(document *Document) error {
	document.Items = []Document{}
	return r.readMembers(func() (err error) {
		document.Items, err = r.appendDocument(document.Items)
		return err
	})
}

// readField passes over a field of the wrong type. Whoever decodes the document reports that.
func (r *jsonReader) readField(document *Document) error {
	key, err := r.Token()
	switch {
	case err != nil:
		return err
	case key == "apiVersion" && r.peek() == '"':
		return r.Decode(&document.APIVersion)
	case key == "kind" && r.peek() == '"':
		return r.Decode(&document.Kind)
	case key == "items" && r.peek() == '[':
		return r.readItems(document)
	}
	return r.Decode(&ignored{})
}

// tree reads a value of valid JSON as YAML nodes. The YAML parser would refuse some of JSON's tabs and escapes.
func (r *jsonReader) tree() (*yaml.Node, error) {
	first := r.peek()
	start := r.start
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	if first == '[' || first == '{' {
		node.Kind = map[byte]yaml.Kind{'[': yaml.SequenceNode, '{': yaml.MappingNode}[first]
		// The content of a mapping is its keys and values in turn, which is also the order of the tokens.
		return node, r.readMembers(func() error {
			child, err := r.tree()
			node.Content = append(node.Content, child)
			return err
		})
	}
	r.UseNumber()
	token, err := r.Token()
	node.Value = string(r.data[start:r.InputOffset()])
	if text, isString := token.(string); isString {
		node.Value = text
		node.Style = yaml.DoubleQuotedStyle
	}
	return node, err
}
