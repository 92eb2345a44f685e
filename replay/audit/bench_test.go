package audit

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var benchEvents = flag.Uint64("events", 500_000, "the length of the benchmark's log")

const (
	benchNodes       = 1000
	benchTenants     = 50
	benchPodsPerNode = 30
)

// busyCluster has two daemons and about 30 other pods on each node, which are replaced all the time.
type busyCluster struct {
	*history
	dice *rand.Rand
	// strayShare of the pods go to any node, and the others to one of their tenant's.
	strayShare float64
}

func (c *busyCluster) putNode(i int, zone string) {
	name := fmt.Sprint("node-", i)
	node := newNode(name, "kubernetes.io/hostname", name, "kubernetes.io/os", "linux", "kubernetes.io/arch", "amd64",
		"node.kubernetes.io/instance-type", "m7i.4xlarge", region, zone[:len(zone)-1], "topology.kubernetes.io/zone", zone)
	if i%benchTenants == 0 {
		node.Labels["pci"] = "true"
	}
	node.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("16"), "memory": resource.MustParse("64Gi"), "pods": resource.MustParse("110")}
	c.put(node)
}

// startPod logs a pod's way from its creation, through Berth's decision, to being ready.
func (c *busyCluster) startPod(namespace, kind, owner string, node int) *corev1.Pod {
	pod := newPod(namespace, fmt.Sprint(owner, "-", c.state.Seq()), "", "app", owner, "pod-template-hash", "5c8b7d9f46", "tier", "backend")
	pod.OwnerReferences = ownedBy(kind, owner)
	pod.Spec.Containers = []corev1.Container{{Name: "app", Image: "registry.example.com/" + owner + ":1.4.2", Resources: corev1.ResourceRequirements{
		Requests: corev1.ResourceList{"cpu": resource.MustParse("250m"), "memory": resource.MustParse("512Mi")},
	}}}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: key, Operator: "Exists", Effect: "NoExecute", TolerationSeconds: new(int64(300))})
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: corev1.PodQOSBurstable}
	c.put(pod)
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}}
	c.schedule(pod, fmt.Sprint("node-", node))
	pod.Status.Phase = corev1.PodRunning
	pod.Status.StartTime = &metav1.Time{Time: c.state.Time()}
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
	c.put(pod)
	return pod
}

func (c *busyCluster) startTenantPod() *corev1.Pod {
	node := c.dice.IntN(benchNodes)
	tenant := node % benchTenants
	if c.dice.Float64() < c.strayShare {
		tenant = c.dice.IntN(benchTenants)
	}
	return c.startPod(fmt.Sprint("tenant-", tenant), "ReplicaSet", fmt.Sprint("app-", tenant, "-", c.dice.IntN(10)), node)
}

func (c *busyCluster) write() {
	c.epoch(2)
	c.put(newNamespace("kube-system"))
	c.put(newNamespace("tenant-0", "pci", "true"))
	for i := 1; i < benchTenants; i++ {
		c.put(newNamespace(fmt.Sprint("tenant-", i)))
	}
	c.synced()
	for i := range benchNodes {
		c.putNode(i, "eu-west-1a")
		c.startPod("kube-system", "DaemonSet", "kube-proxy", i)
		c.startPod("kube-system", "DaemonSet", "node-exporter", i)
	}
	pods := make([]*corev1.Pod, benchNodes*benchPodsPerNode)
	for i := range pods {
		pods[i] = c.startTenantPod()
	}
	for c.state.Seq() < *benchEvents {
		i := c.dice.IntN(len(pods))
		pods[i].DeletionTimestamp = &metav1.Time{Time: c.state.Time()}
		c.put(pods[i])
		c.delete(pods[i])
		pods[i] = c.startTenantPod()
		if c.dice.IntN(100) == 0 {
			node := c.dice.IntN(benchNodes)
			c.putNode(node, "us-east-1a")
			c.putNode(node, "eu-west-1a")
		}
	}
}

// BenchmarkAudit reads, folds and audits a log with the three example rules. On shared nodes, every pod is in violation.
func BenchmarkAudit(b *testing.B) {
	for _, test := range []struct {
		name       string
		strayShare float64
	}{{name: "dedicated nodes", strayShare: 0.001}, {name: "shared nodes", strayShare: 1}} {
		b.Run(test.name, func(b *testing.B) {
			c := &busyCluster{history: newHistory(b), dice: rand.New(rand.NewPCG(1, 2)), strayShare: test.strayShare}
			c.frameEvents = 100
			c.write()
			src, rules := c.source(), exampleRules(b)
			var report *Report
			b.ReportAllocs()
			for b.Loop() {
				report = run(b, src, rules, "", "")
			}
			b.ReportMetric(float64(report.Events)*float64(b.N)/b.Elapsed().Seconds(), "events/s")
			b.ReportMetric(float64(len(report.Violations)), "violations")
		})
	}
}
