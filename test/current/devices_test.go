//go:build current

package current

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const gpuClass = `
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec:
  extendedResourceName: example.com/gpu
  config: [{opaque: {driver: gpu.example.com, parameters: {mode: fast}}}]
`

const attachedGPU = `{name: gpu-0, bindsToNode: true, bindingConditions: [Attached], bindingFailureConditions: [Failed]}`

// withDevice returns a cluster whose one node has one device, which the class gpu selects.
func withDevice(t *testing.T, device string) *cluster.Cluster {
	c := cluster.New(t)
	c.Create(cluster.Node("n", "8", "8Gi"))
	c.CreateYAML(gpuClass + `---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n0}
spec: {driver: gpu.example.com, allNodes: true, pool: {name: gpus, generation: 1, resourceSliceCount: 1}, devices: [` + device + `]}
`)
	return c
}

// createClaimUser creates a pod with a claim of the same name.
func createClaimUser(c *cluster.Cluster, name string) {
	claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Name: name}}
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu"}}}
	pod := cluster.Pod(name, "100m", "64Mi")
	pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: &name}}
	c.Create(claim, pod)
}

func extendedResourceUser(name string) *corev1.Pod {
	pod := cluster.Pod(name, "100m", "64Mi")
	pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"example.com/gpu": resource.MustParse("1")}
	return pod
}

// onlyAllocatedClaim waits until the cluster has one claim, which is allocated, in use and not the one named.
func onlyAllocatedClaim(t *testing.T, c *cluster.Cluster, other string) (claim *resourcev1.ResourceClaim) {
	c.Eventually(func() error {
		list, err := c.Client.ResourceV1().ResourceClaims("").List(t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		if len(list.Items) != 1 || list.Items[0].Name == other || len(list.Items[0].Status.ReservedFor) == 0 {
			return errors.Newf("the claims are %+v", list.Items)
		}
		claim = &list.Items[0]
		return nil
	})
	return claim
}

// reportCondition plays the driver.
func reportCondition(c *cluster.Cluster, claim, condition string) {
	c.Kubectl("patch", "resourceclaim", claim, "--subresource=status", "--type=merge", "-p", fmt.Sprintf(`{"status": {"devices": [{
		"driver": "gpu.example.com", "pool": "gpus", "device": "gpu-0", "conditions": [
		{"type": %q, "status": "True", "reason": "Fabric", "message": "no cable", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}]}}`, condition))
}

func waitEventNote(t *testing.T, c *cluster.Cluster, text string) {
	c.Eventually(func() error {
		events, err := c.Client.EventsV1().Events("").List(t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		for i := range events.Items {
			if strings.Contains(events.Items[i].Note, text) {
				return nil
			}
		}
		return errors.Newf("no Event says %q", text)
	})
}

func TestAnExtendedResourceGetsAClaimThatIsReplacedIfItsDeviceFails(t *testing.T) {
	c := withDevice(t, attachedGPU)
	c.Create(extendedResourceUser("p"))
	berth := c.StartBerth(cluster.BerthOptions{})
	first := onlyAllocatedClaim(t, c, "")
	waitEventNote(t, c, "waiting for binding conditions for device on node n")
	reportCondition(c, first.Name, "Failed")
	waitEventNote(t, c, "device binding failed: claim="+first.Name+`, reason=Fabric, message="no cable"`)

	second := onlyAllocatedClaim(t, c, first.Name)
	berth.Kill()
	berth.Start()
	c.Create(extendedResourceUser("rival"))
	c.WaitPending("rival", "cannot allocate all claims")
	if node := c.GetPod("p").Spec.NodeName; node != "" {
		t.Fatalf("the pod is on %s before its device is attached", node)
	}
	reportCondition(c, second.Name, "Attached")
	c.WaitBound("p")

	pod := c.GetPod("p")
	status := pod.Status.ExtendedResourceClaimStatus
	if status == nil || status.ResourceClaimName != second.Name || status.RequestMappings[0].RequestName != "container-0-request-1" {
		t.Errorf("the pod's status has %+v, and its claim is %s", status, second.Name)
	}
	allocation := second.Status.Allocation
	if !metav1.IsControlledBy(second, pod) || allocation.AllocationTimestamp == nil || allocation.NodeSelector == nil {
		t.Errorf("the claim lacks its owner, its time or its node: %+v", second)
	}
	if config := allocation.Devices.Config; len(config) != 1 || len(config[0].Requests) != 0 {
		t.Errorf("the configuration is %+v, want one entry for all requests", config)
	}
}

func TestALeftoverClaimIsDeleted(t *testing.T) {
	c := withDevice(t, `{name: gpu-0}`)
	c.Create(extendedResourceUser("p"))
	c.CreateYAML(fmt.Sprintf(`
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: leftover
  finalizers: [resource.kubernetes.io/delete-protection]
  annotations: {resource.kubernetes.io/extended-resource-claim: "true"}
  ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: %s, controller: true}]
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
`, c.GetPod("p").UID))
	c.StartBerth(cluster.BerthOptions{})
	c.WaitBound("p")
	onlyAllocatedClaim(t, c, "leftover")
}

func TestADeviceThatIsNeverAttachedIsAllocatedAfresh(t *testing.T) {
	c := withDevice(t, attachedGPU)
	createClaimUser(c, "p")
	c.StartBerth(cluster.BerthOptions{Config: `
profiles:
- schedulerName: default-scheduler
  pluginConfig: [{name: DynamicResources, args: {bindingTimeout: 2s}}]
`})
	first := onlyAllocatedClaim(t, c, "").Status.Allocation.AllocationTimestamp
	waitEventNote(t, c, `running PreBind plugin "DynamicResources": device binding timeout: claim=p`)
	c.Eventually(func() error {
		if onlyAllocatedClaim(t, c, "").Status.Allocation.AllocationTimestamp.Equal(first) {
			return errors.New("the claim still has its first allocation")
		}
		return nil
	})
}

func TestTheAPIServerAcceptsShares(t *testing.T) {
	c := withDevice(t, `{name: link, allowMultipleAllocations: true,
  capacity: {speed: {value: 10G, requestPolicy: {default: 4G, validRange: {min: 1G}}}}}`)
	c.StartBerth(cluster.BerthOptions{})
	shares := map[string]bool{}
	for _, name := range []string{"first", "second"} {
		createClaimUser(c, name)
		c.WaitBound(name)
		const fields = "jsonpath={.status.allocation.devices.results[0].consumedCapacity.speed} {.status.allocation.devices.results[0].shareID}"
		amount, id, _ := strings.Cut(c.Kubectl("get", "resourceclaim", name, "-o", fields), " ")
		if amount != "4G" || id == "" || shares[id] {
			t.Errorf("claim %s has %s as the share %q", name, amount, id)
		}
		shares[id] = true
	}
	createClaimUser(c, "third")
	c.WaitPending("third", "cannot allocate all claims")
}

func TestAnExtendedResourceNeedsItsClassToOptInUnlessAPluginHasIt(t *testing.T) {
	c := withDevice(t, `{name: gpu-0}`)
	first, second := extendedResourceUser("first"), extendedResourceUser("second")
	first.Spec.SchedulerName = "berth"
	second.Spec.SchedulerName = "berth"
	c.Create(first)
	c.StartBerth(cluster.BerthOptions{Config: "profiles: [{schedulerName: berth}]"})
	c.WaitPending("first", "Berth does not allocate from device class gpu")

	withPlugin := cluster.Node("plugin", "8", "8Gi")
	withPlugin.Status.Allocatable["example.com/gpu"] = resource.MustParse("1")
	withPlugin.Status.Capacity = withPlugin.Status.Allocatable
	c.Create(withPlugin)
	if node := c.WaitBound("first"); node != "plugin" {
		t.Errorf("the pod is on %s, whose devices another scheduler may give out", node)
	}
	c.Create(second)
	c.WaitPending("second", "1 node(s) had devices of a class without the label berth/allocate=true")
	c.Kubectl("label", "deviceclass", "gpu", "berth/allocate=true")
	c.WaitBound("second")
}

func TestAPodThatAlsoWaitsForAVolumeNoticesItsDeviceFailing(t *testing.T) {
	c := withDevice(t, attachedGPU)
	const requests = `requests: {cpu: "2"}`
	c.CreateYAML(strings.Replace(podThatWaitsForAVolume, requests, requests+", limits: {example.com/gpu: 1}", 1))
	c.StartBerth(cluster.BerthOptions{})
	first := onlyAllocatedClaim(t, c, "")
	reportCondition(c, first.Name, "Failed")
	waitEventNote(t, c, "device binding failed: claim="+first.Name)

	reportCondition(c, onlyAllocatedClaim(t, c, first.Name).Name, "Attached")
	c.Create(cluster.Pod("later", "100m", "64Mi"))
	c.WaitBound("later")
	if node := c.GetPod("db").Spec.NodeName; node != "" {
		t.Fatalf("the pod is on %s before its volume is made", node)
	}
	makeVolume(c)
	c.WaitBound("db")
}
