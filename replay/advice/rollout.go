package advice

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/internal/disruption"
	"github.com/berth-scheduler/berth/scheduler"
)

// tryRollout looks for a rollout that waits for itself: the new pod needs an old one's place, and no old one may stop first.
func (s *search) tryRollout(ctx context.Context, meant []*scheduler.NodeReport) {
	setting, replicas := s.rolloutSetting()
	if setting == "" {
		return
	}
	oldOn := map[string]eventlog.Key{}
	for _, pod := range s.podsWhere(s.isOld) {
		oldOn[pod.Node()] = pod.Key
	}
	var hosts []*scheduler.NodeReport
	for _, miss := range meant {
		if _, has := oldOn[miss.Name]; has {
			hosts = append(hosts, miss)
		}
	}
	workload := s.owners.Top(s.pod)
	for _, host := range firstOfEachKind(hosts, objectors) {
		old := oldOn[host.Name]
		change := Change{Action: StopOldPod, Pods: []eventlog.Key{old}, Workload: workload.Kind + "/" + workload.Name}
		change.Text = fmt.Sprintf("%s on the %s %s (maxUnavailable: 0 keeps old pods such as %s in the way)", setting, workload.Kind, workload.Name, old.Name)
		if replicas == 1 {
			change.Text = fmt.Sprintf("%s on the %s %s (which stops its only replica, %s, before the new one starts)", setting, workload.Kind, workload.Name, old.Name)
			change.harm = disruptive
		}
		proved := s.prove(ctx, []Change{change}, host.Name)
		if proved {
			return
		}
	}
}

// rolloutSetting returns the setting that lets an old pod stop first, or "" if the workload has it already or it would not help.
// replicas is how many a Deployment wants, and 0 if that is not known.
func (s *search) rolloutSetting() (setting string, replicas int32) {
	switch workload := s.owners.Top(s.pod); workload.Kind {
	case "Deployment":
		// A log without Deployments does not show the strategy, but old pods that outlast a pending new one suggest it.
		deployment := projector.Find[*appsv1.Deployment](s.state, eventlog.KindDeployment, s.pod.Namespace, workload.Name)
		if deployment == nil {
			return "maxUnavailable: 1", 0
		}
		// If a replica is missing already, it uses up the new allowance, and the controller stops no other.
		replicas = ptr.Deref(deployment.Spec.Replicas, 1)
		if keepsAllAvailable(deployment) && len(s.podsWhere(s.isServing)) >= int(replicas) {
			return "maxUnavailable: 1", replicas
		}
	case "DaemonSet":
		set := projector.Find[*appsv1.DaemonSet](s.state, eventlog.KindDaemonSet, s.pod.Namespace, workload.Name)
		if set == nil || set.Spec.UpdateStrategy.RollingUpdate != nil && scaled(set.Spec.UpdateStrategy.RollingUpdate.MaxSurge, 100) > 0 {
			return "maxSurge: 0 and maxUnavailable: 1", 0
		}
	}
	return "", 0
}

func keepsAllAvailable(d *appsv1.Deployment) bool {
	if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return false
	}
	limit := new(intstr.FromString("25%"))
	if update := d.Spec.Strategy.RollingUpdate; update != nil && update.MaxUnavailable != nil {
		limit = update.MaxUnavailable
	}
	return scaled(limit, ptr.Deref(d.Spec.Replicas, 1)) == 0
}

// scaled rounds a percentage down, as the controller does for maxUnavailable. A value that is absent or invalid is 0.
func scaled(value *intstr.IntOrString, total int32) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, int(total), false)
	return n
}

// isServing reports whether a pod is an available replica of the pending pod's workload.
func (s *search) isServing(pod *projector.Pod) bool {
	return s.sameWorkload(pod.Value) && disruption.Healthy(pod.Value)
}

// isOld reports whether a pod is one that the pending pod's rollout replaces.
func (s *search) isOld(pod *projector.Pod) bool {
	if !settled(pod) || pod.Terminating() || !s.sameWorkload(pod.Value) {
		return false
	}
	own, other := store.OwnerOf(s.pod), store.OwnerOf(pod.Value)
	if own.Kind == "DaemonSet" {
		return pod.Value.Labels[appsv1.ControllerRevisionHashLabelKey] != s.pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	}
	return own != other
}

func (s *search) sameWorkload(pod *corev1.Pod) bool {
	return pod.Namespace == s.pod.Namespace && s.owners.Top(s.pod).Name != "" && s.owners.Top(pod) == s.owners.Top(s.pod)
}
