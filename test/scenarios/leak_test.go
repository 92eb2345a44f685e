package scenarios

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

func TestNamesTakeNoMemoryOnceTheirObjectsAreGone(t *testing.T) {
	w := uniformWorld(t, 3)
	w.Sink = nil
	var counts []int
	for round := range 400 {
		objects := objectsWithUniqueNames(fmt.Sprint("u", round))
		for _, object := range objects {
			w.Put(object)
			w.settle(t, false)
		}
		for _, object := range objects {
			kind, _ := eventlog.KindOf(object)
			w.Delete(kind, eventlog.Key{Namespace: object.GetNamespace(), Name: object.GetName()})
		}
		w.settle(t, false)
		if round == 99 || round == 399 {
			counts = append(counts, countEntries(reflect.ValueOf(w.Core()), map[visit]bool{}))
		}
	}
	// A leak of one entry in each round would add 300.
	if counts[1] > counts[0]+100 {
		t.Errorf("the core holds %d entries after 100 rounds, and %d after 400", counts[0], counts[1])
	}
}

// objectsWithUniqueNames uses one word as a namespace, a resource, a label, a topology key, an image, a claim and a selector.
func objectsWithUniqueNames(word string) []eventlog.Object {
	labels, resourceName := map[string]string{word: word}, corev1.ResourceName("example.com/"+word)
	selector := &metav1.LabelSelector{MatchLabels: labels}

	node := uniformNode(0)
	node.ObjectMeta = meta("", word)
	node.Labels = labels
	node.Status.Allocatable[resourceName] = resource.MustParse("1")
	node.Status.Images = []corev1.ContainerImage{{Names: []string{word + ":1"}, SizeBytes: 1 << 30}}

	pod := sizedPod("placed", 100, 100)
	pod.ObjectMeta = meta(word, "placed")
	pod.Labels = labels
	pod.Spec.Containers[0].Image = word + ":1"
	pod.Spec.Containers[0].Resources.Requests[resourceName] = resource.MustParse("1")
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
		{MaxSkew: 1, TopologyKey: word, LabelSelector: selector, WhenUnsatisfiable: corev1.DoNotSchedule},
	}
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
		{TopologyKey: word, LabelSelector: selector},
		{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{}, NamespaceSelector: selector},
	}}}
	waiting, bound := pod.DeepCopy(), pod.DeepCopy()
	waiting.Name, waiting.UID = "waiting", "waiting"
	bound.Name, bound.UID, bound.Spec.NodeName = "bound", "bound", "n0"
	bound.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: word}}}}
	plain := sizedPod("plain", 100, 100)

	service := &corev1.Service{ObjectMeta: meta(word, word), Spec: corev1.ServiceSpec{Selector: labels}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta(word, word), Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector}}
	return []eventlog.Object{node, service, budget, pod, waiting, bound, plain}
}

type visit struct {
	address uintptr
	of      reflect.Type
}

// countEntries counts the elements of every list and map that a value leads to. It leaves out the
// caches and journals that have a fixed bound, which the tests of crowds hold them to.
func countEntries(value reflect.Value, seen map[visit]bool) (count int) {
	name := value.Type().String()
	if strings.HasPrefix(name, "memo.Map") || name == "column.Cache" || strings.HasPrefix(name, "cluster.") && strings.HasSuffix(name, "Journal") {
		return 0
	}
	switch value.Kind() {
	case reflect.Pointer:
		at := visit{address: value.Pointer(), of: value.Type()}
		if !value.IsNil() && !seen[at] {
			seen[at] = true
			count = countEntries(value.Elem(), seen)
		}
	case reflect.Interface:
		if !value.IsNil() {
			count = countEntries(value.Elem(), seen)
		}
	case reflect.Struct:
		for i := range value.NumField() {
			count += countEntries(value.Field(i), seen)
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, element := range value.Seq2() {
			count += 1 + countEntries(element, seen)
		}
	default:
	}
	return count
}
