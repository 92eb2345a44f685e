package live

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// Autoscalers add a node for a pod whose condition has the reason Unschedulable, and for no other.
func TestOnlyAPodThatANodeMightHelpIsUnschedulable(t *testing.T) {
	c := cluster.New(t)
	unsupported := cluster.Pod("unsupported", "1", "")
	unsupported.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("gpu")}}
	c.Create(cluster.Node("a", "4", "8Gi"), unsupported, cluster.Pod("huge", "64", ""))
	c.StartBerth(cluster.BerthOptions{Args: []string{"--feature-gates", "DynamicResourceAllocation=false"}})

	c.WaitPending("unsupported", "Berth does not support spec.resourceClaims")
	c.WaitPending("huge", "Insufficient cpu")
	for pod, want := range map[string]string{"unsupported": corev1.PodReasonSchedulerError, "huge": corev1.PodReasonUnschedulable} {
		if got := c.GetPod(pod).Status.Conditions[0].Reason; got != want {
			t.Errorf("%s has the reason %s, want %s", pod, got, want)
		}
	}
}
