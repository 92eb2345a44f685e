// Package nodename admits only the node that a pod names. Such a pod is never
// pending, so the rule matters only when a user asks where one would fit.
package nodename

import (
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Name is the plugin's name in a configuration.
const Name = "NodeName"

// The code is negative because evicting pods would not help.
const otherNode framework.Code = -1

type plugin struct{}

// New returns the plugin.
func New(framework.Settings) (framework.Plugin, error) { return plugin{}, nil }

// Scope keeps no results, since the filter is used too seldom for that to pay.
func (plugin) Scope() framework.Scope { return framework.Everything }

func (plugin) PreFilter(in framework.Input) framework.Filtering {
	if name := in.Pod.Value.Spec.NodeName; name != "" {
		return framework.Filtering{Filter: filter(name)}
	}
	return framework.Filtering{}
}

// filter is the name of the node that the pod asks for.
type filter string

func (f filter) Check(node *cluster.Node) framework.Code {
	if node.Name != string(f) {
		return otherNode
	}
	return framework.Pass
}

func (filter) Reasons(framework.Code) []string {
	return []string{"node(s) didn't match the requested node name"}
}

func (f filter) Explain(*cluster.Node, framework.Code) framework.Detail {
	return framework.Detail{Text: "the pod names the node " + string(f), Effort: 1, Cause: framework.Cause{Distance: framework.NotSelected}}
}
