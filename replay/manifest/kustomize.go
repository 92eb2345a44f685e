package manifest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/text"
)

const kustomizeGroup = "kustomize.config.k8s.io"

var kustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// harmlessFields are those of a kustomization that change neither which pods there are nor where they fit.
var harmlessFields = []string{"apiVersion", "kind", "metadata", "configMapGenerator", "secretGenerator", "generatorOptions", "images", "buildMetadata"}

func notKustomized(where place, why string) error {
	return errors.WithHint(errors.Newf("%s: the kustomization cannot be applied: %s", where, why),
		"Render it first: `kubectl kustomize FOLDER | berth ... -f -`.")
}

// readKustomization reads the resources of a kustomization that only lists them, and refuses any other, since its
// files would give a wrong answer as they stand. It returns false if there is no such file, or it holds something else.
func (p *parser) readKustomization(file string) (found bool, err error) {
	data, err := os.ReadFile(filepath.Clean(file))
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, errors.Wrap(err, "reading manifests")
	}
	err = text.Documents(file, data, func(d text.Document) error {
		// Flux has a kind of the same name, which people keep in files of the same name.
		if d.APIVersion != "" && !strings.HasPrefix(d.APIVersion, kustomizeGroup) {
			return nil
		}
		found = true
		tree, _ := d.Tree() // It is whole even if a key is repeated.
		return p.readResources(file, tree)
	})
	return found, err
}

func (p *parser) readResources(file string, kustomization text.Field) error {
	// Each is read once, however many others list it, and even if it lists itself.
	absolute, err := filepath.Abs(file)
	if err == nil {
		absolute, err = filepath.EvalSymlinks(absolute)
	}
	if err != nil {
		return errors.Wrap(err, "reading manifests")
	}
	if p.kustomizations[absolute] {
		return nil
	}
	p.kustomizations[absolute] = true

	var resources []text.Field
	for field := range kustomization.Children() {
		if field.Key == "resources" || field.Key == "bases" {
			resources = slices.AppendSeq(resources, field.Children())
		} else if !slices.Contains(harmlessFields, field.Key) {
			return notKustomized(place{file: file, line: field.Line}, "it has "+field.Key)
		}
	}
	p.notes.add(place{file: file, line: kustomization.Line}, "read the resources that it lists; `kubectl kustomize` would change nothing else that Berth counts")
	for _, resource := range resources {
		path := filepath.Join(filepath.Dir(file), resource.Text())
		info, err := os.Stat(path)
		if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			return notKustomized(place{file: file, line: resource.Line}, resource.Text()+" is no file or folder here")
		}
		if err := p.readPath(path); err != nil {
			return err
		}
	}
	return nil
}
