// Package nodeports keeps two pods from holding one host port.
//
// It is a good plugin to copy for a rule that reads the pods on a node. Preemption needs no code
// here: the core calls Check with a copy of the node from which the victims have been removed.
package nodeports

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Name is the plugin's name in a configuration.
const Name = "NodePorts"

// The code is positive because evicting the port's holder would help.
const portTaken framework.Code = 1

type plugin struct{}

// New returns the plugin.
func New(framework.Settings) (framework.Plugin, error) { return plugin{}, nil }

// Scope says that the filter reads a node's pods, so its result holds until one comes or goes.
func (plugin) Scope() framework.Scope { return framework.NodePods }

func (plugin) PreFilter(in framework.Input) framework.Filtering {
	ports := in.Pod.Shape.Ports
	if len(ports) == 0 {
		return framework.Filtering{}
	}
	return framework.Filtering{Filter: newFilter(ports), Key: fmt.Sprintf("%#v", ports)}
}

type filter struct {
	wanted  map[cluster.Port]bool
	numbers map[cluster.Port]bool // the same ports, without their addresses
}

func newFilter(ports []cluster.Port) *filter {
	f := &filter{wanted: map[cluster.Port]bool{}, numbers: map[cluster.Port]bool{}}
	for _, port := range ports {
		f.wanted[port] = true
		f.numbers[onAnyIP(port)] = true
	}
	return f
}

func onAnyIP(port cluster.Port) cluster.Port {
	port.IP = cluster.AnyIP
	return port
}

// conflict returns the first port that a pod holds and the incoming pod wants. Two ports with the
// same number and protocol conflict if their addresses are equal, or if either is on every address.
func (f *filter) conflict(pod *cluster.Pod) (cluster.Port, bool) {
	for _, held := range pod.Shape.Ports {
		if !f.numbers[onAnyIP(held)] {
			continue
		}
		if held.IP == cluster.AnyIP || f.wanted[held] || f.wanted[onAnyIP(held)] {
			return held, true
		}
	}
	return cluster.Port{}, false
}

func (f *filter) Check(node *cluster.Node) framework.Code {
	for _, pod := range node.Pods {
		if _, taken := f.conflict(pod); taken {
			return portTaken
		}
	}
	return framework.Pass
}

func (*filter) Reasons(framework.Code) []string {
	return []string{"node(s) didn't have free ports for the requested pod ports"}
}

func (f *filter) Explain(node *cluster.Node, _ framework.Code) framework.Detail {
	var texts, holders []string
	var cause framework.Cause
	for _, pod := range node.Pods {
		if port, taken := f.conflict(pod); taken {
			texts = append(texts, fmt.Sprintf("host port %d/%s is held by %s", port.Number, port.Protocol, pod.Key))
			holders = append(holders, pod.String())
			cause.Pods = append(cause.Pods, pod.Key)
		}
	}
	return framework.Detail{
		Text:   strings.Join(texts, "; "),
		Fix:    "use another host port, or remove " + strings.Join(holders, " and "),
		Effort: float64(len(holders)),
		Cause:  cause,
	}
}
