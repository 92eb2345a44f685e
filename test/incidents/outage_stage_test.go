package incidents

import (
	"fmt"
	"maps"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// shop is a cluster of three zones with Kubernetes' own controllers. The test plays the kubelets.
type shop struct {
	*cluster.Cluster
	t           *testing.T
	berth       *cluster.Berth
	controllers *cluster.Server
	general     int             // nodes of that pool in each zone, and replicas of web
	silent      map[string]bool // the nodes whose kubelets are down
}

func openShop(t *testing.T, general int) *shop {
	s := &shop{Cluster: cluster.New(t), t: t, general: general, silent: map[string]bool{}}
	s.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, cluster.PriorityClass("critical", 1000))
	for _, zone := range []string{"a", "b", "c"} {
		for _, name := range s.nodesOf(zone) {
			pool, _, _ := strings.Cut(name, "-")
			s.Create(cluster.Node(name, "4", "16Gi", corev1.LabelTopologyZone+"=zone-"+zone, "karpenter.sh/nodepool="+pool))
		}
	}
	// The test reports a node's silence itself, since on a busy machine a short grace period would lose healthy nodes too.
	s.controllers = s.StartControllers("deployment-controller,replicaset-controller,statefulset-controller,daemonset-controller,"+
		"disruption-controller,node-lifecycle-controller,taint-eviction-controller",
		"--node-monitor-period=200ms", "--node-monitor-grace-period=1h", "--node-startup-grace-period=1h", "--node-eviction-rate=100")
	s.berth = s.StartBerth(cluster.BerthOptions{})
	s.berth.WaitReady()
	s.deploy()
	return s
}

func (s *shop) nodesOf(zone string) []string {
	names := []string{"compute-" + zone}
	for i := range s.general {
		names = append(names, fmt.Sprintf("general-%s%d", zone, i+1))
	}
	return names
}

// shopWorkload tolerates a lost node for two seconds, where the default is five minutes.
func shopWorkload(kind, name, spec, cpu, podSpec string) string {
	seconds := "tolerationSeconds: 2"
	if kind == "DaemonSet" {
		seconds = ""
	}
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: %s
metadata: {namespace: shop, name: %[2]s}
spec: {selector: {matchLabels: {app: %[2]s}}, %s template: {metadata: {labels: {app: %[2]s}}, spec: {
  containers: [{name: main, image: "registry.example/%[2]s:1", resources: {requests: {cpu: %[4]s}}}],
  tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, %[6]s}], %[5]s}}}
---`, kind, name, spec, cpu, podSpec, seconds)
}

// deploy fills each compute node with one pod of ledger, checkout and reports. Of web and api, only api's spread can do without a zone.
func (s *shop) deploy() {
	spread := func(app, more string) string {
		return fmt.Sprintf(`nodeSelector: {karpenter.sh/nodepool: general}, topologySpreadConstraints: [{maxSkew: 1, %s
  topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: %s}}}]`, more, app)
	}
	const compute = "nodeSelector: {karpenter.sh/nodepool: compute}"
	const critical = compute + ", priorityClassName: critical"
	s.CreateYAML(shopWorkload("DaemonSet", "logs", "", "100m", "priorityClassName: critical"))
	want := podCounts{"logs Running": 3 * (s.general + 1)}
	s.settle(want)
	s.CreateYAML(shopWorkload("StatefulSet", "ledger", "replicas: 3,", "900m", critical) +
		shopWorkload("Deployment", "web", fmt.Sprintf("replicas: %d,", 3*s.general), "1", spread("web", "")) +
		shopWorkload("Deployment", "api", "replicas: 3,", "500m", spread("api", "nodeTaintsPolicy: Honor, matchLabelKeys: [pod-template-hash],")))
	maps.Copy(want, podCounts{"ledger Running": 3, "web Running": 3 * s.general, "api Running": 3})
	s.settle(want)
	s.CreateYAML(shopWorkload("Deployment", "checkout", "replicas: 3,", "1500m", critical))
	want["checkout Running"] = 3
	s.settle(want)
	s.CreateYAML(shopWorkload("Deployment", "reports", "replicas: 3,", "1500m", compute) + `
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {namespace: shop, name: reports}
spec: {minAvailable: 3, selector: {matchLabels: {app: reports}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {namespace: shop, name: api}
spec: {minAvailable: 1, selector: {matchLabels: {app: api}}}`)
	s.settle(s.healthy())
}

// podCounts is by app and status, such as "web Pending".
type podCounts map[string]int

func (s *shop) healthy() podCounts {
	return podCounts{
		"logs Running": 3 * (s.general + 1), "ledger Running": 3, "web Running": 3 * s.general, "api Running": 3,
		"checkout Running": 3, "reports Running": 3,
	}
}

// settle plays the kubelets until the pods are as wanted.
func (s *shop) settle(want podCounts) {
	s.t.Helper()
	s.Eventually(func() error {
		got := podCounts{}
		for _, pod := range s.Pods() {
			got[pod.Labels["app"]+" "+s.playKubelet(&pod)]++
		}
		if !maps.Equal(got, want) {
			return errors.Newf("the pods are %v, want %v", got, want)
		}
		return nil
	})
}

// playKubelet starts or removes a pod of a node that is up. It returns the status that the pod had.
func (s *shop) playKubelet(pod *corev1.Pod) (status string) {
	pods := s.Client.CoreV1().Pods(pod.Namespace)
	attended := pod.Spec.NodeName != "" && !s.silent[pod.Spec.NodeName]
	status = string(pod.Status.Phase)
	var err error
	switch {
	case pod.DeletionTimestamp != nil && attended:
		status = "Stopping"
		err = pods.Delete(s.t.Context(), pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	case pod.DeletionTimestamp != nil:
		status = "Terminating"
	case attended && pod.Status.Phase == corev1.PodPending:
		status = "Starting"
		const running = `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`
		_, err = pods.Patch(s.t.Context(), pod.Name, types.StrategicMergePatchType, []byte(running), metav1.PatchOptions{}, "status")
	}
	if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		check(s.t, err)
	}
	return status
}

func (s *shop) rollOutAPI() {
	s.Kubectl("set", "image", "-n", "shop", "deploy/api", "main=registry.example/api:2")
	s.Eventually(func() error {
		for _, pod := range s.Pods() {
			s.playKubelet(&pod)
		}
		api, err := s.Client.AppsV1().Deployments("shop").Get(s.t.Context(), "api", metav1.GetOptions{})
		if err == nil && (api.Status.ObservedGeneration < api.Generation || api.Status.UpdatedReplicas < 3 || api.Status.Replicas > 3) {
			return errors.Newf("api is still rolling out: %+v", api.Status)
		}
		return err
	})
	s.settle(s.healthy())
}

// setReady holds the controllers still meanwhile, so that they find the whole zone changed at once, however busy the machine is.
func (s *shop) setReady(zone string, ready corev1.ConditionStatus) {
	s.controllers.Signal(syscall.SIGSTOP)
	defer s.controllers.Signal(syscall.SIGCONT)
	for _, name := range s.nodesOf(zone) {
		s.silent[name] = ready != corev1.ConditionTrue
		patch := fmt.Sprintf(`{"status": {"conditions": [{"type": "Ready", "status": %q}]}}`, ready)
		_, err := s.Client.CoreV1().Nodes().PatchStatus(s.t.Context(), name, []byte(patch))
		check(s.t, err)
	}
}

func (s *shop) loseZone() {
	s.setReady("b", corev1.ConditionUnknown)
	want := s.healthy()
	maps.Copy(want, podCounts{
		"web Running": 2 * s.general, "web Terminating": s.general, "web Pending": s.general,
		"api Terminating": 1, "checkout Terminating": 1, "ledger Running": 2, "ledger Terminating": 1,
		"reports Running": 1, "reports Terminating": 1, "reports Pending": 2,
	})
	s.settle(want)
}

// restoreZone lets the kubelets work only once the taints are gone. Before that, ledger's new pod would have to preempt.
func (s *shop) restoreZone(since string) {
	s.setReady("b", corev1.ConditionTrue)
	s.awaitSummary(since, fmt.Sprintf("%d nodes recovered", s.general+1))
	s.settle(s.healthy())
}
