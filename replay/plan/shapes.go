package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
)

// Shape is a kind of node that can be added.
type Shape struct {
	Name  string
	Price float64 // 0 if it has none

	node *corev1.Node
	// parts are the CSINode and the ResourceSlices that each such node gets a copy of.
	parts []eventlog.Object
}

func (s *Shape) zone() string { return zoneOf(s.node) }

// ShapesOf returns a shape for each Node among some objects. All must have a price, or none.
func ShapesOf(objects []eventlog.Object) (shapes []*Shape, err error) {
	for _, object := range objects {
		node, isNode := object.(*corev1.Node)
		if !isNode {
			continue
		}
		if node.Status.Allocatable.Pods().IsZero() {
			return nil, errors.WithHint(errors.Newf("the shape %q has room for no pod", node.Name), "give it status.allocatable, with cpu, memory and pods")
		}
		shape, err := newShape(node.Name, node, objects)
		if err != nil {
			return nil, err
		}
		if len(shapes) > 0 && (shape.Price == 0) != (shapes[0].Price == 0) {
			return nil, errors.WithHint(errors.Newf("only one of the shapes %q and %q has a price", shapes[0].Name, shape.Name), "annotate each with "+trim.PriceAnnotation)
		}
		shapes = append(shapes, shape)
	}
	if len(shapes) == 0 {
		return nil, errors.WithHint(errors.New("the shapes hold no Node"), "a shape is a Node manifest with the annotation "+trim.PriceAnnotation)
	}
	return shapes, nil
}

// newShape takes a node as it was when it was new: ready, and with no taint that says that it is out of service.
func newShape(name string, like *corev1.Node, objects []eventlog.Object) (*Shape, error) {
	price, err := priceOf(like)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: like.Name, Labels: like.Labels}, Status: like.Status}
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(like.Spec.Taints), func(t corev1.Taint) bool { return scheduler.IsLifecycleTaint(t.Key) })
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	node.Status.Images = nil
	shape := &Shape{Name: name, Price: price, node: node}
	for _, object := range objects {
		slice, isSlice := object.(*resourcev1.ResourceSlice)
		_, isCSINode := object.(*storagev1.CSINode)
		if isSlice && ptr.Deref(slice.Spec.NodeName, "") == like.Name || isCSINode && object.GetName() == like.Name {
			shape.parts = append(shape.parts, object)
		}
	}
	return shape, err
}

// ownShapes returns the kinds of node that the cluster has. Nodes are alike unless they differ in what a pod can see.
func (p *player) ownShapes(labelsInUse sets.Set[string]) (shapes []*Shape, err error) {
	devices := p.devicesByNode()
	var parts []eventlog.Object
	for _, kind := range []eventlog.Kind{eventlog.KindCSINode, eventlog.KindResourceSlice} {
		for object := range p.state.Objects(kind) {
			parts = append(parts, object.Value())
		}
	}
	labels := sets.List(labelsInUse)
	seen := sets.New[string]()
	for _, node := range p.state.Nodes() {
		key := shapeKey(node, labels, devices[node.Name])
		if seen.Has(key) || len(node.Status.Allocatable) == 0 {
			continue
		}
		seen.Insert(key)
		shape, err := newShape(cmp.Or(node.Labels[corev1.LabelInstanceTypeStable], "like-"+node.Name), node, parts)
		if err != nil {
			return nil, err
		}
		shapes = append(shapes, shape)
	}
	if len(shapes) == 0 {
		return nil, errors.WithHint(errors.New("the cluster has no node to take a shape from"), "give --shapes a file of Node manifests")
	}
	return shapes, nil
}

// devicesByNode counts each node's own devices, by driver.
func (p *player) devicesByNode() map[string]map[string]int {
	counts := map[string]map[string]int{}
	for object := range p.state.Objects(eventlog.KindResourceSlice) {
		slice := projector.As[*resourcev1.ResourceSlice](object)
		node := ptr.Deref(slice.Spec.NodeName, "")
		if counts[node] == nil {
			counts[node] = map[string]int{}
		}
		counts[node][slice.Spec.Driver] += len(slice.Spec.Devices)
	}
	return counts
}

func shapeKey(node *corev1.Node, labels []string, devices map[string]int) string {
	const memoryGrain = 256 << 20 // Machines of one type report slightly different sizes.
	var key strings.Builder
	for _, name := range slices.Sorted(maps.Keys(node.Status.Allocatable)) {
		amount := new(node.Status.Allocatable[name]).MilliValue()
		if name == corev1.ResourceMemory {
			amount = amount / 1000 / memoryGrain
		}
		fmt.Fprintln(&key, name, amount)
	}
	for _, taint := range node.Spec.Taints {
		if !scheduler.IsLifecycleTaint(taint.Key) {
			fmt.Fprintln(&key, taint.ToString())
		}
	}
	for _, label := range labels {
		if node.Labels[label] != node.Name {
			fmt.Fprintln(&key, label, node.Labels[label])
		}
	}
	fmt.Fprintln(&key, devices, node.Annotations[trim.PriceAnnotation]) // A map is printed in the order of its keys.
	return key.String()
}

// labelsInUse returns the node labels that some pods select or spread by, and those that tell shapes apart in any case.
func labelsInUse(pods []*corev1.Pod, more string) sets.Set[string] {
	keys := sets.New(corev1.LabelTopologyZone, corev1.LabelInstanceTypeStable, more)
	for _, pod := range pods {
		keys.Insert(slices.Collect(maps.Keys(pod.Spec.NodeSelector))...)
		for _, spread := range pod.Spec.TopologySpreadConstraints {
			keys.Insert(spread.TopologyKey)
		}
		affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
		required := ptr.Deref(affinity.NodeAffinity, corev1.NodeAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution
		for _, term := range ptr.Deref(required, corev1.NodeSelector{}).NodeSelectorTerms {
			for _, requirement := range term.MatchExpressions {
				keys.Insert(requirement.Key)
			}
		}
		for _, term := range slices.Concat(
			ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution,
			ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution,
		) {
			keys.Insert(term.TopologyKey)
		}
	}
	return keys.Delete(corev1.LabelHostname, "")
}

// inEachDomain replaces each shape that lacks a label by one for each value that the cluster has.
func inEachDomain(shapes []*Shape, label string, domains []domain) (all []*Shape) {
	for _, shape := range shapes {
		if len(domains) == 0 || shape.node.Labels[label] != "" {
			all = append(all, shape)
			continue
		}
		for _, d := range domains {
			placed := *shape
			placed.node = shape.node.DeepCopy()
			metav1.SetMetaDataLabel(&placed.node.ObjectMeta, label, d.name)
			all = append(all, &placed)
		}
	}
	return all
}

// withUsualLabel gives each shape that lacks a label the value that most nodes have. It is for those that every kubelet sets.
func withUsualLabel(shapes []*Shape, label string, domains []domain) []*Shape {
	if len(domains) == 0 {
		return shapes
	}
	usual := slices.MaxFunc(domains, func(a, b domain) int { return cmp.Compare(len(a.nodes), len(b.nodes)) })
	return inEachDomain(shapes, label, []domain{usual})
}

// addNode adds a node of a shape, with its DaemonSet pods.
func (p *player) addNode(shape *Shape, name string) {
	node := *shape.node
	node.Name = name
	node.UID = types.UID("node-" + name)
	node.Labels = map[string]string{}
	for key, value := range shape.node.Labels {
		// Drivers of local volumes label a node with its name. In a manifest, such a value rather names the pool or the type.
		if value == shape.node.Name && value != shape.Name {
			value = name
		}
		node.Labels[key] = value
	}
	node.Labels[corev1.LabelHostname] = name
	for _, original := range shape.parts {
		part, _ := original.DeepCopyObject().(eventlog.Object)
		part.SetName(name)
		if slice, isSlice := part.(*resourcev1.ResourceSlice); isSlice {
			slice.Name = name + "-" + original.GetName()
			slice.Spec.NodeName = &node.Name
			slice.Spec.Pool.Name = name + "-" + slice.Spec.Pool.Name
		}
		part.SetUID(types.UID("part-" + part.GetName()))
		p.Put(part)
	}
	p.AddNodes(&node)
}

// add adds a node of a shape under a name that is free, and returns that.
func (p *player) add(shape *Shape) string {
	for number := p.state.Len(eventlog.KindNode) - p.nodesAtStart + 1; ; number++ {
		name := fmt.Sprintf("new-%s-%d", shape.Name[:min(len(shape.Name), 48)], number)
		if p.state.Node(name) == nil {
			p.take(Step{Action: ActionAdd, Node: name, Shape: shape.Name, shape: shape})
			return name
		}
	}
}

// apply applies objects from manifest.Set.Admit, with a step for each node and each workload.
func (p *player) apply(objects []eventlog.Object) {
	replicas := map[simulate.Workload]*int{}
	list := func(w simulate.Workload) {
		if replicas[w] == nil && !w.TiedToNode() {
			replicas[w] = new(0)
			p.steps = append(p.steps, Step{Action: ActionApply, Workload: w, Replicas: replicas[w]})
		}
	}
	for _, object := range objects {
		switch object := object.(type) {
		case *corev1.Node:
			p.steps = append(p.steps, Step{Action: ActionAdd, Node: object.Name})
		case *corev1.Pod:
			w := p.WorkloadOf(object)
			list(w)
			if !w.TiedToNode() {
				*replicas[w]++
			}
		}
	}
	for _, object := range objects {
		if _, isDeployment := object.(*appsv1.Deployment); isDeployment {
			list(simulate.Workload{Kind: "Deployment", Key: eventlog.KeyOf(object)})
		}
	}
	p.applied = p.Apply(objects)
	// The manifests hold a DaemonSet's pods only for the nodes that the source has.
	var added []*corev1.Node
	for _, step := range p.steps {
		if step.shape != nil {
			added = append(added, p.state.Node(step.Node))
		}
	}
	p.AddDaemonPods(added...)
}

// isWanted reports whether a pod waits for a node that a plan could add.
func (p *player) isWanted(pod *projector.Pod) bool {
	if !pod.Pending() || pod.Terminating() || p.WorkloadOf(pod.Value).TiedToNode() {
		return false
	}
	return len(pod.Value.Spec.SchedulingGates) == 0 || simulate.WhyNotCreated(pod.Value) != ""
}
