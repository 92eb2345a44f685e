package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/replay/manifest"
)

func writeFolder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestOtherFilesInAFolderAreSkipped(t *testing.T) {
	for name, content := range map[string]string{
		"Chart.yaml":        "apiVersion: v1\nname: old-chart",
		"datasource.yaml":   "apiVersion: 1\ndatasources: []",
		"drone.yml":         "kind: pipeline\nsteps: []",
		"empty.yaml":        "# nothing yet",
		"kubeconfig.yaml":   "apiVersion: v1\nkind: Config",
		"latin1.yaml":       "caf\xe9: 1",
		"package.json":      `{"name": "app", "kind": "module"}`,
		"playbook.yaml":     "- hosts: all\n- [1, two]",
		"tsconfig.json":     "// options\n{\"strict\": true,}",
		"workflows/ci.yaml": "on: push\nenv: {A: ${{ secrets.A }}}",
	} {
		set, err := manifest.Read([]string{writeFolder(t, map[string]string{name: content, "pod.yaml": podYAML})}, nil)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if len(all[*corev1.Pod](set)) != 1 || !strings.Contains(fmt.Sprint(set.Notes), name) {
			t.Errorf("%s: got %v with the notes %q", name, names(set.Objects), set.Notes)
		}
	}
}

func TestAFolderThatWouldGiveAWrongAnswerIsRefused(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{name: "a.yaml", content: strings.Replace(podYAML, "kind: Pod\n", "", 1), want: "a.yaml:1: kind is missing"},
		{name: "a.yaml", content: strings.Replace(podYAML, "apiVersion: v1\n", "", 1), want: "a.yaml:1: apiVersion is missing"},
		{name: "a.yaml", content: podYAML + "\tx: 1", want: "Line 9 has a tab"},
		{name: "a.yaml", content: strings.ReplaceAll(podYAML, " ", "\u00a0"), want: "no-break space"},
		{name: "chart/templates/all.yaml", content: `{{- include "common.all" . }}`, want: "helm template"},
		{name: "chart/Chart.yaml", content: "apiVersion: v2\ndependencies: [{name: db}]", want: "helm template"},
		{name: "prod/kustomization.yml", content: "resources: [../pod.yaml]\npatches: [{path: p.yaml}]", want: "kustomization.yml:2: the kustomization cannot be applied: it has patches"},
		{name: "Kustomization", content: "resources: [https://example.com/base]", want: "kubectl kustomize"},
		{name: "kustomization.yaml", content: "resources: [.]", want: "no manifests in"},
		{name: "pod.yaml", content: "replicas: 1", want: "no manifests in"},
	} {
		files := map[string]string{"pod.yaml": podYAML}
		files[c.name] = c.content
		_, err := manifest.Read([]string{"-", writeFolder(t, files)}, strings.NewReader(node("a", "")))
		if got := fmt.Sprint(err, " ", errors.FlattenHints(err)); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAPlainKustomizationGivesWhatItLists(t *testing.T) {
	dir := writeFolder(t, map[string]string{
		"base/kustomization.yaml": "resources: [pod.yaml]",
		"base/pod.yaml":           podYAML,
		"base/unlisted.yaml":      workload("Deployment", ""),
		"dev/kustomization.yaml":  "resources: [../base]\nconfigMapGenerator: [{name: settings}]",
	})
	for _, path := range []string{".", "dev", "dev/kustomization.yaml"} {
		set, err := manifest.Read([]string{filepath.Join(dir, path)}, nil)
		if err != nil {
			t.Fatal(err)
		}
		same(t, names(all[*corev1.Pod](set)), []string{"web"})
	}
}
