package scenarios

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

const (
	rackLabel = "example.com/rack"
	gpu       = "example.com/gpu"
)

// The search of the pools has most to do where a few kinds of node run many small apps, and are filling up.
func TestSearchingPoolsChangesNoDecision(t *testing.T) {
	for seed := range seeds(t, 12) {
		st := seeded{t, seed}
		sameDecisions(st, deployApps(st, seed, scheduler.Options{}), deployApps(st, seed, scheduler.Options{NoCaches: true}))
	}
}

func deployApps(t tester, seed uint64, options scheduler.Options) (decisions []*eventlog.Decision) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 3))}
	g.nodes = 40 + g.IntN(160)
	w := newWorld(t, g.config(), options)
	newNode := g.nodePools()
	for number := range g.nodes {
		w.Put(newNode(number))
	}
	for app := range g.nodes / 2 {
		pod := g.appPod(app)
		w.Put(&corev1.Service{ObjectMeta: meta("default", pod.Labels["app"]), Spec: corev1.ServiceSpec{Selector: pod.Labels}})
		for range pick(g, 1, 3, 6, 10, 20) {
			switch g.IntN(60) {
			case 0:
				w.Put(newNode(g.IntN(g.nodes + 10)))
			case 1:
				g.remove(w, eventlog.KindNode)
			case 2, 3, 4:
				g.remove(w, eventlog.KindPod)
			case 5:
				g.editPod(w)
			}
			g.serial++
			pod.Name = fmt.Sprint("p", g.serial)
			pod.UID = uidOf(g.serial)
			w.Put(pod)
			// A preemption that is held keeps its nomination for a while.
			decisions = append(decisions, w.settle(t, g.chance(0.3))...)
		}
		for range 3 {
			g.conclude(w)
		}
	}
	return decisions
}

// nodePools returns a maker of nodes of a few kinds. Racks and cordons cut across the pools.
func (g *generator) nodePools() func(number int) *corev1.Node {
	kinds := 1 + g.IntN(4)
	zones := []string{"east", "west", "north", ""}[:1+g.IntN(4)]
	maxPods := pick(g, "4", "110")
	return func(number int) *corev1.Node {
		node := &corev1.Node{ObjectMeta: meta("", fmt.Sprint("n", number))}
		node.Labels = map[string]string{corev1.LabelHostname: node.Name, rackLabel: fmt.Sprint(number / 2), "disk": "hdd"}
		if zone := pick(g, zones...); zone != "" {
			node.Labels[corev1.LabelTopologyZone] = zone
		}
		room := corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse("4"),
			corev1.ResourceMemory: *resource.NewQuantity(16<<30+g.Int64N(1<<30), resource.BinarySI),
			corev1.ResourcePods:   resource.MustParse(maxPods),
		}
		switch g.IntN(kinds) {
		case 1:
			node.Labels["disk"] = "ssd"
			room[gpu] = resource.MustParse("2")
		case 2:
			node.Spec.Taints = []corev1.Taint{{Key: "spot", Effect: corev1.TaintEffectPreferNoSchedule}}
		case 3:
			node.Spec.Taints = []corev1.Taint{{Key: "old", Effect: corev1.TaintEffectNoSchedule}}
		}
		node.Status.Allocatable = room
		node.Spec.Unschedulable = g.chance(0.05)
		if g.chance(0.2) {
			node.Status.Images = []corev1.ContainerImage{{Names: []string{"app:latest"}, SizeBytes: 900 << 20}}
		}
		return node
	}
}

// appPod returns a replica of a new app, whose rules may also name the app before it.
func (g *generator) appPod(app int) *corev1.Pod {
	pod := sizedPod("", 10+g.IntN(pick(g, 100, 1000, 2500)), 10+g.IntN(4000))
	pod.Labels = map[string]string{"app": fmt.Sprint("app", app)}
	spec := &pod.Spec
	spec.Priority = new(pick[int32](g, 0, 0, 0, 10))
	spec.Affinity = &corev1.Affinity{}
	container := &spec.Containers[0]
	container.Image = pick(g, "app", "other")
	for g.chance(0.6) {
		key := pick(g, corev1.LabelHostname, corev1.LabelHostname, corev1.LabelTopologyZone, corev1.LabelTopologyZone, rackLabel)
		peers := &metav1.LabelSelector{MatchLabels: map[string]string{"app": fmt.Sprint("app", app-pick(g, 0, 0, 1))}}
		required := []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: peers}}
		preferred := []corev1.WeightedPodAffinityTerm{{Weight: 1 + g.Int32N(100), PodAffinityTerm: required[0]}}
		someRacks := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: rackLabel, Operator: corev1.NodeSelectorOpLt, Values: []string{"12"}},
		}}
		nodes := pick(g, g.diskTerm(), g.diskTerm(), someRacks)
		switch g.IntN(13) {
		case 0, 1, 2, 3:
			spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
				MaxSkew: pick[int32](g, 1, 1, 30), TopologyKey: key, LabelSelector: peers,
				WhenUnsatisfiable: pick(g, corev1.DoNotSchedule, corev1.ScheduleAnyway),
			})
		case 4:
			spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}
		case 5:
			spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferred}
		case 6:
			spec.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}
		case 7:
			spec.Affinity.PodAffinity = &corev1.PodAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferred}
		case 8:
			spec.Affinity.NodeAffinity = &corev1.NodeAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{nodes}},
			}
		case 9:
			spec.Affinity.NodeAffinity = &corev1.NodeAffinity{
				PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 7, Preference: nodes}},
			}
		case 10:
			spec.Tolerations = []corev1.Toleration{{Key: pick(g, "spot", "old"), Operator: corev1.TolerationOpExists}}
		case 11:
			container.Resources.Requests[gpu] = resource.MustParse("1")
		default:
			container.Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
		}
	}
	return pod
}
