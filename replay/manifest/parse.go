package manifest

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/text"
)

const standardInput = "standard input"

var manifestExtensions = []string{".yaml", ".yml", ".json"}

// Parse reads files, folders and "-" (stdin), and fills nothing in.
func Parse(paths []string, stdin io.Reader) (*Set, error) {
	p := &parser{set: &Set{}}
	for _, path := range paths {
		if err := p.readPath(path, stdin); err != nil {
			return nil, err
		}
	}
	if p.documents == 0 && len(paths) > 0 {
		return nil, errors.WithHint(errors.Newf("no manifests in %s", strings.Join(paths, ", ")),
			"Give YAML or JSON such as `kubectl get -o yaml` writes. In a folder, only .yaml, .yml and .json files are read.")
	}
	p.set.Notes = p.notes.lines()
	p.set.collectObjects()
	return p.set, nil
}

// batchSize is how many documents are decoded together. It bounds the parsed YAML that is in memory at one time.
const batchSize = 256

type parser struct {
	set       *Set
	notes     notes
	documents int
	batch     []document
}

func (p *parser) readPath(path string, stdin io.Reader) error {
	if path == "-" {
		if stdin == nil {
			return errors.New("standard input cannot be read here")
		}
		data, err := io.ReadAll(stdin)
		if err != nil {
			return errors.Wrap(err, standardInput)
		}
		return p.parse(standardInput, data, false)
	}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return p.readFolder(path)
	}
	return p.readFile(path, false)
}

// readFolder reads in name order. It follows links to files but not to folders, so it cannot loop.
func (p *parser) readFolder(path string) error {
	children, err := os.ReadDir(path)
	if err != nil {
		return errors.Wrap(err, "reading manifests")
	}
	for _, child := range children {
		name := child.Name()
		switch {
		case strings.HasPrefix(name, "."):
		case child.IsDir():
			err = p.readFolder(filepath.Join(path, name))
		case slices.Contains(manifestExtensions, strings.ToLower(filepath.Ext(name))):
			err = p.readFile(filepath.Join(path, name), true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) readFile(path string, inFolder bool) error {
	data, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		return errors.Wrap(err, "reading manifests")
	}
	return p.parse(path, data, inFolder)
}

func (p *parser) parse(file string, data []byte, inFolder bool) error {
	err := text.Documents(file, data, func(found text.Document) error {
		p.documents++
		return p.add(document{Document: found, file: file, optional: inFolder})
	})
	if err != nil {
		return err
	}
	return p.flush()
}

// add puts a document into the batch or, if it is a list, its items.
func (p *parser) add(d document) error {
	itemKind, isList := d.itemKind()
	if !isList || len(d.Items) == 0 {
		p.batch = append(p.batch, d)
		if len(p.batch) == batchSize {
			return p.flush()
		}
		return nil
	}
	for _, item := range d.Items {
		// The items of a typed list, such as a PodList, need not repeat their type.
		if itemKind != "" {
			item.Kind = cmp.Or(item.Kind, itemKind)
			item.APIVersion = cmp.Or(item.APIVersion, d.APIVersion)
		}
		if err := p.add(document{Document: item, file: d.file}); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) flush() error {
	for i, result := range decodeAll(p.batch) {
		if result.err != nil {
			return result.err
		}
		for _, note := range result.notes {
			p.notes.add(p.batch[i].place(), note)
		}
		if result.entry != nil {
			p.set.entries = append(p.set.entries, result.entry)
		}
	}
	p.batch = p.batch[:0]
	return nil
}

// decodeAll uses every core, and keeps the order.
func decodeAll(documents []document) []decoded {
	results := make([]decoded, len(documents))
	workers := min(runtime.GOMAXPROCS(0), len(documents))
	var group sync.WaitGroup
	for first := range workers {
		group.Go(func() {
			for i := first; i < len(documents); i += workers {
				results[i] = documents[i].decode()
			}
		})
	}
	group.Wait()
	return results
}
