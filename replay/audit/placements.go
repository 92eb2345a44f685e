package audit

import (
	"cmp"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/lists"
)

// placements is where each pod is, and how each rule sees it. It has only the nodes and namespaces that have pods.
// Whatever it keeps for each rule is in the order of evaluators.
type placements struct {
	evaluators []*evaluator
	objects    *objects
	pods       map[eventlog.Key]*placedPod
	nodes      map[string]*node
	namespaces map[string]*namespace
}

type placedPod struct {
	eventlog.Ref
	node      *node
	namespace *namespace
	// These are its places in the lists of its node and of its namespace.
	onNode, inNamespace int
}

type node struct {
	name    string
	classes []*class
	pods    []*placedPod
	// checks has a list for each rule, in the order of pods. So going through a pod's neighbours reads one run of memory.
	checks [][]check
}

type namespace struct {
	classes []*class
	pods    []*placedPod
}

// check is how one pod stands with one rule.
type check struct {
	pod, namespace *class
	result         Result
	// because is the neighbour to which a pairwise rule's result is due, if there is one.
	because *placedPod
	// finding is nil while the pod passes.
	finding *Finding
}

// newPlacements is empty, and reads nodes and namespaces from objects as pods are added.
func newPlacements(rules []*Rule, objects *objects) *placements {
	p := &placements{objects: objects, pods: map[eventlog.Key]*placedPod{}, nodes: map[string]*node{}, namespaces: map[string]*namespace{}}
	for _, rule := range rules {
		p.evaluators = append(p.evaluators, newEvaluator(rule, objects.epoch.Rules))
	}
	return p
}

// add places a pod. It counts as passing until it is judged.
func (p *placements) add(key eventlog.Key, v version) (*placedPod, error) {
	value, errPod := p.objects.decode(podType, v)
	n, errNode := p.nodeNamed(v.node)
	ns, errNamespace := p.namespaceNamed(key.Namespace)
	if err := cmp.Or(errPod, errNode, errNamespace); err != nil {
		return nil, err
	}
	pod := &placedPod{Ref: eventlog.Ref{Key: key, UID: v.uid}, node: n, namespace: ns, onNode: len(n.pods), inNamespace: len(ns.pods)}
	p.pods[pod.Key] = pod
	n.pods = append(n.pods, pod)
	ns.pods = append(ns.pods, pod)
	for rule, e := range p.evaluators {
		n.checks[rule] = append(n.checks[rule], check{pod: e.classOf(podType, value, nil), namespace: ns.classes[rule]})
	}
	return pod, nil
}

func (p *placements) remove(pod *placedPod) {
	delete(p.pods, pod.Key)

	n := pod.node
	n.pods[len(n.pods)-1].onNode = pod.onNode
	n.pods = replaceByLast(n.pods, pod.onNode)
	for rule := range n.checks {
		n.checks[rule] = replaceByLast(n.checks[rule], pod.onNode)
	}
	if len(n.pods) == 0 {
		delete(p.nodes, n.name)
	}

	ns := pod.namespace
	ns.pods[len(ns.pods)-1].inNamespace = pod.inNamespace
	ns.pods = replaceByLast(ns.pods, pod.inNamespace)
	if len(ns.pods) == 0 {
		delete(p.namespaces, pod.Namespace)
	}
}

func replaceByLast[Item any](items []Item, i int) []Item {
	last := len(items) - 1
	items[i] = items[last]
	clear(items[last:])
	return items[:last]
}

func (p *placements) nodeNamed(name string) (*node, error) {
	if n := p.nodes[name]; n != nil {
		return n, nil
	}
	classes, err := p.classesOf(nodeType, name)
	p.nodes[name] = &node{name: name, classes: classes, checks: make([][]check, len(p.evaluators))}
	return p.nodes[name], err
}

func (p *placements) namespaceNamed(name string) (*namespace, error) {
	if ns := p.namespaces[name]; ns != nil {
		return ns, nil
	}
	classes, err := p.classesOf(namespaceType, name)
	p.namespaces[name] = &namespace{classes: classes}
	return p.namespaces[name], err
}

func (p *placements) classesOf(t *objectType, name string) ([]*class, error) {
	value, err := p.objects.find(t, name)
	if err != nil {
		return nil, err
	}
	return lists.Map(p.evaluators, func(e *evaluator) *class { return e.classOf(t, value, nil) }), nil
}

func (pod *placedPod) check(rule int) *check { return &pod.node.checks[rule][pod.onNode] }

// ruleInput describes the node's pod at a place, as if it were alone.
func (n *node) ruleInput(rule, place int) ruleInput {
	c := &n.checks[rule][place]
	return ruleInput{pod: c.pod, node: n.classes[rule], namespace: c.namespace}
}
