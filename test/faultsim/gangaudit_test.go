package faultsim

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/live/writer"
)

// By gangsSettled every write has been accepted for longer than any backoff.
const gangsSettled = obstacleStart + obstacleTime + 30*time.Second

// notePrepared is called after each write to a pod or a claim. A member that was deleted during its PreBind counts
// too, since no scheduler can know of that before its watch does.
func (w *world) notePrepared() {
	for _, pod := range tableOf[*corev1.Pod](w.server) {
		pod := pod.(*corev1.Pod)
		g := w.gangNamed(pod.Name)
		if g == nil {
			continue
		}
		if !g.prepared[pod.UID] {
			g.unprepared[pod.UID] = pod
		}
		g.meddled = g.meddled || pod.Spec.NodeName == "elsewhere"
	}
	for _, g := range w.gangs {
		for uid, pod := range g.unprepared {
			volume, device := volumeClaimOf(w.server, pod), deviceClaimOf(w.server, pod)
			if (volume == nil || volume.Spec.VolumeName != "") && (device == nil || device.Status.Allocation != nil) {
				g.prepared[uid] = true
				delete(g.unprepared, uid)
			}
		}
	}
}

// auditMember checks the barrier: no member is bound before the gang's minimum has had all that it needs.
func (w *world) auditMember(pod *corev1.Pod) {
	g := w.gangNamed(pod.Name)
	if g == nil || eventlog.GroupOf(pod).IsZero() {
		return
	}
	w.tally["bindings of a gang's member"]++
	if len(g.prepared) < g.minimum && !g.meddled {
		w.finds("bound too soon: %s, while only %d of the %d members that its gang needs were ready", pod.UID, len(g.prepared), g.minimum)
	}
}

// auditGangs looks twice, since a hold may have ended a moment before. It then deletes the members
// that wait, because room would be held for them again and again, and the run would never be quiet.
func (w *world) auditGangs() {
	var suspects []*gang
	for _, g := range w.gangs {
		if w.faultOf(g) != "" {
			suspects = append(suspects, g)
		}
	}
	w.after(2*time.Second, func() {
		for _, g := range suspects {
			if fault := w.faultOf(g); fault != "" {
				w.finds("gang neglected: %s %s", g.name, fault)
			}
		}
		for _, g := range w.gangs {
			bound, pending := w.membersOf(g)
			w.tally[fmt.Sprint("gangs that end with their minimum, ", len(bound) >= g.minimum)]++
			for _, pod := range pending {
				w.server.deletePod(pod)
			}
		}
	})
}

// faultOf is the invariant: no gang is left unbound or partly bound while there is room for it, and each member knows why it waits.
func (w *world) faultOf(g *gang) string {
	bound, pending := w.membersOf(g)
	for _, pod := range pending {
		known := w.leader().state.Pod(keyOf(pod))
		if len(pod.Status.Conditions) == 0 && w.leader().state.Paused(pod.Namespace) != nil {
			return "" // It has yet to have its turn since the webhook recovered.
		}
		if len(pod.Status.Conditions) == 0 {
			return fmt.Sprintf("has the member %s, which was never answered", pod.UID)
		}
		if known.Nominated != pod.Status.NominatedNodeName {
			return fmt.Sprintf("has the member %s, which names %q where the state has %q", pod.UID, pod.Status.NominatedNodeName, known.Nominated)
		}
	}
	if w.hasRoom(pending, max(g.minimum-len(bound), 1), w.freeRoom(g)) {
		return fmt.Sprintf("has %d of %d bound though there is room, and is told %q", len(bound), g.minimum, pending[0].Status.Conditions[0].Message)
	}
	return ""
}

// room is what a node has free, or what a pod needs of it.
type room struct{ cpu, volumes, devices int64 }

// freeRoom leaves out the CPU that is kept for pods which are at least as important.
func (w *world) freeRoom(g *gang) map[*corev1.Node]room {
	free := map[*corev1.Node]room{}
	for _, node := range all[*corev1.Node](w.server) {
		if node.Spec.Unschedulable {
			continue
		}
		r := room{cpu: w.cpuLeft(node, 0), devices: int64(len(find[*resourcev1.ResourceSlice](w.server, node.Name).Spec.Devices))}
		for pod := range w.leader().state.Pods() {
			kept := pod.Pending() && (pod.Nominated == node.Name || pod.Held == node.Name)
			if kept && eventlog.GroupOf(pod.Value) != g.key() && *pod.Value.Spec.Priority >= g.priority {
				r.cpu -= cpuOf(pod.Value)
			}
		}
		for _, pv := range all[*corev1.PersistentVolume](w.server) {
			if nodeOf(pv) == node.Name && pv.Spec.ClaimRef == nil {
				r.volumes++
			}
		}
		for _, claim := range all[*resourcev1.ResourceClaim](w.server) {
			if at, _ := deviceOf(claim); at == node.Name {
				r.devices--
			}
		}
		free[node] = r
	}
	return free
}

// hasRoom tries every way to place some of the pods.
func (w *world) hasRoom(pods []*corev1.Pod, needed int, free map[*corev1.Node]room) bool {
	if needed == 0 || len(pods) < needed {
		return needed == 0
	}
	for node, before := range free {
		need, allowed := w.needOn(node, pods[0])
		after := room{cpu: before.cpu - need.cpu, volumes: before.volumes - need.volumes, devices: before.devices - need.devices}
		if !allowed || min(after.cpu, after.volumes, after.devices) < 0 {
			continue
		}
		free[node] = after
		found := w.hasRoom(pods[1:], needed-1, free)
		free[node] = before
		if found {
			return true
		}
	}
	return w.hasRoom(pods[1:], needed, free)
}

// needOn does not allow a node if the pod's volume or device is on another.
func (w *world) needOn(node *corev1.Node, pod *corev1.Pod) (need room, allowed bool) {
	need.cpu = cpuOf(pod)
	if claim := volumeClaimOf(w.server, pod); claim != nil && claim.Spec.VolumeName == "" && *claim.Spec.StorageClassName == "local" {
		need.volumes = 1
	}
	allowed = w.hasVolume(node, pod)
	if claim := deviceClaimOf(w.server, pod); claim != nil {
		at, _ := deviceOf(claim)
		if at == "" {
			need.devices = 1
		}
		allowed = allowed && (at == "" || at == node.Name)
	}
	return need, allowed
}

// auditGroupStatus runs once all is quiet.
func (w *world) auditGroupStatus(g *gang) {
	group := find[*schedulingv1beta1.PodGroup](w.server, g.name)
	if group == nil {
		return
	}
	bound, _ := w.membersOf(g)
	if len(bound) >= g.minimum && !meta.IsStatusConditionTrue(group.Status.Conditions, schedulingv1beta1.PodGroupInitiallyScheduled) {
		w.finds("wrong status: %s has its minimum, and says %v", g.name, group.Status.Conditions)
	}
	running := slices.ContainsFunc(bound, func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodSucceeded })
	below := running && len(bound) < g.minimum
	counted := slices.ContainsFunc(w.leader().writer.BelowMinimum(), func(b writer.BelowMinimum) bool { return b.Group == g.key() })
	if below != meta.IsStatusConditionTrue(group.Status.Conditions, "PodGroupBelowMinimum") || below != counted {
		w.finds("wrong status: %s has %d of %d, and says %v", g.name, len(bound), g.minimum, group.Status.Conditions)
	}
	if below {
		w.tally["gangs reported below their minimum"]++
	}
}
