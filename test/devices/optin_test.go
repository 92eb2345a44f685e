package devices

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// besideKubeScheduler is the chart's default: Berth serves only its own name.
const besideKubeScheduler = "profiles: [{schedulerName: berth}]"

func berthUser(name string) *corev1.Pod {
	pod := user(name)
	pod.Spec.SchedulerName = "berth"
	return pod
}

// waitRefused waits until Berth has told a pod that a class has not opted in, with a reason that autoscalers ignore.
func waitRefused(t *testing.T, c *cluster.Cluster, name, class string) {
	t.Helper()
	pod := c.WaitPod(name, "tried", func(pod *corev1.Pod) bool { return len(pod.Status.Conditions) > 0 })
	condition := pod.Status.Conditions[0]
	if pod.Spec.NodeName != "" || condition.Reason != corev1.PodReasonSchedulerError {
		t.Fatalf("pod %s has the node %q and the reason %q: %s", name, pod.Spec.NodeName, condition.Reason, condition.Message)
	}
	if !strings.Contains(condition.Message, "device class "+class+",") || !strings.Contains(condition.Message, "berth/allocate=true") {
		t.Errorf("the message of pod %s does not name the class %s and the label: %s", name, class, condition.Message)
	}
}

func TestNoDeviceIsGivenTwiceBesideKubeScheduler(t *testing.T) {
	const devices = 8
	c := cluster.New(t)
	audit := startAudit(t, c)
	c.Create(gpuClass(), cluster.Node("n", "8", "8Gi"))
	for i := range devices {
		ours, theirs := fmt.Sprint("ours-", i), fmt.Sprint("theirs-", i)
		c.Create(claim(ours), berthUser(ours), claim(theirs), user(theirs))
	}
	c.StartKubeScheduler("")
	c.StartBerth(cluster.BerthOptions{Config: besideKubeScheduler}).WaitReady()
	// The devices come last, so that both schedulers reach for them at one moment.
	c.Create(gpus("n", devices))

	audit.until(devices)
	for i := range devices {
		waitRefused(t, c, fmt.Sprint("ours-", i), "gpu")
		c.WaitBound(fmt.Sprint("theirs-", i))
	}
	audit.finish()
}

func TestAClassOptsInByItsLabel(t *testing.T) {
	c := cluster.New(t)
	declined, spare := gpuClass(), gpuClass()
	declined.Labels = map[string]string{"berth/allocate": "false"}
	spare.Name = "spare"
	either := claim("either")
	either.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "gpu", FirstAvailable: []resourcev1.DeviceSubRequest{
		{Name: "first", DeviceClassName: "gpu"},
		{Name: "second", DeviceClassName: "spare"},
	}}}
	c.Create(declined, spare, claim("p"), berthUser("p"), either, berthUser("either"))
	berth := c.StartBerth(cluster.BerthOptions{Config: besideKubeScheduler})

	// There is no node yet, and an autoscaler must not add one for these pods.
	waitRefused(t, c, "p", "gpu")
	waitRefused(t, c, "either", "gpu")
	if story := berth.Log.Run("explain", "p").Stdout; !strings.Contains(story, "berth/allocate=true") {
		t.Errorf("explain does not name the label:\n%s", story)
	}

	c.Create(cluster.Node("n", "8", "8Gi"), gpus("n", 3))
	c.Kubectl("label", "--overwrite", "deviceclass", "gpu", "berth/allocate=true")
	c.WaitBound("p")
	c.WaitPending("either", "device class spare,")
	c.Kubectl("label", "deviceclass", "spare", "berth/allocate=true")
	c.WaitBound("either")

	// Without the label nothing more is allocated, but a claim that has its devices can still be shared.
	c.Kubectl("label", "deviceclass", "gpu", "berth/allocate-")
	c.Eventually(func() error { return loggedChanges(berth, "DeviceClass", "gpu", 2) })
	sharer := berthUser("p")
	sharer.Name = "sharer"
	c.Create(sharer, claim("late"), berthUser("late"))
	c.WaitBound("sharer")
	waitRefused(t, c, "late", "gpu")
}

// loggedChanges fails until the log shows that many changes to an object.
func loggedChanges(berth *cluster.Berth, kind, name string, want int) error {
	changes := 0
	for line := range strings.Lines(berth.Log.Run("log", "--kind", kind, "-o", "json").Stdout) {
		if strings.Contains(line, `"op":"changed"`) && strings.Contains(line, `"name":"`+name+`"`) {
			changes++
		}
	}
	if changes < want {
		return errors.Newf("the log has %d changes to the %s %s, want %d", changes, kind, name, want)
	}
	return nil
}

func TestAShadowAnswersAsIfEveryClassHadOptedIn(t *testing.T) {
	c := cluster.New(t)
	c.Create(gpuClass(), cluster.Node("n", "8", "8Gi"), gpus("n", 1), claim("p"), berthUser("p"))
	shadow := c.StartBerth(cluster.BerthOptions{Config: besideKubeScheduler, Shadow: true})
	shadow.WaitReady()
	pod := c.WriteFile("pod.yaml", `{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {schedulerName: berth,
  resourceClaims: [{name: gpu, resourceClaimName: p}], containers: [{name: main, image: app}]}}`)
	if fit := shadow.Log.Run("fit", "-f", pod); fit.Code != 0 {
		t.Errorf("fit on a shadow's log: exit status %d\n%s%s", fit.Code, fit.Stdout, fit.Stderr)
	}
}
