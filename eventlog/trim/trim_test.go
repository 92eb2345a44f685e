package trim_test

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

func at(second int64) *metav1.Time { return new(metav1.NewTime(time.Unix(second, 0))) }

func cpu(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

func runningPod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name), Labels: map[string]string{"app": "web", "tier": "front"}},
		Spec: corev1.PodSpec{
			Hostname: name,
			Containers: []corev1.Container{{
				Name: "main", Image: "web:1", Resources: corev1.ResourceRequirements{Requests: cpu("1")},
				Ports:        []corev1.ContainerPort{{ContainerPort: 80}},
				VolumeMounts: []corev1.VolumeMount{{Name: "token-" + name}},
			}},
			Volumes: []corev1.Volume{{Name: "token-" + name, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{}}}},
		},
		Status: corev1.PodStatus{
			Phase:      corev1.PodRunning,
			Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}},
			ContainerStatuses: []corev1.ContainerStatus{{
				Name: "main", Resources: &corev1.ResourceRequirements{Requests: cpu("1000m")}, AllocatedResources: cpu("1"),
			}},
		},
	}
}

func recordOf(t testing.TB, object eventlog.Object, annotations ...string) trim.Record {
	t.Helper()
	record, err := trim.NewTrimmer(annotations).Record(object)
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func trimmed[T eventlog.Object](t *testing.T, object T, annotations ...string) T {
	t.Helper()
	record := recordOf(t, object, annotations...)
	decoded, _ := record.Kind.New().(T)
	if err := decoded.Unmarshal(record.Object); err != nil {
		t.Fatal(err)
	}
	return decoded
}

func TestReplicasHaveEqualSpecs(t *testing.T) {
	if diff := cmp.Diff(trimmed(t, runningPod("a")).Spec, trimmed(t, runningPod("b")).Spec); diff != "" {
		t.Error(diff)
	}
}

func TestWhichPodUpdatesChangeTheBytes(t *testing.T) {
	condition := func(kind corev1.PodConditionType) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			p.Status.Conditions = append([]corev1.PodCondition{{Type: kind, Status: corev1.ConditionTrue}}, p.Status.Conditions...)
		}
	}
	for name, test := range map[string]struct {
		update func(*corev1.Pod)
		counts bool
	}{
		"version":        {func(p *corev1.Pod) { p.ResourceVersion = "9" }, false},
		"ready":          {condition(corev1.PodReady), true},
		"address":        {func(p *corev1.Pod) { p.Status.PodIP = "10.0.0.1" }, false},
		"restart":        {func(p *corev1.Pod) { p.Status.ContainerStatuses[0].RestartCount++ }, false},
		"no status yet":  {func(p *corev1.Pod) { p.Status.ContainerStatuses = nil }, false},
		"disruption":     {condition(corev1.DisruptionTarget), true},
		"resize pending": {condition(corev1.PodResizePending), true},
		"allocated":      {func(p *corev1.Pod) { p.Status.ContainerStatuses[0].AllocatedResources = cpu("2") }, true},
		"actual":         {func(p *corev1.Pod) { p.Status.ContainerStatuses[0].Resources.Requests = cpu("2") }, true},
		"start":          {func(p *corev1.Pod) { p.Status.StartTime = at(5) }, true},
		"generation":     {func(p *corev1.Pod) { p.Generation++ }, true},
		"terminating":    {func(p *corev1.Pod) { p.DeletionTimestamp = at(5) }, true},
		"priority":       {func(p *corev1.Pod) { p.Spec.Priority = new(int32(1)) }, true},
		"host port":      {func(p *corev1.Pod) { p.Spec.Containers[0].Ports[0].HostPort = 80 }, true},
	} {
		pod := runningPod("a")
		test.update(pod)
		if changed := !bytes.Equal(recordOf(t, pod).Object, recordOf(t, runningPod("a")).Object); changed != test.counts {
			t.Errorf("%s: changed = %t", name, changed)
		}
	}
}

func TestHeartbeatAndImageOrderAreNoChange(t *testing.T) {
	node := func(beat int64, images ...corev1.ContainerImage) *corev1.Node {
		return &corev1.Node{Status: corev1.NodeStatus{
			Images: images, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: "True", LastHeartbeatTime: *at(beat)}},
		}}
	}
	image := func(names ...string) corev1.ContainerImage { return corev1.ContainerImage{Names: names, SizeBytes: 5} }
	shuffled := node(2, image("c"), image("b", "a"))
	if !bytes.Equal(recordOf(t, node(1, image("a", "b"), image("c"))).Object, recordOf(t, shuffled).Object) {
		t.Error("the bytes differ")
	}
	if shuffled.Status.Images[1].Names[0] != "b" {
		t.Error("the input was sorted in place")
	}
}

func TestAnnotationsAreKeptOnlyIfDeclared(t *testing.T) {
	claim := &corev1.PersistentVolumeClaim{}
	claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes", "example.com/gang": "g", "token": "secret"}
	want := map[string]string{"pv.kubernetes.io/bind-completed": "yes", "example.com/gang": "g"}
	if diff := cmp.Diff(want, trimmed(t, claim, "example.com/gang").Annotations); diff != "" {
		t.Error(diff)
	}
}

func TestACreatorIsNamedOnlyWhileItIsTheSoleManager(t *testing.T) {
	pod := runningPod("a")
	pod.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "helm", Time: at(10)}}
	if got := recordOf(t, pod).Manager; got != "helm" {
		t.Errorf("manager = %q, want helm", got)
	}
	pod.ManagedFields = append(pod.ManagedFields, metav1.ManagedFieldsEntry{Manager: "kubectl", Time: at(20)})
	if got := recordOf(t, pod).Manager; got != "" {
		t.Errorf("the creation is put down to %q", got)
	}
}

func TestVersionMustBeANumber(t *testing.T) {
	pod := runningPod("a")
	pod.ResourceVersion = "x"
	if _, err := trim.NewTrimmer(nil).Record(pod); err == nil || !strings.Contains(err.Error(), "Pod shop/a") {
		t.Errorf("error = %v", err)
	}
}

func BenchmarkTrimPod(b *testing.B) {
	trimmer, pod := trim.NewTrimmer(nil), runningPod("a")
	b.ReportAllocs()
	for b.Loop() {
		if _, err := trimmer.Record(pod); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAnnotationsOfDrainsAndAutoscalersAreKept(t *testing.T) {
	want := map[string]string{
		"kubernetes.io/config.mirror":                                  "5f3a",
		"cluster-autoscaler.kubernetes.io/safe-to-evict":               "false",
		"cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": "cache",
		"cluster-autoscaler.kubernetes.io/enable-ds-eviction":          "true",
		"karpenter.sh/do-not-disrupt":                                  "30m",
		"descheduler.alpha.kubernetes.io/evict":                        "",
		"descheduler.alpha.kubernetes.io/prefer-no-eviction":           "true",
	}
	pod := runningPod("a")
	pod.Annotations = maps.Clone(want)
	pod.Annotations["token"] = "secret"
	if diff := cmp.Diff(want, trimmed(t, pod).Annotations); diff != "" {
		t.Errorf("of a pod: %s", diff)
	}
	set := &appsv1.DaemonSet{}
	set.Spec.Template.Annotations = pod.Annotations
	if diff := cmp.Diff(want, trimmed(t, set).Spec.Template.Annotations); diff != "" {
		t.Errorf("of a template: %s", diff)
	}
	node := &corev1.Node{}
	node.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
	if diff := cmp.Diff(node.Annotations, trimmed(t, node).Annotations); diff != "" {
		t.Errorf("of a node: %s", diff)
	}
}

func TestPodTotalsAreKeptOnlyIfTheyDepartFromTheSpec(t *testing.T) {
	pod := runningPod("a")
	requests := pod.Spec.Containers[0].Resources.Requests
	pod.Status.Resources, pod.Status.AllocatedResources = &corev1.ResourceRequirements{Requests: requests}, requests
	if status := trimmed(t, pod).Status; status.Resources != nil || status.AllocatedResources != nil {
		t.Errorf("figures that repeat the spec were kept: %v", status)
	}
	pod.Status.AllocatedResources = cpu("2")
	if status := trimmed(t, pod).Status; status.Resources == nil || status.AllocatedResources.Cpu().Value() != 2 {
		t.Errorf("figures that differ from the spec were lost: %v", status)
	}
}

func TestASummaryIsSmallAndKeepsWhatThePodTakes(t *testing.T) {
	pod := runningPod("large")
	pod.Spec.Containers[0].Ports[0].HostPort = 8080
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", AllocatedResources: cpu("3")}}
	for i := range 2000 {
		name := fmt.Sprintf("a.example/padding-%d", i)
		pod.Labels[name] = name
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
		}})
		requests := cpu("1m")
		requests[corev1.ResourceName(name)] = resource.MustParse("1")
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
			Name: name, Resources: corev1.ResourceRequirements{Requests: requests}, Ports: []corev1.ContainerPort{{HostPort: int32(10000 + i)}},
		})
	}
	data, err := trim.SummarizePod(recordOf(t, pod).Object)
	if err != nil {
		t.Fatal(err)
	}
	var summary corev1.Pod
	if err := summary.Unmarshal(data); err != nil {
		t.Fatal(err)
	}
	total := summary.Spec.Containers[0]
	if len(data) > 2048 || total.Resources.Requests.Cpu().String() != "5" || total.Ports[0].HostPort != 8080 {
		t.Errorf("the summary has %d bytes, and takes %v", len(data), total)
	}
	if again, err := trim.SummarizePod(data); err != nil || !bytes.Equal(again, data) {
		t.Errorf("a summary's summary differs: %v", err)
	}
}
