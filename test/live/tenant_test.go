package live

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"testing"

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
	before := metric(t, b, appendedBytes)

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
	bundle := filepath.Join(c.TempDir(), "all.bundle")
	b.Log.Run("export", "--to", bundle)
	wantText(t, runBerth(t, "explain", "fat", "--from", bundle).Stdout, "label z=2 added")
}
