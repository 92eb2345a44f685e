package manifest

import (
	"cmp"
	"fmt"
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

// Parse reads files, folders and "-" (stdin), and fills nothing in. Each of them must hold a manifest.
func Parse(paths []string, stdin io.Reader) (*Set, error) {
	p := &parser{set: &Set{}, stdin: stdin}
	for _, path := range paths {
		p.manifests = 0
		p.kustomizations = map[string]bool{}
		if err := p.readArgument(path); err != nil {
			return nil, text.WithSlipHint(err)
		}
		if p.manifests == 0 {
			return nil, noManifests(path)
		}
	}
	p.set.Notes = p.notes.lines()
	p.set.collectObjects()
	return p.set, nil
}

// batchSize is how many documents are decoded together. It bounds the parsed YAML that is in memory at one time.
const batchSize = 256

type parser struct {
	set   *Set
	stdin io.Reader
	notes notes
	batch []document

	// These are what has been read for the present argument.
	manifests      int
	kustomizations map[string]bool
}

func (p *parser) readArgument(path string) error {
	if path != "-" {
		return p.readPath(path)
	}
	if p.stdin == nil {
		return errors.New("standard input cannot be read here")
	}
	data, err := io.ReadAll(p.stdin)
	if err != nil {
		return errors.Wrap(err, standardInput)
	}
	return p.parse(standardInput, data, false)
}

func (p *parser) readPath(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return p.readFolder(path)
	}
	if slices.Contains(kustomizationNames, filepath.Base(path)) {
		found, err := p.readKustomization(path)
		if found || err != nil {
			return err
		}
	}
	return p.readFile(path, false)
}

// readFolder reads in name order, unless a kustomization says what to read. It follows links to files but not to folders, so it cannot loop.
func (p *parser) readFolder(path string) error {
	for _, name := range kustomizationNames {
		found, err := p.readKustomization(filepath.Join(path, name))
		if found || err != nil {
			return err
		}
	}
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
	var refused error
	documents := 0
	err := text.Documents(file, data, func(found text.Document) error {
		documents++
		for _, repeat := range found.Repeats {
			p.notes.add(place{file: file, line: repeat.Line}, fmt.Sprintf("%q is set twice; the last value counts, as with kubectl", repeat.Key))
		}
		refused = p.add(document{Document: found, file: file, optional: inFolder})
		return refused
	})
	switch {
	case err != nil && (refused != nil || !inFolder || seemsManifest(data)):
		return err
	case err != nil:
		p.notes.add(place{file: file, line: 1}, "skipped: not a Kubernetes manifest, nor valid YAML or JSON")
	case documents == 0:
		p.notes.add(place{file: file, line: 1}, "skipped: the file holds no manifests")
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
		if err := p.add(document{Document: item, file: d.file, optional: d.optional && d.APIVersion == ""}); err != nil {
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
		if !result.isForeign {
			p.manifests++
		}
		switch {
		case result.entry != nil:
			p.set.entries = append(p.set.entries, result.entry)
		case result.autoscaler != nil:
			p.set.autoscalers = append(p.set.autoscalers, result.autoscaler)
		case result.customWorkload != nil:
			p.set.customWorkloads = append(p.set.customWorkloads, result.customWorkload)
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
