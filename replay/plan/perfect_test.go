package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
)

// machine is the size of a node, in cpus and Gi.
type machine struct{ cpu, memory int }

var usualMachine = machine{cpu: 16, memory: 64}

func (m machine) price() int { return 4*m.cpu + m.memory/2 }

// manifest is a node with the given labels, or with none a shape.
func (m machine) manifest(name, labels string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Node, metadata: {name: %s, annotations: {berth/price: '%d'}, labels: {%s}},
  status: {allocatable: {cpu: %d, memory: %dGi, pods: 110}}}
`, name, m.price(), labels, m.cpu, m.memory)
}

// nodesOf puts machines in three zones in turn.
func nodesOf(machines []machine) string {
	var text strings.Builder
	for i, m := range machines {
		name := fmt.Sprintf("%c%03d", 'a'+i%3, i)
		text.WriteString(m.manifest(name, fmt.Sprintf("kubernetes.io/hostname: %s, topology.kubernetes.io/zone: %s", name, name[:1])))
	}
	return text.String()
}

// family is a way to make workloads that fill some nodes to the last millicore. It cuts a node into pods, and repeats
// that on the next few nodes, which are in three zones in turn. Each cut is then a Deployment that can be spread or kept apart.
type family struct {
	name     string
	nodes    int
	machines []machine
	// replicas returns on how many nodes to repeat a cut.
	replicas func(*rand.Rand) int
	// cut returns the requests of a node's pods.
	cut func(*rand.Rand, machine) []string
	// rule returns a part of the spec of a cut's pod with the given index.
	rule func(random *rand.Rand, app string, index, replicas int) string
}

var families = []family{
	{name: "small", nodes: 60, replicas: inThrees, cut: inQuarters(1, 16), rule: anyRule},
	{name: "mixed", nodes: 60, replicas: inThrees, cut: inQuarters(2, 32), rule: anyRule},
	{name: "large", nodes: 60, replicas: inThrees, cut: inQuarters(8, 36), rule: anyRule},
	// The search often misses the very best of these by a node, which on 33 nodes or fewer would be more than 3%.
	{name: "memoryToo", nodes: 39, replicas: inThrees, cut: bothExactly, rule: anyRule},
	// On 30 nodes, only the very best packing is within 3%.
	{name: "unevenZones", nodes: 30, replicas: upToEight, cut: inQuarters(4, 28), rule: alwaysSpread},
	{name: "otherRules", nodes: 30, replicas: upToEight, cut: inQuarters(4, 28), rule: otherRule},
	{
		name: "severalShapes", nodes: 45, replicas: inThrees, cut: bothExactly, rule: anyRule,
		machines: []machine{{cpu: 32, memory: 64}, {cpu: 8, memory: 64}, usualMachine, {cpu: 4, memory: 16}},
	},
}

func inThrees(random *rand.Rand) int  { return 3 * (1 + random.IntN(3)) }
func upToEight(random *rand.Rand) int { return 1 + random.IntN(8) }

// inQuarters makes pods of so many quarters of a cpu, with memory to spare.
func inQuarters(least, most int) func(*rand.Rand, machine) []string {
	return func(random *rand.Rand, m machine) (requests []string) {
		for room := 4 * m.cpu; room > 0; {
			size := least + random.IntN(most-least+1)
			if room-size < least {
				size = room
			}
			room -= size
			requests = append(requests, fmt.Sprintf("cpu: %dm, memory: %dMi", 250*size, size*(512+random.IntN(512))))
		}
		return requests
	}
}

// bothExactly cuts cpu and memory independently, and leaves none of either.
func bothExactly(random *rand.Rand, m machine) (requests []string) {
	pods := 4 + random.IntN(4)
	cut := func(whole int) []int {
		parts := slices.Repeat([]int{1}, pods)
		for left := whole - pods; left > 0; {
			share := 1 + random.IntN(min(left, whole/pods))
			parts[random.IntN(pods)] += share
			left -= share
		}
		return parts
	}
	memory := cut(4 * m.memory)
	for i, quarters := range cut(4 * m.cpu) {
		requests = append(requests, fmt.Sprintf("cpu: %dm, memory: %dMi", 250*quarters, 256*memory[i]))
	}
	return requests
}

func anyRule(random *rand.Rand, app string, _, _ int) string {
	return []string{"", spread(app), apart(app), spread(app) + apart(app)}[random.IntN(4)]
}

func alwaysSpread(random *rand.Rand, app string, _, _ int) string {
	return spread(app) + []string{"", apart(app)}[random.IntN(2)]
}

// otherRule keeps the first pod of each cut from the first pods of all the others.
func otherRule(_ *rand.Rand, app string, index, replicas int) string {
	switch {
	case index == 0:
		return strings.Replace(apart("0"), "app: 0", "index: '0'", 1)
	case replicas <= 3:
		return strings.Replace(apart(app), corev1.LabelHostname, corev1.LabelTopologyZone, 1)
	}
	return strings.Replace(spread(app), corev1.LabelTopologyZone, corev1.LabelHostname, 1)
}

// perfect is workloads, and the nodes that they fill.
type perfect struct {
	workloads string
	nodes     []machine
	offered   []machine
}

func (f family) generate(seed int) perfect {
	random := rand.New(rand.NewPCG(uint64(seed), 23))
	made := perfect{offered: f.machines}
	if made.offered == nil {
		made.offered = []machine{usualMachine}
	}
	var workloads []string
	for len(made.nodes) < f.nodes {
		replicas := min(f.replicas(random), f.nodes-len(made.nodes))
		m := made.offered[random.IntN(len(made.offered))]
		made.nodes = append(made.nodes, slices.Repeat([]machine{m}, replicas)...)
		for i, requests := range f.cut(random, m) {
			app := fmt.Sprint("app", len(workloads))
			text := deployment(app, replicas, requests, f.rule(random, app, i, replicas))
			workloads = append(workloads, strings.Replace(text, "metadata: {labels: {", fmt.Sprintf("metadata: {labels: {index: '%d', ", i), 1))
		}
	}
	random.Shuffle(len(workloads), func(i, j int) { workloads[i], workloads[j] = workloads[j], workloads[i] })
	made.workloads = strings.Join(workloads, "")
	return made
}

func priceOf(machines []machine) (sum float64) {
	for _, m := range machines {
		sum += float64(m.price())
	}
	return sum
}

// scattered returns the objects with their pods bound as the default scores would have it, the largest first.
func scattered(t *testing.T, objects []eventlog.Object) []eventlog.Object {
	size := func(object eventlog.Object) int {
		if pod, ok := object.(*corev1.Pod); ok {
			requests := pod.Spec.Containers[0].Resources.Requests
			return int(max(requests.Cpu().MilliValue(), requests.Memory().Value()>>22))
		}
		return 1 << 30
	}
	inOrder := slices.SortedStableFunc(slices.Values(objects), func(a, b eventlog.Object) int { return size(b) - size(a) })
	result := must(simulate.Run(t.Context(), inOrder, defaults(), scheduler.Options{}, nil))
	if result.Unschedulable > 0 {
		t.Fatalf("the cluster starts with %d pending pods", result.Unschedulable)
	}
	for _, object := range objects {
		if pod, ok := object.(*corev1.Pod); ok {
			pod.Spec.NodeName = result.Placements[eventlog.KeyOf(pod).String()]
		}
	}
	return objects
}
