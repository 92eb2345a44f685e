package text

import (
	"bytes"
	"cmp"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"
	"go.yaml.in/yaml/v3"
)

// Document is a value at the top of a file, or an item of a list there.
type Document struct {
	// Line is where the value starts in its file.
	Line int
	// APIVersion and Kind are empty unless the value is an object that states them.
	APIVersion, Kind string
	// Items are the elements of an array, or of the array in an object's "items", without the nulls.
	// They are nil if there is no such array.
	Items   []Document
	IsArray bool
	// Repeats are the keys that a YAML document sets again, at any depth. Its items have none of their own.
	Repeats []Repeat

	// One of these is set, according to the language of the file.
	json []byte
	yaml *yaml.Node
}

// Repeat is a key that one mapping sets again. The last value counts, as it does for kubectl.
type Repeat struct {
	Key               string
	Line, EarlierLine int
}

func (r Repeat) refusal() error {
	return errors.WithHint(errors.Newf("line %d: %q is already set on line %d", r.Line, r.Key, r.EarlierLine),
		"Remove one of them. If they belong to two objects, put a line of --- between these.")
}

// Documents calls visit with each document of a YAML or JSON file that is not empty, and stops at the first error.
// Its own errors name the file and the line.
func Documents(file string, data []byte, visit func(Document) error) error {
	data, err := Decode(data)
	if err != nil {
		return errors.Wrapf(err, "%s", file)
	}
	extension := strings.ToLower(filepath.Ext(file))
	start := bytes.TrimSpace(data)
	startsWithBracket := len(start) > 0 && (start[0] == '{' || start[0] == '[')
	if !startsWithBracket && extension != ".json" {
		return readYAML(file, data, visit)
	}
	documents, jsonErr := readJSON(file, data)
	if jsonErr != nil {
		// YAML may start with a bracket too, or be in a .json file. If the text is neither, the file's name says which it was meant to be.
		err := readYAML(file, data, func(document Document) error {
			documents = append(documents, document)
			return nil
		})
		if err != nil && extension != ".yaml" && extension != ".yml" {
			return jsonErr
		}
		if err != nil {
			return errors.WithHint(err, "If this is JSON, look for a missing comma, quote or bracket, or a comment.")
		}
	}
	for _, document := range documents {
		if err := visit(document); err != nil {
			return err
		}
	}
	return nil
}

// JSON returns the document as JSON. That costs nothing if the file is JSON.
func (d *Document) JSON() ([]byte, error) {
	if d.yaml == nil {
		return d.json, nil
	}
	return toJSON(d.yaml)
}

// Tree returns the document with the lines of its fields. If a key is repeated, it returns both a whole tree and an error.
func (d *Document) Tree() (Field, error) {
	if d.yaml != nil {
		return Field{Line: d.Line, node: d.yaml}, refuseRepeats(d.Repeats)
	}
	normalizer := newNormalizer(d.json)
	node, err := newJSONReader(d.json, d.Line).tree()
	if err == nil {
		err = normalizer.normalize(node, 0)
	}
	return Field{Line: d.Line, node: node}, cmp.Or(err, refuseRepeats(normalizer.repeats))
}

func refuseRepeats(repeats []Repeat) error {
	if len(repeats) == 0 {
		return nil
	}
	return repeats[0].refusal()
}
