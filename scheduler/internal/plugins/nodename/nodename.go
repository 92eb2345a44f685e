// Package nodename admits only the node that a pod names. Such a pod is never
// pending, so the rule speaks only when one is tried by hand.
package nodename

import (
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Name is the plugin's name in a configuration.
const Name = "NodeName"

type plugin struct{}

// New returns the plugin.
func New(framework.Settings) (framework.Plugin, error) { return plugin{}, nil }

func (plugin) Scope() framework.Scope { return framework.Everything }

func (plugin) PreFilter(in framework.Input) framework.Filtering {
	if name := in.Pod.Value.Spec.NodeName; name != "" {
		return framework.Filtering{Filter: filter(name)}
	}
	return framework.Filtering{}
}

type filter string

func (f filter) Check(node *cluster.Node) framework.Code {
	if node.Name != string(f) {
		return -1
	}
	return framework.Pass
}

func (filter) Reasons(framework.Code) []string {
	return []string{"node(s) didn't match the requested node name"}
}

func (f filter) Explain(*cluster.Node, framework.Code) framework.Detail {
	return framework.Detail{Text: "the pod names the node " + string(f), Fix: "remove spec.nodeName", Effort: 1}
}
