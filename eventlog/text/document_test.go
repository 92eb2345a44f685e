package text_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/text"
)

func documentsOf(file, input string) (documents []text.Document, err error) {
	err = text.Documents(file, []byte(input), func(document text.Document) error {
		documents = append(documents, document)
		return nil
	})
	return documents, err
}

func TestConversion(t *testing.T) {
	var wide, wideJSON []string
	for i := 100; i < 300; i++ {
		wide = append(wide, fmt.Sprintf("k%d: ~", i))
		wideJSON = append(wideJSON, fmt.Sprintf(`"k%d":null`, i))
	}
	for input, want := range map[string]string{
		"a: [yes, Off, 'no', 010, 0x10, 1.0, 1e3, 2026-01-02, ~, <<, !!str on]": `{"a":[true,false,"no",8,16,1,1000,"2026-01-02",null,"\u003c\u003c","on"]}`,
		"on: 1\n80: 2\n~: 3": `{"80":2,"on":1,"~":3}`,
		"a: 1\n<<: [{a: 2, b: 2}, {b: 3, c: 3}]\n<<: {d: 4}":  `{"a":1,"b":2,"c":3,"d":4}`,
		"a: &x {b: no}\n---\nc: *x":                           `{"c":{"b":false}}`,
		"<<: {k100: 1, z: 1}\n" + strings.Join(wide, "\n"):    "{" + strings.Join(wideJSON, ",") + `,"z":1}`,
		"{\t\"a\": [\"\\/\\ud83d\\ude00\", 2.0, null, true]}": `{"a":["/😀",2,null,true]}`,
	} {
		documents, err := documentsOf("f", input)
		if err != nil {
			t.Fatalf("%s: %v", input, err)
		}
		tree, _ := documents[len(documents)-1].Tree()
		if got, err := tree.JSON(); err != nil || string(got) != want {
			t.Errorf("%s\n got: %s, %v\nwant: %s", input, got, err, want)
		}
	}
}

func TestItemsAndFieldsKnowTheirLines(t *testing.T) {
	for _, input := range []string{
		"kind: List\nitems:\n- null\n- <<: {kind: Pod}\n  a:\n    [1, x]",
		"{\"kind\": \"List\",\n\"items\": [\nnull,\n{\"kind\": \"Pod\",\n\"a\":\n[1, \"x\"]}]}",
	} {
		documents, err := documentsOf("f", input)
		if err != nil {
			t.Fatal(err)
		}
		item := documents[0].Items[0]
		tree, err := item.Tree()
		element := tree.Child("a").Child("1")
		got := fmt.Sprintln(documents[0].Kind, item.Kind, item.Line, tree.Child("a").Line, element.Line, element.Text(), err)
		if got != "List Pod 4 5 6 x <nil>\n" {
			t.Errorf("%s\ngives %s", input, got)
		}
	}
}

func TestErrorsNameTheirLine(t *testing.T) {
	for input, want := range map[string]string{
		"a: 1\n---\nb:\n  c:\n    d: 1\n    e: 1\n    f: 1\n   g: 1\n": "line 3: did not find expected key, near line 7",
		"  a: 1\nb: 2":             "did not find expected <document start>",
		"a: 1\nb: .inf":            "f: line 2: json: unsupported value",
		"a: 1\nb: !!int x":         "f: line 2: yaml: cannot decode",
		"a: 1\n<<: b":              "f: line 2: only a mapping can be merged",
		"a: {{ b }}":               "f: line 1: a key must be text",
		"a: *b":                    "f: invalid YAML: unknown anchor 'b'",
		"{}\n,{}":                  "f:2: invalid JSON",
		strings.Repeat("[", 20000): "f:1: invalid JSON",
		"a: &a " + strings.Repeat("x", 1e5) + "\nb: [" + strings.Repeat("*a,", 500) + "]":      "f: line 2: aliases or nesting",
		"a: &a [" + strings.Repeat("~,", 1000) + "]\nb: [" + strings.Repeat("*a,", 1000) + "]": "aliases or nesting",
	} {
		if _, err := documentsOf("f", input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s\n got: %v\nwant: %s", input, err, want)
		}
	}
}

func TestErrorsSayWhatDoesNotBelongInTheFile(t *testing.T) {
	for _, c := range []struct{ file, input, message, hint string }{
		{file: "f.json", input: "// pods\n{\n\t\"a\": 1\n}", message: "f.json:1: invalid JSON", hint: "no comments"},
		{file: "f.json", input: "```json\n{\n\t\"a\": 1\n}\n```", message: "f.json:1: invalid JSON", hint: "backticks"},
		{file: "f.yaml", input: "```yaml\na: 1\n```", message: "f.yaml: invalid YAML", hint: "backticks"},
	} {
		_, err := documentsOf(c.file, c.input)
		if !strings.Contains(fmt.Sprint(err), c.message) || !strings.Contains(errors.FlattenHints(err), c.hint) {
			t.Errorf("%+v: got %v, with the hint %q", c, err, errors.FlattenHints(err))
		}
	}
	if documents, err := documentsOf("f.json", "kind: Pod"); err != nil || documents[0].Kind != "Pod" {
		t.Errorf("YAML in a .json file gives %v, %v", documents, err)
	}
}

func FuzzDocumentsAreValidJSON(f *testing.F) {
	for _, seed := range []string{`[1,]`, `{"items":[{} {}]}`, `{"a":1,}`, `{"kind":"a","items":[[null]]} 1`, "a: &a {<<: *a}", "a: &a [&b {c: *a}]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		documents, _ := documentsOf("f", input)
		for _, document := range documents {
			if data, err := document.JSON(); err == nil && !json.Valid(data) {
				t.Errorf("%q gives %q", input, data)
			}
		}
	})
}
