package whatif

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/replay/plan"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const (
	spreadWeb = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}],"
	apartAPI  = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: api}}}]}},"
)

// plannedApp takes other requests after the cpu.
func plannedApp(kind, name string, replicas int, cpu, podSpec string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: %s, metadata: {name: %s, namespace: default}, spec: {replicas: %d, selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {%[5]s containers: [{name: c, image: i, resources: {requests: {cpu: %[4]s}}}]}}}}
`, kind, name, replicas, cpu, podSpec)
}

func plannedBudget(app, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, namespace: default}, spec: {selector: {matchLabels: {app: %[1]s}}, %s}}\n", app, spec)
}

// The nodes are all alike, so many choices are ties, which go by when each node was last chosen.
func TestAPlannedDrainGoesAsPlanned(t *testing.T) {
	c := cluster.New(t)
	for i := range 9 {
		c.Create(cluster.Node(fmt.Sprint("n", i), "8", "32Gi", fmt.Sprint(corev1.LabelTopologyZone, "=z", i%3), fmt.Sprint("group=g", i/3)))
	}
	o := &operator{t: t, Cluster: c, berth: c.StartBerth(cluster.BerthOptions{Config: "{podInitialBackoffSeconds: 1, podMaxBackoffSeconds: 1}"})}
	c.StartControllers("deployment-controller,replicaset-controller,statefulset-controller,disruption-controller")
	o.berth.WaitReady()
	empty := time.Now().Format(time.RFC3339Nano)
	o.kubelets = startKubelets(t, c)
	c.CreateYAML(plannedApp("Deployment", "web", 9, "1", spreadWeb) + plannedApp("Deployment", "api", 6, "1", apartAPI) +
		plannedApp("StatefulSet", "db", 3, "1", "") + plannedApp("Deployment", "worker", 11, "1", "") +
		plannedBudget("web", "maxUnavailable: 1") + plannedBudget("api", "maxUnavailable: 1"))
	o.rest(29)

	first := o.plan(0, "drain", "-l", "group=g0")
	o.carryOut(first)

	// The six api pods now have a node each, so the first that is evicted finds no room, and its budget stops the second.
	c.CreateYAML(plannedApp("Deployment", "solo", 1, "100m", "nodeSelector: {kubernetes.io/hostname: n3},") + plannedBudget("solo", "minAvailable: 1"))
	bare := cluster.Pod("bare", "100m", "")
	bare.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "n5"}
	c.Create(bare)
	o.rest(31)
	second := o.plan(1, "drain", "-l", "group=g1")
	o.carryOut(second)
	seen := map[string]bool{}
	for _, blocker := range second.Blockers {
		seen[string(blocker.Cause)] = true
		o.checkBlocker(blocker)
	}
	if !seen["budget"] || !seen["noRoom"] || !seen["noController"] {
		t.Errorf("the blockers were only %v", seen)
	}

	// The cluster could lose any zone until it had pods.
	past := o.plan(1, "lose", "--by", "zone", "--since", empty, "--every", "500ms")
	if len(past.Moments) < 3 || !past.Moments[0].OK || past.Moments[len(past.Moments)-1].OK {
		t.Errorf("the moments are %+v", past.Moments)
	}
}

// Three mixes of pods each fill three nodes, in cpu and in memory. The plan brings that about by cordoning nodes for a while.
func TestAPlannedRemovalGoesAsPlanned(t *testing.T) {
	c := cluster.New(t)
	for i := range 15 {
		c.Create(cluster.Node(fmt.Sprintf("n%02d", i), "8", "32Gi", fmt.Sprint(corev1.LabelTopologyZone, "=z", i%3)))
	}
	o := &operator{t: t, Cluster: c, berth: c.StartBerth(cluster.BerthOptions{Config: "{podInitialBackoffSeconds: 1, podMaxBackoffSeconds: 1}"})}
	c.StartControllers("deployment-controller,replicaset-controller,statefulset-controller,disruption-controller")
	o.berth.WaitReady()
	o.kubelets = startKubelets(t, c)
	c.CreateYAML(plannedBudget("web", "maxUnavailable: 1"))
	apps := []struct{ kind, name, requests, rule string }{
		{"Deployment", "web", "3100m, memory: 5Gi", spreadWeb}, {"Deployment", "cache", "700m, memory: 17Gi", ""},
		{"Deployment", "api", "2900m, memory: 11Gi", apartAPI}, {"Deployment", "search", "2300m, memory: 14Gi", ""},
		{"Deployment", "worker", "2500m, memory: 3Gi", ""}, {"Deployment", "mail", "1700m, memory: 7Gi", ""},
		{"Deployment", "video", "3650m, memory: 6500Mi", ""}, {"Deployment", "queue", "1250m, memory: 18268Mi", ""},
		{"Deployment", "login", "1050m, memory: 4700Mi", ""}, {"Deployment", "report", "2050m, memory: 3300Mi", ""},
		{"Deployment", "chat", "1900m, memory: 2Gi", ""}, {"StatefulSet", "db", "900m, memory: 5Gi", ""},
	}
	for i, app := range apps {
		c.CreateYAML(plannedApp(app.kind, app.name, 3, app.requests, app.rule))
		o.settled(3 * (i + 1))
	}
	o.rest(3 * len(apps))

	p := o.plan(0, "remove")
	steers := strings.Contains(strings.Join(p.Assumptions, " "), "cordoned for a while")
	if p.Remove.Count != 6 || !steers {
		t.Fatalf("the plan assumes %q", p.Assumptions)
	}
	o.carryOut(p)
	for _, pod := range o.Pods() {
		if pod.Spec.NodeName == "" || slices.Contains(p.Remove.Nodes, pod.Spec.NodeName) {
			t.Errorf("%s ends on %q", pod.Name, pod.Spec.NodeName)
		}
	}
}

// operator carries plans out.
type operator struct {
	t *testing.T
	*cluster.Cluster
	berth    *cluster.Berth
	kubelets *kubelets
	marks    int
}

func (o *operator) plan(status int, args ...string) (p plan.Plan) {
	o.t.Helper()
	result := o.berth.Log.Run(slices.Concat([]string{"plan"}, args, []string{"-o", "json"})...)
	if err := json.Unmarshal([]byte(result.Stdout), &p); err != nil || result.Code != status {
		o.t.Fatalf("berth plan %v: status %d, %v\n%s%s", args, result.Code, err, p.Answer, result.Stderr)
	}
	o.t.Log(p.Answer)
	return p
}

// settled waits until there are so many pods, each ready or refused by the scheduler, and the budgets have counted them.
func (o *operator) settled(pods int) {
	o.Eventually(func() error {
		all := o.Pods()
		ready := map[string]int32{}
		for _, pod := range all {
			if pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning && cluster.PendingMessage(&pod) == "" {
				return errors.Newf("%s is on its way", pod.Name)
			}
			if pod.Status.Phase == corev1.PodRunning {
				ready[pod.Labels["app"]]++
			}
		}
		budgets, err := o.Client.PolicyV1().PodDisruptionBudgets("default").List(o.t.Context(), metav1.ListOptions{})
		if err != nil || len(all) != pods {
			return errors.Newf("there are %d pods, and not %d: %v", len(all), pods, err)
		}
		for _, budget := range budgets.Items {
			if budget.Status.CurrentHealthy != ready[budget.Name] || len(budget.Status.DisruptedPods) > 0 {
				return errors.Newf("the budget %s is stale", budget.Name)
			}
		}
		return nil
	})
}

// rest also waits for the log. Each kind comes on its own watch, so it marks both a pod and a budget.
func (o *operator) rest(pods int) {
	o.settled(pods)
	o.marks++
	mark := fmt.Sprint("mark-", o.marks)
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {"mark": %q}}}`, mark)
	_, podErr := o.Client.CoreV1().Pods("default").Patch(o.t.Context(), "db-0", types.MergePatchType, patch, metav1.PatchOptions{})
	_, budgetErr := o.Client.PolicyV1().PodDisruptionBudgets("default").Patch(o.t.Context(), "web", types.MergePatchType, patch, metav1.PatchOptions{})
	if err := errors.Join(podErr, budgetErr); err != nil {
		o.t.Fatal(err)
	}
	logged(o.Cluster, o.berth, "default/db-0", "log", "--kind", "pod", "-l", "mark="+mark)
	logged(o.Cluster, o.berth, "default/web", "log", "--kind", "poddisruptionbudget", "-l", "mark="+mark)
}

func (o *operator) evict(pod string) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: strings.TrimPrefix(pod, "default/")}}
	// The typed client would wait out the Retry-After of a refusal.
	return o.Client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace("default").Resource("pods").Name(eviction.Name).
		SubResource("eviction").MaxRetries(0).Body(eviction).Do(o.t.Context()).Error()
}

// nodesByApp has "" for a pending pod. moved replaces the nodes of some pods.
func (o *operator) nodesByApp(moved map[string]string) map[string][]string {
	nodes := map[string][]string{}
	for _, pod := range o.Pods() {
		node, isMoved := moved["default/"+pod.Name]
		if !isMoved {
			node = pod.Spec.NodeName
		}
		nodes[pod.Labels["app"]] = append(nodes[pod.Labels["app"]], node)
		slices.Sort(nodes[pod.Labels["app"]])
	}
	return nodes
}

func (o *operator) carryOut(p plan.Plan) {
	moved := maps.Clone(p.Placements)
	for _, pod := range p.Stranded {
		moved[pod.Pod] = ""
	}
	want := o.nodesByApp(moved)
	pods := len(o.Pods())
	for _, step := range p.Steps {
		switch step.Action {
		case plan.ActionCordon, plan.ActionUncordon:
			o.setUnschedulable(step.Node, step.Action == plan.ActionCordon)
		case plan.ActionEvict:
			if err := o.evict(o.podOf(step)); err != nil {
				o.t.Fatalf("evicting %s: %v", step.Pod, err)
			}
			o.settled(pods)
		case plan.ActionDelete:
			if err := o.Client.CoreV1().Nodes().Delete(o.t.Context(), step.Node, metav1.DeleteOptions{}); err != nil {
				o.t.Fatal(err)
			}
		default:
			o.t.Fatalf("the plan has the step %+v", step)
		}
	}
	got := o.nodesByApp(nil)
	if !maps.EqualFunc(got, want, slices.Equal) || len(moved) < 3 {
		o.t.Fatalf("after %d moves the pods are on\n%v, and the plan named\n%v", len(moved), got, want)
	}
}

// setUnschedulable waits until the scheduler has seen the change.
func (o *operator) setUnschedulable(node string, unschedulable bool) {
	o.marks++
	mark := fmt.Sprint("mark-", o.marks)
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {"mark": %q}}, "spec": {"unschedulable": %t}}`, mark, unschedulable)
	_, err := o.Client.CoreV1().Nodes().Patch(o.t.Context(), node, types.MergePatchType, patch, metav1.PatchOptions{})
	if err != nil {
		o.t.Fatal(err)
	}
	logged(o.Cluster, o.berth, node, "log", "--kind", "node", "-l", "mark="+mark)
}

// podOf returns the pod that a step evicts. One that has moved before has another name by now.
func (o *operator) podOf(step plan.Step) (name string) {
	for _, pod := range o.Pods() {
		if pod.Spec.NodeName == step.Node && pod.Labels["app"] == step.Workload.Name && name != step.Pod {
			name = "default/" + pod.Name
		}
	}
	return name
}

func (o *operator) checkBlocker(b plan.Blocker) {
	switch b.Cause {
	case "budget":
		err := o.evict(b.Pod)
		cause, _ := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
		if !apierrors.IsTooManyRequests(err) || !strings.Contains(cause.Message, "budget "+strings.TrimPrefix(b.Budgets[0], "default/")) {
			o.t.Errorf("the plan says %q, and the API server %v (%s)", b.Message, err, cause.Message)
		}
	case "noController":
		// kubectl is the one that refuses such a pod.
		pod := o.GetPod(b.Pod)
		if metav1.GetControllerOf(pod) != nil || pod.Spec.NodeName != b.Node {
			o.t.Errorf("%s is no bare pod on %s", b.Pod, b.Node)
		}
	case "noRoom":
		app, _, _ := strings.Cut(strings.TrimPrefix(b.Pod, "default/"), "-")
		isStranded := func(pod *corev1.Pod) bool { return cluster.PendingMessage(pod) != "" }
		o.Eventually(func() error {
			if !slices.ContainsFunc(o.kubelets.list("default", labels.Set{"app": app}), isStranded) {
				return errors.Newf("no pod of %s is pending", app)
			}
			return nil
		})
	default:
		o.t.Errorf("the blocker %+v was not staged", b)
	}
}
