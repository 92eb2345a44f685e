package manifest

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/cockroachdb/errors"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
)

// culprit is a value in a document, with the JSON that stands on either side of it once all its siblings are gone.
type culprit struct {
	node          *yaml.Node
	path          string
	line          int
	before, after string
}

// blame gives a decoding error its line and field. Decoders do not say where a
// bad quantity or time is, so it narrows the document to the value that check refuses.
func (d *document) blame(kind string, cause error, check func([]byte) error) error {
	tree, offset := d.asYAML()
	if tree == nil {
		return errors.Wrapf(cause, "%s: %s", d.place, kind)
	}
	if name := child(child(tree, "metadata"), "name"); name != nil && name.Value != "" {
		kind += " " + name.Value
	}
	found, cause := narrow(culprit{node: tree, line: tree.Line}, cause, newJSONWriter(len(d.json)*maxDepth), check)
	at := place{d.place.file, found.line + offset}
	if found.path == "" {
		return errors.Wrapf(cause, "%s: %s", at, kind)
	}
	return errors.Wrapf(reword(cause, found.node), "%s: %s: %s", at, kind, strings.TrimPrefix(found.path, "."))
}

func narrow(at culprit, cause error, writer *jsonWriter, check func([]byte) error) (culprit, error) {
	empty := "{}"
	if at.node.Kind == yaml.SequenceNode {
		empty = "[]"
	}
	if at.node.Kind == yaml.ScalarNode || check([]byte(at.before+empty+at.after)) != nil {
		return at, cause
	}
	for _, part := range at.parts(writer) {
		if value, err := writer.convert(part.node); err == nil {
			if err := check([]byte(part.before + string(value) + part.after)); err != nil {
				return narrow(part, err, writer, check)
			}
		}
	}
	return at, cause
}

func (c culprit) parts(writer *jsonWriter) []culprit {
	var parts []culprit
	if c.node.Kind == yaml.SequenceNode {
		for i, item := range c.node.Content {
			parts = append(parts, culprit{resolve(item), fmt.Sprintf("%s[%d]", c.path, i), item.Line, c.before + "[", "]" + c.after})
		}
		return parts
	}
	pairs, _ := writer.pairs(c.node, 0) // with none, the mapping itself is blamed
	for _, p := range pairs {
		key := string(appendString(nil, p.key.Value))
		parts = append(parts, culprit{p.value, c.path + "." + p.key.Value, p.key.Line, c.before + "{" + key + ":", "}" + c.after})
	}
	return parts
}

var typeMismatch = regexp.MustCompile(`^json: cannot unmarshal .* of type (\S+)$`)

// reword puts a decoder's complaint in the terms of the file, not of Go.
func reword(cause error, value *yaml.Node) error {
	if strings.HasPrefix(cause.Error(), "unknown field") {
		return errors.WithHint(errors.New("unknown field"), "Check its spelling, its case and its indentation.")
	}
	found := map[yaml.Kind]string{yaml.ScalarNode: value.Value, yaml.SequenceNode: "a list", yaml.MappingNode: "a mapping"}[value.Kind]
	if errors.IsAny(cause, resource.ErrFormatWrong, resource.ErrSuffix, resource.ErrNumeric) {
		return errors.WithHint(errors.Newf("%q is not a quantity", found), "Quantities look like 2, 500m, 1.5 or 4Gi.")
	}
	match := typeMismatch.FindStringSubmatch(cause.Error())
	if match == nil {
		return cause
	}
	if value.Kind == yaml.ScalarNode && value.Style != 0 {
		found = fmt.Sprintf("the text %q", found)
	}
	switch goType := match[1]; {
	case goType == "string" && value.Kind == yaml.ScalarNode:
		return errors.WithHintf(errors.Newf("%s is not read as text", found), "Put it in quotes: %q.", found)
	case goType == "string":
		return errors.Newf("expected text, found %s", found)
	case goType == "bool":
		return errors.Newf("expected true or false, found %s", found)
	case strings.HasPrefix(goType, "int"):
		return errors.Newf("expected a whole number (%s), found %s", goType, found)
	case strings.HasPrefix(goType, "[]"):
		return errors.Newf("expected a list, found %s", found)
	case strings.HasPrefix(goType, "map["):
		return errors.Newf("expected a mapping, found %s", found)
	default:
		return errors.Newf("expected a %s, found %s", goType[strings.LastIndex(goType, ".")+1:], found)
	}
}
