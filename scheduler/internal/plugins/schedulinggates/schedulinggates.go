// Package schedulinggates holds a pod back until its last gate is removed.
package schedulinggates

import (
	"strings"

	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Name is the plugin's name in a configuration.
const Name = "SchedulingGates"

type plugin struct{}

// New returns the plugin.
func New(framework.Settings) (framework.Plugin, error) { return plugin{}, nil }

func (plugin) Scope() framework.Scope { return framework.NodeObject }

// Gate returns what the pod waits for, or "" if it may be tried.
func (plugin) Gate(in framework.Input) string {
	gates := in.Pod.Value.Spec.SchedulingGates
	if len(gates) == 0 {
		return ""
	}
	names := make([]string, len(gates))
	for i, gate := range gates {
		names[i] = gate.Name
	}
	return "waiting for scheduling gates: [" + strings.Join(names, " ") + "]"
}
