package dynamicresources

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// UsersOf returns the pods for which a claim is reserved, in the API or by a decision, sorted.
func UsersOf(state *projector.State, key eventlog.Key) (pods []eventlog.Key) {
	if value := projector.As[*resourcev1.ResourceClaim](state.Get(eventlog.KindResourceClaim, key)); value != nil {
		for _, user := range value.Status.ReservedFor {
			if user.APIGroup == "" && user.Resource == "pods" {
				pods = append(pods, eventlog.Key{Namespace: key.Namespace, Name: user.Name})
			}
		}
	}
	for _, open := range state.Holders(eventlog.KindResourceClaim, key) {
		pods = append(pods, open.Pod.Key)
	}
	slices.SortFunc(pods, eventlog.Key.Compare)
	return slices.Compact(pods)
}

// OnlyNode returns the one node that an allocation is pinned to, or "" if several can reach it.
func OnlyNode(selector *corev1.NodeSelector) string {
	if selector == nil || len(selector.NodeSelectorTerms) != 1 {
		return ""
	}
	for _, r := range selector.NodeSelectorTerms[0].MatchFields {
		if r.Key == metav1.ObjectNameField && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 {
			return r.Values[0]
		}
	}
	return ""
}
