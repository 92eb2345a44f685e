package census

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler"
)

// The usual results of Unusable.
const (
	NotReady = "not ready"
	Cordoned = "cordoned"
)

// Unusable says why a node is out of service for new pods, or returns "". A taint that keeps it for some pods is no such reason.
func Unusable(node *corev1.Node) string {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
			return NotReady
		}
	}
	reason := ""
	if node.Spec.Unschedulable {
		reason = Cordoned
	}
	for _, taint := range node.Spec.Taints {
		switch {
		case taint.Effect == corev1.TaintEffectPreferNoSchedule, !scheduler.IsLifecycleTaint(taint.Key):
		case taint.Key == corev1.TaintNodeNotReady, taint.Key == corev1.TaintNodeUnreachable:
			return NotReady
		case taint.Key == corev1.TaintNodeUnschedulable:
			reason = Cordoned
		case reason == "":
			reason = "tainted " + taint.Key
		}
	}
	return reason
}

// InBytes reports whether a resource's amounts are bytes.
func InBytes(name corev1.ResourceName) bool {
	return name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// Room counts the nodes that can take pods apart from those that cannot, whose free room is of no use.
type Room struct {
	Usable   Total `json:"usable"`
	Unusable Total `json:"unusable"`
}

// Total adds some nodes up.
type Total struct {
	Nodes     int             `json:"nodes"`
	Reasons   map[string]int  `json:"reasons,omitempty"` // how many nodes are unusable for each reason
	Resources []ResourceTotal `json:"resources"`         // by name
}

// ResourceTotal is one resource of some nodes. An overfilled node takes nothing away from Free.
type ResourceTotal struct {
	scheduler.ResourceUse
	Free int64 `json:"free"`
}

// Free returns what is left of a resource on one node.
func Free(use scheduler.ResourceUse) int64 { return max(0, use.Allocatable-use.Requested) }

// RoomOf adds nodes up.
func RoomOf(nodes []Node) *Room {
	var usable, unusable []Node
	for _, node := range nodes {
		if node.Unusable == "" {
			usable = append(usable, node)
		} else {
			unusable = append(unusable, node)
		}
	}
	return &Room{Usable: totalOf(usable), Unusable: totalOf(unusable)}
}

func totalOf(nodes []Node) Total {
	total := Total{Nodes: len(nodes), Reasons: map[string]int{}, Resources: []ResourceTotal{}}
	sums := map[corev1.ResourceName]ResourceTotal{}
	for _, node := range nodes {
		if node.Unusable != "" {
			total.Reasons[node.Unusable]++
		}
		for _, use := range node.Resources {
			sum := sums[use.Name]
			sum.Name = use.Name
			sum.Requested += use.Requested
			sum.Allocatable += use.Allocatable
			sum.Free += Free(use)
			sums[use.Name] = sum
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		total.Resources = append(total.Resources, sums[name])
	}
	return total
}
