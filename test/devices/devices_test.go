package devices

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/eventlog/wire"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func TestNoDeviceIsGivenTwiceAcrossCrashes(t *testing.T) {
	const nodes, each, rounds = 4, 4, 3
	const devices = nodes * each
	c := cluster.New(t)
	audit := startAudit(t, c)
	c.Create(gpuClass())
	for i := range nodes {
		c.Create(cluster.Node(fmt.Sprint("n", i), "8", "8Gi"), gpus(fmt.Sprint("n", i), each))
	}
	for i := range devices*rounds + 5 {
		c.Create(claim(fmt.Sprint("p", i)), user(fmt.Sprint("p", i)))
	}
	// The rate limit spreads the writes out, so that each kill falls among them.
	berth := c.StartBerth(cluster.BerthOptions{Config: "clientConnection: {qps: 100, burst: 1}"})
	for round := range rounds {
		for _, step := range []int{2, devices / 2} {
			audit.until(round*devices + step)
			berth.Kill()
			berth.Start()
		}
		bound := waitBound(c, devices)
		audit.finish()
		if round < rounds-1 {
			for _, name := range bound {
				c.Delete(user(name), claim(name))
			}
		}
	}
	for _, pod := range c.Pods() {
		if pod.Spec.NodeName == "" {
			c.WaitPending(pod.Name, "4 cannot allocate all claims")
		}
	}
}

// waitBound waits until exactly that many pods are bound, and returns their names.
func waitBound(c *cluster.Cluster, count int) (names []string) {
	c.Eventually(func() error {
		names = nil
		for _, pod := range c.Pods() {
			if pod.Spec.NodeName != "" {
				names = append(names, pod.Name)
			}
		}
		if len(names) != count {
			return errors.Newf("%d pods are bound, want %d", len(names), count)
		}
		return nil
	})
	return names
}

func TestBadClaimsDelayNoOtherPod(t *testing.T) {
	c := cluster.New(t)
	// With no timeout, this search tries every 16 of 31 devices: it outlasts the test.
	endless := claim("endless")
	requests := &endless.Spec.Devices.Requests
	(*requests)[0].Exactly.Count = 16
	*requests = append(*requests, resourcev1.DeviceRequest{Name: "more", Exactly: (*requests)[0].Exactly})
	urgent := user("endless")
	urgent.Spec.PriorityClassName = "high"
	c.Create(gpuClass(), cluster.PriorityClass("high", 1000), cluster.Node("n", "8", "8Gi"), gpus("n", 31), endless, urgent,
		claim("broken", `device.attributes["`+driver+`"].missing == 1`), user("broken"))
	c.StartBerth(cluster.BerthOptions{Config: `profiles: [{pluginConfig: [{name: DynamicResources, args: {filterTimeout: 0s}}]}]`})

	if message := c.WaitPending("broken", "no such key: missing"); !strings.Contains(message, "claim default/broken: selector #0") {
		t.Errorf("the message does not name the selector: %s", message)
	}
	c.Create(claim("good"), user("good"), cluster.Pod("plain", "1", "1Gi"))
	c.WaitBound("good")
	c.WaitBound("plain")
	if pod := c.GetPod("endless"); pod.Spec.NodeName != "" || cluster.PendingMessage(pod) != "" {
		t.Errorf("the endless search ended, so it proved nothing: %q", cluster.PendingMessage(pod))
	}
}

func TestParametersReachTheAllocationAndNotTheLog(t *testing.T) {
	opaque := func(secret string) resourcev1.DeviceConfiguration {
		parameters := runtime.RawExtension{Raw: []byte(`{"key":"` + secret + `"}`)}
		return resourcev1.DeviceConfiguration{Opaque: &resourcev1.OpaqueDeviceConfiguration{Driver: driver, Parameters: parameters}}
	}
	c, class, configured := cluster.New(t), gpuClass(), claim("p")
	class.Spec.Config = []resourcev1.DeviceClassConfiguration{{DeviceConfiguration: opaque("secret-of-class")}}
	configured.Spec.Devices.Requests = append(configured.Spec.Devices.Requests, resourcev1.DeviceRequest{
		Name: "extra", FirstAvailable: []resourcev1.DeviceSubRequest{{Name: "many", DeviceClassName: "gpu", Count: 9}, {Name: "one", DeviceClassName: "gpu"}},
	})
	configured.Spec.Devices.Config = []resourcev1.DeviceClaimConfiguration{
		{DeviceConfiguration: opaque("secret-of-all")},
		{Requests: []string{"extra/many"}, DeviceConfiguration: opaque("secret-of-many")},
		{Requests: []string{"extra"}, DeviceConfiguration: opaque("secret-of-extra")},
	}
	c.Create(class, cluster.Node("n", "8", "8Gi"), gpus("n", 2), configured, user("p"))
	berth := c.StartBerth(cluster.BerthOptions{})
	c.WaitBound("p")

	want := []resourcev1.DeviceAllocationConfiguration{
		{Source: resourcev1.AllocationConfigSourceClass, Requests: []string{"gpu", "extra/one"}, DeviceConfiguration: opaque("secret-of-class")},
		{Source: resourcev1.AllocationConfigSourceClaim, DeviceConfiguration: opaque("secret-of-all")},
		{Source: resourcev1.AllocationConfigSourceClaim, Requests: []string{"extra"}, DeviceConfiguration: opaque("secret-of-extra")},
	}
	if diff := cmp.Diff(want, getClaim(t, c, "p").Status.Allocation.Devices.Config); diff != "" {
		t.Error(diff)
	}
	if log := logBytes(t, berth); !strings.Contains(log, driver) || strings.Contains(log, "secret-of") {
		t.Errorf("the log should name the driver and hold no parameters:\n%q", log)
	}
}

// logBytes stops Berth, and returns every event of its log as encoded before compression.
func logBytes(t *testing.T, berth *cluster.Berth) string {
	if err := berth.Stop(); err != nil {
		t.Fatal(err)
	}
	log, err := source.OpenLog(t.Context(), berth.DataDir, stream.Remote{})
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	all := wire.Writer(nil)
	for event, err := range log.Events(t.Context(), 1, math.MaxUint64) {
		if err != nil {
			t.Fatal(err)
		}
		event.Body.Code(all)
	}
	return string(all.Buffer())
}

func TestClaimThatPinsItsPodIsDeallocated(t *testing.T) {
	c, pinned := cluster.New(t), claim("p")
	pinned.Finalizers = []string{resourcev1.Finalizer}
	pinned.Status.Allocation = &resourcev1.AllocationResult{
		Devices: resourcev1.DeviceAllocationResult{Results: []resourcev1.DeviceRequestAllocationResult{{Request: "gpu", Driver: driver, Pool: "small", Device: "gpu-0"}}},
		NodeSelector: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{
			{MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{"small"}}}},
		}},
	}
	c.Create(gpuClass(), cluster.Node("small", "50m", "8Gi"), gpus("small", 1), cluster.Node("large", "8", "8Gi"), gpus("large", 1), pinned, user("p"))
	audit := startAudit(t, c)
	c.StartBerth(cluster.BerthOptions{})
	if node := c.WaitBound("p"); node != "large" {
		t.Errorf("the pod is on %s", node)
	}
	audit.finish()
}

func TestServerWithoutTheAPI(t *testing.T) {
	c := cluster.NewWith(t, cluster.Options{APIServerFlags: map[string]string{"runtime-config": "resource.k8s.io/v1=false"}})
	if _, err := c.Client.Discovery().ServerResourcesForGroupVersion(resourcev1.SchemeGroupVersion.String()); err == nil {
		t.Fatal("the server has the API")
	}
	c.Create(cluster.Node("n", "8", "8Gi"), user("claiming"), cluster.Pod("plain", "1", "1Gi"))
	c.StartBerth(cluster.BerthOptions{}).WaitReady()
	c.WaitBound("plain")
	if node := c.GetPod("claiming").Spec.NodeName; node != "" {
		t.Errorf("a pod whose claim cannot exist is on %s", node)
	}
}
