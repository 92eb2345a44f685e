package simulate

import (
	"context"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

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

// Fit says where the first pod among the objects would go if they were created
// now. That pod replaces any pod of the same name, and the other pods among the objects are left out.
func (s *Scratch) Fit(ctx context.Context, objects []eventlog.Object) (*Placement, error) {
	var pod *corev1.Pod
	var notes []string
	for _, object := range objects {
		found, isPod := object.(*corev1.Pod)
		switch {
		case !isPod:
			s.Put(object)
		case pod == nil:
			pod = found.DeepCopy()
		case notes == nil:
			notes = append(notes, "only the first pod was tried; 'berth simulate' schedules them all")
		}
	}
	if pod == nil {
		return nil, errors.WithHint(errors.New("there is no pod to try"), "give a Pod, or a Deployment, StatefulSet or Job with at least one replica")
	}
	key := eventlog.KeyOf(pod)
	if existing := s.state.Pod(key); existing != nil {
		s.removeExtendedClaim(existing)
		s.Delete(eventlog.KindPod, key)
		notes = append(notes, "the pod takes the place of the "+key.String()+" that exists")
	}
	if pod.Spec.NodeName != "" {
		notes = append(notes, "spec.nodeName was left out: a pod that has one is never scheduled")
	}
	pod.Spec.NodeName = ""
	pod.DeletionTimestamp = nil
	pod.Status = corev1.PodStatus{ResourceClaimStatuses: pod.Status.ResourceClaimStatuses, NominatedNodeName: pod.Status.NominatedNodeName}
	s.Put(pod)
	report, err := s.Explain(ctx, key)
	if err != nil {
		return nil, err
	}
	p := NewPlacement(report.Decision, report.Nodes)
	p.Profile = report.Profile
	p.Gate = report.Gate
	p.Notes = slices.Concat(notes, s.Caveats())
	if name := pod.Spec.SchedulerName; name != report.Profile && name != corev1.DefaultSchedulerName {
		p.Notes = append(p.Notes, "no profile is named "+name+", so the first one, "+report.Profile+", was used")
	}
	return p, nil
}

// Caveats names what a live scheduler would have heeded, and a Scratch does not.
func (s *Scratch) Caveats() []string {
	if settings := s.core.Config(); settings != nil && len(settings.Extenders) > 0 {
		return []string{"the configuration's extenders were not called"}
	}
	return nil
}
