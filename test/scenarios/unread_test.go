package scenarios

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/plugin"
)

// refusing keeps every pod pending. Berth cannot know what it reads, so any change that it could see wakes those pods.
type refusing struct{}

func (refusing) Filter(plugin.View, plugin.Pod, plugin.Node) (*plugin.Rejection, error) {
	return &plugin.Rejection{Reason: "node(s) were refused", Unresolvable: true}, nil
}

func TestChangesThatNoRuleReadsWakeNoPod(t *testing.T) {
	registry := scheduler.Registry{}.With(plugin.Define("Refusing", func(struct{}) (refusing, error) { return refusing{}, nil }))
	w := newWorld(t, config.Default(registry.Catalog()), scheduler.Options{Registry: registry})
	running := sizedPod("running", 100, 100)
	running.Spec.NodeName = "n0"
	running.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
	set := &appsv1.ReplicaSet{ObjectMeta: meta("default", "web"), Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(1))}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta("default", "web")}
	job := &batchv1.Job{ObjectMeta: meta("default", "nightly")}
	for _, object := range []eventlog.Object{uniformNode(0), running, set, budget, sizedPod("waiting", 100, 100)} {
		w.Put(object)
	}
	w.settle(t, false)

	for _, step := range []struct {
		name   string
		object eventlog.Object
		edit   func()
		wakes  bool
	}{
		{name: "readiness", object: running, edit: func() { running.Status.Conditions[0].Status = corev1.ConditionTrue }},
		{name: "replicas", object: set, edit: func() { *set.Spec.Replicas = 5 }},
		{name: "a budget's health", object: budget, edit: func() { budget.Status.CurrentHealthy = 3 }},
		{name: "a new Job", object: job, edit: func() {}},
		{name: "a budget's allowance", object: budget, edit: func() { budget.Status.DisruptionsAllowed = 1 }, wakes: true},
		{name: "readiness and a label", object: running, wakes: true, edit: func() {
			running.Status.Conditions[0].Status = corev1.ConditionFalse
			running.Labels = map[string]string{"tier": "web"}
		}},
	} {
		step.edit()
		w.Put(step.object)
		w.Now = w.Now.Add(time.Minute) // past every backoff
		if _, tried := w.next(); tried != step.wakes {
			t.Errorf("%s: a pod was tried = %t", step.name, tried)
		}
	}
	must(t, w.Err())
}

// withLaterFields gives a pod what Kubernetes 1.35 to 1.37 would count, and what only a drain reads.
func withLaterFields(pod *corev1.Pod) {
	huge := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("15")}
	main := &pod.Spec.Containers[0]
	main.RestartPolicyRules = []corev1.ContainerRestartRule{{Action: corev1.ContainerRestartRuleActionRestartAllContainers}}
	main.VolumeMounts = []corev1.VolumeMount{{Name: "cache", BindMountOptions: []string{"noexec"}}}
	pod.Spec.HostUsers = new(false)
	pod.Spec.Volumes = []corev1.Volume{
		{Name: "cache", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		{Name: "logs", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/log"}}},
		{Name: "model", VolumeSource: corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: "model:1"}}},
	}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
	pod.Status.Resources, pod.Status.AllocatedResources = &corev1.ResourceRequirements{Requests: huge}, huge
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: main.Name, AllocatedResources: huge}}
	pod.Status.NodeAllocatableResourceClaimStatuses = []corev1.NodeAllocatableResourceClaimStatus{{
		Mapping: []corev1.NodeAllocatableMappedResources{{Name: corev1.ResourceCPU, Quantity: huge.Cpu()}},
	}}
}

func TestFieldsOfLaterReleasesChangeNoVerdictOrScore(t *testing.T) {
	explain := func(dress func(*corev1.Pod)) []scheduler.NodeReport {
		w := uniformWorld(t, 2)
		node := uniformNode(0)
		node.Status.Images = []corev1.ContainerImage{{Names: []string{"model:1"}, SizeBytes: 900 << 20}}
		w.Put(node)
		running, incoming := sizedPod("running", 1000, 100), sizedPod("incoming", 2000, 100)
		running.Spec.NodeName = "n1"
		for _, pod := range []*corev1.Pod{running, incoming} {
			dress(pod)
			w.Put(pod)
		}
		report, err := w.Explain(t.Context(), keyOf(eventlog.KindPod, "incoming"))
		must(t, err)
		return report.Nodes
	}
	plain := explain(func(*corev1.Pod) {})
	if diff := cmp.Diff(plain, explain(withLaterFields)); diff != "" || len(plain) != 2 {
		t.Errorf("%d nodes (-plain +with the fields):\n%s", len(plain), diff)
	}
}
