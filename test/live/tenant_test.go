package live

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const (
	appendedBytes = "berth_log_appended_bytes_total"
	// megabyteOfLabels is about as many as the API server takes.
	megabyteOfLabels = 7500
)

// randomLabels do not compress. Each takes 132 bytes.
func randomLabels(count int) map[string]string {
	word := func() string { return (rand.Text() + rand.Text() + rand.Text())[:63] }
	labels := map[string]string{}
	for range count {
		labels[word()] = word()
	}
	return labels
}

func labelledPod(name string, labels int) *corev1.Pod {
	pod := cluster.Pod(name, "1m", "")
	pod.Labels = randomLabels(labels)
	return pod
}

func gated(pod *corev1.Pod) *corev1.Pod {
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/wait"}}
	return pod
}

func mergeIntoPod(t *testing.T, c *cluster.Cluster, name, patch string) {
	t.Helper()
	_, err := c.Client.CoreV1().Pods("default").Patch(t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	must(t, err)
}

// catchUp returns once every earlier change of a pod has reached Berth, since pods are observed in order.
func catchUp(t *testing.T, c *cluster.Cluster, namespace string) {
	t.Helper()
	pod := cluster.Pod(fmt.Sprint("marker-", len(c.Pods())), "1m", "")
	pod.Namespace = namespace
	c.Create(pod)
	c.WaitBound(namespace + "/" + pod.Name)
}

func TestAChangeCostsTheLogAboutItsSize(t *testing.T) {
	c := cluster.New(t)
	large := cluster.Node("large", "4", "8Gi")
	large.Labels = randomLabels(1000)
	c.Create(large, cluster.Node("spare", "4", "8Gi"), gated(labelledPod("fat", megabyteOfLabels)))
	b := c.StartBerth(cluster.BerthOptions{})
	catchUp(t, c, "default")
	before, start := metric(t, b, appendedBytes), metric(t, b, "berth_log_sequence")

	for i := range 3 {
		mergeIntoPod(t, c, "fat", fmt.Sprintf(`{"metadata":{"annotations":{"n":"%d"}}}`, i))
		mergeIntoPod(t, c, "fat", fmt.Sprintf(`{"metadata":{"labels":{"A":"%d","z":"%[1]d"}}}`, i))
	}
	_, err := c.Client.CoreV1().Nodes().Patch(t.Context(), "large", types.MergePatchType, []byte(`{"metadata":{"labels":{"rack":"7"}}}`), metav1.PatchOptions{})
	must(t, err)
	mergeIntoPod(t, c, "fat", `{"metadata":{"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"adopter","uid":"u","controller":true}]}}`)
	mergeIntoPod(t, c, "fat", `{"spec":{"schedulingGates":null}}`)
	node := c.WaitBound("fat")
	catchUp(t, c, "default")
	if cost := metric(t, b, appendedBytes) - before; cost > 10_000 {
		t.Errorf("a dozen small changes cost the log %.0f bytes", cost)
	}
	must(t, b.Stop())

	// Every reader sees whole objects all the same.
	wantText(t, b.Log.Run("log", "--kind", "node").Stdout, "label rack=7 added")
	wantText(t, b.Log.Run("explain", "rs/adopter").Stdout, "default/fat", "label z=2 added", node)
	wantText(t, b.Log.Run("diff", "1", "--name", "fat").Stdout, node)
	wantText(t, b.Log.Run("replay", "--closed-loop", "--without", "Node/"+node).Stdout, "default/fat")
	// In this bundle the deltas build on a snapshot.
	bundle := filepath.Join(c.TempDir(), "later.bundle")
	b.Log.Run("export", "--since", fmt.Sprint(start+1), "--to", bundle)
	wantText(t, runBerth(t, "explain", "fat", "--from", bundle).Stdout, "older than the log", "label z=2 added")
}

func TestOneNamespaceCannotFillTheLog(t *testing.T) {
	const limit = 8 << 20 // the default for a log this small
	c := cluster.New(t)
	c.Create(cluster.Node("a", "4", "8Gi"), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "neighbour"}})
	b := c.StartBerth(cluster.BerthOptions{Args: []string{"--retention-size", "100Mi"}})
	b.WaitReady()
	pods := c.Client.CoreV1().Pods("default")
	for range 10 {
		pod, err := pods.Create(t.Context(), gated(labelledPod("fat", megabyteOfLabels)), metav1.CreateOptions{})
		must(t, err)
		pod.Labels = randomLabels(megabyteOfLabels)
		_, err = pods.Update(t.Context(), pod, metav1.UpdateOptions{})
		must(t, err)
		must(t, pods.Delete(t.Context(), "fat", metav1.DeleteOptions{}))
	}
	catchUp(t, c, "neighbour")
	if written := metric(t, b, appendedBytes); written > limit*1.1 {
		t.Fatalf("one namespace wrote %.0f bytes", written)
	}

	// Smaller pods use up the rest. The first for which nothing is left is told so, and is bound a little later.
	for _, labels := range []int{4000, 2000, 2000, 1000, 1000, 500, 500} {
		_, err := pods.Create(t.Context(), gated(labelledPod("smaller", labels)), metav1.CreateOptions{})
		must(t, err)
		must(t, pods.Delete(t.Context(), "smaller", metav1.DeleteOptions{}))
		catchUp(t, c, "neighbour")
	}
	held := ""
	for i := 0; held == ""; i++ {
		name := fmt.Sprint("medium-", i)
		c.Create(labelledPod(name, 150))
		c.Eventually(func() error {
			events, err := c.Client.EventsV1().Events("default").List(t.Context(), metav1.ListOptions{FieldSelector: "regarding.name=" + name + ",reason=FailedScheduling"})
			must(t, err)
			if len(events.Items) > 0 {
				wantText(t, events.Items[0].Note, "held back", "8Mi an hour")
				held = name
			} else if c.GetPod(name).Spec.NodeName == "" {
				return errors.Newf("%s is neither bound nor told why not", name)
			}
			return nil
		})
	}
	c.WaitBound(held)

	c.Create(labelledPod("fat", megabyteOfLabels))
	waitMetric(t, c, b, `berth_held_back_pods{target_namespace="default"}`, 1)
	waitMetric(t, c, b, "berth_limited_namespaces", 1)
	b.WaitOutput("namespace=default")

	// A pod that has a node takes its room whatever its namespace has written.
	placed, late := labelledPod("placed", 1000), cluster.Pod("late", "2", "")
	placed.Spec.NodeName, placed.Spec.Containers = "a", cluster.Pod("", "3", "").Spec.Containers
	late.Namespace = "neighbour"
	c.Create(placed, late)
	c.WaitPending("neighbour/late", "Insufficient cpu")

	c.Delete(c.GetPod("fat"))
	waitMetric(t, c, b, "berth_limited_namespaces", 0)
}

func TestBoundPodsAndServicesCannotFillTheLog(t *testing.T) {
	const limit = 1 << 20
	c := cluster.New(t)
	c.Create(cluster.Node("a", "4", "8Gi"), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "neighbour"}})
	b := c.StartBerth(cluster.BerthOptions{Args: []string{"--namespace-log-limit", "1Mi"}})
	catchUp(t, c, "neighbour")
	largeBoundPod := func(name string) *corev1.Pod {
		pod := cluster.Pod(name, "3", "")
		pod.Labels = randomLabels(2000)
		pod.Spec.NodeName = "a"
		return pod
	}
	// Unlimited, these rounds write about 8 MiB.
	for range 20 {
		service := &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "large", Labels: randomLabels(2000)},
			Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
		}
		pod := largeBoundPod("replaced")
		c.Create(service, pod)
		c.Delete(service, pod)
		// Its frame is stored, and so counted, before the next round.
		catchUp(t, c, "neighbour")
	}

	late := cluster.Pod("late", "2", "")
	late.Namespace = "neighbour"
	c.Create(largeBoundPod("stays"), late)
	c.WaitPending("neighbour/late", "Insufficient cpu")
	if written := metric(t, b, appendedBytes); written > 3*limit {
		t.Errorf("one namespace wrote %.0f bytes", written)
	}
	wantText(t, b.Log.Run("log", "-n", "default").Stdout, "logged as a summary")
}
