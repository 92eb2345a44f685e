package whatif

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// changeCluster takes the nodes of Without away, then adds the objects of Add.
func (s *simulation) changeCluster() error {
	for _, name := range s.Without {
		s.Delete(eventlog.KindNode, eventlog.Key{Name: name})
		s.evacuate(name, true)
	}
	if s.Add == nil {
		return s.Err()
	}
	var existing []eventlog.Object
	for kind := range eventlog.Kinds() {
		for object := range s.core.State().Objects(kind) {
			existing = append(existing, object.Value())
		}
	}
	added, err := s.Add(existing)
	if err != nil {
		return err
	}
	for _, object := range added {
		if pod, ok := object.(*corev1.Pod); ok && s.core.Config().Profile(pod.Spec.SchedulerName) == nil {
			pod = pod.DeepCopy()
			pod.Spec.SchedulerName = s.core.Config().Profiles[0].Name
			object = pod
		}
		s.Put(object)
	}
	return s.Err()
}

// evacuate makes the pods of a node that is gone pending again. If the node went in the record too, all is false:
// the record then says what becomes of the pods that really were there, and only the others are moved.
func (s *simulation) evacuate(node string, all bool) {
	var refs []eventlog.Ref
	for pod := range s.core.State().Pods() {
		was := s.record.lives[pod.Ref]
		reallyThere := was != nil && was.node == node
		if pod.Node() == node && (all || !reallyThere) {
			refs = append(refs, pod.Ref)
		}
	}
	slices.SortFunc(refs, func(a, b eventlog.Ref) int { return a.Compare(b.Key) })
	for _, ref := range refs {
		pod := s.current(ref)
		l := s.run.lives[ref]
		if l.tied || pod.Terminating() {
			s.remove(ref)
			if l.tied {
				s.notes.add(assumeDropped)
			}
			continue
		}
		s.notes.add(assumeDisplaced)
		moved := *pod.Value
		unbind(&moved)
		s.Remove(ref) // frees its devices
		if _, ours := s.placed[ref]; !ours {
			s.placed[ref] = false
		}
		l.arrived = s.Now
		l.ended = time.Time{}
		s.putPod(ref, &moved)
	}
}
