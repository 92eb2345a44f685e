package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/eventlog"
)

// tree is a part of an object. A list whose elements have keys is a tree like a map, so their order does not count.
type tree struct {
	value    any              // as encoding/json would decode it
	children map[string]*tree // by step of the path; nil for a leaf
}

func treeOf(object eventlog.Object) (*tree, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	return grow(content), errors.WithStack(err)
}

func grow(value any) *tree {
	t := &tree{value: value}
	switch value := value.(type) {
	case map[string]any:
		t.children = map[string]*tree{}
		for name, child := range value {
			if child == nil {
				delete(value, name) // an unset time
			} else if strings.ContainsAny(name, "./[] ") {
				t.children["["+name+"]"] = grow(child)
			} else {
				t.children["."+name] = grow(child)
			}
		}
	case []any:
		t.children = keyed(value)
	}
	return t
}

// listKeys are the fields that may name a list's elements, in the order in which they are tried.
var listKeys = [][]string{{"name"}, {"type"}, {"key"}, {"key", "effect"}, {"topologyKey"}, {"driver", "pool", "device"}, {"uid"}, {"schedulerName"}}

// keyed returns nil for a list whose elements nothing tells apart. It is then compared whole.
func keyed(list []any) map[string]*tree {
	for _, fields := range listKeys {
		children := map[string]*tree{}
		for _, element := range list {
			if key := keyOf(element, fields); key != "" {
				children["["+key+"]"] = grow(element)
			}
		}
		if len(children) == len(list) {
			return children
		}
	}
	return nil
}

func keyOf(element any, fields []string) string {
	object, _ := element.(map[string]any)
	// A taint is one with its effect, whether or not another shares its key.
	if effect, ok := object["effect"].(string); ok && slices.Equal(fields, []string{"key"}) && effect != "" {
		fields = []string{"key", "effect"}
	}
	var parts []string
	for _, field := range fields {
		part, _ := object[field].(string)
		if part == "" {
			return ""
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ":")
}

func (t *tree) String() string {
	if t == nil {
		return ""
	}
	if text, ok := t.value.(string); ok {
		if text == "" {
			return strconv.Quote(text)
		}
		return text
	}
	encoded, err := json.Marshal(t.value)
	if err != nil {
		return fmt.Sprint(t.value)
	}
	return string(encoded)
}

// compare lists the fields that differ, by path. An element that came or went is one field.
func compare(path string, before, after *tree) (fields []Field) {
	isLeaf := before != nil && before.children == nil || after != nil && after.children == nil
	elementCameOrWent := (before == nil || after == nil) && strings.HasSuffix(path, "]")
	if isLeaf || elementCameOrWent {
		if was, is := before.String(), after.String(); was != is {
			return []Field{{Path: strings.TrimPrefix(path, "."), Before: was, After: is}}
		}
		return nil
	}
	steps := slices.AppendSeq(slices.Collect(maps.Keys(before.branches())), maps.Keys(after.branches()))
	slices.Sort(steps)
	for _, step := range slices.Compact(steps) {
		fields = append(fields, compare(path+step, before.branches()[step], after.branches()[step])...)
	}
	return fields
}

func (t *tree) branches() map[string]*tree {
	if t == nil {
		return nil
	}
	return t.children
}

// overlaps reports whether two paths are equal, or one lies inside the other.
func overlaps(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	rest, ok := strings.CutPrefix(b, a)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
