package compare

import (
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const (
	probesPerSeed = 40
	accelerator   = "example.com/accelerator"
)

var (
	zones      = []string{"east", "west", "north"}
	apps       = []string{"web", "cache", "queue", "batch"}
	namespaces = []string{"default", "default", "default", "other"}
	priorities = []string{"idle", "low", "normal", "high"}
	taintKeys  = []string{"dedicated", "draining"}
	images     = []corev1.ContainerImage{
		{Names: []string{"example/small:1"}, SizeBytes: 40 << 20},
		{Names: []string{"example/medium:latest"}, SizeBytes: 450 << 20},
		{Names: []string{"example/large:2"}, SizeBytes: 1900 << 20},
	}
)

// theme is the kind of rule that a scenario leans on. Each has a little of everything.
type theme int

const (
	onOneNode theme = iota
	topology
	preemption
	volumes
	devices
	themes
)

// scenario is a cluster, and pods to be tried on it one at a time.
type scenario struct {
	dice
	theme   theme
	release string
	gates   string // as --feature-gates takes them
	profile string
	objects []runtime.Object
	probes  []*corev1.Pod

	nodes          []*corev1.Node
	volumeClaims   []string
	resourceClaims []string
}

func generate(seed uint64, release string) *scenario {
	s := &scenario{dice: dice{rand.New(rand.NewPCG(seed, 0))}, theme: theme(seed % uint64(themes)), release: release}
	if seed%2 == 1 {
		s.gates, _ = optionalGates(release)
	}
	s.profile = s.randomProfile()
	s.add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "other", Labels: map[string]string{"team": "other"}}})
	for i, name := range priorities {
		s.add(cluster.PriorityClass(name, int32(i*100-50)))
	}
	for i := range s.between(5, 14) {
		s.addNode(fmt.Sprintf("node-%02d", i))
	}
	s.addServicesAndBudgets()
	s.addStorage()
	s.addDevices()
	for _, node := range s.nodes {
		s.addResidents(node)
	}
	for i := range probesPerSeed {
		s.probes = append(s.probes, s.probe(fmt.Sprintf("probe-%02d", i)))
	}
	for _, f := range featuresOf(release) {
		f.draw(s)
	}
	return s
}

func (s *scenario) add(objects ...runtime.Object) { s.objects = append(s.objects, objects...) }

// leaning is true often in a scenario of the given theme, and seldom in the others.
func (s *scenario) leaning(to theme, percent int) bool {
	if s.theme != to {
		percent /= 5
	}
	return s.chance(percent)
}

func (s *scenario) randomProfile() string {
	resources := fmt.Sprintf("resources: [{name: cpu, weight: %d}, {name: memory, weight: %d}, {name: %s, weight: 2}]",
		s.between(1, 3), s.between(1, 3), accelerator)
	strategy := pick(s.dice,
		"type: LeastAllocated",
		"type: LeastAllocated, "+resources,
		"type: MostAllocated, "+resources,
		"type: RequestedToCapacityRatio, "+resources+
			", requestedToCapacityRatio: {shape: [{utilization: 0, score: 2}, {utilization: 70, score: 10}, {utilization: 100, score: 3}]}")
	return fmt.Sprintf(`
profiles:
  - schedulerName: default-scheduler
    plugins: {score: {enabled: [{name: ImageLocality, weight: %d}]}}
    pluginConfig:
      - {name: NodeResourcesFit, args: {scoringStrategy: {%s}}}
      - {name: InterPodAffinity, args: {hardPodAffinityWeight: %d}}
`, s.between(1, 4), strategy, pick(s.dice, 0, 1, 30))
}

func (s *scenario) addNode(name string) {
	node := cluster.Node(name, pick(s.dice, "2", "4", "7500m", "16"), pick(s.dice, "4Gi", "8Gi", "15000Mi", "64Gi"),
		"disk="+pick(s.dice, "ssd", "hdd"), fmt.Sprint("generation=", s.between(1, 5)))
	if s.chance(90) {
		node.Labels[corev1.LabelTopologyZone] = pick(s.dice, zones...)
	}
	node.Spec.Unschedulable = s.leaning(onOneNode, 15)
	for _, key := range taintKeys {
		if s.leaning(onOneNode, 50) {
			effect := pick(s.dice, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute,
				corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectPreferNoSchedule)
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: pick(s.dice, "a", "b"), Effect: effect})
		}
	}
	room := node.Status.Allocatable
	room[corev1.ResourcePods] = resource.MustParse(pick(s.dice, "4", "8", "110", "110"))
	room[corev1.ResourceEphemeralStorage] = s.quantity(5, 50, "Gi")
	if s.chance(40) {
		room[accelerator] = s.quantity(1, 4, "")
	}
	node.Status.Capacity = room
	if s.chance(60) {
		node.Status.Images = some(s.dice, images...)
	}
	s.nodes = append(s.nodes, node)
	s.add(node)
}

func (s *scenario) addServicesAndBudgets() {
	for _, app := range apps {
		meta, selector := metav1.ObjectMeta{Name: app}, map[string]string{"app": app}
		if s.chance(40) {
			s.add(&corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Selector: selector, ClusterIP: corev1.ClusterIPNone}})
		}
		if s.chance(50) {
			s.add(&policyv1.PodDisruptionBudget{
				ObjectMeta: meta,
				Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: selector}},
				Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: s.Int32N(3)},
			})
		}
	}
}

// addResidents puts running pods on a node, never more than it has room for.
func (s *scenario) addResidents(node *corev1.Node) {
	count, percent := s.between(0, 4), s.between(20, 80)
	if s.theme == preemption {
		count, percent = s.between(2, 4), s.between(85, 100)
	}
	for i := range count {
		share := func(whole int64) int64 {
			return whole * int64(percent) / 100 / int64(count) * int64(s.between(80, 100)) / 100
		}
		pod := s.basePod(fmt.Sprint(node.Name, "-pod-", i))
		if s.theme == preemption || s.chance(85) {
			pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{
				corev1.ResourceCPU:    *resource.NewMilliQuantity(share(node.Status.Allocatable.Cpu().MilliValue()), resource.DecimalSI),
				corev1.ResourceMemory: *resource.NewQuantity(share(node.Status.Allocatable.Memory().Value()), resource.BinarySI),
			}
		}
		if _, has := node.Status.Allocatable[accelerator]; has && i == 0 {
			askForAccelerators(&pod.Spec.Containers[0], resource.MustParse("1"))
		}
		if i == 1 {
			s.addHostPort(pod)
		}
		if s.leaning(topology, 35) {
			s.addPodAffinity(pod)
		}
		if s.leaning(volumes, 60) {
			s.mountBoundClaim(pod)
		}
		// kube-scheduler chooses at random among equal victims, so no two pods start at the same time.
		started := time.Date(2025, 1, 1, s.IntN(24), 0, len(s.objects), 0, time.UTC)
		pod.Spec.NodeName, pod.Status = node.Name, corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &metav1.Time{Time: started}}
		if s.chance(5) {
			pod.Status.Phase = corev1.PodSucceeded
		}
		s.add(pod)
	}
}

func (s *scenario) nodeNames() []string {
	var names []string
	for _, node := range s.nodes {
		names = append(names, node.Name)
	}
	return names
}
