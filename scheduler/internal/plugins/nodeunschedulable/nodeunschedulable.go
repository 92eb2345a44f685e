// Package nodeunschedulable keeps pods off cordoned nodes, unless they tolerate that.
package nodeunschedulable

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/match"
)

// Name is the plugin's name in a configuration.
const Name = "NodeUnschedulable"

type plugin struct{}

// New returns the plugin.
func New(framework.Settings) (framework.Plugin, error) { return plugin{}, nil }

func (plugin) Scope() framework.Scope { return framework.NodeObject }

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
		return -1
	}
	return framework.Pass
}

func (filter) Reasons(framework.Code) []string { return []string{"node(s) were unschedulable"} }

func (filter) Explain(*cluster.Node, framework.Code) framework.Detail {
	return framework.Detail{Text: "cordoned", Fix: "uncordon the node", Effort: 1}
}
