package manifest

import (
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

// Parse reads files, folders and "-" (stdin), and fills nothing in.
func Parse(paths []string, stdin io.Reader) (*Set, error) {
	p := &parser{set: &Set{}}
	for _, path := range paths {
		if err := p.path(path, stdin); err != nil {
			return nil, err
		}
	}
	if p.documents == 0 && len(paths) > 0 {
		return nil, errors.WithHint(errors.Newf("no manifests in %s", strings.Join(paths, ", ")),
			"Give YAML or JSON such as `kubectl get -o yaml` writes. In a folder, only .yaml, .yml and .json files are read.")
	}
	p.tally.report(p.set)
	p.set.publish()
	return p.set, nil
}

type parser struct {
	set       *Set
	tally     tally
	documents int
}

func (p *parser) path(path string, stdin io.Reader) error {
	if path == "-" {
		if stdin == nil {
			return errors.New("standard input cannot be read here")
		}
		data, err := io.ReadAll(stdin)
		if err != nil {
			return errors.Wrap(err, standardInput)
		}
		return p.content(standardInput, data, false)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return p.folder(path)
	}
	return p.file(path, false)
}

// folder reads in name order. It follows links to files but not to folders, so it cannot loop.
func (p *parser) folder(path string) error {
	children, err := os.ReadDir(path)
	if err != nil {
		return errors.Wrap(err, "reading manifests")
	}
	for _, child := range children {
		switch name := child.Name(); {
		case strings.HasPrefix(name, "."):
		case child.IsDir():
			err = p.folder(filepath.Join(path, name))
		case hasExtension(name, ".yaml", ".yml", ".json"):
			err = p.file(filepath.Join(path, name), true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func hasExtension(name string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}

func (p *parser) file(path string, inFolder bool) error {
	data, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		return errors.Wrap(err, "reading manifests")
	}
	return p.content(path, data, inFolder)
}

func (p *parser) content(file string, data []byte, inFolder bool) error {
	data, err := text.Decode(data)
	if err != nil {
		return errors.Wrapf(err, "%s", file)
	}
	documents, err := split(file, data)
	if err != nil {
		return err
	}
	p.documents += len(documents)
	return p.collect(decodeAll(documents), inFolder)
}

func (p *parser) collect(results []decoded, inFolder bool) error {
	for _, result := range results {
		if inFolder && errors.Is(result.err, errNoManifest) {
			p.tally.add(result.place, "skipped: not a Kubernetes manifest")
			continue
		}
		if result.err != nil {
			return result.err
		}
		for _, remark := range result.remarks {
			p.tally.add(result.place, remark)
		}
		if result.entry != nil {
			p.set.entries = append(p.set.entries, result.entry)
		}
		if err := p.collect(decodeAll(result.items), false); err != nil {
			return err
		}
	}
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
				results[i].place = documents[i].place
			}
		})
	}
	group.Wait()
	return results
}
