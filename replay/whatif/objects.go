package whatif

import (
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
)

// observe lets a recorded change in, unless it followed from a recorded decision or would undo a simulated one.
func (s *simulation) observe(o *eventlog.Observed) {
	var value eventlog.Object
	if o.Op != eventlog.OpDeleted {
		value = o.Kind.New()
		if err := value.Unmarshal(o.Object); err != nil {
			s.Fail(errors.Wrapf(err, "decoding %s %s", o.Kind, o.Key))
			return
		}
	}
	old := s.core.State().Get(o.Kind, o.Key)
	take := true
	switch o.Kind {
	case eventlog.KindPod:
		pod, _ := value.(*corev1.Pod)
		s.observePod(o.Ref, pod)
		return
	case eventlog.KindNode:
		node, _ := value.(*corev1.Node)
		s.observeNode(o, node)
		return
	case eventlog.KindPodDisruptionBudget:
		if budget, exists := value.(*policyv1.PodDisruptionBudget); exists {
			s.ObserveBudget(budget)
			return
		}
	case eventlog.KindPersistentVolumeClaim, eventlog.KindResourceClaim:
		take = !s.makesOwnClaim(o, value, old) && s.takesClaim(o, old)
	case eventlog.KindPersistentVolume:
		volume, _ := value.(*corev1.PersistentVolume)
		take = s.takesVolume(projector.As[*corev1.PersistentVolume](old), volume)
	case eventlog.KindVolumeAttachment:
		take = value == nil // it names a recorded node; the pod's volumes count against its simulated one
	default:
	}
	switch {
	case !take:
	case value != nil:
		s.putRecorded(o)
	case old != nil && old.UID == o.UID:
		s.Delete(o.Kind, o.Key)
	}
}

func (s *simulation) putRecorded(o *eventlog.Observed) {
	s.PutRecord(trim.Record{Kind: o.Kind, Ref: o.Ref, Manager: o.Manager, Object: o.Object})
}

// contested reports whether a claim's volume or devices are the simulation's to choose, so that recorded changes to it must
// be left out. That is so if either run chose them after the simulation began. It also returns that choice.
func (s *simulation) contested(id objectID) (choice, bool) {
	if c, ok := s.settled[id]; ok {
		return c, true
	}
	c := s.record.choices[id]
	return c, c.seq >= s.since
}

// takesClaim reports whether a recorded change to a claim is let in. The deletion of a claim
// whose pod still runs in the simulation is put off until that pod ends.
func (s *simulation) takesClaim(o *eventlog.Observed, old *projector.Object) bool {
	id := objectID{kind: o.Kind, key: o.Key}
	if old == nil || old.UID != o.UID {
		for pod, claims := range s.deferred { // the name is another claim's now
			s.deferred[pod] = slices.DeleteFunc(claims, func(other objectID) bool { return other == id })
		}
		return true
	}
	c, contested := s.contested(id)
	user := c.pod
	if claim := projector.As[*resourcev1.ResourceClaim](old); claim != nil {
		for _, consumer := range claim.Status.ReservedFor {
			ref := eventlog.Ref{Key: eventlog.Key{Namespace: o.Namespace, Name: consumer.Name}, UID: consumer.UID}
			if was := s.record.lives[ref]; was != nil && was.preempted >= s.since {
				user = ref
				contested = true
			}
		}
	}
	switch {
	case !contested:
		return true
	case o.Op != eventlog.OpDeleted:
		return false
	case s.current(user) == nil:
		return true
	}
	s.deferred[user] = append(s.deferred[user], id)
	return false
}

// makesOwnClaim reports whether a recorded change is to a claim for the extended resources of a pod that the
// simulation places, or has ended. The simulation creates and deletes such a claim together with that pod.
func (s *simulation) makesOwnClaim(o *eventlog.Observed, recorded eventlog.Object, old *projector.Object) bool {
	if recorded == nil && old != nil {
		recorded = old.Value()
	}
	if recorded == nil || recorded.GetAnnotations()[resourcev1.ExtendedResourceClaimAnnotation] != "true" {
		return false
	}
	owner := metav1.GetControllerOfNoCopy(recorded)
	if owner == nil {
		return false
	}
	pod := eventlog.Ref{Key: eventlog.Key{Namespace: o.Namespace, Name: owner.Name}, UID: owner.UID}
	_, placed := s.placed[pod]
	ended := s.run.lives[pod] != nil && s.current(pod) == nil
	return placed || ended && o.Op != eventlog.OpDeleted
}

// takesVolume reports whether a recorded change to a PersistentVolume is let in.
func (s *simulation) takesVolume(old, recorded *corev1.PersistentVolume) bool {
	if id, claimed := claimOf(old); claimed && s.core.State().Get(id.kind, id.key) != nil {
		if _, contested := s.contested(id); contested {
			return false
		}
	}
	id, claimed := claimOf(recorded)
	if _, contested := s.contested(id); !claimed || !contested {
		return true
	}
	// A volume that someone made for the claim beforehand is input; one that was provisioned for it is not.
	return old == nil && !s.record.choices[id].provisioned && !s.settled[id].provisioned
}

func claimOf(volume *corev1.PersistentVolume) (objectID, bool) {
	if volume == nil || volume.Spec.ClaimRef == nil {
		return objectID{}, false
	}
	claim := volume.Spec.ClaimRef
	return objectID{kind: eventlog.KindPersistentVolumeClaim, key: eventlog.Key{Namespace: claim.Namespace, Name: claim.Name}}, true
}
