package text

import (
	"slices"

	"github.com/cockroachdb/errors"
	"go.yaml.in/yaml/v3"
)

const (
	stringTag = "!!str"
	nullTag   = "!!null"
	mergeTag  = "!!merge"

	maxYAMLDepth = 200
	// maxKeys is the size of the largest mapping that the library is given.
	maxKeys = 64
)

// booleanWords are the spellings that YAML 1.1 has and YAML 1.2 has not.
var booleanWords = map[string]string{
	"y": "true", "Y": "true", "yes": "true", "Yes": "true", "YES": "true", "on": "true", "On": "true", "ON": "true",
	"n": "false", "N": "false", "no": "false", "No": "false", "NO": "false", "off": "false", "Off": "false", "OFF": "false",
}

// normalizer prepares trees for the library's conversion. It applies the YAML 1.1 that kubectl reads, and it refuses
// with a line what the library would refuse without one.
//
// kubectl's YAMLToJSONStrict cannot do this job. It refuses a mapping that overrides a merged key, it drops text after
// the first value without a word, and it puts no bound on the aliases of one long string.
type normalizer struct {
	// budget is the number of bytes to which the file may still expand. Aliases can make a small file enormous.
	budget  int
	repeats []Repeat
}

func newNormalizer(data []byte) *normalizer { return &normalizer{budget: 16<<20 + 64*len(data)} }

// normalize changes a tree in place, and replaces each alias by what it stands for.
func (n *normalizer) normalize(node *yaml.Node, depth int) error {
	if err := n.expand(node, depth); err != nil {
		return err
	}
	if node.Kind == yaml.MappingNode {
		return n.normalizeMapping(node, depth)
	}
	if node.Kind == yaml.ScalarNode {
		return normalizeScalar(node)
	}
	// An item of a list is decoded into a whole struct, however short its text is.
	n.budget -= 64 * len(node.Content)
	for _, item := range node.Content {
		if err := n.normalize(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// expand resolves a node if it is an alias, and charges it to the budget.
func (n *normalizer) expand(node *yaml.Node, depth int) error {
	if node.Kind == yaml.AliasNode {
		target := *node.Alias
		target.Line = node.Line
		*node = target
	}
	n.budget -= 4 + len(node.Value)
	if n.budget < 0 || depth > maxYAMLDepth {
		return errors.Newf("line %d: aliases or nesting make the document too large", node.Line)
	}
	return nil
}

// normalizeMapping leaves a mapping's own pairs first, and then one merge key with a list of mappings, if it needs one.
func (n *normalizer) normalizeMapping(mapping *yaml.Node, depth int) error {
	own := make([]*yaml.Node, 0, len(mapping.Content))
	var merged []*yaml.Node
	positions := map[string]int{} // of the keys in own
	var repeats []Repeat
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		if err := n.expand(key, depth); err != nil {
			return err
		}
		if err := n.normalize(value, depth+1); err != nil {
			return err
		}
		position, repeated := positions[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			return errors.WithHint(errors.Newf("line %d: a key must be text", key.Line),
				"If this is a template, render it first; for a chart, use the output of `helm template`.")
		case key.Tag == mergeTag && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == mergeTag:
			merged = append(merged, value)
		case repeated:
			repeats = append(repeats, Repeat{Key: key.Value, Line: key.Line, EarlierLine: own[position].Line})
			key.Tag = stringTag
			own[position] = key
			own[position+1] = value
		default:
			key.Tag = stringTag
			positions[key.Value] = len(own)
			own = append(own, key, value)
		}
	}
	if joinsTwoObjects(repeats, depth) {
		return repeats[0].refusal()
	}
	n.repeats = append(n.repeats, repeats...)
	for _, source := range merged {
		if source.Kind != yaml.MappingNode {
			return errors.Newf("line %d: only a mapping can be merged", source.Line)
		}
	}
	// The library compares each key of a mapping with every other, so a large one is given to it as a merge of small ones.
	if len(own) > 2*maxKeys {
		var parts []*yaml.Node
		for part := range slices.Chunk(own, 2*maxKeys) {
			parts = append(parts, &yaml.Node{Kind: yaml.MappingNode, Content: part})
		}
		merged = append(parts, merged...)
		own = nil
	}
	if len(merged) > 0 {
		mergeKey := &yaml.Node{Kind: yaml.ScalarNode, Tag: mergeTag, Value: "<<"}
		own = append(own, mergeKey, &yaml.Node{Kind: yaml.SequenceNode, Content: merged})
	}
	mapping.Content = own
	return nil
}

// joinsTwoObjects reports whether a mapping's repeats show that a line of ---, or the dash of an item, is missing.
// kubectl would drop the first object without a word.
func joinsTwoObjects(repeats []Repeat, depth int) bool {
	has := func(key string) bool {
		return slices.ContainsFunc(repeats, func(r Repeat) bool { return r.Key == key })
	}
	isTop := depth <= 1
	return has("kind") && (isTop || has("metadata"))
}

func normalizeScalar(node *yaml.Node) error {
	if boolean, isWord := booleanWords[node.Value]; isWord && node.Style == 0 {
		node.LineComment = node.Value // Field.Text looks here for the file's own spelling.
		node.Value = boolean
		node.Tag = "!!bool"
	}
	switch node.ShortTag() {
	case nullTag, "!!bool", "!!int", "!!float":
		// JSON has no infinity, and a tag that is written out may not suit its value.
		if node.Tag == "!!float" || node.Style != 0 {
			_, err := toJSON(node)
			return err
		}
	default:
		node.Tag = stringTag // A date, for one, stays as it is written.
	}
	return nil
}
