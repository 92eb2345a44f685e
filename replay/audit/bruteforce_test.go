package audit

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
)

var seeds = flag.Int("seeds", 30, "the number of random histories")

// scene is one placed pod at one moment. Its node and its namespace are nil if they do not exist.
type scene struct {
	pod        *corev1.Pod
	node       *corev1.Node
	namespace  *corev1.Namespace
	neighbours []*corev1.Pod
}

// The references share no code with the package. With false as Violated and an error as Unknown, CEL's && is max and its || is min.
var references = map[string]func(scene) Result{
	"card-nodes": func(s scene) Result {
		if s.node == nil || s.namespace == nil {
			return min(holds(isDaemon(s.pod)), Unknown)
		}
		return holds(isDaemon(s.pod) || (s.namespace.Labels["pci"] != "") == (s.node.Labels["pci"] != ""))
	},
	"one-tenant-per-node": func(s scene) Result {
		return s.all(func(p *corev1.Pod) Result {
			return holds(isDaemon(p) || isDaemon(s.pod) || p.Namespace == s.pod.Namespace)
		})
	},
	"stays-in-europe": func(s scene) Result {
		if s.node == nil || s.node.Labels[region] == "" {
			return Unknown
		}
		return holds(strings.HasPrefix(s.node.Labels[region], "eu-"))
	},
	"pod.daemon || !neighbours.exists(p, p.labels.app == pod.labels.app)": func(s scene) Result {
		return min(holds(isDaemon(s.pod)), s.all(func(p *corev1.Pod) Result {
			if p.Labels["app"] == "" || s.pod.Labels["app"] == "" {
				return Unknown
			}
			return holds(p.Labels["app"] != s.pod.Labels["app"])
		}))
	},
	"has(node.labels.pci) ? neighbours.all(p, p.name > pod.name) && !pod.daemon : size(pod.labels) > 0": func(s scene) Result {
		switch {
		case s.node == nil:
			return Unknown
		case s.node.Labels["pci"] == "":
			return holds(len(s.pod.Labels) > 0)
		default:
			return max(holds(!isDaemon(s.pod)), s.all(func(p *corev1.Pod) Result { return holds(p.Name > s.pod.Name) }))
		}
	},
	"neighbours.filter(p, p.namespaceName == pod.namespaceName).size() < 2": func(s scene) Result {
		return holds(s.count(func(p *corev1.Pod) bool { return p.Namespace == s.pod.Namespace }) < 2)
	},
	"neighbours.exists(p, p.daemon) || 'pci' in namespaceObject.labels": func(s scene) Result {
		if s.namespace == nil {
			return min(holds(s.count(isDaemon) > 0), Unknown)
		}
		return holds(s.count(isDaemon) > 0 || s.namespace.Labels["pci"] != "")
	},
	"neighbours.all(p, p.daemon) || neighbours.all(p, !p.daemon)": func(s scene) Result {
		return holds(s.count(isDaemon) == 0 || s.count(isDaemon) == len(s.neighbours))
	},
}

func holds(condition bool) Result {
	if condition {
		return Passed
	}
	return Violated
}

func isDaemon(pod *corev1.Pod) bool {
	return len(pod.OwnerReferences) > 0 && pod.OwnerReferences[0].Kind == "DaemonSet"
}

func (s scene) all(test func(*corev1.Pod) Result) (worst Result) {
	for _, p := range s.neighbours {
		worst = max(worst, test(p))
	}
	return worst
}

func (s scene) count(test func(*corev1.Pod) bool) (n int) {
	for _, p := range s.neighbours {
		if test(p) {
			n++
		}
	}
	return n
}

// randomCluster changes objects of its own at random, logs them, and judges them after each event.
type randomCluster struct {
	*history
	dice       *rand.Rand
	pods       map[string]*corev1.Pod
	nodes      map[string]*corev1.Node
	namespaces map[string]*corev1.Namespace
	recording  bool
	// failures has each verdict but the passes, for each moment outside a gap.
	failures map[uint64][]string
}

func failure(rule string, pod types.UID, node string, result Result) string {
	return fmt.Sprintf("%s on %s: %s %s", pod, node, result, rule)
}

func (c *randomCluster) judge(e eventlog.Event) {
	if e.Body.Type() == eventlog.TypeEpoch || e.Body.Type() == eventlog.TypeSynced {
		c.recording = e.Body.Type() == eventlog.TypeSynced
	}
	if !c.recording {
		return
	}
	placed := slices.DeleteFunc(slices.Collect(maps.Values(c.pods)), func(p *corev1.Pod) bool {
		return p.Spec.NodeName == "" || p.Status.Phase == corev1.PodSucceeded
	})
	var failures []string
	for _, pod := range placed {
		s := scene{pod: pod, node: c.nodes[pod.Spec.NodeName], namespace: c.namespaces[pod.Namespace]}
		s.neighbours = slices.DeleteFunc(slices.Clone(placed), func(p *corev1.Pod) bool { return p == pod || p.Spec.NodeName != pod.Spec.NodeName })
		for rule, reference := range references {
			if result := reference(s); result != Passed {
				failures = append(failures, failure(rule, pod.UID, pod.Spec.NodeName, result))
			}
		}
	}
	slices.Sort(failures)
	c.failures[e.Seq] = failures
}

func (c *randomCluster) name(prefix string, count int) string {
	return fmt.Sprint(prefix, c.dice.IntN(count))
}

// relabel gives a label one of the values, or removes it.
func (c *randomCluster) relabel(object eventlog.Object, key string, values ...string) {
	delete(object.GetLabels(), key)
	if i := c.dice.IntN(len(values) + 1); i < len(values) {
		object.GetLabels()[key] = values[i]
	}
}

func (c *randomCluster) changeNode() {
	name := c.name("n", 4)
	node := c.nodes[name]
	if node != nil && c.dice.IntN(6) == 0 {
		delete(c.nodes, name)
		c.delete(node)
		return
	}
	if node == nil {
		node = newNode(name)
		c.nodes[name] = node
	}
	c.relabel(node, "pci", "true")
	c.relabel(node, region, "eu-west", "eu-north", "us-east")
	c.put(node)
}

func (c *randomCluster) changeNamespace() {
	name := c.name("team", 3)
	namespace := c.namespaces[name]
	if namespace != nil && c.dice.IntN(6) == 0 {
		delete(c.namespaces, name)
		c.delete(namespace)
		return
	}
	if namespace == nil {
		namespace = newNamespace(name)
		c.namespaces[name] = namespace
	}
	c.relabel(namespace, "pci", "true")
	c.put(namespace)
}

func (c *randomCluster) changePod() {
	name := c.name("p", 16)
	pod := c.pods[name]
	action := c.dice.IntN(10)
	switch {
	case pod == nil:
		pod = newPod(c.name("team", 3), name, "")
		pod.UID = types.UID(fmt.Sprint(name, "@", c.state.Seq()))
		c.relabel(pod, "app", "web", "db", "cache")
		if action < 5 {
			pod.Spec.NodeName = c.name("n", 4)
		}
		c.pods[name] = pod
	case action < 2 || pod.Status.Phase == corev1.PodSucceeded:
		delete(c.pods, name)
		c.delete(pod)
		return
	case pod.Spec.NodeName == "" && c.recording && action < 6:
		c.schedule(pod, c.name("n", 4))
		return
	case pod.Spec.NodeName == "":
		pod.Spec.NodeName = c.name("n", 4)
	case action == 2:
		pod.Status.Phase = corev1.PodSucceeded
	case action == 3:
		pod.Status.Phase = corev1.PodRunning
	case action < 7:
		pod.OwnerReferences = ownedBy([]string{"DaemonSet", "ReplicaSet"}[c.dice.IntN(2)], "owner")
	default:
		c.relabel(pod, "app", "web", "db", "cache")
	}
	c.put(pod)
}

func (c *randomCluster) change(times int) {
	changes := []func(){c.changeNode, c.changeNamespace, c.changePod, c.changePod, c.changePod, c.changePod}
	for range times {
		changes[c.dice.IntN(len(changes))]()
	}
}

func randomHistory(t *testing.T, dice *rand.Rand) *randomCluster {
	c := &randomCluster{
		history: newHistory(t), dice: dice, failures: map[uint64][]string{},
		pods: map[string]*corev1.Pod{}, nodes: map[string]*corev1.Node{}, namespaces: map[string]*corev1.Namespace{},
	}
	c.afterEvent = c.judge
	for range 1 + dice.IntN(3) {
		c.epoch(2)
		c.change(dice.IntN(20))
		c.synced()
		c.change(30 + dice.IntN(80))
	}
	return c
}

// compare holds a report against each of the moments first to last.
func (c *randomCluster) compare(t *testing.T, r *Report, first, last uint64) {
	t.Helper()
	worst := Passed
	got := map[uint64][]string{}
	ends := map[string]uint64{}
	for _, f := range slices.Concat(r.Violations, r.Unknown) {
		line := failure(f.Rule, f.Pod.UID, f.Node, f.Result)
		if ends[line] == f.From.Seq {
			t.Errorf("%s is split at event %d", line, f.From.Seq)
		}
		ends[line] = f.To.Seq
		end := f.To.Seq
		if f.Ongoing || f.EndedBy.InGap {
			end++
		}
		for seq := max(f.From.Seq, first); seq < end; seq++ {
			if _, judged := c.failures[seq]; judged {
				got[seq] = append(got[seq], line)
			} else if !f.AcrossGap {
				t.Errorf("%s claims event %d, which is in a gap", line, seq)
			}
		}
		if end <= first {
			t.Errorf("%s ended before the stretch", line)
		}
		if f.Cause.Type != CauseStart && !f.Cause.InGap && f.Cause.Seq != f.From.Seq {
			t.Errorf("%s began at event %d, but its cause is %s", line, f.From.Seq, f.Cause)
		}
		worst = max(worst, f.Result)
	}
	firstSynced := slices.Min(slices.Collect(maps.Keys(c.failures)))
	for seq := first; seq <= last; seq++ {
		want, judged := c.failures[seq]
		slices.Sort(got[seq])
		if !slices.Equal(want, got[seq]) {
			t.Fatalf("events %d to %d, after event %d (-brute force +audit):\n%s", first, last, seq, cmp.Diff(want, got[seq]))
		}
		if !judged && (seq > firstSynced || last < firstSynced) && len(r.Doubts) == 0 {
			t.Fatalf("events %d to %d: the gap at event %d is not reported", first, last, seq)
		}
	}
	if len(r.Doubts) > 0 {
		worst = max(worst, Unknown)
	}
	if r.Result != worst || r.OK != (worst == Passed) {
		t.Errorf("the result is %s, want %s", r.Result, worst)
	}
}

func TestAuditAgreesWithBruteForce(t *testing.T) {
	rules := exampleRules(t)
	for _, name := range slices.Sorted(maps.Keys(references)) {
		if strings.Contains(name, " ") {
			rules = append(rules, ruleOf(t, name))
		}
	}
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			dice := rand.New(rand.NewPCG(uint64(seed), 1))
			c := randomHistory(t, dice)
			end := c.state.Seq()
			c.compare(t, run(t, c.source(), rules, "", ""), 1, end)

			first := 3 + dice.Uint64N(end-3)
			last := first + dice.Uint64N(end-first)
			c.compare(t, run(t, c.source(), rules, fmt.Sprint(first), fmt.Sprint(last)), first, last)
			// A slice also holds the moment before its first event.
			c.compare(t, run(t, c.export(first, last), rules, "", ""), first-1, last)
		})
	}
}
