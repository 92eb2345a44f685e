package scenarios

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

// Rankings and pools leave nodes unscored, and only do so where there are many nodes and many decisions between changes.
func TestSkippingNodesChangesNoDecision(t *testing.T) {
	for seed := range seeds(t, 60) {
		st := seeded{t, seed}
		sameDecisions(st, fill(st, seed, scheduler.Options{}), fill(st, seed, scheduler.Options{NoCaches: true}))
	}
}

// fill sends a few kinds of replica, and pods with requests of their own, to a cluster until much of it is full.
func fill(t tester, seed uint64, options scheduler.Options) (decisions []*eventlog.Decision) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	g.nodes = 20 + g.IntN(100)
	settings := g.config()
	if strategy := settings.Profiles[0].Args.Fit.ScoringStrategy; g.chance(0.3) {
		strategy.Resources = []configv1.ResourceSpec{{Name: "cpu", Weight: 3}, {Name: "memory", Weight: 1}, {Name: "ephemeral-storage", Weight: 2}}[:1+g.IntN(3)]
	}
	w, node := newWorld(t, settings, options), g.fleet()
	for range 2 * g.nodes {
		w.Put(node())
	}
	w.Put(&corev1.Service{ObjectMeta: meta("default", "service"), Spec: corev1.ServiceSpec{Selector: map[string]string{"app": "a"}}})
	replicas := []*corev1.Pod{g.spreadPod(), g.spreadPod(), g.pod()}
	for range 4 * g.nodes {
		switch pod := pick(g, replicas...).DeepCopy(); g.IntN(20) {
		case 0:
			w.Put(node())
		case 1:
			g.remove(w, pick(g, eventlog.KindPod, eventlog.KindPod, eventlog.KindPod, eventlog.KindNode))
		case 2, 3, 4, 5, 6, 7, 8, 9:
			pod.Labels, pod.Spec.TopologySpreadConstraints = nil, nil
			pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{
				corev1.ResourceCPU:    *resource.NewMilliQuantity(g.Int64N(900), resource.DecimalSI),
				corev1.ResourceMemory: *resource.NewQuantity(g.Int64N(4<<30), resource.BinarySI),
			}
			fallthrough
		default:
			g.serial++
			pod.Name, pod.UID, pod.Spec.Priority, pod.Spec.SchedulingGates = fmt.Sprint("p", g.serial), uidOf(g.serial), nil, nil
			w.Put(pod)
		}
		decisions = append(decisions, w.settle(t, false)...)
	}
	return decisions
}

// fleet returns a maker of nodes. What would keep a shortcut from being taken, each fleet has either nowhere or here and there.
func (g *generator) fleet() func() *corev1.Node {
	tainted, zoneless, uneven := g.chance(0.3), g.chance(0.3), g.chance(0.5)
	return func() *corev1.Node {
		node := g.node()
		if !tainted {
			node.Spec.Taints = nil
		}
		if !zoneless && node.Labels[corev1.LabelTopologyZone] == "" {
			node.Labels[corev1.LabelTopologyZone] = "east"
		}
		if uneven {
			node.Status.Allocatable[corev1.ResourceMemory] = *resource.NewQuantity(min(g.Int64N(40), 1)*(8<<30+g.Int64N(8<<30)), resource.BinarySI)
		}
		return node
	}
}

func (g *generator) spreadPod() *corev1.Pod {
	pod := g.pod()
	pod.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse(pick(g, "1m", "100m"))
	pod.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse("1Mi")
	pod.Spec.TopologySpreadConstraints, pod.Spec.Volumes = nil, nil
	if g.chance(0.3) { // the Service's, which the default constraints spread
		pod.Namespace, pod.Labels["app"] = "default", "a"
		return pod
	}
	if g.chance(0.4) { // with the east ruled out, the small preference counts a hundred times more
		east := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{"east"}}
		pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{
			{Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{east}}}, {Weight: 1, Preference: g.diskTerm()},
		}}
	}
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelHostname} {
		if g.chance(0.7) {
			pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
				MaxSkew: pick[int32](g, 1, 3), TopologyKey: key, LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels},
				WhenUnsatisfiable: pick(g, corev1.DoNotSchedule, corev1.ScheduleAnyway),
			})
		}
	}
	return pod
}
