package tenant

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/scheduler"
)

var seeds = flag.Uint64("seeds", 20, "try this many random histories")

// Every name, UID and label of a tenant holds the tenant's name, and all that no tenant may see holds the word classified.
var tenants = []string{"aardvark", "buffalo", "coyote"}

const classified = "classified"

func TestNoAnswerNamesAnotherNamespace(t *testing.T) {
	var all strings.Builder
	revealing := 0
	count := *seeds
	if testing.Short() {
		count = 3
	}
	for seed := range count {
		w := &world{history: newHistory(t), Rand: rand.New(rand.NewPCG(seed, 0))}
		w.addNodes()
		for range 2 {
			for range 12 {
				w.step()
			}
			for _, p := range w.pods {
				answer := w.answerJSON(p)
				if name := foreignName(answer, p); name != "" {
					t.Fatalf("seed %d: the answer about %s names %s:\n%s", seed, p.Name, name, answer)
				}
				all.WriteString(answer)
			}
		}
		revealing += w.revealingStories()
	}
	if testing.Short() {
		return
	}
	// The histories must reach what is to be hidden.
	if revealing == 0 {
		t.Error("not even the full stories name another namespace")
	}
	for _, phrase := range []string{
		"by a pod of higher priority in another namespace", "It preempted a pod in another namespace", "which has a higher priority",
		"rules, because of a pod in another namespace", "ports, because of a pod in another namespace",
		"a toleration for the node's taints", "refused by an extender", "failed with an error", "as by an admission webhook", "its group is missing",
	} {
		if !strings.Contains(all.String(), phrase) {
			t.Errorf("no answer says %q", phrase)
		}
	}
}

// Advice moves a pod only if another node has room for it, which the random histories seldom leave.
func TestAdviceToMoveANeighbourDoesNotNameIt(t *testing.T) {
	w := &world{history: newHistory(t)}
	neighbour := pod("aardvark", "aardvark-0", "3")
	neighbour.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "aardvark-set", Controller: new(true)}}
	neighbour.Spec.NodeName = "n0"
	asker := pod("buffalo", "buffalo-0", "3")
	asker.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "n0"}
	w.Put(node("n0", "4"))
	w.Put(node("n1", "4"))
	w.Put(neighbour)
	w.schedule(asker)

	answer := w.answerJSON(asker)
	if !strings.Contains(answer, "a pod in another namespace out of the way") || foreignName(answer, asker) != "" {
		t.Errorf("want advice to move a pod that it does not name, got:\n%s", answer)
	}
}

func foreignName(answer string, p *corev1.Pod) string {
	for _, name := range append([]string{classified}, tenants...) {
		if name != p.Namespace && strings.Contains(answer, name) {
			return name
		}
	}
	return ""
}

type world struct {
	*history
	*rand.Rand
	pods []*corev1.Pod
}

// answerJSON is all that leaves the server. The text is made from it, by the tenant's own program.
func (w *world) answerJSON(p *corev1.Pod) string {
	e, err := w.ask(Namespace{Name: p.Namespace, Created: founded}, p.Name)
	w.check(err)
	data, err := json.Marshal(e)
	w.check(err)
	return string(data)
}

func (w *world) revealingStories() (count int) {
	for _, p := range w.pods[:min(len(w.pods), 3)] {
		story, err := explain.New(w.log, scheduler.Options{}).Explain(w.Context(), explain.Request{Target: p.Name})
		w.check(err)
		if foreignName(strings.Join(story.Answer, " "), p) != "" {
			count++
		}
	}
	return count
}

func (w *world) oneIn(n int) bool { return w.IntN(n) == 0 }
func (w *world) tenant() string   { return tenants[w.IntN(len(tenants))] }

func (w *world) addNodes() {
	for _, name := range tenants {
		w.Put(&corev1.Namespace{ObjectMeta: meta("", name)})
		selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": name + "-app"}}
		w.Put(&policyv1.PodDisruptionBudget{ObjectMeta: meta(name, name+"-budget"), Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector}})
	}
	for i := range 1 + w.IntN(4) {
		n := node(fmt.Sprint("n", i), "4")
		n.Labels[corev1.LabelTopologyZone] = fmt.Sprint(classified, w.IntN(2))
		n.Spec.Unschedulable = w.oneIn(8)
		if w.oneIn(5) {
			n.Spec.Taints = []corev1.Taint{{Key: classified, Value: w.tenant(), Effect: corev1.TaintEffectNoSchedule}}
		}
		w.Put(n)
	}
}

func (w *world) step() {
	switch {
	case w.oneIn(8) && len(w.pods) > 0:
		w.Delete(eventlog.KindPod, eventlog.KeyOf(w.pods[w.IntN(len(w.pods))]))
		w.schedule()
	case w.oneIn(6):
		w.quoteOthers()
	default:
		w.schedule(w.newPod())
	}
}

func (w *world) newPod() *corev1.Pod {
	owner := w.tenant()
	p := pod(owner, fmt.Sprint(owner, "-", len(w.pods)), fmt.Sprint(1+w.IntN(3)))
	w.pods = append(w.pods, p)
	p.Labels = map[string]string{"app": owner + "-app", owner + "-key": "x"}
	p.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: fmt.Sprint(owner, "-set", w.IntN(3)), Controller: new(true)}}
	p.Spec.Priority = new(w.Int32N(3))
	// Rules about a neighbour put its labels into the full story twice: from the rule, and from the pods that match.
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": w.tenant() + "-app"}}
	terms := []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: selector, NamespaceSelector: &metav1.LabelSelector{}}}
	switch w.IntN(12) {
	case 0, 1, 2:
		p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
	case 3:
		p.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
	case 4:
		preferred := []corev1.WeightedPodAffinityTerm{{Weight: 50, PodAffinityTerm: terms[0]}}
		p.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferred}}
	case 5, 6:
		p.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80, ContainerPort: 80, Protocol: corev1.ProtocolTCP}}
	case 7:
		own := &metav1.LabelSelector{MatchLabels: p.Labels}
		p.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: own}}
	case 8:
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: owner + "-data"}
		p.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
	case 9:
		w.joinGang(p)
	}
	return p
}

// joinGang puts a pod into its tenant's gang, whose object may be missing.
func (w *world) joinGang(p *corev1.Pod) {
	group := &podgroup.CoschedulingPodGroup{}
	group.ObjectMeta = meta(p.Namespace, p.Namespace+"-gang")
	group.Spec.MinMember = 1 + w.Int32N(2)
	p.Labels["scheduling.x-k8s.io/pod-group"] = group.Name
	if w.oneIn(2) {
		w.Put(group)
	}
}

// quoteOthers logs what an extender, a library or a webhook might say about a new pod.
func (w *world) quoteOthers() {
	p := w.newPod()
	w.Put(p)
	words := "blocked by " + strings.Join(tenants, ", ") + " and " + classified
	d := &eventlog.Decision{Pod: eventlog.RefOf(p), Action: eventlog.ActionReject, Cause: eventlog.CauseArrived, Message: words}
	switch w.IntN(3) {
	case 0:
		d.Rejections = []eventlog.Rejection{{Plugin: classified, Reason: words, Nodes: 1}, {Plugin: "NodeResourcesFit", Reason: "Insufficient " + words, Nodes: 1}}
		w.Emit(d)
	case 1:
		d.Action = eventlog.ActionError
		w.Emit(d)
	default:
		seq := w.Emit(&eventlog.Decision{Pod: d.Pod, Action: eventlog.ActionBind, Cause: eventlog.CauseArrived, Node: "n0"})
		w.Emit(&eventlog.Outcome{Decision: seq, Pod: d.Pod.Key, Result: eventlog.ResultFailed, Webhook: classified, Error: words})
	}
}
