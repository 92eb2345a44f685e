package isolation

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// smallWindow is kube-scheduler's default rate limit, at which 25 pods fill the binder's window.
const smallWindow = "clientConnection: {qps: 50, burst: 100}"

var bindingsAndStatus = []string{"pods/binding", "pods/status"}

// guardedCluster has the namespace guarded and the node a, with that much CPU and room for many pods.
func guardedCluster(t testing.TB, cpu string) *cluster.Cluster {
	c := cluster.New(t)
	node := cluster.Node("a", cpu, "64Gi")
	node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("1000")
	node.Status.Capacity = node.Status.Allocatable
	c.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: guarded}}, node)
	return c
}

func crowdMember(i int) string { return fmt.Sprint(guarded, "/app-", i) }

func createGuardedCrowd(c *cluster.Cluster, size int) {
	for i := range size {
		c.Create(cluster.Pod(crowdMember(i), "", ""))
	}
}

// createClaimCrowd creates pods that all use one claim, which has no device yet.
func createClaimCrowd(c *cluster.Cluster, size int) {
	c.CreateYAML(`
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: shared, namespace: guarded}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}`)
	for i := range size {
		pod := cluster.Pod(crowdMember(i), "", "")
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("shared")}}
		c.Create(pod)
	}
}

func publishDevice(c *cluster.Cluster) {
	c.CreateYAML(`
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: a}
spec: {driver: gpu.example.com, nodeName: a, pool: {name: a, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu-0}]}`)
}

// awaitWebhookEvent waits for an Event on the pod "namespace/name" that names the webhook.
func awaitWebhookEvent(t testing.TB, c *cluster.Cluster, pod string) {
	t.Helper()
	namespace, name, _ := strings.Cut(pod, "/")
	c.Eventually(func() error {
		events, err := c.Client.CoreV1().Events(namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + name})
		if err != nil {
			return errors.WithStack(err)
		}
		for _, event := range events.Items {
			if strings.Contains(event.Message, webhookName) {
				return nil
			}
		}
		return errors.Newf("none of the %d Events of %s names the webhook", len(events.Items), pod)
	})
}

// awaitExplanation waits until explain says all of the texts about a pod.
func awaitExplanation(c *cluster.Cluster, berth *cluster.Berth, pod string, texts ...string) {
	c.Eventually(func() error {
		said := strings.Join(strings.Fields(berth.Log.Run("explain", pod).Stdout), " ")
		if strings.Contains(said, "Not tried yet") {
			return errors.Newf("explain says that %s was not tried: %s", pod, said)
		}
		for _, text := range texts {
			if !strings.Contains(said, text) {
				return errors.Newf("explain does not say %q of %s: %s", text, pod, said)
			}
		}
		return nil
	})
}

// awaitSeries waits until /metrics has a line that begins so, or has none.
func awaitSeries(t testing.TB, c *cluster.Cluster, berth *cluster.Berth, series string, served bool) {
	t.Helper()
	c.Eventually(func() error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+berth.Addr+"/metrics", http.NoBody)
		if err != nil {
			return errors.WithStack(err)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return errors.WithStack(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err == nil && strings.Contains(string(body), "\n"+series) != served {
			return errors.Newf("that /metrics has %s is not %t", series, served)
		}
		return errors.WithStack(err)
	})
}

func isAllocated(t testing.TB, claim []byte) bool {
	var decoded resourcev1.ResourceClaim
	if err := json.Unmarshal(claim, &decoded); err != nil {
		t.Error(err)
	}
	return decoded.Status.Allocation != nil
}
