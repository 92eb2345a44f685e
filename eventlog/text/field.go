package text

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Field is a value in the tree of a Document.
type Field struct {
	// Key is the field's name in its mapping, or its index in its list.
	Key string
	// Line is that of the key. It is 0 for a field that does not exist, which only has the methods Child and Text.
	Line int

	node *yaml.Node
}

// IsList reports whether the value is a list.
func (f Field) IsList() bool { return f.node.Kind == yaml.SequenceNode }

// IsMapping reports whether the value is a mapping.
func (f Field) IsMapping() bool { return f.node.Kind == yaml.MappingNode }

// IsQuoted reports whether the value is written so that it can only be text.
func (f Field) IsQuoted() bool { return f.node.Style != 0 }

// Text returns a scalar as the file spells it, without its quotes. It is empty for any other value.
func (f Field) Text() string {
	if f.node == nil {
		return ""
	}
	if _, respelled := booleanWords[f.node.LineComment]; respelled {
		return f.node.LineComment
	}
	return f.node.Value
}

// JSON returns the value as kubectl would send it. A number such as 1.0 becomes 1, even if the file is JSON.
func (f Field) JSON() ([]byte, error) { return toJSON(f.node) }

// Child finds a child by its key, in any letter case.
func (f Field) Child(key string) Field {
	for child := range f.Children() {
		if strings.EqualFold(child.Key, key) {
			return child
		}
	}
	return Field{}
}

// Children returns a list's items, or a mapping's own fields followed by those that it merges in and does not override.
func (f Field) Children() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		if f.node == nil {
			return
		}
		if f.IsMapping() {
			yieldFields(f.node, map[string]bool{}, yield)
			return
		}
		for i, item := range f.node.Content {
			if !yield(Field{Key: strconv.Itoa(i), Line: item.Line, node: item}) {
				return
			}
		}
	}
}

// yieldFields reports whether to go on. It relies on normalizeMapping, which leaves at most one merge key, at the end.
func yieldFields(mapping *yaml.Node, seen map[string]bool, yield func(Field) bool) bool {
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Tag == mergeTag {
			for _, source := range value.Content {
				if !yieldFields(source, seen, yield) {
					return false
				}
			}
		} else if !seen[key.Value] {
			seen[key.Value] = true
			if !yield(Field{Key: key.Value, Line: key.Line, node: value}) {
				return false
			}
		}
	}
	return true
}
