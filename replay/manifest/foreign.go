package manifest

import (
	"bytes"
	"path/filepath"
	"regexp"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// A folder holds other YAML and JSON beside its manifests. This file tells those from manifests that have a mistake,
// because the first must be skipped, and skipping the second would leave pods out.

const helmHint = "A chart has to be rendered first: `helm template CHART | berth ... -f -`."

var (
	// chartAction is found in a chart's template even if a library chart supplies all its text.
	chartAction = regexp.MustCompile(`\{\{-? *(include|template|range) |\{\{[^}]*\.Values\b`)
	// pastedTypeField is apiVersion or kind with a character beside it that makes it another word.
	pastedTypeField = regexp.MustCompile(`\x{a0}(apiVersion|kind)"|\b(apiVersion|kind)(:?\x{a0}|[”’])`)
)

// seemsManifest judges a file that cannot be parsed.
func seemsManifest(data []byte) bool {
	data = bytes.ReplaceAll(data, []byte{0}, nil) // It may be UTF-16.
	return bytes.Contains(data, []byte("apiVersion")) && bytes.Contains(data, []byte("kind")) || chartAction.Match(data)
}

// decodeUntyped takes a document that lacks its apiVersion, its kind or both.
func (d *document) decodeUntyped(data []byte) decoded {
	tree, _ := d.Tree() // It is whole even if a key is repeated.
	hasMetadata := tree.Child("metadata").Line > 0
	version, _ := schema.ParseGroupVersion(d.APIVersion)
	lostOneLine := hasMetadata && (infoOf(d.Kind).name != "" || d.APIVersion != "" && scheme.Scheme.IsVersionRegistered(version))
	isChart := filepath.Base(d.file) == "Chart.yaml"
	pasted := pastedTypeField.Find(data)
	switch {
	case isChart && (!d.optional || tree.Child("dependencies").Line > 0):
		return decoded{err: errors.WithHint(errors.Newf("%s: this is a Helm chart, not a manifest", d.place()), helmHint)}
	case pasted != nil:
		return decoded{err: errors.Newf("%s: not a Kubernetes manifest, because of how it spells %q", d.place(), pasted)}
	case d.optional && !lostOneLine:
		return decoded{isForeign: true, notes: []string{"skipped: not a Kubernetes manifest"}}
	case d.APIVersion != "":
		return decoded{err: errors.Newf("%s: kind is missing", d.place())}
	case d.Kind != "":
		return decoded{err: errors.Newf("%s: apiVersion is missing", d.place())}
	}
	return decoded{err: errors.Newf("%s: not a Kubernetes manifest: it has no apiVersion and no kind", d.place())}
}

// noManifests is the error for a path that gave nothing. Going on would answer as if it asked for no pods.
func noManifests(path string) error {
	if path == "-" {
		return errors.WithHint(errors.Newf("no manifests in %s", standardInput), "If it is a pipe, see whether the command before it failed.")
	}
	return errors.WithHint(errors.Newf("no manifests in %s", path),
		"Give YAML or JSON such as `kubectl get -o yaml` or `helm template` writes. In a folder, only .yaml, .yml and .json files are read.")
}
