package manifest_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/manifest"
)

const (
	podYAML  = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n  - name: main\n    image: web\n"
	podBody  = `"metadata": {"name": "web"}, "spec": {"containers": [{"name": "main", "image": "web"}]}`
	podJSON  = `{"apiVersion": "v1", "kind": "Pod", ` + podBody + `}`
	listJSON = "{\n\t\"apiVersion\": \"v1\",\n\t\"items\": [\n%s\n],\n\t\"kind\": \"List\"\n}"
)

func read(input string) (*manifest.Set, error) {
	return manifest.Read([]string{"-"}, strings.NewReader(input))
}

func mustRead(t *testing.T, documents ...string) *manifest.Set {
	t.Helper()
	set, err := read(strings.Join(documents, "\n---\n"))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func all[T eventlog.Object](set *manifest.Set) (objects []T) {
	for _, object := range set.Objects {
		if typed, ok := object.(T); ok {
			objects = append(objects, typed)
		}
	}
	return objects
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEveryFormGivesTheSamePod(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(podYAML, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	want := mustRead(t, podYAML).Objects
	for name, input := range map[string]string{
		"JSON":            podJSON,
		"List":            fmt.Sprintf(listJSON, podJSON),
		"nested List":     fmt.Sprintf(listJSON, fmt.Sprintf(listJSON, podJSON)),
		"typed list":      `{"apiVersion": "v1", "kind": "PodList", "items": [{` + podBody + `}]}`,
		"array":           "[" + podJSON + ", null]",
		"JSON stream":     fmt.Sprintf(listJSON, "") + "\n" + podJSON,
		"JSON with ---":   podJSON + "\n---\n{}\n",
		"YAML List":       "kind: List\napiVersion: v1\nitems:\n- " + podJSON,
		"empty documents": "---\n# Source: chart\n---\n" + podYAML + "...\n---\nnull\n---\n",
		"UTF-16 and CRLF": wide,
		"1.0 for 1":       strings.Replace(podJSON, `"containers"`, `"terminationGracePeriodSeconds": 30.0, "containers"`, 1),
		"BOM":             "\uFEFF" + podJSON,
		"repeat":          podYAML + "---\n" + podJSON,
		"merge":           strings.Replace(podYAML, "- name: main", "- <<: {name: main, image: other}", 1),
		"repeated key":    strings.Replace(podYAML, "    image: web", "    image: other\n    image: web", 1),
		"repeat in JSON":  strings.Replace(podJSON, `"metadata"`, `"metadata": {"labels": {"a": "b"}}, "metadata"`, 1),
		"other kinds":     "{apiVersion: v1, kind: Secret}\n---\n{apiVersion: serving.knative.dev/v1, kind: Service, items: 3}\n---\n" + podYAML,
	} {
		t.Run(name, func(t *testing.T) { same(t, mustRead(t, input).Objects, want) })
	}
}

func TestMistakesNameTheirPlace(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(podYAML, from, to, 1) }
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	for _, test := range []struct{ input, want string }{
		{"# nothing\n", "no manifests in standard input"},
		{"hello", "input:1: not a Kubernetes manifest"},
		{podYAML + "\tx: 1\n", "standard input: invalid YAML: line "},
		{"```yaml\n" + podYAML, "invalid YAML: line 1: "},
		{"{\n\"a\": 1,\n\"b\" 2}", "input:3: invalid JSON"},
		{"{\n\"a\": [1,\n", "input:2: invalid JSON"},
		{podYAML + podYAML, `line 9: "apiVersion" is already set on line 1`},
		{podYAML + "    resource: {}\n", "input:9: Pod web: spec.containers[0].resource: unknown field"},
		{podYAML + "  nodename: a\n", "input:9: Pod web: spec.nodename: unknown field"},
		{podYAML + "    resources:\n      limits: {memory: 1GB}\n", `input:10: Pod web: spec.containers[0].resources.limits.memory: "1GB" is not a quantity`},
		{podYAML + "  nodeSelector: {ssd: yes}\n", "input:9: Pod web: spec.nodeSelector.ssd: yes is not read as text"},
		{podYAML + "  tolerations: {key: a}\n", "input:9: Pod web: spec.tolerations: expected a list, found a mapping"},
		{podYAML + "  priority: \"1\"\n", `spec.priority: expected a whole number (int32), found the text "1"`},
		{fmt.Sprintf(listJSON, podJSON+",\n"+strings.Replace(podJSON, `"spec"`, "\n\"spek\"", 1)), "input:6: Pod web: spek: unknown field"},
		{"apiVersion: v1\nkind: List\nitem: []\n", "input:3: List: item: unknown field"},
		{edit("v1", "apps/v1"), "Write kind: Pod and apiVersion: v1."},
		{edit("Pod", "pod"), "Write kind: Pod and apiVersion: v1."},
		{edit("Pod", "Pods"), `input:1: apiVersion "v1" has no kind "Pods"`},
		{edit("kind: Pod\n", ""), "input:1: kind is missing"},
		{"{apiVersion: policy/v2, kind: PodDisruptionBudget}", "apiVersion: policy/v1."},
		{edit("name: web", "labels: {}"), "input:1: Pod: metadata.name is missing"},
		{edit("name: web", "name: Web"), "metadata.name: Invalid value"},
		{podYAML + "---\n" + edit("image: web", "image: other"), "input:10: Pod default/web is already defined, differently, at standard input:1"},
		{"{apiVersion: v1, kind: Pod, metadata: {name: a}}", "Pod default/a: spec.containers: Required value"},
		{podYAML + "    resources: {requests: {cpu: -1}}\n", "spec.containers[0].resources.requests.cpu: Invalid value: \"-1\": must not be negative"},
		{podYAML + "    resources: {requests: {cpus: 1}}\n", `"cpus": must be cpu, memory`},
		{podYAML + "    resources: {requests: {cpu: 2}, limits: {cpu: 1}}\n", "must not exceed the limit of 1"},
		{podYAML + "  priorityClassName: high\n", `spec.priorityClassName: Not found: "high"`},
		{podYAML + "  runtimeClassName: kata\n", `spec.runtimeClassName: Not found: "kata"`},
		{podYAML + "  tolerations: [{key: a, operator: exists}]\n", `spec.tolerations[0].operator: Unsupported value: "exists"`},
		{"{apiVersion: v1, kind: Node, metadata: {name: a}, spec: {taints: [{key: k}]}}", "Node a: spec.taints[0].effect"},
		{workload("Deployment", "replicas: 1000000000"), "spec.replicas: Invalid value"},
		{strings.Replace(workload("Deployment", ""), "app: web", "app: db", 1), "does not match the labels of spec.template"},
		{strings.Replace(workload("StatefulSet", ""), "containers", "priorityClassName: x, containers", 1), "StatefulSet default/web: its Pod default/web-0: spec.priorityClassName"},
		{"", "the command before it failed"},
		{"{}", "no manifests in standard input"},
		{"{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization}", "kubectl kustomize"},
		{"kind: List\napiVersion: v1\nitems:\n- kind: Pod\n  metadata: {}\n  kind: Pod\n  metadata: {}", `line 6: "kind" is already set on line 4`},
		{edit("name: web", "name: {{ .Release.Name }}-web"), "Line 4 has a part of a template"},
		{edit("name: web", "name: {{ .Values.name }}"), "helm template"},
		{edit("name: web", "name: '{{ .Values.name }}'"), "helm template"},
		{edit("name: web", "name: ${APP}"), "envsubst"},
		{workload("Deployment", "replicas: $COUNT"), "envsubst"},
		{podYAML + "  tolerations:\n  - key: ${POOL}", "envsubst"},
		{podYAML + "  tolerations: [{key: pool, value: “gpu”}]", "curly quotes"},
		{edit("Pod", "“Pod”"), "curly quotes"},
		{strings.ReplaceAll(podJSON, `"kind"`, "“kind”"), "curly quotes"},
		{edit("  name: web", "\tname: web"), "Line 4 has a tab"},
		{edit("kind: ", "kind:\u00a0"), "Line 2 has a no-break space"},
		{edit("  name: web", "\u00a0\u00a0name: web"), "no-break space"},
		{strings.ReplaceAll(podYAML, " ", "\u00a0"), "no-break space"},
		{podYAML + "    resources: {limits: {memory: 1e999999999}}", "input:9: Pod web: spec.containers[0].resources.limits.memory: the quantity is past the limit of 1e99"},
		{podYAML + "  volumes: [{name: v, emptyDir: {sizeLimit: '-1e100'}}]", "sizeLimit: the quantity is past the limit"},
		{`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}, "status": {"capacity": {"cpu": 1e999999999}}}`, "capacity.cpu: the quantity is past the limit"},
		{autoscalerOf("Deployment", "v2", "minReplicas: 2000000000, maxReplicas: 2000000000"), "spec.minReplicas: Invalid value"},
		{"{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {replicas: 1}}", "spec.replicas: unknown field"},
		{"{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, spec: {devices: {requests: [{name: r, deviceClassName: gpu}]}}}", "under `exactly`"},
		{autoscalerOf("Deployment", "v2", "metrics: [{pods: {target: {value: 1e999}}}]"), "target.value: the quantity is past the limit"},
		{bomb, "aliases or nesting make the document too large"},
		{"a: &a\n  <<: *a\n", "aliases or nesting"},
	} {
		_, err := read(test.input)
		if got := fmt.Sprint(err, " ", errors.FlattenHints(err)); !strings.Contains(got, test.want) {
			t.Errorf("%s\n got: %s\nwant: %s", test.input, got, test.want)
		}
	}
}

func TestFolderIsReadInNameOrder(t *testing.T) {
	dir := writeFolder(t, map[string]string{
		"b.YML": podYAML, "a/first.json": strings.Replace(podJSON, "web", "first", 1), ".hidden/x.yaml": "{", "README.md": "{",
		"values.yaml": "replicas: 3", "secrets.yaml": "{apiVersion: v1, kind: Secret}\n---\n{apiVersion: v1, kind: Secret}",
	})
	set, err := manifest.Read([]string{dir}, nil)
	if err != nil {
		t.Fatal(err)
	}
	same(t, names(all[*corev1.Pod](set)), []string{"first", "web"})
	same(t, set.Notes, []string{
		filepath.Join(dir, "secrets.yaml") + ":1: skipped Secret (v1): Berth has no use for this kind (and 1 more like it)",
		filepath.Join(dir, "values.yaml") + ":1: skipped: not a Kubernetes manifest",
	})
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{podYAML, fmt.Sprintf(listJSON, podJSON), workload("StatefulSet", ""), "a: &a [*a]", "[[],{}]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		first, err := read(input)
		second, again := read(input)
		if same(t, fmt.Sprint(again), fmt.Sprint(err)); err == nil {
			same(t, second.Objects, first.Objects)
		}
	})
}

func BenchmarkReadList(b *testing.B) {
	items := make([]string, 15000)
	for i := range items {
		items[i] = fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"pod-%d","labels":{"app":"web"}},`+
			`"spec":{"containers":[{"name":"main","image":"web","resources":{"requests":{"cpu":"100m","memory":"500Mi"}}}]}}`, i)
	}
	input := fmt.Sprintf(listJSON, strings.Join(items, ","))
	for b.Loop() {
		if _, err := read(input); err != nil {
			b.Fatal(err)
		}
	}
}
