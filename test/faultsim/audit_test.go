package faultsim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/binder"
)

// These checks run at the moment of each write, and read only the model and the durable log.

func (w *world) auditBinding(pod *corev1.Pod) {
	s, name := w.server, pod.Spec.NodeName
	e, logged := w.journal.bindings[pod.Annotations[binder.DecisionAnnotation]]
	if d, _ := e.Body.(*eventlog.Decision); !logged || d.Pod.UID != pod.UID || d.Node != name {
		w.finds("no durable decision: %s was bound to %s", pod.UID, name)
	}
	if result := w.journal.results[e.Seq]; result != 0 {
		w.finds("landed after its outcome: decision %d bound %s, and the log says %s", e.Seq, pod.UID, result)
	}
	if node := find[*corev1.Node](s, name); node != nil && w.cpuLeft(node, 0) < 0 {
		w.finds("overcommitted: %s, by %s", name, pod.UID)
	}
	w.auditMember(pod)
	if w.onBinding != nil {
		w.onBinding(pod)
	}
	if claim := volumeClaimOf(s, pod); claim != nil {
		if pv := find[*corev1.PersistentVolume](s, claim.Spec.VolumeName); pv == nil || nodeOf(pv) != name {
			w.finds("no volume: %s is on %s, and its claim has %q", pod.UID, name, claim.Spec.VolumeName)
		}
		w.tally["bindings with a volume"]++
	}
	if deviceClaimOf(s, pod) != nil {
		w.auditUser(pod)
		w.tally["bindings with a device"]++
	}
}

// cpuLeft counts the pods of at least that priority.
func (w *world) cpuLeft(node *corev1.Node, priority int32) int64 {
	left := node.Status.Allocatable.Cpu().Value()
	for _, pod := range all[*corev1.Pod](w.server) {
		if pod.Spec.NodeName == node.Name && pod.Status.Phase != corev1.PodSucceeded && *pod.Spec.Priority >= priority {
			left -= cpuOf(pod)
		}
	}
	return left
}

// auditUser checks what the kubelet needs in order to run a bound pod with a claim.
func (w *world) auditUser(pod *corev1.Pod) {
	claim := deviceClaimOf(w.server, pod)
	node, _ := deviceOf(claim)
	reserved := slices.ContainsFunc(claim.Status.ReservedFor, func(user resourcev1.ResourceClaimConsumerReference) bool { return user.UID == pod.UID })
	if node != pod.Spec.NodeName || !reserved {
		w.finds("no device: %s is on %s, and its claim is allocated on %q for %v", pod.UID, pod.Spec.NodeName, node, claim.Status.ReservedFor)
	}
}

func (w *world) auditEviction(pod *corev1.Pod) {
	if !w.journal.victims[pod.UID] {
		w.finds("no durable decision: %s was evicted", pod.UID)
	}
}

func (w *world) auditNomination(old, fresh *corev1.Pod) {
	node := fresh.Status.NominatedNodeName
	if node == "" || node == old.Status.NominatedNodeName {
		return
	}
	if fresh.Spec.NodeName != "" {
		w.finds("nominated too late: %s is bound", fresh.UID)
	}
	// A preemptor's nomination comes with a condition.
	if equality.Semantic.DeepEqual(old.Status.Conditions, fresh.Status.Conditions) {
		w.tally["nominations without a condition"]++
	}
}

func (w *world) auditPatch(old, fresh eventlog.Object) {
	switch fresh := fresh.(type) {
	case *corev1.Pod:
		w.auditNomination(old.(*corev1.Pod), fresh)
	case *corev1.PersistentVolume:
		if had := old.(*corev1.PersistentVolume).Spec.ClaimRef; had != nil && had.UID != fresh.Spec.ClaimRef.UID {
			w.finds("given twice: volume %s, to %s and %s", fresh.Name, had.UID, fresh.Spec.ClaimRef.UID)
		}
	case *resourcev1.ResourceClaim:
		_, device := deviceOf(fresh)
		for _, other := range all[*resourcev1.ResourceClaim](w.server) {
			if _, its := deviceOf(other); device != "" && its == device && other.Name != fresh.Name {
				w.finds("given twice: device %s, to %s and %s", device, other.UID, fresh.UID)
			}
		}
		for _, pod := range all[*corev1.Pod](w.server) {
			if pod.Spec.NodeName != "" && deviceClaimOf(w.server, pod) == fresh {
				w.auditUser(pod)
			}
		}
	}
}
