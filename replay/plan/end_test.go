package plan_test

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/plan"
)

// end is the cluster as a plan leaves it.
type end struct {
	nodes map[string]plan.Node
	pods  map[*corev1.Pod]plan.Node
}

// checkEnd checks the end of a plan without the scheduler.
func checkEnd(t *testing.T, p *plan.Plan, objects []eventlog.Object) {
	t.Helper()
	e := end{nodes: map[string]plan.Node{}, pods: map[*corev1.Pod]plan.Node{}}
	for _, node := range p.Nodes {
		if node.After != nil {
			e.nodes[node.Name] = node
		}
	}
	for _, object := range objects {
		pod, ok := object.(*corev1.Pod)
		if !ok || slices.Contains(p.Deleted, eventlog.KeyOf(pod).String()) {
			continue
		}
		name, moved := p.Placements[eventlog.KeyOf(pod).String()]
		if !moved {
			name = pod.Spec.NodeName
		}
		node, stays := e.nodes[name]
		if !stays {
			t.Fatalf("%s cannot end on %q", pod.Name, name)
		}
		e.pods[pod] = node
	}
	e.checkRoom(t)
	e.checkRules(t, p.Add != nil)
	e.checkCordons(t, p.Steps)
	e.checkScales(t, p.Steps)
}

func (e end) checkRoom(t *testing.T) {
	t.Helper()
	requested := map[string]map[corev1.ResourceName]int64{}
	for name := range e.nodes {
		requested[name] = map[corev1.ResourceName]int64{}
	}
	for pod, node := range e.pods {
		requests := pod.Spec.Containers[0].Resources.Requests
		requested[node.Name][corev1.ResourceCPU] += requests.Cpu().MilliValue()
		requested[node.Name][corev1.ResourceMemory] += requests.Memory().Value()
	}
	for name, node := range e.nodes {
		for _, use := range node.After.WithPods() {
			if requested[name][use.Name] > use.Allocatable {
				t.Errorf("%s has too little %s", name, use.Name)
			}
		}
	}
}

// count returns how many pods a selector selects in each domain of a label.
func (e end) count(selector *metav1.LabelSelector, label string) (least, most int) {
	domainOf := func(node plan.Node) string {
		if label == corev1.LabelTopologyZone {
			return node.Zone
		}
		return node.Name
	}
	counts := map[string]int{}
	for _, node := range e.nodes {
		counts[domainOf(node)] = 0
	}
	selects := must(metav1.LabelSelectorAsSelector(selector))
	for pod, node := range e.pods {
		if selects.Matches(labels.Set(pod.Labels)) {
			counts[domainOf(node)]++
		}
	}
	all := slices.Collect(maps.Values(counts))
	return slices.Min(all), slices.Max(all)
}

// checkRules takes each anti-affinity to select its own pod. A spread over nodes counts only the nodes that there are
// when a pod comes, so it need not hold once nodes have been added.
func (e end) checkRules(t *testing.T, addsNodes bool) {
	t.Helper()
	for pod := range e.pods {
		for _, spread := range pod.Spec.TopologySpreadConstraints {
			least, most := e.count(spread.LabelSelector, spread.TopologyKey)
			if most-least > int(spread.MaxSkew) && (!addsNodes || spread.TopologyKey != corev1.LabelHostname) {
				t.Fatalf("%s is not spread over %s", pod.Name, spread.TopologyKey)
			}
		}
		if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
			continue
		}
		for _, term := range pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			if _, most := e.count(term.LabelSelector, term.TopologyKey); most > 1 {
				t.Fatalf("%s and its like are not apart by %s", pod.Name, term.TopologyKey)
			}
		}
	}
}

// checkCordons checks that the plan uncordons just what it has cordoned, and leaves no node cordoned. It must evict only
// from cordoned nodes, or where a replacement lands would depend on how soon the old pod is gone.
func (e end) checkCordons(t *testing.T, steps []plan.Step) {
	t.Helper()
	cordoned := sets.New[string]()
	for _, step := range steps {
		needsCordon := step.Action == plan.ActionUncordon || step.Action == plan.ActionEvict && step.Node != ""
		if needsCordon && !cordoned.Has(step.Node) {
			t.Errorf("%s is not cordoned at the step %s %s", step.Node, step.Action, step.Pod)
		}
		if step.Action == plan.ActionCordon {
			cordoned.Insert(step.Node)
		}
		if step.Action == plan.ActionUncordon || step.Action == plan.ActionDelete {
			cordoned.Delete(step.Node)
		}
	}
	if cordoned.Len() > 0 {
		t.Errorf("%v end cordoned", sets.List(cordoned))
	}
}

// checkScales checks that each workload that a plan scales ends with the replicas that it is meant to have.
func (e end) checkScales(t *testing.T, steps []plan.Step) {
	t.Helper()
	wanted := map[string]int{}
	for pod := range e.pods {
		wanted[pod.Labels["app"]]++
	}
	last := map[string]int{}
	for _, step := range steps {
		if step.Action == plan.ActionScale {
			last[step.Workload.Name] = *step.Replicas
		}
	}
	for name, replicas := range last {
		if replicas != wanted[name] {
			t.Errorf("%s ends with %d replicas of %d", name, replicas, wanted[name])
		}
	}
}
