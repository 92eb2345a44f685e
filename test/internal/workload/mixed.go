package workload

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	poolLabel = "example.com/pool"
	gpu       = "nvidia.com/gpu"
)

// Mixed is a cluster as they really are. It has five pools of nodes, three of them tainted, and many small apps that
// all differ, each with a Service and a ReplicaSet. A third of the apps spread over zones, a third keep their pods on
// different nodes, and a quarter are drawn to a pool. There is a namespace for every 100 pods, up to 100 namespaces.
func Mixed(size Size) Workload {
	namespaces := min(max(size.Pods/100, 1), 100)
	teamName := func(number int) string { return fmt.Sprintf("team-%02d", number%namespaces) }
	w := New(size.Nodes, size.Pods, func(add func(eventlog.Object)) {
		for number := range size.Nodes {
			add(poolNode(number))
		}
		for number := range namespaces {
			add(newNamespace(teamName(number)))
		}
		random := rand.New(rand.NewPCG(7, 11))
		// Most apps are small and a few are large. The mean is 8.
		replicaCounts := []int{2, 3, 1, 12, 2, 4, 40, 3, 2, 6, 18, 3, 8}
		podsLeft := size.Pods
		for number := 0; podsLeft > 0; number++ {
			replicas := min(replicaCounts[number%len(replicaCounts)], podsLeft)
			podsLeft -= replicas
			a := randomApp(random, fmt.Sprintf("app-%05d", number), replicas)
			a.namespace = teamName(number)
			add(a.service())
			a.addReplicaSet(add, fmt.Sprintf("%08x", random.Uint32()))
		}
	})
	w.LatePods = latePods(size, plainPod)
	return w
}

// poolNode deals the pools out in rounds of 20 nodes. The zones repeat every three, so each pool is in every zone.
func poolNode(number int) *corev1.Node {
	inPool := func(pool, cpu, memory string, taint corev1.TaintEffect) *corev1.Node {
		node := newNode(number, cpu, memory)
		node.Labels[poolLabel] = pool
		if taint != "" {
			node.Spec.Taints = []corev1.Taint{{Key: poolLabel, Value: pool, Effect: taint}}
		}
		return node
	}
	switch place := number % 20; {
	case place < 10:
		return inPool("general", "16", "64Gi", "")
	case place < 13:
		return inPool("compute", "32", "64Gi", "")
	case place < 17:
		return inPool("spot", "8", "32Gi", corev1.TaintEffectPreferNoSchedule)
	case place < 19:
		return inPool("memory", "16", "128Gi", corev1.TaintEffectNoSchedule)
	default:
		node := inPool("gpu", "64", "256Gi", corev1.TaintEffectNoSchedule)
		node.Status.Allocatable[gpu] = resource.MustParse("8")
		return node
	}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomApp(random *rand.Rand, name string, replicas int) app {
	a := app{name: name, replicas: replicas, tier: oneOf(random, "frontend", "backend", "batch", "store")}
	a.spec = podSpec(fmt.Sprint(10*(5+random.IntN(96)), "m"), fmt.Sprint(32*(2+random.IntN(95)), "Mi"))
	a.spec.Containers[0].Image = "registry.example/" + name + ":1"
	switch random.IntN(3) {
	case 0:
		a.spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, LabelSelector: selectApp(name),
			WhenUnsatisfiable: oneOf(random, corev1.DoNotSchedule, corev1.ScheduleAnyway),
		}}
	case 1:
		// Only a small app insists, so that its pods fit in any order.
		a.keepApart(replicas <= 10 && random.IntN(2) == 0)
	}
	if random.IntN(4) == 0 {
		a.drawToPool(random)
	}
	return a
}

func (a *app) keepApart(required bool) {
	a.spec.Affinity = onePerNode(selectApp(a.name))
	if required {
		return
	}
	term := a.spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0]
	a.spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: term}},
	}
}

func (a *app) drawToPool(random *rand.Rand) {
	pool := oneOf(random, "spot", "spot", "compute", "memory", "gpu")
	if pool == "gpu" && a.replicas > 6 {
		return
	}
	term := nodesLabelled(poolLabel, pool)
	affinity := &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
	}
	needs := &a.spec.Containers[0].Resources
	switch pool {
	case "spot":
		affinity = &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 50, Preference: term}}}
	case "memory":
		needs.Requests[corev1.ResourceMemory] = resource.MustParse(fmt.Sprint(4+random.IntN(9), "Gi"))
	case "gpu":
		needs.Limits = corev1.ResourceList{gpu: resource.MustParse("1")}
		needs.Requests[gpu] = needs.Limits[gpu]
	}
	a.spec.Tolerations = []corev1.Toleration{{Key: poolLabel, Operator: corev1.TolerationOpEqual, Value: pool}}
	a.spec.Affinity = cmp.Or(a.spec.Affinity, &corev1.Affinity{})
	a.spec.Affinity.NodeAffinity = affinity
}
