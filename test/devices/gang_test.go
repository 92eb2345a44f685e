package devices

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const coschedulingCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: podgroups.scheduling.x-k8s.io}
spec:
  group: scheduling.x-k8s.io
  scope: Namespaced
  names: {kind: PodGroup, plural: podgroups}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func TestTheMembersOfAGangShareAClaimThatIsNotAllocatedYet(t *testing.T) {
	const members = 6
	c := cluster.New(t)
	crd := c.WriteFile("crd.yaml", coschedulingCRD)
	c.Kubectl("create", "--validate=false", "-f", crd)
	defer c.Kubectl("delete", "-f", crd)
	group := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"minMember": int64(members)}}}
	group.SetGroupVersionKind(eventlog.KindCoschedulingPodGroup.GroupVersionKind())
	group.SetName("train")
	c.Eventually(func() error { // a new CRD takes a moment to be served
		groups := c.Dynamic.Resource(eventlog.KindCoschedulingPodGroup.Resource()).Namespace(metav1.NamespaceDefault)
		_, err := groups.Create(t.Context(), group, metav1.CreateOptions{})
		return err
	})
	c.Create(gpuClass(), claim("link"), cluster.Node("a", "8", "8Gi"), gpus("a", 2), cluster.Node("b", "8", "8Gi"), gpus("b", 2))
	for i := range members {
		pod := user("link")
		pod.Name = fmt.Sprint("train-", i)
		pod.Labels = map[string]string{podgroup.CoschedulingLabel: "train"}
		c.Create(pod)
	}
	c.StartBerth(cluster.BerthOptions{})
	waitBound(c, members)

	status := getClaim(t, c, "link").Status
	if len(status.Allocation.Devices.Results) != 1 || len(status.ReservedFor) != members {
		t.Fatalf("the claim's status is %+v", status)
	}
	for _, pod := range c.Pods() {
		if node := status.Allocation.Devices.Results[0].Pool; pod.Spec.NodeName != node {
			t.Errorf("%s is on %s, and its device on %s", pod.Name, pod.Spec.NodeName, node)
		}
	}
}
