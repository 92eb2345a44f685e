package incidents

import (
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func TestMain(m *testing.M) { cluster.Main(m) }

type stage struct {
	*cluster.Cluster
	berth *cluster.Berth
	t     *testing.T
}

// logged waits for a line of the log. Pods and nodes come on different watches, so only the log can order them.
func (c stage) logged(line string) {
	c.Eventually(func() error {
		if log := c.berth.Log.Run("log").Stdout; !strings.Contains(log, line) {
			return errors.Newf("the log lacks %q:\n%s", line, log)
		}
		return nil
	})
}

func replica(name, replicaSet, cpu, class string, labels ...string) *corev1.Pod {
	pod := cluster.Pod(name, cpu, "1Gi", labels...)
	pod.Spec.PriorityClassName = class
	if replicaSet != "" {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: replicaSet, UID: "1", Controller: new(true)}}
	}
	return pod
}

func terminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

// preemption leaves neither pod nor node behind.
func (c stage) preemption() {
	c.Create(cluster.PriorityClass("low", 100), cluster.PriorityClass("high", 1000), &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "cache"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "cache"}}},
	})
	cache, api := replica("cache", "", "4", "low", "app=cache"), replica("api", "", "4", "high")
	worker, report := replica("worker-7d9f-x2k4p", "worker-7d9f", "4", "low"), replica("report", "", "4", "high")
	nodes := []*corev1.Node{cluster.Node("n1", "4", "16Gi"), cluster.Node("n2", "4", "16Gi"), cluster.Node("n3", "4", "16Gi")}
	for i, pod := range []*corev1.Pod{cache, worker, api} {
		c.Create(nodes[i])
		c.logged("Node " + nodes[i].Name + " added")
		c.Create(pod)
		c.WaitBound(pod.Name)
	}
	c.Create(report)
	c.WaitPod(worker.Name, "terminating", terminating)
	c.Delete(worker)
	c.WaitBound("report")

	c.Kubectl("cordon", "n3")
	c.logged(": cordoned")
	c.Kubectl("drain", "n3", "--force", "--grace-period=0")
	c.Delete(cache, report, nodes[0], nodes[1], nodes[2])
	c.logged("Node n3 deleted")
}

func (c stage) surprise() {
	ondemand, database := cluster.Node("ondemand", "4", "16Gi", "capacity=on-demand"), cluster.Node("database", "16", "64Gi")
	ondemand.Spec.Taints = []corev1.Taint{{Key: "upgrade-soon", Effect: corev1.TaintEffectPreferNoSchedule}}
	database.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: "database", Effect: corev1.TaintEffectNoSchedule}}
	c.Create(ondemand, database, cluster.Node("spot", "4", "16Gi"))
	checkout := replica("checkout-5c8b-q7w2n", "checkout-5c8b", "1", "")
	checkout.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "capacity", Operator: corev1.NodeSelectorOpIn, Values: []string{"on-demand"}}},
		}}},
	}}
	c.logged("Node spot added")
	c.Create(checkout)
	c.WaitBound(checkout.Name)
	c.Kubectl("taint", "node", "ondemand", "upgrade-soon-")
}

func (c stage) pending() {
	c.Create(cluster.Pod("etl", "4500m", "2Gi"))
	c.WaitPending("etl", "Insufficient cpu")
	c.Create(cluster.Node("small", "2", "8Gi"))
	c.WaitPending("etl", "3 Insufficient cpu")
}

// outage deletes a pod while nothing is recording.
func (c stage) outage() {
	cron := cluster.Pod("cron", "100m", "64Mi")
	c.Create(cron)
	c.WaitBound("cron")
	if err := c.berth.Stop(); err != nil {
		c.t.Fatal(err)
	}
	c.Delete(cron)
	c.berth.Start()
	c.logged("Pod default/cron deleted")
}
