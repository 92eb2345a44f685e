// Package nodeunschedulable keeps pods off cordoned nodes, unless they tolerate that.
//
// It is the smallest complete filter, and a good one to copy. The plugin is built once for each profile.
// Its PreFilter looks at the pod, once for all pods with the same spec, and returns a filter. The filter looks at nodes:
// Check says whether one passes, and Reasons and Explain put a rejection into words when it is shown.
// A plugin only reads. It has no clock, does no I/O, and changes neither the pod nor the cluster.
package nodeunschedulable

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/match"
)

// Name is the plugin's name in a configuration.
const Name = "NodeUnschedulable"

// The code is negative because evicting pods would not help.
const cordoned framework.Code = -1

type plugin struct{}

// New returns the plugin.
func New(framework.Settings) (framework.Plugin, error) { return plugin{}, nil }

// Scope says that the filter reads only the Node object. The core therefore keeps each node's
// result until that object changes, and then also tries the rejected pods again.
func (plugin) Scope() framework.Scope { return framework.NodeObject }

// PreFilter returns no filter for a pod that may go anywhere. The filter is the same for all other pods,
// so it needs no Key. One that depends on the pod must have a Key that says how, as in tainttoleration.
func (plugin) PreFilter(in framework.Input) framework.Filtering {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	if match.Tolerated(in.Pod.Value.Spec.Tolerations, &cordon) {
		return framework.Filtering{}
	}
	return framework.Filtering{Filter: filter{}}
}

type filter struct{}

func (filter) Check(node *cluster.Node) framework.Code {
	if node.Object.Spec.Unschedulable {
		return cordoned
	}
	return framework.Pass
}

// Reasons gives kube-scheduler's words, which go into the pod's condition and its Event.
func (filter) Reasons(framework.Code) []string { return []string{"node(s) were unschedulable"} }

// Explain gives what "berth explain" shows for one node, with the smallest change that would let the pod in.
func (filter) Explain(*cluster.Node, framework.Code) framework.Detail {
	return framework.Detail{Text: "cordoned", Fix: "uncordon the node", Effort: 1, Cause: framework.Cause{Distance: framework.OutOfService}}
}
