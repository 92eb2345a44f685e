package web

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// These are the times of outageBundle's story.
var (
	outageBegins = time.Date(2020, 3, 1, 10, 0, 0, 0, time.UTC)
	whileHealthy = outageBegins.Add(9 * time.Minute).Format(time.RFC3339)
	whileStopped = outageBegins.Add(12 * time.Minute).Format(time.RFC3339)
)

// playwright writes a log as a live scheduler would, with the model of the controllers for a cluster.
type playwright struct {
	*simulate.Model
	t *testing.T
}

// outageBundle is a shop whose scheduler is down from minute 10 to 14, and whose zone a is lost at minute 20.
// After that come pods that are gated, another scheduler's, pinned to a node, a byte too large, and robbed of a nomination.
// It ends with two ReplicaSets that have no pods.
func outageBundle(t *testing.T) []byte {
	log := &eventlog.Memory{}
	recording := store.NewRecording(log, eventlog.Position{})
	scratch, err := simulate.NewScratch(projector.New(), scheduler.Options{})
	check(t, err)
	scratch.Sink = func(e eventlog.Event) error { return recording.Add(t.Context(), e) }
	p := playwright{Model: simulate.NewModel(scratch), t: t}

	p.atMinute(0)
	p.start(p.firstObjects()...)
	p.atMinute(2)
	p.apply(workload("DaemonSet", "agent", "", "100m"), workload("StatefulSet", "db", "replicas: 3,", "500m"))
	p.atMinute(5)
	p.apply(workload("Deployment", "web", "replicas: 9,", "1500m"))
	p.atMinute(8)
	p.apply(workload("Job", "report", "parallelism: 2, completions: 2,", "250m"))
	p.atMinute(10)
	p.Emit(&eventlog.Tick{})
	p.atMinute(14)
	p.start()
	p.atMinute(20)
	p.Lose("a1", "a2")
	p.Rest(t.Context())
	p.atMinute(24)
	p.addAwkwardPods()
	p.atMinute(27)
	p.robOfANomination()
	p.atMinute(30)
	p.Put(replicaSet("refused", 2))
	p.Put(replicaSet("idle", 0))

	check(t, p.Err())
	check(t, recording.Flush(t.Context()))
	file := &bytes.Buffer{}
	_, _, err = store.Export(t.Context(), log, file, 0, store.End)
	check(t, err)
	return file.Bytes()
}

func (p playwright) atMinute(n int) { p.Now = outageBegins.Add(time.Duration(n) * time.Minute) }

func (p playwright) start(objects ...eventlog.Object) {
	settings := config.Default(scheduler.Registry{}.Catalog())
	p.Emit(&eventlog.Epoch{Identity: "berth-0", Version: "test", Rules: scheduler.Rules, Release: settings.Release, Mode: eventlog.ModeLive, Config: settings.Encode()})
	for _, object := range objects {
		p.Put(object)
	}
	p.Emit(&eventlog.Synced{})
}

func (p playwright) firstObjects() (objects []eventlog.Object) {
	for _, name := range []string{"a1", "a2", "b1", "b2", "c1", "gpu"} {
		node := cluster.Node(name, "4", "8Gi", corev1.LabelHostname+"="+name, zone+"=eu-1"+strings.Replace(name[:1], "g", "c", 1))
		node.UID = types.UID("uid-" + name)
		if name == "gpu" {
			node.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
		}
		objects = append(objects, node)
	}
	// Its odd amounts make the node's shares and free room depend on how they are rounded.
	old := p.pod("old", "60m", "2375Mi")
	old.Spec.NodeName = "b1"
	done := p.pod("done", "1", "1Gi")
	done.Spec.NodeName = "b1"
	done.Status.Phase = corev1.PodSucceeded
	low := p.pod("low", "3", "1Gi")
	low.Spec.NodeName = "gpu"
	return append(objects, old, done, low)
}

func (p playwright) pod(name, cpu, memory string) *corev1.Pod {
	pod := cluster.Pod("lab/"+name, cpu, memory)
	pod.UID = types.UID("uid-" + name)
	pod.CreationTimestamp = metav1.NewTime(p.Now.Add(-7 * time.Second))
	pod.Spec.SchedulerName = "berth"
	return pod
}

func workload(kind, name, spec, cpu string) string {
	group, restart := "apps", "Always"
	if kind == "Job" {
		group = "batch"
		restart = "Never"
	}
	return fmt.Sprintf(`{apiVersion: %[5]s/v1, kind: %[1]s, metadata: {namespace: shop, name: %[2]s}, spec: {%[3]s selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {schedulerName: berth, restartPolicy: %[6]s,
    containers: [{name: main, image: app, resources: {requests: {cpu: %[4]s, memory: 700Mi}}}]}}}}`, kind, name, spec, cpu, group, restart)
}

func replicaSet(name string, replicas int32) *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID("uid-" + name)},
		Spec:       appsv1.ReplicaSetSpec{Replicas: &replicas},
	}
}

func (p playwright) apply(manifests ...string) {
	set, err := manifest.Parse([]string{"-"}, strings.NewReader(strings.Join(manifests, "\n---\n")))
	check(p.t, err)
	var nodes []eventlog.Object
	for node := range p.Core().State().Objects(eventlog.KindNode) {
		nodes = append(nodes, node.Value())
	}
	check(p.t, set.Admit(nodes))
	p.Apply(set.Objects).Rest(p.t.Context())
}

func (p playwright) addAwkwardPods() {
	gated := p.pod("gated", "10m", "1Mi")
	gated.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/quota"}}
	foreign := p.pod("foreign", "10m", "1Mi")
	foreign.Spec.SchedulerName = "other"
	pinned := p.pod("pinned", "5", "1Mi")
	pin := corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{"b2"}}}}
	pinned.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{pin}},
	}}
	nearly := p.forGPU(p.pod("nearly", "10m", ""), 0)
	nearly.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = *resource.NewQuantity(7<<30+1, resource.BinarySI)
	for _, pod := range []*corev1.Pod{gated, foreign, pinned, nearly} {
		p.Put(pod)
	}
	p.Rest(p.t.Context())
}

func (p playwright) forGPU(pod *corev1.Pod, priority int32) *corev1.Pod {
	pod.Spec.Priority = &priority
	pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "gpu"}
	pod.Spec.Tolerations = []corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpExists}}
	return pod
}

// robOfANomination leaves its decisions open, so that the victim never goes.
func (p playwright) robOfANomination() {
	decide := func(name string) {
		decision, _, err := p.Core().Decide(eventlog.Key{Namespace: "lab", Name: name}, nil)
		check(p.t, err)
		p.Emit(decision)
	}
	p.Put(p.forGPU(p.pod("middling", "3", "1Mi"), 10))
	decide("middling")
	p.atMinute(28)
	p.Put(p.forGPU(p.pod("urgent", "3", "1Mi"), 20))
	decide("urgent")
	p.atMinute(29)
	decide("middling")
}
