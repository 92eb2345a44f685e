package simulate

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

// Placement is where one attempt puts a pod, or why it fits nowhere.
type Placement struct {
	Pod           string                 `json:"pod"`
	Node          string                 `json:"node"`
	Message       string                 `json:"message"` // the text of the PodScheduled condition; empty if the pod fits
	NominatedNode string                 `json:"nominatedNode"`
	Victims       []string               `json:"victims"`
	Requeued      []string               `json:"requeued,omitempty"` // the victims that are not bound yet, and are not deleted
	Nodes         []scheduler.NodeReport `json:"nodes"`
	Profile       string                 `json:"profile"`
	Gate          string                 `json:"gate,omitempty"` // the pod would not be tried until this is over
	Notes         []string               `json:"notes,omitempty"`
	Group         *GroupPlacement        `json:"group,omitempty"` // nil for a lone pod
}

// NewPlacement describes a decision. nodes may be nil.
func NewPlacement(d *eventlog.Decision, nodes []scheduler.NodeReport) *Placement {
	p := &Placement{Pod: d.Pod.String(), Message: d.Message, Victims: []string{}, Nodes: append([]scheduler.NodeReport{}, nodes...)}
	if d.Action == eventlog.ActionBind {
		p.Node = d.Node
	} else {
		p.NominatedNode = d.Node
	}
	for _, victim := range d.Victims {
		p.Victims = append(p.Victims, victim.String())
	}
	for _, victim := range d.Requeued {
		p.Requeued = append(p.Requeued, victim.String())
	}
	return p
}
