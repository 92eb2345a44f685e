package advice

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// printed is advice as a user reads it from the JSON. It shares no type with the package.
type printed struct {
	Text, Node string
	LastResort bool
	Changes    []printedChange
}

type printedChange struct {
	Action, TopologyKey, Claim string
	Nodes, Labels              []string
	Pods                       []struct{ Name string }
	Resources                  corev1.ResourceList
	MaxSkew                    int32
	Taints                     []corev1.Taint
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func scratchOf(tb testing.TB, objects []eventlog.Object, options scheduler.Options) *simulate.Scratch {
	tb.Helper()
	scratch, err := simulate.NewScratch(projector.New(), options)
	check(tb, err)
	check(tb, scratch.Begin(config.Default(config.Catalog{}), objects))
	return scratch
}

func (w *world) objects() []eventlog.Object {
	objects := slices.Clone(w.storage)
	for _, node := range w.nodes {
		objects = append(objects, node)
	}
	for _, pod := range w.pods {
		objects = append(objects, pod)
	}
	return append(objects, w.pending)
}

func adviceOn(tb testing.TB, scratch *simulate.Scratch, node string) (list []printed) {
	tb.Helper()
	before := scratch.Core().State().Digest()
	found, err := For(tb.Context(), scratch, pendingKey, node)
	check(tb, err)
	if scratch.Core().State().Digest() != before {
		tb.Fatal("asking for advice changed the state")
	}
	document, err := json.Marshal(found)
	check(tb, err)
	check(tb, json.Unmarshal(document, &list))
	return list
}

func TestFollowingTheAdvicePlacesThePod(t *testing.T) {
	seeds := uint64(600)
	if testing.Short() {
		seeds = 100
	}
	seen := map[string]int{}
	rejected, advised := 0, 0
	for seed := range seeds {
		scratch := scratchOf(t, randomWorld(seed).objects(), scheduler.Options{})
		decision, _, err := scratch.Core().Decide(pendingKey, nil)
		check(t, err)
		anywhere := adviceOn(t, scratch, "")
		for _, a := range slices.Concat(anywhere, adviceOn(t, scratch, "n0")) {
			checkAdvice(t, seed, a)
			for _, c := range a.Changes {
				seen[c.Action]++
			}
		}
		if slices.ContainsFunc(anywhere[:max(0, len(anywhere)-1)], func(a printed) bool { return a.LastResort }) {
			t.Errorf("seed %d: the last resort is not last: %+v", seed, anywhere)
		}
		if decision.Action == eventlog.ActionReject {
			rejected++
			advised += min(1, len(anywhere))
		}
	}
	t.Logf("%d of %d rejected pods got advice, with the actions %v", advised, rejected, seen)
	if advised < rejected*8/10 {
		t.Errorf("only %d of %d rejected pods got advice", advised, rejected)
	}
	if actions := 16; !testing.Short() && len(seen) != actions {
		t.Errorf("only %d of the %d actions were followed", len(seen), actions)
	}
}

// checkAdvice follows advice in a fresh copy of the seed's world, and has a core without caches decide.
func checkAdvice(t *testing.T, seed uint64, a printed) {
	t.Helper()
	w := randomWorld(seed)
	dropsRule := false
	var moved []*corev1.Pod
	for _, c := range a.Changes {
		moved = append(moved, w.movedBy(c)...)
		w.follow(t, c)
		dropsRule = dropsRule || c.Action == "tolerate" || strings.HasPrefix(c.Action, "drop") && c.Action != "dropHostPorts"
		if c.Action == "tolerate" && slices.ContainsFunc(c.Taints, func(t corev1.Taint) bool { return t.Key != "dedicated" }) {
			t.Errorf("seed %d: a lifecycle taint is tolerated: %s", seed, a.Text)
		}
		if strings.HasPrefix(c.Action, "dropNode") && w.pending.OwnerReferences[0].Kind == "DaemonSet" {
			t.Errorf("seed %d: a DaemonSet's pod is unpinned: %s", seed, a.Text)
		}
	}
	if dropsRule != a.LastResort || dropsRule != strings.Contains(a.Text, "last resort") {
		t.Errorf("seed %d: lastResort is %t for: %s", seed, a.LastResort, a.Text)
	}
	d, _, err := scratchOf(t, w.objects(), scheduler.Options{NoCaches: true}).Core().Decide(pendingKey, nil)
	check(t, err)
	if d.Action != eventlog.ActionBind || d.Node != a.Node {
		t.Errorf("seed %d: %s\nBut the decision is %s %s %s", seed, a.Text, d.Action, d.Node, d.Message)
	}
	for _, pod := range moved {
		w.node(pod.Spec.NodeName).Spec.Unschedulable = true
	}
	for _, pod := range moved {
		w.pending.Spec.NodeName = d.Node
		w.pods = append(w.pods, w.pending)
		w.pending = pod
		pod.Spec.NodeName = ""
		d, _, err = scratchOf(t, w.objects(), scheduler.Options{NoCaches: true}).Core().Decide(eventlog.KeyOf(pod), nil)
		check(t, err)
		if d.Action != eventlog.ActionBind {
			t.Fatalf("seed %d: %s\nBut %s then has nowhere to go: %s", seed, a.Text, pod.Name, d.Message)
		}
	}
}

// movedBy returns the running pods that a change takes away for good.
func (w *world) movedBy(c printedChange) (moved []*corev1.Pod) {
	for _, gone := range c.Pods {
		i := slices.IndexFunc(w.pods, func(p *corev1.Pod) bool { return p.Name == gone.Name })
		if c.Action == "removePods" && i >= 0 && w.pods[i].DeletionTimestamp == nil {
			moved = append(moved, w.pods[i])
		}
	}
	return moved
}

func (w *world) node(name string) *corev1.Node {
	return w.nodes[slices.IndexFunc(w.nodes, func(n *corev1.Node) bool { return n.Name == name })]
}

func heal(node *corev1.Node) {
	node.Spec.Unschedulable = false
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key != "dedicated" })
}

func (w *world) follow(t *testing.T, c printedChange) {
	t.Helper()
	switch c.Action {
	case "restoreNodes":
		for _, name := range c.Nodes {
			heal(w.node(name))
		}
	case "addNode":
		w.addNodeLike(c.Nodes[0])
	case "growNode":
		room := w.node(c.Nodes[0]).Status.Allocatable
		for name, more := range c.Resources {
			more.Add(room[name])
			room[name] = more
		}
	case "removePods", "stopOldPod":
		for _, gone := range c.Pods {
			w.pods = slices.DeleteFunc(w.pods, func(p *corev1.Pod) bool { return p.Name == gone.Name })
		}
	case "bindClaim":
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta("default", c.Claim), Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "disk"}}
		claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
		w.storage = append(w.storage, claim, &corev1.PersistentVolume{ObjectMeta: meta("", "disk")})
	default:
		editSpec(t, &w.pending.Spec, c)
	}
}

func (w *world) addNodeLike(name string) {
	const added = "(new node)"
	node := w.node(name).DeepCopy()
	node.Name = added
	node.UID = added
	node.Labels[hostLabel] = added
	heal(node)
	w.nodes = append(w.nodes, node)
	for _, pod := range slices.Clone(w.pods) {
		if pod.Spec.NodeName == name && pod.OwnerReferences[0].Kind == "DaemonSet" {
			pod = pod.DeepCopy()
			pod.Name += "-copy"
			pod.UID += "-copy"
			pod.Spec.NodeName = added
			w.pods = append(w.pods, pod)
		}
	}
}

func editSpec(t *testing.T, spec *corev1.PodSpec, c printedChange) {
	t.Helper()
	switch c.Action {
	case "reduceRequests":
		for name, less := range c.Resources {
			for _, container := range spec.Containers {
				request := container.Resources.Requests[name]
				cut := less.DeepCopy()
				if request.Cmp(less) < 0 {
					cut = request.DeepCopy()
				}
				request.Sub(cut)
				less.Sub(cut)
				container.Resources.Requests[name] = request
			}
		}
	case "honorTaints":
		spec.TopologySpreadConstraints[0].NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
	case "raiseMaxSkew":
		spec.TopologySpreadConstraints[0].MaxSkew = c.MaxSkew
	case "dropSpread":
		spec.TopologySpreadConstraints = nil
	case "dropHostPorts":
		spec.Containers[0].Ports = nil
	case "dropNodeSelector":
		delete(spec.NodeSelector, c.Labels[0])
	case "dropNodeAffinity":
		spec.Affinity.NodeAffinity = nil
	case "dropPodAffinity":
		spec.Affinity.PodAffinity = nil
	case "dropAntiAffinity":
		spec.Affinity.PodAntiAffinity = nil
	case "tolerate":
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: c.Taints[0].Key, Operator: corev1.TolerationOpExists})
	default:
		t.Fatalf("unknown action %q", c.Action)
	}
}
