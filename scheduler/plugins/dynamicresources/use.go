package dynamicresources

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Use is one device that one claim has.
type Use struct {
	Device  string         `json:"device"`         // driver/pool/device
	Node    string         `json:"node,omitempty"` // empty if several nodes reach the claim's devices
	Claim   eventlog.Key   `json:"claim"`
	Request string         `json:"request"`
	Pods    []eventlog.Key `json:"pods,omitempty"`
	// ReservedBy is the decision that holds the device until the allocation is observed; 0 from then on.
	ReservedBy  uint64 `json:"reservedBy,omitempty"`
	AdminAccess bool   `json:"adminAccess,omitempty"` // it leaves the device free for other claims
}

// InUse lists the devices that are allocated or reserved, by node, device and claim.
func InUse(state *projector.State) []Use {
	var uses []Use
	for _, key := range state.Keys(eventlog.KindResourceClaim) {
		first, pods := len(uses), usersOf(state, key)
		for allocation, decision := range allocationsOf(state, key) {
			for _, r := range allocation.Devices.Results {
				use := Use{r.Driver + "/" + r.Pool + "/" + r.Device, onlyNode(allocation.NodeSelector), key, r.Request, pods, decision, ptr.Deref(r.AdminAccess, false)}
				if !slices.ContainsFunc(uses[first:], func(u Use) bool { return u.Device == use.Device }) {
					uses = append(uses, use)
				}
			}
		}
	}
	slices.SortStableFunc(uses, func(a, b Use) int {
		return cmp.Or(strings.Compare(a.Node, b.Node), strings.Compare(a.Device, b.Device))
	})
	return uses
}

// usersOf returns the pods for which a claim is reserved, in the API or by a decision, sorted.
func usersOf(state *projector.State, key eventlog.Key) (pods []eventlog.Key) {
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

func onlyNode(selector *corev1.NodeSelector) string {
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
