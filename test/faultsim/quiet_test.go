package faultsim

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/replay"
)

// auditQuiet runs once nothing more is going to happen. The five-minute retry is off, so it hides no missed wake-up.
func (w *world) auditQuiet() {
	for _, end := range w.journal.acked {
		if frame, err := w.journal.Frame(context.Background(), end.Frame); err != nil || frame.End() != end {
			w.finds("acknowledged and missing: frame %d", end.Frame)
		}
	}
	leader := w.leader()
	for _, pause := range leader.state.Pauses() {
		w.finds("left paused: the namespace %s", pause.Namespace)
	}
	for _, open := range leader.state.OpenDecisions() {
		w.finds("left open: decision %d to %s %s, which holds %v", open.Seq, open.Action, open.Pod.UID, open.Holds)
	}
	for _, pod := range all[*corev1.Pod](w.server) {
		if known := leader.state.Pod(keyOf(pod)); known == nil || known.UID != pod.UID || known.Value.Spec.NodeName != pod.Spec.NodeName {
			w.finds("out of step: the state does not have %s on %q", pod.UID, pod.Spec.NodeName)
		}
		if pod.Spec.NodeName == "" {
			w.auditPending(pod)
		}
	}
	for _, g := range w.gangs {
		w.auditGroupStatus(g)
	}
	var anchors []replay.Anchor
	for _, pod := range all[*corev1.Pod](w.server) {
		// A pod is annotated before the extender is called. If somebody else then binds it, a fault can keep the annotation there.
		overtaken := w.hasExtender() && pod.Spec.NodeName == "elsewhere"
		if anchor, ok := replay.AnchorOf(pod); ok && !overtaken {
			anchors = append(anchors, anchor)
		}
	}
	options := replay.VerifyOptions{Anchors: anchors, Digest: true}
	switch result, err := replay.Verify(context.Background(), &w.journal.Memory, options); {
	case err != nil:
		w.must(err)
	case !result.OK:
		w.finds("does not verify: %v", result.Problem)
	case result.Digest != leader.state.Digest():
		w.finds("out of step: the writer's state is not the fold of the log")
	}
}

func (w *world) auditPending(pod *corev1.Pod) {
	w.tally["pods left pending"]++
	if len(pod.Status.Conditions) == 0 {
		w.finds("lost: %s was never answered", pod.UID)
		return
	}
	known := w.leader().state.Pod(keyOf(pod))
	if known != nil && known.Nominated != pod.Status.NominatedNodeName {
		w.finds("stale nomination: %s names %q, and the state has %q", pod.UID, pod.Status.NominatedNodeName, known.Nominated)
	}
	for _, node := range all[*corev1.Node](w.server) {
		if !node.Spec.Unschedulable && w.cpuLeft(node, *pod.Spec.Priority) >= cpuOf(pod) && w.hasVolume(node, pod) && w.hasDevice(node, pod) {
			w.finds("lost: %s could have %s, and is told %q", pod.UID, node.Name, pod.Status.Conditions[0].Message)
		}
	}
}

func (w *world) hasVolume(node *corev1.Node, pod *corev1.Pod) bool {
	claim := volumeClaimOf(w.server, pod)
	if claim == nil || claim.Spec.VolumeName == "" && *claim.Spec.StorageClassName == "made" {
		return true
	}
	return slices.ContainsFunc(all[*corev1.PersistentVolume](w.server), func(pv *corev1.PersistentVolume) bool {
		return nodeOf(pv) == node.Name && (pv.Name == claim.Spec.VolumeName || claim.Spec.VolumeName == "" && pv.Spec.ClaimRef == nil)
	})
}

func (w *world) hasDevice(node *corev1.Node, pod *corev1.Pod) bool {
	claim := deviceClaimOf(w.server, pod)
	if claim == nil {
		return true
	}
	// A claim that nobody uses is moved, but not to a node on which the pod would have to preempt.
	if at, _ := deviceOf(claim); at == node.Name || at != "" && (len(claim.Status.ReservedFor) > 0 || w.cpuLeft(node, 0) < cpuOf(pod)) {
		return at == node.Name
	}
	free := len(find[*resourcev1.ResourceSlice](w.server, node.Name).Spec.Devices)
	for _, other := range all[*resourcev1.ResourceClaim](w.server) {
		if at, _ := deviceOf(other); at == node.Name {
			free--
		}
	}
	return free > 0
}
