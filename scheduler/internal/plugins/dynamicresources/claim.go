package dynamicresources

import (
	"fmt"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/match"
)

// claim is a ResourceClaim with its logged bytes and version.
type claim struct {
	*projector.Object
	value *resourcev1.ResourceClaim
	// adopted is the allocation that an earlier member of the pod's gang has chosen. value has it too.
	adopted []byte
}

func (c claim) choice() eventlog.ClaimChoice {
	return eventlog.ClaimChoice{Claim: c.Ref, Version: c.Version, Allocation: c.adopted}
}

// claimsOf returns a pod's claims, each once, or none and what the pod waits for.
func claimsOf(in framework.Input) (claims []claim, missing string) {
	pod := in.Pod
	resolver := newNameResolver(pod.Value)
	seen := map[string]bool{}
	for i := range pod.Value.Spec.ResourceClaims {
		stated := &pod.Value.Spec.ResourceClaims[i]
		name, generated, err := resolver.name(stated)
		// These are the library's messages, spelled out so that an upgrade of it changes no decision.
		if errors.Is(err, resourceclaim.ErrClaimNotFound) {
			return nil, fmt.Sprintf(`pod "%s": ResourceClaim not created yet`, pod.Key)
		}
		if err != nil {
			return nil, fmt.Sprintf(`pod "%s", spec.resourceClaim %q: none of the supported fields are set`, pod.Key, stated.Name)
		}
		if name == nil {
			continue // the controller found that no claim is needed
		}
		key := eventlog.Key{Namespace: pod.Namespace, Name: *name}
		object := in.Cluster.State.Get(eventlog.KindResourceClaim, key)
		value := projector.As[*resourcev1.ResourceClaim](object)
		switch {
		case object == nil:
			return nil, fmt.Sprintf("could not find ResourceClaim %q", key.String())
		case value.DeletionTimestamp != nil:
			return nil, fmt.Sprintf("resourceclaim %q is being deleted", key.Name)
		case generated && !metav1.IsControlledBy(value, pod.Value):
			if in.Cluster.Behaviours.CapitalisesClaimOwner {
				return nil, fmt.Sprintf("ResourceClaim %s was not created for Pod %s (Pod is not owner)", key, pod.Key)
			}
			return nil, fmt.Sprintf("ResourceClaim %s was not created for pod %s (pod is not owner)", key, pod.Key)
		case !seen[key.Name]:
			seen[key.Name] = true
			claims = append(claims, claim{Object: object, value: value})
		}
	}
	return claims, ""
}

// allocatedClaim ties its pods to the nodes that reach its devices.
type allocatedClaim struct {
	claim
	nodes   *match.NodeSelector // nil: any node
	failure string              // why its devices will not become ready on any node, if that is so
}

func newAllocatedClaim(c claim) (allocatedClaim, error) {
	selector := c.value.Status.Allocation.NodeSelector
	if selector == nil {
		return allocatedClaim{claim: c}, nil
	}
	err := errors.Wrapf(match.ValidateNodeSelector(selector), "claim %s: the node selector of its allocation", c.Key)
	return allocatedClaim{claim: c, nodes: match.NewNodeSelector(selector)}, err
}

func (c allocatedClaim) availableOn(node *corev1.Node) bool {
	return c.failure == "" && (c.nodes == nil || c.nodes.Matches(node))
}

// unusedByOthers reports whether no other pod uses the claim, or is about to.
func (c allocatedClaim) unusedByOthers(state *projector.State, pod *cluster.Pod) bool {
	other := func(user resourcev1.ResourceClaimConsumerReference) bool { return user.UID != pod.UID }
	return !slices.ContainsFunc(c.value.Status.ReservedFor, other) && len(state.Holders(eventlog.KindResourceClaim, c.Key)) == 0
}
