package whatif

import (
	"fmt"
	"math/rand/v2"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// A real cluster runs its controllers at the same time, so which of two pods gets the last place is a matter of luck.
// The generated clusters leave nothing to that: each workload asks for an extended resource of its own, of which each
// node has a random amount. The one exception is a pair of unlike priority, which preemption decides.

const appsPerSeed = 7

// seed is one random cluster. All seeds share a control plane, each with a namespace and nodes of its own.
type seed struct {
	*rand.Rand
	name  string
	nodes []*corev1.Node
	apps  []*app
}

// app is a workload, with the fields that the generator varies.
type app struct {
	seed           *seed
	kind, name     string
	replicas       int
	resource       string
	revision       int
	spec, podSpec  string // further fields, each followed by a comma
	budgets        []string
	toleratesLoss  bool
	mayRoll        bool
	arrivesLate    bool
	hasBeenCreated bool
}

func (a *app) String() string { return a.kind + " " + a.seed.name + "/" + a.name }

func oneOf[T any](s *seed, choices ...T) T { return choices[s.IntN(len(choices))] }

func newSeed(number int) *seed {
	s := &seed{Rand: rand.New(rand.NewPCG(uint64(number), 19)), name: fmt.Sprint("seed-", number)}
	for i := range 5 + s.IntN(3) {
		node := cluster.Node(fmt.Sprint(s.name, "-n", i), "64", "64Gi", "seed="+s.name, fmt.Sprint(corev1.LabelTopologyZone, "=", s.name, "-", i%3))
		for lane := range appsPerSeed {
			for _, name := range []string{fmt.Sprint("example.com/r", lane), fmt.Sprint("example.com/r", lane, "-next")} {
				amount := *resource.NewQuantity(oneOf[int64](s, 0, 1, 1, 1, 2, 2), resource.DecimalSI)
				node.Status.Capacity[corev1.ResourceName(name)] = amount
				node.Status.Allocatable[corev1.ResourceName(name)] = amount
			}
		}
		s.nodes = append(s.nodes, node)
	}
	for _, kind := range []string{"Deployment", "Deployment", "StatefulSet", "Job", oneOf(s, "DaemonSet", "Pod", "ReplicaSet")} {
		s.add(kind).vary()
	}
	victim := s.add("Deployment")
	preemptor := s.add("Deployment")
	preemptor.resource = victim.resource
	preemptor.podSpec = "priorityClassName: high,"
	preemptor.arrivesLate = true
	return s
}

func (s *seed) add(kind string) *app {
	lane := len(s.apps)
	a := &app{seed: s, kind: kind, name: fmt.Sprint("app", lane), replicas: 2 + s.IntN(6), resource: fmt.Sprint("example.com/r", lane)}
	s.apps = append(s.apps, a)
	return a
}

func (a *app) vary() {
	s := a.seed
	a.arrivesLate = s.IntN(6) == 0
	a.mayRoll = true
	switch a.kind {
	case "Deployment":
		a.spec = oneOf(s, "", "strategy: {type: Recreate},", "strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},",
			"strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 2}},", "strategy: {rollingUpdate: {maxSurge: 50%, maxUnavailable: 40%}},")
	case "StatefulSet":
		a.spec = oneOf(s, "", "podManagementPolicy: Parallel,")
	case "Job":
		a.replicas = 1 + s.IntN(3)
		a.spec = oneOf(s, "", "backoffLimit: 0,", "backoffLimit: 1,", "podReplacementPolicy: Failed,",
			"backoffLimit: 0, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget, status: 'True'}]}]},")
		a.podSpec = "restartPolicy: Never,"
		a.mayRoll = false
	case "Pod", "ReplicaSet":
		a.mayRoll = false
	}
	selector := "labelSelector: {matchLabels: {app: " + a.name + "}}"
	switch rule := s.IntN(8); {
	case a.kind == "DaemonSet":
	case rule < 3: // Where a new pod may go would depend on which old one went first.
		a.podSpec += "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, " + selector + "}],"
		a.mayRoll = false
	case rule == 3:
		a.podSpec += "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, " + selector + "}]}},"
	case rule == 4:
		a.toleratesLoss = true
		a.mayRoll = false
	}
	for range oneOf(s, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2) {
		a.budgets = append(a.budgets, oneOf(s, "minAvailable: 1", "minAvailable: 2", "minAvailable: 50%", "maxUnavailable: 1", "maxUnavailable: 2", "maxUnavailable: 30%"))
	}
}

// update changes the template or the replicas, or leaves the workload alone.
func (a *app) update() {
	s := a.seed
	isScalable := a.kind == "Deployment" || a.kind == "StatefulSet" || a.kind == "ReplicaSet"
	switch roll := s.IntN(4); {
	case a.mayRoll && roll > 0:
		a.revision++
		// A StatefulSet's or a DaemonSet's pods would stick at different nodes, and so in different numbers, by their order.
		if a.kind == "Deployment" && roll == 1 && !strings.Contains(a.podSpec, "Affinity") {
			a.resource += "-next"
		}
	case isScalable && roll == 0:
		a.replicas += 1 + s.IntN(2)
	}
}

func (a *app) manifest() string {
	seconds := "tolerationSeconds: 0"
	if a.toleratesLoss {
		seconds = ""
	}
	labels := fmt.Sprintf("labels: {app: %s, revision: '%d'}", a.name, a.revision)
	podSpec := fmt.Sprintf(`{%s nodeSelector: {seed: %s}, tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, %s}],
  containers: [{name: c, image: 'app:%d', env: [{name: A, value: b}], readinessProbe: {tcpSocket: {port: 80}}, resources: {limits: {%s: 1}}}]}`,
		a.podSpec, a.seed.name, seconds, a.revision, a.resource)
	names := fmt.Sprintf("name: %s, namespace: %s", a.name, a.seed.name)
	selector := fmt.Sprintf("selector: {matchLabels: {app: %s}}", a.name)
	template := fmt.Sprintf("%s template: {metadata: {%s}, spec: %s}", a.spec, labels, podSpec)
	var text string
	switch a.kind {
	case "Pod":
		text = fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {%s, %s}, spec: %s}\n", names, labels, podSpec)
	case "Job":
		text = fmt.Sprintf("---\n{apiVersion: batch/v1, kind: Job, metadata: {%s}, spec: {parallelism: %d, %s}}\n", names, a.replicas, template)
	case "DaemonSet":
		text = fmt.Sprintf("---\n{apiVersion: apps/v1, kind: DaemonSet, metadata: {%s}, spec: {%s, %s}}\n", names, selector, template)
	default:
		text = fmt.Sprintf("---\n{apiVersion: apps/v1, kind: %s, metadata: {%s}, spec: {replicas: %d, %s, %s}}\n", a.kind, names, a.replicas, selector, template)
	}
	for i, budget := range a.budgets {
		text += fmt.Sprintf("---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s-%d, namespace: %s}, spec: {%s, %s}}\n", a.name, i, a.seed.name, selector, budget)
	}
	// kubectl reads a document that begins with a brace as JSON.
	return strings.ReplaceAll(text, "---\n", "---\n# YAML\n")
}
