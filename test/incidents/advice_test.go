package incidents

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// onCall is a cluster with its controllers. Each case keeps to a pool of nodes of its own.
type onCall struct {
	*cluster.Cluster
	berth *cluster.Berth
	t     *testing.T
}

func TestAnswersAreTrueAndSafeToActOn(t *testing.T) {
	c := onCall{Cluster: cluster.New(t), t: t}
	c.StartControllers("deployment-controller,replicaset-controller,daemonset-controller,statefulset-controller,resourcequota-controller")
	c.berth = c.StartBerth(cluster.BerthOptions{})
	c.berth.WaitReady()
	c.deadZone()
	c.surge()
	c.fullDaemonNode()
	c.unlikeTaints()
	c.quota()
	c.stuckTerminating()
}

// says waits until a command's output, with its spaces collapsed, has all the phrases. It returns that output.
func (c onCall) says(command string, phrases ...string) (output string) {
	c.t.Helper()
	c.Eventually(func() error {
		r := c.berth.Log.Run(strings.Fields(command)...)
		output = strings.Join(strings.Fields(r.Stdout), " ")
		for _, phrase := range phrases {
			if !strings.Contains(output, phrase) {
				return errors.Newf("berth %s lacks %q:\n%s%s", command, phrase, r.Stdout, r.Stderr)
			}
		}
		return nil
	})
	return output
}

// neverSays looks at the text and at the JSON.
func (c onCall) neverSays(command string, phrases ...string) {
	c.t.Helper()
	output := c.berth.Log.Run(strings.Fields(command)...).Stdout + c.berth.Log.Run(strings.Fields(command+" -o json")...).Stdout
	for _, phrase := range phrases {
		if strings.Contains(output, phrase) {
			c.t.Errorf("berth %s says %q:\n%s", command, phrase, output)
		}
	}
}

// firstAdvice returns the pod that a workload's answer is about, and the node that its first advice names.
func (c onCall) firstAdvice(workload string) (pod, node string) {
	c.t.Helper()
	var story struct {
		Pod    string
		Advice []struct{ Node string }
	}
	check(c.t, json.Unmarshal([]byte(c.berth.Log.Run("explain", workload, "-o", "json").Stdout), &story))
	if len(story.Advice) == 0 {
		c.t.Fatalf("%s has no advice", workload)
	}
	return story.Pod, story.Advice[0].Node
}

// controllerYAML is a controller whose pods select the pool of its name. spec and podSpec are more fields, each with a comma after it.
func controllerYAML(kind, name, spec, podSpec, requests string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %[1]s, metadata: {name: %[2]s}, spec: {%[3]s selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {%[4]s nodeSelector: {pool: %[2]s},
    containers: [{name: main, image: "app:1", resources: {requests: {%[5]s}}}]}}}}`, kind, name, spec, podSpec, requests)
}

func tainted(node *corev1.Node, key string) *corev1.Node {
	node.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
	return node
}

func (c onCall) deadZone() {
	inZone := func(name string) *corev1.Node {
		return cluster.Node(name, "4", "16Gi", "pool=web", corev1.LabelTopologyZone+"="+name[:1])
	}
	c.Create(inZone("a1"), inZone("b1"), tainted(inZone("c1"), corev1.TaintNodeUnreachable), tainted(inZone("c2"), corev1.TaintNodeUnreachable))
	c.says("state", "Requested on 2 usable nodes: cpu 0/8 (0%), 8 free.", "On 2 unusable nodes (2 not ready)")
	c.CreateYAML(controllerYAML("Deployment", "web", "replicas: 3,", `topologySpreadConstraints: [{maxSkew: 1,
      topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}],`, "cpu: 1"))
	c.says("explain deploy/web", "Deployment default/web: 3 wanted, 2 placed, 1 pending, 0 never created", "The nearest miss is a1 (spread:",
		"With nodeTaintsPolicy: Honor on its spread", "With the 2 nodes of the zone c back in service it goes to c1.")
	c.neverSays("explain deploy/web --node c1", "tolerate or", "toleration", "or tolerated", "last resort", "one more node like c")
	pod, _ := c.firstAdvice("deploy/web")
	c.Kubectl("taint", "node", "c1", corev1.TaintNodeUnreachable+"-")
	if node := c.WaitBound(pod); node != "c1" {
		c.t.Errorf("once the zone is back, %s goes to %s", pod, node)
	}
}

func (c onCall) surge() {
	c.Create(cluster.Node("pci-1", "4", "16Gi", "pool=pay"), cluster.Node("pci-2", "4", "16Gi", "pool=pay"))
	c.CreateYAML(controllerYAML("Deployment", "pay", "replicas: 2, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},",
		`terminationGracePeriodSeconds: 0, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
      {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: pay}}}]}},`, "cpu: 1"))
	c.says("explain deploy/pay", "2 wanted, 2 placed")
	c.Kubectl("set", "image", "deploy/pay", "main=app:2")
	c.says("explain deploy/pay", "0 new and 2 old", "The nearest miss is pci-1 (its anti-affinity shuns",
		"With maxUnavailable: 1 on the Deployment pay (maxUnavailable: 0 keeps", "With one more node like pci-1")
	c.neverSays("explain deploy/pay", "drop")
	pod, _ := c.firstAdvice("deploy/pay")
	c.Kubectl("patch", "deploy/pay", "-p", `{"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}}`)
	c.WaitBound(pod)
}

func (c onCall) fullDaemonNode() {
	tenant := cluster.Pod("tenant", "127200m", "15Gi")
	tenant.Spec.NodeName = "worker"
	c.Create(cluster.Node("worker", "127610m", "16Gi", "pool=agent"), tenant)
	c.says("state --node worker", "127.2/127.61 (99%) 0.41 15Gi/16Gi (93%) 1Gi")
	manifest := controllerYAML("DaemonSet", "agent", "", "", "cpu: 500m, memory: 1536Mi")
	c.CreateYAML(manifest)
	advice := []string{"The nearest miss is worker (cpu: wants 500m, 410m of 127610m free", "With 90m less cpu and 512Mi less memory it goes to worker.",
		"With 90m more cpu and 512Mi more memory on worker it goes to worker."}
	c.says("explain ds/agent", append(advice, "DaemonSet default/agent: 1 wanted, 0 placed, 1 pending", "REJECTED WHY worker")...)
	c.neverSays("explain ds/agent", "drop")
	c.neverSays("explain ds/agent", "moved away") // nothing would replace the tenant
	pod, want := c.firstAdvice("ds/agent")
	c.says("fit -f "+c.WriteFile("pod.yaml", c.Kubectl("get", "pod", strings.TrimPrefix(pod, "default/"), "-o", "yaml"))+" --node worker", append(advice, "Not worker: cpu: wants 500m")...)
	c.Delete(tenant)
	if node := c.WaitBound(pod); node != want {
		c.t.Errorf("%s went to %s, and not to %s", pod, node, want)
	}
}

func (c onCall) unlikeTaints() {
	for i, key := range []string{"nvidia.com/gpu", "nvidia.com/gpu", "nvidia.com/gpu", "spot", "spot"} {
		c.Create(tainted(cluster.Node(fmt.Sprint("gpu-", i), "4", "16Gi", "pool=train"), key))
	}
	c.CreateYAML(controllerYAML("Deployment", "train", "", "", "cpu: 1"))
	c.says("explain deploy/train", "gpu-0 and 2 like it TaintToleration: untolerated taint nvidia.com/gpu", "gpu-3 and 1 like it TaintToleration: untolerated taint spot",
		"As a last resort, since it drops an isolation rule: with a toleration for nvidia.com/gpu:NoSchedule it goes to gpu-0.")
}

func (c onCall) quota() {
	inShop := func(name, spec string) string {
		return strings.Replace(controllerYAML("Deployment", name, spec, "", "cpu: 1"), "{name: "+name, "{namespace: shop, name: "+name, 1)
	}
	c.Create(cluster.Node("promo-1", "4", "16Gi", "pool=promo"))
	c.CreateYAML("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n---\n" + inShop("promo", "replicas: 2,"))
	c.says("explain deploy/promo", "2 wanted, 2 placed")
	c.Kubectl("create", "quota", "pods", "-n", "shop", "--hard=pods=2")
	c.Kubectl("wait", "quota/pods", "-n", "shop", "--for=jsonpath={.status.used.pods}=2", "--timeout="+cluster.Patience.String())
	c.Kubectl("set", "image", "-n", "shop", "deploy/promo", "main=app:2")
	const counts = "Deployment shop/promo: 2 wanted, 2 placed, 0 pending, 1 never created"
	if answer := c.says("explain deploy/promo", counts, "refuses to create the pods", "quota"); !strings.HasPrefix(answer, counts) {
		c.t.Errorf("the answer does not start with the workload: %s", answer)
	}
	c.CreateYAML(inShop("banner", ""))
	c.says("explain deploy/banner", "Deployment shop/banner: 1 wanted, 0 placed, 0 pending, 1 never created", "FailedCreate")
}

func (c onCall) stuckTerminating() {
	c.Create(cluster.Node("db-1", "4", "16Gi", "pool=ledger"))
	c.CreateYAML(controllerYAML("StatefulSet", "ledger", "replicas: 2, podManagementPolicy: Parallel,", "", "cpu: 1"))
	c.says("explain sts/ledger", "2 wanted, 2 placed")
	// No kubelet runs, so nothing ends the pod, and nothing more is logged when its grace period is over.
	c.Kubectl("delete", "pod", "ledger-0", "--grace-period=1", "--wait=false")
	c.says("explain sts/ledger", "2 wanted, 1 placed, 0 pending, 0 never created, 1 stuck terminating",
		"ledger-0 is stuck terminating on db-1", "not replaced until it is gone", "default/ledger-0: ")
}
