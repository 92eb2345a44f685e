package scenarios

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/manifest"
)

func readObjects(t *testing.T, input string, state *projector.State) []eventlog.Object {
	t.Helper()
	var items []map[string]any
	if err := yaml.Unmarshal([]byte(input), &items); err != nil {
		t.Fatal(err)
	}
	for _, item := range items {
		expand(t, &unstructured.Unstructured{Object: item})
	}
	list, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	if err != nil {
		t.Fatal(err)
	}
	set, err := manifest.Parse([]string{"-"}, bytes.NewReader(list))
	if err != nil {
		t.Fatal(err)
	}
	var existing []eventlog.Object
	for kind := range eventlog.Kinds() {
		for object := range state.Objects(kind) {
			existing = append(existing, object.Value())
		}
	}
	if err := set.Admit(existing); err != nil {
		t.Fatal(err)
	}
	for _, object := range set.Objects {
		if node, ok := object.(*corev1.Node); ok {
			completeNode(node)
		}
	}
	return set.Objects
}

func expand(t *testing.T, u *unstructured.Unstructured) {
	kind, known := eventlog.ParseKind(u.GetKind())
	if known && u.GetAPIVersion() == "" {
		u.SetAPIVersion(kind.Resource().GroupVersion().String())
	}
	if _, found, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "containers"); kind != eventlog.KindPod || found {
		return
	}
	requests, _, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "requests")
	unstructured.RemoveNestedField(u.Object, "spec", "requests")
	container := map[string]any{"name": "c", "image": "app", "resources": map[string]any{"requests": requests, "limits": requests}}
	if err := unstructured.SetNestedField(u.Object, []any{container}, "spec", "containers"); err != nil {
		t.Fatal(err)
	}
}

func completeNode(node *corev1.Node) {
	if !metav1.HasLabel(node.ObjectMeta, corev1.LabelHostname) {
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, node.Name)
	}
	if node.Status.Allocatable == nil {
		node.Status.Allocatable = corev1.ResourceList{}
	}
	if _, ok := node.Status.Allocatable[corev1.ResourcePods]; !ok {
		node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
	}
}

func devicesOf(choice eventlog.ClaimChoice) string {
	var allocation resourcev1.AllocationResult
	if err := allocation.Unmarshal(choice.Allocation); err != nil {
		return "=" + err.Error()
	}
	var names []string
	for _, result := range allocation.Devices.Results {
		names = append(names, result.Device)
	}
	if len(names) == 0 {
		return ""
	}
	return "=" + strings.Join(names, ",")
}
