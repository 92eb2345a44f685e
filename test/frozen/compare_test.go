package frozen

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// changedValues lists the values of a recorded JSON document that today's document lacks or gives differently.
// Today's may have more fields, since the JSON of Berth's commands is allowed to grow.
func changedValues(t *testing.T, recorded, today []byte) []string {
	t.Helper()
	return compareJSON("", decodeJSON(t, recorded), decodeJSON(t, today))
}

func decodeJSON(t *testing.T, document []byte) any {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber() // a float64 would hide a change in the last digits of a large number
	var value any
	must(t, decoder.Decode(&value))
	return value
}

func compareJSON(path string, recorded, today any) []string {
	changed := func() []string { return []string{fmt.Sprintf("%s: was %v, is %v", path, recorded, today)} }
	var changes []string
	switch recorded := recorded.(type) {
	case map[string]any:
		fields, isObject := today.(map[string]any)
		if !isObject {
			return changed()
		}
		for _, name := range slices.Sorted(maps.Keys(recorded)) {
			field, present := fields[name]
			if !present {
				changes = append(changes, path+"."+name+": is missing")
				continue
			}
			changes = append(changes, compareJSON(path+"."+name, recorded[name], field)...)
		}
	case []any:
		elements, isList := today.([]any)
		if !isList || len(elements) != len(recorded) {
			return changed()
		}
		for i := range recorded {
			changes = append(changes, compareJSON(fmt.Sprintf("%s[%d]", path, i), recorded[i], elements[i])...)
		}
	default:
		if recorded != today {
			return changed()
		}
	}
	return changes
}

// firstLostLine returns the first line of a recorded text that today's text lacks at its place, or "".
// Today's may have more lines.
func firstLostLine(recorded, today string) string {
	rest := slices.Collect(strings.Lines(today))
	for line := range strings.Lines(recorded) {
		at := slices.Index(rest, line)
		if at < 0 {
			return line
		}
		rest = rest[at+1:]
	}
	return ""
}

func TestOnlyAddedFieldsPassTheComparison(t *testing.T) {
	const recorded = `{"node": "a", "nodes": [{"score": 9007199254740993}], "victims": null}`
	changes := map[string]int{
		`{"node": "a", "nodes": [{"score": 9007199254740993, "new": 1}], "victims": null, "new": 2}`: 0,
		`{"node": "b", "nodes": [{"score": 9007199254740993}], "victims": null}`:                     1,
		`{"node": "a", "nodes": [{"score": 9007199254740992}], "victims": null}`:                     1,
		`{"node": "a", "nodes": [{"score": 9007199254740993}, {}], "victims": null}`:                 1,
		`{"node": "a", "nodes": [{"score": 9007199254740993}], "victims": ["v"]}`:                    1,
		`{"node": "a", "nodes": [{}]}`: 2,
	}
	for today, want := range changes {
		if got := changedValues(t, []byte(recorded), []byte(today)); len(got) != want {
			t.Errorf("%s: found %q, want %d changes", today, got, want)
		}
	}
}

func TestOnlyAddedLinesPassTheComparison(t *testing.T) {
	for today, want := range map[string]string{"a\nnew\nb\n": "", "a\nB\n": "b\n", "b\na\n": "b\n"} {
		if got := firstLostLine("a\nb\n", today); got != want {
			t.Errorf("%q: lost %q, want %q", today, got, want)
		}
	}
}
