package incident

import (
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/scheduler"
)

// usualDelay is how long a pod may be untried, being bound, or past its grace period, before that counts as wrong.
const usualDelay = 30 * time.Second

// stillWrong looks at the state at the end. Its occurrences have no moment, so each thread is a single burst.
func (z *summarizer) stillWrong() *timeline {
	wrong := &timeline{}
	z.findWrongNodes(wrong)
	told := z.findWrongGangs(wrong)
	z.findWrongPods(wrong, told)
	z.findFailingSets(wrong)
	for _, pause := range z.state.Pauses() {
		if z.Pods.Namespace.Matches(pause.Namespace) {
			wrong.add(TopicPaused, pause.Webhook, occurrence{detail: pause.Namespace})
		}
	}
	for object := range z.state.Objects(eventlog.KindPodDisruptionBudget) {
		budget := projector.As[*policyv1.PodDisruptionBudget](object)
		status := &budget.Status
		if status.CurrentHealthy < status.DesiredHealthy && status.ExpectedPods > 0 && z.keepsWorkload(Workload{Key: object.Key}, matchLabels(budget.Spec.Selector)) {
			detail := fmt.Sprintf("%s (%d healthy, needs %d)", object.Key, status.CurrentHealthy, status.DesiredHealthy)
			wrong.add(TopicBudgets, "", occurrence{detail: detail})
		}
	}
	return wrong
}

func (z *summarizer) findWrongNodes(wrong *timeline) {
	for object := range z.state.Objects(eventlog.KindNode) {
		if !z.Node.Matches(object.Name) {
			continue
		}
		node := projector.As[*corev1.Node](object)
		o := occurrence{node: node.Name, place: z.nodes.all[node.Name]}
		switch stateOf(node) {
		case NodeDown:
			wrong.add(TopicDown, "", o)
			continue
		case NodeCordoned:
			wrong.add(TopicCordoned, "", o)
		default:
		}
		for _, c := range node.Status.Conditions {
			if c.Type != corev1.NodeReady && c.Status == corev1.ConditionTrue {
				wrong.add(TopicPressure, string(c.Type), o)
			}
		}
	}
}

// findWrongPods leaves out the pending members of the gangs that have been told of.
func (z *summarizer) findWrongPods(wrong *timeline, told map[*projector.Group]bool) {
	now := z.Coverage.To
	untried := untriedReasons{state: z.state, options: z.Core}
	for _, key := range z.state.Keys(eventlog.KindPod) {
		pod := z.state.Pod(key)
		if pod.Finished() || !z.Pods.Matches(key, pod.Value.Labels) {
			continue
		}
		o := occurrence{workload: workloadOf(pod.Value), pod: pod.Ref}
		if pod.Pending() {
			reason := z.pendingReason(pod, &untried)
			if reason != "" && !told[pod.Group] {
				wrong.add(TopicPending, reason, o)
			}
			continue
		}
		if !z.Node.Matches(pod.Node()) {
			continue
		}
		o.node = pod.Node()
		o.place = z.nodes.all[o.node]
		// No kubelet will confirm the end of a pod on a node that is down, so there is no need to wait for its deadline.
		nodeState := stateOf(z.state.Node(o.node))
		unattended := nodeState == NodeDown || nodeState == NodeGone
		deadline := pod.Value.DeletionTimestamp
		stuck := deadline != nil && (unattended || now.Sub(deadline.Time) > usualDelay)
		switch {
		case stuck && o.workload.Kind == kindStatefulSet:
			wrong.add(TopicUnreplaced, "", o)
		case stuck && unattended:
			wrong.add(TopicStuck, "on nodes that are down or gone", o)
		case stuck:
			wrong.add(TopicStuck, "past the grace period", o)
		case pod.Placement != nil && now.Sub(pod.Placement.Time) > usualDelay:
			wrong.add(TopicSlowBinding, "", o)
		case unattended && !staysWithNode(pod.Value):
			wrong.add(TopicStranded, "", o)
		}
	}
}

// pendingReason returns "" for a pod that needs no node any more, or whose first turn is only now coming.
func (z *summarizer) pendingReason(pod *projector.Pod, untried *untriedReasons) string {
	switch {
	case pod.Terminating():
		return ""
	case pod.Nominated != "":
		return "waiting for the victims of a preemption to leave"
	case pod.Last.Message != "":
		return z.reasons.of(pod.Last.Message)
	}
	isFresh := z.Coverage.To.Sub(z.timer.waiting[pod.UID]) < usualDelay
	if isFresh && len(pod.Value.Spec.SchedulingGates) == 0 && !markedUnschedulable(pod.Value) {
		return ""
	}
	return z.reasons.of(untried.of(pod))
}

// untriedReasons asks the core about the pending pods for which the log has no answer. Most summaries never need it.
type untriedReasons struct {
	state   *projector.State
	options scheduler.Options
	byPod   map[eventlog.Key]string
}

func (u *untriedReasons) of(pod *projector.Pod) string {
	const unknown = "no attempt on record"
	if u.byPod == nil {
		u.byPod = map[eventlog.Key]string{}
		u.options.NoExtenders = true
		// Without the log's plugins the summary is still worth having.
		if core, err := scheduler.New(u.state, u.options); err == nil {
			for _, pending := range census.Take(core, time.Time{}, census.Filter{}).Pending {
				u.byPod[pending.Key] = strings.TrimPrefix(pending.Reason, unknown+"; ")
			}
		}
	}
	reason := u.byPod[pod.Key]
	if reason == "" || strings.HasPrefix(reason, "it would ") {
		return unknown
	}
	return reason
}

// findFailingSets finds the ReplicaSets whose pods the API server refuses, as it does past a quota.
func (z *summarizer) findFailingSets(wrong *timeline) {
	for object := range z.state.Objects(eventlog.KindReplicaSet) {
		set := projector.As[*appsv1.ReplicaSet](object)
		reason, refused := census.CreationRefused(set)
		workload := workloadOfSet(set)
		if refused && z.keepsWorkload(workload, set.Labels) {
			wrong.add(TopicNotCreated, reason, occurrence{workload: workload, detail: set.Name})
		}
	}
}
