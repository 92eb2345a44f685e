package config

import (
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/text"
)

// document is the one YAML or JSON object of a configuration.
type document struct {
	name string
	json []byte
	// tree knows the lines of the fields. It is empty for a configuration that comes from no file.
	tree text.Field
}

func parseDocument(name string, data []byte) (*document, error) {
	var found []text.Document
	err := text.Documents(name, data, func(next text.Document) error {
		found = append(found, next)
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, errors.Newf("%s: is empty", name)
	case len(found) > 1:
		return nil, errors.Newf("%s: holds %d YAML documents, and a configuration is one", name, len(found))
	}
	tree, err := found[0].Tree()
	if err != nil {
		return nil, errors.Wrapf(err, "%s", name)
	}
	object, err := tree.JSON()
	return &document{name: name, json: object, tree: tree}, errors.Wrapf(err, "%s", name)
}

// place gives "file:line" for a field such as a.b[2].c, or for its nearest parent in the text.
func (d *document) place(path string) string {
	place := d.name
	current := d.tree
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		current = current.Child(step)
		if current.Line > 0 {
			place = d.name + ":" + strconv.Itoa(current.Line)
		}
	}
	return place
}
