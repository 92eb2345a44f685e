package dynamicresources

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/quantity"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// extendedResource is a resource that a pod requests and a class serves. It never changes.
type extendedResource struct {
	name  corev1.ResourceName
	class *projector.Object
	// part is what the resource adds to the pod's claim, on a node that has none of it.
	part eventlog.ExtendedClaim
}

// extendedResources are those of one pod, by name.
type extendedResources []extendedResource

// resourceSet has a bit for each of a pod's extendedResources.
type resourceSet uint32

const maxExtendedResources = 32

func extendedResourcesOf(in framework.Input) (resources extendedResources) {
	for _, amount := range in.Pod.Shape.Usage.Request {
		class := in.Cluster.ServingClass(amount.Name)
		if class == nil {
			continue
		}
		if part := requestsFor(&in.Pod.Value.Spec, amount.Name, class.Name); len(part.Requests) > 0 {
			resources = append(resources, extendedResource{name: amount.Name, class: class, part: part})
		}
	}
	return resources
}

// lackedBy returns the resources that no device plugin offers on a node, so that they must be allocated there.
func (e extendedResources) lackedBy(node *cluster.Node) (lacked resourceSet) {
	for i := range e {
		if node.Allocatable.Get(e[i].name) == 0 {
			lacked |= 1 << i
		}
	}
	return lacked
}

// claim returns the pod's claim for some of the resources, without a name.
func (e extendedResources) claim(lacked resourceSet) *eventlog.ExtendedClaim {
	claim := &eventlog.ExtendedClaim{}
	for i := range e {
		if lacked&(1<<i) != 0 {
			claim.Requests = append(claim.Requests, e[i].part.Requests...)
			claim.Mappings = append(claim.Mappings, e[i].part.Mappings...)
		}
	}
	slices.SortFunc(claim.Requests, func(a, b eventlog.ExtendedRequest) int { return strings.Compare(a.Name, b.Name) })
	return claim
}

// resourceOf returns the resource for which a request of the pod's claim was made.
func (e extendedResources) resourceOf(request string) string {
	for i := range e {
		if slices.ContainsFunc(e[i].part.Requests, func(r eventlog.ExtendedRequest) bool { return r.Name == request }) {
			return string(e[i].name)
		}
	}
	return ""
}

// requestsFor turns the containers' requests for one resource into requests for devices. Each container that keeps running
// gets its own. An init container borrows from those that start after it, and one more request covers the largest shortfall.
func requestsFor(spec *corev1.PodSpec, name corev1.ResourceName, class string) (part eventlog.ExtendedClaim) {
	containers := slices.Concat(spec.InitContainers, spec.Containers)
	keepsRunning := func(i int) bool { return i >= len(spec.InitContainers) || quantity.IsSidecar(&containers[i]) }
	use := func(i int, request string) {
		mapping := corev1.ContainerExtendedResourceRequest{ContainerName: containers[i].Name, ResourceName: string(name), RequestName: request}
		part.Mappings = append(part.Mappings, mapping)
	}
	wanted := make([]eventlog.ExtendedRequest, len(containers))
	for i := range containers {
		wanted[i] = requestOf(i, &containers[i], name, class)
		if wanted[i].Count > 0 && keepsRunning(i) {
			part.Requests = append(part.Requests, wanted[i])
			use(i, wanted[i].Name)
		}
	}
	var largest eventlog.ExtendedRequest
	for i := range spec.InitContainers {
		if keepsRunning(i) {
			continue
		}
		short := wanted[i]
		for later := i + 1; later < len(containers) && short.Count > 0; later++ {
			if wanted[later].Count > 0 && keepsRunning(later) {
				use(i, wanted[later].Name)
				short.Count -= wanted[later].Count
			}
		}
		if short.Count > 0 {
			use(i, "") // named below, once the largest shortfall is known
		}
		if short.Count > largest.Count {
			largest = short
		}
	}
	if largest.Count > 0 {
		part.Requests = append(part.Requests, largest)
	}
	for i := range part.Mappings {
		if part.Mappings[i].RequestName == "" {
			part.Mappings[i].RequestName = largest.Name
		}
	}
	return part
}

// requestOf returns all that one container asks of a resource, under the name that kube-scheduler gives it.
func requestOf(index int, container *corev1.Container, name corev1.ResourceName, class string) eventlog.ExtendedRequest {
	amount, asked := container.Resources.Requests[name]
	if !asked {
		return eventlog.ExtendedRequest{}
	}
	position := slices.Index(slices.Sorted(maps.Keys(container.Resources.Requests)), name)
	// The allocator refuses any count this large, and the conversion of a larger one might wrap around.
	count := int64(math.MaxInt32)
	if amount.CmpInt64(count) < 0 {
		count = amount.Value()
	}
	return eventlog.ExtendedRequest{Name: fmt.Sprintf("container-%d-request-%d", index, position), Class: class, Count: count}
}

// extendedClaimName looks like a name that the API server generates. It is derived instead, so that the decision can
// reserve the claim before it exists, and so that a request to create it can be repeated.
func extendedClaimName(pod *cluster.Pod, node string, picks []byte) string {
	const maxStem, suffixBytes = 55, 4
	stem := pod.Name + "-extended-resources-"
	hash := sha256.Sum256(fmt.Appendf(nil, "%s %d %s %s", pod.UID, pod.Version, node, picks))
	return stem[:min(len(stem), maxStem)] + hex.EncodeToString(hash[:suffixBytes])
}

// extendedClaimOwner returns the pod for whose extended resources a claim was made, or "". The claim may be nil.
func extendedClaimOwner(claim *resourcev1.ResourceClaim) types.UID {
	if claim == nil || claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] != "true" {
		return ""
	}
	owner := metav1.GetControllerOfNoCopy(claim)
	if owner == nil {
		return ""
	}
	return owner.UID
}

// resourceSupply says how the nodes come by an extended resource.
type resourceSupply struct {
	byPlugin bool // some node has it in its allocatable
	byClass  bool // some node has not, and reaches a device
}

func supplyOf(c *cluster.Cluster, name corev1.ResourceName) resourceSupply {
	return cluster.Derive(c, string(name), func() (supply resourceSupply) {
		index := sliceIndexOf(c)
		for _, node := range c.Nodes {
			if node.Allocatable.Get(name) > 0 {
				supply.byPlugin = true
			} else if len(index.slicesOf(node).ids) > 0 {
				supply.byClass = true
			}
		}
		return supply
	}, eventlog.KindNode, eventlog.KindResourceSlice)
}
