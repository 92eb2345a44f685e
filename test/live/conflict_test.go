package live

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// holder is a claim to which some scheduler has allocated one device.
func holder(name, device string) *resourcev1.ResourceClaim {
	request := resourcev1.DeviceRequest{Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu"}}
	result := resourcev1.DeviceRequestAllocationResult{Request: "gpu", Driver: "gpu.example.com", Pool: "n", Device: device}
	return &resourcev1.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{request}}},
		Status: resourcev1.ResourceClaimStatus{Allocation: &resourcev1.AllocationResult{
			Devices: resourcev1.DeviceAllocationResult{Results: []resourcev1.DeviceRequestAllocationResult{result}},
		}},
	}
}

func TestADeviceHeldTwiceIsCounted(t *testing.T) {
	const series = "berth_devices_held_twice"
	c := cluster.New(t)
	watched := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: "monitoring", Labels: map[string]string{resourcev1.DRAAdminNamespaceLabelKey: "true"},
	}}
	monitor := holder("monitor", "gpu-1")
	monitor.Namespace = watched.Name
	monitor.Spec.Devices.Requests[0].Exactly.AdminAccess = new(true)
	monitor.Status.Allocation.Devices.Results[0].AdminAccess = new(true)
	c.Create(watched, monitor, holder("a", "gpu-0"), holder("b", "gpu-1"))
	b := c.StartBerth(cluster.BerthOptions{})
	b.WaitReady()
	if got := metric(t, b, series); got != 0 {
		t.Fatalf("%s is %v while each device has one owner", series, got)
	}

	second := holder("second", "gpu-0")
	c.Create(second)
	waitMetric(t, c, b, series, 1)
	c.Delete(second)
	waitMetric(t, c, b, series, 0)
}

func TestABindingThatOverfillsANodeIsCounted(t *testing.T) {
	const series = "berth_overfilling_bindings_total"
	c := cluster.New(t)
	c.AllowOvercommit("n")
	c.Create(cluster.Node("n", "4", "8Gi"), cluster.Pod("ours", "3", "1Gi"))
	b := c.StartBerth(cluster.BerthOptions{})
	c.WaitBound("ours")
	// The test plays a scheduler that chose the node before it saw Berth's binding.
	bindAsAnother := func(name, cpu string) {
		pod := cluster.Pod(name, cpu, "1Gi")
		pod.Spec.SchedulerName = "another"
		c.Create(pod)
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: name}, Target: corev1.ObjectReference{Kind: "Node", Name: "n"}}
		must(t, c.Client.CoreV1().Pods(metav1.NamespaceDefault).Bind(t.Context(), binding, metav1.CreateOptions{}))
		waitLogged(t, c, b, name)
	}
	wantCount := func(want float64, when string) {
		t.Helper()
		if got := metric(t, b, series); got != want {
			t.Fatalf("%s is %v %s, want %v", series, got, when, want)
		}
	}

	bindAsAnother("fills", "1")
	wantCount(0, "while the node is just full")
	bindAsAnother("overfills", "1")
	wantCount(1, "once the node is overfilled")
	b.WaitOutput("two schedulers have overfilled a node")

	c.Kubectl("label", "pod", "overfills", "edited=yes")
	bindAsAnother("needs-no-cpu", "")
	wantCount(1, "after an edit, and a binding that takes no cpu")
}
