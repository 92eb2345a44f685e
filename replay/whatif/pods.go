package whatif

import (
	"bytes"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
)

// adopt takes over a pod that the record had not been seen to bind when the simulation began.
func (s *simulation) adopt(pod *projector.Pod) {
	if pod.Value.Spec.NodeName != "" || pod.Finished() {
		return
	}
	if !s.record.lives[pod.Ref].ours {
		delete(s.run.lives, pod.Ref)
		s.Delete(eventlog.KindPod, pod.Key)
		return
	}
	s.placed[pod.Ref] = false
	s.putPod(pod.Ref, new(*pod.Value))
}

// current returns the simulation's version of this very pod, or nil.
func (s *simulation) current(ref eventlog.Ref) *projector.Pod { return s.core.State().PodOf(ref) }

// observePod takes a recorded version of a pod, or nil for its deletion.
func (s *simulation) observePod(ref eventlog.Ref, recorded *corev1.Pod) {
	was := s.record.lives[ref]
	pod := s.current(ref)
	_, placed := s.placed[ref]
	victim := was != nil && was.preempted >= s.since
	_, removed := s.replacements.latest[ref]
	switch {
	case removed:
		if !victim && (recorded == nil || trim.IsFinished(recorded)) {
			s.remove(ref)
		}
	case pod == nil:
		if recorded != nil && was != nil && s.run.lives[ref] == nil {
			s.arrive(ref, recorded, was)
		}
	case victim || placed && was != nil && was.node != "":
		// Its recorded end followed from a recorded decision: it survives, or ends when its run time is over.
		if recorded != nil {
			recorded.DeletionTimestamp = pod.Value.DeletionTimestamp
			recorded.DeletionGracePeriodSeconds = pod.Value.DeletionGracePeriodSeconds
			s.merge(pod, recorded)
		}
	case recorded == nil || placed && trim.IsFinished(recorded):
		s.remove(ref)
	case placed:
		s.merge(pod, recorded)
	default:
		s.putPod(ref, recorded)
	}
}

// arrive lets a recorded pod into the simulation. If it came with a node that is out of service, it is pending.
func (s *simulation) arrive(ref eventlog.Ref, pod *corev1.Pod, was *life) {
	lost := !was.tied && (s.gone.Has(pod.Spec.NodeName) || s.cordoned.Has(pod.Spec.NodeName))
	earlier := s.core.State().Pod(ref.Key)
	switch {
	case was.tied && s.gone.Has(was.node):
		return
	case earlier != nil && s.lost.Has(earlier.Node()): // the name is never free again
		return
	case lost || was.ours && pod.Spec.NodeName == "":
		if lost {
			s.notes.add(assumeDisplaced)
		}
		s.placed[ref] = false
		unbind(pod)
	case pod.Spec.NodeName == "":
		return // another scheduler's, which comes once it has a node
	default:
		s.notes.add(assumeForeign)
	}
	if earlier != nil {
		s.notes.add(assumeReplaced)
		s.remove(earlier.Ref)
	}
	s.putPod(ref, pod)
}

func unbind(pod *corev1.Pod) {
	pod.Spec.NodeName = ""
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: pod.Status.QOSClass, ResourceClaimStatuses: pod.Status.ResourceClaimStatuses}
}

// merge takes a recorded pod's labels and spec. It leaves out its node and status, which follow from the recorded binding.
func (s *simulation) merge(pod *projector.Pod, recorded *corev1.Pod) {
	claims := recorded.Status.ResourceClaimStatuses
	recorded.Spec.NodeName = pod.Value.Spec.NodeName
	recorded.Status = pod.Value.Status
	recorded.Status.ResourceClaimStatuses = claims
	s.putPod(pod.Ref, recorded)
}

// putPod stores a pod, if that changes it. One that the simulation places must name a profile.
func (s *simulation) putPod(ref eventlog.Ref, pod *corev1.Pod) {
	if _, placed := s.placed[ref]; placed && s.core.Config().Profile(pod.Spec.SchedulerName) == nil {
		pod.Spec.SchedulerName = s.core.Config().Profiles[0].Name
	}
	raw, err := pod.Marshal()
	s.Fail(err)
	old := s.current(ref)
	unchanged := old != nil && bytes.Equal(old.Raw(), raw)
	if err == nil && !unchanged {
		s.PutRecord(trim.Record{Kind: eventlog.KindPod, Ref: ref, Object: raw})
	}
}

// begin follows up a decision that was carried out: the pod starts its run time, and its victims' claims go.
func (s *simulation) begin(d *eventlog.Decision) {
	for _, victim := range d.Victims {
		if s.current(victim) == nil {
			s.remove(victim)
		}
	}
	pod := s.current(d.Pod)
	was := s.record.lives[d.Pod]
	begun, placed := s.placed[d.Pod]
	bound := pod != nil && pod.Value.Spec.NodeName != ""
	if begun || !placed || !bound || was == nil {
		return
	}
	s.placed[d.Pod] = true
	if was.starts { // preemption prefers victims that started later, so the start time matters
		started := *pod.Value
		started.Status.StartTime = new(metav1.NewTime(s.Now))
		s.putPod(d.Pod, &started)
	}
	if was.node != "" && !was.ended.IsZero() && was.preempted < s.since {
		runTime := was.ended.Sub(was.bound)
		s.endAt(ending{time: s.run.lives[d.Pod].bound.Add(runTime), pod: d.Pod})
	}
}

func (s *simulation) endAt(end ending) {
	i, _ := slices.BinarySearchFunc(s.endings, end, func(a, b ending) int { return b.time.Compare(a.time) })
	s.endings = slices.Insert(s.endings, i, end)
}

// remove ends a pod, or the one that stands in for it.
func (s *simulation) remove(ref eventlog.Ref) {
	if replacement, removed := s.replacements.latest[ref]; removed {
		s.Remove(replacement)
	} else {
		s.Remove(ref)
	}
	for _, claim := range s.deferred[ref] {
		s.Delete(claim.kind, claim.key)
	}
	delete(s.deferred, ref)
	delete(s.placed, ref)
}
