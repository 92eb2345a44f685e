package manifest

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

// DaemonPod returns the pod that the DaemonSet controller would create for a node, or nil if it would create none.
// The pod is pending, is pinned to the node by its node affinity, and has the API server's defaults. Its name and UID
// depend only on the names of the set and the node.
//
// cluster holds the PriorityClasses and RuntimeClasses that the template may name. The error is a server's refusal of the pod.
func DaemonPod(set *appsv1.DaemonSet, node *corev1.Node, cluster []eventlog.Object) (*corev1.Pod, error) {
	d := newDaemon(&entry{object: set, kind: kindDaemonSet}, set)
	if !d.runsOn(node) {
		return nil, nil
	}
	a := newAdmission(cluster)
	a.findDefaults()
	if err := a.completeDaemon(d); err != nil {
		return nil, err
	}
	return d.podFor(node), nil
}

// daemon is a DaemonSet that is ready to make pods.
type daemon struct {
	entry *entry
	// pod is what the pods of all nodes have in common.
	pod *corev1.Pod
	// The controller chooses nodes by these. It does not see what a RuntimeClass adds to the pod later.
	nodeName    string
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
}

func newDaemon(e *entry, set *appsv1.DaemonSet) *daemon {
	template := set.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: madeBy(e, &template.ObjectMeta), Spec: template.Spec}
	pod.Labels = labels.Merge(pod.Labels, labels.Set{appsv1.DefaultDaemonSetUniqueLabelKey: templateHash(template)})
	addDaemonTolerations(&pod.Spec)
	return &daemon{
		entry:       e,
		pod:         pod,
		nodeName:    pod.Spec.NodeName,
		affinity:    nodeaffinity.GetRequiredNodeAffinity(pod),
		tolerations: slices.Clone(pod.Spec.Tolerations),
	}
}

// addDaemonTolerations lets a pod run on a node that is cordoned or unwell, and stay there for ever.
func addDaemonTolerations(spec *corev1.PodSpec) {
	tolerate := func(key string, effect corev1.TaintEffect) {
		added := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
		others := slices.DeleteFunc(spec.Tolerations, func(own corev1.Toleration) bool { return added.MatchToleration(&own) })
		spec.Tolerations = append(others, added)
	}
	tolerate(corev1.TaintNodeNotReady, corev1.TaintEffectNoExecute)
	tolerate(corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute)
	tolerate(corev1.TaintNodeDiskPressure, corev1.TaintEffectNoSchedule)
	tolerate(corev1.TaintNodeMemoryPressure, corev1.TaintEffectNoSchedule)
	tolerate(corev1.TaintNodePIDPressure, corev1.TaintEffectNoSchedule)
	tolerate(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule)
	if spec.HostNetwork {
		tolerate(corev1.TaintNodeNetworkUnavailable, corev1.TaintEffectNoSchedule)
	}
}

func (d *daemon) runsOn(node *corev1.Node) bool {
	if d.entry.object.GetDeletionTimestamp() != nil || d.nodeName != "" && d.nodeName != node.Name {
		return false
	}
	selected, _ := d.affinity.Match(node) // A term that cannot be parsed matches no node.
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	_, repelled := corehelpers.FindMatchingUntoleratedTaint(klog.Logger{}, node.Spec.Taints, d.tolerations, repels, true)
	return selected && !repelled
}

// completeDaemon admits the common pod once for all nodes.
func (a *admission) completeDaemon(d *daemon) error {
	c := &checker{}
	a.completePod(c, d.pod)
	return refusal(d.entry, c.problems)
}

func (d *daemon) podFor(node *corev1.Node) *corev1.Pod {
	pod := *d.pod
	pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: kindPod}
	pod.GenerateName = d.entry.object.GetName() + "-"
	// With the usual five characters, two of some thousand nodes would get the same name.
	pod.Name = pod.GenerateName[:min(len(pod.GenerateName), 53)] + hashToName([]byte(pod.GenerateName+node.Name), 10)
	pod.UID = identityOf(kindPod, pod.Namespace, pod.Name).uid()

	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	pinned := ptr.Deref(affinity.NodeAffinity, corev1.NodeAffinity{})
	pinned.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Name}}},
	}}}
	affinity.NodeAffinity = &pinned
	pod.Spec.Affinity = &affinity
	return &pod
}

// DaemonNode returns the node that a DaemonSet's pod is on or is pinned to. It is empty if there is none.
func DaemonNode(pod *corev1.Pod) string { return cmp.Or(pod.Spec.NodeName, PinnedNode(pod)) }

// PinnedNode returns the node for which the DaemonSet controller made a pod, or "".
func PinnedNode(pod *corev1.Pod) string {
	affinity := ptr.Deref(ptr.Deref(pod.Spec.Affinity, corev1.Affinity{}).NodeAffinity, corev1.NodeAffinity{})
	required := affinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return ""
	}
	for _, term := range required.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

// addDaemonPods plays the DaemonSet controller for the set's DaemonSets on all nodes, and for the cluster's on the nodes
// that the set adds. Their pods go before all others, because a real node runs them before any workload comes.
func (a *admission) addDaemonPods() error {
	sets := listAll[*appsv1.DaemonSet](a)
	if len(sets) == 0 {
		return nil
	}
	nodes := listAll[*corev1.Node](a)
	newNodes := slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool { return a.cluster[identityOf(kindNode, "", node.Name)] != nil })
	listed := map[identity][]*corev1.Pod{}
	for _, e := range a.admitted {
		if pod, ok := e.object.(*corev1.Pod); ok && !trim.IsFinished(pod) {
			for _, owner := range ownersOf(pod) {
				listed[owner] = append(listed[owner], pod)
			}
		}
	}
	others := a.admitted
	a.admitted = nil
	for _, set := range sets {
		id := identityOf(kindDaemonSet, set.Namespace, set.Name)
		e := a.inSet[id]
		candidates := nodes
		existing := listed[id]
		if e == nil {
			e = &entry{object: set, kind: kindDaemonSet, fromServer: true}
			candidates = newNodes
			existing = slices.Concat(existing, a.live[id])
		}
		if err := a.expandDaemonSet(e, set, candidates, existing); err != nil {
			return err
		}
	}
	firstPod := slices.IndexFunc(others, func(e *entry) bool { return e.kind == kindPod })
	if firstPod < 0 {
		firstPod = len(others)
	}
	a.admitted = slices.Insert(others, firstPod, a.admitted...)
	return nil
}

// expandDaemonSet makes a pod for each of the nodes that should have one and has none of the existing pods.
func (a *admission) expandDaemonSet(e *entry, set *appsv1.DaemonSet, nodes []*corev1.Node, existing []*corev1.Pod) error {
	if e.fromServer && isEmpty(&set.Spec.Template) {
		return nil
	}
	d := newDaemon(e, set)
	occupied := map[string]bool{}
	for _, pod := range existing {
		occupied[DaemonNode(pod)] = true
	}
	var vacant []*corev1.Node
	for _, node := range nodes {
		if !occupied[node.Name] && d.runsOn(node) {
			vacant = append(vacant, node)
		}
	}
	if e.fromServer && len(vacant) == 0 {
		return nil
	}
	if e.fromServer && len(existing) > 0 {
		a.borrowClasses(&d.pod.Spec, &existing[0].Spec)
	}
	err := a.completeDaemon(d)
	switch {
	case err != nil && e.fromServer:
		a.reportMissing(e, "a server would refuse them, or a class that they name is not in the input")
		return nil
	case err != nil:
		return err
	case len(existing) > 0:
		a.notes.add(e, fmt.Sprintf("%d of its pods exist, and stay as they are; %d made", len(existing), len(vacant)))
	case len(vacant) == 0:
		a.notes.add(e, "makes no pods, because it selects and tolerates no node")
	}
	if err := a.countPods(e, len(vacant)); err != nil {
		return err
	}
	if err := a.reserve(e, len(vacant)*podBytes(d.pod, true)); err != nil {
		return err
	}
	for _, node := range vacant {
		if err := a.create(&entry{object: d.podFor(node), kind: kindPod, maker: e, completed: true}); err != nil {
			return err
		}
	}
	return nil
}
