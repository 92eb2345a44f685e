package whatif

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

var (
	seedCount = flag.Int("seeds", 8, "how many random clusters to play on the model and on the real controllers")
	firstSeed = flag.Int("first-seed", 0, "the number of the first of them")
)

const (
	// restTime is how long no pod may change before the cluster counts as at rest. It is above the scheduler's backoff.
	restTime = 1200 * time.Millisecond
	// stuckTime is how long no pod may change before a difference counts as final.
	stuckTime = 30 * time.Second
)

// Before each step Berth is asked what will come of it. The step is then taken on the real cluster, which must come to rest just so.
func TestTheModelAgreesWithTheControllers(t *testing.T) {
	c := cluster.New(t)
	d := &differential{t: t, Cluster: c, seen: map[string]int{}}
	// The node controller evicts nothing while every node is down.
	c.Create(cluster.PriorityClass("high", 100), cluster.Node("spare", "1", "1Gi"))
	for number := range *seedCount {
		s := newSeed(*firstSeed + number)
		d.seeds = append(d.seeds, s)
		c.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}})
		for _, node := range s.nodes {
			c.Create(node)
		}
	}
	berth := c.StartBerth(cluster.BerthOptions{Config: "{podInitialBackoffSeconds: 1, podMaxBackoffSeconds: 1}"})
	d.controllers = c.StartControllers("deployment-controller,replicaset-controller,statefulset-controller,daemonset-controller,job-controller,"+
		"disruption-controller,node-lifecycle-controller,taint-eviction-controller",
		"--node-monitor-period=500ms", "--node-monitor-grace-period=1h", "--node-startup-grace-period=1h", "--node-eviction-rate=100")
	berth.WaitReady()
	d.berth = berth
	d.kubelets = startKubelets(t, c)
	d.live = *berth.Log
	d.live.From = "cluster"
	d.live.Args = []string{"--kubeconfig", c.Kubeconfig}

	d.apply("the first arrivals", func(a *app) bool { return !a.arrivesLate })
	d.drain("the first drain")
	d.apply("the rollouts and late arrivals", func(a *app) bool {
		if !a.hasBeenCreated {
			return true
		}
		a.update()
		return a.kind != "Job" && a.kind != "Pod"
	})
	d.drain("the second drain")
	d.lose()
	t.Logf("the answers had: %v", d.seen)
	for _, outcome := range []string{"pending", "lost", "blocked drain", "finished drain", "stuck rollout", "finished rollout"} {
		if d.seen[outcome] == 0 && *seedCount >= 8 {
			t.Errorf("no seed had any %s", outcome)
		}
	}
}

type differential struct {
	t *testing.T
	*cluster.Cluster
	seeds       []*seed
	berth       *cluster.Berth
	controllers *cluster.Server
	kubelets    *kubelets
	live        cluster.Log
	seen        map[string]int // how often each kind of outcome was compared
}

// count is how a workload's pods stand.
type count struct{ Placed, Pending, Lost, Old int }

// answer has the fields of simulate and replay that are compared.
type answer struct {
	Bound     int
	Workloads []struct {
		Kind, Namespace, Name string
		Rollout, Stuck        bool
		count
	}
	Drains []struct {
		Node    string
		Blocked bool
	}
}

func (d *differential) ask(args ...string) (a answer) {
	d.t.Helper()
	result := d.live.Run(append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(result.Stdout), &a); err != nil {
		d.t.Fatalf("berth %v: %v\n%s", args, err, result.Stderr)
	}
	return a
}

func (d *differential) apps() (all []*app) {
	for _, s := range d.seeds {
		all = append(all, s.apps...)
	}
	return all
}

// count leaves out the pods that are being deleted, and counts as lost those that are left on a lost node.
// With byRevision, those of an older revision count as old, wherever they are.
func (d *differential) count(a *app, byRevision bool) (c count) {
	for _, pod := range d.kubelets.list(a.seed.name, labels.Set{"app": a.name}) {
		switch {
		case d.kubelets.isLost(pod.Spec.NodeName):
			c.Lost++
		case pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed:
		case byRevision && pod.Labels["revision"] != strconv.Itoa(a.revision):
			c.Old++
		case pod.Spec.NodeName == "":
			c.Pending++
		default:
			c.Placed++
		}
	}
	return c
}

// expect waits until the cluster is at rest and no difference is left.
func (d *differential) expect(step string, differences func() []string) {
	d.t.Helper()
	d.kubelets.noteChange()
	var compared time.Time
	d.Eventually(func() error {
		if !d.kubelets.quietFor(restTime) {
			return errors.Newf("%s: the pods keep changing", step)
		}
		if time.Since(compared) < restTime/2 { // A comparison asks much of the API server.
			return errors.Newf("%s: the cluster differs", step)
		}
		found := differences()
		compared = time.Now()
		if len(found) > 0 && !d.kubelets.quietFor(stuckTime) {
			return errors.Newf("%s:\n%s", step, strings.Join(found, "\n"))
		}
		if len(found) > 0 { // The next step starts from the cluster as it is, so it can still be compared.
			d.t.Errorf("%s:\n%s", step, strings.Join(found, "\n"))
		}
		return nil
	})
}

func (d *differential) difference(a *app, model, actual count) []string {
	if model == actual {
		return nil
	}
	return []string{fmt.Sprintf("%s: the model says %+v, and the cluster has %+v\n%s", a, model, actual, a.manifest())}
}

func (d *differential) apply(step string, chosen func(*app) bool) {
	var text strings.Builder
	byName := map[string]*app{}
	for _, a := range d.apps() {
		if chosen(a) {
			text.WriteString(a.manifest())
			a.hasBeenCreated = true
			byName[a.String()] = a
		}
	}
	file := d.WriteFile("step.yaml", text.String())
	model := d.ask("simulate", "-f", file, "--replace-victims")
	d.Kubectl("apply", "--server-side", "--validate=false", "-f", file)
	for _, w := range model.Workloads {
		d.seen["pending"] += w.Pending
		if w.Stuck {
			d.seen["stuck rollout"]++
		} else if w.Rollout {
			d.seen["finished rollout"]++
		}
	}
	d.expect(step, func() (differences []string) {
		for _, w := range model.Workloads {
			a := byName[w.Kind+" "+w.Namespace+"/"+w.Name]
			differences = append(differences, d.difference(a, w.count, d.count(a, w.Rollout))...)
		}
		return append(differences, d.staleBudgets()...)
	})
}

// staleBudgets names those that the disruption controller has yet to bring up to date.
func (d *differential) staleBudgets() (stale []string) {
	budgets, err := d.Client.PolicyV1().PodDisruptionBudgets("").List(d.t.Context(), metav1.ListOptions{})
	if err != nil {
		return []string{err.Error()}
	}
	for _, budget := range budgets.Items {
		// Of two budgets for the same pods, the controller keeps only one up to date. No eviction reads either.
		hasTwin := slices.ContainsFunc(budgets.Items, func(other policyv1.PodDisruptionBudget) bool {
			return other.UID != budget.UID && other.Namespace == budget.Namespace && maps.Equal(other.Spec.Selector.MatchLabels, budget.Spec.Selector.MatchLabels)
		})
		pods := d.kubelets.list(budget.Namespace, budget.Spec.Selector.MatchLabels)
		ready := slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
		d.forgetDisruptions(&budget, ready)
		if !hasTwin && budget.Status.ExpectedPods > 0 && int(budget.Status.CurrentHealthy) != len(ready) {
			stale = append(stale, "the budget "+budget.Namespace+"/"+budget.Name+" is stale")
		}
	}
	return stale
}

// forgetDisruptions saves a wait of two minutes. If a StatefulSet replaces an evicted pod before the disruption
// controller looks, that controller takes the new pod of the same name for the evicted one until then.
func (d *differential) forgetDisruptions(budget *policyv1.PodDisruptionBudget, ready []*corev1.Pod) {
	for _, pod := range ready {
		evicted, listed := budget.Status.DisruptedPods[pod.Name]
		if listed && pod.DeletionTimestamp == nil && !pod.CreationTimestamp.Before(&evicted) {
			patch := fmt.Appendf(nil, `{"status": {"disruptedPods": {%q: null}}}`, pod.Name)
			// After a failure the budget is still stale, and this is tried again.
			_, _ = d.Client.PolicyV1().PodDisruptionBudgets(budget.Namespace).Patch(d.t.Context(), budget.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		}
	}
}

// disruption compares what comes of a drain or a loss. A workload that the answer does not list must stay as it is.
func (d *differential) disruption(model answer) (differences func() []string) {
	before := map[*app]count{}
	predicted := map[string]count{}
	for _, a := range d.apps() {
		before[a] = d.count(a, false)
		predicted[a.String()] = before[a]
	}
	for _, w := range model.Workloads {
		predicted[w.Kind+" "+w.Namespace+"/"+w.Name] = w.count
		d.seen["pending"] += w.Pending
		d.seen["lost"] += w.Lost
	}
	return func() (differences []string) {
		for _, a := range d.apps() {
			actual := d.count(a, false)
			switch a.kind {
			case "DaemonSet": // Its pods neither move nor count as lost.
				actual = count{Placed: actual.Placed + actual.Lost, Pending: actual.Pending}
			case "StatefulSet": // Its other missing pods only wait for a lower ordinal.
			default:
				actual.Lost = max(before[a].Placed+before[a].Pending-actual.Placed-actual.Pending, 0)
			}
			differences = append(differences, d.difference(a, predicted[a.String()], actual)...)
		}
		return differences
	}
}

func (d *differential) drain(step string) {
	var nodes []string
	for _, s := range d.seeds {
		nodes = append(nodes, oneOf(s, s.nodes...).Name)
	}
	model := d.ask("replay", "--drain", strings.Join(nodes, ","))
	workloadDifferences := d.disruption(model)
	d.setCordons(nodes, true)
	d.expect(step, func() []string {
		blocked := d.evictFrom(nodes)
		differences := workloadDifferences()
		for _, drain := range model.Drains {
			if drain.Blocked != blocked[drain.Node] {
				differences = append(differences, fmt.Sprintf("node %s: the model says that blocked is %t", drain.Node, drain.Blocked))
			}
		}
		if !d.kubelets.quietFor(restTime) {
			return []string{"evictions go on"}
		}
		return append(differences, d.staleBudgets()...)
	})
	for _, drain := range model.Drains {
		d.seen[map[bool]string{true: "blocked drain", false: "finished drain"}[drain.Blocked]]++
	}
	// With a node cordoned, a rollout's end would depend on which old pod goes first.
	d.setCordons(nodes, false)
	d.expect(step+", uncordoned", func() []string {
		if d.ask("simulate").Bound > 0 {
			return []string{"some pending pods fit"}
		}
		return d.staleBudgets()
	})
}

// setCordons also waits for the node controller's taints to follow.
func (d *differential) setCordons(nodes []string, cordoned bool) {
	client := d.Client.CoreV1().Nodes()
	for _, name := range nodes {
		patch := fmt.Appendf(nil, `{"spec": {"unschedulable": %t}}`, cordoned)
		if _, err := client.Patch(d.t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			d.t.Fatal(err)
		}
	}
	for _, name := range nodes {
		d.Eventually(func() error {
			node, err := client.Get(d.t.Context(), name, metav1.GetOptions{})
			if err == nil && len(node.Spec.Taints) > 0 != cordoned {
				return errors.Newf("node %s has the taints %v", name, node.Spec.Taints)
			}
			return err
		})
	}
}

// evictFrom sends one wave of evictions as kubectl drain would, in the order of the pods' names. It returns the nodes on which one was refused.
func (d *differential) evictFrom(nodes []string) (blocked map[string]bool) {
	// kubectl sends a node's evictions all at once. These go one by one, so no replacement may be placed between them.
	// Nor may one be created between them, or Berth could place it before its watch has brought the later evictions.
	d.berth.Signal(syscall.SIGSTOP)
	defer d.berth.Signal(syscall.SIGCONT)
	d.controllers.Signal(syscall.SIGSTOP)
	defer d.controllers.Signal(syscall.SIGCONT)
	blocked = map[string]bool{}
	pods := d.kubelets.list("", nil)
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	for _, pod := range pods {
		owner := metav1.GetControllerOf(pod)
		if !slices.Contains(nodes, pod.Spec.NodeName) || owner != nil && owner.Kind == "DaemonSet" {
			continue
		}
		eviction := &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
		}
		// The typed client would wait out the Retry-After of a refusal.
		err := d.Client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
			SubResource("eviction").MaxRetries(0).Body(eviction).Do(d.t.Context()).Error()
		if apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err) {
			blocked[pod.Spec.NodeName] = true
		} else {
			d.kubelets.check(d.t.Context(), err)
			d.kubelets.noteChange()
		}
	}
	return blocked
}

// lose loses one node or one zone of each seed.
func (d *differential) lose() {
	args := []string{"replay"}
	var nodes []string
	for _, s := range d.seeds {
		label := oneOf(s, corev1.LabelHostname, corev1.LabelTopologyZone)
		value := oneOf(s, s.nodes...).Labels[label]
		args = append(args, "--lose", label+"="+value)
		for _, node := range s.nodes {
			if node.Labels[label] == value {
				nodes = append(nodes, node.Name)
			}
		}
	}
	differences := d.disruption(d.ask(args...))
	for _, node := range nodes {
		d.kubelets.lose(node)
	}
	for _, name := range nodes {
		d.Eventually(func() error {
			node, err := d.Client.CoreV1().Nodes().Get(d.t.Context(), name, metav1.GetOptions{})
			if err == nil && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }) {
				return errors.Newf("node %s is not tainted for eviction", name)
			}
			return err
		})
	}
	d.expect("the loss", differences)
}
