package dynamicresources

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
)

// fewStatuses is the number of statuses up to which a search is quicker than an index.
const fewStatuses = 8

// nameResolver finds the ResourceClaim behind each of a pod's claims. The library searches
// all of the pod's statuses for each claim, so of a pod with many it is shown only the right one.
type nameResolver struct {
	pod      *corev1.Pod
	statuses map[string][]corev1.PodResourceClaimStatus // nil if there are few; else pod is a copy
}

func newNameResolver(pod *corev1.Pod) nameResolver {
	all := pod.Status.ResourceClaimStatuses
	if len(all) <= fewStatuses {
		return nameResolver{pod: pod}
	}
	r := nameResolver{pod: &corev1.Pod{ObjectMeta: pod.ObjectMeta}, statuses: map[string][]corev1.PodResourceClaimStatus{}}
	for i, status := range slices.Backward(all) {
		r.statuses[status.Name] = all[i : i+1]
	}
	return r
}

// name gives the results of resourceclaim.Name.
func (r nameResolver) name(claim *corev1.PodResourceClaim) (name *string, generated bool, err error) {
	if r.statuses != nil {
		r.pod.Status.ResourceClaimStatuses = r.statuses[claim.Name]
	}
	return resourceclaim.Name(r.pod, claim)
}
