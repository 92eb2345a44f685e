package advice

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/internal/disruption"
)

// maxMoveTrials bounds how many single pods one search tries to place elsewhere.
const maxMoveTrials = 100

// removable reports whether the advice may count on a pod's leaving: it is terminating, or it can be moved without harm.
func (s *search) removable(ctx context.Context, pod *projector.Pod) bool {
	switch {
	case !settled(pod):
		return false
	case pod.Terminating():
		return true
	case s.mustStay(pod):
		return false
	}
	fits, known := s.fitsElsewhere[pod.Key]
	if known || len(s.fitsElsewhere) == maxMoveTrials {
		return fits
	}
	rollBack := s.scratch.Suppose()
	defer rollBack()
	key := pod.Key
	moved := pod.Value
	s.removePod(key)
	fits = s.placeElsewhere(ctx, []*corev1.Pod{moved})
	s.fitsElsewhere[key] = fits
	return fits
}

// mustStay reports whether evicting a pod would do harm or gain nothing, even if another node had room for it.
func (s *search) mustStay(pod *projector.Pod) bool {
	value := pod.Value
	_, isMirror := value.Annotations[corev1.MirrorPodAnnotationKey]
	isNeeded := isMirror || isDaemon(value) || corev1helpers.PodPriority(value) >= criticalPriority
	isIrreplaceable := store.OwnerOf(value).Name == "" || !eventlog.GroupOf(value).IsZero()
	losesData := slices.ContainsFunc(value.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
	isProtected := disruption.ProtectedBy(value, s.state.Time()) != "" || disruption.Blocker(s.state, pod) != nil
	return isNeeded || isIrreplaceable || losesData || isProtected || s.sameWorkload(value)
}

// settled reports whether a pod is on its node, and no open decision concerns it.
func settled(pod *projector.Pod) bool {
	return pod.Value.Spec.NodeName != "" && pod.Placement == nil && pod.Eviction == nil
}

// movedBy returns the pods that some changes take from their nodes, and that are not terminating anyway.
// It is false if their disruption budgets do not let them all go.
func (s *search) movedBy(changes []Change) (moved []*corev1.Pod, allowed bool) {
	var pods []*projector.Pod
	for i := range changes {
		if changes[i].Action != RemovePods {
			continue
		}
		for _, key := range changes[i].Pods {
			pod := s.state.Pod(key)
			if !pod.Terminating() && !slices.Contains(pods, pod) {
				pods = append(pods, pod)
				moved = append(moved, pod.Value)
			}
		}
	}
	return moved, disruption.Blocker(s.state, pods...) == nil
}

// placeElsewhere has the core bind a replacement for each of some removed pods, on a usable node that none of them came from.
// It reports whether all found one. It changes the scratch, so it belongs in a trial.
func (s *search) placeElsewhere(ctx context.Context, removed []*corev1.Pod) bool {
	for _, pod := range removed {
		node := s.state.Node(pod.Spec.NodeName).DeepCopy()
		if node != nil {
			node.Spec.Unschedulable = true
			s.scratch.Put(node)
		}
	}
	for _, pod := range removed {
		key := eventlog.KeyOf(pod)
		s.scratch.Put(s.replacementOf(pod))
		report := s.decide(ctx, key, "")
		if report == nil || report.Decision.Action != eventlog.ActionBind || s.isUnusable(report.Decision.Node) {
			return false
		}
		s.bind(key, report.Decision.Node)
	}
	return true
}

// replacementOf keeps the pod's name and UID, so that its own claims still belong to it.
func (s *search) replacementOf(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Spec.NodeName = ""
	pod.Status = corev1.PodStatus{ResourceClaimStatuses: pod.Status.ResourceClaimStatuses}
	if s.scratch.Core().Config().Profile(pod.Spec.SchedulerName) == nil {
		pod.Spec.SchedulerName = s.pod.Spec.SchedulerName
	}
	return pod
}

func (s *search) bind(key eventlog.Key, node string) {
	pod := s.state.Pod(key).Value.DeepCopy()
	pod.Spec.NodeName = node
	s.scratch.Put(pod)
}
